//! A goal, as read from the plan.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::LoopRules;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// From 1, in file order.
    pub position: usize,
    pub id: String,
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
    pub after: Vec<String>,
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
    pub hash: String,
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Goal,
    Loop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    #[default]
    Open,
    Active,
    Blocked,
    Done,
    Cancelled,
}

impl Goal {
    pub fn exam(&self) -> bool {
        !self.waives_exam
    }
}

impl Kind {
    /// The word before the title.
    pub fn label(self) -> &'static str {
        match self {
            Self::Goal => "goal",
            Self::Loop => "loop",
        }
    }
}

impl Mark {
    /// What stands in the box.
    pub fn symbol(self) -> char {
        match self {
            Self::Open => ' ',
            Self::Active => '/',
            Self::Blocked => '!',
            Self::Done => 'x',
            Self::Cancelled => '-',
        }
    }

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            " " | "\u{a0}" => Some(Self::Open),
            "/" => Some(Self::Active),
            "!" => Some(Self::Blocked),
            "x" | "X" => Some(Self::Done),
            "-" => Some(Self::Cancelled),
            _ => None,
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}
