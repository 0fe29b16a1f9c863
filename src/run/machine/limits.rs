//! Stopping the spending at a limit, and what being blocked means.

use jiff::Timestamp;

use super::Machine;
use crate::config::{AgentSpec, Backend, OnBlocked};
use crate::error::Error;
use crate::event::{Effort, Event, Role, Step, Usage};
use crate::id::GoalId;
use crate::run::budget::{self, Budget};
use crate::run::job::{Lane, Task};
use crate::run::memory::{Attempt, Block, Phase};
use crate::run::outage::after;
use crate::text;

const LONGEST_REASON: usize = 1500;
const OPTIONS: usize = 9;
/// All of them must fit in the question that the person reads.
const ASKED_PATHS: usize = 6;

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
        let mut effort = attempt.counters.effort;
        // A claim is still judged by a reviewer whose turns count against no budget but time.
        let is_uncounted = self.chain(step.role()).iter().all(|agent| agent.backend == Backend::Command);
        if matches!(step, Step::Review | Step::Audit) && is_uncounted {
            effort.usage = Usage::default();
        }
        budget.spent(&effort)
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

    /// The limit that the running job has passed.
    pub(super) fn running_limit(&self) -> Option<String> {
        let (budget, effort) = self.running_budget()?;
        self.run_limit().or_else(|| budget.spent(&effort))
    }

    /// The budget that the running job spends from, and what is spent of it.
    fn running_budget(&self) -> Option<(Budget<'_>, Effort)> {
        let job = self.job.as_ref().filter(|job| job.task.spends())?;
        Some(match self.attempt() {
            Some(attempt) if !job.task.has_own_budget() => (self.budget(&job.goal), attempt.counters.effort),
            Some(_) | None => (Budget { limits: &self.view.settings.limits, rules: None }, job.effort),
        })
    }

    /// Who audits a loop that is ending, or why nobody may. Its own bounds do not rule that out, and the settings' do.
    pub(super) fn auditors_of_loop(&self, attempt: &Attempt) -> Result<Vec<AgentSpec>, String> {
        let (budget, mut effort) = (self.budget(&attempt.id), attempt.counters.effort);
        if budget.rules.is_some_and(|rules| rules.time.is_some()) {
            effort.seconds = 0.0;
        }
        if budget.rules.is_some_and(|rules| rules.tokens.is_some()) {
            effort.usage.tokens = None;
        }
        let auditors = self.chain(Role::Auditor);
        match self.run_limit().or(budget.spent(&effort)).or(attempt.findings.unaudited.clone()) {
            Some(why) => Err(why),
            None if auditors.is_empty() => Err("the auditor is `none`".to_owned()),
            None => Ok(auditors),
        }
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
        let is_checking =
            self.job.as_ref().is_some_and(|job| matches!(job.task, Task::Baseline | Task::Check));
        if let Some(limit) = self.run_limit()
            && is_checking
            && self.end_of_run().is_some_and(|end| end <= self.now)
        {
            self.end_run_at(limit);
            return self.interrupt(Lane::Main);
        }
        let Some((budget, effort)) = self.running_budget() else { return };
        let is_over = budget.spent(&Effort { usage: Usage::default(), ..effort }).is_some()
            || self.end_of_run().is_some_and(|end| end <= self.now);
        if let Some(left) = budget.time_left(&effort) {
            self.wake_by(after(self.now, left));
        }
        // Nothing is lost by ending a wait, as a reply may be by ending a turn.
        if is_over || self.job.as_ref().is_some_and(|job| matches!(job.task, Task::Await(_))) {
            self.stop_turns_over_budget();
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
            Block {
                reason,
                options,
                recommended,
                contract: Some(attempt.contract.clone()),
                skip,
                ..Block::default()
            },
        );
    }

    /// Blocks the goal with the worker's question whether it may change these paths, which the first option allows.
    pub(super) fn ask_to_change(
        &mut self,
        attempt: &mut Attempt,
        reason: &str,
        paths: &[String],
        others: Vec<String>,
    ) {
        let paths: Vec<String> = paths
            .iter()
            .take(ASKED_PATHS)
            .map(|path| text::one_line(path.trim_start_matches("./"), 200))
            .collect();
        let reason = format!("the worker asks to change {}: {reason}", paths.join(", "));
        let options = ["Yes, it may change that", "No, it must stay as it is"].map(str::to_owned);
        self.block(attempt, reason, options.into_iter().chain(others).collect(), None);
        if let Some(block) = self.memory.blocks.get_mut(&attempt.id) {
            block.may_change = paths;
        }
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
