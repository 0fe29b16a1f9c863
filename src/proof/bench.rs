//! Running commands on exactly one commit, in the review checkout.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::environment::Environment;
use super::{Check, CheckResult, Secrets, Source, setup};
use crate::error::{Context, Result};
use crate::plan::Terms;
use crate::process::{self, Launch};
use crate::repo::{Checkout, Repo};
use crate::text;

const SHOWN_START: usize = 1500;
const SHOWN_END: usize = 4500;

pub struct Bench {
    pub checkout: Checkout,
    pub secrets: Secrets,
    worktree: PathBuf,
    environment: Environment,
    /// Marks every command as ours, wherever it runs.
    marks: Vec<(OsString, OsString)>,
}

/// How a caller follows the commands, and stops them.
pub struct Observer<'a> {
    pub stop: &'a CancellationToken,
    pub signal: &'a dyn Fn(CheckSignal),
}

pub enum CheckSignal<'a> {
    Started(&'a Check),
    Output(&'a str),
    Finished(&'a CheckResult, Duration),
}

pub struct Ran {
    pub result: CheckResult,
    /// More of the output than the result keeps, for matching receipts.
    pub output: String,
    pub stdout: String,
}

impl Bench {
    pub fn open(repo: &Repo, cache_dir: &Path, terms: &Terms, owner: (OsString, OsString)) -> Result<Self> {
        let checkout = Checkout::open(repo, cache_dir)?;
        let worktree = repo.root().to_owned();
        Ok(Self {
            environment: Environment::of_checkout(checkout.path(), &worktree),
            secrets: Secrets::gather(&worktree, &terms.share),
            marks: vec![
                owner,
                ("GLLA_ROLE".into(), "check".into()),
                ("GLLA_WORKTREE".into(), worktree.clone().into()),
            ],
            checkout,
            worktree,
        })
    }

    /// The variables to set and to unset for anything that runs in the checkout.
    pub fn environment(&self) -> (Vec<(OsString, OsString)>, Vec<OsString>) {
        (self.environment.set.clone(), self.environment.unset.clone())
    }

    /// Runs the plan's `setup`, or else the inferred one, in the checkout as it is. Stops at a failure.
    pub async fn set_up(
        &self,
        repo: &Repo,
        commit: &str,
        terms: &Terms,
        timeout: Option<Duration>,
        observer: &Observer<'_>,
    ) -> Result<Vec<CheckResult>> {
        let check = |command: &str| Check {
            command: command.to_owned(),
            source: Source::Setup,
            in_worktree: false,
            timeout,
        };
        let mut commands: Vec<(Check, Option<(PathBuf, String)>)> =
            terms.setup.iter().map(|command| (check(command), None)).collect();
        if commands.is_empty() {
            for inferred in setup::infer(repo, commit)? {
                let stamp = self.checkout.note(&format!("setup-{}", text::key(inferred.command)));
                let is_installed =
                    inferred.product.is_none_or(|folder| self.checkout.path().join(folder).is_dir());
                let is_current =
                    inferred.stamp.is_some() && fs::read_to_string(&stamp).ok() == inferred.stamp;
                if !is_installed || !is_current {
                    fs::remove_file(&stamp).ok();
                    commands.push((check(inferred.command), Some(stamp).zip(inferred.stamp)));
                }
            }
        }
        let mut results = Vec::new();
        for (check, stamp) in commands {
            let result = self.run(&check, observer).await?.result;
            let passed = result.passed();
            results.push(result);
            if !passed {
                break;
            }
            if let Some((path, stamp)) = stamp {
                fs::write(path, stamp).cannot("write to the review checkout")?;
            }
        }
        Ok(results)
    }

    pub async fn run(&self, check: &Check, observer: &Observer<'_>) -> Result<Ran> {
        let mut launch = if check.in_worktree {
            Launch::shell(&check.command, &self.worktree)
        } else {
            let (env, unset) = self.environment();
            Launch { env, unset, ..Launch::shell(&check.command, self.checkout.path()) }
        };
        launch.env.extend(self.marks.clone());
        (observer.signal)(CheckSignal::Started(check));
        let mut on_output = |text: &str| (observer.signal)(CheckSignal::Output(text));
        let finished = process::run(&launch, check.timeout, observer.stop, &mut on_output).await?;
        let output = self.secrets.mask(&text::printable(&finished.output));
        let (command, source) = (check.command.clone(), check.source.clone());
        let result = CheckResult { command, source, exit: finished.exit, output: trimmed(output.trim_end()) };
        (observer.signal)(CheckSignal::Finished(&result, finished.duration));
        Ok(Ran { result, output, stdout: finished.stdout })
    }
}

/// A compiler's first error is at the start, and a test runner's summary at the end.
fn trimmed(output: &str) -> String {
    if output.chars().count() <= SHOWN_START + SHOWN_END {
        return output.to_owned();
    }
    format!("{}\n[output trimmed]\n{}", text::head(output, SHOWN_START), text::tail(output, SHOWN_END))
}
