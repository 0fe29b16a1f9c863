//! Follows one turn: passes its signals on, keeps its transcript and runs its watchdogs.

use std::cell::RefCell;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::repeats::Repeats;
use super::transcript::Transcript;
use super::{Failure, FailureKind, Signal, ToolCall, Turn};
use crate::event::{Step, Usage};
use crate::process::awake_time;
use crate::{text, units};

/// An audit with more tool output than this has its receipts run again instead.
const RECORD_LIMIT: usize = 16 << 20;
const TRANSCRIBED_OUTPUT: usize = 4000;
const TOOL_LINE: usize = 200;
/// A stream of tokens is not worth a signal each.
const ALIVE_EVERY: Duration = Duration::from_secs(1);
/// After a suspension the timer can fire before the output that waited meanwhile is read.
const RECHECK_DELAY: Duration = Duration::from_millis(100);

pub(super) struct Monitor<'a> {
    silence: Option<Duration>,
    tool: Option<Duration>,
    state: RefCell<State<'a>>,
    /// A tool started or ended, so another limit may apply.
    limit_changed: Notify,
    repeated: Notify,
}

struct State<'a> {
    on_signal: &'a mut dyn FnMut(Signal),
    transcript: Transcript,
    last_output: Instant,
    last_alive: Option<Instant>,
    running: Vec<RunningTool>,
    used_tools: bool,
    /// What the turn has added to its conversation.
    bytes: usize,
    was_compacted: bool,
    record: Option<Vec<ToolCall>>,
    recorded_bytes: usize,
    repeats: Repeats,
    /// The call that came too often, until `repetition` has told of it.
    repeated_call: Option<String>,
}

struct RunningTool {
    id: String,
    line: String,
    command: String,
    started: Instant,
}

impl<'a> Monitor<'a> {
    pub fn new(turn: &Turn, transcript: Transcript, on_signal: &'a mut dyn FnMut(Signal)) -> Self {
        let state = State {
            on_signal,
            transcript,
            last_output: awake_time(),
            last_alive: None,
            running: Vec::new(),
            used_tools: false,
            bytes: 0,
            was_compacted: false,
            record: (turn.step == Step::Audit).then(Vec::new),
            recorded_bytes: 0,
            repeats: Repeats::default(),
            repeated_call: None,
        };
        Self {
            silence: turn.silence,
            tool: turn.tool,
            state: RefCell::new(state),
            limit_changed: Notify::new(),
            repeated: Notify::new(),
        }
    }

    /// Resolves once the agent, or its tool, has shown nothing for too long from now on.
    pub async fn expired(&self) -> Failure {
        self.state.borrow_mut().last_output = awake_time();
        loop {
            let (last_output, tool) = {
                let state = self.state.borrow();
                (state.last_output, state.running.first().map(|tool| tool.line.clone()))
            };
            let quiet_for = awake_time() - last_output;
            let limit = if tool.is_some() { self.tool } else { self.silence }.unwrap_or(Duration::MAX);
            if quiet_for >= limit {
                sleep(RECHECK_DELAY).await;
                if self.state.borrow().last_output != last_output {
                    continue;
                }
                let span = units::span(limit);
                let message = match tool {
                    Some(tool) => format!("`{tool}` gave no output for {span} (limits.tool)"),
                    None => format!("no output for {span} (limits.silence)"),
                };
                return Failure::new(FailureKind::Silent, message);
            }
            tokio::select! {
                () = sleep(limit - quiet_for) => {}
                () = self.limit_changed.notified() => {}
            }
        }
    }

    /// Resolves once the agent has made one call too often with one result.
    pub async fn repetition(&self) -> Failure {
        loop {
            let repeated_call = self.state.borrow_mut().repeated_call.take();
            if let Some(call) = repeated_call {
                return Failure::new(
                    FailureKind::Repeating,
                    format!("`{call}` gave the same result again and again"),
                );
            }
            self.repeated.notified().await;
        }
    }

