//! Sorts the lines under an item into its tasks, its criteria and its context.

use super::names::plain_name;
use super::objective::add_criterion;
use super::row::{Row, is_labelled, title};
use super::status::Status;
use super::{Import, dependencies};
use crate::plan::lines::Form;
use crate::plan::syntax::{dedent, join_line, label, split_lines, without_ending};
use crate::plan::{NewGoal, Task};
use crate::text::count;

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Heading,
    /// Its plain bullets are tasks too, if it has no boxes.
    ListItem,
    /// Strangers write these, so none of their text becomes a command.
    Issue,
}

pub fn add(goal: &mut NewGoal, rows: &[Row], holder: Holder) {
    let margin = rows.iter().map(|row| row.indent).min().unwrap_or(0);
    let bullets_are_tasks = holder == Holder::ListItem && !rows.iter().any(Row::is_box);
    let first_bullet = rows.iter().find(|row| row.is_item()).map_or(0, |row| row.indent);
    let is_task = |row: &Row| {
        let is_note = || {
            (row.text.starts_with(['_', '*']) && is_labelled(row.text))
                || row.status_field().is_some()
                || dependencies::opens_clause(row.text)
        };
        row.is_box() || (bullets_are_tasks && row.is_item() && row.indent <= first_bullet && !is_note())
    };
    // The label whose list is being read, and whether that may hold commands.
    let mut criteria: Option<(&Row, bool)> = None;
    let mut rest = rows;
    while let Some(row) = rest.first() {
        let (text, length) = wrapped(rest);
        let (own, after) = rest.split_at(length);
        rest = after;
        let mut add = |text: &str, has_commands: bool| match has_commands && holder != Holder::Issue {
            true => add_criterion(goal, text),
            false => goal.done_when.extend((!text.is_empty()).then(|| text.to_owned())),
        };
        if let Some((value, has_commands)) = criteria_label(row, &text) {
            add(&value, has_commands);
            criteria = Some((row, has_commands));
            continue;
        }
        if matches!(row.line.form, Form::Comment { .. })
            || (row.line.form == Form::Aside && !text.starts_with('['))
        {
            continue;
        }
        criteria =
            criteria.filter(|(label, _)| row.is_item() && (!label.is_item() || row.indent > label.indent));
        if let Some((_, has_commands)) = criteria {
            add(&text, has_commands);
            continue;
        }
        if is_task(row) {
            let (text, marked) = title(&text);
            let says_done = marked == Some(Status::Done);
            goal.tasks.extend((!text.is_empty()).then(|| Task { text, done: row.is_ticked() || says_done }));
            // A task with detail of its own stays in the context too, so that the detail keeps its sense.
            let is_detail =
                |next: &Row| next.indent > row.indent || (!next.is_item() && next.line.form != Form::Aside);
            let stands_apart = |next: &Row| {
                is_task(next) || next.level().is_some() || criteria_label(next, next.text).is_some()
            };
            if rest.first().is_none_or(|next| stands_apart(next) || !is_detail(next)) {
                continue;
            }
        }
        if row.line.after_blank && !goal.context.is_empty() {
            goal.context.push(String::new());
        }
        let lines = own.iter().flat_map(|row| split_lines(row.line.source));
        goal.context.extend(lines.map(|line| dedent(without_ending(line), margin).into_owned()));
    }
}

/// The first row's text with its wrapped lines, and how many rows that takes.
pub fn wrapped(rows: &[Row]) -> (String, usize) {
    let first = &rows[0];
    let length = 1 + rows[1..].iter().take_while(|row| first.is_item() && row.continues(first)).count();
    let mut text = String::new();
    rows[..length].iter().for_each(|row| join_line(&mut text, row.text));
    (text, length)
}

/// Whether a heading or label of this name stands over criteria.
pub fn names_criteria(name: &str) -> bool {
    const NAMES: [&str; 7] = [
        "acceptance criteria",
        "acceptance",
        "success criteria",
        "completion criteria",
        "exit criteria",
        "definition of done",
        "done when",
    ];
    NAMES.contains(&name)
}

/// A plan's overview may hold what the work depends on, and agents are shown only the goals.
pub fn report_prose<'a>(outside: impl IntoIterator<Item = &'a Row<'a>>, import: &mut Import) {
    let is_prose = |row: &&Row| row.line.is_text() && !row.is_item() && !row.text.ends_with(':');
    let mut prose = outside.into_iter().filter(is_prose);
    if let Some(first) = prose.next() {
        let lines = count(1 + prose.count(), "line");
        import.warn(first.line.number, format!("text that is in no item is not imported ({lines} in all)"));
    }
}

/// What follows a label such as `Acceptance criteria:`, and whether the label is `Done when:`.
fn criteria_label(row: &Row, text: &str) -> Option<(String, bool)> {
    const LONGEST_NAME: usize = 60;
    let (name, value) = match label(text) {
        _ if row.is_box() || !(row.line.is_text() || row.level().is_some()) => return None,
        Some(label) => (label.name, label.value.into_owned()),
        None if text.len() < LONGEST_NAME && (row.level().is_some() || text.ends_with("**")) => {
            (plain_name(text), String::new())
        }
        None => return None,
    };
    names_criteria(&name).then(|| (value, name == "done when"))
}
