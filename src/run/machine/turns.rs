//! Agents' turns: starting them, the worker's reports, and what a turn leaves behind.

use std::time::Duration;

use super::{Machine, Running};
use crate::agent::{Decision, Report};
use crate::error::{Error, Result};
use crate::event::{Event, Role, Step};
use crate::plan::{Edit, Section};
use crate::run::job::{Done, Lane, Leftovers, Replied, Settled, Task};
use crate::run::memory::{Attempt, Phase, TurnEnd, push_capped};
use crate::run::outage::after;

use crate::project::WorktreeFingerprint;
use crate::text;

const HISTORY_LINES: usize = 30;
const SEEN_STATES: usize = 200;
/// Of each kind in one report, so that an agent cannot swell the plan.
const NOTES_PER_TURN: usize = 5;
const KEPT_NOTES: usize = 20;
const LONGEST_WORDS: usize = 20_000;

impl Machine {
    /// Starts a turn, unless a limit is reached, the role is absent or an outage must be waited out.
    pub(super) fn take_turn(&mut self, attempt: &mut Attempt, step: Step) -> bool {
        let is_work = matches!(step, Step::Direct | Step::Work);
        if self.meets_limit(attempt, step) {
            return true;
        }
        // After a goal's first direction, the supervisor would only pass the person's words on.
        let is_answered = attempt.has_unheard_guidance() && !attempt.history.is_empty();
        if step == Step::Direct && (attempt.is_loop || is_answered || self.chain(Role::Supervisor).is_empty())
        {
            attempt.phase = Phase::Work;
            return true;
        }
        if self.waits_for_agent(step.role()) {
            return self.manual_review.is_some();
        }
        if is_work {
            self.memory.approved = None;
        }
        self.start_turn(Lane::Main, attempt, step);
        if step == Step::Work {
            attempt.trace.turn_open = true;
            attempt.guidance_sent = attempt.findings.guidance.len();
            self.last_look_in = self.now;
        }
        true
    }

    pub(super) fn take_reply(&mut self, attempt: &mut Attempt, running: &Running, replied: Replied) {
        let Task::Turn { step, .. } = running.task else { return };
        self.end_turn(running, step, &replied);
        if step != Step::Work {
            return self.take_verdict(attempt, step, replied);
        }
        attempt.findings.worker_model = Some(replied.model);
        attempt.findings.effort.turns += 1;
        attempt.count_turn();
        attempt.feedback = None;
        attempt.guidance_heard = attempt.guidance_sent;
        let decision = replied.decision.unwrap_or_else(|_| Decision::Done(Report::default()));
        let end = match decision {
            Decision::Done(report) => {
                self.take_report(attempt, "claimed done", report);
                TurnEnd::Claim
            }
            Decision::Continue(report) => {
                self.take_report(attempt, "was not finished", report);
                if attempt.is_loop {
                    TurnEnd::Claim
                } else {
                    TurnEnd::Continue { research: replied.used_tools }
                }
            }
            Decision::Wait { pids } => TurnEnd::Wait { pids },
            Decision::Blocked { reason, options, recommended, may_change } => {
                remember(attempt, format!("The worker was blocked: {reason}"));
                attempt.instruction = None;
                if may_change.is_empty() {
                    self.block(attempt, reason, options, recommended);
                } else {
                    self.ask_to_change(attempt, &reason, &may_change, options);
                }
                TurnEnd::CutShort
            }
            Decision::Direct { .. }
            | Decision::Approve { .. }
            | Decision::Reject { .. }
            | Decision::Impossible { .. }
            | Decision::Ask { .. }
            | Decision::Propose { .. }
            | Decision::Findings { .. }
            | Decision::Exam { .. }
            | Decision::NoExam { .. }
            | Decision::Uphold { .. }
            | Decision::Amend { .. } => TurnEnd::Claim,
        };
        attempt.asked_about_jobs &= end == TurnEnd::Claim;
        attempt.phase = Phase::Settle(end);
    }