    /// Notes that the agent is told of its repeating. False if that did not help the last time.
    pub fn warn_of_repeating(&self) -> bool {
        let mut state = self.state.borrow_mut();
        state.repeated_call = None;
        state.repeats.warn()
    }

    /// A piece of what the agent says.
    pub fn text(&self, words: &str) {
        if !words.is_empty() {
            let mut state = self.state.borrow_mut();
            state.transcript.write(words);
            state.bytes += words.len();
            state.output(Signal::Text(words.to_owned()));
        }
    }

    /// Output that is not shown: thinking, or a tool's progress.
    pub fn alive(&self) {
        let mut state = self.state.borrow_mut();
        state.last_output = awake_time();
        if state.last_alive.is_none_or(|last| (awake_time() - last) >= ALIVE_EVERY) {
            state.last_alive = Some(awake_time());
            state.output(Signal::Alive);
        }
    }

    /// A line for the transcript, which is no sign of life.
    pub fn note(&self, words: &str) {
        self.state.borrow_mut().transcript.line(words);
    }

    pub fn tool_started(&self, id: &str, name: &str, subject: &str) {
        let whole = format!("{name} {subject}");
        let line = text::one_line(&whole, TOOL_LINE);
        let mut state = self.state.borrow_mut();
        state.transcript.line(&format!("> {}", text::head(&whole, TRANSCRIBED_OUTPUT)));
        state.output(Signal::ToolStarted(line.clone()));
        let command = if name == "bash" { subject.to_owned() } else { whole };
        state.running.push(RunningTool { id: id.to_owned(), line, command, started: awake_time() });
        state.used_tools = true;
        self.limit_changed.notify_one();
    }

    /// With the output, `details` tell this call from any other. Without them it is not compared.
    pub fn tool_ended(&self, id: &str, details: Option<&str>, output: String) {
        let mut state = self.state.borrow_mut();
        let Some(position) = state.running.iter().position(|tool| tool.id == id) else { return };
        let RunningTool { line, command, started, .. } = state.running.remove(position);
        let call = format!("{command}\0{}\0{output}", details.unwrap_or(id));
        if state.repeats.is_too_often(&call, awake_time() - started) {
            state.repeated_call = Some(line);
            self.repeated.notify_one();
        }
        state.transcript.line(&text::tail(&output, TRANSCRIBED_OUTPUT));
        state.output(Signal::ToolEnded);
        // Some agents' details hold the output too.
        state.bytes += output.len().max(details.map_or(0, str::len));
        state.recorded_bytes += command.len() + output.len();
        if state.recorded_bytes > RECORD_LIMIT {
            state.record = None;
        }
        if let Some(record) = &mut state.record {
            record.push(ToolCall { command, output });
        }
        self.limit_changed.notify_one();
    }

    pub fn spent(&self, usage: Usage) {
        if usage != Usage::default() {
            (self.state.borrow_mut().on_signal)(Signal::Spent(usage));
        }
    }

    /// A message that is sent to the agent.
    pub fn sent(&self, message: &str) {
        self.note(&format!("{}\n--- reply", message.trim_end()));
        self.state.borrow_mut().bytes += message.len();
    }

    pub fn bytes(&self) -> u64 {
        self.state.borrow().bytes as u64
    }

    /// The agent has replaced its conversation with a summary.
    pub fn compacted(&self) {
        self.state.borrow_mut().was_compacted = true;
    }

    pub fn was_compacted(&self) -> bool {
        self.state.borrow().was_compacted
    }

    pub fn used_tools(&self) -> bool {
        self.state.borrow().used_tools
    }

    /// Ends the calls that the agent left open.
    pub fn end_open_calls(&self) {
        let mut state = self.state.borrow_mut();
        for _ in std::mem::take(&mut state.running) {
            state.output(Signal::ToolEnded);
        }
    }

    /// An audit's tool calls.
    pub fn take_record(&self) -> Option<Vec<ToolCall>> {
        self.state.borrow_mut().record.take()
    }
}

impl State<'_> {
    fn output(&mut self, signal: Signal) {
        self.last_output = awake_time();
        (self.on_signal)(signal);
    }
}
