//! HEAD, branches, glla's own refs, and the lock files that guard them.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use super::Repo;
use crate::error::{Error, Result};
use crate::id::CommitId;
use crate::{process, text};

const BRANCHES: &str = "refs/heads/";

impl Repo {
    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.reference("HEAD")
    }

    /// The short name; `None` when HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        Ok(self.objects().head_name()?.and_then(|name| Some(name.strip_prefix(BRANCHES)?.to_owned())))
    }

    /// The branch that a rebase under way has detached HEAD from.
    pub fn rebased_branch(&self) -> Option<String> {
        let read = |folder| fs::read_to_string(self.git_dir().join(folder).join("head-name")).ok();
        let name = read("rebase-merge").or_else(|| read("rebase-apply"))?;
        Some(name.trim_end().strip_prefix(BRANCHES)?.to_owned())
    }

    pub fn reference(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(self.objects().reference(name)?.map(CommitId::from))
    }

    /// Full names and ids, sorted by name.
    pub fn references(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.objects().references(prefix)
    }

    /// For glla's own refs, which are written under its lock.
    pub fn set_reference(&self, name: &str, commit: &str) -> Result<()> {
        self.write_reference(name, Some(commit))
    }

    /// Makes the ref of this prefix and the next free number, and returns its name.
    pub fn add_numbered_reference(&self, prefix: &str, commit: &str) -> Result<String> {
        let references = self.references(prefix)?.into_iter();
        let last = references.filter_map(|(name, _)| name.strip_prefix(prefix)?.parse::<u64>().ok()).max();
        let name = format!("{prefix}{}", last.unwrap_or(0) + 1);
        self.set_reference(&name, commit).map(|()| name)
    }

    /// The bytes that only the refs of this prefix keep in the repository.
    pub fn size_kept_by(&self, prefix: &str) -> Result<u64> {
        let count = self.git(&["rev-list", "--disk-usage", "--objects", &format!("--glob={prefix}*")]);
        Ok(count.args(["--not", "--branches", "--tags", "--remotes", "--"]).line()?.parse().unwrap_or(0))
    }

    pub fn delete_references(&self, prefix: &str) -> Result<()> {
        self.references(prefix)?.iter().try_for_each(|(name, _)| self.delete_reference(name))
    }

    pub fn delete_reference(&self, name: &str) -> Result<()> {
        self.write_reference(name, None)
    }

    /// Moves the branch only if it is still at `from`, or with `None` still unborn.
    pub fn advance(&self, branch: &str, from: Option<&str>, to: &str, reason: &str) -> Result<()> {
        let name = format!("{BRANCHES}{branch}");
        let reason = format!("glla: {}", text::one_line(reason.trim_start_matches("glla: "), 200));
        let moved = self.git(&["update-ref", "-m", &reason, &name, to, from.unwrap_or("")]).bytes();
        match moved {
            Err(_) if self.reference(&name)?.as_deref() != from => {
                Err(Error::refused(format!("the branch {branch} moved meanwhile")))
            }
            moved => moved.map(drop).map_err(|error| self.naming_locks(error)),
        }
    }

    /// Makes the branch at HEAD and switches to it.
    pub fn create_branch(&self, name: &str) -> Result<()> {
        self.git(&["switch", "--quiet", "--no-track", "--create", name]).bytes().map(drop)
    }

    /// The lock files that would stop a commit now.
    pub fn locks(&self) -> Vec<PathBuf> {
        let own = ["index.lock", "HEAD.lock"].map(|name| self.git_dir().join(name));
        let branch = self.branch().ok().flatten().map(|branch| format!("{BRANCHES}{branch}.lock"));
        let shared = branch.into_iter().chain(["reftable/tables.list.lock".to_owned()]);
        own.into_iter()
            .chain(shared.map(|name| self.common_dir.join(name)))
            .filter(|lock| lock.exists())
            .collect()
    }

    /// Removes the locks of a git that was killed, and returns them. A lock stays while any git runs in the worktree.
    pub fn remove_abandoned_locks(&self) -> Vec<PathBuf> {
        let made = |lock: &PathBuf| fs::metadata(lock).and_then(|lock| lock.modified()).ok();
        let locks: Vec<_> = self.locks().into_iter().map(|lock| (made(&lock), lock)).collect();
        if locks.is_empty() {
            return Vec::new();
        }
        // An editor that uses git as a library holds a lock for a moment, and is no process named git.
        thread::sleep(Duration::from_secs(1));
        if process::is_running_in("git", self.root()) {
            return Vec::new();
        }
        let abandoned = locks.into_iter().filter(|(then, lock)| made(lock) == *then).map(|(_, lock)| lock);
        abandoned.filter(|lock| fs::remove_file(lock).is_ok()).collect()
    }

    fn write_reference(&self, name: &str, commit: Option<&str>) -> Result<()> {
        if name.contains('\0') || !git2::Reference::is_valid_name(name) {
            return Err(Error::usage(format!("{name:?} cannot be the name of a git ref")));
        }
        if name.starts_with("refs/glla/") {
            // Only a glla that was killed can have left it. If it stays, the write says so.
            let _ = fs::remove_file(self.common_dir.join(format!("{name}.lock")));
        }
        self.objects().set_reference(name, commit).map_err(|error| self.naming_locks(error))
    }

    /// With reftable, git does not say which file is in the way.
    fn naming_locks(&self, mut error: Error) -> Error {
        if let (false, Some(lock)) = (error.message.contains(".lock"), self.locks().last()) {
            error.message.push_str(&format!(" ({} exists)", lock.display()));
        }
        error
    }
}
