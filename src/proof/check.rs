//! Which commands a goal must pass, and what came of one.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::plan::{Goal, Terms};
use crate::process::Exit;

/// How bash reports a command that SIGPIPE ended.
const BROKEN_PIPE: i32 = 141;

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

/// Whether this goal's commands have opted out of the review checkout.
pub fn runs_in_worktree(goal: &Goal, terms: &Terms) -> bool {
    goal.in_worktree || terms.in_worktree
}

impl Check {
    /// One of this goal's commands. `limit` applies unless the goal has a `timeout`.
    pub fn of(goal: &Goal, terms: &Terms, command: &str, source: Source, limit: Option<Duration>) -> Self {
        let in_worktree = runs_in_worktree(goal, terms);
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

    /// What a person can do about a failure that is likely the command's own, and not the work's.
    pub fn mend(&self) -> Option<&'static str> {
        match self.exit {
            Exit::TimedOut => Some(
                "If it needs more time, a person can give the goal a longer `timeout`, or raise `limits.check`.",
            ),
            Exit::Code(BROKEN_PIPE) if self.command.contains('|') => Some(
                "A part of the pipe, such as `grep -q` or `head`, stopped reading early, which fails under `pipefail`. A person can write `grep PATTERN >/dev/null` instead.",
            ),
            _ => None,
        }
    }

    /// One line that says which command failed, and how.
    pub fn failure(&self) -> String {
        format!("`{}` failed ({}; {})", self.command, self.source.label(), self.exit)
    }
}
