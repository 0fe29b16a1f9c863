//! How far one commit has come through the gate.

use serde::{Deserialize, Serialize};

use super::{Judge, Policy, Step};
use crate::event::GateStep;
use crate::id::{CommitId, ContractHash, TreeId};

/// Exactly what a review is about. A sign-off needs all of it unchanged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub review: String,
    pub contract: ContractHash,
    pub terms: String,
    pub head: CommitId,
    pub tree: TreeId,
}

/// One step held for one review.
#[derive(Debug, Clone, PartialEq)]
pub struct Pass {
    step: GateStep,
    review: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    checkpoint: Checkpoint,
    passed: Vec<GateStep>,
}

/// Leave to sign off exactly this checkpoint.
#[derive(Debug)]
pub struct Approval(Checkpoint);

impl Pass {
    pub(super) fn new(step: &Step, checkpoint: &Checkpoint) -> Self {
        Self { step: step.name.clone(), review: checkpoint.review.clone() }
    }

    /// For a simulated gate.
    #[cfg(test)]
    pub fn assumed(step: &Step, checkpoint: &Checkpoint) -> Self {
        Self::new(step, checkpoint)
    }

    pub fn step(&self) -> &GateStep {
        &self.step
    }
}

impl Progress {
    pub fn new(checkpoint: Checkpoint) -> Self {
        Self { checkpoint, passed: Vec::new() }
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// A pass from another review counts for nothing.
    pub fn record(&mut self, pass: Pass) {
        if pass.review == self.checkpoint.review {
            self.passed.push(pass.step);
        }
    }

    /// The first step that has not passed. The sign-off never has.
    pub fn next(&self, policy: Policy) -> Option<&'static Step> {
        policy.steps().find(|step| !self.passed.contains(&step.name))
    }

    /// Whether only the sign-off is left.
    pub fn is_complete(&self, policy: Policy) -> bool {
        self.next(policy).is_none_or(|step| matches!(step.judge, Judge::SignOff))
    }

    /// Passes over the next step if it is a review, for a role that the settings have as `none`.
    pub fn waive_review(&mut self, policy: Policy) {
        if let Some(Step { name, judge: Judge::Review(_), .. }) = self.next(policy) {
            self.passed.push(name.clone());
        }
    }
}

impl Approval {
    pub(super) fn new(checkpoint: Checkpoint) -> Self {
        Self(checkpoint)
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::STEPS;
    use crate::gate::steps::{checks, sign_off};

    fn review(id: &str) -> Checkpoint {
        Checkpoint { review: id.to_owned(), ..Checkpoint::default() }
    }

    #[test]
    fn a_claim_is_complete_only_with_every_step_of_its_own_review() {
        let before_sign_off = || STEPS.iter().filter(|step| step.name != sign_off::STEP.name);
        for stale in before_sign_off() {
            let mut progress = Progress::new(review("now"));
            for step in before_sign_off() {
                progress
                    .record(Pass::new(step, &review(if step.name == stale.name { "then" } else { "now" })));
            }
            assert_eq!(progress.next(Policy::Goal).unwrap().name, stale.name);
            assert!(!progress.is_complete(Policy::Goal));
            progress.record(Pass::new(stale, &review("now")));
            assert!(progress.is_complete(Policy::Goal));
        }
    }

    #[test]
    fn only_a_review_can_be_waived_and_a_loop_has_none() {
        let mut progress = Progress::new(review("now"));
        for step in STEPS.iter().take_while(|step| step.name != checks::STEP.name) {
            progress.record(Pass::new(step, &review("now")));
        }
        progress.waive_review(Policy::Goal);
        assert_eq!(progress.next(Policy::Goal).unwrap().name, checks::STEP.name);
        progress.record(Pass::new(&checks::STEP, &review("now")));
        assert!(progress.is_complete(Policy::Loop) && !progress.is_complete(Policy::Manual));
    }
}
