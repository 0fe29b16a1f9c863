//! Keeping the worktree as it is under a ref, before anything in it is undone.

use super::Stores;
use crate::error::Result;
use crate::id::CommitId;
use crate::{text, units};

/// Work that was rolled back.
pub const ATTEMPTS: &str = "refs/glla/attempts/";
/// Uncommitted files, as they were before a worker was told to clean up.
pub const SAVED: &str = "refs/glla/saved/";
/// The work of a run that was dropped.
pub const DROPPED: &str = "refs/glla/dropped/";
/// What a supervisor or a drafter wrote, and glla undid.
pub const UNDONE: &str = "refs/glla/undone/";
const HUGE_BYTES: u64 = 20_000_000;

pub struct SavedWork {
    pub reference: String,
    pub commit: CommitId,
    /// Names the huge files that it holds, if there are any.
    pub warning: Option<String>,
}

/// Saves the commits and the uncommitted files under the next free ref of `kind` and `name`.
pub fn save(stores: &Stores, kind: &str, name: &str, base: &CommitId) -> Result<SavedWork> {
    let repo = &stores.project.repo;
    let mut huge = Vec::new();
    for file in repo.snapshot()?.dirty {
        let size = repo.root().join(&file.path).symlink_metadata().map_or(0, |file| file.len());
        if size >= HUGE_BYTES {
            huge.push(format!("{} ({})", file.path, units::size(size)));
        }
    }
    let mut warning = None;
    if !huge.is_empty() {
        let huge = text::some_of(&huge);
        stores.notice(None, format!("about to store {huge} in the repository, under a ref"));
        warning = Some(format!("The ref holds {huge}; `glla clean` frees it"));
    }
    let commit = repo.save_attempt(base, &format!("glla: what was not committed of {name}"))?;
    let reference = repo.add_numbered_reference(&format!("{kind}{name}/"), &commit)?;
    Ok(SavedWork { reference, commit, warning })
}
