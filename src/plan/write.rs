//! New goals as Markdown.

use serde::{Deserialize, Serialize};

use super::escape::inert;
use super::syntax::{split_lines, without_ending};
use super::{Kind, Mark, Task, slug};
use crate::id::GoalId;
use crate::text::{printable, squeeze};

pub(super) const NO_EVIDENCE: &str = "(empty until sign-off)";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NewGoal {
    pub kind: Kind,
    pub title: String,
    pub id: Option<GoalId>,
    pub mark: Mark,
    pub done_when: Vec<String>,
    /// Commands.
    pub verify: Vec<String>,
    /// Any others, each a label and one line of Markdown.
    pub fields: Vec<(String, String)>,
    /// Lines of detail, kept as text.
    pub context: Vec<String>,
    pub tasks: Vec<Task>,
}

/// How a plan indents its fields.
#[derive(Clone)]
pub(super) struct Style {
    /// Before a field's bullet.
    pub margin: String,
    /// What each level of nesting adds.
    pub step: String,
}

/// The Markdown that adding the goal to an empty plan would write.
pub fn block(goal: &NewGoal) -> String {
    Style::default().block("1.", goal)
}

impl NewGoal {
    /// The id that the goal has once it is in a plan.
    pub fn id(&self) -> GoalId {
        self.id.clone().unwrap_or_else(|| slug(&flat(&self.title)))
    }
}

impl Default for Style {
    fn default() -> Self {
        Self { margin: "    ".into(), step: "    ".into() }
    }
}

impl Style {
    /// `lead` is what precedes the box: the margin and the list marker.
    pub fn block(&self, lead: &str, goal: &NewGoal) -> String {
        let mut text =
            format!("{lead} [{}] {}: {}\n", goal.mark.symbol(), goal.kind.label(), flat(&goal.title));
        text.extend(goal.id.iter().map(|id| self.field("id", id)));
        text.extend(goal.fields.iter().map(|(label, value)| self.field(label, value)));
        text += &self.done_when(&goal.done_when);
        text.extend(goal.verify.iter().map(|command| self.verify(command)));
        let context = goal.context.join("\n");
        if !context.trim().is_empty() {
            text += &self.field("context", "");
            text += &self.nested(&quote(&context));
        }
        if !goal.tasks.is_empty() {
            text += &self.field("tasks", "");
        }
        for (task, number) in goal.tasks.iter().zip(1..) {
            let mark = if task.done { 'x' } else { ' ' };
            text += &self.nested(&format!("{number}. [{mark}] {}", inert(&flat(&task.text))));
        }
        text
    }

    pub fn field(&self, label: &str, value: &str) -> String {
        let (label, value) = (flat(label), spaced(value));
        match &value[..] {
            "" => format!("{}- {label}:\n", self.margin),
            value => format!("{}- {label}: {value}\n", self.margin),
        }
    }

    /// Lines under a field.
    pub fn nested(&self, text: &str) -> String {
        let line = |line: &str| {
            if line.is_empty() { "\n".into() } else { format!("{}{}{line}\n", self.margin, self.step) }
        };
        text.split('\n').map(line).collect()
    }

    pub fn done_when(&self, criteria: &[String]) -> String {
        let criteria: Vec<String> =
            criteria.iter().map(|text| spaced(text)).filter(|text| !text.is_empty()).collect();
        // After the label any text is safe, whereas after a bare bullet some would have to be altered.
        if criteria.len() < 2 || criteria.iter().any(|text| inert(text) != *text) {
            return criteria.iter().map(|text| self.field("done when", text)).collect();
        }
        let list: String = criteria.iter().map(|text| self.nested(&format!("- {text}"))).collect();
        self.field("done when", "") + &list
    }

    pub fn verify(&self, command: &str) -> String {
        let command = printable(command);
        match command.trim() {
            "" => String::new(),
            command if command.contains('\n') => {
                self.field("verify", "") + &self.nested(&fenced("sh", command))
            }
            command => self.field("verify", &code_span(command)),
        }
    }
}

/// One line of code as a code span, whatever backticks it holds.
pub fn code_span(code: &str) -> String {
    let ticks = "`".repeat(longest_run(code) + 1);
    let pad = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    format!("{ticks}{pad}{code}{pad}{ticks}")
}

pub fn fenced(info: &str, code: &str) -> String {
    let ticks = "`".repeat(longest_run(code).max(2) + 1);
    format!("{ticks}{info}\n{code}\n{ticks}")
}

/// The text as a block quote, in which nothing is a goal, a field or a heading of the plan.
pub(super) fn quote(text: &str) -> String {
    let lines =
        split_lines(text.trim_matches(['\r', '\n'])).map(|line| match printable(without_ending(line)) {
            line if line.trim().is_empty() => ">".to_owned(),
            // The limit on nesting holds inside quotes too.
            line if super::limits::nests_deeply(&line) => format!("> {}", inert(line.trim_start())),
            line => format!("> {line}"),
        });
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn flat(text: &str) -> String {
    squeeze(&spaced(text))
}

/// On one line, with the white space inside each line kept, since it may be a command's.
fn spaced(text: &str) -> String {
    let lines = split_lines(text).map(|line| printable(line).trim().to_owned());
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

fn longest_run(code: &str) -> usize {
    code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}
