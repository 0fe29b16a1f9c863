//! What was found in a source, and which of it the plan lacks.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::Ids;
use super::dependencies::Links;
use super::names::title_key;
use super::status::Status;
use crate::error::{Error, Result};
use crate::id::GoalId;
use crate::plan::{self, MAX_BYTES, MAX_GOALS, NewGoal, Plan};
use crate::text::{one_line, printable, squeeze};

pub(super) const TEXT_HINT: &str =
    "give a checklist, a list, headings such as `Task 1: ...`, or one item a line";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// Ticked ones included.
    pub items: Vec<Item>,
    /// What looked like work and was left out.
    pub skipped: Vec<Skipped>,
    /// What was decided on a guess, such as an item with an unknown mark.
    pub warnings: Vec<Skipped>,
    pub checks: Vec<String>,
    /// A dotted key of glla's, and a YAML value.
    pub settings: Vec<(String, String)>,
    /// The source has no list of work, so all of it is the one item.
    pub is_document: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub goal: NewGoal,
    pub done: bool,
    /// Whether a box or a status of its own says how far it is.
    pub has_status: bool,
    pub links: Links,
    /// The places, among the items, of those that it waits for.
    pub after: Vec<usize>,
    /// From 1. It is 0 in a folder, and in JSON and YAML.
    pub line: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub line: usize,
    pub why: String,
}

impl Import {
    /// The open items that the plan does not have yet, each with an id that no other goal has.
    pub fn new_goals(&self, plan: &Plan) -> Vec<NewGoal> {
        // A source may hold one title several times.
        let mut present: HashMap<String, VecDeque<&GoalId>> = HashMap::new();
        for goal in &plan.goals {
            let key = goal.source.clone().unwrap_or_else(|| title_key(&goal.title));
            present.entry(key).or_default().push_back(&goal.id);
        }
        let mut ids = Ids::of(plan);
        let mut reworded = HashSet::new();
        let mut added = Vec::new();
        // The id that each open item has in the plan, or is about to get.
        let mut placed: HashMap<usize, GoalId> = HashMap::new();
        for (at, item) in self.items.iter().enumerate().filter(|(_, item)| !item.done) {
            let title = title_key(&item.goal.title);
            let id = if plan.goal(&item.goal.id()).is_some() {
                item.goal.id()
            } else {
                plan::short_id(&item.goal.title)
            };
            let source = item.goal.fields.iter().find(|(label, _)| label == "source").map(|(_, url)| url);
            // Rewording a goal pins the id that its first title gave it.
            let is_reworded = |goal: &plan::Goal| {
                goal.source.is_none()
                    && goal.id != plan::slug(&goal.title)
                    && goal.id != plan::short_id(&goal.title)
                    && title_key(&goal.title) != title
            };
            if let Some(known) =
                source.into_iter().chain([&title]).find_map(|key| present.get_mut(key)?.pop_front())
            {
                placed.insert(at, known.clone());
            } else if item.goal.id.is_none()
                && plan.goal(&id).is_some_and(is_reworded)
                && reworded.insert(id.clone())
            {
                placed.insert(at, id);
            } else {
                let goal = ids.name(item.goal.clone());
                placed.insert(at, goal.id());
                added.push((goal, &item.after));
            }
        }
        let mut goals = Vec::new();
        for (mut goal, after) in added {
            let after: Vec<&str> =
                after.iter().filter_map(|place| placed.get(place)).map(GoalId::as_str).collect();
            goal.fields.extend((!after.is_empty()).then(|| ("after".to_owned(), after.join(", "))));
            goals.push(goal);
        }
        // A goal that was done in the source is not here to wait for.
        for goal in &mut goals {
            goal.fields.retain_mut(|(label, value)| {
                if label == "after" {
                    let known = plan::split_list(value).into_iter().filter(|id| ids.has(id));
                    *value = known.collect::<Vec<_>>().join(", ");
                }
                !value.is_empty()
            });
        }
        goals
    }

    pub(super) fn skip(&mut self, line: usize, why: impl Into<String>) {
        self.skipped.push(Skipped { line, why: why.into() });
    }

    pub(super) fn warn(&mut self, line: usize, why: impl Into<String>) {
        self.warnings.push(Skipped { line, why: why.into() });
    }

    pub(super) fn warn_of_status(&mut self, line: usize, title: &str, status: &str) {
        let (title, status) = (one_line(title, 60), one_line(status, 40));
        self.warn(line, format!("the status `{status}` of `{title}` is read as open"));
    }

    pub(super) fn push(&mut self, goal: NewGoal, done: bool, line: usize) {
        self.file(goal, Some(if done { Status::Done } else { Status::Open }), Links::default(), line);
    }

    /// An item that was given up, or has no words in its title, is skipped.
    pub(super) fn file(&mut self, mut goal: NewGoal, status: Option<Status>, links: Links, line: usize) {
        goal.title = flat(&goal.title);
        if goal.title.is_empty() {
            self.skip(line, "an item with no title");
        } else if status == Some(Status::Dropped) {
            self.skip(line, format!("`{}`, which was given up", one_line(&goal.title, 60)));
        } else {
            let (done, has_status) = (status == Some(Status::Done), status.is_some());
            self.items.push(Item { goal, done, has_status, links, after: Vec::new(), line });
        }
    }

    /// It will be refused, so reading on is a waste.
    pub(super) fn is_overfull(&self) -> bool {
        self.items.len() > MAX_GOALS
    }

    /// `expected` is the hint for a source in which nothing even looked like work.
    pub(super) fn checked(mut self, name: &str, expected: &str) -> Result<Self> {
        check_count(name, self.items.len())?;
        self.skipped.sort_by_key(|skipped| skipped.line);
        if self.items.is_empty() && self.settings.is_empty() {
            let hint = match self.skipped.first() {
                Some(Skipped { line: 0, why }) => format!("skipped {why}"),
                Some(Skipped { line, why }) => format!("skipped line {line}: {why}"),
                None => expected.into(),
            };
            return Err(Error::usage(format!("found nothing to import in {name}")).hint(hint));
        }
        Ok(self)
    }
}

pub(super) fn check_count(name: &str, items: usize) -> Result<()> {
    if items > MAX_GOALS {
        let message = format!("{name} has more than the limit of {MAX_GOALS} items");
        return Err(Error::usage(message).hint("import it in parts"));
    }
    Ok(())
}

pub(super) fn check_size(name: &str, bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        let message = format!("{name} is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(Error::usage(message).hint("import it in parts"));
    }
    Ok(())
}

/// On one line, without control codes.
pub(super) fn flat(text: &str) -> String {
    squeeze(&printable(&squeeze(text)))
}
