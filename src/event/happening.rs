//! Events, as the journal stores them and `watch --json` prints them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Effort, GateStep, Live, Role, Spread, Step, Usage};
use crate::id::{CommitId, GoalId};

pub const SCHEMA: u32 = 1;

/// An event with its time and its goal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamped {
    pub schema: u32,
    pub at: Timestamp,
    pub goal: Option<GoalId>,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        pid: u32,
    },
    RunEnded {
        exit: u8,
        message: String,
    },
    Confirmed {
        goals: Vec<GoalId>,
    },
    GoalStarted {
        title: String,
        base: CommitId,
    },
    TurnStarted {
        role: Role,
        step: Step,
        model: String,
    },
    TurnEnded {
        role: Role,
        step: Step,
        model: String,
        decision: String,
        summary: String,
        usage: Usage,
    },
    TurnFailed {
        role: Role,
        model: String,
        message: String,
        usage: Usage,
    },
    ModelSwitched {
        role: Role,
        from: String,
        to: String,
    },
    Waiting {
        reason: String,
        until: Option<Timestamp>,
    },
    CheckRan {
        command: String,
        exit: String,
        passed: bool,
        at_base: bool,
        seconds: f64,
    },
    Gate {
        step: GateStep,
        passed: bool,
        detail: String,
    },
    Verdict {
        role: Role,
        model: String,
        verdict: Verdict,
        detail: String,
    },
    Reading {
        iteration: u32,
        value: Option<f64>,
        #[serde(default)]
        spread: Option<Spread>,
        kept: bool,
    },
    Blocked {
        reason: String,
        options: Vec<String>,
        recommended: Option<String>,
    },
    Ended {
        title: String,
        outcome: Outcome,
        recap: Recap,
        effort: Effort,
    },
    Paused,
    Resumed,
    Notice {
        message: String,
    },
    /// Something that only a person can mend, or should look at now.
    Attention {
        message: String,
    },
    /// What an agent (or, with no role, a check) is writing. Streamed, never stored.
    Output {
        role: Option<Role>,
        text: String,
    },
    /// Streamed, never stored.
    Tool {
        role: Role,
        line: String,
    },
    /// What the run is doing now. Streamed, never stored.
    Live {
        run: Box<Live>,
    },
    /// The plan or a goal's state is no longer what it was. Streamed, never stored.
    PlanChanged,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approved,
    Rejected,
    Impossible,
    /// A reply that did not count.
    None,
}

/// How work on a goal ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Accepted,
    Cancelled,
    Wiped,
    Impossible,
    /// Blocked and rolled back, so that the queue could go on. The goal stays open.
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recap {
    pub outcome: String,
    pub changed: String,
    pub evidence: String,
    pub tests: String,
    pub unresolved: String,
    pub next: String,
}

impl Stamped {
    pub fn now(goal: Option<GoalId>, event: Event) -> Self {
        Self { schema: SCHEMA, at: Timestamp::now(), goal, event }
    }
}

impl Event {
    pub fn is_stored(&self) -> bool {
        !matches!(self, Self::Output { .. } | Self::Tool { .. } | Self::Live { .. } | Self::PlanChanged)
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Rejected => "rejected",
            Self::Impossible => "impossible",
            Self::None => "no verdict",
        }
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Accepted => "accepted",
            Self::Cancelled => "cancelled",
            Self::Wiped => "wiped",
            Self::Impossible => "impossible",
            Self::Skipped => "skipped",
        }
    }
}

impl Recap {
    pub const NOT_RECORDED: &str = "not recorded";
    pub const NONE: &str = "none";

    pub fn labelled(&self) -> [(&'static str, &str); 6] {
        [
            ("Outcome", &self.outcome),
            ("Changed", &self.changed),
            ("Evidence", &self.evidence),
            ("Tests", &self.tests),
            ("Unresolved", &self.unresolved),
            ("Next", &self.next),
        ]
    }

    /// The inverse of `labelled`; a label with no value reads "not recorded".
    pub fn from_labels(value: impl Fn(&str) -> Option<String>) -> Self {
        let [outcome, changed, evidence, tests, unresolved, next] = Self::default()
            .labelled()
            .map(|(label, _)| value(label).unwrap_or_else(|| Self::NOT_RECORDED.to_owned()));
        Self { outcome, changed, evidence, tests, unresolved, next }
    }

    pub fn line(&self) -> String {
        self.labelled().map(|(label, value)| format!("{label}: {value}")).join(" | ")
    }
}
