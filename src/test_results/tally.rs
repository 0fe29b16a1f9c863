//! What is known of one runner's tests, over all of its runs in a command.

use std::collections::BTreeMap;

use super::{Counts, Status, Test};

/// Some 200,000 tests.
const MOST_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    Pytest,
    Unittest,
    Cargo,
    Nextest,
    Go,
    Node,
    Jest,
    Vitest,
    Junit,
}

pub type Tallies = BTreeMap<Runner, Tally>;

#[derive(Default)]
pub struct Tally {
    pub tests: BTreeMap<String, Test>,
    /// The sum of the runner's summaries.
    pub summed: Counts,
    /// Some tests ran that `tests` lacks, so `summed` has the counts.
    pub lacks_names: bool,
    bytes: usize,
}

impl Tally {
    /// A later result is a retry, and replaces the earlier one unless it was skipped.
    pub fn add(&mut self, test: Test) {
        if let Some(known) = self.tests.get_mut(&test.id) {
            if test.status != Status::Skipped {
                *known = test;
            }
        } else if self.bytes < MOST_BYTES {
            self.bytes += size_of::<Test>() + 2 * test.id.len();
            self.tests.insert(test.id.clone(), test);
        } else {
            self.lacks_names = true;
        }
    }

    /// For a repeat that is no retry, where one failure is enough.
    pub fn add_unless_failed(&mut self, test: Test) {
        if self.tests.get(&test.id).is_none_or(|known| known.status != Status::Failed) {
            self.add(test);
        }
    }

    pub fn add_all(&mut self, other: Self) {
        self.summed.add_all(other.summed);
        self.lacks_names |= other.lacks_names;
        for test in other.tests.into_values() {
            self.add(test);
        }
    }

    pub fn has_failure(&self) -> bool {
        self.tests.values().any(|test| test.status == Status::Failed)
    }

    pub fn named(&self) -> Counts {
        let mut counts = Counts::default();
        for test in self.tests.values().filter(|test| !test.is_suite) {
            counts.add(test.status, 1);
        }
        counts
    }

    pub fn counts(&self) -> Counts {
        if self.lacks_names { self.named().at_least(self.summed) } else { self.named() }
    }
}
