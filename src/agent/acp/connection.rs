//! The JSON-RPC connection to an agent's process.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use agent_client_protocol::v1::schema::{
    CancelNotification, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SessionNotification, SessionUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, JsonRpcNotification, JsonRpcRequest, Lines,
    is_incoming_transport_closed, on_receive_notification, on_receive_request,
};
use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, future, sink, stream};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::preset;
use crate::agent::json_process::JsonProcess;
use crate::agent::{Failure, FailureKind};
use crate::config::AgentSpec;
use crate::process::Launch;

pub(super) struct Connection {
    pub child: JsonProcess,
    pub name: String,
    login: &'static str,
    agent: ConnectionTo<Agent>,
    listener: Listener,
}

pub(super) enum Event {
    Update(Box<SessionUpdate>),
    Permission(Box<RequestPermissionRequest>, Box<Responder<RequestPermissionResponse>>),
}

/// A response to come. It is left as JSON, since agents put usage and models in fields that are not stable yet.
pub(super) type Pending = LocalBoxFuture<'static, Result<Value, Error>>;

/// Whoever follows the agent now. Between turns nobody does.
#[derive(Clone, Default)]
struct Listener(Arc<Mutex<Option<mpsc::UnboundedSender<Event>>>>);

impl Connection {
    pub async fn start(launch: &Launch, spec: &AgentSpec) -> Result<Self, Failure> {
        let (mut child, mut messages) = JsonProcess::start(launch)?;
        let outgoing = sink::unfold(child.outgoing(), async |outgoing, line: String| {
            outgoing.send(line);
            io::Result::Ok(outgoing)
        });
        // A log line in JSON is noise too, and must not be answered as a bad request.
        let incoming = stream::poll_fn(move |context| messages.poll_recv(context))
            .filter(|message| future::ready(message.get("jsonrpc").is_some()))
            .map(|message| Ok(message.to_string()));
        let listener = Listener::default();
        let (updates, requests) = (listener.clone(), listener.clone());
        let (connected, connection) = oneshot::channel();
        let driver = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, agent: ConnectionTo<Agent>| {
                    let is_work = matches!(
                        notification.update,
                        SessionUpdate::AgentMessageChunk(_)
                            | SessionUpdate::AgentThoughtChunk(_)
                            | SessionUpdate::ToolCall(_)
                    );
                    // No agent works between its turns.
                    if !updates.tell(Event::Update(Box::new(notification.update))) && is_work {
                        let _ = agent.send_notification(CancelNotification::new(notification.session_id));
                    }
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    requests.tell(Event::Permission(Box::new(request), Box::new(responder)));
                    Ok(())
                },
                on_receive_request!(),
            )
            .connect_with(Lines::new(Box::pin(outgoing), incoming), async |agent: ConnectionTo<Agent>| {
                let _ = connected.send(agent.clone());
                agent.incoming_closed().await;
                Ok(())
            });
        // It ends with the agent's output. A fault of it also fails each request, and is reported there.
        tokio::spawn(driver);
        let name = AgentSpec { model: None, ..spec.clone() }.label();
        match connection.await {
            Ok(agent) => Ok(Self { child, name, login: preset::login(spec), agent, listener }),
            Err(_) => Err(Failure::cannot_start(format!("{name} {}", child.ending().await))),
        }
    }

    /// What the agent sends from now on, until the receiver is dropped.
    pub fn listen(&self) -> mpsc::UnboundedReceiver<Event> {
        let (sender, events) = mpsc::unbounded_channel();
        *self.listener.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(sender);
        events
    }

    pub fn send(&self, request: impl JsonRpcRequest) -> Pending {
        let sent = request.to_untyped_message().map(|message| self.agent.send_request(message));
        Box::pin(async { sent?.block_task().await })
    }

    pub fn notify(&self, notification: impl JsonRpcNotification) {
        // If the agent is gone, the request that this is about says so.
        let _ = self.agent.send_notification(notification);
    }

    pub async fn ask(&mut self, request: impl JsonRpcRequest) -> Result<Value, Failure> {
        let pending = self.send(request);
        let response = self.child.unless_ended(pending).await;
        self.outcome(response).await
    }

    /// Puts an error, or the want of a response, in words.
    pub async fn outcome(&mut self, response: Option<Result<Value, Error>>) -> Result<Value, Failure> {
        let error = match response {
            Some(Ok(response)) => return Ok(response),
            Some(Err(error)) if !is_incoming_transport_closed(&error) && self.is_open() => error,
            _ => return Err(Failure::other(format!("{} {}", self.name, self.child.ending().await))),
        };
        let detail = error.data.map(|data| format!(" {data}")).unwrap_or_default();
        // Some agents pass the provider's HTTP status on as the code.
        let code = i32::from(error.code);
        let mut failure =
            Failure::reported(format!("{}: error {code}: {}{detail}", self.name, error.message));
        if error.code == ErrorCode::AUTH_REQUIRED || failure.kind == FailureKind::Login {
            failure.kind = FailureKind::Login;
            failure.message += &format!("; {}", self.login);
        }
        Err(failure)
    }

    pub fn is_open(&self) -> bool {
        !self.agent.is_incoming_closed()
    }

    pub async fn close(self) {
        self.child.close().await;
    }
}

impl Listener {
    /// False if nobody listens.
    fn tell(&self, event: Event) -> bool {
        let unheard = match &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(sender) => sender.send(event).err().map(|unsent| unsent.0),
            None => Some(event),
        };
        let is_heard = unheard.is_none();
        if let Some(Event::Permission(_, responder)) = unheard {
            let _ = responder.respond(RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled));
        }
        is_heard
    }
}
