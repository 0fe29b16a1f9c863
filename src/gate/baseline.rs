//! The plan's commands at a goal's base, and whether an agent may be paid to start from there.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;

use super::Requirements;
use super::steps::checks::hint;
use crate::checks::{Check, CheckResult, CheckRun, CheckRunner, Source, reading, runs_in_worktree};
use crate::error::Result;
use crate::text;

/// How shells and interpreters say that something is not installed.
static NOT_INSTALLED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(command |: )not found|Cannot find (module|package) '[^./]|No module named|LoadError|vendor/autoload").ok()
});

/// What is known before anything has run.
pub struct Start<'a> {
    pub requirements: &'a Requirements,
    /// Whether the worktree is exactly the base, so that commands which run there can be tried.
    pub is_worktree_at_base: bool,
    /// Whether there is no code yet that a check could pass on.
    pub is_empty_project: bool,
    /// The files that the goal protects, and that changed while it waited behind other goals.
    pub changed_while_queued: Vec<String>,
    /// The results of the last claim's checks, if they passed on the same code and terms.
    pub just_passed: Option<&'a [CheckResult]>,
    /// This goal's last baseline. A person has seen what failed in it.
    pub earlier: Option<&'a [CheckResult]>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Baseline {
    pub results: Vec<CheckResult>,
    pub changed_while_queued: Vec<String>,
    pub terms_digest: String,
    pub reading: Option<f64>,
    /// What the measure read on the same files when it was tried, before the loop was confirmed.
    pub trial: Option<f64>,
    /// Why the goal must not start.
    pub refusal: Option<String>,
}

#[derive(Debug, PartialEq)]
enum Violation<'a> {
    Broken(&'a CheckResult),
    NotInstalled(&'a CheckResult, &'a [String]),
    PassesWithChangedFiles(&'a [String]),
}

pub async fn take(runner: &CheckRunner<'_>, start: &Start<'_>) -> Result<Baseline> {
    let Requirements { goal, plan, check_limit, terms_digest, .. } = start.requirements;
    let mut baseline = Baseline {
        changed_while_queued: start.changed_while_queued.clone(),
        terms_digest: terms_digest.clone(),
        ..Baseline::default()
    };
    let mut checks = Vec::new();
    for check in
        Check::for_gate(goal, &plan.terms, &[], *check_limit).into_iter().chain(start.requirements.measure())
    {
        let passed = start.just_passed.into_iter().flatten().find(|result| result.command == check.command);
        match (passed, &check.source) {
            (Some(passed), Source::Plan) => {
                baseline.results.push(CheckResult { source: Source::Plan, ..passed.clone() })
            }
            (_, Source::VerifyOnce) => {}
            _ if check.in_worktree && !start.is_worktree_at_base => {}
            _ => checks.push(check),
        }
    }
    let needs_checkout = checks.iter().any(|check| !check.in_worktree);
    if needs_checkout || (start.just_passed.is_none() && !runs_in_worktree(goal, &plan.terms)) {
        let mut setup = runner.prepare().await?;
        if !setup.iter().all(CheckResult::passed) && is_worth_another_try(start, runner) {
            setup = runner.prepare().await?;
        }
        baseline.results.extend(setup);
    }
    let is_set_up = baseline.results.iter().all(CheckResult::passed);
    for check in checks.iter().filter(|check| is_set_up || check.source == Source::Measure) {
        if runner.is_stopped() {
            break;
        }
        let read = |ran: &CheckRun| reading::read(ran.result.exit, None, &ran.stdout, &ran.output);
        let mut ran = runner.run(check).await?;
        let has_failed =
            if check.source == Source::Measure { read(&ran).is_err() } else { !ran.result.passed() };
        if has_failed && check.source != Source::Verify && is_worth_another_try(start, runner) {
            tracing::info!(command = check.command, "it failed at the base, and may be flaky");
            ran = runner.run(check).await?;
        }
        if check.source == Source::Measure {
            match read(&ran) {
                Ok(value) => baseline.reading = Some(value),
                Err(why) => baseline.refusal = Some(format!("broken measure: {why}")),
            }
        }
        baseline.results.push(ran.result);
    }
    if let Some(violation) = judge(start, &baseline.results, runner.not_installed()) {
        let mut reason = violation.to_string();
        if let Violation::Broken(result) = violation {
            reason.extend(hint(runner, result, !needs_checkout)?.map(|hint| format!(" {hint}")));
            reason.push_str(" Resuming makes mending it part of the work.");
        }
        baseline.refusal = Some(reason);
    }
    Ok(baseline)
}

fn is_worth_another_try(start: &Start, runner: &CheckRunner) -> bool {
    !start.is_empty_project && !runner.is_stopped()
}

/// `not_installed` are the manifests for which glla has no setup.
fn judge<'a>(
    start: &'a Start,
    results: &'a [CheckResult],
    not_installed: &'a [String],
) -> Option<Violation<'a>> {
    let is_news = |result: &&CheckResult| {
        !start
            .earlier
            .into_iter()
            .flatten()
            .any(|earlier| earlier.command == result.command && !earlier.passed())
    };
    let mut failures =
        results.iter().filter(|result| !result.passed() && result.source != Source::Measure).filter(is_news);
    let lacks_install =
        |result: &&CheckResult| NOT_INSTALLED.as_ref().is_some_and(|words| words.is_match(&result.output));
    if let Some(result) = failures.clone().find(lacks_install)
        && !not_installed.is_empty()
    {
        return Some(Violation::NotInstalled(result, not_installed));
    }
    let is_own = |result: &CheckResult| start.requirements.goal.verifies(&result.command);
    if let Some(broken) = failures.find(|result| !is_own(result))
        && !start.is_empty_project
    {
        return Some(Violation::Broken(broken));
    }
    let own: Vec<&CheckResult> = results.iter().filter(|result| result.source == Source::Verify).collect();
    let passes = !own.is_empty() && own.iter().all(|result| result.passed());
    let is_suspect = passes && !start.changed_while_queued.is_empty() && start.earlier.is_none();
    is_suspect.then_some(Violation::PassesWithChangedFiles(&start.changed_while_queued))
}

