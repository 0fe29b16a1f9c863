//! A claim's way through the gate.

use std::fmt::Display;

use super::Machine;
use super::turns::remember;
use crate::agent::Decision;
use crate::error::Error;
use crate::event::{Event, GateStep, Outcome, Role, Step, Verdict};
use crate::evidence::{Reading, Refusal, Ruling};
use crate::gate::gain::Repeats;
use crate::gate::steps::checks::{self, Checked};
use crate::gate::steps::{auditor, sign_off, supervisor};
use crate::gate::{self, Inspected, Judge, Pass, Policy, Progress};
use crate::plan::Edit;
use crate::run::job::{Lane, Replied, Task};
use crate::run::memory::{Attempt, Phase, push_capped};
use crate::run::request::Answer;
use crate::text;

const TODO_ITEMS: usize = 5;
const KEPT_NOTES: usize = 20;
const KEPT_REFUSALS: usize = 20;
const LONGEST_OBJECTION: usize = 4000;
/// After this many replies with no verdict, the next model is asked.
pub const NO_VERDICTS_PER_MODEL: usize = 3;

impl Machine {
    /// Begins a round.
    pub(super) fn claim(&mut self, attempt: &mut Attempt) {
        if attempt.has_unheard_guidance() && self.policy(attempt) == Policy::Goal {
            let news =
                "The claim has not been judged, since the person has said something that you had not seen.";
            return self.tell_worker(attempt, news.to_owned());
        }
        attempt.findings.effort.rounds += 1;
        attempt.asked_about_jobs = false;
        attempt.enter_gate();
    }

    /// Starts the first step of the gate that the claim has not passed.
    pub(super) fn advance_gate(&mut self, attempt: &mut Attempt) -> bool {
        let policy = self.policy(attempt);
        let Some(progress) = &mut attempt.gate else {
            self.start(Lane::Main, Task::Inspect(policy), attempt);
            return true;
        };
        let task = match progress.next(policy).map(|step| step.judge) {
            Some(Judge::Inspect(_) | Judge::Hold(_)) | None => Task::Inspect(policy),
            Some(Judge::Checks) if !attempt.has_failed_exam => Task::Check,
            Some(Judge::Checks) if self.chain(Role::Examiner).is_empty() => {
                self.give_up_on_examiner(attempt, "it is `none`");
                return true;
            }
            Some(Judge::Checks) => return self.take_turn(attempt, Step::ExamReview),
            Some(Judge::Review(step)) if self.chain(step.role()).is_empty() => {
                progress.waive_review(policy);
                return true;
            }
            Some(Judge::Review(step)) => return self.take_turn(attempt, step),
            Some(Judge::SignOff) if self.is_reviewing_only() => return self.keep_approval(attempt),
            Some(Judge::SignOff) => {
                self.queue_follow_up(&attempt.id);
                Task::SignOff(policy)
            }
        };
        self.start(Lane::Main, task, attempt);
        true
    }

    pub(super) fn take_inspection(&mut self, attempt: &mut Attempt, inspected: Inspected) {
        attempt.gate = Some(Progress::new(inspected.checkpoint));
        attempt.has_failed_exam = false;
        for pass in inspected.passes {
            self.pass(attempt, pass);
        }
        match inspected.refusal {
            Some((step, reason)) => self.refuse(attempt, step, reason),
            None => attempt.findings.begin_claim(),
        }
    }

    pub(super) fn take_checks(
        &mut self,
        attempt: &mut Attempt,
        checked: Checked,
        has_changed_a_file: bool,
        repeats: &Repeats,
    ) {
        attempt.findings.checks = checked.results;
        attempt.findings.tests = checked.tests;
        match checked.verdict {
            checks::Verdict::Passed(pass) => self.pass(attempt, pass),
            checks::Verdict::Refused(reason) => return self.refuse(attempt, checks::STEP.name, reason),
            checks::Verdict::FailedExam => {
                // An exam that has been lost is written again, and has not failed.
                attempt.has_failed_exam = attempt.findings.exam_state.is_some();
                return;
            }
        }
        if attempt.is_loop {
            self.judge_iteration(attempt, checked.reading, has_changed_a_file, repeats);
        }
    }

    /// What was reviewed is no longer what is there, which is not the worker's fault.
    pub(super) fn take_lapse(&mut self, attempt: &mut Attempt, reason: String) {
        if self.manual_review.is_some() {
            return self.refuse(attempt, sign_off::STEP.name, reason);
        }
        self.notice(&attempt.id, format!("{reason}; the claim goes through the gate again"));
        attempt.enter_gate();
    }

    fn policy(&self, attempt: &Attempt) -> Policy {
        if self.manual_review.is_some() {
            Policy::Manual
        } else if attempt.is_loop {
            Policy::Loop
        } else {
            Policy::Goal
        }
    }

    fn pass(&mut self, attempt: &mut Attempt, pass: Pass) {
        self.emit(
            &attempt.id,
            Event::Gate { step: pass.step().clone(), passed: true, detail: String::new() },
        );
        if let Some(progress) = &mut attempt.gate {
            progress.record(pass);
        }
    }

    /// A mechanical step has failed. Its reason goes to the worker, and no reviewer is asked.
    pub(super) fn refuse(&mut self, attempt: &mut Attempt, step: GateStep, reason: String) {
        let feedback =
            format!("The gate refused the claim at step {} ({}): {reason}", gate::number(&step), step.name());
        self.count_refusal(attempt, step, &reason);
        if attempt.is_loop {
            self.lose_iteration(attempt, Reading::default(), feedback);
        } else {
            self.tell_worker(attempt, feedback);
        }
    }

