//! Nothing that the worker started still runs.

use std::fmt::{self, Display};

use crate::event::GateStep;
use crate::gate::{Judge, Policy, Step};

pub const STEP: Step = Step {
    name: GateStep::new("idle"),
    judge: Judge::Hold(|claim| Ok(judge(claim.is_turn_open).map(|violation| violation.to_string()))),
    policies: Policy::CLAIMS,
};

#[derive(Debug, PartialEq)]
pub struct StillAtWork;

/// A worker's turn stays open until its last job has ended, or has been ended.
pub fn judge(is_at_work: bool) -> Option<StillAtWork> {
    is_at_work.then_some(StillAtWork)
}

impl Display for StillAtWork {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a run is at work here")
    }
}
