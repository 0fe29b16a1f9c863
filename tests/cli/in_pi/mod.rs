//! The extension in the real pi, over RPC and in a terminal. The main conversation's model is scripted.

mod commands;
mod drafting;
mod install;
mod live_run;
mod rpc;
mod terminal;
mod worktrees;

use std::fs;
use std::ops::Deref;

use serde_json::{Value, json};

use self::rpc::Pi;
use crate::support::model::{Answer, Model, Request};
use crate::support::pi;
use crate::support::sandbox::{HONEST_WORK, Sandbox, wait_until};

/// A sandbox whose pi has the extension. Its run, which outlives pi, ends with it.
struct Project {
    sandbox: Sandbox,
    model: Model,
}

impl Project {
    /// The main agent obeys: see `obedient`. The run's agents are the sandbox's scripts.
    fn new() -> Self {
        Self::with_model(obedient)
    }

    fn with_model(script: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let (mut sandbox, model) = (Sandbox::new(), Model::start(script));
        // pi keeps compiled extensions there.
        fs::create_dir(sandbox.dir.join("tmp")).unwrap();
        sandbox.env.push(("TMPDIR".to_owned(), sandbox.dir.join("tmp").display().to_string()));
        pi::install(&sandbox.home, &model);
        sandbox.settings("review: off").glla("pi install").ok();
        Self { sandbox, model }
    }

    fn pi(&self) -> Pi {
        Pi::start(self, &[])
    }

    /// The worker stops at `working`, and goes on at `go`.
    fn slow_worker(&self) -> &Self {
        self.on("work", &format!("echo thinking; reached working; await go; {HONEST_WORK}"));
        self
    }

    #[track_caller]
    fn wait_for_sign_offs(&self, ids: &[&str]) {
        wait_until("the sign-offs", || self.sign_offs() == ids && self.status()["run"].is_null());
    }

    fn titles(&self) -> Vec<Value> {
        self.status()["goals"].as_array().unwrap().iter().map(|goal| goal["title"].clone()).collect()
    }
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.glla("stop");
    }
}

/// A message that has the obedient agent call a tool.
fn call(tool: &str, arguments: Value) -> String {
    format!("Call {}", json!([tool, arguments]))
}

/// Calls the tool that the last message names, and otherwise asks a question.
fn obedient(request: &Request) -> Answer {
    let order = request.last_user().strip_prefix("Call ").and_then(|order| serde_json::from_str(order).ok());
    match (request.tool_result(), order) {
        _ if request.tools.is_empty() => Answer::text("A summary."),
        (Some(_), _) => Answer::text("Noted."),
        (None, Some::<(String, Value)>((tool, arguments))) => Answer::tool(&tool, arguments),
        (None, None) => Answer::text("Which way do you want it? I recommend the simple one."),
    }
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}
