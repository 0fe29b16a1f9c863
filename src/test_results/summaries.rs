//! The closing lines of the runners that have a recorder, for the runs that the recorder did not reach.

use std::collections::BTreeMap;

use super::tally::{Runner, Tallies};
use super::{Counts, Status, Test};

#[derive(Default)]
pub struct Summaries {
    tallies: Tallies,
    /// Of the runs that had any test.
    runs: BTreeMap<Runner, usize>,
    is_in_pytests_list: bool,
    /// From `Ran 3 tests`, until the line with the verdict.
    unittest_total: Option<usize>,
    /// From `# tests 3`, until the line with the duration.
    node_counts: Option<Counts>,
}

/// The counts in a text such as `1 failed, 2 passed (1 slow)`.
pub fn counts(text: &str) -> Counts {
    let words: Vec<&str> = text.split([' ', ',', ';']).collect();
    let mut counts = Counts::default();
    for pair in words.windows(2) {
        if let (Ok(number), Some(status)) = (pair[0].parse(), status(pair[1])) {
            counts.add(status, number);
        }
    }
    counts
}

fn status(word: &str) -> Option<Status> {
    match word {
        "pass" | "passed" | "xpassed" | "measured" => Some(Status::Passed),
        "fail" | "failed" | "cancelled" | "timed" => Some(Status::Failed),
        "skipped" | "ignored" | "todo" | "xfailed" | "expected" => Some(Status::Skipped),
        _ => None,
    }
}

impl Summaries {
    pub fn read(&mut self, line: &str) {
        self.read_pytest(line);
        self.read_unittest(line);
        self.read_node(line);
        self.read_jest_and_vitest(line.trim_start());
    }

    pub fn finish(self, recorded_runs: &BTreeMap<Runner, usize>, tallies: &mut Tallies) {
        for (runner, mut printed) in self.tallies {
            let tally = tallies.entry(runner).or_default();
            if self.runs.get(&runner) > recorded_runs.get(&runner) {
                printed.lacks_names = printed.named().at_least(printed.summed) != printed.named();
                tally.add_all(printed);
            }
        }
    }

    fn add(&mut self, runner: Runner, counts: Counts) {
        let tally = self.tallies.entry(runner).or_default();
        tally.summed.add_all(counts);
        if counts.total() > 0 || tally.has_failure() {
            *self.runs.entry(runner).or_default() += 1;
        }
    }

    fn read_pytest(&mut self, line: &str) {
        let line = line.trim_matches(['=', ' ']);
        if line == "short test summary info" {
            self.is_in_pytests_list = true;
        } else if let Some(counts) = pytest_counts(line) {
            self.is_in_pytests_list = false;
            self.add(Runner::Pytest, counts);
        } else if self.is_in_pytests_list
            && let Some(test) = pytest_test(line)
        {
            self.tallies.entry(Runner::Pytest).or_default().add(test);
        }
    }

    fn read_unittest(&mut self, line: &str) {
        if line.is_empty() {
            return;
        }
        let total = self.unittest_total.take();
        if let Some((number, rest)) = line.strip_prefix("Ran ").and_then(|rest| rest.split_once(" test"))
            && rest.contains(" in ")
        {
            self.unittest_total = number.parse().ok();
        }
        let (verdict, details) = line.split_once(" (").unwrap_or((line, ""));
        let (Some(total), "OK" | "FAILED" | "NO TESTS RAN") = (total, verdict) else { return };
        let mut counts = Counts::default();
        for (name, number) in
            details.trim_end_matches(')').split(", ").filter_map(|item| item.split_once('='))
        {
            let is_skipped = matches!(name, "skipped" | "expected failures");
            counts
                .add(if is_skipped { Status::Skipped } else { Status::Failed }, number.parse().unwrap_or(0));
        }
        counts.passed = total.saturating_sub(counts.total());
        self.add(Runner::Unittest, counts);
    }

    fn read_node(&mut self, line: &str) {
        let item = line.strip_prefix("# ").or(line.strip_prefix("ℹ "));
        let Some((word, number)) = item.and_then(|item| item.split_once(' ')) else { return };
        if word == "tests" {
            self.node_counts = Some(Counts::default());
        } else if word == "duration_ms" {
            if let Some(counts) = self.node_counts.take() {
                self.add(Runner::Node, counts);
            }
        } else if let (Some(counts), Some(status), Ok(number)) =
            (&mut self.node_counts, status(word), number.parse())
        {
            counts.add(status, number);
        }
    }

    /// A monorepo's tool may put a package's name before the line.
    fn read_jest_and_vitest(&mut self, line: &str) {
        if let Some((_, rest)) = line.split_once("Tests:   ")
            && rest.ends_with(" total")
        {
            self.add(Runner::Jest, counts(rest));
        } else if let Some((_, rest)) = line.split_once("Tests  ")
            && (rest == "no tests" || (rest.ends_with(')') && counts(rest).total() > 0))
        {
            self.add(Runner::Vitest, counts(rest));
        } else if line.contains("No tests found, exiting with code") {
            self.add(Runner::Jest, Counts::default());
        } else if line.contains("No test files found, exiting with code") {
            self.add(Runner::Vitest, Counts::default());
        }
    }
}

/// `1 failed, 2 passed in 0.12s`, which has `(0:01:02)` after it if it was long.
fn pytest_counts(line: &str) -> Option<Counts> {
    let (items, time) = line.rsplit_once(" in ")?;
    time.split(' ').next()?.strip_suffix('s')?.parse::<f64>().ok()?;
    if items == "no tests ran" {
        return Some(Counts::default());
    }
    let mut is_pytest = false;
    for item in items.split(", ") {
        let (number, word) = item.split_once(' ')?;
        let number: usize = number.parse().ok()?;
        is_pytest |=
            number > 0 && (status(word).is_some() || matches!(word, "deselected" | "error" | "errors"));
    }
    is_pytest.then(|| counts(items))
}

/// `FAILED tests/test_a.py::test_b[x - y] - AssertionError`
fn pytest_test(line: &str) -> Option<Test> {
    let (word, rest) = line.split_once(' ')?;
    let status = match word {
        "PASSED" | "XPASS" => Status::Passed,
        "FAILED" | "ERROR" => Status::Failed,
        "XFAIL" => Status::Skipped,
        _ => return None,
    };
    let mut id = rest.split(" - ").next()?;
    if id.contains('[') && !id.ends_with(']') {
        id = rest.find("] - ").map_or(rest, |at| &rest[..=at]);
    }
    Some(match id.split_once("::") {
        Some((file, _)) => Test::new(id.to_owned(), Some(file.to_owned()), status),
        None => Test::suite(id.to_owned(), Some(id.to_owned()), status),
    })
}
