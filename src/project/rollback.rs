//! Ending a goal, or an iteration of a loop, with no sign-off: by a rollback that loses nothing.

use std::collections::HashSet;

use super::commit::{self, NewCommit};
use super::ledger::Restore;
use super::saved_work::{self, SavedWork};
use super::{Closing, Entry, Ledger, Stores, Trace, sign_off};
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::evidence::{Ending, Evidence, Findings};
use crate::history::trailers;
use crate::id::{CommitId, GoalId};
use crate::plan::{self, Edit};
use crate::repo::{Repo, Snapshot};
use crate::text;

const NAMED_FILES: usize = 500;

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
    /// What else a person should know, in sentences.
    notes: Vec<String>,
    has_submodules: bool,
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
    if let Some(saved) = &saved {
        sentences.extend(saved.account(stores)?);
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
        restore: Some(saved.restore.clone()),
        ..NewCommit::default()
    };
    let base = commit::make(stores, new)?;
    let account = saved.account(stores)?.into_iter().chain([format!("It is kept in {}", saved.reference)]);
    stores.notice(Some(work.id), Vec::from_iter(account).join(". "));
    Ok(Ok(base))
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
    let mut notes = Vec::new();
    let ignored = repo.keep_ignored(work.base)?;
    if !ignored.is_empty() {
        notes.push(format!(
            "Left in place, and now ignored by git's info/exclude: {}",
            text::some_of(&ignored)
        ));
    }
    let SavedWork { reference, commit: attempt, warning } =
        saved_work::save(stores, saved_work::ATTEMPTS, work.id, work.base)?;
    notes.extend(warning);
    let changed = stores.worktree.changed_paths(work.base, &attempt)?;
    let has_submodules = repo.blob_id(&attempt, ".gitmodules")?.is_some();
    let replaces = if user_commits.is_empty() { replaceable_tip(repo, work.base, &snapshot)? } else { None };
    let restore = Restore { goal: work.id.clone(), base: work.base.clone(), attempt, replaces };
    Ok(Ok(Some(Saved { restore, reference, changed, notes, has_submodules })))
}

/// HEAD, if the commits since the base may leave the branch: they are known to be the worker's, and no remote has one.
fn replaceable_tip(repo: &Repo, base: &CommitId, snapshot: &Snapshot) -> Result<Option<CommitId>> {
    let (Some(head), None) = (&snapshot.head, &snapshot.operation) else { return Ok(None) };
    let is_replaceable = head == base
        || (repo.is_ancestor(base, head)?
            && repo.only_agents_moved_head_since(base)?
            && !repo.is_any_pushed(base, head)?);
    Ok(is_replaceable.then(|| head.clone()))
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
    Ok(None)
}

impl Saved {
    fn way_back(&self) -> String {
        let submodules = if self.has_submodules { " && git submodule update --recursive" } else { "" };
        format!(
            "The work is rolled back and kept. To get it back: git switch -c rescue {}{submodules}",
            self.reference
        )
    }

    /// What the finished rollback did to the files, in sentences.
    fn account(&self, stores: &Stores) -> Result<Vec<String>> {
        let Restore { base, attempt, .. } = &self.restore;
        let mut sentences = Vec::new();
        let (named, others) = self.changed.split_at(self.changed.len().min(NAMED_FILES));
        if !named.is_empty() {
            sentences.push(format!("Rolled back: {}", named.join(", ")));
        }
        if !others.is_empty() {
            let listing = format!("git diff --name-only {} {}", text::short(base), self.reference);
            sentences.push(format!("`{listing}` also names {} more", others.len()));
        }
        let empty = stores.project.repo.submodules_left_empty(base, attempt)?;
        if !empty.is_empty() {
            sentences.push(format!("`git submodule update --init` brings back {}", text::some_of(&empty)));
        }
        sentences.extend(self.notes.iter().cloned());
        Ok(sentences)
    }
}
