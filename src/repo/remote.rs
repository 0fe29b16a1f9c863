//! Pushing a branch, for a person who asked.

use std::io;
use std::process::Command;

use super::Repo;
use crate::error::{Context, Error, Result};
use crate::id::CommitId;
use crate::process::GIT_HOOK_VARIABLES;

impl Repo {
    /// The remote that a branch made from `base` would be pushed to.
    pub fn push_remote(&self, base: &str) -> Result<String> {
        let remotes = self.git(&["remote"]).line()?;
        let remotes: Vec<&str> = remotes.lines().collect();
        let mut choices = Vec::new();
        for key in [
            format!("branch.{base}.pushRemote"),
            "remote.pushDefault".into(),
            format!("branch.{base}.remote"),
        ] {
            choices.extend(self.git(&["config", "--get", &key]).optional_line()?);
        }
        choices.push("origin".to_owned());
        if let [only] = remotes[..] {
            choices.push(only.to_owned());
        }
        choices.into_iter().find(|name| remotes.contains(&name.as_str())).ok_or_else(|| {
            Error::surroundings("there is no remote to push to")
                .hint("add one with `git remote add origin URL`")
        })
    }

    pub fn is_relative_remote(&self, remote: &str) -> Result<bool> {
        let url = self.git(&["remote", "get-url", "--push", "--", remote]).line()?;
        Ok(!url.starts_with(['/', '~']) && !url.contains(':'))
    }

    /// The commits up to this one that none of the remote's branches is known to hold, each as an id and a subject.
    pub fn unpushed(&self, commit: &CommitId, remote: &str) -> Result<Vec<String>> {
        let log = self.git(&["log", "--no-show-signature", "--format=%h %s", commit, "--not"]);
        let log = log.args([format!("--remotes={remote}"), "--".to_owned()]).line()?;
        Ok(log.lines().map(str::to_owned).collect())
    }

    /// Unlike our other calls, this is the person's own git: its hooks run, as LFS needs, and it may ask for a password.
    pub fn push(&self, remote: &str, commit: &CommitId, branch: &str) -> Result<()> {
        let mut git = Command::new("git");
        for name in GIT_HOOK_VARIABLES {
            git.env_remove(name);
        }
        git.args(["push", "--quiet", "--", remote, &format!("{commit}:refs/heads/{branch}")]);
        git.current_dir(self.root()).stdout(io::stderr());
        if git.status().cannot("start git push")?.success() {
            return Ok(());
        }
        Err(Error::surroundings(format!("cannot push {branch} to {remote}")).hint(
            "glla never forces a push; if you have rebased the branch, push it yourself, and try again",
        ))
    }
}
