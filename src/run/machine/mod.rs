//! The state machine: a state and an input give actions. It does no I/O and reads no clock.
//!
//! After every input it works out what is due from the state alone, so no wake-up can be lost.

mod claims;
mod exam;
mod gate;
mod guidance;
mod limits;
mod live;
mod loops;
mod manual_review;
mod marks;
mod outages;
mod queue;
mod requests;
#[cfg(test)]
mod simulation;
mod steps;
mod turns;

use std::collections::VecDeque;
use std::mem;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;

pub use self::claims::{PASSED_ON, PROPOSED};
use self::live::Idle;
use self::manual_review::ManualReview;
use super::job::{Done, Job, Lane, PlanChange, Task};
use super::memory::{Attempt, Memory, Phase, TurnEnd};
use super::outage::after;
use super::request::{Answer, Request};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::event::{Effort, Event, Role, Usage};
use crate::id::GoalId;
use crate::plan::Edit;
use crate::project::Board;

/// The driver ticks more often than this, so a longer gap is a sleep or a clock that jumped.
const LONGEST_GAP: Duration = Duration::from_secs(60);

pub struct Machine {
    pub memory: Memory,
    stay: Stay,
    started: Timestamp,
    now: Timestamp,
    view: View,
    /// When the view last changed, if it has during this run.
    view_changed: Option<Timestamp>,
    job: Option<Running>,
    look_in: Option<Running>,
    last_look_in: Timestamp,

    requests: VecDeque<(Option<Ticket>, Request)>,
    manual_review: Option<ManualReview>,
    /// Edits that wait until the plan is whole and no worker is running.
    edits: Vec<Edit>,
    /// The last edits that were tried on this very board, so that useless ones are not repeated.
    tried: Option<(Rc<Board>, Action)>,
    /// Why the next goal could not start, and when that was.
    obstacle: Option<(Error, Timestamp)>,
    /// How the run ends, once its job has stopped.
    stopping: Option<Result<String>>,
    /// A failure that does not stop the run, but must show in its exit code.
    late_failure: Option<Error>,
    /// What the person was last told is needed of them.
    announced: Option<String>,
    /// Whether this run was paused, as opposed to starting so.
    paused_meanwhile: bool,
    /// Whether a goal was open when this run started.
    had_open_goal: bool,
    /// What the recheck of the closed plan has found.
    failed_recheck: Option<Error>,
    findings_left: usize,
    usage: Usage,
    idle: Idle,
    wake: Option<Timestamp>,
    exited: bool,
    actions: Vec<Action>,
}

/// How long the coordinator stays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stay {
    /// Until the requests are answered. It starts no goal.
    Requests,
    /// Until no goal can be worked.
    Work,
    /// Until every goal is closed.
    Detached,
    /// Until it is stopped.
    Watch,
}

/// The plan and the settings as they are now.
#[derive(Clone)]
pub struct View {
    /// An error if the plan is gone, unreadable or invalid.
    pub board: Result<Rc<Board>>,
    pub settings: Rc<Settings>,
}

/// Names a request, so that its answer finds the way back.
pub type Ticket = u64;

#[derive(Debug)]
pub enum Input {
    /// Time has passed, or the view has changed.
    Tick,
    Request(Ticket, Request),
    Done(Lane, Box<Result<Done>>),
    Spent(Lane, Usage),
    /// An agent has started a tool, so its turn is not about to end.
    ToolStarted,
    Stop(Error),
}

/// The driver saves the memory before it carries these out, and ticks again after an edit or a change.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Start(Lane, Box<Job>),
    Interrupt(Lane),
    Change(Option<Ticket>, PlanChange),
    Edit(Vec<Edit>),
    Emit(Option<GoalId>, Event),
    Reply(Ticket, Result<Answer>),
    Exit(Result<String>),
}

struct Running {
    goal: GoalId,
    task: Task,
    /// The request that this job carries out.
    request: Option<(Option<Ticket>, Request)>,
    /// The agent's place in its role's chain.
    agent: usize,
    effort: Effort,
    interrupted: bool,
    /// Whether its result is to be ignored, unless it has already changed the repository.
    voided: bool,
}

impl View {
    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.board, &other.board) {
            (Ok(ours), Ok(theirs)) => Rc::ptr_eq(ours, theirs),
            (ours, theirs) => ours.as_ref().err() == theirs.as_ref().err(),
        }
    }
}

