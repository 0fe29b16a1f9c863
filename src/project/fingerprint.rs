//! Telling whether the worktree is as the worker left it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::id::CommitId;
use crate::repo::{Change, Dirty, Repo, Snapshot};
use crate::text;

/// The worktree at one moment, without the plan and the terms.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorktreeFingerprint {
    pub branch: Option<String>,
    pub head: CommitId,
    /// The same for the same files, whatever commits led to them.
    pub files: String,
    /// One for each uncommitted file.
    pub dirty: Vec<String>,
    /// Whether a merge, a rebase or the like was under way.
    #[serde(default)]
    pub has_operation: bool,
}

/// What is known of who has changed the worktree since a goal's base.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// Whether changes are now the worker's. It lasts through a `wait` and a crash.
    pub turn_open: bool,
    /// The worktree when the last turn closed.
    pub fingerprint: Option<WorktreeFingerprint>,
    /// When glla or the worker last ran something there.
    pub settled_at: Option<Timestamp>,
    /// Whether there are commits that were first seen after a crash, and may be a person's.
    pub unsure: bool,
}

impl WorktreeFingerprint {
    /// `committed` is the work since the base.
    pub(super) fn new(snapshot: &Snapshot, committed: &[Change]) -> Self {
        let mut dirty: Vec<String> = snapshot.dirty.iter().map(of_file).collect();
        dirty.sort();
        let committed = committed.iter().map(|change| format!("{}\0{:?}\0", change.path, change.blob));
        let files = text::sha256(committed.chain(dirty.iter().cloned()).collect::<String>());
        Self {
            branch: snapshot.branch.clone(),
            head: snapshot.head.clone().unwrap_or_default(),
            files,
            dirty,
            has_operation: snapshot.operation.is_some(),
        }
    }

    /// The uncommitted files that were not there then, or not so.
    pub fn new_edits<'a>(&self, now: &'a Snapshot) -> Vec<&'a str> {
        let is_new = |file: &&Dirty| self.dirty.binary_search(&of_file(file)).is_err();
        now.dirty.iter().filter(is_new).map(|file| file.path.as_str()).collect()
    }
}

impl Trace {
    /// Whether a merge or a rebase that is under way now may be the worker's.
    pub fn may_own_operation(&self) -> bool {
        self.turn_open || self.fingerprint.as_ref().is_some_and(|then| then.has_operation)
    }

    /// What someone other than the worker has done since its last turn, in words.
    pub fn intrusion(&self, repo: &Repo, now: &Snapshot) -> Result<Option<String>> {
        let (Some(then), false) = (&self.fingerprint, self.turn_open) else { return Ok(None) };
        let head = now.head.clone().unwrap_or_default();
        let edits = then.new_edits(now);
        let seen = if now.branch != then.branch {
            format!("the worktree was switched to {}", now.place())
        } else if head != then.head && !repo.is_ancestor(&then.head, &head)? {
            format!(
                "history was rewritten (HEAD went from {} to {})",
                text::short(&then.head),
                text::short(&head)
            )
        } else if head != then.head {
            let commits = repo.commits(&then.head, &head)?;
            let names: Vec<String> = commits
                .iter()
                .map(|commit| format!("{} {}", text::short(&commit.id), text::one_line(&commit.subject, 60)))
                .collect();
            format!("new commits appeared ({})", text::some_of(&names))
        } else if !edits.is_empty() {
            format!("files changed ({})", text::some_of(&edits))
        } else {
            return Ok(None);
        };
        Ok(Some(format!("{seen} while no worker turn was running")))
    }
}

pub(super) fn of_file(file: &Dirty) -> String {
    text::key(format!("{}\0{}", file.path, file.content))
}
