//! Which commands a goal must pass, and what came of one.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::plan::{Goal, Terms};
use crate::process::Exit;

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    pub command: String,
    pub source: Source,
    pub in_worktree: bool,
    pub timeout: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Setup,
    Verify,
    VerifyOnce,
    /// One of the front matter's `checks`.
    Plan,
    /// The `verify` of this done goal.
    Recheck(String),
    Measure,
    Receipt,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    pub source: Source,
    pub exit: Exit,
    /// Trimmed, with secrets masked.
    pub output: String,
}

impl Check {
    /// One of this goal's commands. `limit` applies unless the goal has a `timeout`.
    pub fn of(goal: &Goal, terms: &Terms, command: &str, source: Source, limit: Option<Duration>) -> Self {
        let in_worktree = goal.in_worktree || terms.in_worktree;
        Self { command: command.to_owned(), source, in_worktree, timeout: goal.timeout.or(limit) }
    }

    /// Step 5 in order: the goal's `verify`, the plan's `checks`, then the recheck. Equal commands run once.
    pub fn for_gate(goal: &Goal, terms: &Terms, done: &[&Goal], limit: Option<Duration>) -> Vec<Self> {
        let own = goal.verify.iter().map(|verify| {
            let source = if verify.once { Source::VerifyOnce } else { Source::Verify };
            Self::of(goal, terms, &verify.command, source, limit)
        });
        let plans = terms.checks.iter().map(|command| Self::of(goal, terms, command, Source::Plan, limit));
        let earlier = done.iter().flat_map(|done| {
            let repeatable = done.verify.iter().filter(|verify| !verify.once);
            repeatable
                .map(|verify| Self::of(done, terms, &verify.command, Source::Recheck(done.id.clone()), limit))
        });
        let mut seen = HashSet::new();
        own.chain(plans)
            .chain(earlier)
            .filter(|check| seen.insert((check.command.clone(), check.in_worktree)))
            .collect()
    }
}

impl Source {
    pub fn label(&self) -> String {
        match self {
            Self::Setup => "setup".to_owned(),
            Self::Verify => "verify".to_owned(),
            Self::VerifyOnce => "verify once".to_owned(),
            Self::Plan => "plan check".to_owned(),
            Self::Recheck(id) => format!("recheck of {id}"),
            Self::Measure => "measure".to_owned(),
            Self::Receipt => "receipt".to_owned(),
        }
    }
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.exit.success()
    }

    /// One line that says which command failed, and how.
    pub fn failure(&self) -> String {
        format!("`{}` failed ({}; {})", self.command, self.source.label(), self.exit)
    }
}
