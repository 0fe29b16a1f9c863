//! What a turn is given, what it says on the way, and what it gives back.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Brief, Failure, Prompts, decide};
use crate::config::{AgentSpec, Backend};
use crate::event::{Step, Usage};
use crate::id::GoalId;

/// Where agents work.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Workspace {
    pub worktree: PathBuf,
    pub plan: PathBuf,
    /// Holds the conversations, the transcripts and the guard.
    pub state_dir: PathBuf,
    /// Put on every agent: the mark by which its processes are known to be ours.
    pub env: Vec<(OsString, OsString)>,
}

#[derive(Clone)]
pub struct Turn {
    pub step: Step,
    pub spec: AgentSpec,
    pub goal: GoalId,
    pub cwd: PathBuf,
    /// Where the examiner's transcript goes, out of the worker's sight. Without it the examiner has none.
    pub exam_dir: Option<PathBuf>,
    pub brief: Brief,
    pub prompts: Rc<Prompts>,
    /// With `unset`, the checks' environment, for those who work in the review checkout.
    pub env: Vec<(OsString, OsString)>,
    pub unset: Vec<OsString>,
    pub guard: Guard,
    /// How long the agent may show nothing while no tool runs.
    pub silence: Option<Duration>,
    /// How long a tool call may show nothing.
    pub tool: Option<Duration>,
    pub forbidden_models: Vec<String>,
    /// The tokens past which a kept conversation is shortened between goals.
    pub retain: Option<u64>,
}

/// What an agent's tools may touch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    /// Globs: the plan's and this goal's, the plan file, `.glla`.
    pub protected: Vec<String>,
    /// The files that `protected` does not bind, each by its very name.
    pub lifted: Vec<String>,
    /// The globs of done goals.
    pub inherited: Vec<String>,
    /// Lifts `inherited` only.
    pub may_change: Vec<String>,
    /// The supervisor may run these.
    pub commands: Vec<String>,
    /// Whether glla will undo what the turn changes. Then a role that must not write may run all that does not plainly write.
    pub undoes_changes: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Text(String),
    /// One line, such as `bash cargo test`.
    ToolStarted(String),
    ToolEnded,
    /// What was spent since the last such signal. It comes as soon as the agent reports it, in any kind of turn.
    Spent(Usage),
    /// Thinking, or a tool's output.
    Alive,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub model: String,
    pub used_tools: bool,
    /// An audit's tool calls, if the backend reports all of their output and it was small enough to keep.
    pub tools: Option<Vec<ToolCall>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// A shell command as it was run, or the tool's name and subject, such as `read PATH`.
    pub command: String,
    pub output: String,
}

impl Reply {
    /// Some ACP agents report an outage as a normal end, in words of their own. So a turn of theirs with no decision
    /// and no tool call is this failure, unless it changed a file.
    pub fn outage(&self, step: Step, spec: &AgentSpec) -> Option<Failure> {
        (spec.backend == Backend::Acp && !self.used_tools && decide(step, &self.text).is_err())
            .then(|| Failure::unexplained("the turn ended with no decision and no tool call", &self.text))
    }
}