    /// Closes a worker's turn that is over, or must be. It needs no plan, and goes before all else.
    pub(super) fn settle_turn(&mut self) -> bool {
        let Some(mut attempt) = self.memory.attempt.take_if(|attempt| attempt.trace.turn_open) else {
            return false;
        };
        let is_dropped =
            self.board().is_some_and(|board| board.live().is_none_or(|live| live.goal.id != attempt.id));
        let must_close = is_dropped
            || self.request_needs_quiet(&attempt.id)
            || match attempt.phase {
                // A long job outlives a pause, by hand or by a stop, but not a limit.
                Phase::Wait(_) => {
                    self.memory.blocks.get(&attempt.id).is_some_and(|block| block.contract.is_some())
                }
                Phase::Direct | Phase::Work => {
                    self.stopping.is_some() || self.memory.blocks.contains_key(&attempt.id)
                }
                Phase::Baseline
                | Phase::Settle(_)
                | Phase::Gate
                | Phase::RollBack { .. }
                | Phase::Keep
                | Phase::Discard
                | Phase::Rest => true,
            };
        if must_close && !matches!(attempt.phase, Phase::Settle(_)) {
            attempt.phase = Phase::Settle(TurnEnd::CutShort);
        }
        if let Phase::Settle(end) = &attempt.phase {
            let task = self.settling(&attempt, end);
            self.start(Lane::Main, task, &attempt);
        }
        self.memory.attempt = Some(attempt);
        self.job.is_some()
    }

    pub(super) fn settling(&self, attempt: &Attempt, end: &TurnEnd) -> Task {
        // Asking about a claim's jobs takes a turn. With none left, they are ended and the claim is judged.
        let has_turn = self.stopping.is_none()
            && self.run_limit().is_none()
            && self.goal_limit(attempt, Step::Work).is_none();
        Task::Settle(match end {
            TurnEnd::Claim if !attempt.asked_about_jobs && has_turn => Leftovers::Report,
            TurnEnd::Continue { .. } => Leftovers::Report,
            TurnEnd::Wait { pids } => Leftovers::Find(pids.clone()),
            TurnEnd::Claim | TurnEnd::CutShort | TurnEnd::Crash => Leftovers::End,
        })
    }

    pub(super) fn take_settled(&mut self, attempt: &mut Attempt, settled: Settled) {
        let Settled { fingerprint, running, has_unknown_commits } = settled;
        let Phase::Settle(end) = attempt.phase.clone() else { return };
        let jobs: Vec<String> =
            running.iter().map(|job| format!("{} ({})", job.pid, text::one_line(&job.command, 80))).collect();
        attempt.trace.unsure |= has_unknown_commits;
        attempt.trace.turn_open = !running.is_empty();
        attempt.trace.settled_at = Some(self.now);
        match end {
            TurnEnd::Claim if attempt.trace.turn_open => {
                attempt.asked_about_jobs = true;
                let question = format!(
                    "You said that you are done, but processes that you started are still running: {}. If the goal needs \
                     them to finish, decide `wait` with their pids. If you decide `done` again, they are ended and your claim goes to the gate.",
                    text::some_of(&jobs)
                );
                self.notice(
                    &attempt.id,
                    format!("the worker left {} running and is asked whether to wait", text::some_of(&jobs)),
                );
                self.tell_worker(attempt, question);
            }
            TurnEnd::Claim => {
                count_stall(attempt, &fingerprint, false);
                self.claim(attempt);
            }
            TurnEnd::Continue { research } => {
                count_stall(attempt, &fingerprint, research);
                attempt.phase = Phase::Direct;
            }
            TurnEnd::Wait { .. } if attempt.trace.turn_open => {
                self.emit(
                    &attempt.id,
                    Event::Waiting {
                        reason: format!("the worker's job {}", text::some_of(&jobs)),
                        until: None,
                    },
                );
                attempt.phase = Phase::Wait(running);
            }
            TurnEnd::Wait { .. } => {
                count_stall(attempt, &fingerprint, false);
                // Other jobs of the worker may still be writing.
                attempt.trace.turn_open = true;
                self.tell_worker(attempt, "None of the pids that you named is a running process of yours; they may have ended already.".to_owned());
                if attempt.is_loop {
                    attempt.phase = Phase::Settle(TurnEnd::Claim);
                }
            }
            TurnEnd::CutShort | TurnEnd::Crash => {
                attempt.asked_about_jobs = false;
                attempt.phase = match (&attempt.findings.baseline, &attempt.instruction) {
                    (None, _) => Phase::Baseline,
                    (_, None) => Phase::Direct,
                    (_, Some(_)) => Phase::Work,
                };
            }
        }
        attempt.trace.fingerprint = Some(fingerprint);
    }

