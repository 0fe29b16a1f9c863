//! The words that events, agents and views share.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Supervisor,
    Worker,
    Auditor,
    Examiner,
    Drafter,
    Reviewer,
}

/// What a turn is for. Agents see it as `GLLA_STEP`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Direct,
    Work,
    Review,
    Audit,
    LookIn,
    Draft,
    FollowUp,
    Exam,
    ExamReview,
}

/// Tokens and money. `None` means that the backend did not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Option<u64>,
    /// Those of the tokens that the provider read from its cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached: Option<u64>,
    pub cost: Option<f64>,
}

/// What a goal has taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Effort {
    /// Claims that met the gate.
    pub rounds: u32,
    /// Worker turns.
    pub turns: u32,
    pub usage: Usage,
    /// Time spent working, without pauses and outages.
    pub seconds: f64,
}

/// How much a measure's readings of one commit differed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// The standard deviation of a single reading.
    pub deviation: f64,
    pub runs: usize,
}

impl Spread {
    /// `97.1 ± 4.2`, or the value alone.
    pub fn beside(value: f64, spread: Option<Self>) -> String {
        match spread {
            Some(spread) => format!("{value} ± {}", spread.deviation),
            None => value.to_string(),
        }
    }
}

/// The name of a step of the gate. The steps themselves are `gate::STEPS`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GateStep(Cow<'static, str>);

impl GateStep {
    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// As people read it.
    pub fn name(&self) -> String {
        self.0.replace('_', "-")
    }
}

impl Role {
    pub const ALL: [Self; 6] =
        [Self::Supervisor, Self::Worker, Self::Auditor, Self::Examiner, Self::Drafter, Self::Reviewer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Supervisor => "supervisor",
            Self::Worker => "worker",
            Self::Auditor => "auditor",
            Self::Examiner => "examiner",
            Self::Drafter => "drafter",
            Self::Reviewer => "reviewer",
        }
    }

    /// Whether the role keeps its conversation from turn to turn.
    pub fn is_retained(self) -> bool {
        !matches!(self, Self::Auditor | Self::Examiner | Self::Reviewer)
    }
}

impl Step {
    pub const ALL: [Self; 9] = [
        Self::Direct,
        Self::Work,
        Self::Review,
        Self::Audit,
        Self::LookIn,
        Self::Draft,
        Self::FollowUp,
        Self::Exam,
        Self::ExamReview,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Work => "work",
            Self::Review => "review",
            Self::Audit => "audit",
            Self::LookIn => "look-in",
            Self::Draft => "draft",
            Self::FollowUp => "follow-up",
            Self::Exam => "exam",
            Self::ExamReview => "exam-review",
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::Direct | Self::Review | Self::LookIn => Role::Supervisor,
            Self::Work => Role::Worker,
            Self::Audit => Role::Auditor,
            Self::Draft => Role::Drafter,
            Self::FollowUp => Role::Reviewer,
            Self::Exam | Self::ExamReview => Role::Examiner,
        }
    }
}

impl Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Usage {
    /// Tokens, cached tokens and cost, for a table.
    pub fn cells(&self) -> [String; 3] {
        let [tokens, cached] = [self.tokens, self.cached].map(|count| count.map(|count| count.to_string()));
        [tokens, cached, self.cost.map(|cost| format!("${cost:.4}"))]
            .map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        if let Some(tokens) = more.tokens {
            self.tokens = Some(self.tokens.unwrap_or(0).saturating_add(tokens));
        }
        if let Some(cached) = more.cached {
            self.cached = Some(self.cached.unwrap_or(0).saturating_add(cached));
        }
        if let Some(cost) = more.cost {
            self.cost = Some(self.cost.unwrap_or(0.0) + cost);
        }
    }
}

impl Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.tokens, self.cost) {
            (Some(tokens), Some(cost)) => write!(formatter, "{tokens} tokens, ${cost:.4}"),
            (Some(tokens), None) => write!(formatter, "{tokens} tokens, cost not recorded"),
            (None, Some(cost)) => write!(formatter, "tokens not recorded, ${cost:.4}"),
            (None, None) => formatter.write_str("tokens and cost not recorded"),
        }
    }
}
