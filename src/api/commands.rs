//! Running a plan's commands outside a run, at HEAD.

use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Session, block_on};
use crate::checks::{
    self, Check, CheckResult, CheckRunner, CheckSignal, Observer, RunnerOptions, Source, reading,
};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::gate::Protection;
use crate::gate::rerun::Rerun;
use crate::plan::{Goal, Plan};
use crate::process::{self, Owner};
use crate::project::{Ledger, Project, secrets_of, trial_reading};
use crate::run::Signals;
use crate::{folder, text};

/// The reading that the command gives, before any agent is paid.
pub fn try_measure(session: &Session, command: &str, on_check: &dyn Fn(CheckSignal)) -> Result<f64> {
    let project = &session.project;
    session.refuse_agents()?;
    // The confirmed terms, or else those that the loop's confirmation is about to cover.
    let plan = match Ledger::load(project)? {
        Some(ledger) => ledger.plan,
        None => Rc::new(Plan::parse(&project.read_plan().unwrap_or_default())),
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
    let (project, terms) = (&session.project, &plan.terms);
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
    with_runner(&session.project, plan, folder, session.project.settings()?.limits.check, on_check, work)
}

/// In a checkout that holds nothing of any run or earlier rerun.
pub(super) fn rerun(
    project: &Project,
    plan: &Plan,
    checks: &[Check],
    protection: &Protection,
    on_check: &dyn Fn(CheckSignal),
) -> Result<Rerun> {
    let folder = checks::checkouts_folder()?.join("reruns");
    // Two reruns of one worktree share the folder, so they take turns.
    let turn = folder::make_private(&folder).and_then(|()| File::create(folder.join(project.worktree_key())));
    let _turn = turn.and_then(|turn| turn.lock().map(|()| turn)).cannot("lock the checkout")?;
    let limit = project.settings()?.limits.check;
    with_runner(project, Rc::new(plan.clone()), folder, limit, on_check, async |runner| {
        runner.empty()?;
        let rerun = Rerun::of(runner, checks, protection).await;
        runner.empty().and(rerun)
    })
}

fn with_runner<T>(
    project: &Project,
    plan: Rc<Plan>,
    folder: PathBuf,
    limit: Option<Duration>,
    on_check: &dyn Fn(CheckSignal),
    work: impl AsyncFnOnce(&CheckRunner) -> Result<T>,
) -> Result<T> {
    let head = project.repo.head()?;
    let head = head.ok_or_else(|| {
        Error::refused("there is no commit to measure").hint("commit the project, and try again")
    })?;
    let owner = Owner::new(&format!("{}-commands-{}", project.worktree_key(), std::process::id()));
    let options = RunnerOptions {
        repo: &project.repo,
        plan,
        folder,
        secrets: Rc::new(secrets_of(project)),
        owner: owner.env(),
        limit,
        is_paperwork: Box::new(|path| project.is_plan_or_term(path)),
        observer: Observer { stop: CancellationToken::new(), signal: Box::new(on_check) },
    };
    let runner = CheckRunner::open(options, &head)?;
    runner.checkout().trust_filters_as_in(&checks::checkouts_folder()?)?;
    block_on(async {
        let (mut signals, _ctrl_z) = (Signals::listen()?, process::suspend_on_ctrl_z(&owner));
        let result = tokio::select! {
            result = work(&runner) => result,
            signal = signals.next() => Err(Error { hint: None, ..signal.error() }),
        };
        process::end(&owner.strays()).await;
        result
    })
}
