//! Reads the updates of one prompt.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, RequestPermissionOutcome, RequestPermissionResponse, SessionUpdate, StopReason, ToolCall,
    ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::connection::Event;
use super::permission;
use super::tokens::Tokens;
use crate::agent::backend::{Answer, REPLY_LIMIT};
use crate::agent::monitor::Monitor;
use crate::agent::{Failure, FailureKind, Turn};
use crate::config::Preset;
use crate::event::Usage;

#[derive(Default)]
pub(super) struct Run {
    /// The session's cost so far, in dollars, when the agent has just given it.
    pub cost: Option<f64>,
    pub tokens: Tokens,
    pub compacted: bool,
    /// A call was refused, and the agent has said nothing since.
    pub ended_on_refusal: bool,
    /// The agent's last message: what it has said since a tool call.
    text: String,
    tool_since_text: bool,
    tools: HashMap<ToolCallId, Tool>,
    /// Codex flags an error in this way, and then ends the turn as if all were well.
    system_error: bool,
}

struct Tool {
    call: ToolCall,
    announced: bool,
}

impl Run {
    /// The run of the next prompt in the same conversation.
    pub fn next(&self) -> Self {
        Self { tokens: self.tokens.next(), ..Self::default() }
    }

    pub fn follow(&mut self, event: Event, turn: Option<&Turn>, monitor: &Monitor) -> Result<(), Failure> {
        match event {
            Event::Update(update) => self.update(*update, monitor),
            Event::Permission(request, responder) => {
                let (kind, subject) = self.tool(request.tool_call, true, monitor);
                let outcome = turn.map_or(RequestPermissionOutcome::Cancelled, |turn| {
                    let allowed = permission::allows(turn, kind, &subject);
                    self.ended_on_refusal |= !allowed;
                    if !allowed {
                        monitor.note(&format!("--- not permitted to the {}", turn.step.role()));
                    }
                    permission::choose(&request.options, allowed)
                });
                let _ = responder.respond(RequestPermissionResponse::new(outcome));
            }
        }
        if self.text.len() > REPLY_LIMIT {
            return Err(Failure::other("the reply is larger than the limit of 32 MiB"));
        }
        Ok(())
    }

    pub fn outcome(&mut self, response: &Value, agent: Option<Preset>) -> Result<Answer, Failure> {
        let text = std::mem::take(&mut self.text);
        let reason = &response["stopReason"];
        match StopReason::deserialize(reason) {
            _ if self.system_error => Err(Failure::after_output("the agent reported an error", &text)),
            Ok(StopReason::EndTurn) => Ok(Answer { text, cut_off: false }),
            Ok(StopReason::Refusal) => {
                Err(Failure::new(FailureKind::Refused, "the model's answer was a refusal"))
            }
            // Gemini has meanings of its own for these two.
            Ok(StopReason::MaxTokens) if agent == Some(Preset::Gemini) => {
                Err(Failure::other("the context window is full"))
            }
            Ok(StopReason::MaxTurnRequests) if agent == Some(Preset::Gemini) => {
                Err(Failure::new(FailureKind::Repeating, "the agent found itself in a loop"))
            }
            Ok(StopReason::MaxTokens | StopReason::MaxTurnRequests) => Ok(Answer { text, cut_off: true }),
            _ => Err(Failure::other(format!("the agent stopped with the reason {reason}"))),
        }
    }

    fn update(&mut self, update: SessionUpdate, monitor: &Monitor) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if std::mem::take(&mut self.tool_since_text) {
                    self.text.clear();
                }
                self.ended_on_refusal = false;
                self.text.push_str(words(&chunk.content));
                monitor.text(words(&chunk.content));
            }
            SessionUpdate::ToolCall(call) => drop(self.tool(call.into(), false, monitor)),
            SessionUpdate::ToolCallUpdate(update) => drop(self.tool(update, true, monitor)),
            SessionUpdate::AgentThoughtChunk(_) | SessionUpdate::Plan(_) => monitor.alive(),
            SessionUpdate::CompactionUpdate(_) | SessionUpdate::CompactionSummaryChunk(_) => {
                self.compacted = true;
                monitor.alive();
            }
            SessionUpdate::UsageUpdate(usage) => {
                // Most agents show a compaction only as a context that has shrunk.
                self.compacted |= usage.used < self.tokens.context / 4 * 3;
                self.tokens.set_context(usage.used);
                if let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD") {
                    self.cost = Some(cost.amount);
                }
            }
            SessionUpdate::SessionInfoUpdate(info) => {
                let codex = info.meta.as_ref().and_then(|meta| meta.get("codex"));
                self.system_error |=
                    codex.is_some_and(|codex| codex["threadStatus"]["type"] == "systemError");
            }
            _ => {}
        }
    }

    /// Takes in news of a tool call, and returns its kind and subject.
    fn tool(&mut self, update: ToolCallUpdate, is_later: bool, monitor: &Monitor) -> (ToolKind, String) {
        let id = update.tool_call_id;
        let tool = self
            .tools
            .entry(id.clone())
            .or_insert_with(|| Tool { call: ToolCall::new(id.clone(), ""), announced: false });
        tool.call.update(update.fields);
        let (kind, subject) = (tool.call.kind, subject(&tool.call));
        // The first word of a call may come while the model is still writing its arguments.
        if !tool.announced && (is_later || subject.is_some() || tool.call.status != ToolCallStatus::Pending) {
            tool.announced = true;
            self.tool_since_text = true;
            monitor.tool_started(&id.0, name(kind), subject.as_ref().unwrap_or(&tool.call.title));
        }
        let subject = subject.unwrap_or_else(|| tool.call.title.clone());
        if matches!(tool.call.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            let details = details(&tool.call);
            let output =
                std::mem::take(&mut tool.call.content).into_iter().filter_map(|content| match content {
                    ToolCallContent::Content(content) => Some(words(&content.content).to_owned()),
                    _ => None,
                });
            monitor.spent(Usage { tokens: self.tokens.take_request(), ..Usage::default() });
            monitor.tool_ended(&id.0, details.as_deref(), output.collect());
            tool.call.raw_input = None;
            tool.call.raw_output = None;
        } else {
            monitor.alive();
        }
        (kind, subject)
    }
}

fn name(kind: ToolKind) -> &'static str {
    match kind {
        ToolKind::Execute => "bash",
        ToolKind::Read => "read",
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => "edit",
        ToolKind::Search => "search",
        _ => "tool",
    }
}

fn subject(call: &ToolCall) -> Option<String> {
    match call.kind {
        ToolKind::Execute => Some(call.raw_input.as_ref()?["command"].as_str()?.to_owned()),
        _ => Some(call.locations.first()?.path.display().to_string()),
    }
}

/// A finished call's arguments and result, if the agent gave more than its title.
fn details(call: &ToolCall) -> Option<String> {
    // A terminal's id is new each time.
    let content: Vec<_> =
        call.content.iter().filter(|content| !matches!(content, ToolCallContent::Terminal(_))).collect();
    if content.is_empty() && call.raw_input.is_none() && call.raw_output.is_none() {
        return None;
    }
    let result = if content.is_empty() { json!(call.raw_output) } else { json!(content) };
    Some(json!([call.title, call.raw_input, result]).to_string())
}

fn words(block: &ContentBlock) -> &str {
    match block {
        ContentBlock::Text(content) => &content.text,
        _ => "",
    }
}
