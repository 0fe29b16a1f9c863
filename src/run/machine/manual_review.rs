//! The gate with no worker turn, for a person's command or for a tick that has no sign-off.

use super::gate::does_not_hold;
use super::marks::open_marks;
use super::queue::{new_attempt, unmet_dependency};
use super::{Action, Machine, Ticket};
use crate::error::{Error, Result};
use crate::gate::steps::promise;
use crate::plan::Kind;
use crate::run::job::{Lane, Task};
use crate::run::memory::{Attempt, Phase};
use crate::run::request::Answer;

use crate::id::{ContractHash, GoalId};
use crate::project::base::Based;
use crate::project::{Board, Entry, State};
use crate::text;

/// It works on its own attempt, so a refusal costs the live goal nothing.
pub struct ManualReview {
    pub ticket: Option<Ticket>,
    pub attempt: Option<Attempt>,
    pub is_outside_claim: bool,
    id: GoalId,
    signs_off: bool,
    answer: Option<Result<Answer>>,
}

impl Machine {
    pub(super) fn begin_manual_review(
        &mut self,
        ticket: Option<Ticket>,
        entry: &Entry,
        signs_off: bool,
    ) -> bool {
        self.memory.approved = None;
        // The review checkout is about to hold something else.
        if let Some(attempt) = self.memory.attempt.as_mut().filter(|attempt| attempt.phase == Phase::Gate) {
            attempt.enter_gate();
        }
        // A person who asks now is not kept waiting by an earlier outage.
        self.memory.outages.values_mut().for_each(|outage| outage.until = None);
        self.manual_review = Some(ManualReview {
            ticket,
            attempt: None,
            is_outside_claim: false,
            id: entry.goal.id.clone(),
            signs_off,
            answer: None,
        });
        true
    }

    /// Step 8 alone, on the stored checkpoint.
    pub(super) fn begin_completion(&mut self, ticket: Option<Ticket>, id: &GoalId) -> Result<()> {
        let approved =
            self.memory.approved.clone().filter(|approved| approved.id == *id).ok_or_else(|| {
                Error::refused(format!("goal `{id}` has no review that still stands"))
                    .hint(format!("run `glla goals review {id}`"))
            })?;
        self.manual_review = Some(ManualReview {
            ticket,
            attempt: Some(approved),
            is_outside_claim: false,
            id: id.clone(),
            signs_off: true,
            answer: None,
        });
        Ok(())
    }

    pub(super) fn advance_manual_review(&mut self) -> bool {
        let Some(review) = &mut self.manual_review else { return false };
        if let Some(answer) = review.answer.take() {
            return self.close_manual_review(answer);
        }
        let (id, contract) =
            (review.id.clone(), review.attempt.as_ref().map(|attempt| attempt.contract.clone()));
        let board = self.view.board.clone();
        match board.as_ref().map_err(Clone::clone).and_then(|board| reviewable(board, &id, contract.as_ref()))
        {
            Err(refusal) => self.fail_manual_review(refusal),
            Ok(entry) if contract.is_some() => {
                self.with_attempt(|machine, attempt| machine.step(attempt, entry));
            }
            Ok(entry) => {
                let live = if entry.base.is_some() { self.memory.attempt.clone() } else { None };
                let task = if live.is_some() { Task::Adopt } else { Task::FindBase };
                self.start(Lane::Main, task, &live.unwrap_or_else(|| new_attempt(entry)));
            }
        }
        true
    }

