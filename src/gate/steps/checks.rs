//! The plan's commands pass on the commit and rewrite nothing that they are judged by, its tests hold, and so does the exam.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::checks::{Check, CheckResult, CheckRun, CheckRunner, Source, reading, runs_in_worktree};
use crate::error::{Context, ErrorKind, Result};
use crate::event::GateStep;
use crate::evidence::{Exam, TestFindings};
use crate::gate::receipts::Witness;
use crate::gate::test_rules::{self, Changes, Passed};
use crate::gate::{Checkpoint, Judge, Pass, Policy, Protection, Requirements, Step};
use crate::gate::{Purpose, Runners, exam};
use crate::id::CommitId;
use crate::process::Exit;
use crate::repo::Repo;
use crate::store::private;
use crate::test_results::TestResults;
use crate::text;

pub const STEP: Step = Step { name: GateStep::new("checks"), judge: Judge::Checks, policies: Policy::CLAIMS };

/// Of a passing recheck or setup, only the end is kept.
const ROUTINE_OUTPUT: usize = 300;

#[derive(Debug, Clone, PartialEq)]
pub struct Checked {
    pub results: Vec<CheckResult>,
    pub tests: TestFindings,
    pub verdict: Verdict,
    /// What a loop's measure read, or why it is broken.
    pub reading: Option<Result<f64, String>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Passed(Pass),
    Refused(String),
    /// The examiner is to say whether the claim or the exam is wrong.
    FailedExam,
}

/// What the step is given.
pub struct Facts<'a> {
    pub repo: &'a Repo,
    pub requirements: &'a Requirements,
    pub checkpoint: &'a Checkpoint,
    /// The commit at which the baseline was taken.
    pub base: &'a CommitId,
    pub baseline: &'a [CheckResult],
    pub user_commits: &'a [CommitId],
    pub state_dir: &'a Path,
}

#[derive(Debug, PartialEq)]
pub enum Violation {
    Failed,
    RewroteProtected(Vec<String>),
    ChangedWorktree(Vec<String>),
}

/// The one rule for a command that has run, under every policy. A measure's exit is judged with its reading.
pub fn judge(result: &CheckResult, in_worktree: bool, protection: &Protection) -> Option<Violation> {
    // Code under test must not pass by rewriting the file that it is compared with.
    let protected: Vec<String> =
        result.changed.iter().filter(|path| protection.covers(path)).cloned().collect();
    if !result.passed() && result.source != Source::Measure {
        Some(Violation::Failed)
    } else if in_worktree && !result.changed.is_empty() {
        Some(Violation::ChangedWorktree(result.changed.clone()))
    } else if !protected.is_empty() {
        Some(Violation::RewroteProtected(protected))
    } else {
        None
    }
}

/// Runs a claim's commands up to the first violation, then the rules on its tests. Also returns the commands' output,
/// for the auditor's receipts.
pub async fn run(runners: Runners<'_, '_>, facts: &Facts<'_>) -> Result<(Checked, Vec<Witness>)> {
    let Facts { requirements, checkpoint, base, .. } = facts;
    let protection = requirements.protection();
    let checks: Vec<Check> = requirements.checks().into_iter().chain(requirements.measure()).collect();
    let verdict = Verdict::Passed(Pass::new(&STEP, checkpoint));
    let mut checked = Checked { results: Vec::new(), tests: TestFindings::default(), verdict, reading: None };
    let mut witnesses = Vec::new();
    let runner = runners(&checkpoint.head, Purpose::Claim)?;
    let mut refusal = run_commands(&runner, facts, &checks, &mut checked, &mut witnesses).await?;
    if refusal.is_none() && !runner.is_stopped() {
        let changes = Changes::between(facts.repo, base, &checkpoint.head, facts.user_commits, &protection)?;
        let (results, baseline) = (&checked.results, facts.baseline);
        let passed =
            Passed { base, checks: &checks, results, baseline, changes: &changes, protection: &protection };
        match test_rules::apply(runners, &passed).await? {
            Ok(tests) => checked.tests = tests,
            Err(reason) => refusal = Some(reason),
        }
    }
    if let Some(reason) = refusal.or(runner.is_stopped().then(|| "the checks were stopped".to_owned())) {
        checked.verdict = Verdict::Refused(reason);
    }
    for result in checked.results.iter_mut().filter(|result| result.is_routine()) {
        result.output = text::tail(&result.output, ROUTINE_OUTPUT);
    }
    Ok((checked, witnesses))
}

/// The last part of the step, for a claim that has passed the rest. Returns the exam's result, which is not to be shown.
pub async fn sit_exam(
    runners: Runners<'_, '_>,
    facts: &Facts<'_>,
    exam: &Exam,
    checked: &mut Checked,
) -> Result<CheckResult> {
    let timeout = facts.requirements.goal.timeout.or(facts.requirements.check_limit);
    let result = exam::run(runners, &facts.checkpoint.head, false, exam, timeout).await?;
    if !exam::is_passed(exam, &result) {
        checked.verdict = Verdict::FailedExam;
    }
    Ok(result)
}

