//! Gives new goals ids that no other goal has.

use std::collections::{HashMap, HashSet};

use crate::id::GoalId;
use crate::plan::{self, NewGoal, Plan};

/// The ids that are in use, from which new goals get theirs.
pub struct Ids {
    taken: HashSet<String>,
    last_suffix: HashMap<GoalId, usize>,
}

impl Ids {
    pub fn of(plan: &Plan) -> Self {
        Self {
            taken: plan.goals.iter().map(|goal| goal.id.to_lowercase()).collect(),
            last_suffix: HashMap::new(),
        }
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.taken.contains(&id.to_lowercase())
    }

    /// Keeps an id of another plan from being given out. Both goals would have the same evidence file.
    pub fn reserve(&mut self, id: &str) {
        self.taken.insert(id.to_lowercase());
    }

    /// The goal with a short id, and a number after that if another goal has it.
    pub fn name(&mut self, mut goal: NewGoal) -> NewGoal {
        if goal.id.is_none() && plan::short_id(&goal.title) != goal.id() {
            goal.id = Some(plan::short_id(&goal.title));
        }
        let id = goal.id();
        while !self.taken.insert(goal.id().to_lowercase()) {
            let suffix = self.last_suffix.entry(id.clone()).and_modify(|suffix| *suffix += 1).or_insert(2);
            goal.id = Some(format!("{id}-{suffix}").into());
        }
        goal
    }
}
