//! The sign-off, and recording and announcing any ending.

use jiff::Timestamp;

use super::Desk;
use super::landing::Delivery;
use super::worktree::persons;
use crate::coordinator::job::Done;
use crate::coordinator::memory::Attempt;
use crate::coordinator::request::Answer;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, GateStep, Outcome, Recap};
use crate::plan::Goal;
use crate::proof::evidence::Ending;
use crate::proof::{self, Checkpoint, history};
use crate::repo::Snapshot;
use crate::store::{Closed, Closing, Ledger};
use crate::text;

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

    pub(super) fn commit_sign_off(
        &self,
        ledger: &Ledger,
        attempt: &Attempt,
        base: &str,
        reviewed: &Checkpoint,
        reason: Option<&str>,
    ) -> Result<Done> {
        let goal = ledger.goal(&attempt.id)?;
        let (changed, persons) = (self.changed_paths(base, &reviewed.head)?, persons(ledger, &goal.id));
        let mut lifted = Vec::new();
        if !persons.is_empty() {
            let protection = self.protection(ledger, &goal.id)?;
            lifted.extend(changed.iter().filter(|path| protection.covers(path)).cloned());
        }
        let ending = Ending {
            goal,
            terms: &ledger.plan.terms,
            outcome: Outcome::Done,
            reason,
            casefile: &attempt.casefile,
            base: Some(base),
            checkpoint: Some(reviewed),
            changed,
            attempt: None,
            persons,
            lifted,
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
}
