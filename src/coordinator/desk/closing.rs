//! Ending a goal: the sign-off, or a rollback that loses nothing.

use jiff::Timestamp;

use super::Desk;
use super::landing::Delivery;
use super::worktree::{checkpoint, persons};
use crate::coordinator::job::{Close, Done};
use crate::coordinator::memory::{Attempt, Phase};
use crate::coordinator::request::Answer;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, GateStep, Outcome, Recap};
use crate::plan::{self, Edit, Goal};
use crate::proof::evidence::Ending;
use crate::proof::{self, Casefile, Checkpoint, history};
use crate::repo::Snapshot;
use crate::store::{Closed, Closing, Ledger, Restore};
use crate::text;

/// Work that has been saved under a ref, and is about to be undone.
struct Undoing {
    restore: Restore,
    reference: String,
    changed: Vec<String>,
}

impl Desk {
    /// Gate step 8.
    pub(super) async fn sign_off(&self, attempt: &Attempt) -> Result<Done> {
        self.end_jobs().await;
        if !self.board().is_ok_and(|board| {
            board.broken_promise(&attempt.id).is_none() && board.open_entry(&attempt.id).is_ok()
        }) {
            return Ok(Done::Nothing);
        }
        let (ledger, snapshot) = (self.ledger()?, self.snapshot()?);
        if let Some(seen) = self.intrusion(attempt, &snapshot)? {
            return Ok(Done::Intruded(seen));
        }
        let reviewed = attempt.checkpoint.clone().unwrap_or_default();
        let refuse = |reason: String| Ok(Done::Refused { step: GateStep::SignOff, reason });
        if let Some(reason) =
            proof::unclean(&self.project.repo, &snapshot, &self.project.branch()?, &attempt.base)?
        {
            return refuse(reason);
        }
        if snapshot.head.as_ref() != Some(&reviewed.head) || snapshot.tree.as_ref() != Some(&reviewed.tree) {
            return refuse(format!("HEAD has moved since {} was reviewed", text::short(&reviewed.head)));
        }
        if ledger.goal(&attempt.id)?.contract.hash != reviewed.contract
            || ledger.terms_digest() != reviewed.terms
        {
            return refuse("the contract or the terms have changed since the review".to_owned());
        }
        if let Some(obstacle) = self.free_trunk(&attempt.id, &snapshot)? {
            return Ok(Done::Obstructed(obstacle));
        }
        match self.commit_sign_off(&ledger, attempt, &attempt.base, &reviewed, None) {
            Err(error) if error.kind == ErrorKind::Refused => refuse(error.message),
            // The plan is being saved at this very moment.
            Err(error) if error.kind == ErrorKind::Usage => Ok(Done::Nothing),
            Err(error) => Err(error),
            Ok(done) => {
                let head = self.ledger()?.record.head.clone();
                let tree = head.as_deref().map(|head| self.project.repo.tree_of(head)).transpose()?;
                self.handed_on.set(Some(Snapshot { head, tree, ..snapshot }));
                Ok(done)
            }
        }
    }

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
            Ending {
                goal: ledger.plan.goal(&entry.goal.id).unwrap_or(&entry.goal),
                terms: &ledger.plan.terms,
                outcome: close.outcome,
                reason: Some(&close.reason),
                casefile: own.map_or(&no_casefile, |attempt| &attempt.casefile),
                base: own.map(|attempt| attempt.base.as_str()),
                checkpoint: None,
                changed: undoing.map(|undoing| undoing.changed.clone()).unwrap_or_default(),
                attempt: undoing.map(|undoing| undoing.reference.clone()),
                persons: &[],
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
        Ok(Answer::Done([Some(summary), way_back].into_iter().flatten().collect::<Vec<_>>().join(". ")))
    }

    pub(super) fn keep_iteration(&self, attempt: &Attempt) -> Result<Done> {
        let head = attempt.checkpoint.as_ref().map_or(&attempt.base, |checkpoint| &checkpoint.head);
        self.update_record(|record| record.move_base(&attempt.id, head))?;
        // What a person has done since the worker's turn must still show as theirs.
        let (branch, head) = (Some(self.project.branch()?), Some(head.clone()));
        self.based(
            head.clone().unwrap_or_default(),
            &Snapshot { branch, head, tree: None, operation: None, dirty: Vec::new() },
        )
    }

    pub(super) fn discard_iteration(&self, attempt: &Attempt, consent: bool) -> Result<Done> {
        let undoing = match self.prepare_undoing(&*self.ledger()?, attempt, consent) {
            Ok(Ok(undoing)) => undoing,
            Ok(Err(work)) => return Ok(Done::Closed(Answer::NeedsConsent(work))),
            Err(error) if error.kind == ErrorKind::Refused => return Ok(Done::Obstructed(error)),
            Err(error) => return Err(error),
        };
        let parent = self.project.repo.head()?;
        let base = match undoing {
            Some(Undoing { restore, reference, .. }) => {
                let subject = format!("glla: roll back an iteration of {}", attempt.id);
                self.land(Delivery {
                    subject,
                    body: Some(way_back(&reference)),
                    parent,
                    restore: Some(restore),
                    ..Delivery::default()
                })?
            }
            None => {
                let head = parent.unwrap_or_default();
                self.update_record(|record| record.move_base(&attempt.id, &head))?;
                head
            }
        };
        self.based(base, &self.snapshot()?)
    }

