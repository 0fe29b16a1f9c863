//! Owns every agent process, and takes a turn from its prompt to a reply or a failure.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::backend::{Agent, AgentProcess, Profile};
use super::conversation::Conversation;
use super::monitor::Monitor;
use super::sessions::Sessions;
use super::told::Told;
use super::transcript::{Transcript, transcript};
use super::{
    CONTINUE, Definition, Failure, FailureKind, REPEATING, Reply, Signal, Turn, Workspace, acp, command,
    decide, pi,
};
use crate::config::{self, AgentSpec, Backend};
use crate::error::{Error, Result};
use crate::event::{Role, Step};
use crate::process::Process;

const CONTINUATIONS: usize = 3;
/// After this many refusals in a row that blame a conversation, the role tries a new one.
const REFUSALS: u32 = 2;
const INTERRUPT_GRACE: Duration = Duration::from_secs(3);
/// For an agent that goes on repeating after it was asked to stop. Its calls may only have been on their way.
const REPEATING_GRACE: Duration = Duration::from_millis(250);

/// One turn per role at a time; turns of different roles may overlap.
pub struct AgentPool {
    workspace: Workspace,
    pi: pi::Launcher,
    /// Retained agents between their turns. A turn takes its agent out, so a dropped turn ends it.
    idle: RefCell<HashMap<Role, StartedAgent>>,
    processes: RefCell<HashMap<Role, AgentProcess>>,
    refusals: RefCell<HashMap<Role, u32>>,
}

struct StartedAgent {
    agent: Box<dyn Agent>,
    setup: Setup,
    conversation: Conversation,
}

/// All that is fixed when an agent starts.
#[derive(PartialEq)]
struct Setup {
    spec: AgentSpec,
    definition: Definition,
    cwd: PathBuf,
}

