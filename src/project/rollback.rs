//! Ending a goal, or an iteration of a loop, with no sign-off: by a rollback that loses nothing.

use std::collections::HashSet;

use jiff::Timestamp;

use super::commit::{self, NewCommit};
use super::ledger::Restore;
use super::{Closing, Entry, Ledger, Stores, Trace, sign_off};
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::evidence::{Ending, Evidence, Findings};
use crate::history::trailers;
use crate::id::{CommitId, GoalId};
use crate::plan::{self, Edit};
use crate::repo::{Repo, Snapshot};
use crate::text;

/// Ends goals with no sign-off, rolling back the one that has work.
#[derive(Debug, Clone, PartialEq)]
pub struct Close {
    pub ids: Vec<GoalId>,
    pub outcome: Outcome,
    pub reason: String,
    /// Whether a person's work may be undone with it.
    pub consent: bool,
}

/// The live goal's work.
pub struct Work<'a> {
    pub id: &'a GoalId,
    pub base: &'a CommitId,
    pub trace: &'a Trace,
    pub findings: &'a Findings,
}

/// Nothing was done, since a rollback would undo this work of a person.
pub struct NeedsConsent(pub String);

/// Work that has been saved under a ref, and is about to be undone.
struct Saved {
    restore: Restore,
    reference: String,
    changed: Vec<String>,
}

pub fn close(stores: &Stores, close: &Close, work: Option<&Work>) -> Result<Result<String, NeedsConsent>> {
    let (board, ledger) = (stores.plan.board()?, stores.ledger.get()?);
    if stores.plan.text().is_empty() {
        return Err(Error::refused(format!(
            "{} is empty, as if it were being saved",
            stores.project.plan_path
        ))
        .hint("save it or restore it with git, and try again"));
    }
    let named: HashSet<&GoalId> = close.ids.iter().collect();
    let is_closing = |entry: &&Entry| named.contains(&entry.goal.id) && entry.closed.is_none();
    let entries: Vec<&Entry> = board.entries.iter().filter(is_closing).collect();
    if entries.is_empty() {
        return Err(Error::refused("there is no open goal to cancel"));
    }
    let mut saved = None;
    if let Some(work) = work.filter(|work| ledger.record.live.contains_key(work.id)) {
        match save_work(stores, work, close.consent)? {
            Ok(work) => saved = work,
            Err(needs_consent) => return Ok(Err(needs_consent)),
        }
    }
    let commits = saved.is_some() || commit::is_allowed(stores, &close.ids)?;
    let mut endings: Vec<(Closing, Evidence)> = Vec::new();
    for entry in &entries {
        let (goal, no_findings) =
            (ledger.plan.goal(&entry.goal.id).unwrap_or(&entry.goal), Findings::default());
        let mut ending = Ending::new(goal, &ledger.plan.terms, Some(close.outcome), &no_findings);
        ending.reason = Some(&close.reason);
        if let Some(work) = work.filter(|work| *work.id == goal.id) {
            ending.findings = work.findings;
            ending.base = Some(work.base);
            ending.changed = saved.iter().flat_map(|saved| saved.changed.clone()).collect();
            ending.attempt = saved.as_ref().map(|saved| saved.reference.clone());
        }
        let closing = sign_off::closing(&stores.project, goal, close.outcome, commits);
        endings.push((closing, sign_off::evidence(stores, &ending)));
    }
    let ids: Vec<&GoalId> = entries.iter().map(|entry| &entry.goal.id).collect();
    let summary = format!("{} {}", close.outcome.name(), text::some_of(&ids));
    let way_back = saved.as_ref().map(Saved::way_back);
    if commits {
        let why = format!("Why: {}", text::one_line(&close.reason, 500));
        let new = NewCommit {
            subject: format!("glla: {}", text::head(&summary, 66)),
            body: Some(Vec::from_iter([why].into_iter().chain(way_back.clone())).join("\n\n")),
            parent: if saved.is_some() { None } else { stores.worktree.tip()? },
            closings: endings.iter().map(|(closing, evidence)| (closing.clone(), evidence)).collect(),
            restore: saved.as_ref().map(|saved| saved.restore.clone()),
            ..NewCommit::default()
        };
        commit::make(stores, new)?;
    } else {
        let closings: Vec<Closing> = endings.iter().map(|(closing, _)| closing.clone()).collect();
        stores.ledger.update(|record| record.close(&closings))?;
        stores.plan.edit(&Vec::from_iter(closings.iter().flat_map(Closing::edits)))?;
    }
    confirm_deletions(stores, &entries)?;
    for (_, evidence) in &endings {
        sign_off::announce(stores, evidence);
    }
    let mut sentences = vec![summary];
    if saved.is_some() {
        // A nested repository cannot be saved in a commit, so it is not removed either.
        let left: Vec<String> = stores.worktree.snapshot()?.dirty.into_iter().map(|file| file.path).collect();
        if !left.is_empty() {
            sentences.push(format!("Left in place, for you to keep or remove: {}", text::some_of(&left)));
        }
    }
    sentences.extend(way_back);
    Ok(Ok(sentences.join(". ")))
}

