//! The async driver: it feeds the machine what happens, and does what the machine says.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::job::{Job, Lane};
use super::jobs::{self, Context, Control};
use super::machine::{Action, Input, Machine, Stay, Ticket, View};
use super::memory::Memory;
use super::reporter::{Listener, Reporter};
use super::request::{Answer, Request};
use super::signals::{Signal, Signals};
use super::tasks::Tasks;
use crate::control::{Incoming, Server};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, Live};
use crate::project::{Project, Watcher, leftovers};
use crate::{process, repo};

/// The safety poll. It also bounds how late a wait ends after the computer has slept.
const POLL: Duration = Duration::from_secs(3);
/// An editor that saves in place needs a moment between emptying the file and filling it.
const DEBOUNCE: Duration = Duration::from_millis(10);

/// A request, with the worktree, branch and plan that its sender means.
#[derive(Serialize, Deserialize)]
pub struct Scoped {
    pub scope: String,
    pub request: Request,
}

struct Driver {
    context: Rc<Context>,
    reporter: Rc<Reporter>,
    machine: Machine,
    view: View,
    /// The memory as it is on disk, and under which scope.
    saved: (Memory, String),
    inputs: mpsc::UnboundedSender<Input>,
    tasks: Tasks,
    stops: BTreeMap<Lane, CancellationToken>,
    replies: HashMap<Ticket, oneshot::Sender<Result<Answer>>>,
    next_ticket: Ticket,
    wedge_due: Option<Timestamp>,
    /// How long the process had been suspended when the machine last heard.
    suspended: Duration,
}

/// Runs a coordinator to its end. The caller holds the lock. `first` is a request of this process's own.
pub async fn drive(
    project: Rc<Project>,
    stay: Stay,
    first: Option<Incoming<Scoped, Answer>>,
    listener: Listener,
) -> Result<String> {
    let mut signals = Signals::listen()?;
    let (requests, mut requested) = mpsc::unbounded_channel();
    let (inputs, mut reported) = mpsc::unbounded_channel();
    let (pid, works) = (std::process::id(), stay != Stay::Requests);
    let known = Live {
        pid,
        works,
        plan: project.plan_path.clone(),
        started: Some(Timestamp::now()),
        ..Live::default()
    };
    let hear = move |incoming: Incoming<Scoped, Answer>| {
        let is_stop = incoming.request.request == Request::Stop;
        requests.send(incoming).ok();
        if is_stop {
            repo::hurry();
        }
    };
    let server = Server::start(&project.worktree_key(), known.clone(), hear)?;
    let reporter = Rc::new(Reporter::new(project.clone(), server, known, listener));
    let memory = Memory::read(&project).unwrap_or_else(|cause| {
        let message =
            format!("the run's private state is damaged ({cause}); counters and waits start afresh");
        reporter.emit(None, Event::Notice { message });
        Memory::default()
    });
    let context = match Context::open(project.clone(), reporter.clone(), &memory).await {
        Ok(context) => Rc::new(context),
        Err(error) => {
            reporter.close_socket().await;
            return Err(error);
        }
    };
    let saved = Arc::new(Notify::new());
    let on_save = saved.clone();
    // Without a watcher, as when the system has none left to give, the poll still finds every save.
    let _watcher = works.then(|| Watcher::start(&project, move || on_save.notify_one()).ok());
    let view = look(&context, &memory);
    reporter.use_settings(&view.settings);
    let _ctrl_z = process::suspend_on_ctrl_z(&context.processes.owner);
    let _patience = bound_git(&context, &reporter);
    if works {
        reporter.emit(None, Event::RunStarted { pid });
        if let Err(error) = leftovers::sweep(&project.repo) {
            tracing::info!(%error, "what removed worktrees have left stays for now");
        }
    }
    let machine = Machine::new(memory.clone(), stay, Timestamp::now(), view.clone());
    let mut driver = Driver {
        context,
        reporter,
        machine,
        view,
        saved: (memory, project.scope()),
        inputs,
        tasks: Tasks::default(),
        stops: BTreeMap::new(),
        replies: HashMap::new(),
        next_ticket: 0,
        wedge_due: None,
        suspended: process::time_suspended(),
    };

    let mut input = first.map_or(Input::Tick, |incoming| driver.admit(incoming));
    let (mut stopped_by, mut save_settles) = (None, None);
    let ending = loop {
        match driver.turn(input) {
            Ok(None) => {}
            Ok(Some(ending)) => break ending,
            Err(error) => break Err(error),
        }
        let deadline = driver.deadline();
        input = tokio::select! {
            biased;
            signal = signals.next() => match stopped_by.replace(signal) {
                None => Input::Stop(signal.error()),
                Some(_) => {
                    driver.context.processes.kill_all();
                    break Err(signal.error());
                }
            },
            error = driver.tasks.crash() => break Err(error),
            Some(incoming) = requested.recv() => driver.admit(incoming),
            Some(input) = reported.recv() => input,
            () = sleep_until(deadline) => Input::Tick,
            () = settled_save(&saved, &mut save_settles) => Input::Tick,
        };
    };

    // A shutdown of the computer interrupts a run; Ctrl-C ends it.
    driver.machine.memory.working |= works && stopped_by == Some(Signal::Terminate);
    if let (true, Err(error @ Error { kind: ErrorKind::Usage | ErrorKind::Surroundings, .. })) =
        (works, &ending)
    {
        driver.machine.memory.fault = Some(error.to_string());
    }
    let may_write = project.repo.is_on_disk();
    // A step that was under way fails with an error of its own, which hides the cause.
    let ending = ending.map_err(|error| if may_write { error } else { worktree_gone() });
    if may_write {
        driver.save().ok();
    }
    drop(requested);
    tokio::select! {
        () = driver.shut((works && may_write).then_some(&ending)) => {}
        _ = signals.next() => driver.context.processes.kill_all(),
    }
    driver.replies.clear();
    driver.reporter.close_socket().await;
    ending
}

