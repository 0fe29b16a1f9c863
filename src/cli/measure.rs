//! Trying a loop's measure once, before any agent is paid.

use tokio_util::sync::CancellationToken;

use super::{Context, output};
use crate::config;
use crate::coordinator::{Signals, block_on};
use crate::error::{Error, Result};
use crate::plan::{Plan, Terms};
use crate::process::{self, Owner};
use crate::proof::{Bench, Check, CheckSignal, Observer, Source, reading};
use crate::store::{Ledger, Project};
use crate::text;

/// The reading that the command gives at HEAD, in a review checkout that `setup` has prepared.
pub fn try_measure(context: &Context, command: &str) -> Result<f64> {
    let (session, project) = (context.session()?, context.project()?);
    session.refuse_agents()?;
    let head = project.repo.head()?.ok_or_else(|| {
        Error::refused("there is no commit to measure").hint("commit the project, and try again")
    })?;
    let (terms, timeout) = (terms(project)?, project.settings()?.limits.check);
    // A run keeps its checkout to itself. With none at work, the trial warms that checkout for the loop.
    let turn = session.wait_for_turn()?;
    let cache = if turn.is_ok() { config::cache_dir()? } else { config::cache_dir()?.join("trials") };
    let owner = Owner::new(&format!("{}-trial-{}", project.worktree_key(), std::process::id()));
    let bench = Bench::open(&project.repo, &cache, &terms, owner.env())?;
    let check = Check {
        command: command.to_owned(),
        source: Source::Measure,
        in_worktree: terms.in_worktree,
        timeout,
    };
    block_on(async {
        let mut signals = Signals::listen()?;
        let result = tokio::select! {
            result = take_reading(project, &bench, &head, &terms, &check) => result,
            signal = signals.next() => Err(Error { hint: None, ..signal.error() }),
        };
        process::end(&owner.strays()).await;
        result
    })
}

/// The confirmed terms, or else those that the loop's confirmation is about to cover.
fn terms(project: &Project) -> Result<Terms> {
    Ok(match Ledger::load(project)? {
        Some(ledger) => ledger.plan.terms.clone(),
        None => Plan::parse(&project.read_plan().unwrap_or_default()).terms,
    })
}

async fn take_reading(
    project: &Project,
    bench: &Bench,
    head: &str,
    terms: &Terms,
    check: &Check,
) -> Result<f64> {
    let signal = |signal: CheckSignal| {
        if let CheckSignal::Started(check) = signal {
            output::note(&text::printable(&format!(
                "trying the {}: {}",
                check.source.label(),
                check.command
            )));
        }
    };
    let observer = Observer { stop: &CancellationToken::new(), signal: &signal };
    if !check.in_worktree {
        bench.checkout.update(&project.repo, head, &terms.share)?;
        let results = bench.set_up(&project.repo, head, terms, check.timeout, &observer).await?;
        if let Some(failed) = results.iter().find(|result| !result.passed()) {
            return Err(Error::refused(format!(
                "{}\n{}",
                failed.failure(),
                text::tail(&failed.output, 1000)
            ))
            .hint("mend it, or give the plan a `setup` that works"));
        }
    }
    let ran = bench.run(check, &observer).await?;
    reading::read(ran.result.exit, &ran.stdout, &ran.output).map_err(|why| {
        Error::usage(why).hint(
            "a measure ends its output with one number on a line of its own, and sees only committed files",
        )
    })
}
