//! Telling a person's commits from the worker's, and finding a goal's own again after a rebase.

use std::collections::HashSet;

use super::Stores;
use crate::error::Result;
use crate::history::trailers;
use crate::id::{CommitId, GoalId};
use crate::repo::{Commit, Repo};
use crate::text;

/// Records the commits that another author made during the worker's turn, which began at `since`.
pub fn record_from_turn(stores: &Stores, id: &GoalId, since: &CommitId, head: &CommitId) -> Result<()> {
    let repo = &stores.project.repo;
    let Some(live) = stores.ledger.find().and_then(|ledger| ledger.record.live.get(id).cloned()) else {
        return Ok(());
    };
    if since == head || !repo.is_ancestor(since, head)? {
        return Ok(());
    }
    let mut commits = repo.commits_by_others(since, head)?;
    commits.retain(|commit| !live.user_commits.contains(&commit.id));
    if commits.is_empty() {
        return Ok(());
    }
    let (protection, mut needs_owner) = (stores.requirements(id)?.protection(), false);
    for commit in &commits {
        needs_owner |= trailers::has_any(commit);
        if let Some(parent) = commit.parents.first() {
            needs_owner |=
                repo.changes(parent, &commit.id)?.iter().any(|change| protection.covers(&change.path));
        }
    }
    stores.ledger.update(|record| {
        if let Some(live) = record.live.get_mut(id) {
            live.user_commits.extend(commits.iter().map(|commit| commit.id.clone()));
            live.needs_owner |= needs_owner;
        }
    })?;
    let names: Vec<&str> = commits.iter().map(|commit| text::short(&commit.id)).collect();
    stores.notice(Some(id), format!("by another author, and so not the worker's: {}", text::some_of(&names)));
    Ok(())
}

/// Why a person must speak before the claim is judged. A worker may have written the other author's name itself.
pub fn awaiting_owner(stores: &Stores, id: &GoalId) -> Result<Option<String>> {
    let ledger = stores.ledger.get()?;
    let Some(live) = ledger.record.live.get(id).filter(|live| live.needs_owner) else { return Ok(None) };
    let names: Vec<&str> = live.user_commits.iter().map(|commit| text::short(commit)).collect();
    Ok(Some(format!(
        "commits by another author ({}) changed protected files during the worker's turn; check that they are yours",
        text::some_of(&names)
    )))
}

/// The commits since the worker's last that are not its own under a new id.
pub(super) fn since_last_turn(
    stores: &Stores,
    id: &GoalId,
    base: &CommitId,
    workers_head: &CommitId,
    head: &CommitId,
) -> Result<Vec<CommitId>> {
    let (repo, ledger) = (&stores.project.repo, stores.ledger.get()?);
    let known = ledger.user_commits(id);
    let mut rewritten =
        if repo.is_ancestor(workers_head, head)? { Vec::new() } else { repo.commits(base, workers_head)? };
    rewritten.retain(|commit| !known.contains(&commit.id));
    let mut breaches = HashSet::new();
    if !rewritten.is_empty() {
        let changes = stores.requirements(id)?.protection().breaches(repo, base, workers_head, known)?;
        breaches.extend(changes.into_iter().map(|change| (change.path, change.blob)));
    }
    let is_workers = |commit: &Commit| -> Result<bool> {
        // A rebase gives the worker's commits new ids, but not new messages.
        if rewritten.iter().any(|old| old.message == commit.message) {
            return Ok(true);
        }
        // An amend or a squash repeats the worker's change to a protected file.
        let (Some(parent), false) = (commit.parents.first(), breaches.is_empty()) else { return Ok(false) };
        Ok(repo
            .changes(parent, &commit.id)?
            .into_iter()
            .any(|change| breaches.contains(&(change.path, change.blob))))
    };
    let mut new = Vec::new();
    for commit in repo.commits(workers_head, head)? {
        if !is_workers(&commit)? {
            new.push(commit.id);
        }
    }
    Ok(new)
}

/// Where the work of `old_base..old_head` begins under `head`, now that a person has rewritten history.
pub(super) fn base_after_rewrite(
    repo: &Repo,
    old_base: &CommitId,
    old_head: &CommitId,
    head: &CommitId,
) -> Result<Option<CommitId>> {
    let Some(fork) = repo.merge_base(old_base, head)? else { return Ok(None) };
    let (work, new) = (repo.commits(old_base, old_head)?, repo.commits(&fork, head)?);
    let Some(first) = work.last() else { return Ok(Some(head.clone())) };
    // Each old commit takes its newest copy, and the work begins at the oldest of those.
    let (mut unmatched, mut oldest): (Vec<&Commit>, _) = (work.iter().collect(), None);
    for commit in &new {
        if let Some(place) = unmatched.iter().position(|old| commit.is_copy_of(old)) {
            unmatched.remove(place);
            oldest = commit.parents.first();
        }
    }
    // Without its first commit, some of the work might lie under the new base, and never be judged.
    if oldest.is_some() && !unmatched.contains(&first) {
        return Ok(oldest.cloned());
    }
    Ok(Some(copy_of(repo, old_base, head)?.unwrap_or(fork)))
}

/// The commit under `head` that is `old`, or that a rebase made from it.
pub(super) fn copy_of(repo: &Repo, old: &CommitId, head: &CommitId) -> Result<Option<CommitId>> {
    if repo.is_ancestor(old, head)? {
        return Ok(Some(old.clone()));
    }
    let Some(old) = repo.commit(old)? else { return Ok(None) };
    Ok(repo
        .commits(&old.id, head)?
        .into_iter()
        .rfind(|commit| commit.is_copy_of(&old))
        .map(|commit| commit.id))
}
