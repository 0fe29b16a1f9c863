//! Seeded random histories of replies, edits, commands, crashes and clock jumps, checked against the six rules.

mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::{panic, thread};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use self::world::World;
use super::{Action, Input, Machine, Stay, Ticket, View};
use crate::config::{Settings, Source};
use crate::error::{Error, ErrorKind};
use crate::event::{Activity, Outcome, Role, Step, Usage};
use crate::evidence::ExamState;
use crate::gate::steps::{auditor, checks, protected, supervisor};
use crate::id::GoalId;
use crate::plan::Mark;
use crate::project::{Entry, Ledger, Record, State};
use crate::run::job::{Done, Job, Lane, Task};
use crate::run::memory::{Attempt, Memory, Phase};
use crate::run::request::Request;
use crate::store::TermFiles;

const HISTORIES: u64 = 10_000;
const MISHAPS: usize = 30;
const IDS: [&str; 2] = ["a", "b"];
const PLANS: [&str; 4] = [
    "- [ ] loop: a\n  - tokens: 900\n  - max: 2\n- [ ] goal: b\n",
    "- [ ] goal: a\n- [ ] goal: b\n",
    "- [ ] goal: a\n- [ ] goal: b\n  - after: a\n",
    "- [ ] loop: a\n  - measure: `count`\n  - direction: max\n  - max: 3\n  - cadence: 1m\n- [ ] goal: b\n",
];
const SETTINGS: [&str; 5] = [
    "",
    "limits: {cost: 2, run_cost: 3, run_time: 1h}",
    "on_blocked: next\nlimits: {rounds: 2, tokens: 500}\nagents: {default: {fallbacks: [x/y]}}",
    "mode: conservative\nlimits: {failures: 3, time: 10m, stalled_rounds: 1}",
    "agents: {supervisor: none}\nlimits: {turns: 2}",
];

struct History {
    rng: Rng,
    world: World,
    settings: Rc<Settings>,
    machine: Machine,
    now: Timestamp,
    /// The running jobs, and whether each was asked to stop.
    jobs: BTreeMap<Lane, (Job, bool)>,
    unanswered: BTreeSet<Ticket>,
    tickets: Ticket,
    /// Whether `goals complete` was asked for, which alone may use a stored approval.
    completes: bool,
    /// The cost that has been reported since the run's budget was new.
    spent_by_run: f64,
    trace: Option<Vec<String>>,
}

#[test]
fn the_six_rules_hold_through_random_histories() {
    let workers = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for first in 0..workers as u64 {
            scope.spawn(move || {
                let ledgers =
                    PLANS.map(|text| Ledger::new(Record::default(), text.to_owned(), TermFiles::default()));
                let settings = SETTINGS.map(|text| Source { name: String::new(), text: text.to_owned() });
                let settings = settings.map(|source| Rc::new(Settings::load(Some(&source), None).unwrap()));
                for seed in (first..HISTORIES).step_by(workers) {
                    let start = || {
                        History::new(
                            seed,
                            &ledgers[seed as usize % ledgers.len()],
                            &settings[seed as usize / ledgers.len() % settings.len()],
                        )
                    };
                    if panic::catch_unwind(panic::AssertUnwindSafe(|| start().live())).is_err() {
                        let mut again = History { trace: Some(Vec::new()), ..start() };
                        panic::catch_unwind(panic::AssertUnwindSafe(|| again.live())).ok();
                        let trace = again.trace.unwrap_or_default();
                        panic!(
                            "seed {seed} breaks a rule:\n{}",
                            trace[trace.len().saturating_sub(200)..].join("\n")
                        );
                    }
                }
            });
        }
    });
}

impl History {
    fn new(seed: u64, ledger: &Ledger, settings: &Rc<Settings>) -> Self {
        let (mut world, now) = (World::new(ledger), Timestamp::from_second(1_800_000_000).unwrap());
        let machine = Machine::new(
            Memory::default(),
            Stay::Watch,
            now,
            View { board: world.board(), settings: settings.clone() },
        );
        let (jobs, unanswered) = Default::default();
        let (rng, settings) = (Rng::with_seed(seed), settings.clone());
        Self {
            rng,
            world,
            settings,
            machine,
            now,
            jobs,
            unanswered,
            tickets: 0,
            completes: false,
            spent_by_run: 0.0,
            trace: None,
        }
    }

