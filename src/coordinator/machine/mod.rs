//! The state machine: a state and an input give actions. It does no I/O and reads no clock.
//!
//! After every input it works out what is due from the state alone, so no wake-up can be lost.

mod brakes;
mod errands;
mod gate;
mod live;
mod loops;
mod marks;
mod orders;
mod outages;
mod queue;
#[cfg(test)]
mod simulation;
mod steps;
mod turns;

use std::collections::VecDeque;
use std::mem;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;

use self::errands::Errand;
use self::live::Standing;
use super::job::{Chore, Done, Job, Lane, Task};
use super::memory::{Attempt, Memory, Phase, TurnEnd};
use super::request::{Answer, Request};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::event::{Event, Usage};
use crate::plan::Edit;
use crate::store::Board;

/// The driver ticks more often than this, so a longer gap is a sleep or a clock that jumped.
const LONGEST_GAP: Duration = Duration::from_secs(60);

pub struct Machine {
    pub memory: Memory,
    stay: Stay,
    now: Timestamp,
    view: View,
    /// When the view last changed, if it has during this run.
    view_changed: Option<Timestamp>,
    job: Option<Running>,
    look_in: Option<Running>,
    last_look_in: Timestamp,
    /// Whether a person's guidance waits for a look-in.
    guidance_is_new: bool,
    orders: VecDeque<(Option<Ticket>, Request)>,
    errand: Option<Errand>,
    /// Edits that wait until the plan is whole and no worker is running.
    edits: Vec<Edit>,
    /// The last edits that were tried on this very board, so that useless ones are not repeated.
    tried: Option<(Rc<Board>, Action)>,
    /// Why the next goal could not start, and when that was.
    obstacle: Option<(Error, Timestamp)>,
    /// How the run ends, once its job has stopped.
    stopping: Option<Result<String>>,
    /// A failure that does not stop the run, but must show in its exit code.
    blemish: Option<Error>,
    /// What the person was last told is needed of them.
    announced: Option<String>,
    /// Whether this run was paused, as opposed to starting so.
    paused_meanwhile: bool,
    findings_left: usize,
    usage: Usage,
    standing: Standing,
    wake: Option<Timestamp>,
    exited: bool,
    actions: Vec<Action>,
}

/// How long the coordinator stays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stay {
    /// Until the requests are answered. It starts no goal.
    Orders,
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

/// The driver saves the memory before it carries these out, and ticks again after an edit or a chore.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Start(Lane, Box<Job>),
    Interrupt(Lane),
    Chore(Option<Ticket>, Chore),
    Edit(Vec<Edit>),
    Emit(Option<String>, Event),
    Reply(Ticket, Result<Answer>),
    Exit(Result<String>),
}