    pub(super) fn base_manual_review(&mut self, Based { base, fingerprint }: Based) {
        let (Some(board), Some(review)) = (self.board(), &mut self.manual_review) else { return };
        let Some(entry) = board.entry(&review.id) else { return };
        let live = self.memory.attempt.as_mut().filter(|attempt| attempt.id == review.id).map(|attempt| {
            attempt.base = base.clone();
            attempt.trace.fingerprint = Some(fingerprint);
            attempt.clone()
        });
        let earlier = if review.is_outside_claim { self.memory.claims.get(&review.id) } else { None };
        let counters = earlier.map(|earlier| earlier.counters.clone()).unwrap_or_default();
        let told = earlier.map(|earlier| earlier.findings.guidance.clone());
        let known = live
            .or(earlier.filter(|earlier| earlier.base == base).cloned())
            .filter(|attempt| attempt.contract == entry.goal.contract.hash)
            .unwrap_or_else(|| new_attempt(entry));
        // With no fingerprint, whatever changes the worktree meanwhile fails a step, and blocks nothing.
        let mut attempt =
            Attempt { base, no_verdicts: Vec::new(), phase: Phase::Baseline, counters, ..known };
        attempt.trace.fingerprint = None;
        if let Some(told) = told {
            attempt.guidance_heard = told.len();
            attempt.findings.guidance = told;
        }
        if attempt.findings.baseline.is_some() {
            self.claim(&mut attempt);
        }
        *self.attempt_slot() = Some(attempt);
    }

    /// The goal of an outside claim that has no answer yet.
    pub(super) fn open_outside_claim(&self) -> Option<GoalId> {
        let review = self.manual_review.as_ref()?;
        (review.is_outside_claim && review.answer.is_none()).then(|| review.id.clone())
    }

    pub(super) fn is_reviewing_only(&self) -> bool {
        self.manual_review.as_ref().is_some_and(|review| !review.signs_off)
    }

    pub(super) fn keep_approval(&mut self, attempt: &Attempt) -> bool {
        self.memory.approved = Some(attempt.clone());
        let head = text::short(attempt.claimed());
        let id = &attempt.id;
        self.end_manual_review(Ok(Answer::Done(format!(
            "goal `{id}` passed review at {head}; sign it off with `glla goals complete {id}`"
        ))));
        true
    }

    /// Does nothing if there is no manual review.
    pub(super) fn fail_manual_review(&mut self, why: Error) {
        self.end_manual_review(Err(why));
    }

    pub(super) fn end_manual_review(&mut self, answer: Result<Answer>) {
        if let Some(review) = &mut self.manual_review {
            review.answer.get_or_insert(answer);
        }
    }

    fn close_manual_review(&mut self, mut answer: Result<Answer>) -> bool {
        let Some(review) = self.manual_review.take() else { return false };
        let board = self.board();
        let entry = board.as_ref().and_then(|board| board.entry(&review.id));
        if let Some(entry) =
            entry.filter(|entry| entry.state == State::Unverified && answer.is_err() && review.signs_off)
        {
            self.actions.push(Action::Edit(open_marks(entry, self.memory.blocks.get(&review.id))));
            self.notice(&review.id, "its tick did not pass the gate, and was taken out".to_owned());
        }
        if review.is_outside_claim {
            answer = self.end_outside_claim(&review.id, review.attempt.as_ref(), answer);
        }
        if let Some((live, tried)) =
            self.memory.attempt.as_mut().zip(review.attempt).filter(|(live, tried)| live.id == tried.id)
        {
            live.todo = tried.todo;
            live.findings.effort = tried.findings.effort;
        }
        self.reply(review.ticket, answer);
        true
    }
}

/// The goal, if steps 1 and 2 and its place in the plan allow a review. `contract` is the one under review.
pub(super) fn reviewable<'a>(
    board: &'a Board,
    id: &GoalId,
    contract: Option<&ContractHash>,
) -> Result<&'a Entry> {
    if let Some(broken) = board.broken_promise(Some(id)) {
        return Err(Error::refused(does_not_hold(&promise::STEP.name, broken))
            .hint("restore it, or confirm the change with `glla goals ready`"));
    }
    let entry = board.open_entry(id)?;
    if contract.is_some_and(|contract| *contract != entry.goal.contract.hash) {
        return Err(Error::refused(format!("goal `{id}` was reworded since its review"))
            .hint(format!("run `glla goals review {id}`")));
    }
    if entry.goal.kind == Kind::Loop {
        return Err(Error::refused(format!("`{id}` is a loop, which has no review"))
            .hint("end it with `glla loop finish`"));
    }
    unmet_dependency(board, entry).map_or(Ok(entry), Err)
}
