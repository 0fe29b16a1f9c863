//! Running commands on exactly one commit.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::check::{Check, CheckResult, Source};
use super::environment::{self, Environment};
use super::installed::Installed;
use super::leftovers::Leftovers;
use super::setup::{self, Setup};
use super::shell::{self, Endless};
use super::{cargo, pipes, python};
use crate::error::{Context, Result};
use crate::file::Scratch;
use crate::id::CommitId;
use crate::plan::{Globs, Plan};
use crate::process::{self, Finished, Launch};
use crate::repo::{Checkout, How, Keep, Repo};
use crate::secrets::Secrets;
use crate::test_results::{Collector, Recorders, TestResults};
use crate::text;

const SHOWN_START: usize = 1500;
const SHOWN_END: usize = 4500;
const RAN_AGAIN: &str =
    "[glla: a pipe's input did not end, so this is a second run, in which it is cut off]\n";

pub struct RunnerOptions<'a> {
    pub repo: &'a Repo,
    pub plan: Rc<Plan>,
    /// Holds the review checkout.
    pub folder: PathBuf,
    pub secrets: Rc<Secrets>,
    /// The variable that marks every command as ours.
    pub owner: (OsString, OsString),
    /// How long `setup` may take.
    pub limit: Option<Duration>,
    /// Whether a path of the worktree is the person's to edit while a check runs there.
    pub is_paperwork: Box<dyn Fn(&str) -> bool + 'a>,
    pub observer: Observer<'a>,
}

/// How a caller follows the commands, and stops them.
pub struct Observer<'a> {
    pub stop: CancellationToken,
    pub signal: Box<dyn Fn(CheckSignal) + 'a>,
}