    /// Signs off a loop on its last kept iteration.
    pub(super) fn end_loop(&self, attempt: &Attempt, reason: &str, consent: bool) -> Result<Done> {
        let board = self.board()?;
        if let Some(broken) = board.broken_promise(&attempt.id) {
            return Ok(Done::Obstructed(
                Error::refused(broken).hint("restore it, or run `glla goals ready`"),
            ));
        }
        if board.open_entry(&attempt.id)?.goal.loop_rules.is_none() {
            return Err(Error::usage(format!("`{}` is a goal, not a loop", attempt.id))
                .hint("use `glla goal cancel`"));
        }
        let mut attempt = attempt.clone();
        if attempt.phase == Phase::Keep
            && let Done::Based { base, sight } = self.keep_iteration(&attempt)?
        {
            (attempt.base, attempt.sight) = (base, Some(sight));
        }
        let discarded = self.discard_iteration(&attempt, consent)?;
        if !matches!(discarded, Done::Based { .. }) {
            return Ok(discarded);
        }
        let (ledger, snapshot) = (self.ledger()?, self.snapshot()?);
        let origin = ledger
            .record
            .live
            .get(&attempt.id)
            .and_then(|base| base.origin.clone())
            .unwrap_or(attempt.base.clone());
        // The last iteration's checks speak for the files only if it was kept.
        if attempt.casefile.readings.last().is_none_or(|reading| !reading.kept) {
            attempt.casefile.checks.clear();
        }
        let reason = format!("{reason} ({})", attempt.casefile.progress());
        self.commit_sign_off(
            &ledger,
            &attempt,
            &origin,
            &checkpoint(&ledger, &attempt, &snapshot),
            Some(&reason),
        )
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

    /// A goal's ending, as the ledger and the plan record it.
    pub(super) fn closing(&self, goal: &Goal, outcome: Outcome, has_evidence: bool) -> Closing {
        let at = Timestamp::now();
        let log = format!("{}: {} {}", at.strftime("%Y-%m-%d %H:%M UTC"), goal.id, outcome.name());
        let link = has_evidence.then(|| self.project.evidence_link(&goal.id));
        let closed = Closed {
            outcome,
            contract: goal.contract.hash.clone(),
            at,
            commit: None,
            evidence: None,
            link,
            log: Some(log),
        };
        Closing { id: goal.id.clone(), closed }
    }

    pub(super) fn announce(&self, ending: &Ending) {
        let (title, outcome, effort) = (ending.goal.title.clone(), ending.outcome, ending.casefile.effort);
        let (secrets, recap) = (self.secrets(), ending.recap());
        let masked = |label: &str| {
            recap.labelled().iter().find(|(name, _)| *name == label).map(|(_, value)| secrets.mask(value))
        };
        self.reporter.emit(
            Some(&ending.goal.id),
            Event::Ended { title, outcome, recap: Recap::from_labels(masked), effort },
        );
    }

    fn commit_sign_off(
        &self,
        ledger: &Ledger,
        attempt: &Attempt,
        base: &str,
        reviewed: &Checkpoint,
        reason: Option<&str>,
    ) -> Result<Done> {
        let goal = ledger.goal(&attempt.id)?;
        let ending = Ending {
            goal,
            terms: &ledger.plan.terms,
            outcome: Outcome::Done,
            reason,
            casefile: &attempt.casefile,
            base: Some(base),
            checkpoint: Some(reviewed),
            changed: self.changed_paths(base, &reviewed.head)?,
            attempt: None,
            persons: persons(ledger, &goal.id),
        };
        let commit = self.land(Delivery {
            subject: format!("glla: sign off {}", text::one_line(&goal.title, 100)),
            trailers: history::sign_off_trailers(&goal.id, base, reviewed),
            parent: Some(reviewed.head.clone()),
            closings: vec![(self.closing(goal, Outcome::Done, true), ending.render())],
            ..Delivery::default()
        })?;
        let detail = text::short(&commit).to_owned();
        self.reporter.emit(Some(&goal.id), Event::Gate { step: GateStep::SignOff, passed: true, detail });
        self.announce(&ending);
        Ok(Done::Closed(Answer::Done(format!(
            "goal `{}` is signed off in {}",
            goal.id,
            text::short(&commit)
        ))))
    }

    /// Saves the goal's work, if it has any. The inner error names a person's work that is in the way.
    fn prepare_undoing(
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
            None => None,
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

fn way_back(reference: &str) -> String {
    format!("The work is rolled back and kept. To get it back: git switch -c rescue {reference}")
}
