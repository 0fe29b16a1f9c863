//! Telling an agent's commits from a person's, where nobody saw them being made.

use std::ffi::OsString;

use super::Repo;
use crate::error::Result;
use crate::id::CommitId;

const MARK: &str = "glla agent";

/// With this variable, git starts each reflog entry with our mark.
pub fn agents_mark() -> (OsString, OsString) {
    ("GIT_REFLOG_ACTION".into(), MARK.into())
}

impl Repo {
    /// False also where there is no reflog that goes back to that commit.
    pub fn only_agents_moved_head_since(&self, commit: &CommitId) -> Result<bool> {
        let log = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--max-count=1000",
            "--format=%H %gs",
            "HEAD",
            "--",
        ];
        let log = self.git(&log).line()?;
        let mut entries = log.lines().filter_map(|line| line.split_once(' '));
        let first_other = entries.find(|(id, action)| *commit == *id || !action.starts_with(MARK));
        Ok(first_other.is_some_and(|(id, _)| *commit == id))
    }
}
