//! Whether history still agrees with what the ledger recorded. A run asks at every step, so nothing here walks it.

use std::collections::HashSet;

use crate::error::Result;
use crate::id::{CommitId, GoalId};
use crate::repo::Repo;
use crate::store::{EVIDENCE_FOLDER, evidence_path};

/// Some commits, with the evidence files that they hold.
pub struct Tips<'a> {
    repo: &'a Repo,
    commits: Vec<CommitId>,
    evidence_blobs: HashSet<String>,
}

impl<'a> Tips<'a> {
    pub fn new(repo: &'a Repo, commits: Vec<CommitId>) -> Result<Self> {
        let mut evidence_blobs = HashSet::new();
        for commit in &commits {
            evidence_blobs.extend(repo.files(commit, EVIDENCE_FOLDER)?.into_iter().map(|(_, blob)| blob));
        }
        Ok(Self { repo, commits, evidence_blobs })
    }

    /// A sign-off stands while a tip holds its evidence file, which survives a rebase.
    pub fn hold(&self, evidence_blob: &str) -> bool {
        self.evidence_blobs.contains(evidence_blob)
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
