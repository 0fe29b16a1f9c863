//! Learns which tests a shell command ran, without changing what it does, and tells test files from the rest.
//!
//! Names come from recorders that the environment loads into Python and Node, from the output of cargo, nextest and Go,
//! and from JUnit reports. Where a wrapper drops the environment, a runner's closing summary still gives the counts.

mod cargo;
mod collector;
mod go;
mod junit;
mod mixed_files;
mod nextest;
mod paths;
mod records;
mod setup_files;
mod summaries;
mod tally;

use serde::{Deserialize, Serialize};

pub use collector::{Collector, Recorders};
pub use mixed_files::with_base_test_parts;
pub use paths::{is_runner_settings, is_script, is_test_file};
pub use setup_files::{may_name_setup, names_as_setup};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResults {
    /// In the order of their ids, which are unique.
    pub tests: Vec<Test>,
    /// Of tests and not of suites, named or not.
    pub counts: Counts,
    /// Every test is named in `tests`.
    pub is_complete: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    /// The same for the same command on any commit, such as `tests/test_cart.py::test_total`.
    pub id: String,
    /// From the checkout's root.
    pub file: Option<String>,
    pub status: Status,
    /// A file, package or group. It is listed only if it failed outside any test, as when it does not load or compile,
    /// or if it passed without naming its tests.
    pub is_suite: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Also after a retry.
    Passed,
    /// Also a test that started and never ended.
    Failed,
    /// Also a test that is expected to fail, and one still to do.
    Skipped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl TestResults {
    /// Whether any test really ran.
    pub fn ran(&self) -> bool {
        let suite_passed = self.tests.iter().any(|test| test.is_suite && test.status == Status::Passed);
        self.counts.passed > 0 || self.counts.failed > 0 || suite_passed
    }

    pub fn status(&self, id: &str) -> Option<Status> {
        let index = self.tests.binary_search_by(|test| test.id.as_str().cmp(id)).ok()?;
        Some(self.tests[index].status)
    }

    /// Takes over the wanted tests of another run that this one lacks.
    pub fn add_unknown(&mut self, other: &Self, is_wanted: impl Fn(&Test) -> bool) {
        let unknown = other.tests.iter().filter(|test| self.status(&test.id).is_none() && is_wanted(test));
        for test in Vec::from_iter(unknown.cloned()) {
            self.counts.add(test.status, usize::from(!test.is_suite));
            self.tests.push(test);
        }
        self.tests.sort_by(|one, other| one.id.cmp(&other.id));
        self.is_complete &= other.is_complete;
    }
}

impl Test {
    fn new(id: String, file: Option<String>, status: Status) -> Self {
        Self { id, file, status, is_suite: false }
    }

    fn suite(id: String, file: Option<String>, status: Status) -> Self {
        Self { id, file, status, is_suite: true }
    }
}

impl Counts {
    fn total(self) -> usize {
        self.passed.saturating_add(self.failed).saturating_add(self.skipped)
    }

    fn at_least(self, other: Self) -> Self {
        Self {
            passed: self.passed.max(other.passed),
            failed: self.failed.max(other.failed),
            skipped: self.skipped.max(other.skipped),
        }
    }

    fn add(&mut self, status: Status, number: usize) {
        let count = match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
        };
        *count = count.saturating_add(number);
    }

    fn add_all(&mut self, other: Self) {
        self.add(Status::Passed, other.passed);
        self.add(Status::Failed, other.failed);
        self.add(Status::Skipped, other.skipped);
    }
}
