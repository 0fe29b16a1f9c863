//! A claim's way through the gate.

use super::Machine;
use super::turns::remember;
use crate::agent::Decision;
use crate::coordinator::from_review;
use crate::coordinator::job::{Replied, Task};
use crate::coordinator::memory::{Attempt, Phase, push_capped};
use crate::coordinator::request::Answer;
use crate::error::Error;
use crate::event::{Event, GateStep, Outcome, Role, Step, Verdict};
use crate::plan::Edit;
use crate::proof::{CheckResult, Checkpoint, Ruling};
use crate::text;

const TODO_ITEMS: usize = 5;
const KEPT_REFUSALS: usize = 20;
const LONGEST_OBJECTION: usize = 4000;
/// After this many replies with no verdict, the next model is asked.
pub const NO_VERDICTS_PER_MODEL: usize = 3;

impl Machine {
    /// Begins a round.
    pub(super) fn claim(&mut self, attempt: &mut Attempt) {
        attempt.casefile.effort.rounds += 1;
        attempt.asked_about_jobs = false;
        attempt.phase = Phase::Inspect;
    }

    pub(super) fn pass(&mut self, attempt: &Attempt, step: GateStep) {
        self.emit(&attempt.id, Event::Gate { step, passed: true, detail: String::new() });
    }

    pub(super) fn take_checkpoint(&mut self, attempt: &mut Attempt, checkpoint: Checkpoint) {
        self.pass(attempt, GateStep::Clean);
        self.pass(attempt, GateStep::Protected);
        attempt.checkpoint = Some(checkpoint);
        let casefile = &mut attempt.casefile;
        (casefile.checks, casefile.rulings, casefile.receipts) = Default::default();
        attempt.phase = Phase::Check;
    }

    pub(super) fn take_checks(
        &mut self,
        attempt: &mut Attempt,
        results: Vec<CheckResult>,
        refusal: Option<String>,
    ) {
        attempt.casefile.checks = results;
        if let Some(reason) = refusal {
            return self.refuse(attempt, GateStep::Checks, reason);
        }
        self.pass(attempt, GateStep::Checks);
        attempt.phase = if attempt.is_loop { Phase::Measure } else { Phase::Review };
    }

    /// A mechanical step has failed. Its reason goes to the worker, and no reviewer is asked.
    pub(super) fn refuse(&mut self, attempt: &mut Attempt, step: GateStep, reason: String) {
        if step == GateStep::Protected {
            self.pass(attempt, GateStep::Clean);
        }
        if step == GateStep::SignOff && self.errand.is_none() {
            self.notice(&attempt.id, format!("{reason}; the claim goes through the gate again"));
            attempt.phase = Phase::Inspect;
            return;
        }
        self.count_refusal(attempt, step, &reason);
        let feedback =
            format!("The gate refused the claim at step {} ({}): {reason}", step.number(), step.name());
        if attempt.is_loop {
            self.lose_iteration(attempt, None, feedback);
        } else {
            self.tell_worker(attempt, feedback);
        }
    }

    /// The supervisor's or the auditor's reply.
    pub(super) fn take_verdict(&mut self, attempt: &mut Attempt, step: Step, replied: Replied) {
        let Replied { model, decision, receipts, .. } = replied;
        let role = step.role();
        let decision = match decision {
            Ok(decision) => decision,
            Err(why) => return self.take_no_verdict(attempt, role, model, why),
        };
        attempt.no_verdicts.clear();
        match (step, decision) {
            (_, Decision::Blocked { reason, options, recommended }) => {
                self.block(attempt, reason, options, recommended)
            }
            (Step::Direct, Decision::Direct { instruction }) => direct(attempt, &instruction),
            (Step::Direct, Decision::Approve { .. }) => {
                attempt.claim = Some("The supervisor holds that the goal is already met.".to_owned());
                self.claim(attempt);
            }
            (Step::Review, Decision::Approve { reason, .. }) => {
                self.rule(attempt, role, model, Verdict::Approved, &reason);
                self.pass(attempt, GateStep::Supervisor);
                attempt.phase = Phase::Audit;
            }
            (Step::Review, Decision::Direct { instruction }) => {
                self.rule(attempt, role, model, Verdict::Rejected, &instruction);
                self.reject(attempt, GateStep::Supervisor, std::slice::from_ref(&instruction));
                direct(attempt, &instruction);
            }
            (Step::Audit, Decision::Approve { reason, .. }) => {
                self.rule(attempt, role, model, Verdict::Approved, &reason);
                self.pass(attempt, GateStep::Auditor);
                attempt.casefile.receipts = receipts;
                attempt.phase = Phase::SignOff;
            }
            (Step::Audit, Decision::Reject { objections }) => {
                self.rule(attempt, role, model, Verdict::Rejected, &objections.join("; "));
                self.reject(attempt, GateStep::Auditor, &objections);
                (attempt.instruction, attempt.phase) = (None, Phase::Direct);
            }
            (Step::Audit, Decision::Impossible { partial, reason }) => {
                self.rule(attempt, role, model, Verdict::Impossible, &reason);
                self.take_impossible(attempt, partial, &text::one_line(&reason, LONGEST_OBJECTION));
            }
            _ => self.take_no_verdict(
                attempt,
                role,
                model,
                "that decision is not one for this step".to_owned(),
            ),
        }
    }

