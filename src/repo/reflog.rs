//! Telling an agent's commits from a person's, where nobody saw them being made.

use std::collections::HashSet;
use std::ffi::OsString;

use super::{Commit, Repo};
use crate::error::Result;
use crate::id::CommitId;

const MARK: &str = "glla agent";

struct Move {
    to: CommitId,
    by_agent: bool,
}

/// With this variable, git starts each reflog entry with our mark.
pub fn agents_mark() -> (OsString, OsString) {
    ("GIT_REFLOG_ACTION".into(), MARK.into())
}

impl Repo {
    /// False also where there is no reflog that goes back to that commit.
    pub fn only_agents_moved_head_since(&self, commit: &CommitId) -> Result<bool> {
        let first_other = self.moves_of_head()?.into_iter().find(|step| step.to == *commit || !step.by_agent);
        Ok(first_other.is_some_and(|step| step.to == *commit))
    }

    /// The commits of `since..head` that have another author than the user, and that no agent brought. An agent can
    /// name any author, so the name alone would not do.
    pub fn commits_by_others(&self, since: &CommitId, head: &CommitId) -> Result<Vec<Commit>> {
        let mut commits = self.commits(since, head)?;
        if !commits.is_empty() {
            let user = self.author()?;
            commits.retain(|commit| !commit.author.starts_with(user));
        }
        if commits.is_empty() {
            return Ok(commits);
        }
        let (moves, mut brought) = (self.moves_of_head()?, HashSet::new());
        for [step, before] in moves.array_windows().take_while(|[step, _]| step.to != *since) {
            if !step.by_agent {
                brought.extend(self.commits(&before.to, &step.to)?.into_iter().map(|commit| commit.id));
            }
        }
        commits.retain(|commit| brought.contains(&commit.id));
        Ok(commits)
    }

    /// Newest first.
    fn moves_of_head(&self) -> Result<Vec<Move>> {
        let log = ["log", "--walk-reflogs", "--no-show-signature", "--max-count=1000", "--format=%H %gs"];
        let log = self.git(&log).args(["HEAD", "--"]).line()?;
        let entries = log.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        Ok(entries.map(|(id, action)| Move { to: id.into(), by_agent: action.starts_with(MARK) }).collect())
    }

    /// `Name <address>`.
    fn author(&self) -> Result<&str> {
        if let Some(author) = self.author.get() {
            return Ok(author);
        }
        let line = self.git(&["var", "GIT_AUTHOR_IDENT"]).line()?;
        Ok(self.author.get_or_init(|| line.split_inclusive('>').next().unwrap_or_default().to_owned()))
    }
}
