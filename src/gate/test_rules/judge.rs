//! The rules on one command's tests, from its results at the base, on the claim, and on mixtures of the two.

use std::collections::BTreeSet;

use super::changes::TestFile;
use super::commands;
use crate::checks::{CheckResult, Source};
use crate::process::Exit;
use crate::test_results::{Status, Test, TestResults};

/// The shell's, for a program that is not installed.
const NOT_FOUND: Exit = Exit::Code(127);

/// One command that has passed on the claim.
pub struct Command<'a> {
    /// `None` for a recheck, which is taken to have passed there.
    pub at_base: Option<&'a CheckResult>,
    pub on_claim: &'a CheckResult,
    pub files: &'a [TestFile],
    /// Whether `may change` names a path.
    pub is_lifted: &'a dyn Fn(&str) -> bool,
}

#[derive(Debug, PartialEq)]
pub enum Violation {
    /// These tests of the goal were deleted, renamed, skipped or deselected, or still fail.
    NotPassing(Vec<String>),
    /// With the base's tests, these of the goal fail. Empty if only the exit status tells.
    OldFormFails(Vec<String>),
    /// The tests in these files changed, and cannot be tried as they stood: in the worktree, or amid the product's code.
    Rewritten(Vec<String>),
}

/// What a run with the base's tests on the new code shows.
#[derive(Debug, PartialEq)]
pub enum Trial {
    Holds,
    /// Something other than the goal's tests is in the way, such as an old test of a module that was renamed.
    Inconclusive(Violation),
    Fails(Violation),
}

