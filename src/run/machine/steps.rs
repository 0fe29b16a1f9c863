//! A goal's life: the job for each phase, and the phase after each job.

use super::queue::new_attempt;
use super::{Machine, Running};
use crate::error::Result;
use crate::event::{Event, Outcome, Step};
use crate::evidence::Findings;
use crate::gate::baseline::Baseline;
use crate::project::base::Based;
use crate::project::rollback::Close;
use crate::project::{Entry, Trace, WorktreeFingerprint};
use crate::run::job::{Done, Lane, Task};
use crate::run::memory::{Attempt, Counters, Phase, TurnEnd};
use crate::run::request::Answer;

impl Machine {
    /// Starts the job that the goal's phase calls for. True if it only changed the state.
    pub(super) fn step(&mut self, attempt: &mut Attempt, entry: &Entry) -> bool {
        if attempt.contract != entry.goal.contract.hash {
            return self.take_new_contract(attempt, entry);
        }
        if let Some(block) = self.memory.blocks.get(&attempt.id)
            && block.skip
            && self.manual_review.is_none()
        {
            attempt.phase = Phase::RollBack { outcome: Outcome::Skipped, reason: block.reason.clone() };
        }
        let task = match attempt.phase.clone() {
            Phase::Baseline => Task::Baseline,
            _ if self.has_stale_baseline(attempt) => Task::Baseline,
            _ if self.needs_exam(attempt, entry) => return self.ask_for_exam(attempt, entry),
            Phase::Direct => return self.take_turn(attempt, Step::Direct),
            Phase::Work => return self.take_turn(attempt, Step::Work),
            Phase::Gate => return self.advance_gate(attempt),
            Phase::Rest => return self.rest(attempt),
            Phase::Settle(end) => self.settling(attempt, &end),
            Phase::Wait(_) if self.budget(&attempt.id).spent(&attempt.counters.effort).is_some() => {
                attempt.phase = Phase::Settle(TurnEnd::CutShort);
                return true;
            }
            Phase::Wait(processes) => Task::Await(processes),
            Phase::RollBack { outcome, reason } => {
                Task::Close(Close { ids: vec![attempt.id.clone()], outcome, reason, consent: false })
            }
            Phase::Keep => Task::Keep,
            Phase::Discard => Task::Discard,
        };
        self.start(Lane::Main, task, attempt);
        true
    }

    pub(super) fn finish_job(&mut self, done: Result<Done>) {
        let limit = self.running_limit();
        let Some(mut running) = self.job.take() else { return };
        self.interrupt(Lane::LookIn);
        if let Some((ticket, request)) = running.request.take() {
            return self.finish_request(ticket, request, done);
        }
        match (&running.task, done) {
            (Task::FollowUp { .. }, done) => self.take_follow_up(done, limit),
            (Task::EndLoop { .. }, Ok(Done::Nothing)) if limit.is_some() => {
                self.with_attempt(|_, attempt| attempt.findings.unaudited = limit);
            }
            (Task::Settle(_), Err(error)) => {
                self.exit(Err(error));
            }
            (_, Err(error) | Ok(Done::Obstructed(error))) if self.manual_review.is_some() => {
                self.fail_manual_review(error)
            }
            (_, Err(error)) => self.stop(Err(error)),
            (_, Ok(Done::Rechecked(failure))) => self.failed_recheck = failure,
            (Task::Begin, Ok(Done::Obstructed(obstacle))) => self.obstacle = Some((obstacle, self.now)),
            (Task::Begin, Ok(Done::Based(based))) => self.begin(&running, based),
            (Task::FindBase | Task::Adopt, Ok(Done::Based(based))) => self.base_manual_review(based),
            (_, Ok(done)) if running.voided && !matches!(done, Done::Closed(_)) => {}
            (_, Ok(done)) => {
                self.with_attempt(|machine, attempt| machine.apply(attempt, &running, done));
            }
        }
    }

    fn begin(&mut self, running: &Running, Based { base, fingerprint }: Based) {
        let board = self.board();
        let Some(entry) = board.as_ref().and_then(|board| board.entry(&running.goal)) else { return };
        self.emit(&running.goal, Event::GoalStarted { title: entry.goal.title.clone(), base: base.clone() });
        let guidance = self.take_waiting_guidance(&running.goal);
        self.memory.attempt = Some(Attempt {
            base,
            seen: vec![fingerprint.files.clone()],
            trace: Trace { fingerprint: Some(fingerprint), ..Trace::default() },
            findings: Findings { guidance, ..Findings::default() },
            ..new_attempt(entry)
        });
    }

