//! The jobs that run the plan's commands: the baseline, the gate's checks, and the recheck of a plan that has closed.

use std::cell::Cell;
use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::{Context, repeats};
use crate::checks::{self, Check, CheckResult, CheckRunner, CheckSignal, Observer, RunnerOptions, Source};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::evidence::ExamState;
use crate::gate::baseline::{self, Start};
use crate::gate::receipts::Witness;
use crate::gate::rerun::Rerun;
use crate::gate::steps::checks::{self as step, Checked, Facts, Verdict};
use crate::gate::{Checkpoint, Protection, Purpose, Runners};
use crate::id::{CommitId, GoalId};
use crate::plan::Goal;
use crate::project::{ExamStore, StoredExam, Stores, WorktreeFingerprint, base, base_tests, trial_reading};
use crate::run::job::Done;
use crate::run::memory::Attempt;
use crate::store::EVIDENCE_FOLDER;
use crate::text;

/// What the last checks have left in the review checkout.
#[derive(Default)]
pub struct ReviewCheckout {
    /// The commit that it holds, set up and as its checks left it.
    pub prepared: Option<CommitId>,
    /// Their output, for receipts.
    pub witnesses: Rc<Vec<Witness>>,
    /// Their results if all passed, so that they need not run again after the exam is amended, or at the next goal's base.
    passed: Option<(Checkpoint, Checked)>,
}

/// For commands at this commit. Whatever it does, the checkout is no longer known to be prepared.
pub fn runner<'a>(
    context: &'a Context,
    commit: &CommitId,
    goal: Option<&'a GoalId>,
    purpose: Purpose,
    stop: &CancellationToken,
) -> Result<CheckRunner<'a>> {
    let Context { stores, reporter, .. } = context;
    context.checkout.borrow_mut().prepared = None;
    let is_hidden = matches!(purpose, Purpose::Exam { .. });
    let signal = move |signal: CheckSignal| match signal {
        CheckSignal::Started(check) => reporter.tool(None, &shown(&check.command, &check.source, purpose)),
        CheckSignal::Output(text) => reporter.output(None, if is_hidden { "" } else { text }),
        CheckSignal::Finished(result, took) => {
            let at_base = matches!(
                purpose,
                Purpose::Base | Purpose::NewTestsOnBaseCode | Purpose::Exam { at_base: true }
            );
            let result =
                CheckResult { command: shown(&result.command, &result.source, purpose), ..result.clone() };
            reporter.emit(goal, result.event(at_base, took));
        }
    };
    let options = RunnerOptions {
        repo: &stores.project.repo,
        plan: stores.ledger.get()?.plan.clone(),
        folder: checks::checkouts_folder()?,
        secrets: stores.secrets.get(),
        owner: context.processes.owner.env(),
        limit: stores.ledger.settings().limits.check,
        is_paperwork: Box::new(|path| stores.project.is_plan_or_term(path)),
        observer: Observer { stop: stop.clone(), signal: Box::new(signal) },
    };
    CheckRunner::open(options, commit)
}

