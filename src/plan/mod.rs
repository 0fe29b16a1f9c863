//! The plan's text as goals, spans and diagnostics, and byte-exact edits to it. No I/O.

mod active_mark;
mod block;
mod canonical;
mod commands;
mod copy;
mod cursor;
mod edit;
mod escape;
mod fields;
mod fixes;
mod globs;
pub mod glossary;
mod goal;
mod ids;
mod key;
mod kind;
pub(crate) mod limits;
pub(crate) mod lines;
mod loops;
mod near_miss;
mod problem;
mod read;
mod section;
pub(crate) mod syntax;
mod template;
mod terms;
mod write;

#[cfg(test)]
mod tests;

use crate::id::GoalId;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

pub use canonical::visible;
pub use copy::copies;
pub use cursor::{Cursor, Part};
pub use edit::{Edit, Place, apply, apply_to, line_ending};
pub use escape::{escape, escape_outside_plan, unescape};
pub use fixes::{Fix, fixes};
pub use globs::{Globs, split as split_list};
pub use goal::{COMMAND_LINE, Contract, Goal, Task, Verify};
pub use ids::{is_id, pick, short_id, slug};
pub use kind::{Kind, Mark};
pub use limits::{MAX_BYTES, MAX_GOALS};
pub use loops::{Direction, KEYS as LOOP_KEYS, LoopRules, MinGain};
pub use problem::{Problem, Severity, closest};
pub use section::Section;
pub use template::{BLANK, template};
pub use terms::{Terms, body_start};
pub use write::{NewGoal, block, code_span, fenced};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub title: Option<String>,
    pub terms: Terms,
    pub goals: Vec<Goal>,
    /// In file order.
    pub problems: Vec<Problem>,
    index: HashMap<GoalId, usize>,
    context: String,
    sections: BTreeMap<Section, String>,
}

impl Plan {
    /// Never fails: whatever is wrong with the text is in `problems`. Having no goal is not one.
    pub fn parse(text: &str) -> Plan {
        read::read(text).0
    }

    pub fn goal(&self, id: &str) -> Option<&Goal> {
        self.goals.get(*self.index.get(id)?)
    }

    /// The problems that keep the plan from being confirmed or run.
    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter(|problem| problem.severity == Severity::Error)
    }

    /// The prose before the goals, with User-visible result and User voice wherever they stand.
    pub fn context(&self) -> &str {
        &self.context
    }

    /// The context, unless this goal was typed into a plan that is about something else.
    pub fn context_for(&self, id: &str) -> &str {
        if self.goal(id).is_some_and(Goal::stands_alone) { "" } else { &self.context }
    }

    /// A section's body, without its heading.
    pub fn section(&self, section: Section) -> Option<&str> {
        self.sections.get(&section).map(String::as_str)
    }
}
