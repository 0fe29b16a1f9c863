//! Reads the client's messages, answers those that need no project, and queues the calls of tools.

use std::io::{self, BufRead};
use std::sync::mpsc::Sender;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::tools::{self, Call, TOOLS};
use super::wire;

/// The newest first. They differ in nothing that glla uses.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Clone)]
pub struct Inbox {
    /// `None` ends the server.
    calls: Sender<Option<Call>>,
    closed: CancellationToken,
}

impl Inbox {
    pub fn new(calls: Sender<Option<Call>>) -> Self {
        Self { calls, closed: CancellationToken::new() }
    }

    /// Returns when standard input ends.
    pub fn read(&self) {
        let mut unanswered: Vec<(Value, CancellationToken)> = Vec::new();
        for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
            unanswered.retain(|(_, cancel)| !cancel.is_cancelled());
            match serde_json::from_slice::<Value>(&line) {
                _ if line.trim_ascii().is_empty() => {}
                Ok(message) if message["method"] == "notifications/cancelled" => {
                    let named = unanswered.iter().filter(|(id, _)| *id == message["params"]["requestId"]);
                    named.for_each(|(_, cancel)| cancel.cancel());
                }
                Ok(message) => unanswered.extend(self.take(&message)),
                Err(error) => {
                    wire::refuse(&Value::Null, wire::PARSE_ERROR, &format!("this is not JSON: {error}"))
                }
            }
        }
        self.close();
    }

    /// Cancels every call, and ends the server.
    pub fn close(&self) {
        self.closed.cancel();
        self.calls.send(None).ok();
    }

    /// The id of a call that it has queued, and the way to cancel that.
    fn take(&self, message: &Value) -> Option<(Value, CancellationToken)> {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            None if message.get("result").or(message.get("error")).is_some() => {}
            None => wire::refuse(id, wire::INVALID_REQUEST, "a message is one object with a `method`"),
            Some(_) if id.is_null() => {}
            Some("initialize") => wire::reply(id, greeting(&params["protocolVersion"])),
            Some("ping") => wire::reply(id, json!({})),
            Some("tools/list") => {
                wire::reply(id, json!({"tools": TOOLS.each_ref().map(tools::Tool::describe)}))
            }
            Some("tools/call") => match TOOLS.iter().find(|tool| params["name"] == tool.name) {
                Some(tool) => {
                    let cancel = self.closed.child_token();
                    let call = Call {
                        id: id.clone(),
                        tool,
                        arguments: params["arguments"].clone(),
                        progress_token: params["_meta"].get("progressToken").cloned(),
                        cancel: cancel.clone(),
                    };
                    self.calls.send(Some(call)).ok();
                    return Some((id.clone(), cancel));
                }
                None => {
                    wire::refuse(id, wire::INVALID_PARAMS, &format!("glla has no tool {}", params["name"]))
                }
            },
            Some(method) => {
                wire::refuse(id, wire::METHOD_NOT_FOUND, &format!("glla has no method `{method}`"))
            }
        }
        None
    }
}

fn greeting(wanted: &Value) -> Value {
    json!({
        "protocolVersion": VERSIONS.into_iter().find(|version| wanted == version).unwrap_or(VERSIONS[0]),
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "glla", "version": env!("CARGO_PKG_VERSION")},
        "instructions": tools::INSTRUCTIONS,
    })
}