/// Takes a loop back to its last kept iteration, and returns its new base.
pub fn discard_iteration(
    stores: &Stores,
    work: &Work,
    consent: bool,
) -> Result<Result<CommitId, NeedsConsent>> {
    let saved = match save_work(stores, work, consent)? {
        Ok(saved) => saved,
        Err(needs_consent) => return Ok(Err(needs_consent)),
    };
    let head = stores.project.repo.head()?;
    let Some(saved) = saved else {
        let head = head.unwrap_or_default();
        stores.ledger.update(|record| record.move_base(work.id, &head))?;
        return Ok(Ok(head));
    };
    let new = NewCommit {
        subject: format!("glla: roll back an iteration of {}", work.id),
        body: Some(saved.way_back()),
        parent: head,
        restore: Some(saved.restore),
        ..NewCommit::default()
    };
    commit::make(stores, new).map(Ok)
}

/// Keeps the worktree as it is under a new ref. Returns the ref and its commit.
pub(super) fn save_attempt(repo: &Repo, id: &GoalId, base: &CommitId) -> Result<(String, CommitId)> {
    let prefix = format!("refs/glla/attempts/{id}/");
    let references = repo.references(&prefix)?.into_iter();
    let last = references.filter_map(|(name, _)| name.strip_prefix(&prefix)?.parse::<u64>().ok()).max();
    let reference = format!("{prefix}{}", last.unwrap_or(0) + 1);
    let commit = repo.save_attempt(base, &format!("glla: what was not committed of {id}"))?;
    repo.set_reference(&reference, &commit)?;
    Ok((reference, commit))
}

/// Cancelling a goal that was deleted from the plan also confirms its deletion.
fn confirm_deletions(stores: &Stores, entries: &[&Entry]) -> Result<()> {
    let deleted = entries.iter().filter(|entry| entry.deleted);
    let removals: Vec<Edit> = deleted.map(|entry| Edit::Remove { id: entry.goal.id.clone() }).collect();
    if removals.is_empty() {
        return Ok(());
    }
    let now = stores.ledger.get()?;
    stores.ledger.replace(Ledger::new(
        now.record.clone(),
        plan::apply(&now.text, &removals),
        now.terms.clone(),
    ))
}

/// Saves the goal's work, if it has any.
fn save_work(stores: &Stores, work: &Work, consent: bool) -> Result<Result<Option<Saved>, NeedsConsent>> {
    let (repo, snapshot, ledger) = (&stores.project.repo, stores.worktree.snapshot()?, stores.ledger.get()?);
    // A merge or rebase under way is part of the attempt, but another branch is not ours to change.
    let branch = snapshot.branch.clone().or_else(|| repo.rebased_branch());
    if let Some(obstacle) =
        stores.worktree.off_branch(&Snapshot { operation: None, branch, ..snapshot.clone() })?
    {
        return Err(obstacle);
    }
    let user_commits = ledger.user_commits(work.id);
    if let Some(head) = &snapshot.head {
        trailers::refuse_forgeries(repo, work.base, head, user_commits)?;
    }
    if snapshot.operation.is_none() && !stores.worktree.has_work(work.base, &snapshot)? {
        return Ok(Ok(None));
    }
    if !consent && let Some(others) = others_work(repo, work, user_commits, &snapshot)? {
        return Ok(Err(NeedsConsent(others)));
    }
    let (reference, attempt) = save_attempt(repo, work.id, work.base)?;
    let changed = stores.worktree.changed_paths(work.base, &attempt)?;
    let restore = Restore { goal: work.id.clone(), base: work.base.clone(), attempt };
    Ok(Ok(Some(Saved { restore, reference, changed })))
}

/// What a rollback would undo that may not be the worker's.
fn others_work(
    repo: &Repo,
    work: &Work,
    user_commits: &[CommitId],
    snapshot: &Snapshot,
) -> Result<Option<String>> {
    if let Some(seen) = work.trace.intrusion(repo, snapshot)? {
        return Ok(Some(format!("work that is not the worker's: {seen}")));
    }
    if !user_commits.is_empty() {
        let commits: Vec<&str> = user_commits.iter().map(|commit| text::short(commit)).collect();
        return Ok(Some(format!("a person's commits: {}", text::some_of(&commits))));
    }
    if work.trace.unsure || work.trace.fingerprint.is_none() {
        return Ok(Some("commits that were first seen after a crash, and may be a person's".to_owned()));
    }
    let (Some(settled), false) = (work.trace.settled_at, work.trace.turn_open) else { return Ok(None) };
    // What only the attempt's own rules ignore goes with it, but a person may have made some of that since.
    let mut files = repo.newly_ignored(work.base)?;
    files.retain(|path| {
        let written = repo.root().join(path).symlink_metadata().and_then(|file| file.modified());
        written.is_ok_and(|written| Timestamp::try_from(written).is_ok_and(|written| written > settled))
    });
    Ok((!files.is_empty())
        .then(|| format!("ignored files that are not the worker's: {}", text::some_of(&files))))
}

impl Saved {
    fn way_back(&self) -> String {
        format!("The work is rolled back and kept. To get it back: git switch -c rescue {}", self.reference)
    }
}
