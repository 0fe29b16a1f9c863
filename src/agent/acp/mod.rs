//! The `acp` backend: any agent that speaks version 1 of the Agent Client Protocol.

mod connection;
mod permission;
mod preset;
mod run;
mod session;
mod tokens;

use agent_client_protocol::v1::schema::{CancelNotification, ContentBlock, PromptRequest};
use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tokio::sync::mpsc;

use super::backend::{Agent, AgentProcess, Answer, Profile};
use super::monitor::Monitor;
use super::sessions::Sessions;
use super::{Failure, Turn, Workspace, environment};
use crate::config::AgentSpec;
use crate::event::{Role, Usage};
use crate::id::GoalId;
use crate::process::{self, Process};
use connection::{Connection, Event, Pending};
pub use preset::{PRESETS, installation};
use run::Run;
use session::Session;

/// Some agents end their turn when a call is refused, to hear from their user. They are told this, a few times.
const REFUSED: &str = "Your role does not permit that call. Go on without it: read files, or run a \
    command that writes nothing, such as one of the plan's. End your reply with your decision.";
const REFUSALS: usize = 3;

pub(super) struct Acp {
    connection: Connection,
    session: Session,
    /// The goal in its environment.
    goal: GoalId,
    /// What the next prompt must open with. The protocol has no system prompt that every agent takes.
    preamble: Preamble,
    /// The prompt under way. It outlives a dropped turn, so that an interrupt can see it end.
    prompt: Option<(Pending, mpsc::UnboundedReceiver<Event>)>,
    run: Run,
}

#[derive(Clone, Copy, PartialEq)]
enum Preamble {
    Nothing,
    Instructions,
    /// The conversation was compacted.
    InstructionsAndPlan,
}

pub(super) async fn probe(workspace: &Workspace, role: Role, spec: &AgentSpec) -> Result<Profile, Failure> {
    let launch = preset::launch(spec, |command| environment::launch(workspace, command))?;
    let (connection, session) =
        session::open(&launch.env("GLLA_ROLE", role.name()), role, spec, None).await?;
    let model = Some(session.model).filter(|model| *model != connection.name);
    connection.close().await;
    Ok(Profile { version: session.version, model })
}

pub(super) async fn start(workspace: &Workspace, turn: &Turn) -> Result<Acp, Failure> {
    let (role, spec) = (turn.step.role(), &turn.spec);
    let model = spec.model.as_deref().unwrap_or_default();
    let launch = preset::launch(spec, |command| environment::launch_for(workspace, turn, command, model))?;
    let file = Sessions::of(workspace, role).map(|sessions| sessions.acp(spec));
    let (connection, session) = session::open(&launch, role, spec, file).await?;
    Ok(Acp {
        connection,
        session,
        goal: turn.goal.clone(),
        preamble: Preamble::Instructions,
        prompt: None,
        run: Run::default(),
    })
}

impl Acp {
    async fn exchange(
        &mut self,
        message: String,
        turn: &Turn,
        monitor: &Monitor<'_>,
    ) -> Result<Value, Failure> {
        self.session.keep()?;
        self.run = self.run.next();
        let events = self.connection.listen();
        let request = PromptRequest::new(self.session.id(), vec![ContentBlock::from(message)]);
        self.prompt = Some((self.connection.send(request), events));
        self.follow(Some(turn), monitor).await
    }

    /// Follows the prompt under way to its response. With no `turn`, every permission is withheld.
    async fn follow(&mut self, turn: Option<&Turn>, monitor: &Monitor<'_>) -> Result<Value, Failure> {
        let Some((pending, events)) = &mut self.prompt else { return Ok(Value::Null) };
        let response = loop {
            // Updates come first, since those that precede the response are already in the queue.
            let event = tokio::select! {
                biased;
                Some(event) = events.recv() => event,
                response = self.connection.child.unless_ended(&mut *pending) => break response,
            };
            self.run.follow(event, turn, monitor)?;
            monitor.spent(self.session.spent(self.run.cost.take()));
        };
        while let Ok(event) = events.try_recv() {
            self.run.follow(event, None, monitor)?;
        }
        let total = match &response {
            Some(Ok(response)) => response["usage"]["totalTokens"].as_u64().filter(|tokens| *tokens > 0),
            _ => None,
        };
        let tokens = self.run.tokens.take_rest(total.map(|total| self.session.tokens_of_turn(total)));
        // Only of the known agents is it sure that the count is the turn's own.
        let cached = match (&response, self.session.known) {
            (Some(Ok(response)), Some(_)) => {
                response["usage"]["cachedReadTokens"].as_u64().filter(|tokens| *tokens > 0)
            }
            _ => None,
        };
        monitor.spent(Usage { tokens, cached, ..self.session.spent(self.run.cost.take()) });
        self.prompt = None;
        if self.run.compacted {
            self.preamble = Preamble::InstructionsAndPlan;
            monitor.compacted();
        }
        self.connection.outcome(response).await
    }
}

impl Agent for Acp {
    fn model(&self) -> String {
        self.session.model.clone()
    }

    fn remembers(&self) -> bool {
        self.session.remembers
    }

    /// Its environment is fixed, so a new goal gets a new process if the conversation can go along.
    fn suits(&self, turn: &Turn) -> bool {
        self.goal == turn.goal || !self.session.can_reopen()
    }

    fn process(&self) -> Option<AgentProcess> {
        self.connection.child.process().map(|agent| AgentProcess { agent, with_helpers })
    }

    fn prompt<'a>(
        &'a mut self,
        turn: &'a Turn,
        message: &'a str,
        monitor: &'a Monitor,
    ) -> LocalBoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(async move {
            let role = turn.step.role();
            let mut parts = Vec::new();
            if self.preamble != Preamble::Nothing {
                parts.push(turn.prompts.definition(role).instructions);
            }
            if self.preamble == Preamble::InstructionsAndPlan {
                parts.push(turn.prompts.reminder(role, &turn.brief));
            }
            parts.push(message.to_owned());
            let mut response = self.exchange(parts.join("\n\n"), turn, monitor).await?;
            for _ in 0..REFUSALS {
                if self.run.ended_on_refusal {
                    response = self.exchange(REFUSED.to_owned(), turn, monitor).await?;
                }
            }
            let answer = self.run.outcome(&response, self.session.known)?;
            if !self.run.compacted {
                self.preamble = Preamble::Nothing;
            }
            Ok(answer)
        })
    }

    fn stray_output(&self) -> String {
        self.connection.child.take_stray_output()
    }

    fn interrupt<'a>(&'a mut self, monitor: &'a Monitor) -> LocalBoxFuture<'a, bool> {
        Box::pin(async move {
            if self.prompt.is_some() {
                self.connection.notify(CancelNotification::new(self.session.id()));
                // An error is an answer too.
                let _ = self.follow(None, monitor).await;
            }
            self.prompt.is_none() && self.connection.is_open()
        })
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, ()> {
        Box::pin(self.connection.close())
    }
}

/// These agents keep their jobs as descendants, but start each in a session of its own, unlike their helpers.
fn with_helpers(agent: &Process) -> Vec<Process> {
    let mut family = process::with_descendants(std::slice::from_ref(agent));
    family.retain(|member| process::session_of(member.pid) == process::session_of(agent.pid));
    family
}
