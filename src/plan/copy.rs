//! A plan's goals as new goals for another plan.

use super::block::{self, Entry, Role, Shape};
use super::key::Key;
use super::read::read;
use super::syntax::{code_span, label};
use super::write::fenced;
use super::{Goal, NewGoal};

/// Each goal of the text, with a copy that is open and has none of the fields that glla writes.
pub fn copies(text: &str) -> Vec<(Goal, NewGoal)> {
    let (plan, layout) = read(text);
    let copy_of = |(goal, lines): (Goal, _)| {
        let copy = copy(&goal, &block::entries(&layout.lines[lines], goal.kind));
        (goal, copy)
    };
    plan.goals.into_iter().zip(layout.blocks.iter().cloned()).map(copy_of).collect()
}

fn copy(goal: &Goal, entries: &[Entry]) -> NewGoal {
    let mut new = NewGoal {
        kind: goal.kind,
        title: goal.title.clone(),
        tasks: goal.tasks.clone(),
        ..NewGoal::default()
    };
    let mut field = &entries[0];
    for entry in &entries[1..] {
        if matches!(entry.role, Role::Field(_)) {
            field = entry;
        }
        let text = entry.text.clone();
        let is_value = matches!(entry.role, Role::Field(_)) || field.text.is_empty();
        let is_command = |text: &str| goal.verify.iter().any(|verify| verify.command == text);
        match entry.role.key() {
            _ if text.is_empty() || !entry.role.is_contract() => {}
            Some(Key::Verify | Key::VerifyOnce) if entry.is_fence() && is_command(&text) => {
                new.verify.push(text)
            }
            _ if entry.shape == Shape::Code => new.context.push(fenced(entry.line.code().0, &text)),
            Some(Key::Id) if is_value => new.id = Some(goal.id.clone()),
            Some(Key::DoneWhen) => new.done_when.push(text),
            Some(Key::Verify | Key::VerifyOnce) if !is_value => new.done_when.push(text),
            Some(key) if is_value || !matches!(key, Key::Id | Key::Measure | Key::LoopRule) => {
                match code_span(&text) {
                    Some((command, "")) if key == Key::Verify => new.verify.push(command.to_owned()),
                    _ => new.fields.push((field.label.clone(), text)),
                }
            }
            _ => match label(&text) {
                Some(label) if label.name == "source" => new.fields.push((label.name, label.value.into())),
                _ if entry.shape == Shape::Bullet => new.context.push(format!("- {text}")),
                _ => new.context.push(text),
            },
        }
    }
    new
}
