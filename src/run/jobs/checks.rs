//! The jobs that run the plan's commands: the baseline, the gate's checks, and the recheck of a plan that has closed.

use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::Context;
use crate::checks::{self, Check, CheckResult, CheckRunner, CheckSignal, Observer, RunnerOptions, Source};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::gate::baseline::{self, Start};
use crate::gate::receipts::Witness;
use crate::gate::rerun::Rerun;
use crate::gate::steps::checks as step;
use crate::gate::{Checkpoint, Protection};
use crate::id::{CommitId, GoalId};
use crate::plan::Goal;
use crate::project::{Stores, WorktreeFingerprint, base};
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
    /// Their results if all passed, which spare the next goal's baseline a second run of the plan's checks.
    passed: Option<(Checkpoint, Vec<CheckResult>)>,
}

/// For commands at this commit. Whatever it does, the checkout is no longer known to be prepared.
pub fn runner<'a>(
    context: &'a Context,
    commit: &CommitId,
    goal: Option<&'a GoalId>,
    at_base: bool,
    stop: &CancellationToken,
) -> Result<CheckRunner<'a>> {
    let Context { stores, reporter, .. } = context;
    context.checkout.borrow_mut().prepared = None;
    let signal = move |signal: CheckSignal| match signal {
        CheckSignal::Started(check) => reporter.tool(None, &check.command),
        CheckSignal::Output(text) => reporter.output(None, text),
        CheckSignal::Finished(result, took) => reporter.emit(goal, result.event(at_base, took)),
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
        Some((at, results)) if at.terms == requirements.terms_digest => {
            let changed = stores.worktree.changed_paths(&at.head, base)?;
            changed.iter().all(|path| path.starts_with(EVIDENCE_FOLDER)).then_some(results)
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
    let runner = runner(context, base, Some(id), true, stop)?;
    if !runner.not_installed().is_empty()
        && !checks::runs_in_worktree(&requirements.goal, &requirements.plan.terms)
    {
        let manifests = text::some_of(runner.not_installed());
        stores.notice(
            Some(id),
            format!("the checks run without what {manifests} names; a `setup` could install it"),
        );
    }
    let baseline = baseline::take(&runner, &start).await?;
    context.processes.end_jobs().await;
    let mut fingerprint = None;
    if start.is_worktree_at_base && checks::runs_in_worktree(&requirements.goal, &requirements.plan.terms) {
        fingerprint = Some(after_commands_in_worktree(stores, base)?);
    }
    Ok(if stop.is_cancelled() { Done::Nothing } else { Done::Baseline(baseline, fingerprint) })
}

pub async fn check(context: &Context, attempt: &Attempt, stop: &CancellationToken) -> Result<Done> {
    let Some(progress) = &attempt.gate else { return Ok(Done::Nothing) };
    let (stores, checkpoint) = (&context.stores, progress.checkpoint());
    let requirements = stores.requirements(&attempt.id)?;
    let runner = runner(context, &checkpoint.head, Some(&attempt.id), false, stop)?;
    let (checked, witnesses) =
        step::run(&runner, &requirements, checkpoint, &attempt.findings, &stores.project.state_dir).await?;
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
    let has_passed = checked.verdict.is_ok();
    let ran_in_checkout = !checks::runs_in_worktree(&requirements.goal, &requirements.plan.terms);
    context.checkout.replace(ReviewCheckout {
        prepared: has_passed.then(|| checkpoint.head.clone()),
        witnesses: Rc::new(witnesses),
        passed: (has_passed && ran_in_checkout).then(|| (checkpoint.clone(), checked.results.clone())),
    });
    let has_changed_a_file = !stores.worktree.changed_paths(&attempt.base, &checkpoint.head)?.is_empty();
    Ok(Done::Checked { checked, fingerprint, has_changed_a_file })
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
    let runner = runner(context, &head, None, false, stop)?;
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
