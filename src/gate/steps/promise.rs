//! The contract and the terms are the confirmed ones.

use std::fmt::{self, Display};

use crate::event::GateStep;
use crate::gate::{Judge, Policy, Step};
use crate::id::GoalId;

pub const STEP: Step = Step {
    name: GateStep::new("promise"),
    judge: Judge::Hold(|claim| Ok(judge(&claim.changed_promises).map(|violation| violation.to_string()))),
    policies: Policy::CLAIMS,
};

/// How the plan and the terms on disk differ from the confirmed ones.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    pub terms: Vec<String>,
    pub goals: Vec<ChangedGoal>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ChangedGoal {
    pub id: GoalId,
    /// Completes "the goal was".
    pub how: String,
    /// Whether it is still open, and comes after the goal that is judged.
    pub is_later: bool,
}

#[derive(Debug, PartialEq)]
pub enum Violation {
    Terms(Vec<String>),
    Goal(ChangedGoal),
}

/// A later goal may be reworded while this one is worked. It holds the run when its turn comes.
pub fn judge(changes: &Changes) -> Option<Violation> {
    if !changes.terms.is_empty() {
        return Some(Violation::Terms(changes.terms.clone()));
    }
    changes.goals.iter().find(|goal| !goal.is_later).cloned().map(Violation::Goal)
}

impl Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Terms(terms) => {
                write!(formatter, "{} changed since the plan was confirmed", terms.join(", "))
            }
            Self::Goal(goal) => write!(formatter, "goal `{}` was {}", goal.id, goal.how),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_goal_may_differ() {
        let goal = |is_later| ChangedGoal { id: "a".into(), how: "reworded".to_owned(), is_later };
        let changes = |terms: &[&str], goals| Changes {
            terms: terms.iter().map(|term| term.to_string()).collect(),
            goals,
        };
        assert_eq!(judge(&changes(&[], vec![goal(true)])), None);
        assert_eq!(judge(&changes(&[], vec![goal(true), goal(false)])), Some(Violation::Goal(goal(false))));
        assert_eq!(judge(&changes(&["x"], Vec::new())), Some(Violation::Terms(vec!["x".to_owned()])));
    }
}