    /// A review that a stop has cut short is left for the next run. `limit` is the one that it has passed.
    fn take_follow_up(&mut self, done: Result<Done>, limit: Option<String>) {
        let message = match (done, limit) {
            (Ok(Done::Reviewed { added, message }), _) => {
                self.findings_left = self.findings_left.saturating_sub(added);
                if added > 0 {
                    self.memory.unreviewed.clear();
                    return self.announce(Event::Attention { message });
                }
                message
            }
            (Err(error), _) => {
                format!(
                    "no follow-up review (`agents.reviewer` picks its agent, and `review: off` ends it): {error}"
                )
            }
            (Ok(_), Some(limit)) => format!("the follow-up review was stopped: {limit}"),
            (Ok(_), None) => return,
        };
        self.memory.unreviewed.clear();
        self.tell(message);
    }

    fn apply(&mut self, attempt: &mut Attempt, running: &Running, done: Done) {
        match done {
            Done::Baseline { baseline, fingerprint, exam } => {
                attempt.findings.exam_state = exam.or(attempt.findings.exam_state.take());
                self.take_fingerprint(attempt, fingerprint);
                self.take_baseline(attempt, baseline);
            }
            Done::Replied(replied) => self.take_reply(attempt, running, replied),
            Done::Failed(failure) => self.take_failure(attempt, running, failure),
            Done::Settled(settled) => self.take_settled(attempt, settled),
            Done::Waited => {
                self.tell_worker(attempt, "The processes that you waited for have ended.".to_owned())
            }
            Done::Inspected(inspected) => self.take_inspection(attempt, inspected),
            Done::Checked { checked, fingerprint, has_changed_a_file, repeats, exam } => {
                attempt.findings.exam_state = exam;
                self.take_fingerprint(attempt, fingerprint);
                self.take_checks(attempt, *checked, has_changed_a_file, &repeats);
            }
            Done::NotSigned(reason) => self.take_lapse(attempt, reason),
            Done::Based(Based { base, fingerprint }) => {
                attempt.base = base;
                attempt.trace.fingerprint = Some(fingerprint);
                attempt.trace.unsure = false;
                attempt.phase = Phase::Rest;
            }
            Done::Intruded(seen) => {
                attempt.trace.turn_open = false;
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
            Done::Closed(answer) => self.take_ending(attempt, answer),
            Done::Obstructed(obstacle) => self.block_for_person(attempt, obstacle.to_string()),
            Done::Nothing | Done::Rechecked(_) | Done::Reviewed { .. } => {}
        }
    }

    /// Commands have run in the worktree, and what they left there is nobody's edit.
    fn take_fingerprint(&self, attempt: &mut Attempt, fingerprint: Option<WorktreeFingerprint>) {
        if fingerprint.is_some() {
            attempt.trace.fingerprint = fingerprint;
            attempt.trace.settled_at = Some(self.now);
        }
    }

    /// Whether other terms have been confirmed since the baseline, or the base has moved, and this is a moment to take it afresh.
    fn has_stale_baseline(&self, attempt: &Attempt) -> bool {
        let is_between_turns = match attempt.is_loop {
            true => attempt.phase == Phase::Rest && attempt.finish.is_none(),
            false => {
                matches!(attempt.phase, Phase::Direct | Phase::Work)
                    || (attempt.phase == Phase::Gate && attempt.gate.is_none())
            }
        };
        let terms = self.board().and_then(|board| board.terms.clone());
        let was_rebased = !attempt.is_loop
            && attempt.baseline_commit.as_ref().is_some_and(|commit| *commit != attempt.base);
        is_between_turns
            && !attempt.trace.turn_open
            && attempt.baseline_terms.is_some()
            && (attempt.baseline_terms != terms || was_rebased)
    }

    fn take_baseline(&mut self, attempt: &mut Attempt, baseline: Baseline) {
        let is_first = attempt.phase == Phase::Baseline;
        attempt.findings.baseline = Some(baseline.results);
        attempt.findings.changed_while_queued = baseline.changed_while_queued;
        attempt.baseline_terms = Some(baseline.terms_digest);
        attempt.baseline_commit = Some(attempt.base.clone());
        if is_first {
            for command in attempt.findings.already_passing() {
                self.notice(
                    &attempt.id,
                    format!("`{command}` already passes at the base, so it proves nothing alone"),
                );
            }
            attempt.phase = Phase::Direct;
        }
        if self.manual_review.is_some() {
            if is_first {
                self.claim(attempt);
            }
            return;
        }
        if attempt.is_loop {
            self.take_first_reading(attempt, baseline.reading, baseline.trial, baseline.refusal.is_some());
        }
        if let Some(refusal) = baseline.refusal {
            self.block(attempt, refusal, Vec::new(), None);
        }
    }

    /// A person has confirmed other words for the live goal. Its base and its work stay.
    fn take_new_contract(&mut self, attempt: &mut Attempt, entry: &Entry) -> bool {
        attempt.contract = entry.goal.contract.hash.clone();
        attempt.findings.baseline = None;
        attempt.findings.exam_state = None;
        attempt.gate = None;
        attempt.instruction = None;
        attempt.counters = Counters::default();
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
        let (Task::Close(Close { reason, .. }) | Task::EndLoop { reason, .. }) = &self.task else {
            return None;
        };
        Some(reason)
    }
}
