//! The part of the checks that keeps a claim from moving its own tests.
//!
//! The tests that failed in the goal's `verify` at the base must pass as they stood there. What became of the others,
//! and what the new ones show, is found out for the reviewers. Nothing is run again unless a test file has changed.

mod changes;
mod commands;
mod embedded;
mod judge;
mod unreached;

use std::collections::BTreeSet;

pub use changes::Changes;
use changes::TestFile;
pub use commands::may_hide_tests;
use judge::{Command, Trial, Violation};
pub use judge::{not_passing, with_status};

use super::{Protection, Purpose, Runners};
use crate::checks::{Check, CheckResult, Source};
use crate::error::Result;
use crate::evidence::TestFindings;
use crate::id::CommitId;
use crate::test_results::Status;
use crate::text;

/// A claim whose commands have all passed.
pub struct Passed<'a> {
    pub base: &'a CommitId,
    pub checks: &'a [Check],
    pub results: &'a [CheckResult],
    pub baseline: &'a [CheckResult],
    pub changes: &'a Changes<'a>,
    pub protection: &'a Protection,
}

#[derive(Default)]
struct Found {
    mended: BTreeSet<String>,
    mended_commands: BTreeSet<String>,
    removed: BTreeSet<String>,
    outdated: BTreeSet<String>,
    new: BTreeSet<String>,
    new_failing_before: BTreeSet<String>,
}

/// What was found, or why the claim is refused.
pub async fn apply(runners: Runners<'_, '_>, passed: &Passed<'_>) -> Result<Result<TestFindings, String>> {
    let (files, mut found) = (&passed.changes.files, Found::default());
    for check in passed.checks.iter().filter(|check| check.source != Source::Measure) {
        let is_it = |result: &&CheckResult| result.command == check.command && result.source != Source::Setup;
        let Some(on_claim) = passed.results.iter().find(is_it) else { continue };
        let mut at_base = passed.baseline.iter().find(is_it).cloned();
        let is_own = matches!(check.source, Source::Verify | Source::VerifyOnce);
        // A `verify once` has no baseline, which is taken after all if a test that it may run has been changed.
        if is_own
            && at_base.is_none()
            && !check.in_worktree
            && files.iter().any(|file| !file.is_added || file.is_settings)
        {
            at_base = Some(run_on(runners, passed, passed.base, Purpose::Base, check).await?);
        }
        let is_lifted = |path: &str| passed.protection.lifts(path);
        let command = Command { at_base: at_base.as_ref(), on_claim, files, is_lifted: &is_lifted };
        if let Err(refusal) = examine(runners, passed, check, &command, &mut found).await? {
            return Ok(Err(refusal));
        }
    }
    let lifted = files.iter().filter(|file| !file.is_added && passed.protection.lifts(&file.path));
    Ok(Ok(TestFindings {
        outdated: (&found.outdated - &found.removed).into(),
        mended: found.mended.into(),
        mended_commands: found.mended_commands.into(),
        removed: found.removed.into(),
        new: found.new.into(),
        new_failing_before: found.new_failing_before.into(),
        lifted: BTreeSet::from_iter(lifted.map(|file| file.path.clone())).into(),
    }))
}

