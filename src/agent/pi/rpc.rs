//! pi's RPC protocol: commands in; responses, events and dialogs out.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::run;
use crate::agent::Failure;
use crate::agent::json_process::{JsonProcess, Outgoing};
use crate::event::Usage;
use crate::process::Launch;

/// The UI requests that wait for no answer.
const NOTICES: [&str; 5] = ["notify", "setStatus", "setWidget", "setTitle", "set_editor_text"];

pub(super) struct Rpc {
    pub child: JsonProcess,
    events: mpsc::Receiver<Value>,
    listening: Arc<AtomicBool>,
    unheard: Unheard,
    last_id: u64,
}

/// Takes the events that no turn follows: it aborts a run that nobody asked for, and counts what was spent.
#[derive(Clone)]
struct Unheard {
    outgoing: Outgoing,
    usage: Arc<Mutex<Usage>>,
}

impl Rpc {
    pub fn start(launch: &Launch) -> Result<Self, Failure> {
        let (child, mut incoming) = JsonProcess::start(launch)?;
        let (forward, events) = mpsc::channel(16);
        let listening = Arc::new(AtomicBool::new(true));
        let (outgoing, is_listening) = (child.outgoing(), listening.clone());
        let unheard = Unheard { outgoing: child.outgoing(), usage: Arc::default() };
        let at_rest = unheard.clone();
        // A task of its own, since the user's extensions also act between turns.
        tokio::spawn(async move {
            while let Some(event) = incoming.recv().await {
                if event["type"] == "extension_ui_request"
                    && !NOTICES.iter().any(|name| event["method"] == *name)
                {
                    outgoing
                        .send(json!({"type": "extension_ui_response", "id": event["id"], "cancelled": true}));
                } else if is_listening.load(Ordering::SeqCst) {
                    let _ = forward.send(event).await;
                } else {
                    at_rest.take(&event);
                }
            }
        });
        Ok(Self { child, events, listening, unheard, last_id: 0 })
    }

    /// Returns the id that its response will carry.
    pub fn send(&mut self, mut command: Value) -> u64 {
        self.last_id += 1;
        command["id"] = json!(self.last_id.to_string());
        self.child.outgoing().send(command);
        self.last_id
    }

    /// The data of the response to a command that takes no arguments.
    pub async fn ask(&mut self, command: &str) -> Result<Value, Failure> {
        let id = self.send(json!({ "type": command }));
        loop {
            if let Some(response) = response(&self.next().await?, id) {
                return response.cloned();
            }
        }
    }

    pub async fn next(&mut self) -> Result<Value, Failure> {
        match self.child.unless_ended(self.events.recv()).await.flatten() {
            Some(event) => Ok(event),
            None => Err(Failure::other(format!("pi {}", self.child.ending().await))),
        }
    }

    /// From now on events are kept for `next`.
    pub fn listen(&mut self) {
        if !self.listening.swap(true, Ordering::SeqCst) {
            while let Ok(event) = self.events.try_recv() {
                self.unheard.take(&event);
            }
        }
    }

    /// From now on no turn follows the events.
    pub fn rest(&mut self) {
        self.listening.store(false, Ordering::SeqCst);
        while let Ok(event) = self.events.try_recv() {
            self.unheard.take(&event);
        }
    }

    pub fn take_unheard_usage(&self) -> Usage {
        std::mem::take(&mut self.unheard.usage())
    }

    pub async fn close(self) {
        drop(self.events);
        self.child.close().await;
    }
}

impl Unheard {
    fn take(&self, event: &Value) {
        *self.usage() += run::usage(event);
        if event["type"] == "agent_start" {
            self.outgoing.send(json!({"type": "abort"}));
        }
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The data or the refusal, if this is the response to command `id`.
pub(super) fn response(event: &Value, id: u64) -> Option<Result<&Value, Failure>> {
    let is_ours = event["type"] == "response" && event["id"].as_str().map(str::parse) == Some(Ok(id));
    is_ours.then(|| match event["success"].as_bool() {
        Some(true) => Ok(&event["data"]),
        _ => Err(Failure::reported(event["error"].as_str().unwrap_or("pi refused a command"))),
    })
}
