//! What glla knows of a kept conversation, and when it is to be shortened.

use serde::{Deserialize, Serialize};

use super::Turn;
use super::told::Told;
use crate::event::Step;
use crate::id::GoalId;

/// Not every agent reports its tokens, and those that do count their own system prompt.
const BYTES_PER_TOKEN: u64 = 4;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Conversation {
    /// The last goal that was directed or worked on.
    pub goal: Option<GoalId>,
    /// Of its prompts, replies and tool calls.
    pub bytes: u64,
    pub told: Told,
}

impl Conversation {
    /// Whether it has outgrown `retain`, and this turn opens another goal.
    pub fn is_to_be_shortened(&self, turn: &Turn) -> bool {
        moves_goal_on(turn.step)
            && self.goal.as_ref().is_some_and(|goal| *goal != turn.goal)
            && turn.retain.is_some_and(|tokens| self.bytes / BYTES_PER_TOKEN > tokens)
    }

    pub fn add(&mut self, turn: &Turn, bytes: u64) {
        self.bytes = self.bytes.saturating_add(bytes);
        if moves_goal_on(turn.step) {
            self.goal = Some(turn.goal.clone());
        }
    }
}

/// A person may have any goal reviewed in the middle of another.
fn moves_goal_on(step: Step) -> bool {
    matches!(step, Step::Direct | Step::Work)
}
