//! Stopping the spending at a limit, and what being blocked means.

use jiff::Timestamp;

use super::Machine;
use crate::config::OnBlocked;
use crate::error::Error;
use crate::event::{Effort, Event, Step, Usage};
use crate::id::GoalId;
use crate::run::budget::{self, Budget};
use crate::run::job::{Lane, Task};
use crate::run::memory::{Attempt, Block, Phase};
use crate::run::outage::after;
use crate::text;

const LONGEST_REASON: usize = 1500;
const OPTIONS: usize = 9;

impl Machine {
    pub(super) fn budget(&self, id: &GoalId) -> Budget<'_> {
        let entry = self.view.board.as_ref().ok().and_then(|board| board.entry(id));
        Budget {
            limits: &self.view.settings.limits,
            rules: entry.and_then(|entry| entry.goal.loop_rules.as_ref()),
        }
    }

    /// Why this turn may not be paid for out of the goal's budget.
    pub(super) fn goal_limit(&self, attempt: &Attempt, step: Step) -> Option<String> {
        let budget = self.budget(&attempt.id);
        if matches!(step, Step::Direct | Step::Work)
            && let Some(limit) = budget.out_of_turns(&attempt.counters)
        {
            return Some(match attempt.findings.refusals.last() {
                Some(last) if !attempt.is_loop => format!("{limit}. {last}"),
                Some(_) | None => limit,
            });
        }
        budget.spent(&attempt.counters.effort)
    }

    pub(super) fn run_limit(&self) -> Option<String> {
        let elapsed = self.now.duration_since(self.started).unsigned_abs();
        budget::spent_by_run(&self.view.settings.limits, &self.usage, elapsed)
    }

    /// Ends the run, blocks the goal or ends the loop, if a limit forbids this turn. True if one does.
    pub(super) fn meets_limit(&mut self, attempt: &mut Attempt, step: Step) -> bool {
        if let Some(limit) = self.run_limit() {
            self.end_run_at(limit);
        } else if let Some(limit) = self.goal_limit(attempt, step) {
            if attempt.is_loop {
                attempt.finish = Some(limit);
                attempt.phase = Phase::Rest;
            } else {
                self.block(attempt, limit, Vec::new(), None);
            }
        } else {
            return false;
        }
        true
    }

    pub(super) fn end_run_at(&mut self, limit: String) {
        let error = Error::refused(limit).hint("the work is kept; `glla run` goes on with a new budget");
        if self.stopping.is_none() {
            self.announce(Event::Attention { message: error.to_string() });
        }
        self.stop(Err(error));
    }

    /// The limit that the running job has passed. A follow-up review belongs to no goal, and has a goal's budget.
    pub(super) fn running_limit(&self) -> Option<String> {
        let job = self.job.as_ref().filter(|job| job.task.spends())?;
        let effort = self.attempt().map_or(&job.effort, |attempt| &attempt.counters.effort);
        self.run_limit().or_else(|| self.budget(&job.goal).spent(effort))
    }

    /// The limit itself is acted on before the next turn, so a turn that ends by itself meanwhile is still judged.
    pub(super) fn stop_turns_over_budget(&mut self) {
        if self.running_limit().is_some() {
            self.interrupt(Lane::Main);
            self.interrupt(Lane::LookIn);
        }
    }

    /// Time runs out whether or not an agent says anything.
    pub(super) fn stop_turns_over_time(&mut self) {
        let Some(job) = self.job.as_ref().filter(|job| job.task.spends()) else { return };
        let effort = self.attempt().map_or(job.effort, |attempt| attempt.counters.effort);
        let (budget, time_only) = (self.budget(&job.goal), Effort { usage: Usage::default(), ..effort });
        let is_run_over = self.end_of_run().is_some_and(|end| end <= self.now);
        // Nothing is lost by ending a wait, as a reply may be by ending a turn.
        if is_run_over || budget.spent(&time_only).is_some() || matches!(job.task, Task::Await(_)) {
            self.stop_turns_over_budget();
        }
        if let Some(left) = self.job.as_ref().and_then(|job| self.budget(&job.goal).time_left(&effort)) {
            self.wake_by(after(self.now, left));
        }
    }

    pub(super) fn end_of_run(&self) -> Option<Timestamp> {
        self.view.settings.limits.run_time.map(|time| after(self.started, time))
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

    pub(super) fn record_block(&mut self, id: &GoalId, block: Block) {
        let Block { reason, options, recommended, .. } = block.clone();
        self.emit(id, Event::Blocked { reason, options, recommended });
        self.memory.blocks.insert(id.clone(), block);
    }

    fn set_block(&mut self, attempt: &mut Attempt, block: Block) {
        let reason = text::one_line(&block.reason, LONGEST_REASON);
        attempt.no_verdicts.clear();
        if self.manual_review.is_some() {
            return self.fail_manual_review(Error::refused(reason));
        }
        self.record_block(&attempt.id, Block { reason, ..block });
    }
}
