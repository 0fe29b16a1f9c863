//! What stops the spending on a goal, and what being blocked means.

use std::time::Duration;

use super::Machine;
use crate::config::OnBlocked;
use crate::coordinator::job::Lane;
use crate::coordinator::memory::{Attempt, Block};
use crate::coordinator::outage::after;
use crate::error::Error;
use crate::event::Event;
use crate::{text, units};

const LONGEST_REASON: usize = 1500;
const OPTIONS: usize = 9;

impl Machine {
    /// Why no more work may be paid for. A loop has its own bounds instead.
    pub(super) fn brake(&self, attempt: &Attempt) -> Option<String> {
        if attempt.is_loop {
            return None;
        }
        let (limits, counters) = (&self.view.settings.limits, &attempt.counters);
        let reached = |count: u32, limit: Option<u32>| limit.is_some_and(|limit| count >= limit);
        let last = attempt.casefile.refusals.last().map(|line| format!(". {line}")).unwrap_or_default();
        if reached(counters.refused, limits.rounds) {
            Some(format!("{} refused (limits.rounds){last}", text::count(counters.refused as usize, "claim")))
        } else if reached(counters.stalled, limits.stalled_rounds) {
            let turns = text::count(counters.stalled as usize, "worker turn");
            Some(format!(
                "stalled: {turns} in a row ended on files already seen (limits.stalled_rounds){last}"
            ))
        } else if reached(counters.effort.turns, limits.turns) {
            Some(format!(
                "{} used (limits.turns){last}",
                text::count(counters.effort.turns as usize, "worker turn")
            ))
        } else {
            self.spent_budget(attempt)
        }
    }

    /// A turn that goes on to another tool past its budget is stopped. One that ends is judged first.
    pub(super) fn stop_turn_over_budget(&mut self) {
        if self.job.as_ref().is_some_and(|job| job.is_workers()) {
            self.with_attempt(|machine, attempt| machine.stop_turn_if_spent(attempt));
        }
    }

    pub(super) fn stop_turn_over_time(&mut self, attempt: &mut Attempt) {
        let Some(limit) = self.view.settings.limits.time.filter(|_| !attempt.is_loop) else { return };
        match Duration::try_from_secs_f64(limit.as_secs_f64() - attempt.counters.effort.seconds) {
            Ok(left) if !left.is_zero() => self.wake_by(after(self.now, left.max(Duration::from_millis(1)))),
            _ => self.stop_turn_if_spent(attempt),
        }
    }

    /// Blocks the goal. With `on_blocked: next` its work is then rolled back, and the queue goes on.
    pub(super) fn block(
        &mut self,
        attempt: &mut Attempt,
        reason: String,
        options: Vec<String>,
        recommended: Option<String>,
    ) {
        let skip = self.view.settings.on_blocked == OnBlocked::Next;
        let options = options.iter().take(OPTIONS).map(|option| text::one_line(option, 300)).collect();
        let recommended = recommended.map(|choice| text::one_line(&choice, 300));
        self.set_block(
            attempt,
            Block { reason, options, recommended, contract: Some(attempt.contract.clone()), skip },
        );
    }

    /// Blocks the goal over something that a person did or must do, so nothing is rolled back.
    pub(super) fn block_for_person(&mut self, attempt: &mut Attempt, reason: String) {
        self.set_block(
            attempt,
            Block { reason, contract: Some(attempt.contract.clone()), ..Block::default() },
        );
    }

    pub(super) fn record_block(&mut self, id: &str, block: Block) {
        let Block { reason, options, recommended, .. } = block.clone();
        self.emit(id, Event::Blocked { reason, options, recommended });
        self.memory.blocks.insert(id.to_owned(), block);
    }

    fn set_block(&mut self, attempt: &mut Attempt, block: Block) {
        let reason = text::one_line(&block.reason, LONGEST_REASON);
        attempt.no_verdicts.clear();
        if self.errand.is_some() {
            return self.fail_errand(Error::refused(reason));
        }
        self.record_block(&attempt.id, Block { reason, ..block });
    }

    fn stop_turn_if_spent(&mut self, attempt: &mut Attempt) {
        let is_free = !attempt.is_loop && !self.memory.blocks.contains_key(&attempt.id);
        if let Some(budget) = self.spent_budget(attempt).filter(|_| is_free) {
            self.block(attempt, budget, Vec::new(), None);
            self.interrupt(Lane::Main);
        }
    }

    fn spent_budget(&self, attempt: &Attempt) -> Option<String> {
        let (limits, effort) = (&self.view.settings.limits, &attempt.counters.effort);
        if let Some(limit) =
            limits.tokens.filter(|limit| effort.usage.tokens.is_some_and(|used| used >= *limit))
        {
            Some(format!("its budget of {limit} tokens is spent (limits.tokens)"))
        } else if let Some(limit) =
            limits.cost.filter(|limit| effort.usage.cost.is_some_and(|used| used >= *limit))
        {
            Some(format!("its cost budget of ${limit} is spent (limits.cost)"))
        } else {
            let limit = limits.time.filter(|limit| effort.seconds >= limit.as_secs_f64())?;
            Some(format!("its time budget of {} is spent (limits.time)", units::span(limit)))
        }
    }
}
