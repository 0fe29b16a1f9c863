//! The supervisor approves.

use crate::agent::Decision;
use crate::event::{self, GateStep};
use crate::gate::{Checkpoint, Judge, Pass, Policy, Step};

pub const STEP: Step = Step {
    name: GateStep::new("supervisor"),
    judge: Judge::Review(event::Step::Review),
    policies: Policy::REVIEWED,
};

pub fn judge(decision: &Decision, checkpoint: &Checkpoint) -> Option<Pass> {
    matches!(decision, Decision::Approve { .. }).then(|| Pass::new(&STEP, checkpoint))
}