    /// Decides whether the running jobs must stop, and whether the supervisor should look in.
    pub(super) fn watch_jobs(&mut self) -> bool {
        let Some(running) = &self.job else { return false };
        let (goal, is_workers) = (running.goal.clone(), running.is_workers());
        let board = self.board();
        let entry = board.as_ref().and_then(|board| board.entry(&goal));
        let attempt =
            self.memory.attempt.as_ref().filter(|attempt| attempt.id == goal && self.manual_review.is_none());
        let is_outdated = attempt.zip(entry).is_some_and(|(attempt, entry)| {
            entry.base.is_none()
                || (entry.confirmed && entry.goal.contract.hash != attempt.contract)
                || self.is_blocked(entry)
        });
        let is_overruled = self.request_needs_quiet(&goal);
        if is_overruled {
            self.fail_manual_review(Error::refused("another command took over this goal"));
        }
        if self.stopping.is_some() || is_outdated || is_overruled {
            self.interrupt(Lane::Main);
            self.interrupt(Lane::LookIn);
            return false;
        }
        self.stop_turns_over_time();
        if is_workers && self.running_limit().is_none() {
            self.with_attempt(|machine, attempt| machine.look_in_if_due(attempt));
        }
        false
    }

    fn look_in_if_due(&mut self, attempt: &Attempt) {
        let interval =
            self.memory.look_in_minutes.and_then(|minutes| Duration::try_from_secs_f64(minutes * 60.0).ok());
        let due = interval.map(|interval| after(self.last_look_in, interval));
        let is_free = self.look_in.is_none()
            && !self.memory.paused
            && self.job.as_ref().is_some_and(|job| !job.interrupted);
        let is_promised = self.board().is_some_and(|board| board.broken_promise(Some(&attempt.id)).is_none());
        if !is_free || !is_promised || self.chain(Role::Supervisor).is_empty() {
            return;
        }
        match due {
            Some(due) if due <= self.now => {
                self.start_turn(Lane::LookIn, attempt, Step::LookIn);
            }
            Some(due) => self.wake_by(due),
            None => {}
        }
    }

    /// A look-in that fails changes nothing: the next one comes at its time.
    pub(super) fn finish_look_in(&mut self, done: Result<Done>) {
        let Some(running) = self.look_in.take() else { return };
        self.last_look_in = self.now;
        match done {
            Ok(Done::Replied(replied)) => {
                self.end_turn(&running, Step::LookIn, &replied);
                let is_in_time = self.job.as_ref().is_some_and(Running::is_workers);
                if let (true, Ok(Decision::Direct { instruction })) = (is_in_time, replied.decision.clone()) {
                    self.with_attempt(|machine, attempt| machine.steer(attempt, Some(instruction)));
                } else if let Ok(Decision::Blocked { reason, options, recommended, .. }) = replied.decision {
                    self.with_attempt(|machine, attempt| {
                        machine.block(attempt, reason, options, recommended)
                    });
                }
            }
            Ok(Done::Failed(failure)) if !running.interrupted => {
                self.notice(&running.goal, format!("the supervisor could not look in: {}", failure.message));
            }
            _ => {}
        }
    }