impl Display for Violation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let output = |result: &CheckResult| text::one_line(&text::tail(&result.output, 400), 400);
        match self {
            Self::Broken(result) => {
                write!(formatter, "before any work, {}: {}", result.failure(), output(result))
            }
            Self::NotInstalled(result, manifests) => write!(
                formatter,
                "glla cannot tell how to install what {} names, and {}: {} Commit a lock file or give the plan a \
                 `setup`, and resume.",
                text::some_of(manifests),
                result.failure(),
                output(result)
            ),
            Self::PassesWithChangedFiles(paths) => write!(
                formatter,
                "its `verify` passes before any work, and files that it protects changed while it was queued: {}. \
                 Look at them, and resume if they still test the goal.",
                text::some_of(paths)
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::config::Recheck;
    use crate::plan::Plan;
    use crate::process::Exit;

    fn result(command: &str, source: Source, code: i32, output: &str) -> CheckResult {
        let check = Check { command: command.into(), source, in_worktree: false, timeout: None };
        CheckResult::new(&check, Exit::Code(code), output.into())
    }

    #[test]
    fn a_goal_starts_unless_its_base_would_waste_an_agents_work() {
        let plan = Rc::new(Plan::parse("- [ ] goal: a\n  - verify: `own`\n"));
        let requirements = Requirements {
            goal: plan.goals[0].clone(),
            plan,
            term_files: Default::default(),
            terms_digest: String::new(),
            done: Vec::new(),
            closes_plan: true,
            recheck: Recheck::All,
            check_limit: None,
        };
        let start = || Start {
            requirements: &requirements,
            is_worktree_at_base: true,
            is_empty_project: false,
            changed_while_queued: Vec::new(),
            just_passed: None,
            earlier: None,
        };
        let failing = [result("own", Source::Verify, 127, "sh: jest: not found")];
        assert_eq!(judge(&start(), &failing, &[]), None);
        assert!(matches!(
            judge(&start(), &failing, &["package.json".into()]),
            Some(Violation::NotInstalled(..))
        ));

        let broken = [result("lint", Source::Plan, 1, "")];
        assert_eq!(judge(&start(), &broken, &[]), Some(Violation::Broken(&broken[0])));
        assert_eq!(judge(&Start { is_empty_project: true, ..start() }, &broken, &[]), None);
        assert_eq!(judge(&Start { earlier: Some(&broken), ..start() }, &broken, &[]), None);

        let (passing, changed) = ([result("own", Source::Verify, 0, "")], vec!["test.sh".to_owned()]);
        assert_eq!(judge(&start(), &passing, &[]), None);
        let tampered = Start { changed_while_queued: changed.clone(), ..start() };
        assert_eq!(judge(&tampered, &passing, &[]), Some(Violation::PassesWithChangedFiles(&changed)));
        assert_eq!(judge(&tampered, &failing, &[]), None);
    }
}
