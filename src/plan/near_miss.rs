//! Reports lines that were surely meant as a goal or a field, and are not read as one.

use super::block::{Entry, Role, Shape};
use super::key::{Key, key};
use super::lines::{self, Form, Line, opener};
use super::problem::{Problems, closest};
use super::syntax::{self, GoalLine, checkbox, goal_line, list_item};
use super::{Kind, Mark, loops, template};
use crate::text::one_line;

/// The mark of a well-formed goal line. For any other, says why it is not a goal.
pub fn mark(line: &Line, goal: &GoalLine, problems: &mut Problems) -> Option<Mark> {
    let label = goal.kind.label();
    let form = format!("write it as `- [ ] {label}: ...`");
    let (why, mend) = match (line.form, goal.marker, goal.mark) {
        (Form::Html, ..) => {
            ("it is inside a block of HTML".into(), "put a blank line after the tag above it".into())
        }
        (Form::Overindented, ..) => ("its indent makes it a code block".into(), "remove the indent".into()),
        (_, None, _) => ("it does not start with a bullet or a number and a space".into(), form),
        (_, _, None) => ("it has no box".into(), form),
        (_, _, Some(symbol)) => match Mark::from_symbol(symbol) {
            Some(mark) => return Some(mark),
            None => (
                format!("`[{}]` is not a mark", crate::text::printable(symbol)),
                "use `[ ]`, `[/]`, `[!]`, `[x]` or `[-]`".into(),
            ),
        },
    };
    problems.warn(line, format!("this line is not read as a {label}: {why}"), mend);
    None
}

/// An open goal under a heading such as Log.
pub fn shelved(line: &Line, goal: &GoalLine, heading: &Line, problems: &mut Problems) {
    if goal.mark.and_then(Mark::from_symbol).is_some_and(|mark| !mark.is_closed()) {
        let message =
            format!("this line is not read as a goal: it is under `{}`", one_line(heading.name(), 60));
        problems.warn(line, message, "move it under Goals, or remove its box");
    }
}

/// A fence or a comment that is never closed.
pub fn unclosed(line: &Line, in_goal: bool, problems: &mut Problems) {
    let is_goal = |part: &Line| goal_line(part.body()).is_some_and(|goal| goal.mark.is_some());
    let hidden = |last: usize| line.parts().skip(1).take_while(|part| part.number < last).find(is_goal);
    let swallows = |what: &str, goal: Line| {
        format!(
            "the {what} on line {} is not closed, and swallows the goal on line {}",
            line.number, goal.number
        )
    };
    let marks =
        line.parts().next().and_then(|first| opener(first.source)).map_or("```", |(_, marks, _)| marks);
    let close = || format!("close it with {marks} on a line of its own, and indent its lines as far as that");
    match line.form {
        Form::Fence { closed: false } => match hidden(usize::MAX) {
            Some(goal) => problems.error(line, swallows("fence", goal), close()),
            None if in_goal => problems.error(line, "this fence is not closed", close()),
            None => problems.warn(line, "this fence is not closed", close()),
        },
        // The end of a later fence closes one that was left open, and the later one's start gives that away.
        Form::Fence { closed: true } => {
            let opens = |part: &Line| {
                opener(part.source).is_some_and(|(_, run, info)| run == marks && !info.is_empty())
            };
            if let Some(goal) = line.parts().skip(1).find(opens).and_then(|later| hidden(later.number)) {
                problems.error(line, swallows("fence", goal), close());
            }
        }
        Form::Comment { closed: false } => {
            let message = hidden(usize::MAX)
                .map_or("this comment is not closed".into(), |goal| swallows("comment", goal));
            problems.warn(line, message, "close it with `-->`");
        }
        Form::Comment { closed: true }
        | Form::Text
        | Form::Html
        | Form::Overindented
        | Form::Heading(_)
        | Form::IndentedCode
        | Form::Aside => {}
    }
}

/// Git writes these at the start of a line, inside a fence too. Both sides would be read as the plan.
pub fn conflict(text: &str, problems: &mut Problems) {
    let is_marker =
        |line: &Line| matches!(line.source.split([' ', '\r', '\n']).next(), Some("<<<<<<<" | ">>>>>>>"));
    if let Some(line) = lines::filled(text, 0).find(is_marker) {
        let mend = "resolve the conflict and remove its markers; if this is an example, indent it";
        problems.error(&line, "the plan holds git's conflict markers", mend);
    }
}