pub async fn baseline(context: &Context, attempt: &Attempt, stop: &CancellationToken) -> Result<Done> {
    let (stores, id, base) = (&context.stores, &attempt.id, &attempt.base);
    let requirements = stores.requirements(id)?;
    let just_passed = match context.checkout.borrow().passed.clone() {
        Some((at, checked)) if at.terms == requirements.terms_digest => {
            let changed = stores.worktree.changed_paths(&at.head, base)?;
            changed.iter().all(|path| path.starts_with(EVIDENCE_FOLDER)).then_some(checked.results)
        }
        Some(_) | None => None,
    };
    let now = attempt.trace.fingerprint.as_ref();
    let start = Start {
        requirements: &requirements,
        is_worktree_at_base: now.is_some_and(|now| now.head == *base && now.dirty.is_empty()),
        is_empty_project: is_empty_project(stores, base)?,
        changed_while_queued: base::changed_while_queued(stores, &requirements.goal, base)?,
        just_passed: just_passed.as_deref(),
        earlier: attempt.findings.baseline.as_deref(),
    };
    let runner = runner(context, base, Some(id), Purpose::Base, stop)?;
    if !runner.not_installed().is_empty()
        && !checks::runs_in_worktree(&requirements.goal, &requirements.plan.terms)
    {
        let manifests = text::some_of(runner.not_installed());
        stores.notice(
            Some(id),
            format!("the checks run without what {manifests} names; a `setup` could install it"),
        );
    }
    let mut baseline = baseline::take(&runner, &start).await?;
    baseline.trial =
        requirements.measure().and_then(|measure| trial_reading::load(stores, &measure.command, base));
    context.processes.end_jobs().await;
    let mut fingerprint = None;
    if start.is_worktree_at_base && checks::runs_in_worktree(&requirements.goal, &requirements.plan.terms) {
        fingerprint = Some(after_commands_in_worktree(stores, base)?);
    }
    if stop.is_cancelled() {
        return Ok(Done::Nothing);
    }
    base_tests::save(&stores.project, id, &baseline.results)?;
    let exam = ExamStore::of(&stores.project, &requirements.goal, base)?.load().map(|stored| stored.state());
    Ok(Done::Baseline { baseline, fingerprint, exam })
}

pub async fn check(context: &Context, attempt: &Attempt, stop: &CancellationToken) -> Result<Done> {
    let Some(progress) = &attempt.gate else { return Ok(Done::Nothing) };
    let (stores, id, checkpoint) = (&context.stores, &attempt.id, progress.checkpoint());
    let (project, ledger, requirements) = (&stores.project, stores.ledger.get()?, stores.requirements(id)?);
    let facts = Facts {
        repo: &project.repo,
        requirements: &requirements,
        checkpoint,
        base: if attempt.is_loop {
            attempt.baseline_commit.as_ref().unwrap_or(&attempt.base)
        } else {
            &attempt.base
        },
        baseline: &base_tests::load(project, id, attempt.findings.baseline.as_deref().unwrap_or_default()),
        user_commits: ledger.user_commits(id),
        state_dir: &project.state_dir,
    };
    let last_run_on = Cell::new(Purpose::Base);
    let runners = |commit: &CommitId, purpose| {
        last_run_on.set(purpose);
        runner(context, commit, Some(id), purpose, stop)
    };
    let passed = context.checkout.borrow_mut().passed.take();
    let mut checked = match passed {
        Some((at, checked)) if at == *checkpoint => checked,
        Some(_) | None => {
            let (checked, witnesses) = step::run(&runners, &facts).await?;
            context.checkout.borrow_mut().witnesses = Rc::new(witnesses);
            checked
        }
    };
    let repeats =
        repeats::take(&runners, &facts, attempt, &mut checked, last_run_on.get() == Purpose::Claim).await?;
    let mut exam = attempt.findings.exam_state.clone();
    if matches!(checked.verdict, Verdict::Passed(_)) {
        if !checks::runs_in_worktree(&requirements.goal, &requirements.plan.terms) {
            context.checkout.borrow_mut().passed = Some((checkpoint.clone(), checked.clone()));
        }
        if matches!(exam, Some(ExamState::Written { .. } | ExamState::Passed { .. })) {
            exam = sit_exam(
                &ExamStore::of(project, &requirements.goal, &attempt.base)?,
                &runners,
                &facts,
                &mut checked,
            )
            .await?;
        }
    }
    context.processes.end_jobs().await;
    let mut fingerprint = None;
    if requirements.checks().iter().chain(&requirements.measure()).any(|check| check.in_worktree) {
        // A commit meanwhile is not the checks' doing, and the sign-off must still see it.
        fingerprint = Some(after_commands_in_worktree(stores, &attempt.base)?)
            .filter(|now| now.head == checkpoint.head);
    }
    if stop.is_cancelled() {
        return Ok(Done::Nothing);
    }
    if last_run_on.get() == Purpose::Claim {
        context.checkout.borrow_mut().prepared = Some(checkpoint.head.clone());
    }
    let has_changed_a_file = !stores.worktree.changed_paths(&attempt.base, &checkpoint.head)?.is_empty();
    Ok(Done::Checked { checked: Box::new(checked), fingerprint, has_changed_a_file, repeats, exam })
}