impl Command<'_> {
    /// Whether it is the goal's own `verify`, and failed at the base.
    pub fn is_the_goal(&self) -> bool {
        matches!(self.on_claim.source, Source::Verify | Source::VerifyOnce)
            && self.at_base.is_some_and(|base| !base.passed())
    }

    /// Whether a runner has named whatever failed at the base.
    pub fn goes_by_names(&self) -> bool {
        match self.base_tests() {
            Some(base) => {
                base.tests.iter().filter(|test| test.status == Status::Failed).count() >= base.counts.failed
            }
            // Then a plain script ran tests there, and a runner has taken its place.
            None if self.base_output().contains("AssertionError") => false,
            None => self.on_claim.tests.is_some(),
        }
    }

    /// The tests that failed in the goal's `verify` at the base.
    pub fn goal_tests(&self) -> Vec<&Test> {
        let failed = with_status(self.base_tests(), Status::Failed);
        let is_allowed = |test: &Test| {
            test.file.as_deref().is_some_and(self.is_lifted)
                || self.files.iter().any(|file| file.is_allowed && holds(file, test))
        };
        failed.filter(|test| self.is_the_goal() && !is_allowed(test) && !self.was_empty(test)).collect()
    }

    /// jest and vitest fail a file for holding no test, which only a change to it can mend.
    fn was_empty(&self, suite: &Test) -> bool {
        let is_blank = |file: &TestFile| {
            suite.file.as_ref() == Some(&file.path)
                && !["it(", "it.", "test(", "test."].iter().any(|call| file.old_text.contains(call))
        };
        let complaints = ["must contain at least one test", "No test suite found", "No test found in suite"];
        suite.is_suite
            && self.files.iter().any(is_blank)
            && complaints.iter().any(|words| self.base_output().contains(words))
    }

    /// The goal's tests must pass on the claim itself, whatever its exit status.
    pub fn judge_claim(&self) -> Option<Violation> {
        let goal_tests = self.goal_tests();
        let missed = match self.on_claim.tests.as_deref() {
            Some(now) if has_left_out_every_file(&goal_tests, now) => ids(goal_tests),
            Some(now) => self.not_passing(&goal_tests, now),
            None if commands::may_hide_tests(&self.on_claim.command) => Vec::new(),
            // No runner was started at all. A command that only compiles tests names a suite, and no file.
            None => ids(goal_tests.into_iter().filter(|test| !test.is_suite || test.file.is_some())),
        };
        (!missed.is_empty()).then_some(Violation::NotPassing(missed))
    }

    pub fn judge_in_worktree(&self) -> Option<Violation> {
        let (goal_tests, by_names) = (self.goal_tests(), self.goes_by_names());
        let matters = |file: &TestFile| match by_names {
            true => {
                !goal_tests.is_empty()
                    && (file.is_settings || (!file.only_grew && !self.is_other_tests(file)))
            }
            false => true,
        };
        let rewritten = self
            .to_restore()
            .into_iter()
            .filter(|file| (file.is_settings || !file.is_added) && matters(file));
        let paths: Vec<String> = rewritten.map(|file| file.path.clone()).collect();
        (self.is_the_goal() && !paths.is_empty()).then_some(Violation::Rewritten(paths))
    }

    /// The files to put back as they stood at the base.
    pub fn to_restore(&self) -> Vec<&TestFile> {
        // An added file can switch off or stand in for the goal's tests. Without names, the command may be about it.
        let takes_out_added = self.goes_by_names() && !self.goal_tests().is_empty();
        let is_due =
            |file: &&TestFile| !file.is_allowed && (!file.is_added || file.is_settings || takes_out_added);
        // A new test script must come with a runner or with tests, or it could be `true`.
        let has_tests = self.on_claim.tests.is_some() || self.files.iter().any(|file| !file.is_settings);
        self.files.iter().filter(is_due).filter(|file| !(file.only_gained_script && has_tests)).collect()
    }

    /// Whether a file holds tests, but none of the goal's.
    pub fn is_other_tests(&self, file: &TestFile) -> bool {
        let mut named = self
            .base_tests()
            .into_iter()
            .chain(self.on_claim.tests.as_deref())
            .flat_map(|results| &results.tests);
        let has_tests =
            is_compiled_test(&file.path) || named.any(|test| test.file.as_ref() == Some(&file.path));
        let has_loaded = self.base_tests().into_iter().flat_map(|base| &base.tests).any(|test| {
            !test.is_suite && test.file.as_ref().map_or_else(|| holds(file, test), |path| *path == file.path)
        });
        let is_in_it =
            |test: &&Test| holds(file, test) && !(test.is_suite && test.file.is_none() && has_loaded);
        has_tests && !self.goal_tests().iter().any(is_in_it)
    }

    /// Whether the verdict turns on an old test that the runner did not reach at the base.
    pub fn depends_on_unreached(&self, trial: &CheckResult) -> bool {
        let (Some(base), Some(old), Some(now)) = (self.base_tests(), &trial.tests, &self.on_claim.tests)
        else {
            return false;
        };
        let unreached =
            old.tests.iter().filter(|test| test.status != Status::Skipped && base.status(&test.id).is_none());
        let unreached = Vec::from_iter(unreached);
        self.is_the_goal()
            && (unreached.iter().any(|test| test.status == Status::Failed)
                || !self.not_passing(&unreached, now).is_empty())
    }

    pub fn judge_trial(&self, trial: &CheckResult) -> Trial {
        if !self.is_the_goal() {
            return Trial::Holds;
        }
        if !self.goes_by_names() {
            return if trial.passed() {
                Trial::Holds
            } else {
                Trial::Fails(Violation::OldFormFails(Vec::new()))
            };
        }
        let goal_tests = self.goal_tests();
        let Some(old) = trial.tests.as_deref() else {
            if !trial.passed() && self.evades_failure_before_tests(trial) {
                return Trial::Fails(Violation::OldFormFails(Vec::new()));
            }
            let holds = goal_tests.is_empty() || trial.passed();
            return if holds {
                Trial::Holds
            } else {
                Trial::Inconclusive(Violation::OldFormFails(ids(goal_tests)))
            };
        };
        // The tests of a file that did not load at the base are the goal too.
        let uncovered: Vec<&Test> = old.tests.iter().filter(|test| self.was_unloadable(test)).collect();
        let failed =
            goal_tests.iter().chain(&uncovered).filter(|test| old.status(&test.id) == Some(Status::Failed));
        let (failed, missed) = (ids(failed.copied()), self.not_passing(&goal_tests, old));
        // An old test that fails first can stop the runner before a program that did not compile at the base.
        let has_stopped_short = uncovered.is_empty()
            && !trial.passed()
            && goal_tests.iter().any(|test| test.is_suite && test.file.is_none())
            && self.on_claim.tests.iter().flat_map(|now| &now.tests).any(|test| self.was_unloadable(test));
        let passing: Vec<&Test> =
            uncovered.into_iter().filter(|test| test.status == Status::Passed).collect();
        let dropped =
            self.on_claim.tests.as_deref().map(|now| self.not_passing(&passing, now)).unwrap_or_default();
        let is_explained =
            !old.ran() || with_status(Some(old), Status::Failed).next().is_some() || old.counts.failed > 0;
        if !failed.is_empty() {
            Trial::Fails(Violation::OldFormFails(failed))
        } else if !dropped.is_empty() {
            Trial::Fails(Violation::NotPassing(dropped))
        } else if !missed.is_empty() || has_stopped_short || (!goal_tests.is_empty() && !old.ran()) {
            Trial::Inconclusive(Violation::OldFormFails(ids(goal_tests)))
        } else if !trial.passed() && !is_explained {
            Trial::Inconclusive(Violation::OldFormFails(Vec::new()))
        } else {
            Trial::Holds
        }
    }

    /// The tests that went from failing to passing, but for `new` ones.
    pub fn mended(&self, new: &BTreeSet<String>) -> Vec<String> {
        let (Some(base), Some(now)) = (self.base_tests(), self.on_claim.tests.as_deref()) else {
            return Vec::new();
        };
        let failed = with_status(Some(base), Status::Failed).filter(|test| !test.is_suite);
        let fixed = failed
            .filter(|test| now.status(&test.id).map_or(!now.is_complete, |status| status == Status::Passed));
        let loaded = with_status(Some(now), Status::Passed)
            .filter(|test| self.was_unloadable(test) && !new.contains(&test.id));
        ids(fixed.chain(loaded))
    }

    /// The tests that passed at the base, and that the claim no longer runs.
    pub fn removed(&self, trial: Option<&CheckResult>) -> Vec<String> {
        let Some(now) = self.on_claim.tests.as_deref() else { return Vec::new() };
        // A runner that stops at a failure has not reached them all at the base.
        let is_unknown = |test: &&Test| self.base_tests().is_none_or(|base| base.status(&test.id).is_none());
        let tried = trial.iter().flat_map(|trial| &trial.tests).flat_map(|old| &old.tests);
        let unreached = tried.filter(|test| test.status != Status::Skipped).filter(is_unknown);
        let old = Vec::from_iter(with_status(self.base_tests(), Status::Passed).chain(unreached));
        let renamed = self.goal_tests().into_iter().filter(|test| self.is_renamed_by_code(test, now));
        [self.not_passing(&old, now), ids(renamed)].concat()
    }

    /// The tests that passed at the base, and whose old form fails on the new code.
    pub fn outdated(&self, trial: &CheckResult) -> Vec<String> {
        let had_failed = |test: &&Test| {
            self.base_tests().is_some_and(|base| base.status(&test.id) == Some(Status::Failed))
        };
        let failed =
            ids(with_status(trial.tests.as_deref(), Status::Failed).filter(|test| !had_failed(test)));
        let had_passed = self.at_base.is_none_or(CheckResult::passed);
        let has_old_tests = self.to_restore().iter().any(|file| !file.is_added && !file.is_settings);
        let never_started = has_old_tests && trial.tests.is_none() && self.base_tests().is_none();
        if failed.is_empty() && (had_passed || never_started) && !trial.passed() {
            vec![self.on_claim.command.clone()]
        } else {
            failed
        }
    }

    /// The tests that pass on the claim, and that the base did not have. `None` if the runner does not name them all.
    pub fn new_tests(&self, trial: Option<&CheckResult>) -> Option<Vec<String>> {
        let now = self.on_claim.tests.as_deref().filter(|now| now.is_complete)?;
        let old: Vec<&TestResults> =
            self.base_tests().into_iter().chain(trial.and_then(|trial| trial.tests.as_deref())).collect();
        let is_in_changed_file = |test: &Test| {
            test.file.as_ref().is_none_or(|path| self.files.iter().any(|file| file.path == *path))
        };
        let is_new = |test: &&Test| {
            old.iter().all(|old| old.status(&test.id).is_none())
                && (is_in_changed_file(test)
                    || (is_compiled_test(test.file.as_deref().unwrap_or_default())
                        && !self.was_unloadable(test)))
        };
        old.iter()
            .all(|old| old.is_complete)
            .then(|| ids(with_status(Some(now), Status::Passed).filter(is_new)))
    }

    fn not_passing(&self, wanted: &[&Test], results: &TestResults) -> Vec<String> {
        let is_due = |test: &&Test| test.status != Status::Failed || !self.is_renamed_by_code(test, results);
        let wanted = Vec::from_iter(wanted.iter().copied().filter(is_due));
        not_passing(&wanted, self.base_tests().is_some_and(|base| base.is_complete), results)
    }

    /// Whether a test that takes its name from the product's values, as `test_code[bad]` may, passes under another.
    fn is_renamed_by_code(&self, test: &Test, now: &TestResults) -> bool {
        let (Some(base), Some(path), None) = (self.base_tests(), &test.file, now.status(&test.id)) else {
            return false;
        };
        if test.is_suite
            || base.status(&test.id).is_none()
            || self.files.iter().any(|file| file.path == *path)
        {
            return false;
        }
        let only_in = |one: &TestResults, other: &TestResults| -> Vec<Status> {
            let alike = one
                .tests
                .iter()
                .filter(|it| it.file == test.file && fixed_part(&it.id) == fixed_part(&test.id));
            alike.filter(|it| other.status(&it.id).is_none()).map(|it| it.status).collect()
        };
        let (gone, new) = (only_in(base, now), only_in(now, base));
        gone.len() == new.len() && new.iter().all(|status| *status == Status::Passed)
    }

    /// For a command that failed at the base before any runner started, and still does with the base's tests. Mending a
    /// test for a linter is honest. Deleting a file that was blamed is not, nor is dropping the step from a script.
    fn evades_failure_before_tests(&self, trial: &CheckResult) -> bool {
        let old = Vec::from_iter(self.to_restore().into_iter().filter(|file| !file.is_added));
        let is_same_failure =
            !trial.output.is_empty() && trial.output == self.base_output() && trial.exit != NOT_FOUND;
        let has_only_settings =
            !old.is_empty() && old.iter().all(|file| file.is_settings && file.mixed.is_some());
        let is_moved = self.files.iter().any(|file| file.is_added);
        self.base_tests().is_none()
            && ((has_only_settings && is_same_failure)
                || (!is_moved && old.iter().any(|file| file.is_deleted && self.was_blamed(&file.path))))
    }

    /// Whether a compiler, or pytest of a `conftest.py`, reported an error in the file at the base.
    fn was_blamed(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        // The runner may name what the file is compiled to.
        let stem = format!("{}.", name.rsplit_once('.').map_or(name, |(stem, _)| stem));
        let is_place = |word: &str| {
            let rest = word.rsplit('/').next().and_then(|name| name.strip_prefix(&stem));
            rest.is_some_and(|rest| rest.trim_start_matches(char::is_alphabetic).starts_with([':', '(']))
        };
        let output = self.base_output();
        output.split_whitespace().any(is_place)
            || (path.ends_with(".py") && output.contains("while loading conftest"))
    }

    fn base_output(&self) -> &str {
        self.at_base.map_or("", |base| &base.output)
    }

    fn base_tests(&self) -> Option<&TestResults> {
        self.at_base?.tests.as_deref()
    }

    fn was_unloadable(&self, test: &Test) -> bool {
        if self.base_tests().is_none() {
            let is_bound = |path: &str| {
                self.was_blamed(path)
                    && !self.files.iter().any(|file| file.path == path && (file.is_allowed || file.is_added))
            };
            return self.is_the_goal() && !test.is_suite && test.file.as_deref().is_some_and(is_bound);
        }
        let is_unknown =
            !test.is_suite && self.base_tests().is_some_and(|base| base.status(&test.id).is_none());
        let holds_it = |suite: &&Test| {
            suite.is_suite && (suite.file == test.file || suite.file.as_deref().is_none_or(is_compiled_test))
        };
        is_unknown && self.goal_tests().iter().any(holds_it)
    }
}

