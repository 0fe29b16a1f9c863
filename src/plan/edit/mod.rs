//! Changes to a plan that touch no byte but their own.

mod checks;
mod document;
mod notes;
mod output;
mod parts;

use serde::{Deserialize, Serialize};

use super::{Mark, NewGoal, Plan, Section, Terms, active_mark};
use crate::id::GoalId;
use document::Document;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Mark {
        id: GoalId,
        mark: Mark,
    },
    /// Replaces the list. An empty one removes the field.
    Todo {
        id: GoalId,
        items: Vec<String>,
    },
    Blocked {
        id: GoalId,
        reason: Option<String>,
    },
    /// `link` is trusted Markdown. `None` puts the placeholder back.
    Evidence {
        id: GoalId,
        link: Option<String>,
    },
    Readings {
        id: GoalId,
        text: Option<String>,
    },
    /// Numbers are from 1. One that is out of range is ignored.
    TickTasks {
        id: GoalId,
        numbers: Vec<usize>,
    },
    /// Skips tasks that the goal has already.
    AddTasks {
        id: GoalId,
        tasks: Vec<String>,
    },
    /// Adds a `may change` field with the paths that the goal does not name yet. This changes its contract.
    MayChange {
        id: GoalId,
        paths: Vec<String>,
    },
    /// One escaped bullet, unless the section has it already. A missing section is made.
    Note {
        section: Section,
        text: String,
    },
    /// A person's words, whole, as a block quote under the line `heading`.
    Quote {
        section: Section,
        heading: String,
        text: String,
    },
    Add {
        goal: NewGoal,
        place: Place,
    },
    /// Adds a goal's block from another text, with the same contract.
    AddBlock {
        source: String,
        place: Place,
    },
    /// Swaps a goal's block for one from another text.
    Replace {
        id: GoalId,
        source: String,
    },
    /// Sets the title and pins the id. If `goal` has a criterion or a command, these replace the
    /// discriminator, `done when` and `verify`. Its `fields` replace those of the same label,
    /// and an empty one removes them.
    Reword {
        id: GoalId,
        goal: NewGoal,
    },
    Remove {
        id: GoalId,
    },
    Move {
        id: GoalId,
        place: Place,
    },
    /// Adds to the front matter's checks.
    Terms {
        checks: Vec<String>,
    },
    /// Adds to the front matter's `setup` and `share`.
    Setup {
        setup: Vec<String>,
        share: Vec<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// Before the first goal that is not closed.
    First,
    Last,
}

/// The text with the edits made in order. An edit whose goal is gone is skipped.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    apply_to(None, text, edits)
}

/// The same, and quicker where `known` is the plan that this very text was read as.
pub fn apply_to(known: Option<&Plan>, text: &str, edits: &[Edit]) -> String {
    if let Some(started) = known.and_then(|plan| active_mark::write(plan, text, edits)) {
        return started;
    }
    let ending = line_ending(text);
    // Every line is given an ending, so that any can be moved; the last gives it back afterwards.
    let is_unended = !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with(['\r', '\n']);
    let ended = if is_unended { [text, ending].concat() } else { text.to_owned() };
    let known = if is_unended { None } else { known };
    let Some(mut document) = Document::read(&ended, known, ending) else {
        return text.to_owned();
    };
    let mut new = Terms::default();
    for edit in edits {
        match edit {
            Edit::Mark { id, mark } => document.change(id, |goal| goal.set_mark(*mark)),
            Edit::Todo { id, items } => document.change(id, |goal| goal.set_todo(items)),
            Edit::Blocked { id, reason } => document.change(id, |goal| goal.set_blocked(reason.as_deref())),
            Edit::Evidence { id, link } => document.change(id, |goal| goal.set_evidence(link.as_deref())),
            Edit::Readings { id, text } => document.change(id, |goal| goal.set_readings(text.as_deref())),
            Edit::TickTasks { id, numbers } => document.change(id, |goal| goal.tick_tasks(numbers)),
            Edit::AddTasks { id, tasks } => document.change(id, |goal| goal.add_tasks(tasks)),
            Edit::MayChange { id, paths } => document.change(id, |goal| goal.add_may_change(paths)),
            Edit::Reword { id, goal: new } => document.change(id, |goal| goal.reword(new)),
            Edit::Note { section, text } => document.notes(*section).bullet(text),
            Edit::Quote { section, heading, text } => document.notes(*section).quote(heading, text),
            Edit::Add { goal, place } => document.add(goal, *place),
            Edit::AddBlock { source, place } => document.add_block(source, *place),
            Edit::Replace { id, source } => document.replace(id, source),
            Edit::Remove { id } => drop(document.remove(id)),
            Edit::Move { id, place } => document.relocate(id, *place),
            Edit::Terms { checks } => new.checks.extend_from_slice(checks),
            Edit::Setup { setup, share } => {
                new.setup.extend_from_slice(setup);
                new.share.extend_from_slice(share);
            }
        }
    }
    let mut edited = checks::add(document.write(), "checks", |terms| &mut terms.checks, &new.checks, ending);
    edited = checks::add(edited, "setup", |terms| &mut terms.setup, &new.setup, ending);
    edited = checks::add(edited, "share", |terms| &mut terms.share, &new.share, ending);
    if is_unended && edited.ends_with(ending) {
        edited.truncate(edited.len() - ending.len());
    }
    edited
}

/// The ending of the first line, which new lines take.
pub fn line_ending(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}
