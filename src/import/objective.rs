//! The `Done when:` grammar: an objective, then the criteria that it is judged by.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::found::flat;
use crate::error::{Error, Result};
use crate::plan::NewGoal;
use crate::plan::syntax::{checkbox, code_span, fence, is_rule, list_item, split_lines, without_ending};
use crate::text::squeeze;

/// Whether the text has a `Done when:` clause. The words alone, with no colon, are not one.
pub fn has_done_when(text: &str) -> bool {
    marker(unquoted(text)).is_some()
}

/// Whether the text ends on `Done when:`, so that its criteria are still to come.
pub(super) fn awaits_criteria(text: &str) -> bool {
    marker(text).is_some_and(|marker| text[marker.end..].trim().is_empty())
}

/// The goal that the text describes. With no clause, all of it is the title.
pub fn objective(text: &str) -> Result<NewGoal> {
    let goal = lenient(text);
    if goal.title.is_empty() {
        return Err(
            Error::usage("the objective is empty").hint("say what is to be done, before any `Done when:`")
        );
    }
    if has_done_when(text) && goal.done_when.is_empty() && goal.verify.is_empty() {
        return Err(
            Error::usage("`Done when:` has no criterion").hint("write one after the colon, or leave it out")
        );
    }
    Ok(goal)
}

/// What a tweak changes: the title, the criteria, or both. An empty clause leaves the title as the criterion.
pub fn rewording(text: &str) -> Result<NewGoal> {
    let mut goal = lenient(text);
    if has_done_when(text) && goal.done_when.is_empty() && goal.verify.is_empty() {
        goal.done_when.push(String::new());
    } else if goal.title.is_empty() && !has_done_when(text) {
        return Err(
            Error::usage("the new wording is empty").hint("give a title, a `Done when:` clause, or both")
        );
    }
    let exclusions = std::mem::take(&mut goal.context).join(" ");
    goal.fields.extend((!exclusions.is_empty()).then(|| ("scope".to_owned(), exclusions)));
    Ok(goal)
}

/// As `objective`, but the title or the clause may come out empty.
pub(super) fn lenient(text: &str) -> NewGoal {
    let text = unquoted(text);
    let mut goal = NewGoal::default();
    let title = match marker(text) {
        Some(marker) => {
            add_clause(&mut goal, &text[marker.end..]);
            let title = text[..marker.start].trim_end();
            title
                .strip_suffix(['.', ';', ',', '—', '–'])
                .or_else(|| title.strip_suffix(" -"))
                .unwrap_or(title)
        }
        None => text,
    };
    goal.title = flat(title);
    goal
}

/// Adds the lines of a contract, one criterion each.
pub(super) fn add_clause(goal: &mut NewGoal, clause: &str) {
    let mut is_out_of_scope = false;
    let mut lines = split_lines(clause).map(without_ending);
    while let Some(line) = lines.next().map(str::trim) {
        if let Some((marks, _)) = fence(line) {
            let script: Vec<&str> =
                lines.by_ref().take_while(|line| !line.trim().starts_with(marks)).collect();
            goal.verify.extend(Some(script.join("\n")).filter(|script| !script.trim().is_empty()));
            continue;
        }
        let item = list_item(line).map_or(line, |(_, item)| item);
        let item = checkbox(item)
            .filter(|(mark, _)| matches!(*mark, " " | "x" | "X"))
            .map_or(item, |(_, item)| item);
        let item = OPENING_MARKER.find(item).map_or(item, |marker| item[marker.end()..].trim());
        let words = item.trim_matches(['*', '_', '.']).to_lowercase();
        let introduces = words.ends_with(':') || INTRODUCTION.is_match(&words);
        let is_exclusion = words.starts_with("out of scope");
        is_out_of_scope = if introduces { is_exclusion } else { is_out_of_scope };
        if is_exclusion || (is_out_of_scope && !item.is_empty()) {
            goal.context.push(line.to_owned());
        } else if !introduces && !is_rule(line) {
            add_criterion(goal, item);
        }
    }
}

/// A criterion that is one code span, alone or before "passes" or "exits 0", is a command.
pub(super) fn add_criterion(goal: &mut NewGoal, criterion: &str) {
    let is_verdict = |rest: &str| {
        matches!(&squeeze(rest.trim_end_matches(['.', ';'])).to_lowercase()[..], "" | "passes" | "exits 0")
    };
    match code_span(criterion) {
        Some((command, rest)) if is_verdict(rest) && !command.is_empty() => {
            goal.verify.push(command.to_owned())
        }
        _ if criterion.is_empty() => {}
        _ => goal.done_when.push(criterion.to_owned()),
    }
}

const OPENERS: &str = r"[*_]*(?:done\s+when|verified\s+when|verify|verification|done)[*_]*[ \t]*[:：][*_]*";

/// The shorter markers count only at the start of a later line, so that they cut no objective short.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let inline = r"(?:[*_]+|(?-u:\b))done\s+when[*_]*[ \t]*[:：][*_]*";
    Regex::new(&format!(r"(?i)`+[^`\n]*`+|([\r\n][ \t]*(?:[-*+][ \t]+)?{OPENERS}|{inline})")).unwrap()
});
static OPENING_MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?i)^{OPENERS}")).unwrap());
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:all |each |both )?(?:of )?the following(?: \w+)?(?: (?:are|is) \w+| holds?| pass)?$")
        .unwrap()
});

/// The first marker outside code spans.
fn marker(text: &str) -> Option<Range<usize>> {
    // Most lines of a long import have none, and need no expression built.
    text.contains([':', '：'])
        .then(|| MARKER.captures_iter(text).find_map(|found| found.get(1)))?
        .map(|found| found.range())
}

/// Without one pair of quotes around the whole.
pub(super) fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inner = |(open, close): (char, char)| {
        text.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.contains([open, close]))
    };
    [('"', '"'), ('\'', '\''), ('“', '”')].into_iter().find_map(inner).map_or(text, str::trim)
}