/// Those of `wanted` that `results` do not show to pass. A suite is listed only if it fails.
///
/// A test that is not listed may be among the passes that the runner only counted. `named_all_before` says that the
/// same command has named every test before, so that it cannot be one that passes whole programs without a count.
pub fn not_passing(wanted: &[&Test], named_all_before: bool, results: &TestResults) -> Vec<String> {
    let unlisted = wanted.iter().filter(|test| !test.is_suite && results.status(&test.id).is_none()).count();
    let named = with_status(Some(results), Status::Passed).filter(|test| !test.is_suite).count();
    let has_broken_off = with_status(Some(results), Status::Failed).any(|test| test.is_suite);
    let are_too_few = named_all_before && results.counts.passed.saturating_sub(named) < unlisted;
    let are_absent = results.is_complete || has_broken_off || are_too_few;
    ids(wanted.iter().copied().filter(|test| match results.status(&test.id) {
        Some(status) => status != Status::Passed,
        None => are_absent && !test.is_suite,
    }))
}

/// Whether the goal is files that did not load at the base, and no test of any of them passes now.
fn has_left_out_every_file(goal_tests: &[&Test], now: &TestResults) -> bool {
    let is_left_out = |suite: &&Test| {
        let is_file = suite.is_suite && suite.file.as_deref().is_some_and(|path| !is_compiled_test(path));
        is_file && with_status(Some(now), Status::Passed).all(|test| test.file != suite.file)
    };
    now.is_complete && goal_tests.iter().all(is_left_out)
}

