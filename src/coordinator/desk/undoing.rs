//! Ending a goal with no sign-off, by a rollback that loses nothing.

use jiff::Timestamp;

use super::Desk;
use super::landing::Delivery;
use super::worktree::persons;
use crate::coordinator::job::Close;
use crate::coordinator::memory::Attempt;
use crate::coordinator::request::Answer;
use crate::error::{Error, Result};
use crate::plan::{self, Edit};
use crate::proof::evidence::Ending;
use crate::proof::{Casefile, history};
use crate::repo::Snapshot;
use crate::store::{Closing, Ledger, Restore};
use crate::text;

/// Work that has been saved under a ref, and is about to be undone.
pub struct Undoing {
    pub restore: Restore,
    pub reference: String,
    changed: Vec<String>,
}

impl Desk {
    pub(super) fn close(&self, close: &Close, attempt: Option<&Attempt>) -> Result<Answer> {
        let (board, ledger) = (self.board()?, self.ledger()?);
        if self.plan().1.is_empty() {
            return Err(Error::refused(format!(
                "{} is empty, as if it were being saved",
                self.project.plan_path
            ))
            .hint("save it or restore it with git, and try again"));
        }
        let mut entries: Vec<_> =
            board.entries.iter().filter(|entry| close.ids.contains(&entry.goal.id)).collect();
        entries.retain(|entry| entry.closed.is_none());
        if entries.is_empty() {
            return Err(Error::refused("there is no open goal to cancel"));
        }
        let may_commit = self.may_commit(&close.ids)?;
        let mut undoing = None;
        if let Some(attempt) = attempt.filter(|attempt| ledger.record.live.contains_key(&attempt.id)) {
            match self.prepare_undoing(&ledger, attempt, close.consent)? {
                Ok(prepared) => undoing = prepared,
                Err(work) => return Ok(Answer::NeedsConsent(work)),
            }
        }
        let no_casefile = Casefile::default();
        let endings = entries.iter().map(|entry| {
            let own = attempt.filter(|attempt| attempt.id == entry.goal.id);
            let undoing = undoing.as_ref().filter(|_| own.is_some());
            let goal = ledger.plan.goal(&entry.goal.id).unwrap_or(&entry.goal);
            let casefile = own.map_or(&no_casefile, |attempt| &attempt.casefile);
            Ending {
                reason: Some(&close.reason),
                base: own.map(|attempt| attempt.base.as_str()),
                changed: undoing.map(|undoing| undoing.changed.clone()).unwrap_or_default(),
                attempt: undoing.map(|undoing| undoing.reference.clone()),
                ..Ending::new(goal, &ledger.plan.terms, close.outcome, casefile)
            }
        });
        let endings: Vec<Ending> = endings.collect();
        let ids: Vec<&str> = endings.iter().map(|ending| ending.goal.id.as_str()).collect();
        let summary = format!("{} {}", close.outcome.name(), text::some_of(&ids));
        let way_back = undoing.as_ref().map(|undoing| way_back(&undoing.reference));
        if may_commit || undoing.is_some() {
            let parent = if undoing.is_some() { None } else { self.tip()? };
            self.land(Delivery {
                subject: format!("glla: {}", text::head(&summary, 66)),
                body: Some(
                    format!(
                        "Why: {}\n\n{}",
                        text::one_line(&close.reason, 500),
                        way_back.clone().unwrap_or_default()
                    )
                    .trim_end()
                    .to_owned(),
                ),
                parent,
                closings: endings
                    .iter()
                    .map(|ending| (self.closing(ending.goal, close.outcome, true), ending.render()))
                    .collect(),
                restore: undoing.as_ref().map(|undoing| undoing.restore.clone()),
                ..Delivery::default()
            })?;
        } else {
            let closings: Vec<Closing> =
                endings.iter().map(|ending| self.closing(ending.goal, close.outcome, false)).collect();
            self.update_record(|record| record.close(&closings))?;
            self.edit(
                &closings.iter().flat_map(|closing| closing.closed.edits(&closing.id)).collect::<Vec<_>>(),
            )?;
        }
        // Cancelling a goal that was deleted from the plan also confirms its deletion.
        let removals: Vec<Edit> = entries
            .iter()
            .filter(|entry| entry.deleted)
            .map(|entry| Edit::Remove { id: entry.goal.id.clone() })
            .collect();
        if !removals.is_empty() {
            let now = self.ledger()?;
            self.replace_ledger(Some(Ledger::new(
                now.record.clone(),
                plan::apply(&now.text, &removals),
                now.terms.clone(),
            )))?;
        }
        endings.iter().for_each(|ending| self.announce(ending));
        // A nested repository cannot be saved in a commit, so it is not removed either.
        let left = if undoing.is_some() { self.snapshot()?.dirty } else { Vec::new() };
        let left: Vec<&str> = left.iter().map(|file| file.path.as_str()).collect();
        let left = (!left.is_empty())
            .then(|| format!("Left in place, for you to keep or remove: {}", text::some_of(&left)));
        Ok(Answer::Done([Some(summary), left, way_back].into_iter().flatten().collect::<Vec<_>>().join(". ")))
    }

