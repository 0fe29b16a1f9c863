//! What the gate has learned about the tests of a claim.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::sections::code;
use crate::text;

const KEPT_NAMES: usize = 200;

/// With a runner that names no tests, a command stands for its tests.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestFindings {
    /// They failed at the base, and pass now as they stood there.
    pub mended: Names,
    /// The `verify` commands that failed at the base with no test named.
    pub mended_commands: Names,
    /// They passed at the base, and are gone or skipped now.
    pub removed: Names,
    /// They passed at the base, and as they stood there they fail on the new code.
    pub outdated: Names,
    pub new: Names,
    /// The new ones that fail on the base's code, which shows that the change did something.
    pub new_failing_before: Names,
    /// The test files whose change `may change` allowed.
    pub lifted: Names,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Names {
    pub count: usize,
    /// The first of them.
    pub names: Vec<String>,
}

impl From<BTreeSet<String>> for Names {
    fn from(names: BTreeSet<String>) -> Self {
        Self {
            count: names.len(),
            names: names.iter().take(KEPT_NAMES).map(|name| text::one_line(name, 300)).collect(),
        }
    }
}

impl Names {
    /// As code spans, on as many lines as it takes to name them.
    pub fn lines(&self, what: &str) -> Vec<String> {
        let listed = |names: &[String]| Vec::from_iter(names.iter().map(|name| code(name))).join(", ");
        let mut lines: Vec<String> =
            self.names.chunks(6).map(|names| format!("{what}: {}.", listed(names))).collect();
        let unnamed = self.count.saturating_sub(self.names.len());
        lines.extend((unnamed > 0).then(|| format!("{what}: {unnamed} more.")));
        lines
    }
}

impl TestFindings {
    /// What the reviewers, and a reader of the evidence, must weigh.
    pub fn warnings(&self) -> Vec<String> {
        let mut lines = self.removed.lines("These old tests were removed or skipped");
        lines.extend(self.outdated.lines("These old tests, as they stood at the base, fail on the new code"));
        lines.extend(self.lifted.lines("`may change` allowed changes to these tests"));
        if self.new.count > 0 && self.new_failing_before.count == 0 {
            lines
                .push("No new test fails without the change, so none shows that it did anything.".to_owned());
        }
        lines
    }
}
