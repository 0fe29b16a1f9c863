//! A loop's iterations: keeping one, rolling one back, and signing off on the last that was kept.

use super::Desk;
use super::landing::Delivery;
use super::undoing::{Undoing, way_back};
use super::worktree::checkpoint;
use crate::coordinator::job::Done;
use crate::coordinator::memory::{Attempt, Phase};
use crate::coordinator::request::Answer;
use crate::error::{Error, ErrorKind, Result};
use crate::repo::Snapshot;

impl Desk {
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
        let signed = checkpoint(&ledger, &attempt, &snapshot);
        // The latest checks speak only for the files that they ran on.
        if attempt.checkpoint.as_ref().is_none_or(|checked| checked.tree != signed.tree) {
            attempt.casefile.checks.clear();
        }
        let reason = format!("{reason} ({})", attempt.casefile.progress());
        self.commit_sign_off(&ledger, &attempt, &origin, &signed, Some(&reason))
    }
}
