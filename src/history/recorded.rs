//! Whether history still agrees with what the ledger recorded. A run asks at every step, so nothing here walks it.

use std::cell::OnceCell;
use std::collections::HashSet;

use crate::error::Result;
use crate::id::{CommitId, GoalId};
use crate::repo::Repo;
use crate::store::{EVIDENCE_FOLDER, evidence_path};

/// Some commits, with the evidence files that they hold.
pub struct Tips<'a> {
    repo: &'a Repo,
    commits: Vec<CommitId>,
    /// Of each commit, listed only when the ones before it lack a file.
    evidence_blobs: Vec<OnceCell<HashSet<String>>>,
}

impl<'a> Tips<'a> {
    pub fn new(repo: &'a Repo, commits: Vec<CommitId>) -> Self {
        Self { repo, evidence_blobs: vec![OnceCell::new(); commits.len()], commits }
    }

    /// A sign-off stands while a tip holds its evidence file, which survives a rebase.
    pub fn hold(&self, evidence_blob: &str) -> Result<bool> {
        for (commit, blobs) in self.commits.iter().zip(&self.evidence_blobs) {
            if blobs.get().is_none() {
                let files = self.repo.files(commit, EVIDENCE_FOLDER)?;
                blobs.get_or_init(|| files.into_iter().map(|(_, blob)| blob).collect());
            }
            if blobs.get().is_some_and(|blobs| blobs.contains(evidence_blob)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// It also stands under a tip that descends from it, unless both its tick and its evidence were reverted.
    pub fn follow(&self, sign_off: &CommitId, id: &GoalId, is_ticked: bool) -> Result<bool> {
        for tip in &self.commits {
            let is_reverted = !is_ticked && self.repo.blob_id(tip, &evidence_path(id))?.is_none();
            if !is_reverted && self.repo.is_ancestor(sign_off, tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether a goal's evidence was committed after `known`, as a merge or a pull does.
pub fn has_new_evidence(repo: &Repo, id: &GoalId, known: &CommitId, head: &CommitId) -> Result<bool> {
    let path = evidence_path(id);
    // After a rebase, git may have cleared the known commit away.
    let before = repo.blob_id(known, &path).ok().flatten();
    Ok(repo.blob_id(head, &path)?.is_some_and(|now| before != Some(now)))
}