async fn examine(
    runners: Runners<'_, '_>,
    passed: &Passed<'_>,
    check: &Check,
    command: &Command<'_>,
    found: &mut Found,
) -> Result<Result<(), String>> {
    let runs_tests = runs_changed_tests(check, command);
    let violation = match judge_claim(passed, command)? {
        None if check.in_worktree && runs_tests => command.judge_in_worktree(),
        violation => violation,
    };
    if let Some(violation) = violation {
        return Ok(Err(explain(check, &violation, None)));
    }
    let mut restored = command.to_restore();
    restored.retain(|file| {
        file.mixed.is_none() || command.on_claim.tests.is_some() || commands::names_tests(&check.command)
    });
    let mut trial = None;
    if runs_tests && !check.in_worktree && !restored.is_empty() {
        trial = Some(run_base_tests(runners, passed, check, &restored).await?);
    }
    let mut whole_base = None;
    if let (Some(at_base), Some(trial)) = (command.at_base, &trial)
        && command.depends_on_unreached(trial)
    {
        whole_base = Some(unreached::add_to(at_base, runners, passed, check).await?);
    }
    let command = &Command { at_base: whole_base.as_ref().or(command.at_base), ..*command };
    if whole_base.is_some()
        && let Some(violation) = judge_claim(passed, command)?
    {
        return Ok(Err(explain(check, &violation, None)));
    }
    if let Some(trial) = &trial
        && let Some(refusal) = judge_base_tests(runners, passed, check, command, restored, trial).await?
    {
        return Ok(Err(refusal));
    }
    found.removed.extend(command.removed(trial.as_ref()));
    found.outdated.extend(trial.iter().flat_map(|trial| command.outdated(trial)));
    if runs_tests && !check.in_worktree && matches!(check.source, Source::Verify | Source::Plan) {
        try_new_tests(runners, passed, check, command.new_tests(trial.as_ref()), found).await?;
    }
    if command.is_the_goal() {
        let mended = command.mended(&found.new);
        found.mended_commands.extend(mended.is_empty().then(|| check.command.clone()));
        found.mended.extend(mended);
    }
    Ok(Ok(()))
}

/// What needs no further run.
fn judge_claim(passed: &Passed<'_>, command: &Command) -> Result<Option<Violation>> {
    let rewritten = passed.changes.rewritten_in_code(&command.goal_tests())?;
    Ok(command.judge_claim().or((!rewritten.is_empty()).then_some(Violation::Rewritten(rewritten))))
}

/// Whether the changed test files can have a bearing on what this command says.
fn runs_changed_tests(check: &Check, command: &Command) -> bool {
    let named = || command.on_claim.tests.iter().flat_map(|results| &results.tests);
    let is_named = |file: &TestFile| {
        check.command.contains(&file.path) || named().any(|test| test.file.as_ref() == Some(&file.path))
    };
    let has_runner =
        command.on_claim.tests.is_some() || command.at_base.is_some_and(|base| base.tests.is_some());
    if command.files.is_empty() || (!has_runner && commands::only_reads(&check.command)) {
        return false;
    }
    match check.source {
        Source::Verify | Source::VerifyOnce => true,
        Source::Plan => has_runner || commands::names_tests(&check.command),
        Source::Recheck(_) => command.files.iter().any(is_named),
        Source::Setup | Source::Measure | Source::Receipt | Source::Exam => false,
    }
}

async fn run_base_tests(
    runners: Runners<'_, '_>,
    passed: &Passed<'_>,
    check: &Check,
    restored: &[&TestFile],
) -> Result<CheckResult> {
    let commit = passed.changes.base_tests_on_new_code(restored)?;
    run_on(runners, passed, &commit, Purpose::BaseTestsOnNewCode, check).await
}

/// Why `trial`, the run with the base's tests on the new code, refuses the claim, if it does.
async fn judge_base_tests(
    runners: Runners<'_, '_>,
    passed: &Passed<'_>,
    check: &Check,
    command: &Command<'_>,
    mut restored: Vec<&TestFile>,
    trial: &CheckResult,
) -> Result<Option<String>> {
    let violation = match command.judge_trial(trial) {
        Trial::Holds => return Ok(None),
        Trial::Fails(violation) => return Ok(Some(explain(check, &violation, Some((&restored, trial))))),
        Trial::Inconclusive(violation) => violation,
    };
    let all = restored.len();
    restored.retain(|file| !command.is_other_tests(file));
    if restored.is_empty() {
        return Ok(None);
    }
    if restored.len() == all {
        return Ok(Some(explain(check, &violation, Some((&restored, trial)))));
    }
    let narrow = run_base_tests(runners, passed, check, &restored).await?;
    Ok(match command.judge_trial(&narrow) {
        Trial::Holds => None,
        Trial::Fails(violation) | Trial::Inconclusive(violation) => {
            Some(explain(check, &violation, Some((&restored, &narrow))))
        }
    })
}

