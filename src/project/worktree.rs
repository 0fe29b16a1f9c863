//! Looking at the work in the worktree, which leaves out the plan, the terms, and files that are nobody's edit.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::Project;
use super::fingerprint::{self, WorktreeFingerprint};
use crate::error::{Error, Result};
use crate::id::CommitId;
use crate::repo::{Change, Dirty, How, Snapshot};
use crate::store::private;

/// What the programs of agents and tests write beside the code as they run.
const TOOL_FOLDERS: [&str; 2] = ["__pycache__", "node_modules"];

pub struct Worktree {
    project: Rc<Project>,
}

impl Worktree {
    pub(super) fn new(project: Rc<Project>) -> Self {
        Self { project }
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let mut snapshot = self.project.repo.snapshot()?;
        snapshot.dirty.retain(|file| self.project.is_work(file));
        if !snapshot.dirty.is_empty() {
            let litter = self.litter();
            snapshot
                .dirty
                .retain(|file| file.how != How::Untracked || !litter.contains(&fingerprint::of_file(file)));
        }
        Ok(snapshot)
    }

    /// After checks in a worktree that was clean: its untracked files are theirs, and count as nobody's edit.
    pub fn excuse_litter_of_checks(&self) -> Result<Snapshot> {
        self.excuse(|_| true)
    }

    /// After a supervisor's turn: the stubs, settings and caches that its program has left count as nobody's edit.
    pub fn excuse_litter_of_agent(&self, before: &WorktreeFingerprint) -> Result<Snapshot> {
        let litter = self.litter();
        self.excuse(|file| {
            let is_stub = self.project.root().join(&file.path).metadata().is_ok_and(|file| file.len() == 0);
            let is_tools =
                file.path.split('/').any(|name| name.starts_with('.') || TOOL_FOLDERS.contains(&name));
            let file = fingerprint::of_file(file);
            litter.contains(&file) || ((is_stub || is_tools) && !before.dirty.contains(&file))
        })
    }

    pub fn fingerprint(&self, snapshot: &Snapshot, base: &CommitId) -> Result<WorktreeFingerprint> {
        let committed = match &snapshot.head {
            Some(head) if head != base => self.changes(base, head)?,
            Some(_) | None => Vec::new(),
        };
        Ok(WorktreeFingerprint::new(snapshot, &committed))
    }

    /// The paths of the work that differ between two commits.
    pub fn changed_paths(&self, from: &CommitId, to: &CommitId) -> Result<Vec<String>> {
        Ok(self.changes(from, to)?.into_iter().map(|change| change.path).collect())
    }

    /// Whether anything was done since a goal's base.
    pub fn has_work(&self, base: &CommitId, snapshot: &Snapshot) -> Result<bool> {
        let Some(head) = &snapshot.head else { return Ok(!snapshot.dirty.is_empty()) };
        Ok(!snapshot.dirty.is_empty() || !self.changes(base, head)?.is_empty())
    }

    /// Why no commit can be made on this project's branch now.
    pub fn off_branch(&self, snapshot: &Snapshot) -> Result<Option<Error>> {
        let branch = self.project.branch()?;
        Ok(match &snapshot.operation {
            Some(operation) => {
                Some(Error::refused(format!("{operation} is under way")).hint("finish it or abort it"))
            }
            None if snapshot.branch.as_ref() != Some(&branch) => Some(
                Error::refused(format!("the worktree has left branch {branch}"))
                    .hint(format!("run `git switch {branch}`")),
            ),
            None => None,
        })
    }

    /// The commit to build on, for a command that must not go on in the middle of a merge.
    pub fn tip(&self) -> Result<Option<CommitId>> {
        let snapshot = self.project.repo.snapshot()?;
        self.off_branch(&snapshot)?.map_or(Ok(snapshot.head), Err)
    }

    fn changes(&self, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
        let mut changes = self.project.repo.changes(from, to)?;
        changes.retain(|change| !self.project.is_plan_or_term(&change.path));
        Ok(changes)
    }

    /// Makes the litter exactly these of the untracked files, and returns the worktree without them.
    fn excuse(&self, is_litter: impl Fn(&Dirty) -> bool) -> Result<Snapshot> {
        let mut snapshot = self.project.repo.snapshot()?;
        snapshot.dirty.retain(|file| self.project.is_work(file));
        let litter = snapshot.dirty.extract_if(.., |file| file.how == How::Untracked && is_litter(file));
        let litter: BTreeSet<String> = litter.map(|file| fingerprint::of_file(&file)).collect();
        if litter != self.litter() {
            private::save(&self.litter_file(), &litter)?;
        }
        Ok(snapshot)
    }

    fn litter(&self) -> BTreeSet<String> {
        private::load(&self.litter_file()).unwrap_or_default()
    }

    fn litter_file(&self) -> PathBuf {
        self.project.state_dir.join("left-by-checks.json")
    }
}
