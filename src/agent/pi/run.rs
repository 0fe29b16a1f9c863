//! Reads the events of one pi run, from a prompt until it settles.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::agent::backend::Answer;
use crate::agent::monitor::Monitor;
use crate::agent::{Failure, FailureKind, failure};
use crate::event::Usage;

#[derive(Default)]
pub(super) struct Run {
    /// The newest assistant message, once it is whole. It alone says how the run went.
    last: Value,
    /// The error that stopped a compaction, and with it the run.
    outage: Option<String>,
    retry_after: Option<Duration>,
    /// Of each open tool call, by its id.
    arguments: HashMap<String, String>,
}

impl Run {
    /// Returns a command to send in answer.
    pub fn follow(&mut self, event: &Value, monitor: &Monitor) -> Option<Value> {
        let string = |key: &str| event[key].as_str().unwrap_or_default();
        let message = &event["message"];
        monitor.spent(usage(event));
        match string("type") {
            "message_start" if message["role"] == "assistant" => self.last = Value::Null,
            "message_update" => match &event["assistantMessageEvent"] {
                update if update["type"] == "text_delta" => monitor.text(update["delta"].as_str()?),
                _ => monitor.alive(),
            },
            "message_end" if message["role"] == "assistant" => {
                if message["stopReason"] != "error" {
                    self.retry_after = None;
                }
                self.last = message.clone();
            }
            "tool_execution_start" => {
                self.arguments.insert(string("toolCallId").to_owned(), event["args"].to_string());
                monitor.tool_started(string("toolCallId"), string("toolName"), &subject(&event["args"]));
            }
            "tool_execution_update" | "compaction_start" => monitor.alive(),
            "tool_execution_end" => {
                let arguments = self.arguments.remove(string("toolCallId"));
                monitor.tool_ended(string("toolCallId"), arguments.as_deref(), text(&event["result"]));
            }
            "compaction_end" => {
                monitor.alive();
                monitor.compacted();
                monitor
                    .note(&format!("--- compaction: {}", event["errorMessage"].as_str().unwrap_or("over")));
            }
            // Waiting and falling back are glla's. Turning pi's retries off would rewrite the user's settings.
            "auto_retry_start" => return Some(json!({"type": "abort_retry"})),
            "summarization_retry_scheduled" => {
                self.outage = Some(string("errorMessage").to_owned());
                return Some(json!({"type": "abort"}));
            }
            "extension_ui_request" if string("statusKey") == "glla-retry-after" => {
                self.retry_after = string("statusText").trim().parse().ok().and_then(failure::wait);
            }
            "extension_error" => {
                monitor.note(&format!("--- {}: {}", string("extensionPath"), string("error")))
            }
            _ => {}
        }
        None
    }

    pub fn outcome(self) -> Result<Answer, Failure> {
        match (self.last["stopReason"].as_str(), self.outage) {
            (Some("stop"), _) => Ok(Answer { text: text(&self.last), cut_off: false }),
            (Some("length"), None) => Ok(Answer { text: text(&self.last), cut_off: true }),
            (_, outage) => {
                let message = outage.as_deref().or(self.last["errorMessage"].as_str());
                let mut failure =
                    Failure::reported(message.unwrap_or("pi ended its run before the model had answered"));
                failure.reset = self.retry_after.or(failure.reset);
                if self.last["rawStopReason"] == "refusal" || self.last["rawStopReason"] == "sensitive" {
                    failure.kind = FailureKind::Refused;
                }
                if failure.kind == FailureKind::Login {
                    failure.message.push_str("; check the account, or run `pi` and use /login");
                }
                Err(failure)
            }
        }
    }
}

/// What an event says was spent: on a message, a compaction, warming the cache, or an extension's own requests.
pub(super) fn usage(event: &Value) -> Usage {
    let usage = match event["type"].as_str() {
        Some("message_end") => &event["message"]["usage"],
        Some("compaction_end") => &event["result"]["usage"],
        Some("entry_appended") => &event["entry"]["usage"],
        _ => &Value::Null,
    };
    // pi has zeros for what a provider did not count and for a model with no prices.
    Usage {
        tokens: usage["totalTokens"].as_u64().filter(|tokens| *tokens > 0),
        cached: usage["cacheRead"].as_u64().filter(|tokens| *tokens > 0),
        cost: usage["cost"]["total"].as_f64().filter(|cost| *cost > 0.0),
    }
}

/// What a tool was called on.
fn subject(arguments: &Value) -> String {
    let words: Vec<&str> =
        ["command", "pattern", "path"].iter().filter_map(|key| arguments[key].as_str()).collect();
    if words.is_empty() { arguments.to_string() } else { words.join(" ") }
}

fn text(message: &Value) -> String {
    let blocks = message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