/// Returns what has become of the exam: `None` if it is no longer there, and then the claim has not passed.
async fn sit_exam(
    store: &ExamStore,
    runners: Runners<'_, '_>,
    facts: &Facts<'_>,
    checked: &mut Checked,
) -> Result<Option<ExamState>> {
    let Some(StoredExam { exam: Ok(exam), .. }) = store.load() else {
        checked.verdict = Verdict::FailedExam;
        return Ok(None);
    };
    let result = step::sit_exam(runners, facts, &exam, checked).await?;
    let (interface, tests) = (exam.interface.clone(), result.tests.as_ref().map(|tests| tests.counts.passed));
    store.save(&StoredExam { exam: Ok(exam), result: Some(result) })?;
    let has_failed = checked.verdict == Verdict::FailedExam;
    Ok(Some(if has_failed {
        ExamState::Written { interface }
    } else {
        ExamState::Passed { interface, tests }
    }))
}

pub async fn recheck(context: &Context, stop: &CancellationToken) -> Result<Done> {
    let (stores, ledger) = (&context.stores, context.stores.ledger.get()?);
    let Some(head) = stores.project.repo.head()? else { return Ok(Done::Rechecked(None)) };
    let (done, nobody, terms) =
        (ledger.done_goals(&stores.plan.lapsed()), Goal::default(), &ledger.plan.terms);
    let mut checks = Check::for_gate(&nobody, terms, &done, stores.ledger.settings().limits.check);
    checks.retain(|check| {
        check.source != Source::Plan || done.iter().any(|goal| goal.verifies(&check.command))
    });
    stores.notice(None, "no goal is open, so all the done ones are rechecked".to_owned());
    let runner = runner(context, &head, None, Purpose::Claim, stop)?;
    let rerun = Rerun::of(&runner, &checks, &Protection::new(&nobody, terms, &done)).await?;
    context.processes.end_jobs().await;
    if checks.iter().any(|check| check.in_worktree) {
        stores.worktree.excuse_litter_of_checks()?;
    }
    if stop.is_cancelled() {
        return Ok(Done::Nothing);
    }
    let failures: Vec<String> = rerun.failures().map(|(_, line)| line).collect();
    if failures.is_empty() {
        stores.ledger.update(|record| record.recheck_due = false)?;
        return Ok(Done::Rechecked(None));
    }
    let broken = Error::refused(format!("a done goal no longer holds: {}", text::some_of(&failures)))
        .hint("mend the code, or do the goal again with `glla goals reopen`; `glla verify --rerun` shows the output");
    (stores.emit)(None, Event::Attention { message: broken.to_string() });
    Ok(Done::Rechecked(Some(broken)))
}

/// A command as the run's progress and its journal name it.
fn shown(command: &str, source: &Source, purpose: Purpose) -> String {
    match purpose {
        _ if *source == Source::Setup => command.to_owned(),
        Purpose::Claim | Purpose::Base => command.to_owned(),
        Purpose::BaseTestsOnNewCode => format!("{command} # with the base's tests"),
        Purpose::NewTestsOnBaseCode => format!("{command} # with the new tests"),
        Purpose::Exam { .. } => "the exam".to_owned(),
    }
}

fn after_commands_in_worktree(stores: &Stores, base: &CommitId) -> Result<WorktreeFingerprint> {
    stores.worktree.fingerprint(&stores.worktree.excuse_litter_of_checks()?, base)
}

fn is_empty_project(stores: &Stores, commit: &CommitId) -> Result<bool> {
    let is_boilerplate = |path: &str| {
        [".git", ".glla/", "readme", "licen"].iter().any(|start| path.to_lowercase().starts_with(start))
    };
    let files = stores.project.repo.files(commit, "")?;
    Ok(files.iter().all(|(path, _)| stores.project.is_plan_or_term(path) || is_boilerplate(path)))
}
