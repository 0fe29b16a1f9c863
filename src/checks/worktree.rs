//! Setting up a run's own worktree, so that its agents have the dependencies that the person's checkout has.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::environment::Environment;
use super::{Check, CheckResult, CheckSignal, Observer, Source, setup, shell};
use crate::error::Result;
use crate::plan::Plan;
use crate::repo::Repo;
use crate::secrets::Secrets;
use crate::{process, text};

pub struct WorktreeSetup<'a> {
    pub repo: &'a Repo,
    /// The person's checkout, into whose environments nothing may be installed.
    pub origin: &'a Path,
    pub secrets: &'a Secrets,
    pub owner: (OsString, OsString),
    pub limit: Option<Duration>,
    pub observer: Observer<'a>,
}

impl WorktreeSetup<'_> {
    /// Runs the plan's `setup`, or else the inferred one. Returns the command that failed, if one did.
    pub async fn run(&self, plan: &Plan) -> Result<Option<CheckResult>> {
        let (root, mut commands) = (self.repo.root(), plan.terms.setup.clone());
        if commands.is_empty() {
            let inferred = setup::infer(self.repo, "HEAD", &self.repo.files("HEAD", "")?, plan)?;
            commands.extend(inferred.installs.into_iter().map(|install| install.command));
        }
        for command in commands {
            let check = Check { command, source: Source::Setup, in_worktree: true, timeout: self.limit };
            let mut launch = shell::strict(&check.command, root, shell::Endless::CutOff);
            Environment { set: launch.env, unset: launch.unset } = environment(root, self.origin);
            let launch =
                launch.env(&self.owner.0, &self.owner.1).env("GLLA_ROLE", "check").env("GLLA_WORKTREE", root);
            let finished = process::run(&launch, self.limit, &self.observer.stop, &mut |_| {}).await?;
            let output = text::tail(&self.secrets.mask(&text::printable(&finished.output)), 2000);
            let result = CheckResult::new(&check, finished.exit, output);
            (self.observer.signal)(CheckSignal::Finished(&result, finished.duration));
            if !result.passed() {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }
}

/// The variables that keep an agent in a run's worktree from using the tools and packages of the person's checkout.
pub fn agents_variables(worktree: &Path, origin: &Path) -> Vec<(OsString, OsString)> {
    let mut variables = Vec::new();
    let is_in_origin = |name| std::env::var_os(name).is_some_and(|path| Path::new(&path).starts_with(origin));
    for name in ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter(|name| is_in_origin(*name)) {
        variables.push((name.into(), worktree.join(".venv").into()));
    }
    for name in ["PATH", "PYTHONPATH", "NODE_PATH"] {
        let Some(value) = std::env::var_os(name) else { continue };
        let entries = std::env::split_paths(&value)
            .map(|entry| entry.strip_prefix(origin).map_or(entry.clone(), |inner| worktree.join(inner)));
        variables.extend(std::env::join_paths(entries).ok().map(|value| (name.into(), value)));
    }
    variables
}

fn environment(worktree: &Path, origin: &Path) -> Environment {
    Environment::of_checkout(worktree, origin, &[("PATH", worktree.join(".venv/bin"))])
}
