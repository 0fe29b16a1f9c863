//! Which commands a goal must pass, and what came of one.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::id::GoalId;
use crate::plan::{Goal, Terms};
use crate::process::Exit;
use crate::test_results::TestResults;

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
    Recheck(GoalId),
    Measure,
    Receipt,
    Exam,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    pub source: Source,
    pub exit: Exit,
    /// Trimmed, with secrets masked.
    pub output: String,
    /// The tracked files that differed from the commit once it had run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// Of a `verify` or an exam whose test runner found no test, or skipped them all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ran_no_test: bool,
    /// `None` if no runner was recognised. There may be thousands, so they are not stored with the rest.
    #[serde(skip)]
    pub tests: Option<Arc<TestResults>>,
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

    /// A loop's measure, if it has one.
    pub fn measure(goal: &Goal, terms: &Terms, limit: Option<Duration>) -> Option<Self> {
        let command = goal.loop_rules.as_ref()?.measure.as_ref()?;
        Some(Self::of(goal, terms, command, Source::Measure, limit))
    }

    /// Step 5 in order: the goal's `verify`, the plan's `checks`, then the recheck. Equal commands run once.
    pub fn for_gate(goal: &Goal, terms: &Terms, done: &[Goal], limit: Option<Duration>) -> Vec<Self> {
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
    /// Whether it stands for a goal, and so must run a test if it runs a test runner at all.
    pub fn proves_goal(&self) -> bool {
        matches!(self, Self::Verify | Self::VerifyOnce | Self::Recheck(_) | Self::Exam)
    }

    pub fn label(&self) -> String {
        match self {
            Self::Setup => "setup".to_owned(),
            Self::Verify => "verify".to_owned(),
            Self::VerifyOnce => "verify once".to_owned(),
            Self::Plan => "plan check".to_owned(),
            Self::Recheck(id) => format!("recheck of {id}"),
            Self::Measure => "measure".to_owned(),
            Self::Receipt => "receipt".to_owned(),
            Self::Exam => "exam".to_owned(),
        }
    }
}

impl CheckResult {
    pub fn new(check: &Check, exit: Exit, output: String) -> Self {
        let (command, source) = (check.command.clone(), check.source.clone());
        Self { command, source, exit, output, changed: Vec::new(), ran_no_test: false, tests: None }
    }

    pub fn passed(&self) -> bool {
        self.exit.success() && !self.ran_no_test
    }

    /// How it ended, in words.
    pub fn ending(&self) -> String {
        if self.exit.success() && self.ran_no_test {
            format!("{}, but no test ran", self.exit)
        } else {
            self.exit.to_string()
        }
    }

    pub fn event(&self, at_base: bool, took: Duration) -> Event {
        let (command, exit) = (self.command.clone(), self.ending());
        Event::CheckRan { command, exit, passed: self.passed(), at_base, seconds: took.as_secs_f64() }
    }

    /// A setup or a recheck that passed, whose output nobody reads.
    pub fn is_routine(&self) -> bool {
        self.passed() && matches!(self.source, Source::Setup | Source::Recheck(_))
    }

    /// One line that says which command failed, and how.
    pub fn failure(&self) -> String {
        format!("`{}` failed ({}; {})", self.command, self.source.label(), self.ending())
    }
}
