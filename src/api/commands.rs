//! Running a plan's commands outside a run.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::{Session, block_on};
use crate::checks::worktree::WorktreeSetup;
use crate::checks::{
    self, Check, CheckResult, CheckRunner, CheckSignal, Observer, RunnerOptions, Source, reading,
};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::gate::Protection;
use crate::gate::rerun::Rerun;
use crate::id::CommitId;
use crate::plan::{Goal, Plan};
use crate::process::{self, Owner};
use crate::project::{Ledger, Project, secrets_of, trial_reading};
use crate::repo::Patience;
use crate::run::Signals;
use crate::{folder, text};

/// The reading that the command gives, before any agent is paid.
pub fn try_measure(session: &Session, command: &str, on_check: &dyn Fn(CheckSignal)) -> Result<f64> {
    let project = &session.project;
    session.refuse_agents()?;
    // The confirmed terms, or else those that the loop's confirmation is about to cover.
    let plan = match Ledger::load(project)? {
        Some(ledger) => ledger.plan,
        None => {
            let mut plan = Plan::parse(&project.read_plan().unwrap_or_default());
            plan.terms = project.term_files()?.complete(&plan.terms);
            Rc::new(plan)
        }
    };
    let limit = project.settings()?.limits.check;
    let check = Check::of(&Goal::default(), &plan.terms, command, Source::Measure, limit);
    let value = with_trial_runner(session, plan, on_check, async |runner| {
        if !check.in_worktree
            && let Some(failed) = runner.prepare().await?.iter().find(|result| !result.passed())
        {
            return Err(Error::refused(format!(
                "{}\n{}",
                failed.failure(),
                text::tail(&failed.output, 1000)
            ))
            .hint("mend it, or give the plan a `setup` that works"));
        }
        let ran = runner.run(&check).await?;
        reading::read(ran.result.exit, None, &ran.stdout, &ran.output).map_err(|why| {
            Error::usage(why).hint("a measure ends its output with one number on a line of its own, and sees only committed files")
        })
    })?;
    trial_reading::save(project, command, value);
    Ok(value)
}

/// Runs a draft's `setup` and `checks` as a goal's start would, and returns what failed.
pub fn try_terms(session: &Session, plan: &Plan, on_check: &dyn Fn(CheckSignal)) -> Result<Vec<String>> {
    let (project, mut plan) = (&session.project, plan.clone());
    plan.terms = project.term_files()?.complete(&plan.terms);
    let terms = &plan.terms;
    session.refuse_agents()?;
    let is_confirmed = Ledger::load(project)?.is_some_and(|ledger| ledger.plan.terms == *terms);
    // Nothing that is unconfirmed runs among the person's own files.
    if is_confirmed || terms.in_worktree || project.repo.head()?.is_none() {
        return Ok(Vec::new());
    }
    let checks = Check::for_gate(&Goal::default(), terms, &[], project.settings()?.limits.check);
    with_trial_runner(session, Rc::new(plan.clone()), on_check, async |runner| {
        let mut results = match runner.prepare().await {
            Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::Usage) => {
                return Ok(vec![error.to_string()]);
            }
            results => results?,
        };
        if results.iter().all(CheckResult::passed) {
            for check in &checks {
                results.push(runner.run(check).await?.result);
            }
        }
        let failures = results.iter().filter(|result| !result.passed());
        Ok(failures
            .map(|result| {
                format!("{} in a fresh checkout: {}", result.failure(), text::tail(&result.output, 1000))
            })
            .collect())
    })
}

fn with_trial_runner<T>(
    session: &Session,
    plan: Rc<Plan>,
    on_check: &dyn Fn(CheckSignal),
    work: impl AsyncFnOnce(&CheckRunner) -> Result<T>,
) -> Result<T> {
    // A run keeps its checkout to itself. With none at work, the trial warms that checkout for the next.
    let turn = session.wait_for_turn()?;
    let folder =
        if turn.is_ok() { checks::checkouts_folder()? } else { checks::checkouts_folder()?.join("trials") };
    with_runner(&session.project, &head(&session.project)?, plan, folder, on_check, work)
}

/// In a checkout that holds nothing of any run or earlier rerun.
pub(super) fn rerun(
    project: &Project,
    commit: &CommitId,
    plan: &Plan,
    checks: &[Check],
    protection: &Protection,
    on_check: &dyn Fn(CheckSignal),
) -> Result<Rerun> {
    let folder = checks::checkouts_folder()?.join("reruns");
    // Two reruns of one worktree share the folder, so they take turns.
    let turn = folder::make_private(&folder).and_then(|()| File::create(folder.join(project.worktree_key())));
    let _turn = turn.and_then(|turn| turn.lock().map(|()| turn)).cannot("lock the checkout")?;
    with_runner(project, commit, Rc::new(plan.clone()), folder, on_check, async |runner| {
        runner.empty()?;
        let rerun = Rerun::of(runner, checks, protection).await;
        runner.empty().and(rerun)
    })
}

/// Runs the plan's `setup` in a run's own worktree. Returns the command that failed, if one did.
pub(super) fn set_up_worktree(
    project: &Project,
    origin: &Path,
    plan: &Plan,
    on_check: &dyn Fn(CheckSignal),
) -> Result<Option<CheckResult>> {
    let owner = owner(project);
    let setup = WorktreeSetup {
        repo: &project.repo,
        origin,
        secrets: &secrets_of(project),
        owner: owner.env(),
        limit: project.settings()?.limits.check,
        observer: Observer { stop: CancellationToken::new(), signal: Box::new(on_check) },
    };
    until_signal(&owner, setup.run(plan))
}

pub(super) fn head(project: &Project) -> Result<CommitId> {
    let head = project.repo.head()?;
    head.ok_or_else(|| {
        Error::refused("there is no commit to measure").hint("commit the project, and try again")
    })
}

fn owner(project: &Project) -> Owner {
    Owner::new(&format!("{}-commands-{}", project.worktree_key(), std::process::id()))
}

fn with_runner<T>(
    project: &Project,
    commit: &CommitId,
    plan: Rc<Plan>,
    folder: PathBuf,
    on_check: &dyn Fn(CheckSignal),
    work: impl AsyncFnOnce(&CheckRunner) -> Result<T>,
) -> Result<T> {
    let owner = owner(project);
    let options = RunnerOptions {
        repo: &project.repo,
        plan,
        folder,
        secrets: Rc::new(secrets_of(project)),
        owner: owner.env(),
        limit: project.settings()?.limits.check,
        is_paperwork: Box::new(|path| project.is_plan_or_term(path)),
        observer: Observer { stop: CancellationToken::new(), signal: Box::new(on_check) },
    };
    let _patience = Patience::set(options.limit, None, Box::new(drop));
    let runner = CheckRunner::open(options, commit)?;
    runner.checkout().trust_filters_as_in(&checks::checkouts_folder()?)?;
    until_signal(&owner, work(&runner))
}

/// Whichever way the work ends, so do its processes.
fn until_signal<T>(owner: &Owner, work: impl Future<Output = Result<T>>) -> Result<T> {
    block_on(async {
        let (mut signals, _ctrl_z) = (Signals::listen()?, process::suspend_on_ctrl_z(owner));
        let result = tokio::select! {
            result = work => result,
            signal = signals.next() => Err(Error { hint: None, ..signal.error() }),
        };
        process::end(&owner.strays()).await;
        result
    })
}
