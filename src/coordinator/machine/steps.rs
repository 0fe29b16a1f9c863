//! A goal's life: the job for each phase, and the phase after each job.

use super::queue::new_attempt;
use super::{Machine, Running};
use crate::coordinator::job::{Baseline, Close, Done, Lane, Task};
use crate::coordinator::memory::{Attempt, Counters, Phase};
use crate::coordinator::request::Answer;
use crate::error::Result;
use crate::event::{Event, GateStep, Outcome, Step};
use crate::proof::Casefile;
use crate::store::Entry;

impl Machine {
    /// Starts the job that the goal's phase calls for. True if it only changed the state.
    pub(super) fn step(&mut self, attempt: &mut Attempt, entry: &Entry) -> bool {
        if attempt.contract != entry.goal.contract.hash {
            return self.take_new_contract(attempt, entry);
        }
        if let Some(block) =
            self.memory.blocks.get(&attempt.id).filter(|block| block.skip && self.errand.is_none())
        {
            attempt.phase = Phase::RollBack { outcome: Outcome::Skipped, reason: block.reason.clone() };
        }
        let task = match attempt.phase.clone() {
            Phase::Direct => return self.take_turn(attempt, Step::Direct),
            Phase::Work => return self.take_turn(attempt, Step::Work),
            Phase::Review => return self.take_turn(attempt, Step::Review),
            Phase::Audit => return self.take_turn(attempt, Step::Audit),
            Phase::Rest => return self.rest(attempt, entry),
            Phase::SignOff if self.is_reviewing_only() => return self.keep_approval(attempt),
            Phase::Settle(end) => self.settling(attempt, &end),
            Phase::Baseline => Task::Baseline,
            Phase::Wait(processes) => Task::Await(processes),
            Phase::Inspect => {
                self.pass(attempt, GateStep::Idle);
                self.pass(attempt, GateStep::Promise);
                Task::Inspect
            }
            Phase::Check => Task::Check,
            Phase::SignOff => Task::SignOff,
            Phase::RollBack { outcome, reason } => {
                Task::Close(Close { ids: vec![attempt.id.clone()], outcome, reason, consent: false })
            }
            Phase::Measure => Task::Measure,
            Phase::Keep => Task::Keep,
            Phase::Discard => Task::Discard,
        };
        self.start(Lane::Main, task, attempt);
        true
    }

    pub(super) fn finish_job(&mut self, done: Result<Done>) {
        let Some(mut running) = self.job.take() else { return };
        self.interrupt(Lane::LookIn);
        if let Some((ticket, request)) = running.order.take() {
            return self.finish_order(ticket, request, done);
        }
        match (&running.task, done) {
            (Task::FollowUp { .. }, Ok(Done::Reviewed { added, answer: Answer::Done(message) })) => {
                self.findings_left = self.findings_left.saturating_sub(added);
                self.notice("", message);
            }
            (Task::FollowUp { .. }, Err(error)) => {
                self.notice("", format!("no follow-up review (`agents.reviewer` picks its agent, and `review: off` ends it): {error}"));
            }
            (Task::Settle(_), Err(error)) => {
                self.exit(Err(error));
            }
            (_, Err(error) | Ok(Done::Obstructed(error))) if self.errand.is_some() => self.fail_errand(error),
            (_, Err(error)) => self.stop(Err(error)),
            (Task::Begin, Ok(Done::Obstructed(obstacle))) => self.obstacle = Some((obstacle, self.now)),
            (Task::Begin, Ok(Done::Based { base, sight })) => {
                let board = self.board();
                let Some(entry) = board.as_ref().and_then(|board| board.entry(&running.goal)) else { return };
                self.emit(
                    &running.goal,
                    Event::GoalStarted { title: entry.goal.title.clone(), base: base.clone() },
                );
                let (seen, guidance) = (vec![sight.files.clone()], std::mem::take(&mut self.memory.guidance));
                self.memory.attempt =
                    Some(Attempt { base, sight: Some(sight), seen, guidance, ..new_attempt(entry) });
            }
            (Task::FindBase | Task::Adopt, Ok(Done::Based { base, sight })) => self.base_errand(base, sight),
            (_, Ok(done)) if running.voided && !matches!(done, Done::Closed(_)) => {}
            (_, Ok(done)) => {
                self.with_attempt(|machine, attempt| machine.apply(attempt, &running, done));
            }
        }
    }

