//! What a running coordinator is doing now.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Effort, GateStep, Role, Usage};
use crate::id::GoalId;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Live {
    pub pid: u32,
    pub activity: Activity,
    /// The plan that the coordinator works on.
    pub plan: String,
    /// False for a coordinator that only carries out one command.
    pub works: bool,
    pub goal: Option<GoalId>,
    /// What is happening or awaited, in words.
    pub detail: String,
    pub role: Option<Role>,
    pub gate: Option<GateStep>,
    /// When the next try, or the next iteration, is due.
    pub until: Option<Timestamp>,
    pub started: Option<Timestamp>,
    pub last_output: Option<Timestamp>,
    pub last_tool: Option<String>,
    /// Of the live goal.
    pub effort: Effort,
    /// Of the whole run.
    pub usage: Usage,
    pub agents: Vec<AgentState>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    /// An agent's turn is running with no fresh output.
    Busy,
    Checking,
    Auditing,
    Waiting,
    Blocked,
    Paused,
    #[default]
    Idle,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentState {
    pub role: Role,
    pub model: String,
    pub activity: Activity,
    pub last_activity: Option<Timestamp>,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Busy => "busy",
            Self::Checking => "checking",
            Self::Auditing => "auditing",
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Paused => "paused",
            Self::Idle => "idle",
        }
    }
}
