//! Step 3 of the gate, and telling whether the worktree is as the worker left it.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::repo::{Dirty, Repo, Snapshot};
use crate::text;

/// The worktree at one moment, without its paperwork.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    pub branch: Option<String>,
    pub head: String,
    /// The same for the same files, whatever commits led to them.
    pub files: String,
    /// A fingerprint for each uncommitted file.
    pub dirty: Vec<String>,
}

impl Sight {
    /// `snapshot` is already without paperwork; `is_paperwork` takes it out of the commits too.
    pub fn of(
        repo: &Repo,
        snapshot: &Snapshot,
        base: &str,
        is_paperwork: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let head = snapshot.head.clone().unwrap_or_default();
        let mut dirty: Vec<String> = snapshot.dirty.iter().map(Self::fingerprint).collect();
        dirty.sort();
        let changes = if head.is_empty() || head == base { Vec::new() } else { repo.changes(base, &head)? };
        let committed = changes.iter().filter(|change| !is_paperwork(&change.path));
        let committed = committed.map(|change| format!("{}\0{:?}\0", change.path, change.blob));
        let files = text::sha256(committed.chain(dirty.iter().cloned()).collect::<String>());
        Ok(Self { branch: snapshot.branch.clone(), head, files, dirty })
    }

    pub fn fingerprint(file: &Dirty) -> String {
        text::key(format!("{}\0{}", file.path, file.content))
    }

    /// The uncommitted files that were not there, or not so, at this sight.
    pub fn new_edits<'a>(&self, now: &'a Snapshot) -> Vec<&'a str> {
        let is_new = |file: &&Dirty| self.dirty.binary_search(&Self::fingerprint(file)).is_err();
        now.dirty.iter().filter(is_new).map(|file| file.path.as_str()).collect()
    }

    /// What someone other than the worker has done since, in words.
    pub fn intrusion(&self, repo: &Repo, now: &Snapshot) -> Result<Option<String>> {
        let head = now.head.as_deref().unwrap_or_default();
        let edits = self.new_edits(now);
        let seen = if now.branch != self.branch {
            format!("the worktree was switched to {}", place(now))
        } else if head != self.head && !repo.is_ancestor(&self.head, head)? {
            format!(
                "history was rewritten (HEAD went from {} to {})",
                text::short(&self.head),
                text::short(head)
            )
        } else if head != self.head {
            let commits = repo.commits(&self.head, head)?;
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

/// Step 3: why the worktree is not a clean commit on `branch` that descends from `base`.
pub fn unclean(repo: &Repo, snapshot: &Snapshot, branch: &str, base: &str) -> Result<Option<String>> {
    let files: Vec<String> =
        snapshot.dirty.iter().map(|file| format!("{} ({})", file.path, file.how)).collect();
    Ok(if let Some(operation) = &snapshot.operation {
        Some(format!("{operation} is under way; finish it or abort it"))
    } else if snapshot.branch.as_deref() != Some(branch) {
        Some(format!("the worktree is on {}, but this goal belongs on branch {branch}", place(snapshot)))
    } else if !files.is_empty() {
        Some(format!("the worktree is not clean; commit, ignore or remove: {}", text::some_of(&files)))
    } else if !repo.is_ancestor(base, snapshot.head.as_deref().unwrap_or_default())? {
        Some(format!(
            "history was rewritten: HEAD no longer descends from the goal's base; to keep the files, run `git reset --soft {base}` and commit"
        ))
    } else {
        None
    })
}

fn place(snapshot: &Snapshot) -> String {
    snapshot.branch.as_ref().map_or_else(|| "a detached HEAD".to_owned(), |branch| format!("branch {branch}"))
}
