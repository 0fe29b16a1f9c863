//! Keeps other people's and agents' words from becoming the plan's structure.

use super::Kind;
use super::key::key;
use super::syntax::{self, code_span, run_length};
use crate::text::one_line;

const LONGEST: usize = 600;

/// Agent text as one capped line of Markdown that shows as it was written. Code spans stay code.
pub fn escape(text: &str) -> String {
    escape_up_to(text, LONGEST)
}

pub(super) fn escape_up_to(text: &str, longest: usize) -> String {
    inert(&without_markup(text, longest))
}

/// The same for Markdown that is no plan, where a label such as `Evidence:` opens nothing.
pub fn escape_outside_plan(text: &str, longest: usize) -> String {
    without_block_start(&without_markup(text, longest))
}

fn without_markup(text: &str, longest: usize) -> String {
    let line = one_line(text, longest);
    let mut escaped = String::with_capacity(line.len());
    let mut rest = &line[..];
    while let Some(letter) = rest.chars().next() {
        let mut length = letter.len_utf8();
        let next = rest[length..].chars().next();
        if let Some((_, after)) = code_span(rest) {
            length = rest.len() - after.len();
            escaped.push_str(&rest[..length]);
        } else if letter == '`' {
            length = run_length(rest, '`');
            escaped.push_str(&"\\`".repeat(length));
        } else {
            let is_markup = match letter {
                '_' => !(escaped.ends_with(char::is_alphanumeric) && next.is_some_and(char::is_alphanumeric)),
                '&' => next.is_some_and(|next| next.is_alphanumeric() || next == '#'),
                _ => "\\*[]<~|".contains(letter),
            };
            escaped.extend(is_markup.then_some('\\').into_iter().chain([letter]));
        }
        rest = &rest[length..];
    }
    escaped
}

/// Changes one line of Markdown as little as it takes to follow a bullet and open nothing.
pub(super) fn inert(text: &str) -> String {
    // A backslash would not do here: labels have nothing to escape, and escaped boxes are read as boxes.
    if opens_field(text) { format!("“{text}”") } else { without_block_start(text) }
}

fn without_block_start(text: &str) -> String {
    let at = match syntax::list_item(text) {
        Some((marker, _)) => marker.len() - 1,
        None if text.starts_with(['#', '>', '<', '=']) || syntax::fence(text).is_some() => 0,
        None if text.starts_with(['-', '*', '_']) && text.chars().all(|letter| "-*_ ".contains(letter)) => 0,
        None => return text.to_owned(),
    };
    format!("{}\\{}", &text[..at], &text[at..])
}

/// Undoes backslash escapes outside code spans, and the quotes that `inert` adds.
pub fn unescape(text: &str) -> String {
    let quoted = text.strip_prefix('“').and_then(|inner| inner.strip_suffix('”'));
    let mut rest = quoted.filter(|inner| opens_field(inner)).unwrap_or(text);
    let mut plain = String::with_capacity(rest.len());
    // Once a run of backticks has found no partner, the search is not repeated for every later one.
    let mut has_spans = true;
    while let Some(at) = rest.find(['\\', '`']) {
        plain.push_str(&rest[..at]);
        rest = &rest[at..];
        let kept = if rest.starts_with('`') {
            let span = has_spans.then(|| code_span(rest)).flatten();
            has_spans = span.is_some();
            0..span.map_or(run_length(rest, '`'), |(_, after)| rest.len() - after.len())
        } else if rest[1..].starts_with(|next: char| next.is_ascii_punctuation()) {
            1..2
        } else {
            0..1
        };
        plain.push_str(&rest[kept.clone()]);
        rest = &rest[kept.end..];
    }
    plain + rest
}

fn opens_field(text: &str) -> bool {
    syntax::checkbox(text).is_some() || syntax::goal_label(text).is_some() || key(text, Kind::Loop).is_some()
}
