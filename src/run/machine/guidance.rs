//! A person's guidance and answers, which go straight to the worker.

use super::turns::remember;
use super::{Action, Machine};
use crate::id::GoalId;
use crate::plan::{Edit, Section};
use crate::run::job::Task;
use crate::run::memory::{Attempt, Phase};

impl Machine {
    /// For the live goal, or else the next one. Returns what becomes of the words.
    pub(super) fn guide(&mut self, text: String) -> String {
        self.quote(&text, "guidance");
        let Some(mut attempt) = self.memory.attempt.take() else {
            self.memory.guidance.push(text);
            if let Some(refusal) = self.open_outside_claim().and_then(|id| self.tell_claimant(&id)) {
                self.fail_manual_review(refusal);
                return "the guidance is kept under Interview, and goes to the agent that is claiming"
                    .to_owned();
            }
            return "the guidance is kept under Interview, and goes to the worker as soon as a goal starts"
                .to_owned();
        };
        self.pass_to_worker(&mut attempt, text);
        self.memory.attempt = Some(attempt);
        "the guidance is kept under Interview, and goes to the worker".to_owned()
    }

    /// For the goal that asked, which may have been rolled back since.
    pub(super) fn answer(&mut self, id: &GoalId, question: &str, answer: &str) {
        let text = format!("{question}\nAnswer: {answer}").trim().to_owned();
        self.quote(&text, &format!("decision on {id}"));
        let Some(mut attempt) = self.memory.attempt.take_if(|attempt| attempt.id == *id) else {
            return self.memory.answers.entry(id.clone()).or_default().push(text);
        };
        remember(&mut attempt, "The person answered.".to_owned());
        self.pass_to_worker(&mut attempt, text);
        self.memory.attempt = Some(attempt);
    }

    /// The words that have waited for this goal to start.
    pub(super) fn take_waiting_guidance(&mut self, id: &GoalId) -> Vec<String> {
        let mut guidance = self.memory.answers.remove(id).unwrap_or_default();
        guidance.append(&mut self.memory.guidance);
        guidance
    }

    fn quote(&mut self, text: &str, label: &str) {
        let heading = format!("{}, {label}", self.now.strftime("%Y-%m-%d %H:%M UTC"));
        let quote = Edit::Quote { section: Section::Interview, heading, text: text.to_owned() };
        self.actions.push(Action::Edit(vec![quote]));
        self.memory.approved = None;
    }

    /// The words interrupt the worker, and void a review that is under way.
    fn pass_to_worker(&mut self, attempt: &mut Attempt, text: String) {
        attempt.findings.guidance.push(text.clone());
        let is_judged = attempt.phase == Phase::Gate && !attempt.is_loop;
        if let Some(review) = &mut self.manual_review {
            if let Some(reviewed) = review.attempt.as_mut().filter(|reviewed| reviewed.id == attempt.id) {
                reviewed.findings.guidance.push(text);
            }
            if is_judged {
                attempt.phase = Phase::Work;
            }
        } else if self.job.as_ref().is_some_and(|job| job.is_workers() && !job.interrupted) {
            self.steer(attempt, None);
        } else if is_judged {
            self.void(attempt, Phase::Work);
        }
    }

    /// A sign-off that has begun cannot be voided, so words that come then wait for the next goal.
    pub(super) fn is_signing_off(&self) -> bool {
        self.job.as_ref().is_some_and(|job| matches!(job.task, Task::SignOff(_)))
    }
}