/// Returns why the claim is refused, if it is.
async fn run_commands(
    runner: &CheckRunner<'_>,
    facts: &Facts<'_>,
    checks: &[Check],
    checked: &mut Checked,
    witnesses: &mut Vec<Witness>,
) -> Result<Option<String>> {
    let Facts { requirements, checkpoint, .. } = facts;
    let protection = requirements.protection();
    let needs_setup = !runs_in_worktree(&requirements.goal, &requirements.plan.terms)
        || checks.iter().any(|check| !check.in_worktree);
    checked.results =
        match if needs_setup { runner.prepare().await } else { runner.check_out().map(|()| Vec::new()) } {
            Err(error) if error.kind == ErrorKind::Refused => return Ok(Some(error.to_string())),
            results => results?,
        };
    for result in &checked.results {
        if let Some(violation) = judge(result, false, &protection) {
            return explain(runner, result, &violation, false).map(Some);
        }
    }
    let first_recheck = checks.iter().find(|check| matches!(check.source, Source::Recheck(_)));
    let mut leftovers = first_recheck.map(|_| runner.watch_leftovers());
    for check in checks.iter().take_while(|_| !runner.is_stopped()) {
        if let Some(leftovers) = &mut leftovers
            && first_recheck == Some(check)
        {
            leftovers.set_aside().cannot("clean the review checkout")?;
        }
        let remembered =
            (check.source == Source::VerifyOnce).then(|| remembered_pass(facts.state_dir, checkpoint, check));
        let ran = match remembered.as_deref().and_then(private::load::<(CheckRun, Option<TestResults>)>) {
            Some((ran, tests)) => {
                CheckRun { result: CheckResult { tests: tests.map(Arc::new), ..ran.result }, ..ran }
            }
            None => runner.run(check).await?,
        };
        witnesses.push(Witness::new(&check.command, &ran.output));
        checked.results.push(ran.result.clone());
        if let Some(violation) = judge(&ran.result, check.in_worktree, &protection) {
            return explain(runner, &ran.result, &violation, check.in_worktree).map(Some);
        }
        if let Some(path) = remembered {
            private::save(&path, &(&ran, ran.result.tests.as_deref()))?;
        }
        if check.source == Source::Measure {
            let at_base = facts
                .baseline
                .iter()
                .find(|before| before.source == Source::Measure)
                .map(|before| before.exit);
            checked.reading = Some(reading::read(ran.result.exit, at_base, &ran.stdout, &ran.output));
        }
    }
    leftovers.map_or(Ok(()), |leftovers| leftovers.put_back()).cannot("restore the review checkout")?;
    Ok(None)
}

/// Where a `verify once` is kept once it has passed the whole of `judge`.
fn remembered_pass(state_dir: &Path, checkpoint: &Checkpoint, check: &Check) -> PathBuf {
    let Checkpoint { tree, contract, terms, .. } = checkpoint;
    state_dir.join("passes").join(text::sha256(format!("{tree} {contract} {terms} {}", check.command)))
}

/// The violation as the worker is told it.
fn explain(
    runner: &CheckRunner,
    result: &CheckResult,
    violation: &Violation,
    in_worktree: bool,
) -> Result<String> {
    if *violation != Violation::Failed {
        return Ok(format!("`{}` {violation}", result.command));
    }
    let mut lines = vec![result.failure()];
    if let Source::Recheck(id) = &result.source {
        lines.push(format!("This work breaks the done goal `{id}`."));
    }
    lines.push(if result.output.is_empty() {
        "It printed nothing.".to_owned()
    } else {
        result.output.clone()
    });
    lines.extend(hint(runner, result, in_worktree)?);
    Ok(lines.join("\n"))
}

/// What a person could do if the failure is not the code's.
pub(in crate::gate) fn hint(
    runner: &CheckRunner,
    failed: &CheckResult,
    in_worktree: bool,
) -> Result<Option<String>> {
    if failed.exit == Exit::TimedOut {
        let hint = "(If it needs more time, a person can give the goal a longer `timeout`, or raise `limits.check`.)";
        return Ok(Some(hint.to_owned()));
    }
    if in_worktree || failed.exit.success() {
        return Ok(None);
    }
    let lacking = match &runner.lacking()?[..] {
        [] => String::new(),
        ignored => format!(" It lacks these ignored paths: {}.", text::some_of(ignored)),
    };
    Ok(Some(format!(
        "(Checks run in a checkout of the commit alone.{lacking} If they need more, a person can add `setup`, `share` \
         or `checkout: worktree` to the plan.)"
    )))
}

/// Follows the command's name.
impl Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed => formatter.write_str("fails"),
            Self::RewroteProtected(paths) => {
                write!(
                    formatter,
                    "passed, but protected files changed while it ran: {}",
                    text::some_of(paths)
                )
            }
            Self::ChangedWorktree(paths) => {
                write!(
                    formatter,
                    "passed, but the checks changed tracked files in the worktree: {}",
                    text::some_of(paths)
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Goal, Terms};

    #[test]
    fn every_kind_of_command_is_held_to_the_same_rule() {
        let goal = Goal { protect: vec!["golden".to_owned()], ..Goal::default() };
        let protection = Protection::new(&goal, &Terms::default(), &[]);
        let sources = [
            Source::Setup,
            Source::Verify,
            Source::VerifyOnce,
            Source::Plan,
            Source::Recheck("a".into()),
            Source::Measure,
        ];
        for source in sources {
            let verdict = |code, changed: &[&str], in_worktree| {
                let changed = changed.iter().map(|path| path.to_string()).collect();
                let check =
                    Check { command: String::new(), source: source.clone(), in_worktree, timeout: None };
                let result =
                    CheckResult { changed, ..CheckResult::new(&check, Exit::Code(code), String::new()) };
                judge(&result, in_worktree, &protection)
            };
            assert_eq!(verdict(0, &["generated"], false), None);
            assert_eq!(verdict(1, &[], false), (source != Source::Measure).then_some(Violation::Failed));
            assert_eq!(
                verdict(0, &["a", "golden/a"], false),
                Some(Violation::RewroteProtected(vec!["golden/a".into()]))
            );
            assert_eq!(verdict(0, &["a"], true), Some(Violation::ChangedWorktree(vec!["a".into()])));
        }
    }
}
