//! The live view: what it knows, and what its keys ask for. The caller feeds it and acts for it.

mod cells;
mod dialog;
mod keys;
mod layout;
mod panes;
mod scrollback;
mod terminal;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use ratatui::style::Style;
use serde::{Deserialize, Serialize};
pub use terminal::Terminal;

use self::cells::{BAD, GOOD, NOTABLE};
use self::dialog::Dialog;
use self::scrollback::Scrollback;
use crate::api::{GoalStatus, Status};
use crate::error::Error;
use crate::event::{Event, Live, Stamped, Usage};
use crate::id::GoalId;
use crate::project::State;

/// More than the widest sparkline shows.
const KEPT_READINGS: usize = 1000;

#[derive(Default)]
pub struct Screen {
    status: Option<Status>,
    /// Why there is no status.
    fault: Option<Error>,
    /// The id of the goal that the person moved to. Without it, the selection follows the work.
    picked: Option<GoalId>,
    /// The index of the plan's first visible goal.
    top: usize,
    scrollback: Scrollback,
    /// By goal id.
    progress: BTreeMap<GoalId, Progress>,
    /// What the run has spent, which stays in sight after its end.
    spent: Usage,
    message: Option<(Style, String)>,
    dialog: Option<Dialog>,
}

/// What a person asks for with a key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Pause,
    Resume,
    Guide(String),
    Propose,
    Confirm {
        digest: String,
    },
    Decide {
        id: GoalId,
        answer: String,
    },
    /// Restart an interrupted run, if the settings say so.
    AutoResume,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Order(Order),
    Suspend,
    Leave,
}

/// What the events have told of one goal.
#[derive(Default)]
struct Progress {
    /// Whether each step held, in the latest round.
    /// By the step's number.
    gate: BTreeMap<usize, bool>,
    /// A loop's values, and whether each was kept.
    readings: Vec<(Option<f64>, bool)>,
}

impl Screen {
    pub fn set_status(&mut self, status: Status) {
        self.spent = status.run.as_ref().filter(|run| run.works).map_or(self.spent, |run| run.usage);
        self.status = Some(status);
        self.fault = None;
    }

    pub fn set_fault(&mut self, fault: Error) {
        self.status = None;
        self.fault = Some(fault);
    }

    /// Takes in an event from before the view was opened.
    pub fn recall(&mut self, stamped: &Stamped) {
        self.scrollback.push(stamped);
        let Some(id) = &stamped.goal else { return };
        match stamped.event {
            Event::GoalStarted { .. } => drop(self.progress.remove(id)),
            Event::Gate { ref step, passed, .. } => {
                let gate = &mut self.progress.entry(id.clone()).or_default().gate;
                let step = crate::gate::number(step);
                gate.retain(|earlier, held| *earlier < step && *held);
                gate.insert(step, passed);
            }
            Event::Reading { value, kept, .. } => {
                let readings = &mut self.progress.entry(id.clone()).or_default().readings;
                readings.push((value, kept));
                readings.drain(..readings.len().saturating_sub(KEPT_READINGS));
            }
            _ => {}
        }
    }

    pub fn hear(&mut self, stamped: &Stamped) {
        self.recall(stamped);
        match &stamped.event {
            Event::RunEnded { exit, message } => {
                let style = if *exit == 0 { GOOD } else { NOTABLE };
                self.message = Some((style, format!("The run has ended: {message}")));
            }
            Event::Attention { message } => self.message = Some((NOTABLE, message.clone())),
            Event::RunStarted { .. } => self.message = None,
            _ => {}
        }
    }

    /// Shows how an order went.
    pub fn report(&mut self, outcome: Result<String, Error>) {
        self.message = Some(outcome.map_or_else(|error| (BAD, error.to_string()), |words| (GOOD, words)));
    }

    /// Shows what confirming would do, and asks.
    pub fn propose(&mut self, words: String, digest: String) {
        self.message = None;
        // A key that was meant for another dialog must not confirm.
        self.dialog.get_or_insert(Dialog::proposal(words, digest));
    }

    /// Whether a clock is on the screen, so that it changes with no event.
    pub fn is_ticking(&self) -> bool {
        self.run().is_some()
    }

    fn goals(&self) -> &[GoalStatus] {
        self.status.as_ref().map_or(&[], |status| &status.goals)
    }

    fn run(&self) -> Option<&Live> {
        self.status.as_ref()?.run.as_ref()
    }

    /// The index of the goal that was picked, else of the one that the work is at.
    fn selection(&self) -> usize {
        let goals = self.goals();
        let find = |id: &GoalId| goals.iter().position(|goal| goal.id == *id);
        let is_closed =
            |goal: &GoalStatus| matches!(goal.state, State::Done | State::Accepted | State::Cancelled);
        let live = || find(self.run()?.goal.as_ref()?);
        let open = || goals.iter().position(|goal| !is_closed(goal));
        self.picked
            .as_ref()
            .and_then(find)
            .or_else(live)
            .or_else(open)
            .unwrap_or(goals.len().saturating_sub(1))
    }

    fn selected(&self) -> Option<&GoalStatus> {
        self.goals().get(self.selection())
    }

    /// The selected goal if it is blocked, else the blocked one that holds up the queue.
    fn asking(&self) -> Option<&GoalStatus> {
        let is_blocked = |goal: &&GoalStatus| goal.state == State::Blocked;
        let first = || self.goals().iter().filter(is_blocked).min_by_key(|goal| goal.base.is_none());
        self.selected().filter(is_blocked).or_else(first)
    }
}
