//! When the examiner is asked, and what follows from its replies.

use super::Machine;
use crate::agent::Decision;

use crate::event::{Event, Role, Step, Verdict};
use crate::evidence::ExamState;
use crate::gate::steps::checks;
use crate::project::Entry;
use crate::run::memory::{Attempt, Phase};
use crate::text;

impl Machine {
    /// Whether the goal is yet to get its exam, and is about to be worked on or judged.
    pub(super) fn needs_exam(&self, attempt: &Attempt, entry: &Entry) -> bool {
        let is_due =
            matches!(attempt.phase, Phase::Direct | Phase::Work | Phase::Gate) && !attempt.trace.turn_open;
        is_due
            && attempt.findings.exam_state.is_none()
            && !attempt.is_loop
            && entry.goal.exam()
            && !self.chain(Role::Examiner).is_empty()
    }

    pub(super) fn ask_for_exam(&mut self, attempt: &mut Attempt, entry: &Entry) -> bool {
        if entry.goal.in_worktree || self.board().is_some_and(|board| board.runs_in_worktree) {
            let why = "its checks run in the worktree, where no test can be hidden.".to_owned();
            attempt.findings.exam_state = Some(ExamState::Absent(why));
            return true;
        }
        if attempt.phase == Phase::Gate {
            attempt.enter_gate();
        }
        self.take_turn(attempt, Step::Exam)
    }

    /// False if the decision is not one of the examiner's.
    pub(super) fn take_examiners_decision(
        &mut self,
        attempt: &mut Attempt,
        model: String,
        decision: &Decision,
    ) -> bool {
        if let Decision::Exam { interface, .. } = decision {
            attempt.findings.exam_state = Some(ExamState::Written { interface: interface.clone() });
        } else if let Decision::NoExam { reason } = decision {
            attempt.findings.exam_state = Some(ExamState::Absent(text::one_line(reason, 1000)));
        } else if let Decision::Uphold { objections } = decision {
            let detail = text::one_line(&objections.join("; "), 1000);
            self.emit(
                &attempt.id,
                Event::Verdict { role: Role::Examiner, model, verdict: Verdict::Rejected, detail },
            );
            let objections = text::head(&objections.join("\n"), 8000);
            self.refuse(attempt, checks::STEP.name, format!("the hidden exam failed: {objections}"));
        } else if let Decision::Amend { .. } = decision {
            self.notice(
                &attempt.id,
                "the examiner amended the exam, which the claim now sits again".to_owned(),
            );
            attempt.has_failed_exam = false;
        } else {
            return false;
        }
        true
    }

    /// A goal goes on without an exam, but a failure of its exam stands.
    pub(super) fn give_up_on_examiner(&mut self, attempt: &mut Attempt, why: &str) {
        attempt.no_verdicts.clear();
        if attempt.has_failed_exam {
            let reason = "the hidden exam failed, and the examiner did not say why. Check the work against every rule \
                          of the goal and of the project's docs, on inputs that the visible tests lack.";
            return self.refuse(attempt, checks::STEP.name, reason.to_owned());
        }
        let why = format!("the examiner gave no valid reply ({}).", text::one_line(why, 300));
        self.notice(&attempt.id, format!("the goal goes on without an exam: {why}"));
        attempt.findings.exam_state = Some(ExamState::Absent(why));
    }
}