impl Machine {
    pub fn new(mut memory: Memory, stay: Stay, now: Timestamp, view: View) -> Self {
        if let Some(attempt) = &mut memory.attempt {
            // No stored approval is trusted, and a turn that was running has been cut short.
            let has_replied = match &attempt.phase {
                Phase::Settle(end) => !matches!(end, TurnEnd::CutShort | TurnEnd::Crash),
                phase @ (Phase::Baseline
                | Phase::Direct
                | Phase::Work
                | Phase::Wait(_)
                | Phase::Gate
                | Phase::RollBack { .. }
                | Phase::Keep
                | Phase::Discard
                | Phase::Rest) => matches!(phase, Phase::Wait(_)),
            };
            if attempt.phase == Phase::Gate {
                attempt.enter_gate();
            } else if attempt.trace.turn_open && !has_replied {
                attempt.phase = Phase::Settle(TurnEnd::Crash);
            }
        }
        let mut usage = Usage::default();
        if stay != Stay::Requests {
            // Otherwise a run that is killed and started again and again would have no budget.
            if memory.working {
                usage = memory.run_usage;
            }
            memory.run_usage = usage;
            memory.working = true;
            memory.fault = None;
        }
        let had_open_goal = view.board.as_ref().is_ok_and(|board| board.open().next().is_some());
        Self {
            memory,
            stay,
            started: now,
            now,
            view,
            view_changed: None,
            job: None,
            look_in: None,
            last_look_in: now,

            requests: VecDeque::new(),
            manual_review: None,
            edits: Vec::new(),
            tried: None,
            obstacle: None,
            stopping: None,
            late_failure: None,
            announced: None,
            paused_meanwhile: false,
            had_open_goal,
            failed_recheck: None,
            findings_left: queue::FINDINGS_PER_RUN,
            usage,
            idle: Idle::default(),
            wake: None,
            exited: false,
            actions: Vec::new(),
        }
    }

    pub fn handle(&mut self, now: Timestamp, view: &View, input: Input) -> Vec<Action> {
        if self.exited {
            return Vec::new();
        }
        self.pass_time(now);
        self.take_view(view);
        match input {
            Input::Tick => {}
            Input::Request(ticket, request) => self.requests.push_back((Some(ticket), request)),
            Input::Done(Lane::Main, done) => self.finish_job(*done),
            Input::Done(Lane::LookIn, done) => self.finish_look_in(*done),
            Input::Spent(lane, usage) => {
                // The request that crosses a limit may be the turn's last. One more is not.
                self.stop_turns_over_budget();
                self.spend(lane, usage);
            }
            Input::ToolStarted => self.stop_turns_over_budget(),
            Input::Stop(why) => self.stop(Err(why)),
        }
        self.wake = None;
        while !self.exited && !self.view_is_stale() && self.advance() {}

        mem::take(&mut self.actions)
    }