    /// Interrupts the worker, or ends its wait, and gives it a new turn.
    pub(super) fn steer(&mut self, attempt: &mut Attempt, instruction: Option<String>) {
        attempt.instruction =
            instruction.map(|words| text::head(&words, LONGEST_WORDS)).or(attempt.instruction.take());
        // A worker that is steered again and again must still meet the limit on turns.
        attempt.count_turn();
        self.tell_worker(
            attempt,
            "You were interrupted so that you could be given the new direction or guidance here.".to_owned(),
        );
        self.interrupt(Lane::Main);
    }

    fn end_turn(&mut self, running: &Running, step: Step, replied: &Replied) {
        let role = step.role();
        self.memory.outages.entry(role).or_default().succeed(running.agent);
        self.emit(&running.goal, replied.event(step, running.effort.usage));
    }

    fn take_report(&mut self, attempt: &mut Attempt, what: &str, report: Report) {
        let id = attempt.id.clone();
        let brief = |lines: Vec<String>| -> Vec<String> {
            lines.iter().take(NOTES_PER_TURN).map(|line| text::one_line(line, 500)).collect()
        };
        attempt.claim = report.summary.map(|summary| text::head(&summary, LONGEST_WORDS));
        remember(attempt, format!("The worker {what}: {}", attempt.claim.as_deref().unwrap_or("no summary")));
        let (deferred, inline): (Vec<_>, Vec<_>) =
            report.judgments.into_iter().partition(|judgment| judgment.deferred);
        let follow_ups = brief(deferred.iter().filter_map(|judgment| judgment.follow_up.clone()).collect());
        let judgments = inline.iter().map(|judgment| format!("inline: {}", judgment.reason));
        let judgments =
            judgments.chain(deferred.iter().map(|judgment| format!("deferred: {}", judgment.reason)));
        let findings = &mut attempt.findings;
        for (kept, new) in [
            (&mut findings.judgments, brief(judgments.collect())),
            (&mut findings.deferred, follow_ups.clone()),
        ] {
            kept.retain(|line| !new.contains(line));
            push_capped(kept, new, KEPT_NOTES);
        }
        findings.unresolved = brief(report.unresolved);
        findings.next = report.next.map(|next| text::one_line(&next, 500));
        if !report.tasks_done.is_empty() {
            self.edits.push(Edit::TickTasks { id: id.clone(), numbers: report.tasks_done });
        }
        if !report.tasks_new.is_empty() {
            self.edits
                .push(Edit::AddTasks { id, tasks: report.tasks_new.into_iter().take(KEPT_NOTES).collect() });
        }
        let notes = [
            (Section::Learnings, brief(report.learnings)),
            (Section::Papercuts, brief(report.papercuts)),
            (Section::FutureWork, follow_ups),
        ];
        for (section, lines) in notes {
            self.edits.extend(lines.into_iter().map(|text| Edit::Note { section, text }));
        }
    }
}

impl Running {
    /// Whether the worker is at work, or waits for its job.
    pub(super) fn is_workers(&self) -> bool {
        matches!(self.task, Task::Turn { step: Step::Work, .. } | Task::Await(_))
    }
}

/// Adds a line to what an agent that retains nothing is told of earlier rounds.
pub fn remember(attempt: &mut Attempt, line: String) {
    push_capped(&mut attempt.history, [text::one_line(&line, 400)], HISTORY_LINES);
}

/// A loop counts its own stalls, by its readings.
fn count_stall(attempt: &mut Attempt, fingerprint: &WorktreeFingerprint, is_research: bool) {
    if attempt.is_loop {
        return;
    }
    if !attempt.seen.contains(&fingerprint.files) {
        attempt.counters.stalled = 0;
        push_capped(&mut attempt.seen, [fingerprint.files.clone()], SEEN_STATES);
    } else if !is_research {
        attempt.counters.stalled += 1;
    }
}