    fn live(&mut self) {
        self.feed(Input::Tick);
        for _ in 0..MISHAPS {
            match self.rng.u32(..100) {
                0..64 => self.proceed(),
                64..76 => self.command(),
                76..85 => self.edit(),
                85..89 => self.crash(),
                89..94 => {
                    self.feed(Input::Spent(
                        Lane::Main,
                        Usage { tokens: Some(300), cached: None, cost: Some(1.0) },
                    ));
                    self.feed(Input::ToolStarted);
                    self.check_spending();
                }
                94..95 => self.feed(Input::Stop(Error::new(ErrorKind::Interrupted, "Ctrl-C"))),
                _ => {
                    self.now += SignedDuration::from_secs(self.rng.i64(-90_000..200_000));
                    self.feed(Input::Tick);
                }
            }
        }
        self.recover();
    }

    /// With a person who confirms and resumes, and kind agents, every goal must come to an end.
    fn recover(&mut self) {
        self.world.is_kind = true;
        self.world.touch().plan_is_gone = false;
        self.feed(Input::Tick);
        for _ in 0..120 {
            let board = self.world.board().unwrap();
            let is_waiting = self.jobs.is_empty() && self.machine.wake.is_none();
            let is_stuck = self.jobs.is_empty() && self.machine.live().activity == Activity::Blocked;
            let is_stranded = |entry: &Entry| {
                entry.goal.after.iter().any(|id| board.entry(id).unwrap().state == State::Cancelled)
            };
            let open = board.entries.iter().filter(|entry| entry.closed.is_none() && !is_stranded(entry));
            match board.live().into_iter().chain(open).next() {
                _ if !is_waiting && !is_stuck => self.proceed(),
                _ if self.machine.memory.paused => self.request(Request::Unpause),
                _ if board.broken_promise(None).is_some() => {
                    self.request(Request::Confirm { digest: String::new() })
                }
                Some(entry) => self.request(Request::Resume { id: entry.goal.id.clone(), answer: None }),
                None => {
                    assert!(self.unanswered.is_empty(), "a request was never answered");
                    for entry in board.entries.iter().filter(|entry| entry.state == State::Done) {
                        assert_eq!(entry.goal.mark, Mark::Done, "rule 1: the plan does not show a sign-off");
                    }
                    return;
                }
            }
        }
        panic!("the goals never ended");
    }

    /// The next thing that would happen by itself: a job ends, or a wait does.
    fn proceed(&mut self) {
        let lane = if self.jobs.len() == 2 && self.rng.bool() {
            Some(Lane::LookIn)
        } else {
            self.jobs.keys().next().copied()
        };
        let Some((lane, (job, is_interrupted))) = lane.and_then(|lane| self.jobs.remove_entry(&lane)) else {
            self.now = self.machine.wake_at().unwrap_or(self.now);
            return self.feed(Input::Tick);
        };
        if matches!(job.task, Task::Turn { step: Step::Work, .. })
            && !self.world.is_kind
            && self.rng.u32(..6) == 0
        {
            let id = self.rng.choice(IDS).unwrap();
            if !self.world.plan_is_gone
                && self.world.goal(id).mark != Mark::Done
                && !self.world.ledger.record.closed.contains_key(id)
            {
                self.world.goal(id).mark = Mark::Done;
                self.world.false_ticks.insert(id.into());
            }
        }
        let done = self.world.perform(&job, is_interrupted, &mut self.rng);
        if !self.world.is_kind && self.rng.u32(..25) == 0 {
            self.note(|| format!("{:?} is done, unheard", job.task));
            return self.crash();
        }
        let refused =
            |machine: &Machine| machine.memory.attempt.as_ref().map_or(0, |attempt| attempt.counters.refused);
        let (is_failure, before) = (matches!(done, Ok(Done::Failed(_)) | Err(_)), refused(&self.machine));
        self.now += SignedDuration::from_secs(self.rng.i64(0..50));
        self.feed(Input::Done(lane, Box::new(done)));
        assert!(!is_failure || refused(&self.machine) <= before, "rule 4: a failure cost a round");
    }

