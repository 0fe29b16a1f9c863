//! `verify --rerun`: commands at HEAD, in a checkout that no run has touched.

use std::collections::HashMap;
use std::fs::File;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::cli::output;
use crate::config;
use crate::coordinator::{Signals, block_on};
use crate::error::{Context, Error, Result};
use crate::event::{Event, Stamped};
use crate::plan::Terms;
use crate::process::{self, Owner};
use crate::proof::{Bench, Check, CheckResult, CheckSignal, Observer};
use crate::store::Project;

#[derive(Default)]
pub struct Rerun {
    results: Vec<CheckResult>,
    /// Each command's place in `results`, by its text and whether it runs in the worktree.
    places: HashMap<(String, bool), usize>,
}

impl Rerun {
    /// Equal commands run once, and a failure does not stop the rest.
    pub fn of(project: &Project, terms: &Terms, checks: &[&Check], limit: Option<Duration>) -> Result<Self> {
        let (repo, cache) = (&project.repo, config::cache_dir()?.join("reruns"));
        let head = repo.head()?.unwrap_or_default();
        let owner = Owner::new(&format!("{}-rerun-{}", project.worktree_key(), std::process::id()));
        let bench = Bench::open(repo, &cache, terms, owner.env())?;
        // Two reruns of one worktree share the checkout, so they take turns.
        let turn = File::create(cache.join(project.worktree_key())).cannot("lock the checkout")?;
        turn.lock().cannot("lock the checkout")?;
        let observer = Observer { stop: &CancellationToken::new(), signal: &show };
        let work = async {
            let mut rerun = Self::default();
            if checks.iter().any(|check| !check.in_worktree) {
                bench.checkout.update(repo, &head, &terms.share)?;
                rerun.results = bench.set_up(repo, &head, terms, limit, &observer).await?;
            }
            if rerun.failures().next().is_some() {
                return Ok(rerun);
            }
            for check in checks {
                if !rerun.places.contains_key(&key(check)) {
                    rerun.places.insert(key(check), rerun.results.len());
                    rerun.results.push(bench.run(check, &observer).await?.result);
                }
            }
            Ok(rerun)
        };
        block_on(async {
            let mut signals = Signals::listen()?;
            let result = tokio::select! {
                result = work => result,
                signal = signals.next() => Err(Error { hint: None, ..signal.error() }),
            };
            process::end(&owner.strays()).await;
            result
        })
    }

    /// How many commands ran, `setup` aside.
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| !result.passed())
    }

    /// Why this check does not hold, if it does not.
    pub fn fault(&self, check: &Check) -> Option<String> {
        match self.places.get(&key(check)).map(|place| &self.results[*place]) {
            Some(result) if result.passed() => None,
            Some(result) => Some(format!("`{}` fails at HEAD ({})", check.command, result.exit)),
            None => Some(format!("`{}` was not run, since the setup failed", check.command)),
        }
    }

    pub fn json(&self) -> Vec<Value> {
        let one = |result: &CheckResult| {
            json!({
                "command": result.command, "kind": result.source.label(), "exit": result.exit.to_string(),
                "passed": result.passed(), "output": result.output,
            })
        };
        self.results.iter().map(one).collect()
    }
}

fn key(check: &Check) -> (String, bool) {
    (check.command.clone(), check.in_worktree)
}

fn show(signal: CheckSignal) {
    if let CheckSignal::Finished(result, took) = signal {
        let (command, exit, passed) = (result.command.clone(), result.exit.to_string(), result.passed());
        let seconds = took.as_secs_f64();
        output::progress(&Stamped::now(
            None,
            Event::CheckRan { command, exit, passed, at_base: false, seconds },
        ));
    }
}