    /// The supervisor's or the auditor's reply.
    pub(super) fn take_verdict(&mut self, attempt: &mut Attempt, step: Step, replied: Replied) {
        let Replied { model, decision, pass, receipts, .. } = replied;
        let role = step.role();
        let decision = match decision {
            Ok(decision) => decision,
            Err(why) => return self.take_no_verdict(attempt, role, model, why),
        };
        attempt.no_verdicts.clear();
        if role == Role::Examiner && self.take_examiners_decision(attempt, model.clone(), &decision) {
            return;
        }
        if let (Some(pass), Decision::Approve { reason, notes, .. }) = (pass, &decision) {
            attempt
                .findings
                .notes
                .extend(notes.iter().take(KEPT_NOTES).map(|note| text::one_line(note, 1000)));
            self.rule(attempt, role, model, Verdict::Approved, reason);
            attempt.findings.receipts.extend(receipts);
            return self.pass(attempt, pass);
        }
        match (step, decision) {
            (_, Decision::Blocked { reason, options, recommended, .. }) => {
                self.block(attempt, reason, options, recommended)
            }
            (Step::Direct, Decision::Direct { instruction }) => direct(attempt, &instruction),
            (Step::Direct, Decision::Approve { .. }) => {
                attempt.claim = Some("The supervisor holds that the goal is already met.".to_owned());
                self.claim(attempt);
            }
            (Step::Review, Decision::Direct { instruction }) => {
                self.rule(attempt, role, model, Verdict::Rejected, &instruction);
                self.reject(attempt, supervisor::STEP.name, std::slice::from_ref(&instruction));
                direct(attempt, &instruction);
            }
            (Step::Audit, Decision::Reject { objections }) => {
                self.rule(attempt, role, model, Verdict::Rejected, &objections.join("; "));
                self.reject(attempt, auditor::STEP.name, &objections);
                // The worker can read an objection by itself. One that comes after a mend calls for a new direction.
                attempt.phase = if attempt.objections.is_empty() { Phase::Work } else { Phase::Direct };
                attempt.objections.retain(|earlier| !objections.contains(earlier));
                let objections =
                    objections.iter().map(|objection| text::one_line(objection, LONGEST_OBJECTION));
                push_capped(&mut attempt.objections, objections, KEPT_NOTES);
                attempt.instruction = None;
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
    pub(super) fn take_ending(&mut self, attempt: &Attempt, answer: Answer) {
        if let Some(block) = self.memory.blocks.get_mut(&attempt.id) {
            block.skip = false;
        }
        self.memory.approved = None;
        self.failed_recheck = None;
        self.end_manual_review(Ok(answer));
    }

    fn take_impossible(&mut self, attempt: &mut Attempt, partial: bool, reason: &str) {
        attempt.instruction = None;
        attempt.phase = Phase::Direct;
        if partial {
            let reason = format!(
                "the auditor holds it partly impossible: {reason} (to narrow it, reword it and run `glla goals ready`)"
            );
            self.block(attempt, reason, Vec::new(), None);
        } else if self.manual_review.is_some() {
            self.fail_manual_review(Error::refused(format!(
                "the auditor holds the goal impossible: {reason}"
            )));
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
            None if role == Role::Examiner => self.give_up_on_examiner(attempt, &why),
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
        attempt.findings.rulings.push(Ruling { role, model, verdict, detail });
    }

    /// A reviewer's objections become the goal's `todo`.
    fn reject(&mut self, attempt: &mut Attempt, step: GateStep, objections: &[String]) {
        let objections: Vec<String> =
            objections.iter().map(|objection| text::one_line(objection, LONGEST_OBJECTION)).collect();
        attempt.todo.retain(|item| !objections.contains(item));
        push_capped(&mut attempt.todo, objections.clone(), TODO_ITEMS);
        self.edits.push(Edit::Todo { id: attempt.id.clone(), items: attempt.todo.clone() });
        let reason = text::head(&objections.join("\n"), 4 * LONGEST_OBJECTION);
        attempt.feedback = Some(format!("The {} rejected the claim.", step.name()));
        self.count_refusal(attempt, step, &reason);
    }

    fn count_refusal(&mut self, attempt: &mut Attempt, step: GateStep, reason: &str) {
        self.emit(&attempt.id, Event::Gate { step: step.clone(), passed: false, detail: reason.to_owned() });
        attempt.gate = None;
        attempt.has_failed_exam = false;
        attempt.counters.refused += 1;
        let number = gate::number(&step);
        self.fail_manual_review(Error::refused(does_not_hold(&step, reason)));
        let reason = text::one_line(reason.lines().next().unwrap_or_default(), 300);
        let refusal = Refusal { round: attempt.findings.effort.rounds, step, number, reason };
        remember(attempt, format!("Refused. {refusal}"));
        push_capped(&mut attempt.findings.refusals, [refusal], KEPT_REFUSALS);
    }
}

pub fn does_not_hold(step: &GateStep, why: impl Display) -> String {
    format!("step {} ({}) does not hold: {why}", gate::number(step), step.name())
}

fn direct(attempt: &mut Attempt, instruction: &str) {
    remember(attempt, format!("The supervisor directed: {instruction}"));
    attempt.instruction = Some(text::head(instruction, 5 * LONGEST_OBJECTION));
    attempt.phase = Phase::Work;
}