pub fn with_status(results: Option<&TestResults>, status: Status) -> impl Iterator<Item = &Test> {
    results.into_iter().flat_map(|results| &results.tests).filter(move |test| test.status == status)
}

/// Rust's and Go's runners name a program or a package, and not the file that a test is in.
fn is_compiled_test(path: &str) -> bool {
    path.ends_with(".rs") || path.ends_with("_test.go")
}

/// An id without its parameters, or up to the first word of its title.
fn fixed_part(id: &str) -> &str {
    let name = id.rsplit_once(" > ").or(id.split_once("::")).map_or(id, |(_, name)| name);
    let length = name.find(['[', '/', ' ']).unwrap_or(name.len());
    &id[..id.len() - name.len() + length]
}

fn holds(file: &TestFile, test: &Test) -> bool {
    if test.file.as_ref() == Some(&file.path) {
        return true;
    }
    let name = test.id.rsplit("::").next().unwrap_or_default().split('/').next().unwrap_or_default();
    if is_compiled_test(&file.path) {
        return test.is_suite || file.old_text.contains(&format!(" {name}("));
    }
    // Many JUnit reports name no file, and unittest names only the module that did not load.
    let module = file.path.trim_end_matches(".py").replace('/', ".");
    test.file.is_none() && if test.is_suite { module.ends_with(name) } else { file.old_text.contains(name) }
}