    fn apply(&mut self, attempt: &mut Attempt, running: &Running, done: Done) {
        match done {
            Done::Baseline(baseline) => self.take_baseline(attempt, baseline),
            Done::Replied(replied) => self.take_reply(attempt, running, replied),
            Done::Failed(failure) => self.take_failure(attempt, running, failure),
            Done::Settled { sight, running } => self.take_settled(attempt, sight, running),
            Done::Waited => {
                self.tell_worker(attempt, "The processes that you waited for have ended.".to_owned())
            }
            Done::Inspected(checkpoint) => self.take_checkpoint(attempt, checkpoint),
            Done::Checked { results, refusal, sight } => {
                attempt.settled_at = sight.as_ref().map(|_| self.now).or(attempt.settled_at);
                attempt.sight = sight.or(attempt.sight.take());
                self.take_checks(attempt, results, refusal);
            }
            Done::Refused { step, reason } => self.refuse(attempt, step, reason),
            Done::Measured(reading) => self.take_reading(attempt, reading),
            Done::Based { base, sight } => {
                (attempt.base, attempt.sight, attempt.unsure) = (base, Some(sight), false);
                attempt.phase = Phase::Rest;
            }
            Done::Intruded(seen) => {
                attempt.turn_open = false;
                self.block_for_person(attempt, format!("{seen}; commit what you want to keep, then resume"));
            }
            Done::Closed(Answer::NeedsConsent(work)) => {
                if matches!(attempt.phase, Phase::RollBack { .. }) {
                    attempt.phase = Phase::Direct;
                }
                let cause = running.cause().map(|cause| format!("{cause}; ")).unwrap_or_default();
                self.block_for_person(
                    attempt,
                    format!("{cause}it was not rolled back, since that would undo {work}"),
                );
            }
            Done::Closed(answer) => self.take_ending(attempt, &running.task, answer),
            Done::Obstructed(obstacle) => self.block_for_person(attempt, obstacle.to_string()),
            Done::Nothing | Done::Reviewed { .. } => {}
        }
    }

    fn take_baseline(&mut self, attempt: &mut Attempt, baseline: Baseline) {
        attempt.sight = baseline.sight.or(attempt.sight.take());
        attempt.casefile.baseline = Some(baseline.results);
        attempt.casefile.changed_while_queued = baseline.changed_while_queued;
        for command in attempt.casefile.already_passing() {
            self.notice(
                &attempt.id,
                format!("`{command}` already passes at the base, so it proves nothing alone"),
            );
        }
        if self.errand.is_some() {
            return self.claim(attempt);
        }
        attempt.phase = Phase::Direct;
        if attempt.is_loop {
            self.take_first_reading(attempt, baseline.reading, baseline.refusal.is_some());
        }
        if let Some(refusal) = baseline.refusal {
            self.block(attempt, refusal, Vec::new(), None);
        }
    }

    /// A person has confirmed other words for the live goal. Its base and its work stay.
    fn take_new_contract(&mut self, attempt: &mut Attempt, entry: &Entry) -> bool {
        attempt.contract = entry.goal.contract.hash.clone();
        attempt.casefile = Casefile { baseline: None, ..std::mem::take(&mut attempt.casefile) };
        (attempt.checkpoint, attempt.instruction, attempt.counters) = (None, None, Counters::default());
        attempt.feedback = Some(
            "The person has reworded this goal. Its contract above is the one that counts now.".to_owned(),
        );
        attempt.no_verdicts.clear();
        attempt.phase = Phase::Baseline;
        true
    }

    pub(super) fn tell_worker(&mut self, attempt: &mut Attempt, feedback: String) {
        attempt.feedback = Some(feedback);
        attempt.phase = Phase::Work;
    }
}

impl Running {
    fn cause(&self) -> Option<&str> {
        match &self.task {
            Task::Close(Close { reason, .. }) | Task::EndLoop { reason, .. } => Some(reason),
            _ => None,
        }
    }
}
