//! Every rule on whether a goal may be ticked.
//!
//! Each step has a file in `steps/`, where it gathers its facts and a pure function judges them. Only this module
//! can make a [`Pass`], and from a full set of them the [`Approval`] that a sign-off needs.

pub mod baseline;
mod claim;
pub mod exam;
pub mod gain;
mod pitfalls;
mod progress;
mod protection;
pub mod receipts;
pub mod rerun;
mod runners;
pub mod steps;
mod test_rules;

pub use claim::{Claim, Requirements};
pub use pitfalls::pitfalls;
pub use progress::{Approval, Checkpoint, Pass, Progress};
pub use protection::Protection;
pub use runners::{Purpose, Runners};
use steps::{auditor, checks, clean, idle, promise, protected, sign_off, supervisor};

use crate::error::Result;
use crate::event::{self, GateStep};

/// The gate, in order.
pub static STEPS: &[Step] = &[
    idle::STEP,
    promise::STEP,
    clean::STEP,
    protected::STEP,
    checks::STEP,
    supervisor::STEP,
    auditor::STEP,
    sign_off::STEP,
];

#[derive(Debug)]
pub struct Step {
    pub name: GateStep,
    pub judge: Judge,
    pub policies: &'static [Policy],
}

/// How a step is decided.
#[derive(Debug, Clone, Copy)]
pub enum Judge {
    /// By a look at the claim. The worker is told of a violation.
    Inspect(Inspection),
    /// The same, but the run waits until the violation is gone.
    Hold(Inspection),
    /// By running the plan's commands.
    Checks,
    /// By this turn of an agent.
    Review(event::Step),
    SignOff,
}

/// Gives the violation in words, if there is one.
pub type Inspection = fn(&Claim) -> Result<Option<String>>;

/// Who asks, and so which steps apply. A [`rerun`] has no claim, and holds its commands to the rule of the checks step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// A worker's claim.
    Goal,
    /// One iteration of a loop. It has no reviewer, and its measure runs with its checks.
    Loop,
    /// HEAD, whoever did the work.
    Manual,
}

/// What came of the steps that only look.
#[derive(Debug, Clone, PartialEq)]
pub struct Inspected {
    pub checkpoint: Checkpoint,
    pub passes: Vec<Pass>,
    /// The step that refused the claim, and why.
    pub refusal: Option<(GateStep, String)>,
}

impl Policy {
    const CLAIMS: &[Self] = &[Self::Goal, Self::Loop, Self::Manual];
    const REVIEWED: &[Self] = &[Self::Goal, Self::Manual];

    pub fn steps(self) -> impl Iterator<Item = &'static Step> {
        STEPS.iter().filter(move |step| step.policies.contains(&self))
    }
}

/// A step's place in the gate, from 1. It is 0 for a step that only a later release knows.
pub fn number(step: &GateStep) -> usize {
    STEPS.iter().position(|known| known.name == *step).map_or(0, |index| index + 1)
}

/// Takes a claim through the steps that only look at it, up to the first violation. `None` if the run must hold.
pub fn inspect(claim: &Claim, policy: Policy) -> Result<Option<Inspected>> {
    // Whatever step refuses these commits, no later confirmation may trust their trailers.
    protected::forgeries(claim)?;
    let mut inspected = Inspected { checkpoint: claim.checkpoint(), passes: Vec::new(), refusal: None };
    for step in policy.steps() {
        let (Judge::Inspect(inspection) | Judge::Hold(inspection)) = step.judge else { continue };
        let Some(violation) = inspection(claim)? else {
            inspected.passes.push(Pass::new(step, &inspected.checkpoint));
            continue;
        };
        tracing::info!(goal = %claim.requirements.goal.id, step = step.name.name(), violation, "a step does not hold");
        if matches!(step.judge, Judge::Hold(_)) {
            return Ok(None);
        }
        inspected.refusal = Some((step.name.clone(), violation));
        break;
    }
    Ok(Some(inspected))
}
