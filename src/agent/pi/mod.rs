//! The `pi` backend: `pi --mode rpc`.

mod launch;
mod rpc;
mod run;

use std::path::{Path, PathBuf};

use futures_util::future::LocalBoxFuture;
use serde_json::json;

pub(super) use launch::{Launcher, probe, start};

use super::backend::{Agent, AgentProcess, Answer};
use super::monitor::Monitor;
use super::{Failure, Turn, Workspace, environment, plain_writes, sessions};
use crate::error::Result;
use crate::event::Usage;
use crate::process;
use rpc::Rpc;
use run::Run;

pub(super) struct Pi {
    rpc: Rpc,
    workspace: Workspace,
    /// The guard reads this afresh at each use, so a retained pi follows each turn's rules.
    guard_file: PathBuf,
    model: String,
    remembers: bool,
}

impl Agent for Pi {
    fn model(&self) -> String {
        self.model.clone()
    }

    fn remembers(&self) -> bool {
        self.remembers
    }

    fn process(&self) -> Option<AgentProcess> {
        // A job's shell has exited by the end of its call, so a job is no descendant of pi.
        let with_helpers = |pi: &_| process::with_descendants(std::slice::from_ref(pi));
        self.rpc.child.process().map(|agent| AgentProcess { agent, with_helpers })
    }

    fn prompt<'a>(
        &'a mut self,
        turn: &'a Turn,
        message: &'a str,
        monitor: &'a Monitor,
    ) -> LocalBoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(async move {
            write_guard(&self.guard_file, &self.workspace, turn, &self.model)?;
            // Text that starts with a slash would run one of the user's commands.
            let shield = if message.starts_with('/') { " " } else { "" };
            self.rpc.listen();
            let id = self.rpc.send(json!({"type": "prompt", "message": format!("{shield}{message}")}));
            let mut run = Run::default();
            loop {
                let event = self.rpc.next().await?;
                if let Some(response) = rpc::response(&event, id) {
                    if response?["disposition"] == "handled" {
                        return Err(Failure::other(
                            "one of pi's extensions took the prompt, and no model saw it",
                        ));
                    }
                    self.remembers = true;
                } else if event["type"] == "agent_settled" {
                    self.rpc.rest();
                    return run.outcome();
                } else if let Some(command) = run.follow(&event, monitor) {
                    self.rpc.send(command);
                }
            }
        })
    }

    fn stray_output(&self) -> String {
        self.rpc.child.take_stray_output()
    }

    fn spent_at_rest(&self) -> Usage {
        self.rpc.take_unheard_usage()
    }

    fn interrupt<'a>(&'a mut self, monitor: &'a Monitor) -> LocalBoxFuture<'a, bool> {
        Box::pin(async move {
            self.rpc.listen();
            self.rpc.send(json!({"type": "clear_queue"}));
            let id = self.rpc.send(json!({"type": "abort"}));
            let mut run = Run::default();
            while let Ok(event) = self.rpc.next().await {
                if let Some(response) = rpc::response(&event, id) {
                    self.rpc.rest();
                    return response.is_ok();
                }
                run.follow(&event, monitor);
            }
            false
        })
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, ()> {
        Box::pin(self.rpc.close())
    }
}

fn write_guard(path: &Path, workspace: &Workspace, turn: &Turn, model: &str) -> Result<()> {
    let role = turn.step.role();
    let rules = json!({
        "role": role,
        "worktree": workspace.worktree.to_string_lossy(),
        "protected": turn.guard.protected,
        "lifted": turn.guard.lifted,
    "inherited": turn.guard.inherited,
        "may_change": turn.guard.may_change,
        "commands": turn.guard.commands,
        "plain_writes": turn.guard.undoes_changes.then(plain_writes),
        "reminder": turn.prompts.reminder(role, &turn.brief),
        "env": environment::variables(workspace, turn, model),
    });
    sessions::save(path, &rules.to_string())
}