    /// When it next needs a tick, if nothing else happens first.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let end = self.end_of_run().filter(|end| *end > self.now);
        [self.wake, end].into_iter().flatten().min()
    }

    /// Time has passed in which the run was suspended, and which counts against no budget.
    pub fn skip(&mut self, time: Duration) {
        self.now = after(self.now, time);
        self.last_look_in = after(self.last_look_in, time);
    }

    /// Does the one thing that is due. True if something more may be.
    fn advance(&mut self) -> bool {
        if self.job.is_none() && self.look_in.is_none() {
            self.follow_ledger();
            if self.settle_turn() {
                return true;
            }
        }
        if self.write_plan() || self.take_request() {
            return true;
        }
        if self.job.is_some() || self.look_in.is_some() {
            return self.watch_jobs();
        }
        if let Some(ending) = self.stopping.take() {
            return self.exit(ending);
        }
        if self.manual_review.is_some() {
            return self.advance_manual_review();
        }
        match self.stay {
            Stay::Requests => {
                // A command that has closed the plan leaves no later run to recheck it.
                let rechecks = self.had_open_goal && self.recheck_if_due();
                !rechecks && self.exit(Ok(String::new()))
            }
            Stay::Work | Stay::Detached | Stay::Watch => self.advance_queue(),
        }
    }

    /// After an edit or a change, nothing more is decided until the plan has been read again.
    fn view_is_stale(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Edit(_) | Action::Change(..)))
    }

    fn take_view(&mut self, view: &View) {
        if !self.view.is_same(view) {
            self.view_changed = Some(self.now);
            self.obstacle = None;
        }
        self.view = view.clone();
    }

    fn pass_time(&mut self, now: Timestamp) {
        let gap = now.duration_since(mem::replace(&mut self.now, now));
        if gap.is_negative() {
            self.memory.outages.values_mut().for_each(|outage| outage.set_back(gap.unsigned_abs()));
            let next_iteration =
                self.memory.attempt.as_mut().and_then(|attempt| attempt.next_iteration.as_mut());
            let obstacle = self.obstacle.as_mut().map(|(_, time)| time);
            let times = [
                next_iteration,
                obstacle,
                self.view_changed.as_mut(),
                Some(&mut self.last_look_in),
                Some(&mut self.started),
            ];
            for time in times.into_iter().flatten() {
                *time = time.checked_add(gap).unwrap_or(*time);
            }
        } else if self.job.is_some() || self.idle.counts_as_work {
            let seconds = gap.unsigned_abs().min(LONGEST_GAP).as_secs_f64();
            if let Some(job) = &mut self.job {
                job.effort.seconds += seconds;
            }
            self.with_attempt(|_, attempt| {
                attempt.findings.effort.seconds += seconds;
                attempt.counters.effort.seconds += seconds;
            });
        }
    }

    fn spend(&mut self, lane: Lane, usage: Usage) {
        self.usage += usage;
        if self.stay != Stay::Requests {
            self.memory.run_usage = self.usage;
        }
        let mut role = Role::Worker;
        if let Some(running) = self.lane(lane) {
            running.effort.usage += usage;
            role = running.task.role().unwrap_or(role);
        }
        self.with_attempt(|_, attempt| {
            attempt.findings.spend(role, usage);
            attempt.counters.effort.usage += usage;
        });
    }

    fn board(&self) -> Option<Rc<Board>> {
        self.view.board.clone().ok()
    }

    /// Lends out the attempt that is being worked: a manual review's, or else the live goal's.
    fn with_attempt<T>(&mut self, change: impl FnOnce(&mut Self, &mut Attempt) -> T) -> Option<T> {
        let mut attempt = self.attempt_slot().take()?;
        let result = change(self, &mut attempt);
        *self.attempt_slot() = Some(attempt);
        Some(result)
    }

    fn attempt(&self) -> Option<&Attempt> {
        self.manual_review.as_ref().map_or(&self.memory.attempt, |review| &review.attempt).as_ref()
    }

    fn attempt_slot(&mut self) -> &mut Option<Attempt> {
        match &mut self.manual_review {
            Some(review) => &mut review.attempt,
            None => &mut self.memory.attempt,
        }
    }

    fn lane(&mut self, lane: Lane) -> &mut Option<Running> {
        match lane {
            Lane::Main => &mut self.job,
            Lane::LookIn => &mut self.look_in,
        }
    }

    fn start(&mut self, lane: Lane, task: Task, attempt: &Attempt) -> &mut Running {
        self.distrust_new_ticks();
        self.idle = Idle::default();
        self.announced = None;
        self.actions
            .push(Action::Start(lane, Box::new(Job { task: task.clone(), attempt: attempt.clone() })));
        let goal = attempt.id.clone();
        self.lane(lane).insert(Running {
            goal,
            task,
            request: None,
            agent: 0,
            effort: Effort::default(),
            interrupted: false,
            voided: false,
        })
    }

    fn interrupt(&mut self, lane: Lane) {
        if self.lane(lane).as_mut().is_some_and(|running| !mem::replace(&mut running.interrupted, true)) {
            self.actions.push(Action::Interrupt(lane));
        }
    }

    fn emit(&mut self, goal: &GoalId, event: Event) {
        self.actions.push(Action::Emit(Some(goal.clone()), event));
    }

    fn notice(&mut self, goal: &GoalId, message: String) {
        self.emit(goal, Event::Notice { message });
    }

    /// For an event of the whole run.
    fn announce(&mut self, event: Event) {
        self.actions.push(Action::Emit(None, event));
    }

    fn tell(&mut self, message: String) {
        self.announce(Event::Notice { message });
    }

    fn reply(&mut self, ticket: Option<Ticket>, answer: Result<Answer>) {
        match (ticket, answer) {
            (Some(ticket), answer) => self.actions.push(Action::Reply(ticket, answer)),
            (None, Err(error)) => self.tell(error.to_string()),
            (None, Ok(_)) => {}
        }
    }

    fn wake_by(&mut self, time: Timestamp) {
        self.wake = Some(self.wake.map_or(time, |wake| wake.min(time)));
    }

    /// The first reason to stop is the one that counts.
    fn stop(&mut self, ending: Result<String>) {
        self.stopping.get_or_insert(ending);
    }

    fn exit(&mut self, ending: Result<String>) -> bool {
        if let Some(review) = self.manual_review.take() {
            let why = ending.clone().err().unwrap_or_else(|| Error::refused("the run was stopped"));
            self.reply(review.ticket, Err(why));
        }
        self.memory.working &= self.stay == Stay::Requests;
        self.exited = true;
        self.actions.push(Action::Exit(ending));
        false
    }
}