pub enum CheckSignal<'a> {
    Started(&'a Check),
    Output(&'a str),
    Finished(&'a CheckResult, Duration),
}

pub struct CheckRunner<'a> {
    options: RunnerOptions<'a>,
    commit: CommitId,
    checkout: Checkout,
    /// The commit's paths and blobs.
    files: Vec<(String, String)>,
    /// Empty if the plan has a `setup` of its own.
    inferred: Setup,
    environment: Environment,
    recorders: Recorders,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub result: CheckResult,
    /// More of the output than the result keeps, for matching receipts.
    pub output: String,
    pub stdout: String,
}

impl<'a> CheckRunner<'a> {
    /// Changes nothing in the checkout yet.
    pub fn open(options: RunnerOptions<'a>, commit: &CommitId) -> Result<Self> {
        let repo = options.repo;
        let checkout = Checkout::open(repo, &options.folder)?;
        let files = repo.files(commit, "")?;
        let has_own_setup = !options.plan.terms.setup.is_empty();
        let inferred =
            if has_own_setup { Setup::default() } else { setup::infer(repo, commit, &files, &options.plan)? };
        let inner =
            inferred.installs.iter().filter(|install| install.is_python && !install.folder.is_empty());
        let folders = [""].into_iter().chain(inner.map(|install| install.folder.as_str()));
        let mut first: Vec<_> =
            folders.map(|folder| ("PATH", checkout.path().join(folder).join(".venv/bin"))).collect();
        let recorders = Recorders::for_files(files.iter().map(|(path, _)| path.as_str()));
        if recorders.python {
            first.push(("PYTHONPATH", python::import_guard(&checkout)?));
        }
        first.extend(environment::redirected_programs(&checkout, repo.root()).map(|folder| ("PATH", folder)));
        let mut environment = Environment::of_checkout(checkout.path(), repo.root(), &first);
        environment.set.push(("GLLA_CHECKOUT".into(), checkout.path().into()));
        environment.set.push(("CI".into(), "true".into()));
        Ok(Self { options, commit: commit.clone(), checkout, files, inferred, environment, recorders })
    }

    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    pub fn is_stopped(&self) -> bool {
        self.options.observer.stop.is_cancelled()
    }

    /// The manifests whose dependencies no setup installs.
    pub fn not_installed(&self) -> &[String] {
        &self.inferred.unknown
    }

    /// The ignored paths at the top of the worktree that the checkout does not have.
    pub fn lacking(&self) -> Result<Vec<String>> {
        let mut ignored = self.options.repo.ignored_top_level()?;
        ignored.retain(|path| !self.checkout.path().join(path).exists());
        Ok(ignored)
    }

    /// The variables to set and to unset for anything that runs in the checkout.
    pub fn environment(&self) -> (Vec<(OsString, OsString)>, Vec<OsString>) {
        (self.environment.set.clone(), self.environment.unset.clone())
    }

    /// Leaves nothing of any earlier commit, as in a fresh clone.
    pub fn empty(&self) -> Result<()> {
        Installed::take(&self.checkout, None);
        crate::repo::remove(self.checkout.path()).cannot("empty the review checkout")
    }

    /// Puts the commit in the checkout, with no setup.
    pub fn check_out(&self) -> Result<()> {
        self.update(&[]).map(drop)
    }

    /// Puts the commit in the checkout, and runs the plan's `setup` or else the inferred one. Stops at a failure.
    pub async fn prepare(&self) -> Result<Vec<CheckResult>> {
        let stamp = self.inferred.stamp.as_deref();
        let installed = Installed::take(&self.checkout, stamp);
        let targets = self.update(installed.as_ref().map_or(&[], |installed| &installed.paths))?;
        let is_installed = match installed {
            Some(installed) => installed.restore(&self.checkout).cannot("clean the review checkout")?,
            None => false,
        };
        tracing::debug!(commit = %self.commit, is_installed, ?targets, "what stays warm in the review checkout");
        let mut commands = self.options.plan.terms.setup.clone();
        for install in self.inferred.installs.iter().filter(|install| install.is_python || !is_installed) {
            commands.push(install.command.clone());
        }
        if self.inferred.installs.iter().any(|install| install.is_python) {
            self.touch_python_manifests();
        }
        let mut results = Vec::new();
        for command in commands {
            let check =
                Check { command, source: Source::Setup, in_worktree: false, timeout: self.options.limit };
            results.push(self.run(&check).await?.result);
            if !results.iter().all(CheckResult::passed) {
                return Ok(results);
            }
        }
        if let (Some(stamp), false) = (stamp, self.inferred.installs.is_empty()) {
            let others =
                self.files.iter().map(|(path, _)| path).chain(&targets).chain(&self.options.plan.terms.share);
            Installed::record(&self.checkout, stamp, others.map(|path| path.trim_start_matches("./")))?;
        }
        Ok(results)
    }

    /// Runs one command, and says which tracked files it changed. In the checkout they are then put back.
    pub async fn run(&self, check: &Check) -> Result<CheckRun> {
        let signal = &self.options.observer.signal;
        let folder = if check.in_worktree { self.options.repo.root() } else { self.checkout.path() };
        signal(CheckSignal::Started(check));
        let launch = if check.source == Source::Measure { shell::measure } else { shell::strict };
        let (mut finished, mut tests) =
            self.start(check, launch(&check.command, folder, Endless::Stop)).await?;
        let mut changed = self.undo_changes(check)?;
        if finished.exit == shell::ENDLESS_INPUT {
            (finished, tests) = self.start(check, launch(&check.command, folder, Endless::CutOff)).await?;
            if check.source != Source::Measure {
                finished.output.insert_str(0, RAN_AGAIN);
            }
            changed.extend(self.undo_changes(check)?);
        }
        let output = self.options.secrets.mask(&text::printable(&finished.output));
        let result = CheckResult {
            changed,
            ran_no_test: check.source.proves_goal() && tests.as_ref().is_some_and(|tests| !tests.ran()),
            tests: tests.map(Arc::new),
            ..CheckResult::new(check, finished.exit, trimmed(output.trim_end()))
        };
        tracing::debug!(source = ?check.source, exit = %result.exit, changed = ?result.changed, "a check ran");
        signal(CheckSignal::Finished(&result, finished.duration));
        Ok(CheckRun { result, output, stdout: self.options.secrets.mask(&finished.stdout) })
    }

    /// From now on, the files that checks add to the checkout can be set aside.
    pub fn watch_leftovers(&self) -> Leftovers<'_> {
        let tracked = self.files.iter().map(|(path, _)| path.as_str());
        Leftovers::from_now(&self.checkout, tracked.collect(), Globs::new(&self.options.plan.terms.keep))
    }

    /// Puts back the checkout's tracked files, and returns those that had changed. Untracked files stay.
    pub fn restore(&self) -> Result<Vec<String>> {
        let changed = self.checkout.changed_files(&self.commit)?;
        if !changed.is_empty() {
            self.checkout.update(&self.commit, &self.options.plan.terms.share, &|_| Keep::Untracked)?;
        }
        Ok(changed)
    }

    fn undo_changes(&self, check: &Check) -> Result<Vec<String>> {
        if !check.in_worktree {
            return self.restore();
        }
        // A change in the worktree may be a person's, so it is only reported.
        let dirty = self.options.repo.snapshot()?.dirty.into_iter().filter(|file| file.how != How::Untracked);
        Ok(dirty.map(|file| file.path).filter(|path| !(self.options.is_paperwork)(path)).collect())
    }

    async fn start(&self, check: &Check, mut launch: Launch) -> Result<(Finished, Option<TestResults>)> {
        if !check.in_worktree {
            (launch.env, launch.unset) = self.environment();
        }
        let (mark, value) = &self.options.owner;
        // With `CI`, test runners neither reuse a server that is already up nor write new snapshots.
        let launch = launch.env(mark, value).env("CI", "true").env("GLLA_ROLE", "check");
        let mut launch = launch.env("GLLA_WORKTREE", self.options.repo.root());
        let Observer { stop, signal } = &self.options.observer;
        if !check.source.proves_goal() && check.source != Source::Plan {
            let finished =
                process::run(&launch, check.timeout, stop, &mut |text| signal(CheckSignal::Output(text)))
                    .await?;
            return Ok((finished, None));
        }
        let scratch = Scratch::new().cannot("make a temporary folder")?;
        let mut collector = Collector::new(&scratch.path(), &launch.cwd, self.recorders)
            .cannot("make a folder for test results")?;
        let variables = collector.environment(|name| launch.variable(name));
        launch.env.extend(variables);
        shell::merge_streams(&mut launch);
        // The end of `cargo test`, read alone, would say that no test ran.
        let shows_all = !pipes::filters_tests(&check.command);
        let mut on_output = |text: &str| {
            if shows_all {
                collector.feed(text.as_bytes());
            }
            signal(CheckSignal::Output(text));
        };
        let finished = process::run(&launch, check.timeout, stop, &mut on_output).await?;
        Ok((finished, collector.finish()))
    }

    /// Makes the files the commit's, but for `installed`, the plan's `keep` and Cargo's dependencies, whose folders it returns.
    fn update(&self, installed: &[String]) -> Result<Vec<String>> {
        let terms = &self.options.plan.terms;
        let named = Globs::new(&terms.keep);
        let mut targets = self.prune_cargo_targets(&named).unwrap_or_default();
        targets.sort();
        let keep = |path: &str| {
            let is_above = |kept: &String| Path::new(kept.trim_start_matches("./")).starts_with(path);
            if named.matches(path) || installed.iter().chain(&targets).any(|kept| kept == path) {
                Keep::Warm
            } else if terms.keep.iter().any(|glob| glob.contains(['*', '?', '[', '{']) || is_above(glob)) {
                Keep::Inside
            } else {
                Keep::Nothing
            }
        };
        self.checkout.update(&self.commit, &terms.share, &keep)?;
        Ok(targets)
    }

    /// `None` if anything is in doubt, and then no `target` stays.
    fn prune_cargo_targets(&self, named: &Globs) -> Option<Vec<String>> {
        if named.matches("target") || !self.files.iter().any(|(path, _)| path.ends_with("Cargo.toml")) {
            return None;
        }
        let changes = self.options.repo.changes(&self.checkout.commit()?, &self.commit).ok()?;
        let mut changed: Vec<String> = changes.into_iter().map(|change| change.path).collect();
        changed.retain(|path| !(self.options.is_paperwork)(path) && !path.starts_with(".glla/"));
        cargo::prune_targets(self.checkout.path(), &self.files, &changed).ok()
    }

    /// uv builds a local package again only when its manifest's time has changed.
    fn touch_python_manifests(&self) {
        for (path, _) in
            self.files.iter().filter(|(path, _)| python::MANIFESTS.contains(&setup::split(path).1))
        {
            File::open(self.checkout.path().join(path))
                .and_then(|file| file.set_modified(SystemTime::now()))
                .ok();
        }
    }
}

/// A compiler's first error is at the start, and a test runner's summary at the end.
fn trimmed(output: &str) -> String {
    if output.chars().count() <= SHOWN_START + SHOWN_END {
        return output.to_owned();
    }
    format!("{}\n[output trimmed]\n{}", text::head(output, SHOWN_START), text::tail(output, SHOWN_END))
}