struct Running {
    goal: String,
    task: Task,
    /// The request that this job carries out.
    order: Option<(Option<Ticket>, Request)>,
    /// The agent's place in its role's chain.
    agent: usize,
    usage: Usage,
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
            match attempt.phase {
                _ if attempt.phase.is_gate() => attempt.phase = Phase::Inspect,
                Phase::Wait(_)
                | Phase::Settle(TurnEnd::Claim | TurnEnd::Continue { .. } | TurnEnd::Wait { .. }) => {}
                _ if attempt.turn_open => attempt.phase = Phase::Settle(TurnEnd::Crash),
                _ => {}
            }
        }
        memory.working |= stay != Stay::Orders;
        memory.fault.take_if(|_| stay != Stay::Orders);
        Self {
            memory,
            stay,
            now,
            view,
            view_changed: None,
            job: None,
            look_in: None,
            last_look_in: now,
            guidance_is_new: false,
            orders: VecDeque::new(),
            errand: None,
            edits: Vec::new(),
            tried: None,
            obstacle: None,
            stopping: None,
            blemish: None,
            announced: None,
            paused_meanwhile: false,
            findings_left: queue::FINDINGS_PER_RUN,
            usage: Usage::default(),
            standing: Standing::default(),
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
            Input::Request(ticket, request) => self.orders.push_back((Some(ticket), request)),
            Input::Done(Lane::Main, done) => self.finish_job(*done),
            Input::Done(Lane::LookIn, done) => self.finish_look_in(*done),
            Input::Spent(lane, usage) => self.spend(lane, usage),
            Input::ToolStarted => self.stop_turn_over_budget(),
            Input::Stop(why) => self.stop(Err(why)),
        }
        self.wake = None;
        while !self.exited && !self.view_is_stale() && self.advance() {}
        mem::take(&mut self.actions)
    }

    /// When it next needs a tick, if nothing else happens first.
    pub fn wake_at(&self) -> Option<Timestamp> {
        self.wake
    }

    pub fn has_job(&self) -> bool {
        self.job.is_some()
    }

    /// Does the one thing that is due. True if something more may be.
    fn advance(&mut self) -> bool {
        if self.job.is_none() && self.look_in.is_none() {
            self.follow_ledger();
            if self.settle_turn() {
                return true;
            }
        }
        if self.write_plan() || self.take_order() {
            return true;
        }
        if self.job.is_some() || self.look_in.is_some() {
            return self.watch_jobs();
        }
        if let Some(ending) = self.stopping.take() {
            return self.exit(ending);
        }
        if self.errand.is_some() {
            return self.advance_errand();
        }
        match self.stay {
            Stay::Orders => self.exit(Ok(String::new())),
            Stay::Work | Stay::Detached | Stay::Watch => self.advance_queue(),
        }
    }

    /// After an edit or a chore, nothing more is decided until the plan has been read again.
    fn view_is_stale(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Edit(_) | Action::Chore(..)))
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
            let times = [next_iteration, obstacle, self.view_changed.as_mut(), Some(&mut self.last_look_in)];
            for time in times.into_iter().flatten() {
                *time = time.checked_add(gap).unwrap_or(*time);
            }
        } else if self.job.is_some() || self.standing.counts_as_work {
            let seconds = gap.unsigned_abs().min(LONGEST_GAP).as_secs_f64();
            self.with_attempt(|_, attempt| {
                attempt.casefile.effort.seconds += seconds;
                attempt.counters.effort.seconds += seconds;
            });
        }
    }

    fn spend(&mut self, lane: Lane, usage: Usage) {
        self.usage += usage;
        if let Some(running) = self.lane(lane) {
            running.usage += usage;
        }
        self.with_attempt(|_, attempt| {
            attempt.casefile.effort.usage += usage;
            attempt.counters.effort.usage += usage;
        });
    }

    fn board(&self) -> Option<Rc<Board>> {
        self.view.board.clone().ok()
    }

    /// Lends out the attempt that is being worked: an errand's, or else the live goal's.
    fn with_attempt<T>(&mut self, change: impl FnOnce(&mut Self, &mut Attempt) -> T) -> Option<T> {
        let mut attempt = self.attempt_slot().take()?;
        let result = change(self, &mut attempt);
        *self.attempt_slot() = Some(attempt);
        Some(result)
    }

    fn attempt_slot(&mut self) -> &mut Option<Attempt> {
        match &mut self.errand {
            Some(errand) => &mut errand.attempt,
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
        self.standing = Standing::default();
        self.announced = None;
        self.actions
            .push(Action::Start(lane, Box::new(Job { task: task.clone(), attempt: attempt.clone() })));
        let goal = attempt.id.clone();
        self.lane(lane).insert(Running {
            goal,
            task,
            order: None,
            agent: 0,
            usage: Usage::default(),
            interrupted: false,
            voided: false,
        })
    }

    fn interrupt(&mut self, lane: Lane) {
        if self.lane(lane).as_mut().is_some_and(|running| !mem::replace(&mut running.interrupted, true)) {
            self.actions.push(Action::Interrupt(lane));
        }
    }

    fn emit(&mut self, goal: &str, event: Event) {
        self.actions.push(Action::Emit(Some(goal.to_owned()).filter(|id| !id.is_empty()), event));
    }

    fn notice(&mut self, goal: &str, message: String) {
        self.emit(goal, Event::Notice { message });
    }

    fn reply(&mut self, ticket: Option<Ticket>, answer: Result<Answer>) {
        match (ticket, answer) {
            (Some(ticket), answer) => self.actions.push(Action::Reply(ticket, answer)),
            (None, Err(error)) => self.notice("", error.to_string()),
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
        if let Some(errand) = self.errand.take() {
            let why = ending.clone().err().unwrap_or_else(|| Error::refused("the run was stopped"));
            self.reply(errand.ticket, Err(why));
        }
        self.memory.working &= self.stay == Stay::Orders;
        self.exited = true;
        self.actions.push(Action::Exit(ending));
        false
    }
}
