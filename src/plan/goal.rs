//! A goal, as read from the plan.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Kind, LoopRules, Mark};
use crate::id::{ContractHash, GoalId};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// From 1, in file order.
    pub position: usize,
    pub id: GoalId,
    pub kind: Kind,
    pub title: String,
    pub mark: Mark,
    pub line: usize,
    pub contract: Contract,
    /// Never empty: with none written, the title.
    pub criteria: Vec<String>,
    pub verify: Vec<Verify>,
    pub timeout: Option<Duration>,
    pub protect: Vec<String>,
    pub may_change: Vec<String>,
    pub in_worktree: bool,
    /// It says `exam: no`.
    pub waives_exam: bool,
    pub after: Vec<GoalId>,
    /// Where the goal came from, such as an issue's address.
    pub source: Option<String>,
    pub tasks: Vec<Task>,
    pub todo: Vec<String>,
    pub blocked: Option<String>,
    /// `None` for the placeholder.
    pub evidence: Option<String>,
    pub readings: Option<String>,
    pub loop_rules: Option<LoopRules>,
    /// The block: whole lines, from the goal line to its last line of content.
    pub span: Range<usize>,
}

/// What a goal promises.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    /// Tidy Markdown, for people and prompts.
    pub text: String,
    /// SHA-256 in hex. Wording changes it and layout does not.
    pub hash: ContractHash,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verify {
    pub command: String,
    pub once: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub text: String,
    pub done: bool,
}

/// The `source` of a one-line goal in a plan that has prose.
pub const COMMAND_LINE: &str = "the command line";

impl Goal {
    /// Whether its agents are told nothing of the rest of the plan.
    pub fn stands_alone(&self) -> bool {
        self.source.as_deref() == Some(COMMAND_LINE)
    }

    /// Whether this is one of its `verify` commands.
    pub fn verifies(&self, command: &str) -> bool {
        self.verify.iter().any(|verify| verify.command == command)
    }

    pub fn exam(&self) -> bool {
        !self.waives_exam
    }
}
