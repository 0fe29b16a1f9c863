//! Every earlier step has passed, for exactly what is there now.

use std::fmt::{self, Display};

use super::{clean, idle, promise};
use crate::error::Result;
use crate::event::GateStep;
use crate::gate::{Approval, Checkpoint, Claim, Judge, Policy, Progress, Step};
use crate::id::CommitId;
use crate::text;

pub const STEP: Step =
    Step { name: GateStep::new("sign_off"), judge: Judge::SignOff, policies: Policy::REVIEWED };

#[derive(Debug, PartialEq)]
pub enum Violation {
    /// One of the first three steps no longer holds.
    Lapsed(String),
    Incomplete,
    Moved {
        reviewed: CommitId,
    },
    Reworded,
}

pub fn approve(claim: &Claim, progress: &Progress, policy: Policy) -> Result<Result<Approval, Violation>> {
    let violation = lapsed(claim)?.or_else(|| judge(progress, policy, &claim.checkpoint()));
    Ok(violation.map_or_else(|| Ok(Approval::new(progress.checkpoint().clone())), Err))
}

/// A loop ends on its base, which only an iteration that passed the gate, a rollback or a person has moved.
pub fn approve_end_of_loop(claim: &Claim) -> Result<Approval, Violation> {
    let now = claim.checkpoint();
    if claim.requirements.goal.loop_rules.is_none() {
        Err(Violation::Incomplete)
    } else if now.head != claim.base {
        Err(Violation::Moved { reviewed: claim.base.clone() })
    } else {
        Ok(Approval::new(now))
    }
}

fn lapsed(claim: &Claim) -> Result<Option<Violation>> {
    let is_busy = idle::judge(claim.is_turn_open).map(|violation| violation.to_string());
    let is_changed = promise::judge(&claim.changed_promises).map(|violation| violation.to_string());
    Ok(is_busy.or(is_changed).or(clean::inspect(claim)?).map(Violation::Lapsed))
}

fn judge(progress: &Progress, policy: Policy, now: &Checkpoint) -> Option<Violation> {
    let reviewed = progress.checkpoint();
    if !progress.is_complete(policy) {
        Some(Violation::Incomplete)
    } else if now.head != reviewed.head || now.tree != reviewed.tree {
        Some(Violation::Moved { reviewed: reviewed.head.clone() })
    } else if now.contract != reviewed.contract || now.terms != reviewed.terms {
        Some(Violation::Reworded)
    } else {
        None
    }
}

impl Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lapsed(why) => formatter.write_str(why),
            Self::Incomplete => formatter.write_str("the claim has not passed every step"),
            Self::Moved { reviewed } => {
                write!(formatter, "HEAD has moved since {} was reviewed", text::short(reviewed))
            }
            Self::Reworded => formatter.write_str("the contract or the terms have changed since the review"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::Pass;

    #[test]
    fn only_what_passed_every_step_is_signed() {
        let reviewed = Checkpoint::default();
        let mut progress = Progress::new(reviewed.clone());
        assert_eq!(judge(&progress, Policy::Goal, &reviewed), Some(Violation::Incomplete));
        for step in Policy::Goal.steps().filter(|step| step.name != STEP.name) {
            progress.record(Pass::new(step, &reviewed));
        }
        let verdict = |now: Checkpoint| judge(&progress, Policy::Goal, &now);
        assert_eq!(verdict(reviewed.clone()), None);
        let moved = Some(Violation::Moved { reviewed: reviewed.head.clone() });
        assert_eq!(verdict(Checkpoint { head: "new".into(), ..reviewed.clone() }), moved);
        assert_eq!(verdict(Checkpoint { tree: "new".into(), ..reviewed.clone() }), moved);
        assert_eq!(
            verdict(Checkpoint { contract: "new".into(), ..reviewed.clone() }),
            Some(Violation::Reworded)
        );
        assert_eq!(
            verdict(Checkpoint { terms: "new".into(), ..reviewed.clone() }),
            Some(Violation::Reworded)
        );
    }
}