    /// A sign-off or a rollback has landed.
    pub(super) fn take_ending(&mut self, attempt: &Attempt, task: &Task, answer: Answer) {
        if let Some(block) = self.memory.blocks.get_mut(&attempt.id) {
            block.skip = false;
        }
        self.memory.approved = None;
        if self.errand.is_some() {
            return self.end_errand(Ok(answer));
        }
        let is_finding = self
            .board()
            .is_some_and(|board| board.entry(&attempt.id).is_some_and(|entry| from_review(&entry.goal)));
        if matches!(task, Task::SignOff | Task::EndLoop { .. }) && !is_finding {
            push_capped(&mut self.memory.unreviewed, [attempt.id.clone()], KEPT_REFUSALS);
        }
    }

    fn take_impossible(&mut self, attempt: &mut Attempt, partial: bool, reason: &str) {
        (attempt.instruction, attempt.phase) = (None, Phase::Direct);
        if partial {
            let reason = format!(
                "the auditor holds it partly impossible: {reason} (to narrow it, reword it and run `glla goals ready`)"
            );
            self.block(attempt, reason, Vec::new(), None);
        } else if self.errand.is_some() {
            self.fail_errand(Error::refused(format!("the auditor holds the goal impossible: {reason}")));
        } else {
            attempt.phase = Phase::RollBack { outcome: Outcome::Impossible, reason: reason.to_owned() };
        }
    }

    /// The same role is asked again, and the worker loses no round.
    fn take_no_verdict(&mut self, attempt: &mut Attempt, role: Role, model: String, why: String) {
        let why = text::head(&why, LONGEST_OBJECTION);
        self.emit(
            &attempt.id,
            Event::Verdict { role, model: model.clone(), verdict: Verdict::None, detail: why.clone() },
        );
        attempt.no_verdicts.push(why.clone());
        let replies = attempt.no_verdicts.len();
        match self.chain(role).get(replies / NO_VERDICTS_PER_MODEL) {
            None => {
                let reason = format!(
                    "the {role} gave no valid verdict in {replies} replies: {}",
                    text::one_line(&why, 500)
                );
                self.block(attempt, reason, Vec::new(), None);
            }
            Some(next) if replies.is_multiple_of(NO_VERDICTS_PER_MODEL) => {
                self.emit(&attempt.id, Event::ModelSwitched { role, from: model, to: next.label() });
            }
            Some(_) => {}
        }
    }

    fn rule(&mut self, attempt: &mut Attempt, role: Role, model: String, verdict: Verdict, detail: &str) {
        let detail = text::one_line(detail, 1000);
        self.emit(
            &attempt.id,
            Event::Verdict { role, model: model.clone(), verdict, detail: detail.clone() },
        );
        attempt.casefile.rulings.push(Ruling { role, model, verdict, detail });
    }

    /// A reviewer's objections become the goal's `todo`.
    fn reject(&mut self, attempt: &mut Attempt, step: GateStep, objections: &[String]) {
        let objections: Vec<String> =
            objections.iter().map(|objection| text::one_line(objection, LONGEST_OBJECTION)).collect();
        attempt.todo.retain(|item| !objections.contains(item));
        push_capped(&mut attempt.todo, objections.clone(), TODO_ITEMS);
        self.edits.push(Edit::Todo { id: attempt.id.clone(), items: attempt.todo.clone() });
        let reason = text::head(&objections.join("\n"), 4 * LONGEST_OBJECTION);
        attempt.feedback = Some(format!("The {} rejected the claim:\n{reason}", step.name()));
        self.count_refusal(attempt, step, &reason);
    }

    fn count_refusal(&mut self, attempt: &mut Attempt, step: GateStep, reason: &str) {
        self.emit(&attempt.id, Event::Gate { step, passed: false, detail: reason.to_owned() });
        attempt.checkpoint = None;
        attempt.counters.refused += 1;
        let first_line = text::one_line(reason.lines().next().unwrap_or_default(), 300);
        let line = format!(
            "Round {}, step {} ({}): {first_line}",
            attempt.casefile.effort.rounds,
            step.number(),
            step.name()
        );
        push_capped(&mut attempt.casefile.refusals, [line.clone()], KEPT_REFUSALS);
        remember(attempt, format!("Refused. {line}"));
        self.fail_errand(Error::refused(format!(
            "step {} ({}) does not hold: {reason}",
            step.number(),
            step.name()
        )));
    }
}

fn direct(attempt: &mut Attempt, instruction: &str) {
    remember(attempt, format!("The supervisor directed: {instruction}"));
    attempt.instruction = Some(text::head(instruction, 5 * LONGEST_OBJECTION));
    attempt.phase = Phase::Work;
}
