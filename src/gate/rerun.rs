//! The commands of done goals, run again on a later commit.

use std::collections::HashMap;

use super::Protection;
use super::steps::checks::{self, Violation};
use crate::checks::{Check, CheckResult, CheckRunner, Source};
use crate::error::Result;

#[derive(Default)]
pub struct Rerun {
    /// Each command that ran, `setup` first, with the rule that it broke.
    pub results: Vec<(CheckResult, Option<Violation>)>,
    /// Each check's place in `results`, by its text and whether it runs in the worktree.
    places: HashMap<(String, bool), usize>,
}

impl Rerun {
    /// Equal commands run once, and a failure does not stop the rest.
    pub async fn of(runner: &CheckRunner<'_>, checks: &[Check], protection: &Protection) -> Result<Self> {
        let mut rerun = Self::default();
        if checks.iter().any(|check| !check.in_worktree) {
            for result in runner.prepare().await? {
                let violation = checks::judge(&result, false, protection);
                rerun.results.push((result, violation));
            }
        }
        if rerun.failed_setup().is_some() {
            return Ok(rerun);
        }
        for check in checks {
            if rerun.places.contains_key(&key(check)) || runner.is_stopped() {
                continue;
            }
            let result = runner.run(check).await?.result;
            let violation = checks::judge(&result, check.in_worktree, protection);
            rerun.places.insert(key(check), rerun.results.len());
            rerun.results.push((result, violation));
        }
        Ok(rerun)
    }

    /// How many commands ran, `setup` aside.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// Each command that broke a rule, with a line that says how.
    pub fn failures(&self) -> impl Iterator<Item = (&CheckResult, String)> {
        self.results.iter().filter_map(|(result, violation)| match violation.as_ref()? {
            Violation::Failed => Some((result, result.failure())),
            violation @ (Violation::RewroteProtected(_) | Violation::ChangedWorktree(_)) => {
                Some((result, format!("`{}` {violation}", result.command)))
            }
        })
    }

    pub fn failed_setup(&self) -> Option<String> {
        self.failures().find(|(result, _)| result.source == Source::Setup).map(|(_, line)| line)
    }

    /// Why this check does not hold, if it does not.
    pub fn fault(&self, check: &Check) -> Option<String> {
        let command = &check.command;
        match self.places.get(&key(check)).map(|place| &self.results[*place]) {
            Some((_, None)) => None,
            Some((result, Some(Violation::Failed))) => {
                Some(format!("`{command}` fails at HEAD ({})", result.ending()))
            }
            Some((_, Some(violation))) => Some(format!("`{command}` {violation}")),
            None => Some(format!("`{command}` was not run, since the setup failed")),
        }
    }
}

fn key(check: &Check) -> (String, bool) {
    (check.command.clone(), check.in_worktree)
}