    /// Keeps the worktree as it is under a new ref. Returns the ref and its commit.
    pub(super) fn save_attempt(&self, id: &str, base: &str) -> Result<(String, String)> {
        let (repo, prefix) = (&self.project.repo, format!("refs/glla/attempts/{id}/"));
        let numbers = repo
            .references(&prefix)?
            .into_iter()
            .filter_map(|(name, _)| name.strip_prefix(&prefix)?.parse::<u64>().ok());
        let reference = format!("{prefix}{}", numbers.max().unwrap_or(0) + 1);
        let commit = repo.save_attempt(base, &format!("glla: what was not committed of {id}"))?;
        repo.set_reference(&reference, &commit)?;
        Ok((reference, commit))
    }

    /// What only the attempt's own rules ignore goes with it, but a person may have made some of that since.
    fn ignored_since_the_turn(&self, attempt: &Attempt) -> Result<Option<String>> {
        let Some(settled) = attempt.settled_at.filter(|_| !attempt.turn_open) else { return Ok(None) };
        let mut files = self.project.repo.newly_ignored(&attempt.base)?;
        files.retain(|path| {
            let written = self.project.root().join(path).symlink_metadata().and_then(|file| file.modified());
            written.is_ok_and(|written| Timestamp::try_from(written).is_ok_and(|written| written > settled))
        });
        Ok((!files.is_empty())
            .then(|| format!("ignored files that are not the worker's: {}", text::some_of(&files))))
    }

    /// Saves the goal's work, if it has any. The inner error names a person's work that is in the way.
    pub(super) fn prepare_undoing(
        &self,
        ledger: &Ledger,
        attempt: &Attempt,
        consent: bool,
    ) -> Result<Result<Option<Undoing>, String>> {
        let (repo, snapshot) = (&self.project.repo, self.snapshot()?);
        // A merge or rebase under way is part of the attempt, but another branch is not ours to change.
        let branch = snapshot.branch.clone().or_else(|| repo.rebased_branch());
        if let Some(obstacle) = self.off_branch(&Snapshot { operation: None, branch, ..snapshot.clone() })? {
            return Err(obstacle);
        }
        let (head, persons) = (snapshot.head.clone().unwrap_or_default(), persons(ledger, &attempt.id));
        history::refuse_forgeries(repo, &attempt.base, &head, persons)?;
        if snapshot.operation.is_none() && !self.has_work(&attempt.base, &snapshot)? {
            return Ok(Ok(None));
        }
        let commits: Vec<&str> = persons.iter().map(|commit| text::short(commit)).collect();
        let others = match self.intrusion(attempt, &snapshot)? {
            Some(seen) => Some(format!("work that is not the worker's: {seen}")),
            None if !commits.is_empty() => Some(format!("a person's commits: {}", text::some_of(&commits))),
            None if attempt.unsure || attempt.sight.is_none() => {
                Some("commits that were first seen after a crash, and may be a person's".to_owned())
            }
            None => self.ignored_since_the_turn(attempt)?,
        };
        if let Some(work) = others.filter(|_| !consent) {
            return Ok(Err(work));
        }
        let (reference, saved) = self.save_attempt(&attempt.id, &attempt.base)?;
        let changed = self.changed_paths(&attempt.base, &saved)?;
        Ok(Ok(Some(Undoing {
            restore: Restore { goal: attempt.id.clone(), base: attempt.base.clone(), attempt: saved },
            reference,
            changed,
        })))
    }
}

pub fn way_back(reference: &str) -> String {
    format!("The work is rolled back and kept. To get it back: git switch -c rescue {reference}")
}
