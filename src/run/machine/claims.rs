//! Claims by an agent that the person talks to. Each is a manual review, and together they are held to a goal's limits.

use super::manual_review::reviewable;
use super::marks::open_marks;
use super::queue::new_attempt;
use super::{Action, Machine, Stay, Ticket};
use crate::error::{Error, Result};
use crate::id::GoalId;
use crate::project::{Board, Entry};
use crate::run::memory::{Attempt, Block};
use crate::run::request::Answer;

/// The `source` of a goal that such an agent has proposed. `auto_confirm` leaves those to the person.
pub const PROPOSED: &str = "proposed by an agent";

/// The start of guidance that came through such an agent.
pub const PASSED_ON: &str = "Passed on by the person's agent: ";

impl Machine {
    pub(super) fn begin_outside_claim(
        &mut self,
        ticket: Option<Ticket>,
        board: &Board,
        id: &GoalId,
    ) -> Result<()> {
        if self.stay != Stay::Requests {
            return Err(Error::refused("a run is at work here, and takes its own worker's claims")
                .hint("leave the files to it, or ask the person to end it with `glla stop`"));
        }
        let entry = reviewable(board, id, None)?;
        // Commits since its worker's last turn would count as a person's, which `protect` does not bind.
        if entry.base.is_some() {
            return Err(Error::refused(format!("a run has started goal `{id}`"))
                .hint(format!("ask the person to finish it with `glla run` or `glla goal verify {id}`")));
        }
        self.memory.claims.retain(|id, _| board.open_entry(id).is_ok());
        self.block_at_limit(entry);
        if let Some(blocked) = self.blocked(entry) {
            return Err(blocked);
        }
        self.memory.claims.entry(id.clone()).or_insert_with(|| new_attempt(entry));
        if let Some(refusal) = self.tell_claimant(id) {
            return Err(refusal);
        }
        // It is counted beforehand, so that claims that are cancelled or crash cannot pay reviewers for ever.
        self.memory.claims.entry(id.clone()).and_modify(|kept| kept.counters.refused += 1);
        self.begin_manual_review(ticket, entry, true);
        if let Some(review) = &mut self.manual_review {
            review.is_outside_claim = true;
        }
        Ok(())
    }

    /// The refusal that brings the agent the person's waiting words, if it has not had them all.
    pub(super) fn tell_claimant(&mut self, id: &GoalId) -> Option<Error> {
        let told = &mut self.memory.claims.get_mut(id)?.findings.guidance;
        let waiting = self.memory.answers.get(id).into_iter().flatten().chain(&self.memory.guidance);
        // An agent must not address the reviewers of its own claim in the person's name.
        let is_news = |words: &&String| !words.starts_with(PASSED_ON) && !told.contains(words);
        let news: Vec<String> = waiting.filter(is_news).cloned().collect();
        if news.is_empty() {
            return None;
        }
        let message = format!("the claim is not judged, since the person has said:\n\n{}", news.join("\n\n"));
        told.extend(news);
        Some(Error::refused(message).hint("follow that, commit, and claim again"))
    }

    /// Keeps what the claim found and spent for the next one, and tells the agent whether there may be one.
    pub(super) fn end_outside_claim(
        &mut self,
        id: &GoalId,
        tried: Option<&Attempt>,
        answer: Result<Answer>,
    ) -> Result<Answer> {
        let Err(refusal) = answer else {
            let told = self.memory.claims.remove(id).map(|kept| kept.findings.guidance).unwrap_or_default();
            self.memory.guidance.retain(|words| !told.contains(words));
            self.memory.answers.remove(id);
            return answer;
        };
        if let Some((kept, tried)) = self.memory.claims.get_mut(id).zip(tried) {
            let count = kept.counters.refused;
            let told = std::mem::take(&mut kept.findings.guidance);
            *kept = tried.clone();
            kept.findings.guidance = told;
            kept.counters.refused = count;
        }
        let Some(board) = self.board() else { return Err(refusal) };
        let Ok(entry) = board.open_entry(id) else { return Err(refusal) };
        self.block_at_limit(entry);
        Err(match self.blocked(entry) {
            Some(blocked) => {
                Error { message: format!("{}\n\n{}", refusal.message, blocked.message), ..blocked }
            }
            None => refusal,
        })
    }

    fn block_at_limit(&mut self, entry: &Entry) {
        let id = &entry.goal.id;
        if self.is_blocked(entry) {
            return;
        }
        let Some(kept) = self.memory.claims.get(id) else { return };
        let budget = self.budget(id);
        if let Some(reason) =
            budget.out_of_turns(&kept.counters).or_else(|| budget.spent(&kept.counters.effort))
        {
            let contract = Some(entry.goal.contract.hash.clone());
            self.record_block(id, Block { reason, contract, ..Block::default() });
            self.actions.push(Action::Edit(open_marks(entry, self.memory.blocks.get(id))));
        }
    }

    fn blocked(&self, entry: &Entry) -> Option<Error> {
        let id = &entry.goal.id;
        let reason = self.memory.blocks.get(id).map(|block| &block.reason).or(entry.reason.as_ref());
        self.is_blocked(entry).then(|| {
            Error::refused(format!("goal `{id}` is blocked: {}", reason.map_or("", String::as_str))).hint(
                format!("stop, and tell the person; they can go on with `glla goal resume {id} --no-start`"),
            )
        })
    }
}