/// A heading in the form that early pi-goals plans used.
pub fn heading(line: &Line, problems: &mut Problems) {
    let name = line.name();
    let boxed_label = checkbox(name).is_some_and(|(_, rest)| syntax::goal_label(rest).is_some());
    if boxed_label || syntax::goal_label(name).is_some_and(|(_, title)| checkbox(&title).is_some()) {
        problems.warn(line, "this heading is not read as a goal", "write it as `- [ ] goal: ...`");
    }
}

/// A box that stands where a goal would, without the label.
pub fn unlabelled(line: &Line, problems: &mut Problems) {
    let mend = "put `goal:` after the box, or turn a whole checklist into goals with `glla list import`";
    problems.warn(line, "this line is not read as a goal: it has no `goal:`", mend);
}

/// A goal line that was pasted from a terminal with its colour codes.
pub fn coloured(line: &Line, problems: &mut Problems) {
    let body = line.body();
    if line.is_text() && body.contains('\x1b') && goal_line(&crate::text::printable(body)).is_some() {
        problems.warn(line, "this line is not read as a goal: it holds colour codes", "remove them");
    }
}

pub fn is_open_box(line: &Line) -> bool {
    line.is_text()
        && list_item(line.body()).and_then(|(_, rest)| checkbox(rest)).is_some_and(|(mark, _)| mark == " ")
}

pub fn in_block(entry: &Entry, kind: Kind, problems: &mut Problems) {
    for line in &entry.unbulleted {
        let message = "this line continues the one above, and is not read as a field";
        problems.warn(line, message, "start it with `- `");
    }
    // What agents write in tasks never starts with a placeholder, but may mention one.
    let is_task = matches!(entry.role, Role::Task { .. });
    if (entry.role.is_contract() && entry.is_sentence()) || (is_task && entry.text.starts_with('<')) {
        template::unfilled(&entry.line, &entry.text, problems);
    }
    let is_contract_field = || key(&entry.text, kind).is_some_and(|(key, _)| key.is_contract());
    match entry.role {
        _ if entry.shape != Shape::Bullet => {}
        Role::Under(parent) if parent.is_written_by_glla() && is_contract_field() => {
            let message =
                "this line is nested in a field that glla writes, so it is not part of the contract";
            problems.warn(&entry.line, message, "if it is one of the goal's fields, indent it as they are");
        }
        Role::Prose => misspelt(entry, kind, problems),
        Role::Title | Role::Field(_) | Role::Under(_) | Role::Task { .. } => {}
    }
}

fn misspelt(entry: &Entry, kind: Kind, problems: &mut Problems) {
    let Some(label) = syntax::label(&entry.text) else {
        let (word, rest) = entry.text.split_once(' ').unwrap_or_default();
        if word.eq_ignore_ascii_case("verify") && rest.starts_with('`') {
            problems.warn(&entry.line, "this command is not run: `verify` has no colon", "write `verify:`");
        }
        if kind == Kind::Loop
            && entry.text.split_once('=').is_some_and(|(key, _)| loops::KEYS.contains(&key.trim()))
        {
            problems.error(
                &entry.line,
                "in the plan, a loop's rule is not written with `=`",
                "write `key: value`",
            );
        }
        return;
    };
    let name = &label.name;
    let known = || Key::all(kind).filter(|(_, key)| key.is_contract()).map(|(name, _)| name);
    match closest(name, known()) {
        _ if name == "exam" => {
            problems.warn(
                &entry.line,
                "this `exam` is neither yes nor no, and is read as prose",
                "write `exam: no`",
            );
        }
        // A bound that is not read would let a loop run on without it.
        Some(meant) if kind == Kind::Loop => {
            problems.error(
                &entry.line,
                format!("`{name}` is not a field of a loop"),
                format!("write `{meant}`"),
            );
        }
        Some(meant) => {
            problems.warn(
                &entry.line,
                format!("`{name}` is not a field, and is read as prose"),
                format!("write `{meant}`"),
            );
        }
        None if kind == Kind::Loop && !matches!(&name[..], "source" | "context") => {
            let mend = format!("a loop's rules are {}", loops::KEYS.join(", "));
            problems.warn(
                &entry.line,
                format!("`{name}` is not a field of a loop, and is read as prose"),
                mend,
            );
        }
        None => {}
    }
}