    fn command(&mut self) {
        let id = GoalId::from(self.rng.choice(IDS).unwrap());
        let request = match self.rng.u32(..17) {
            0..3 => Request::Confirm { digest: String::new() },
            3..6 => Request::Resume { id, answer: self.rng.bool().then(|| "This one.".to_owned()) },
            6 => Request::Hold { id },
            7 => Request::Cancel { ids: vec![id], outcome: Outcome::Cancelled, consent: self.rng.bool() },
            8 => Request::Verify { id },
            9 => Request::Review { id },
            10 => Request::Complete { id },
            11 => Request::Guide { text: "Mind this.".to_owned() },
            12 => Request::Model { role: Role::Supervisor, model: None },
            13 => Request::EndLoop { id, reason: String::new(), at_once: self.rng.bool(), consent: true },
            14 => Request::Pause,
            15 => Request::Unpause,
            _ => Request::Stop,
        };
        self.request(request);
    }

    fn request(&mut self, request: Request) {
        self.completes |= matches!(request, Request::Complete { .. });
        self.tickets += 1;
        self.unanswered.insert(self.tickets);
        self.feed(Input::Request(self.tickets, request));
    }

    /// A person, or an editor's stale buffer, changes something.
    fn edit(&mut self) {
        let (id, roll) = (self.rng.choice(IDS).unwrap(), self.rng.u32(..8));
        self.note(|| format!("edit {roll} of {id}"));
        match roll {
            0 => self.world.goal(id).contract.hash = format!("{}!", self.world.goal(id).contract.hash).into(),
            1 => self.world.goal(id).contract = self.world.ledger.goal(id).unwrap().contract.clone(),
            2 => self.world.touch().plan_is_gone ^= true,
            3 => {
                self.world.touch().terms.0.entry(".glla/config.yaml".to_owned()).or_default().push(b'#');
            }
            4 => self.world.head += 1,
            _ if self
                .world
                .ledger
                .record
                .closed
                .get(id)
                .is_some_and(|closed| closed.outcome != Outcome::Done) => {}
            _ => {
                self.world.goal(id).mark =
                    self.rng.choice([Mark::Open, Mark::Active, Mark::Blocked, Mark::Done]).unwrap();
                self.world.false_ticks.remove(id);
            }
        }
        self.feed(Input::Tick);
    }

    /// `kill -9`, sometimes with the private state deleted too.
    fn crash(&mut self) {
        if !self.world.ledger.record.live.is_empty() && self.rng.u32(..4) == 0 {
            self.note(|| "the private state is deleted".to_owned());
            self.machine.memory = Memory::default();
        }
        self.restart();
    }

    fn restart(&mut self) {
        self.note(|| "restart".to_owned());
        let memory = self.machine.memory.clone();
        let waits = memory.attempt.as_ref().is_some_and(|attempt| matches!(attempt.phase, Phase::Wait(_)));
        self.world.restart(waits);
        self.jobs.clear();
        self.unanswered.clear();
        self.completes = false;
        if !memory.working {
            self.spent_by_run = 0.0;
        }
        let stay = if self.world.is_kind || self.rng.bool() {
            Stay::Watch
        } else {
            self.rng.choice([Stay::Work, Stay::Requests, Stay::Detached]).unwrap()
        };
        self.machine = Machine::new(memory, stay, self.now, self.view());
        self.feed(Input::Tick);
    }

    fn view(&mut self) -> View {
        View { board: self.world.board(), settings: self.settings.clone() }
    }

