//! Each source's oddities, in small made-up files.

mod folders;
mod formats;
mod markdown;
mod typed;

use super::*;
use crate::plan::{self, MAX_BYTES, MAX_GOALS, NewGoal, Plan};
use crate::plan::{BLANK, Edit, Goal, Place, apply};

/// The titles, with `x ` before each ticked one.
fn titles(import: &Import) -> Vec<String> {
    import
        .items
        .iter()
        .map(|item| format!("{}{}", if item.done { "x " } else { "" }, item.goal.title))
        .collect()
}

/// The plan after the import's new goals are added. It has no error.
fn added(import: &Import, plan: &str) -> String {
    let goals = import.new_goals(&Plan::parse(plan));
    let edits: Vec<Edit> = goals.into_iter().map(|goal| Edit::Add { goal, place: Place::Last }).collect();
    let text = apply(plan, &edits);
    assert_eq!(Plan::parse(&text).errors().next(), None, "{text}");
    text
}

/// The goals as a plan holds them, after checking that a second import adds nothing.
fn goals(import: &Import) -> Vec<Goal> {
    let plan = Plan::parse(&added(import, BLANK));
    assert_eq!(import.new_goals(&plan), []);
    plan.goals
}

fn tasks(goal: &Goal) -> Vec<&str> {
    goal.tasks.iter().map(|task| &task.text[..]).collect()
}
