//! The exam: tests that the worker never sees. It counts only if it fails at the base, and a claim must pass it.

use std::fmt::{self, Display};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::test_rules::{may_hide_tests, not_passing, with_status};
use super::{Purpose, Runners};
use crate::checks::{Check, CheckResult, CheckRunner, Source};
use crate::error::Result;
use crate::evidence::{Exam, ExamFile};
use crate::id::CommitId;
use crate::process::Exit;
use crate::test_results::{Status, Test, TestResults};

pub const MOST_AMENDMENTS: usize = 2;
const MOST_FILES: usize = 100;
const MOST_BYTES: u64 = 1 << 20;
/// What running tests leaves behind, in a project that does not ignore it.
const LITTER: [&str; 10] = [
    "__pycache__",
    ".pytest_cache",
    ".hypothesis",
    ".coverage",
    ".venv",
    "node_modules",
    "target",
    "Cargo.lock",
    "package-lock.json",
    "uv.lock",
];

/// Why what the examiner handed in is no exam. It names no file, since the worker can read what a run reports.
#[derive(Debug, PartialEq)]
pub enum Violation {
    TooLarge,
    NotText,
    PassesAtBase,
    RunsNoTest,
    DoesNotEnd,
    AmendedTooOften,
}

/// Puts the commit in the checkout, set up and with the exam in place. Returns a setup that failed.
pub async fn prepare(runner: &CheckRunner<'_>, exam: &Exam) -> Result<Option<CheckResult>> {
    let failed = runner.prepare().await?.into_iter().find(|result| !result.passed());
    for file in &exam.files {
        runner.checkout().add_file(&file.path, &file.content, file.is_executable)?;
    }
    Ok(failed)
}

/// The exam's files as the examiner has left them: those of `earlier`, and the untracked ones that are not among `before`.
pub fn collect(
    runner: &CheckRunner,
    before: &[String],
    earlier: &Exam,
) -> Result<Result<Vec<ExamFile>, Violation>> {
    let mut paths = runner.checkout().untracked_files()?;
    paths.retain(|path| !before.contains(path) && !path.split('/').any(|name| LITTER.contains(&name)));
    paths.extend(earlier.paths());
    paths.sort();
    paths.dedup();
    let (mut files, mut bytes) = (Vec::new(), 0);
    for path in paths {
        let file = runner.checkout().path().join(&path);
        let Some(found) = fs::symlink_metadata(&file).ok().filter(|found| found.is_file()) else { continue };
        bytes += found.len();
        if files.len() == MOST_FILES || bytes > MOST_BYTES {
            return Ok(Err(Violation::TooLarge));
        }
        let (Ok(content), false) = (fs::read_to_string(&file), path.contains(char::is_control)) else {
            return Ok(Err(Violation::NotText));
        };
        files.push(ExamFile { path, content, is_executable: found.mode() & 0o100 != 0 });
    }
    Ok(Ok(files))
}

/// The exam as it is to be kept, once it has been seen to fail at the base.
pub async fn admit(
    runners: Runners<'_, '_>,
    base: &CommitId,
    exam: Exam,
    timeout: Option<Duration>,
) -> Result<Result<Exam, Violation>> {
    if exam.amendments.len() > MOST_AMENDMENTS {
        return Ok(Err(Violation::AmendedTooOften));
    }
    let result = run(runners, base, true, &exam, timeout).await?;
    let failed = with_status(result.tests.as_deref(), Status::Failed).filter(|test| !test.is_suite);
    let failed_at_base = failed.map(|test| test.id.clone()).collect();
    let named_all_at_base = result.tests.as_ref().is_some_and(|tests| tests.is_complete);
    Ok(judge_at_base(&result).map_or(Ok(Exam { failed_at_base, named_all_at_base, ..exam }), Err))
}

/// Runs it, and leaves nothing of it in the checkout.
pub async fn run(
    runners: Runners<'_, '_>,
    commit: &CommitId,
    at_base: bool,
    exam: &Exam,
    timeout: Option<Duration>,
) -> Result<CheckResult> {
    let runner = runners(commit, Purpose::Exam { at_base })?;
    let check = Check { command: exam.command.clone(), source: Source::Exam, in_worktree: false, timeout };
    let result = match prepare(&runner, exam).await? {
        Some(failed_setup) if !at_base => failed_setup,
        // Mending the setup may be the goal.
        Some(_) | None => runner.run(&check).await?.result,
    };
    runner.check_out()?;
    Ok(result)
}