    /// What the driver does with an input.
    fn feed(&mut self, input: Input) {
        let mut next = Some(input);
        for _ in 0..50 {
            let Some(input) = next.take() else { return self.check_at_rest() };
            self.note(|| format!("<- {input:?}"));
            if let (Input::Spent(_, usage), true) = (&input, self.machine.stay != Stay::Requests) {
                self.spent_by_run += usage.cost.unwrap_or_default();
            }
            let view = self.view();
            for action in self.machine.handle(self.now, &view, input) {
                self.note(|| match &action {
                    Action::Start(_, job) => format!("   start {} {:?}", job.attempt.id, job.task),
                    action => format!("   {action:?}"),
                });
                match action {
                    Action::Start(lane, job) => {
                        self.check_start(lane, &job, &view);
                        assert!(
                            self.jobs.insert(lane, (*job, false)).is_none(),
                            "rule 5: two jobs in one lane"
                        );
                    }
                    Action::Interrupt(lane) => self.jobs.get_mut(&lane).unwrap().1 = true,
                    Action::Change(ticket, change) => {
                        self.world.change(&change).ok();
                        assert!(ticket.is_none_or(|ticket| self.unanswered.remove(&ticket)));
                        next = Some(Input::Tick);
                    }
                    Action::Edit(edits) => {
                        self.world.write(&edits);
                        next = Some(Input::Tick);
                    }
                    Action::Reply(ticket, _) => {
                        assert!(self.unanswered.remove(&ticket), "a request was answered twice")
                    }
                    Action::Emit(..) => {}
                    Action::Exit(_) => {
                        assert!(self.jobs.is_empty(), "the run ended with a job running");
                        return self.restart();
                    }
                }
            }
        }
        panic!("the machine edits the plan without end");
    }

    fn check_start(&self, lane: Lane, job: &Job, view: &View) {
        let (attempt, memory) = (&job.attempt, &self.machine.memory);
        let is_paid = matches!(job.task, Task::Turn { .. });
        if !is_paid
            && !matches!(
                job.task,
                Task::Begin | Task::Baseline | Task::Inspect(_) | Task::Check | Task::SignOff(_)
            )
        {
            return;
        }
        let board = view.board.as_ref().expect("rule 2: work started with no plan");
        let entry = board
            .open_entry(&attempt.id)
            .expect("rule 2: work started on a goal that is not confirmed and open");
        assert_eq!(board.broken_promise(Some(&attempt.id)), None, "rule 2");
        assert_eq!(attempt.contract, entry.goal.contract.hash, "rule 2");
        let is_manual = self.machine.manual_review.is_some();
        assert!(
            is_manual || !(memory.paused || self.machine.is_blocked(entry)),
            "work started while blocked or paused"
        );
        assert!(
            is_manual || job.task == Task::Begin || entry.base.as_ref() == Some(&attempt.base),
            "rule 1: the base was lost"
        );
        assert!(self.world.ledger.record.live.len() <= 1, "rule 5: two goals are live");
        assert!(lane == Lane::LookIn || self.jobs.is_empty(), "rule 5: a job started beside a look-in");
        assert!(
            !(attempt.phase == Phase::Gate && memory.turn_is_open()),
            "step 1: the gate opened during a worker's turn"
        );
        if let Task::Turn { step, .. } = job.task {
            let until = memory.outages.get(&step.role()).and_then(|outage| outage.until);
            assert!(until.is_none_or(|until| until <= self.now), "a wait was cut short");
            let is_work = matches!(step, Step::Direct | Step::Work);
            assert!(!self.is_past_a_limit(attempt, is_work), "a turn was paid for past a limit");
        }
        check_exam(job);
        if matches!(job.task, Task::SignOff(_)) && !is_manual {
            assert!(
                !attempt.has_unheard_guidance(),
                "a goal is signed off, and its worker never heard the person"
            );
        }
        if matches!(job.task, Task::SignOff(_)) && !self.completes {
            let mut needed = BTreeSet::from([protected::STEP.name, checks::STEP.name, auditor::STEP.name]);
            needed.extend((!self.settings.chain("supervisor").is_empty()).then_some(supervisor::STEP.name));
            assert_eq!(
                (attempt.gate.as_ref().unwrap().checkpoint().review.clone(), needed),
                self.world.passed,
                "rules 3 and 4: a sign-off with no proof"
            );
        }
    }

