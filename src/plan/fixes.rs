//! Small edits that mend a problem.
//!
//! Each is a guess from the problem's line, and is offered only if the reader then no longer finds that problem.

use std::ops::Range;

use super::key::Key;
use super::syntax::{checkbox, goal_line, label, list_item, margin};
use super::{Goal, Kind, Plan, Problem, closest, code_span, line_ending, template, terms};
use crate::text::printable;

#[derive(Debug, Clone, PartialEq)]
pub struct Fix {
    pub title: String,
    pub span: Range<usize>,
    pub text: String,
}

/// `plan` is what `text` reads as.
pub fn fixes(text: &str, plan: &Plan, problem: &Problem) -> Vec<Fix> {
    if problem.span.is_empty() {
        return Vec::new();
    }
    let goal = plan.goals.iter().find(|goal| goal.span.contains(&problem.span.start));
    let lines = [as_goal(&text[problem.span.clone()]), as_field(&text[problem.span.clone()], goal)].concat();
    let rewritten = lines.into_iter().map(|(title, text)| Fix { title, span: problem.span.clone(), text });
    let mut guesses: Vec<Fix> = rewritten.collect();
    guesses.extend(of_the_line(text, problem));
    guesses.extend(goal.map(|goal| of_ids(text, plan, goal, problem)).unwrap_or_default());
    let count = |plan: &Plan| plan.problems.iter().filter(|other| other.message == problem.message).count();
    guesses.retain(|fix| {
        let fixed = [&text[..fix.span.start], &fix.text, &text[fix.span.end..]].concat();
        count(&Plan::parse(&fixed)) < count(plan)
    });
    guesses
}

/// Titles, each with the line that it would write.
fn as_goal(line: &str) -> Vec<(String, String)> {
    let plain = printable(line);
    let text = plain.trim_start_matches(['#', ' ']);
    let (marker, rest) = list_item(text).unwrap_or(("-", text.trim_start_matches(['-', '*', '+'])));
    let (mark, rest) = checkbox(rest).unwrap_or((" ", rest));
    let mark = if super::Mark::from_symbol(mark).is_some() { mark } else { " " };
    let boxed = format!("{marker} [{mark}] {rest}");
    match goal_line(&boxed) {
        Some(goal) if boxed != line => vec![(format!("Write it as a {}", goal.kind.label()), boxed)],
        None if boxed == line => {
            vec![("Make it a goal".to_owned(), format!("{marker} [{mark}] goal: {rest}"))]
        }
        Some(_) | None => Vec::new(),
    }
}

fn as_field(line: &str, goal: Option<&Goal>) -> Vec<(String, String)> {
    let rest = list_item(line).map_or(line, |(_, rest)| rest);
    let (bullet, kind) = (&line[..line.len() - rest.len()], goal.map_or(Kind::Goal, |goal| goal.kind));
    let names: Vec<&str> = match goal {
        Some(_) => Key::all(kind).map(|(name, _)| name).collect(),
        None => terms::key_names().collect(),
    };
    let written = |name: &str, value: &str| {
        (format!("Write `{name}:`"), format!("{bullet}{name}: {}", value.trim()).trim_end().to_owned())
    };
    let Some(label) = label(rest) else {
        let field = rest.split_once(['=', ' ']).filter(|(name, _)| names.contains(&&*name.to_lowercase()));
        return Vec::from_iter(field.map(|(name, value)| written(name, value)));
    };
    let is_verify = matches!(Key::of(&label.name, kind), Some(Key::Verify | Key::VerifyOnce));
    if !names.contains(&&*label.name) {
        Vec::from_iter(closest(&label.name, names).map(|meant| written(meant, &label.value)))
    } else if goal.is_some() && bullet.is_empty() {
        vec![("Start it with `- `".to_owned(), format!("- {line}"))]
    } else if is_verify && !label.value.is_empty() && !label.value.contains('`') {
        vec![("Put the command in backticks".to_owned(), written(&label.name, &code_span(&label.value)).1)]
    } else {
        Vec::new()
    }
}

