//! A person at pi, by way of its RPC mode.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::call;
use crate::support::sandbox::Sandbox;

const PATIENCE: Duration = Duration::from_secs(120);
const DIALOGS: [&str; 4] = ["select", "confirm", "input", "editor"];

/// Dropping it kills pi.
pub struct Pi {
    pub child: Child,
    incoming: Receiver<Value>,
    /// All that pi has sent, each with whether a wait has used it up.
    heard: Vec<(Value, bool)>,
    sent: usize,
}

impl Pi {
    pub fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let mut command = sandbox.command("pi");
        command.args(["--mode", "rpc"]).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (lines, (sender, incoming)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
        thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut pi = Self { child, incoming, heard: Vec::new(), sent: 0 };
        pi.request(json!({"type": "get_state"}));
        pi
    }

    /// Sends a command, and returns its reply's data.
    #[track_caller]
    pub fn request(&mut self, command: Value) -> Value {
        let id = self.send(command);
        let reply = self.wait("a reply", |line| line["type"] == "response" && line["id"] == id);
        assert_eq!(reply["success"], true, "{reply}");
        reply["data"].clone()
    }

    /// Types a line, and does not wait.
    pub fn enter(&mut self, line: &str) -> &mut Self {
        self.send(json!({"type": "prompt", "message": line}));
        self
    }

    /// Types a command that asks nothing, and returns what was shown until it ended.
    #[track_caller]
    pub fn command(&mut self, line: &str) -> String {
        let before = self.notices().len();
        self.request(json!({"type": "prompt", "message": line}));
        self.notices()[before..].join("\n")
    }

    /// Types a message, and waits for the agent's turn to end.
    #[track_caller]
    pub fn chat(&mut self, message: &str) -> &mut Self {
        self.enter(message).settled()
    }

    #[track_caller]
    pub fn settled(&mut self) -> &mut Self {
        self.wait("the turn's end", |line| line["type"] == "agent_settled");
        self
    }

    /// Has the obedient agent call a tool.
    #[track_caller]
    pub fn tool(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        self.enter(&call(name, arguments)).tool_result()
    }

    #[track_caller]
    pub fn tool_result(&mut self) -> Result<String, String> {
        let end = self.wait("a tool's result", |line| line["type"] == "tool_execution_end");
        self.settled();
        let text = end["result"]["content"][0]["text"].as_str().unwrap().to_owned();
        if end["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// The next dialog, which must have these words in its title.
    #[track_caller]
    pub fn dialog(&mut self, title: &str) -> Value {
        let dialog = self.wait(title, is_dialog);
        assert!(dialog["title"].as_str().unwrap().contains(title), "not {title:?}: {dialog}");
        dialog
    }

    /// Answers the next dialog: with the option that starts so, with text, or with `yes` or `no`.
    #[track_caller]
    pub fn answer(&mut self, title: &str, answer: &str) -> &mut Self {
        let dialog = self.dialog(title);
        self.reply(&dialog, answer)
    }

    #[track_caller]
    pub fn reply(&mut self, dialog: &Value, answer: &str) -> &mut Self {
        let mut options = dialog["options"].as_array().into_iter().flatten();
        let (key, value) = match dialog["method"].as_str() {
            _ if answer == "Esc" => ("cancelled", json!(true)),
            Some("confirm") => ("confirmed", json!(answer == "yes")),
            Some("select") => {
                let option = options.find(|option| option.as_str().unwrap().starts_with(answer));
                ("value", option.unwrap_or_else(|| panic!("no {answer:?} in {dialog}")).clone())
            }
            _ => ("value", json!(answer)),
        };
        self.write(&json!({"type": "extension_ui_response", "id": dialog["id"], key: value}));
        self
    }

    /// Waits for a notice with these words.
    #[track_caller]
    pub fn notice(&mut self, words: &str) -> String {
        let has_them = |line: &Value| line["method"] == "notify" && text(&line["message"]).contains(words);
        text(&self.wait(words, has_them)["message"]).to_owned()
    }

    /// Waits until the widget shows these words, and returns all of it.
    #[track_caller]
    pub fn widget(&mut self, words: &str) -> String {
        drawn(&self.wait(words, |line| drawn(line).contains(words)))
    }

    /// Waits until the widget and the status segment have both been taken away.
    #[track_caller]
    pub fn nothing_is_drawn(&mut self) {
        loop {
            let last = |method: &str| self.heard.iter().rfind(|(line, _)| line["method"] == method);
            if last("setWidget").is_some_and(|(line, _)| line["widgetLines"].is_null())
                && last("setStatus").is_some_and(|(line, _)| line["statusText"].is_null())
            {
                return;
            }
            self.hear("an empty widget", Instant::now() + PATIENCE);
        }
    }

    pub fn notices(&self) -> Vec<String> {
        self.all(|line| line["method"] == "notify")
            .iter()
            .map(|line| text(&line["message"]).to_owned())
            .collect()
    }

    pub fn all(&self, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        self.heard.iter().map(|(line, _)| line).filter(|line| wanted(line)).cloned().collect()
    }

    /// The oldest such line that no earlier wait has taken.
    #[track_caller]
    pub fn wait(&mut self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some((line, is_taken)) = self.heard.iter_mut().find(|(line, taken)| !taken && wanted(line))
            {
                *is_taken = true;
                return line.clone();
            }
            self.hear(what, deadline);
        }
    }

    #[track_caller]
    fn hear(&mut self, what: &str, deadline: Instant) {
        let Ok(line) = self.incoming.recv_timeout(deadline.saturating_duration_since(Instant::now())) else {
            let shown = self.all(|line| {
                line["type"] == "extension_ui_request" || line["isError"] == true || line["success"] == false
            });
            panic!(
                "pi never sent {what:?}:\n{}",
                shown.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
            );
        };
        assert_ne!(line["type"], "extension_error", "{line}");
        self.heard.push((line, false));
    }

    fn send(&mut self, mut command: Value) -> String {
        self.sent += 1;
        command["id"] = json!(self.sent.to_string());
        self.write(&command);
        self.sent.to_string()
    }

    fn write(&mut self, line: &Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }
}

impl Drop for Pi {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn is_dialog(line: &Value) -> bool {
    DIALOGS.contains(&text(&line["method"]))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn drawn(line: &Value) -> String {
    line["widgetLines"].as_array().into_iter().flatten().map(text).collect::<Vec<_>>().join("\n")
}