    /// Worked out from the settings and the counts alone, so that the budget is not its own judge.
    fn is_past_a_limit(&self, attempt: &Attempt, is_work: bool) -> bool {
        let (limits, counters) = (&self.settings.limits, &attempt.counters);
        let rules = self.world.ledger.plan.goal(&attempt.id).and_then(|goal| goal.loop_rules.clone());
        let (effort, is_past) =
            (counters.effort, |used: f64, limit: Option<f64>| limit.is_some_and(|limit| used >= limit));
        let tokens = rules.as_ref().and_then(|rules| rules.tokens).or(limits.tokens);
        let turns = if rules.is_some() { counters.iteration_turns } else { effort.turns };
        is_past(effort.usage.tokens.unwrap_or(0) as f64, tokens.map(|tokens| tokens as f64))
            || is_past(effort.usage.cost.unwrap_or(0.0), limits.cost)
            || is_past(effort.seconds, limits.time.map(|time| time.as_secs_f64()))
            || (self.machine.stay != Stay::Requests && is_past(self.spent_by_run, limits.run_cost))
            || self.machine.end_of_run().is_some_and(|end| end <= self.now)
            || (is_work && is_past(turns.into(), limits.turns.map(f64::from)))
            || (is_work && rules.is_none() && is_past(counters.refused.into(), limits.rounds.map(f64::from)))
            || (is_work
                && rules
                    .is_some_and(|rules| rules.max.is_some_and(|max| attempt.findings.iterations() >= max)))
    }

    /// An agent that goes on past a limit has been told to stop.
    fn check_spending(&self) {
        for (job, is_interrupted) in
            self.jobs.values().filter(|(job, _)| matches!(job.task, Task::Turn { .. }))
        {
            let is_past = self.machine.attempt().is_some_and(|attempt| self.is_past_a_limit(attempt, false));
            assert!(
                *is_interrupted || !is_past || self.world.plan_is_gone,
                "{:?} goes on past a limit",
                job.task
            );
        }
    }

    /// Rule 6: the run is working, waiting for a named thing, or held for a person; never merely quiet.
    fn check_at_rest(&mut self) {
        assert!(self.machine.wake_at().is_none_or(|wake| wake > self.now), "rule 6: it would spin");
        if !self.jobs.is_empty() {
            return;
        }
        assert!(self.unanswered.is_empty(), "a request waits for nothing");
        let idle = &self.machine.idle;
        let has_work = self.world.board().is_ok_and(|board| board.open().next().is_some());
        match idle.activity {
            Activity::Waiting => assert!(self.machine.wake.is_some(), "rule 6: a wait with no end"),
            Activity::Blocked | Activity::Paused => {}
            activity => assert!(!has_work, "rule 6: {activity:?} with a goal open"),
        }
        assert!(!idle.detail.is_empty(), "rule 6: nothing says why it rests");
        let is_settled = !self.world.plan_is_gone && !self.machine.memory.turn_is_open();
        assert!(
            !is_settled || self.world.false_ticks.is_empty(),
            "rule 3: an agent's tick was left in the plan"
        );
    }

    fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(crate::text::head(&line(), 200));
        }
    }
}

/// Every goal of these plans has an examiner.
fn check_exam(job: &Job) {
    let (attempt, exam) = (&job.attempt, &job.attempt.findings.exam_state);
    match job.task {
        Task::Turn { step: Step::Exam, .. } => assert!(exam.is_none() && !attempt.is_loop, "a needless exam"),
        Task::Turn { step: Step::ExamReview, .. } => {
            assert!(attempt.has_failed_exam, "a review of no failure")
        }
        Task::Turn { step: Step::Work, .. } if !attempt.is_loop && !attempt.trace.turn_open => {
            assert!(exam.is_some(), "work began before the exam");
        }
        Task::Turn { step: Step::Review | Step::Audit, .. } | Task::SignOff(_) => assert!(
            matches!(exam, Some(ExamState::Passed { .. } | ExamState::Absent(_))),
            "a claim went past its exam"
        ),
        _ => {}
    }
}