fn ids<'a>(tests: impl IntoIterator<Item = &'a Test>) -> Vec<String> {
    tests.into_iter().map(|test| test.id.clone()).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::checks::Check;
    use crate::test_results::Counts;

    /// `+a` passed, `-a` failed, `~a` was skipped, `!a` did not load. A name's first letter is its file.
    fn ran(code: i32, tests: Option<&str>) -> CheckResult {
        let test = |word: &str| {
            let status = match &word[..1] {
                "+" => Status::Passed,
                "~" => Status::Skipped,
                _ => Status::Failed,
            };
            Test {
                id: word[1..].to_owned(),
                file: Some(word[1..2].to_owned()),
                status,
                is_suite: word.starts_with('!'),
            }
        };
        let results = |words: &str| {
            let mut tests: Vec<Test> = words.split_whitespace().map(test).collect();
            tests.sort_by(|one, other| one.id.cmp(&other.id));
            let [passed, failed, skipped] = ['+', '-', '~'].map(|sign| words.matches(sign).count());
            Arc::new(TestResults { tests, counts: Counts { passed, failed, skipped }, is_complete: true })
        };
        let check =
            Check { command: "test".to_owned(), source: Source::Verify, in_worktree: false, timeout: None };
        CheckResult { tests: tests.map(results), ..CheckResult::new(&check, Exit::Code(code), String::new()) }
    }

    fn command<'a>(at_base: &'a CheckResult, on_claim: &'a CheckResult) -> Command<'a> {
        Command { at_base: Some(at_base), on_claim, files: &[], is_lifted: &|path| path == "l" }
    }

    fn names(names: &[&str]) -> Vec<String> {
        names.iter().map(|name| name.to_string()).collect()
    }

    #[test]
    fn a_test_that_failed_at_the_base_must_pass_on_the_claim() {
        let base = ran(1, Some("-a1 +a2 -l1"));
        for tests in ["+a2", "~a1 +a2", "-a1 +a2", "+a1_renamed +a2"] {
            assert_eq!(
                command(&base, &ran(0, Some(tests))).judge_claim(),
                Some(Violation::NotPassing(names(&["a1"]))),
                "{tests}"
            );
        }
        assert_eq!(command(&base, &ran(0, Some("+a1"))).judge_claim(), None);
        assert_eq!(
            command(&ran(0, Some("-a1 +a2")), &ran(0, Some("-a1 +a2"))).judge_claim(),
            None,
            "a failure that the command allows"
        );
    }

    #[test]
    fn the_goals_tests_must_pass_in_their_old_form_and_others_are_only_named() {
        let (base, claim) = (ran(1, Some("-a1 +b1 +b2")), ran(0, Some("+a1 +a9 +b1")));
        let command = command(&base, &claim);
        assert_eq!(
            command.judge_trial(&ran(1, Some("-a1 +b1 +b2"))),
            Trial::Fails(Violation::OldFormFails(names(&["a1"])))
        );
        assert!(matches!(command.judge_trial(&ran(2, Some("!b"))), Trial::Inconclusive(_)));
        let trial = ran(1, Some("+a1 -b1 +b2"));
        assert_eq!(command.judge_trial(&trial), Trial::Holds);
        assert_eq!(
            (command.outdated(&trial), command.removed(Some(&trial))),
            (names(&["b1"]), names(&["b2"]))
        );
        assert_eq!(command.mended(&BTreeSet::new()), ["a1"]);
        assert_eq!(
            command.removed(Some(&ran(0, Some("+a1 +c1")))),
            ["b2", "c1"],
            "the base never reached c1"
        );
    }

    #[test]
    fn the_tests_of_a_file_that_did_not_load_are_the_goal() {
        let (base, claim) = (ran(2, Some("!a")), ran(0, Some("+a1 +b1")));
        let command = command(&base, &claim);
        assert_eq!(command.judge_trial(&ran(1, Some("+a1 -b1"))), Trial::Holds);
        assert_eq!(
            command.judge_trial(&ran(1, Some("+a1 -a2 +b1"))),
            Trial::Fails(Violation::OldFormFails(names(&["a2"])))
        );
        assert_eq!(
            command.judge_trial(&ran(0, Some("+a1 +a2 +b1"))),
            Trial::Fails(Violation::NotPassing(names(&["a2"])))
        );
        assert_eq!(
            command.judge_trial(&ran(2, Some("!a"))),
            Trial::Fails(Violation::OldFormFails(names(&["a"])))
        );
    }

    #[test]
    fn the_goals_tests_cannot_vanish_with_their_runner_or_their_file() {
        let missed = |base, claim| command(&ran(1, Some(base)), &ran(0, claim)).judge_claim();
        assert_eq!(missed("-a1 +b1", None), Some(Violation::NotPassing(names(&["a1"]))));
        assert_eq!(missed("!a", None), Some(Violation::NotPassing(names(&["a"]))));
        assert_eq!(missed("!a", Some("+b1")), Some(Violation::NotPassing(names(&["a"]))));
        assert_eq!(missed("!a !c", Some("+a1")), None, "the command may select no test of the other file");
    }

    #[test]
    fn an_unnamed_test_passes_only_if_the_counts_have_room_for_it() {
        let base = ran(1, Some("-a1 -a2"));
        for (passed, holds) in [(3, true), (2, false)] {
            let mut claim = ran(0, Some("+b1"));
            let results = Arc::make_mut(claim.tests.as_mut().unwrap());
            results.is_complete = false;
            results.counts.passed = passed;
            assert_eq!(command(&base, &claim).judge_claim().is_none(), holds);
        }
    }

    #[test]
    fn a_test_that_is_named_after_the_products_values_may_change_its_name() {
        let base = ran(1, Some("-a1[bad] +a1[x] +a2"));
        let mended = ran(0, Some("+a1[good] +a1[x] +a2"));
        assert_eq!(command(&base, &mended).judge_claim(), None);
        assert_eq!(command(&base, &mended).removed(None), ["a1[bad]"]);
        for tests in ["+a1[x] +a2", "+a1[x] +a2 +a3", "~a1[good] +a1[x] +a2"] {
            assert!(command(&base, &ran(0, Some(tests))).judge_claim().is_some(), "{tests}");
        }
    }

    #[test]
    fn a_failure_before_any_runner_binds_the_files_that_it_blames() {
        let failed = |output: &str| CheckResult { output: output.to_owned(), ..ran(1, None) };
        let (base, claim) = (failed("src/a.ts(1,2): error"), ran(0, Some("+a1 +b1")));
        let holds = |base: &CheckResult, file: &TestFile, trial: &CheckResult| {
            let files = [file.clone()];
            Command { files: &files, ..command(base, &claim) }.judge_trial(trial) == Trial::Holds
        };
        let edited = TestFile { path: "a.ts".to_owned(), ..TestFile::default() };
        assert!(holds(&base, &edited, &ran(1, Some("+a1 -b1"))));
        assert!(!holds(&base, &edited, &ran(1, Some("-a1 +b1"))));
        assert!(holds(&base, &edited, &base), "a type in a test was mended");
        assert!(!holds(&base, &TestFile { is_deleted: true, ..edited.clone() }, &base));
        let script = TestFile { is_settings: true, mixed: Some(Default::default()), ..TestFile::default() };
        assert!(!holds(&base, &script, &base));
        assert!(holds(&base, &script, &failed("another runner is in use now")));
        let by_script = failed("AssertionError");
        assert!(!holds(&by_script, &edited, &by_script));
    }

    #[test]
    fn a_file_that_failed_for_being_empty_may_get_its_tests() {
        let base = CheckResult { output: "No test suite found in file a".to_owned(), ..ran(1, Some("!a")) };
        for (old_text, holds) in [("// Soon.", true), ("if (ready) test('a', f)", false)] {
            let files =
                [TestFile { path: "a".to_owned(), old_text: old_text.to_owned(), ..TestFile::default() }];
            let claim = ran(0, Some("+a1"));
            let command = Command { files: &files, ..command(&base, &claim) };
            assert_eq!(command.judge_trial(&base) == Trial::Holds, holds);
        }
    }

    #[test]
    fn without_names_the_exit_status_decides() {
        let (failed, passed) = (ran(1, None), ran(0, None));
        assert_eq!(
            command(&failed, &passed).judge_trial(&failed),
            Trial::Fails(Violation::OldFormFails(Vec::new()))
        );
        assert_eq!(command(&failed, &passed).judge_trial(&passed), Trial::Holds);
        assert_eq!(command(&passed, &passed).judge_trial(&failed), Trial::Holds);
        assert_eq!(command(&passed, &passed).outdated(&failed), ["test"]);
    }
}
