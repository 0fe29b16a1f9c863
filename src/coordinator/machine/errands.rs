//! Errands: the gate with no worker turn, for a person's command or for a tick that has no sign-off.

use super::marks::open_marks;
use super::queue::{new_attempt, unmet_dependency};
use super::{Action, Machine, Ticket};
use crate::coordinator::job::{Lane, Task};
use crate::coordinator::memory::{Attempt, Phase};
use crate::coordinator::request::Answer;
use crate::error::{Error, Result};
use crate::plan::Kind;
use crate::proof::Sight;
use crate::store::{Board, Entry, State};
use crate::text;

/// It works on its own attempt, so a refusal costs the live goal nothing.
pub struct Errand {
    pub ticket: Option<Ticket>,
    pub attempt: Option<Attempt>,
    id: String,
    signs_off: bool,
    answer: Option<Result<Answer>>,
}

impl Machine {
    pub(super) fn begin_errand(&mut self, ticket: Option<Ticket>, entry: &Entry, signs_off: bool) -> bool {
        self.memory.approved = None;
        // The review checkout is about to hold something else.
        if let Some(attempt) = self.memory.attempt.as_mut().filter(|attempt| attempt.phase.is_gate()) {
            attempt.phase = Phase::Inspect;
        }
        // A person who asks now is not kept waiting by an earlier outage.
        self.memory.outages.values_mut().for_each(|outage| outage.until = None);
        self.errand =
            Some(Errand { ticket, attempt: None, id: entry.goal.id.clone(), signs_off, answer: None });
        true
    }

    /// Step 8 alone, on the stored checkpoint.
    pub(super) fn begin_completion(&mut self, ticket: Option<Ticket>, id: &str) -> Result<()> {
        let approved =
            self.memory.approved.clone().filter(|approved| approved.id == id).ok_or_else(|| {
                Error::refused(format!("goal `{id}` has no review that still stands"))
                    .hint(format!("run `glla goals review {id}`"))
            })?;
        self.errand = Some(Errand {
            ticket,
            attempt: Some(approved),
            id: id.to_owned(),
            signs_off: true,
            answer: None,
        });
        Ok(())
    }

    pub(super) fn advance_errand(&mut self) -> bool {
        let Some(errand) = &mut self.errand else { return false };
        if let Some(answer) = errand.answer.take() {
            return self.close_errand(answer);
        }
        let (id, contract) =
            (errand.id.clone(), errand.attempt.as_ref().map(|attempt| attempt.contract.clone()));
        let board = self.view.board.clone();
        match board
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|board| reviewable(board, &id, contract.as_deref()))
        {
            Err(refusal) => self.fail_errand(refusal),
            Ok(entry) if contract.is_some() => {
                self.with_attempt(|machine, attempt| machine.step(attempt, entry));
            }
            Ok(entry) => {
                let live = self.memory.attempt.clone().filter(|_| entry.base.is_some());
                let task = if live.is_some() { Task::Adopt } else { Task::FindBase };
                self.start(Lane::Main, task, &live.unwrap_or_else(|| new_attempt(entry)));
            }
        }
        true
    }

    pub(super) fn base_errand(&mut self, base: String, sight: Sight) {
        let (Some(board), Some(errand)) = (self.board(), &mut self.errand) else { return };
        let Some(entry) = board.entry(&errand.id) else { return };
        let live = self.memory.attempt.as_mut().filter(|attempt| attempt.id == errand.id).map(|attempt| {
            (attempt.base, attempt.sight) = (base.clone(), Some(sight));
            attempt.clone()
        });
        let known = live
            .filter(|attempt| attempt.contract == entry.goal.contract.hash)
            .unwrap_or_else(|| new_attempt(entry));
        // With no sight, whatever changes the worktree meanwhile fails a step, and blocks nothing.
        let mut attempt =
            Attempt { base, sight: None, no_verdicts: Vec::new(), phase: Phase::Baseline, ..known };
        if attempt.casefile.baseline.is_some() {
            self.claim(&mut attempt);
        }
        *self.attempt_slot() = Some(attempt);
    }

    pub(super) fn is_reviewing_only(&self) -> bool {
        self.errand.as_ref().is_some_and(|errand| !errand.signs_off)
    }

    pub(super) fn keep_approval(&mut self, attempt: &Attempt) -> bool {
        self.memory.approved = Some(attempt.clone());
        let head = attempt.checkpoint.as_ref().map_or("HEAD", |checkpoint| text::short(&checkpoint.head));
        let id = &attempt.id;
        self.end_errand(Ok(Answer::Done(format!(
            "goal `{id}` passed review at {head}; sign it off with `glla goals complete {id}`"
        ))));
        true
    }

    /// Does nothing if there is no errand.
    pub(super) fn fail_errand(&mut self, why: Error) {
        self.end_errand(Err(why));
    }

    pub(super) fn end_errand(&mut self, answer: Result<Answer>) {
        if let Some(errand) = &mut self.errand {
            errand.answer.get_or_insert(answer);
        }
    }

    fn close_errand(&mut self, answer: Result<Answer>) -> bool {
        let Some(errand) = self.errand.take() else { return false };
        let board = self.board();
        let entry = board.as_ref().and_then(|board| board.entry(&errand.id));
        if let Some(entry) =
            entry.filter(|entry| entry.state == State::Unverified && answer.is_err() && errand.signs_off)
        {
            self.actions.push(Action::Edit(open_marks(entry, self.memory.blocks.get(&errand.id))));
            self.notice(&errand.id, "its tick did not pass the gate, and was taken out".to_owned());
        }
        if let Some((live, tried)) =
            self.memory.attempt.as_mut().zip(errand.attempt).filter(|(live, tried)| live.id == tried.id)
        {
            (live.todo, live.casefile.effort) = (tried.todo, tried.casefile.effort);
        }
        self.reply(errand.ticket, answer);
        true
    }
}

/// The goal, if steps 1 and 2 and its place in the plan allow a review. `contract` is the one under review.
fn reviewable<'a>(board: &'a Board, id: &str, contract: Option<&str>) -> Result<&'a Entry> {
    if let Some(broken) = board.broken_promise(id) {
        return Err(Error::refused(format!("step 2 (promise) does not hold: {broken}"))
            .hint("restore it, or confirm the change with `glla goals ready`"));
    }
    let entry = board.open_entry(id)?;
    if contract.is_some_and(|contract| contract != entry.goal.contract.hash) {
        return Err(Error::refused(format!("goal `{id}` was reworded since its review"))
            .hint(format!("run `glla goals review {id}`")));
    }
    if entry.goal.kind == Kind::Loop {
        return Err(Error::refused(format!("`{id}` is a loop, which has no review"))
            .hint("end it with `glla loop finish`"));
    }
    unmet_dependency(board, entry).map_or(Ok(entry), Err)
}