impl AgentPool {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            workspace,
            pi: pi::Launcher::default(),
            idle: RefCell::default(),
            processes: RefCell::default(),
            refusals: RefCell::default(),
        }
    }

    /// Can this agent start? Makes no model request and leaves nothing running.
    pub async fn probe(&self, role: Role, spec: &AgentSpec) -> Result<Profile> {
        let outcome = match spec.backend {
            Backend::Pi => pi::probe(&self.workspace, role, spec, &self.pi).await,
            Backend::Acp => acp::probe(&self.workspace, role, spec).await,
            Backend::Command => command::probe(&self.workspace, spec).map(|()| Profile::default()),
        };
        outcome.map_err(|failure| Error::surroundings(format!("the {role} cannot start: {failure}")))
    }

    /// `stop` asks the agent to stop, and the turn then fails as `Stopped`.
    pub async fn turn(
        &self,
        turn: Turn,
        stop: &CancellationToken,
        on_signal: &mut dyn FnMut(Signal),
    ) -> Result<Reply, Failure> {
        let role = turn.step.role();
        let folder =
            if role == Role::Examiner { turn.exam_dir.as_ref() } else { Some(&self.workspace.state_dir) };
        let log = folder.map(|folder| Transcript::open(transcript(folder, role))).unwrap_or_default();
        let monitor = Monitor::new(&turn, log, on_signal);
        let now = jiff::Timestamp::now();
        monitor.note(&format!("\n=== {now:.0} {} {} ({})", turn.step.name(), turn.goal, turn.spec.label()));
        let outcome = self.take_turn(&turn, stop, &monitor).await;
        monitor.end_open_calls();
        let tools = if turn.spec.backend == Backend::Pi { monitor.take_record() } else { None };
        match &outcome {
            Ok(reply) => monitor.note(&format!("--- end of turn ({})", reply.model)),
            Err(failure) => monitor.note(&format!("--- no reply: {failure}")),
        }
        outcome.map(|reply| Reply { tools, ..reply })
    }

    /// The agents and their own helpers, such as MCP servers. These are not jobs.
    pub fn processes(&self) -> Vec<Process> {
        let processes = self.processes.borrow();
        let living = processes.values().filter(|process| process.agent.is_alive());
        living.flat_map(|process| (process.with_helpers)(&process.agent)).collect()
    }

    /// The supervisor's next turn on pi goes on from a copy of this pi session.
    pub fn fork_supervisor(&self, session: &Path) -> Result<()> {
        Sessions::of(&self.workspace, Role::Supervisor).map_or(Ok(()), |sessions| sessions.fork(session))
    }

    /// Ends the idle agents. A later turn starts its agent again.
    pub async fn close(&self) {
        join_all(self.idle.take().into_values().map(|started| started.agent.close())).await;
    }

    async fn take_turn(
        &self,
        turn: &Turn,
        stop: &CancellationToken,
        monitor: &Monitor<'_>,
    ) -> Result<Reply, Failure> {
        let role = turn.step.role();
        if stop.is_cancelled() {
            return Err(stopped());
        }
        let mut started =
            stop.run_until_cancelled(self.agent_for(turn, monitor)).await.ok_or_else(stopped)??;
        let agent = started.agent.as_mut();
        let mut warning = None;
        let (mut outcome, usable) = loop {
            let outcome = tokio::select! {
                biased;
                () = stop.cancelled() => Err(stopped()),
                failure = monitor.repetition() => Err(failure),
                outcome = self.converse(agent, &mut started.conversation.told, turn, warning, monitor) => outcome,
                failure = monitor.expired() => Err(failure),
            };
            let usable = outcome.is_ok() || interrupt(agent, monitor).await;
            let is_repeating = outcome.as_ref().is_err_and(|failure| failure.kind == FailureKind::Repeating);
            if !(is_repeating && usable && monitor.warn_of_repeating()) {
                break (outcome, usable);
            }
            monitor.end_open_calls();
            warning = Some(REPEATING);
        };
        started.conversation.add(turn, monitor.bytes());
        if monitor.was_compacted() {
            started.conversation.told = Told::default();
        }
        if let Some(sessions) = Sessions::of(&self.workspace, role)
            && agent.remembers()
        {
            sessions.note_conversation(&turn.spec, &started.conversation);
        }
        monitor.spent(agent.spent_at_rest());
        match agent.stray_output().as_str() {
            "" => {}
            stray_output => monitor.note(&format!("--- the agent also printed\n{stray_output}")),
        }
        if let Err(failure) = &mut outcome
            && self.is_refused_again(role, failure)
        {
            started.agent.close().await;
            self.change_conversation(turn, failure, monitor);
        } else if usable && role.is_retained() {
            self.idle.borrow_mut().insert(role, started);
        } else {
            started.agent.close().await;
        }
        outcome
    }

    /// The role's idle agent if it is the one that this turn wants, else a new one.
    async fn agent_for(&self, turn: &Turn, monitor: &Monitor<'_>) -> Result<StartedAgent, Failure> {
        let role = turn.step.role();
        let setup = Setup {
            spec: turn.spec.clone(),
            definition: turn.prompts.definition(role),
            cwd: turn.cwd.clone(),
        };
        let sessions = Sessions::of(&self.workspace, role);
        let fork = sessions.as_ref().filter(|files| turn.spec.backend == Backend::Pi && files.has_fork());
        let outgrown =
            sessions.as_ref().filter(|files| files.conversation(&turn.spec).is_to_be_shortened(turn));
        let idle = self.idle.borrow_mut().remove(&role);
        if let Some(started) = idle {
            monitor.spent(started.agent.spent_at_rest());
            let alive = started.agent.process().is_some_and(|process| process.agent.is_alive());
            if alive && started.setup == setup && started.agent.suits(turn) && fork.or(outgrown).is_none() {
                return Ok(started);
            }
            started.agent.close().await;
        }
        if let Some(sessions) = fork {
            sessions.take_fork(&turn.spec);
        } else if let Some(sessions) = outgrown {
            monitor.note("--- the conversation has passed `retain`, so this goal starts a short one");
            sessions.set_aside(&turn.spec);
        }
        let agent: Box<dyn Agent> = match turn.spec.backend {
            Backend::Pi => Box::new(pi::start(&self.workspace, turn, &self.pi).await?),
            Backend::Acp => Box::new(acp::start(&self.workspace, turn).await?),
            Backend::Command => Box::new(command::start(&self.workspace, turn)?),
        };
        self.processes.borrow_mut().extend(agent.process().map(|process| (role, process)));
        let conversation = match sessions {
            Some(sessions) if agent.remembers() => sessions.conversation(&turn.spec),
            Some(_) | None => Conversation::default(),
        };
        Ok(StartedAgent { agent, setup, conversation })
    }

    /// Sends the turn's prompt, or a `warning` in the middle of the turn, and follows the agent to its reply.
    async fn converse(
        &self,
        agent: &mut dyn Agent,
        told: &mut Told,
        turn: &Turn,
        warning: Option<&str>,
        monitor: &Monitor<'_>,
    ) -> Result<Reply, Failure> {
        // The settings may name no model, or name it loosely, so only now is it known.
        let model = agent.model();
        if config::forbids(&turn.forbidden_models, &model) {
            let role = turn.step.role();
            let mend = format!("set `agents.{role}.model` to another");
            return Err(Failure::cannot_start(format!("{model} is in `forbidden_models`; {mend}")));
        }
        let sessions = Sessions::of(&self.workspace, turn.step.role());
        let retained =
            agent.remembers() && sessions.as_ref().is_none_or(|files| files.spoke_last(&turn.spec));
        // A prompt that got no reply may not have arrived, so it counts as told only with one.
        let mut now_told = if agent.remembers() { told.clone() } else { Told::default() };
        let mut message = match warning {
            Some(warning) => warning.to_owned(),
            None => turn.prompts.render_news(turn.step, &turn.brief, retained, &mut now_told)?,
        };
        let mut text = String::new();
        for _ in 0..=CONTINUATIONS {
            monitor.sent(&message);
            let answer = agent.prompt(turn, &message, monitor).await?;
            text.push_str(&answer.text);
            if !answer.cut_off {
                let reply = Reply { text, model, used_tools: monitor.used_tools(), tools: None };
                if let Some(failure) = hidden_outage(turn, &reply) {
                    return Err(failure);
                }
                self.refusals.borrow_mut().remove(&turn.step.role());
                sessions.inspect(|sessions| sessions.note_reply(&turn.spec));
                *told = now_told;
                return Ok(reply);
            }
            message = CONTINUE.to_owned();
        }
        Err(Failure::other(format!(
            "the reply was still cut off at the output limit after {CONTINUATIONS} continuations"
        )))
    }

    fn is_refused_again(&self, role: Role, failure: &Failure) -> bool {
        if !failure.blames_conversation() {
            return false;
        }
        let mut refusals = self.refusals.borrow_mut();
        let count = refusals.entry(role).or_default();
        *count += 1;
        *count >= REFUSALS
    }

    /// Tries a new conversation. If a new one is what was refused, the fault lies elsewhere and the old one comes back.
    fn change_conversation(&self, turn: &Turn, failure: &mut Failure, monitor: &Monitor) {
        let files = Sessions::of(&self.workspace, turn.step.role());
        if files.is_some_and(|files| !files.bring_back(&turn.spec) && files.suspend(&turn.spec)) {
            monitor.note("--- the conversation is refused again and again; the next turn tries a new one");
        } else {
            failure.kind = FailureKind::Refused;
            self.refusals.borrow_mut().remove(&turn.step.role());
        }
    }
}

/// Whether the agent left its prompt and can take another.
async fn interrupt(agent: &mut dyn Agent, monitor: &Monitor<'_>) -> bool {
    let goes_on_repeating = async {
        monitor.repetition().await;
        sleep(REPEATING_GRACE).await;
    };
    tokio::select! {
        usable = timeout(INTERRUPT_GRACE, agent.interrupt(monitor)) => usable == Ok(true),
        () = goes_on_repeating => false,
    }
}

/// The failure behind a reply that only looks like one.
fn hidden_outage(turn: &Turn, reply: &Reply) -> Option<Failure> {
    if decide(turn.step, &reply.text).is_ok() {
        return None;
    }
    Failure::given_as_reply(&reply.text).or_else(|| {
        // Only the worker changes files, and only the caller can tell whether it did.
        if turn.step == Step::Work { None } else { reply.outage(turn.step, &turn.spec) }
    })
}

fn stopped() -> Failure {
    Failure::new(FailureKind::Stopped, "stopped")
}