fn judge_at_base(result: &CheckResult) -> Option<Violation> {
    // Such an exam would fail on every claim. A test that does not load for want of the work has a failed suite.
    let is_empty =
        |tests: &TestResults| !tests.ran() && with_status(Some(tests), Status::Failed).next().is_none();
    match result.exit {
        Exit::Code(_) if result.tests.as_deref().is_some_and(is_empty) => Some(Violation::RunsNoTest),
        Exit::Code(0) => Some(Violation::PassesAtBase),
        Exit::TimedOut | Exit::Stopped => Some(Violation::DoesNotEnd),
        Exit::Code(_) | Exit::Signal(_) => None,
    }
}

/// The exit status alone would not do: the claim's own settings for the runner are in force.
pub fn is_passed(exam: &Exam, result: &CheckResult) -> bool {
    let Some(results) = result.tests.as_deref() else {
        return result.passed() && (exam.failed_at_base.is_empty() || may_hide_tests(&exam.command));
    };
    let test = |id: &String| Test { id: id.clone(), file: None, status: Status::Failed, is_suite: false };
    let wanted: Vec<Test> = exam.failed_at_base.iter().map(test).collect();
    result.passed()
        && results.counts.failed == 0
        && with_status(Some(results), Status::Failed).next().is_none()
        && not_passing(&Vec::from_iter(&wanted), exam.named_all_at_base, results).is_empty()
}

impl Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => write!(formatter, "the exam is over the limit of {MOST_FILES} files or 1 MiB"),
            Self::NotText => {
                formatter.write_str("every file of an exam must be UTF-8 text with a plain name")
            }
            Self::PassesAtBase => {
                formatter.write_str("the exam passes at the base, before any work, so it does not count")
            }
            Self::RunsNoTest => formatter.write_str(
                "the exam's command runs no test at the base, where only new files that are neither ignored nor staged are in place",
            ),
            Self::DoesNotEnd => formatter.write_str("the exam did not end in time at the base"),
            Self::AmendedTooOften => write!(formatter, "an exam may be amended only {MOST_AMENDMENTS} times"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::test_results::Counts;

    fn result(exit: Exit, tests: Option<&[Status]>) -> CheckResult {
        let test = |(number, status): (usize, &Status)| Test {
            id: number.to_string(),
            file: None,
            status: *status,
            is_suite: false,
        };
        let results = |statuses: &[Status]| {
            let tests = statuses.iter().enumerate().map(test).collect();
            Arc::new(TestResults { tests, counts: Counts::default(), is_complete: true })
        };
        let check = Check { command: String::new(), source: Source::Exam, in_worktree: false, timeout: None };
        CheckResult { tests: tests.map(results), ..CheckResult::new(&check, exit, String::new()) }
    }

    #[test]
    fn an_exam_must_really_fail_at_the_base() {
        let verdicts =
            [Exit::Code(1), Exit::Code(0), Exit::TimedOut].map(|exit| judge_at_base(&result(exit, None)));
        assert_eq!(verdicts, [None, Some(Violation::PassesAtBase), Some(Violation::DoesNotEnd)]);
        assert_eq!(judge_at_base(&result(Exit::Code(5), Some(&[]))), Some(Violation::RunsNoTest));
        assert_eq!(judge_at_base(&result(Exit::Code(1), Some(&[Status::Failed]))), None);
    }

    #[test]
    fn a_claim_cannot_pass_by_silencing_the_exam() {
        use Status::{Failed, Passed, Skipped};
        let exam = Exam { failed_at_base: vec!["1".to_owned()], ..Exam::default() };
        let passes = |code, tests| is_passed(&exam, &result(Exit::Code(code), tests));
        assert!(passes(0, Some(&[Skipped, Passed])));
        for tests in [&[Passed, Skipped][..], &[Passed], &[Failed, Passed]] {
            assert!(!passes(0, Some(tests)), "{tests:?}");
        }
        assert!(!passes(0, None) && !passes(1, Some(&[Passed, Passed])));
    }
}