fn of_the_line(text: &str, problem: &Problem) -> Vec<Fix> {
    let (span, mut guesses) = (&problem.span, Vec::new());
    let (line, start) = (&text[span.clone()], text[..span.start].trim_end_matches([' ', '\t']).len());
    let mut guess =
        |title: &str, span, text: String| guesses.push(Fix { title: title.to_owned(), span, text });
    if goal_line(line).is_some() && start < span.start {
        guess("Remove the indent", start..span.start, String::new());
    }
    if line.contains('\u{a0}') {
        guess("Use ordinary spaces", span.clone(), line.replace('\u{a0}', " "));
    }
    if line.contains(template::PLACEHOLDER) && goal_line(line).is_none() {
        let end = text[span.end..].find('\n').map_or(text.len(), |at| span.end + at + 1);
        guess("Delete the line", start..end, String::new());
    }
    guesses
}

/// An id of its own for a goal that shares one, and the nearest id for an `after` that names none.
fn of_ids(text: &str, plan: &Plan, goal: &Goal, problem: &Problem) -> Vec<Fix> {
    let mut guesses = Vec::new();
    let is_twin = plan.goal(&goal.id).is_some_and(|first| first.position != goal.position);
    let mut free = (2..).map(|number| format!("{}-{number}", goal.id)).filter(|id| plan.goal(id).is_none());
    if is_twin && let Some(id) = free.next() {
        let block = &text[goal.span.clone()];
        let field = block.lines().skip(1).find(|line| list_item(line.trim_start()).is_some());
        let indent = field.map_or_else(|| format!("{}    ", margin(block)), |field| margin(field).to_owned());
        let end = goal.span.start + block.trim_end().len();
        let line = format!("{}{indent}- id: {id}", line_ending(text));
        guesses.push(Fix { title: format!("Give it the id `{id}`"), span: end..end, text: line });
    }
    let value = problem.span.start + text[problem.span.clone()].find(':').unwrap_or(0);
    for unknown in goal.after.iter().filter(|id| plan.goal(id).is_none()) {
        let others = plan.goals.iter().map(|other| other.id.as_str()).filter(|id| goal.id != *id);
        if let Some((meant, at)) =
            closest(unknown, others).zip(text[value..goal.span.end].find(unknown.as_str()))
        {
            let span = value + at..value + at + unknown.len();
            guesses.push(Fix { title: format!("Write `{meant}`"), span, text: meant.to_owned() });
        }
    }
    guesses
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixed(text: &str) -> Vec<String> {
        let plan = Plan::parse(text);
        let all = plan.problems.iter().flat_map(|problem| fixes(text, &plan, problem));
        all.map(|fix| [&text[..fix.span.start], &fix.text, &text[fix.span.end..]].concat()).collect()
    }

    #[test]
    fn a_slip_has_the_one_fix_that_a_person_would_make() {
        for (text, from, to) in [
            ("- goal: a\n", "- ", "- [ ] "),
            ("1. [~] goal: a\n", "~", " "),
            ("[x] goal: a\n", "[x]", "- [x]"),
            ("## Goals\n- [ ] a\n", "] ", "] goal: "),
            ("text\n\n      - [ ] goal: a\n", "      ", ""),
            ("- [ ] goal: é\r\n  - verfy: `a`\r\n", "verfy", "verify"),
            ("- [ ] goal: a\n  - verify `a`\n", "verify", "verify:"),
            ("- [ ] goal: a\n  - verify: make test\n", "make test", "`make test`"),
            ("- [ ] goal: a\n  - verify: `make\u{a0}test`\n", "\u{a0}", " "),
            ("- [ ] goal: a\n  verify: `a`\n", "verify", "- verify"),
            ("- [ ] loop: a\n  - max=3\n", "=", ": "),
            ("- [ ] goal: a\n  - done when: <fill in: this>\n", "  - done when: <fill in: this>\n", ""),
            ("---\nchekcs: [make]\n---\n", "chekcs", "checks"),
            ("- [ ] goal: parser\n- [ ] goal: b\n  - after: praser\n", "praser", "parser"),
            ("- [ ] goal: a\n- [ ] goal: A\n  - x\n", "x\n", "x\n  - id: a-2\n"),
        ] {
            assert_eq!(fixed(text), [text.replacen(from, to, 1)]);
        }
    }

    #[test]
    fn a_problem_that_takes_a_decision_has_no_fix() {
        for text in
            ["- [ ] goal:\n", "## Log\n- [ ] goal: a\n", "- [ ] goal: a\n  - after: nothing-like-it\n"]
        {
            assert!(!Plan::parse(text).problems.is_empty() && fixed(text).is_empty(), "{text}");
        }
    }
}