/// Runs the new tests on the base's code. `named` is `None` where the command must stand for its tests.
async fn try_new_tests(
    runners: Runners<'_, '_>,
    passed: &Passed<'_>,
    check: &Check,
    named: Option<Vec<String>>,
    found: &mut Found,
) -> Result<()> {
    let has_new_file =
        passed.changes.files.iter().any(|file| !file.is_settings && (file.is_added || file.only_grew));
    let seems_to_test = commands::names_tests(&check.command);
    let mut new = match &named {
        Some(named) => named.clone(),
        None => Vec::from_iter((has_new_file && seems_to_test).then(|| check.command.clone())),
    };
    new.retain(|id| found.new.insert(id.clone()));
    if new.is_empty() || !passed.changes.has_code {
        return Ok(());
    }
    let commit = passed.changes.new_tests_on_base_code()?;
    let before = run_on(runners, passed, &commit, Purpose::NewTestsOnBaseCode, check).await?;
    // A test that could not even be loaded there has failed too.
    new.retain(|id| match before.tests.as_ref().and_then(|results| results.status(id)) {
        Some(status) => status == Status::Failed,
        None => !before.passed(),
    });
    found.new_failing_before.extend(new);
    Ok(())
}

/// One command on another commit. If its setup fails there, that is its result.
async fn run_on(
    runners: Runners<'_, '_>,
    passed: &Passed<'_>,
    commit: &CommitId,
    purpose: Purpose,
    check: &Check,
) -> Result<CheckResult> {
    let runner = runners(commit, purpose)?;
    if let Some(failed) = runner.prepare().await?.into_iter().find(|result| !result.passed()) {
        return Ok(failed);
    }
    let result = runner.run(check).await?.result;
    let earlier: Vec<&Check> = passed
        .checks
        .iter()
        .take_while(|earlier| *earlier != check)
        .filter(|earlier| earlier.source == Source::Verify && !earlier.in_worktree)
        .collect();
    if result.passed() || result.tests.is_some() || earlier.is_empty() {
        return Ok(result);
    }
    // It may need what the commands before it build.
    for earlier in earlier {
        runner.run(earlier).await?;
    }
    Ok(runner.run(check).await?.result)
}

/// `trial` is the run that showed it, with the files that were put back for it.
fn explain(check: &Check, violation: &Violation, trial: Option<(&[&TestFile], &CheckResult)>) -> String {
    let command = &check.command;
    let mut lines = vec![match violation {
        Violation::NotPassing(tests) => format!(
            "tests that failed at the base are the goal, and `{command}` no longer runs these, or they still fail: {}",
            text::some_of(tests)
        ),
        Violation::OldFormFails(tests) if tests.is_empty() => {
            format!("`{command}` passes only because its tests were changed")
        }
        Violation::OldFormFails(tests) => {
            format!(
                "tests that failed at the base are the goal, and these pass only because they were changed: {}",
                text::some_of(tests)
            )
        }
        Violation::Rewritten(paths) => {
            format!(
                "`{command}` failed at the base, and the tests that it runs were changed: {}",
                text::some_of(paths)
            )
        }
    }];
    if let Some((restored, result)) = trial {
        let paths = Vec::from_iter(restored.iter().map(|file| &file.path));
        lines.push(format!(
            "With these as they stood at the base, it gives {}: {}",
            result.ending(),
            text::some_of(&paths)
        ));
        lines.push(text::tail(&result.output, 2500));
    }
    lines.push(
        "Put those tests and their settings back, and mend the code. If a test is itself wrong, decide `blocked` \
         with `\"may_change\":[\"its path\"]`, and the person will be asked."
            .to_owned(),
    );
    lines.join("\n")
}