/// Reads the plan again.
fn look(context: &Context, memory: &Memory) -> View {
    let board = persons_operation(context, memory).map_or_else(|| context.stores.plan.board(), Err);
    View { board, settings: context.stores.ledger.settings() }
}

/// During a person's rebase, merge or bisect the plan on disk is git's, and a write to it would break that.
fn persons_operation(context: &Context, memory: &Memory) -> Option<Error> {
    if memory.attempt.as_ref().is_some_and(|attempt| attempt.trace.may_own_operation()) {
        return None;
    }
    let operation = context.stores.project.repo.operation().ok()??;
    Some(Error::refused(format!("{operation} is under way")).hint("finish it or abort it"))
}

/// A signer, a filter or a fetch that never answers must not hang the run in silence.
fn bound_git(context: &Rc<Context>, reporter: &Rc<Reporter>) -> repo::Patience {
    let (settings, reporter) = (context.stores.ledger.settings(), reporter.clone());
    let tell = move |message| reporter.emit(None, Event::Attention { message });
    repo::Patience::set(settings.limits.check, settings.wedge_alert, Box::new(tell))
}

fn worktree_gone() -> Error {
    Error::surroundings("the worktree is gone")
}

/// Resolves a moment after a save. If another input comes first, `settles` carries the wait over to the next call.
async fn settled_save(saved: &Notify, settles: &mut Option<Instant>) {
    if settles.is_none() {
        saved.notified().await;
    }
    sleep_until(*settles.get_or_insert_with(|| Instant::now() + DEBOUNCE)).await;
    *settles = None;
}

impl Driver {
    /// Handles one input, and then each new view that its edits make. Returns the ending, if it has come.
    fn turn(&mut self, input: Input) -> Result<Option<Result<String>>> {
        // No folder would be left to run `glla stop` in.
        if !self.context.stores.project.repo.is_on_disk() {
            return Err(worktree_gone());
        }
        let suspended = process::time_suspended();
        if suspended > self.suspended {
            self.machine.skip(suspended - std::mem::replace(&mut self.suspended, suspended));
            self.reporter.job_started();
        }
        let mut next = Some(input);
        while let Some(input) = next.take() {
            if !matches!(input, Input::Spent(..) | Input::ToolStarted) {
                self.look();
            }
            let actions = self.machine.handle(Timestamp::now(), &self.view, input);
            self.save()?;
            for action in actions {
                if matches!(action, Action::Edit(_) | Action::Change(..)) {
                    next = Some(Input::Tick);
                }
                match action {
                    Action::Start(lane, job) => self.start(lane, *job),
                    Action::Interrupt(lane) => {
                        self.stops.get(&lane).into_iter().for_each(CancellationToken::cancel)
                    }
                    Action::Change(ticket, change) => {
                        match (ticket, jobs::change_plan(&self.context, change)) {
                            (Some(ticket), answer) => self.reply(ticket, answer),
                            (None, Err(error)) => {
                                self.reporter.emit(None, Event::Attention { message: error.to_string() })
                            }
                            (None, Ok(_)) => {}
                        }
                    }
                    Action::Edit(edits) => self.context.stores.plan.edit_if_readable(&edits)?,
                    Action::Emit(goal, event) => self.reporter.emit(goal.as_ref(), event),
                    Action::Reply(ticket, answer) => self.reply(ticket, answer),
                    Action::Exit(ending) => return Ok(Some(ending)),
                }
            }
        }

        self.wedge_due = self.reporter.update(self.machine.live());
        self.reporter.take_failure().map_or(Ok(None), Err)
    }

