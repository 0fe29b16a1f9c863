//! What is gathered about a goal on its way to an ending.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::{ExamState, TestFindings};
use crate::checks::{CheckResult, Source};
use crate::event::{Effort, GateStep, Role, Spread, Usage, Verdict};
use crate::text;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// The commands' results at the base; `None` until they have run.
    pub baseline: Option<Vec<CheckResult>>,
    /// The files that the goal protects, and that changed between its confirmation and its base.
    pub changed_while_queued: Vec<String>,
    /// The commands' results for the latest claim.
    pub checks: Vec<CheckResult>,
    pub tests: TestFindings,
    /// `None` until the examiner has been asked.
    pub exam_state: Option<ExamState>,
    /// The reviewers' verdicts on the latest claim.
    pub rulings: Vec<Ruling>,
    pub receipts: Vec<Receipt>,
    /// The lesser faults that the auditor saw.
    pub notes: Vec<String>,
    /// Why a loop's kept changes have no verdict.
    pub unaudited: Option<String>,
    pub refusals: Vec<Refusal>,
    pub worker_model: Option<String>,
    pub effort: Effort,
    /// The parts of the effort's usage.
    pub usage_by_role: BTreeMap<Role, Usage>,
    /// The person's words and answers, oldest first.
    pub guidance: Vec<String>,
    pub judgments: Vec<String>,
    pub deferred: Vec<String>,
    pub unresolved: Vec<String>,
    pub next: Option<String>,
    /// A loop's readings; iteration 0 is its baseline.
    pub readings: Vec<Reading>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub role: Role,
    pub model: String,
    pub verdict: Verdict,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The criterion's number, from 1.
    pub item: usize,
    pub command: String,
    /// The lines of its output that the auditor pointed at.
    pub quote: String,
}

/// A claim that the gate sent back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub round: u32,
    pub step: GateStep,
    /// The step's place in the gate, from 1.
    pub number: usize,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub iteration: u32,
    /// The mean, where the measure was run more than once.
    pub value: Option<f64>,
    /// `None` unless those runs differed.
    #[serde(default)]
    pub spread: Option<Spread>,
    pub kept: bool,
    /// Why there is no value.
    pub note: Option<String>,
}

impl Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { round, step, number, reason } = self;
        write!(formatter, "Round {round}, step {number} ({}): {reason}", step.name())
    }
}

impl Reading {
    /// Its value, with its spread if it has one.
    pub fn shown(&self) -> Option<String> {
        self.value.map(|value| Spread::beside(value, self.spread))
    }
}

impl Findings {
    pub fn spend(&mut self, role: Role, usage: Usage) {
        self.effort.usage += usage;
        if usage != Usage::default() {
            *self.usage_by_role.entry(role).or_default() += usage;
        }
    }

    /// Forgets what was found of the last claim.
    pub fn begin_claim(&mut self) {
        self.checks.clear();
        self.rulings.clear();
        self.receipts.clear();
        self.notes.clear();
        self.tests = TestFindings::default();
    }

    pub fn at_base(&self, command: &str) -> Option<&CheckResult> {
        self.baseline.iter().flatten().find(|result| result.command == command)
    }

    /// The goal's `verify` commands that passed before any work, and so prove nothing alone.
    pub fn already_passing(&self) -> Vec<String> {
        let own = self.baseline.iter().flatten().filter(|result| result.source == Source::Verify);
        own.filter(|result| result.passed()).map(|result| result.command.clone()).collect()
    }

    /// The `setup` and plan `checks` that failed before any work.
    pub fn broken_at_base(&self) -> impl Iterator<Item = &CheckResult> {
        let others = self.baseline.iter().flatten();
        others.filter(|result| matches!(result.source, Source::Setup | Source::Plan) && !result.passed())
    }

    /// How many iterations a loop has had.
    pub fn iterations(&self) -> u32 {
        self.readings.iter().map(|reading| reading.iteration).max().unwrap_or(0)
    }

    /// A loop's progress in one line.
    pub fn progress(&self) -> String {
        let kept = self.readings.iter().filter(|reading| reading.kept && reading.iteration > 0).count();
        let counts = format!("{}, {kept} kept", text::count(self.iterations() as usize, "iteration"));
        match self.readings.first().and_then(Reading::shown).zip(self.best_reading().and_then(Reading::shown))
        {
            Some((baseline, best)) => format!("baseline {baseline}, best {best}; {counts}"),
            None => counts,
        }
    }

    /// A loop's best reading.
    pub fn best(&self) -> Option<f64> {
        self.best_reading()?.value
    }

    pub fn best_reading(&self) -> Option<&Reading> {
        self.readings.iter().rfind(|reading| reading.kept)
    }
}