    fn look(&mut self) {
        let old = std::mem::replace(&mut self.view, look(&self.context, &self.machine.memory));
        self.reporter.use_settings(&self.view.settings);
        if !old.is_same(&self.view) {
            self.reporter.emit(None, Event::PlanChanged);
        }
    }

    fn save(&mut self) -> Result<()> {
        let scope = self.context.stores.project.scope();
        if self.machine.memory != self.saved.0 || scope != self.saved.1 {
            self.machine.memory.save(&self.context.stores.project)?;
            // If a power cut took this back, the worker's commits would pass for a person's.
            if self.machine.memory.turn_is_open() && !self.saved.0.turn_is_open() {
                Memory::sync(&self.context.stores.project)?;
            }
            self.saved = (self.machine.memory.clone(), scope);
        }
        Ok(())
    }

    fn start(&mut self, lane: Lane, job: Job) {
        let stop = CancellationToken::new();
        self.stops.insert(lane, stop.clone());
        if lane == Lane::Main {
            self.reporter.job_started();
        }
        tracing::debug!(?lane, goal = %job.attempt.id, task = ?job.task, "a job starts");
        let (context, inputs) = (self.context.clone(), self.inputs.clone());
        self.tasks.start(async move {
            // Once the driver has ended, nobody needs to hear.
            let tell = |input| drop(inputs.send(input));
            let done = jobs::perform(&context, job, &Control { stop: &stop, lane, tell: &tell }).await;
            tell(Input::Done(lane, Box::new(done)));
        });
    }

    fn admit(&mut self, incoming: Incoming<Scoped, Answer>) -> Input {
        let Scoped { scope, request } = incoming.request;
        self.next_ticket += 1;
        self.replies.insert(self.next_ticket, incoming.reply);
        let project = &self.context.stores.project;
        if matches!(request, Request::Stop | Request::Pause | Request::Unpause) {
            return Input::Request(self.next_ticket, request);
        }
        if let Some(refusal) = persons_operation(&self.context, &self.machine.memory) {
            self.reply(self.next_ticket, Err(refusal));
            return Input::Tick;
        }
        if scope == project.scope() {
            return Input::Request(self.next_ticket, request);
        }
        let branch = project.branch().unwrap_or_default();
        let busy = format!(
            "a coordinator (pid {}) is at work here on {}, on branch {branch}",
            std::process::id(),
            project.plan_path
        );
        self.reply(
            self.next_ticket,
            Err(Error::surroundings(busy).hint("use that plan and branch, or end it with `glla stop`")),
        );
        Input::Tick
    }

    fn reply(&mut self, ticket: Ticket, answer: Result<Answer>) {
        if let Some(reply) = self.replies.remove(&ticket) {
            // The command may have been interrupted meanwhile.
            reply.send(answer).ok();
        }
    }

    /// Waits are kept in wall-clock time, and measured again at every poll.
    fn deadline(&self) -> Instant {
        let due = [self.machine.wake_at(), self.wedge_due].into_iter().flatten().min();
        let left =
            due.map(|due| Duration::try_from(due.duration_since(Timestamp::now())).unwrap_or_default());
        Instant::now() + left.map_or(POLL, |left| left.min(POLL))
    }

    /// Stops whatever still runs, and says how the run ended.
    async fn shut(&mut self, ending: Option<&Result<String>>) {
        // Jobs are still running only if the run could not save or lost its worktree, or if one of them crashed.
        self.stops.values().for_each(CancellationToken::cancel);
        self.tasks.ended().await;
        if let Some(ending) = ending {
            let (exit, message) = match ending {
                Ok(message) => (0, message.clone()),
                Err(error) => (error.kind.exit_code(), error.to_string()),
            };
            if ending.as_ref().is_err_and(|error| error.kind == ErrorKind::Surroundings) {
                self.reporter.emit(None, Event::Attention { message: format!("the run stopped: {message}") });
            }
            self.reporter.emit(None, Event::RunEnded { exit, message });
        }
        self.reporter.deliver_notifications().await;
        self.context.processes.shut(&self.machine.memory.awaited()).await;
    }
}
