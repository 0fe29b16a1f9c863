//! The pieces of one line of Markdown: margin, list marker, box, label, code span and fence.

use std::borrow::Cow;

use super::Kind;

/// A line that names a goal, well formed or not.
pub struct GoalLine<'a> {
    pub marker: Option<&'a str>,
    /// What stands in the box.
    pub mark: Option<&'a str>,
    pub kind: Kind,
}

pub struct Label<'a> {
    /// In lower case, without emphasis, its words one space apart.
    pub name: String,
    pub value: Cow<'a, str>,
}

/// Each line with its ending, which may be LF, CRLF or a lone CR.
pub fn split_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.bytes().position(|byte| byte == b'\n' || byte == b'\r') {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let (line, rest) = text.split_at(end);
        text = rest;
        (end > 0).then_some(line)
    })
}

pub fn without_ending(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// The white space that a line starts with.
pub fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// The columns that text at the start of a line takes, with a tab stop at every fourth.
pub fn width(text: &str) -> usize {
    text.chars().fold(0, next_column)
}

/// The line without up to `columns` of its margin.
pub fn dedent(line: &str, columns: usize) -> Cow<'_, str> {
    let (mut column, mut rest) = (0, line);
    while column < columns
        && let Some(after) = rest.strip_prefix([' ', '\t'])
    {
        column = next_column(column, if rest.starts_with('\t') { '\t' } else { ' ' });
        rest = after;
    }
    if column > columns { Cow::Owned(" ".repeat(column - columns) + rest) } else { Cow::Borrowed(rest) }
}

/// Splits `1. text` or `- text` into the marker and the text.
pub fn list_item(text: &str) -> Option<(&str, &str)> {
    let (marker, rest) = text.split_at(marker_length(text)?);
    rest.chars().next().is_none_or(char::is_whitespace).then(|| (marker, rest.trim_start()))
}

/// Splits `[x] text` into the mark and the text. Some formatters escape the brackets.
pub fn checkbox(text: &str) -> Option<(&str, &str)> {
    const LONGEST_MARK: usize = 12;
    let inner = text.strip_prefix('\\').unwrap_or(text).strip_prefix('[')?;
    let end = inner.bytes().take(LONGEST_MARK + 1).position(|byte| byte == b']')?;
    let (mark, rest) = (&inner[..end], &inner[end + 1..]);
    let is_link = rest.starts_with(['(', '[', ':']);
    (!is_link).then(|| (mark.strip_suffix('\\').unwrap_or(mark), rest.trim_start()))
}

/// Splits `name: value`, however the name is cased or emphasised.
pub fn label(text: &str) -> Option<Label<'_>> {
    const EMPHASIS: [char; 2] = ['*', '_'];
    const LONGEST_NAME: usize = 40;
    let opened = text.trim_start_matches(EMPHASIS);
    let opener = &text[..text.len() - opened.len()];
    let in_name = |letter: char| letter.is_alphanumeric() || " \t\u{a0}-_*().\\".contains(letter);
    let (end, colon) = opened.char_indices().take(LONGEST_NAME).find(|(_, letter)| !in_name(*letter))?;
    let (name, rest) = (opened[..end].trim_end(), &opened[end + colon.len_utf8()..]);
    if !matches!(colon, ':' | '：') || !name.starts_with(char::is_alphabetic) || rest.starts_with(['/', ':'])
    {
        return None;
    }
    let value = if opener.is_empty() || name.ends_with(EMPHASIS) {
        Cow::Borrowed(rest.trim())
    } else {
        let closer: String = opener.chars().rev().collect();
        match rest.strip_prefix(&closer).or_else(|| rest.strip_suffix(&closer)) {
            Some(value) => Cow::Borrowed(value.trim()),
            None => Cow::Owned(rest.replacen(&closer, "", 1).trim().to_owned()),
        }
    };
    let words = name.split(|letter: char| letter.is_whitespace() || "-_*\\".contains(letter));
    let mut name = String::with_capacity(name.len());
    for word in words.filter(|word| !word.is_empty()) {
        name.extend(
            (!name.is_empty()).then_some(' ').into_iter().chain(word.chars().flat_map(char::to_lowercase)),
        );
    }
    Some(Label { name, value })
}

/// Recognises `goal:`, `loop:` and tagged forms such as `goal A:`.
pub fn goal_label(text: &str) -> Option<(Kind, Cow<'_, str>)> {
    let word = text.trim_start_matches(['*', '_']).get(..4)?;
    let kind = [Kind::Goal, Kind::Loop].into_iter().find(|kind| word.eq_ignore_ascii_case(kind.label()))?;
    let Label { name, value } = label(text)?;
    let is_tag = |tag: &str| {
        let has_digit = tag.contains(|letter: char| letter.is_ascii_digit());
        tag.chars().count() == 1 || (has_digit && tag.len() <= 6 && !tag.contains(' '))
    };
    let after = name.strip_prefix(kind.label())?;
    (after.is_empty() || after.strip_prefix(' ').is_some_and(is_tag)).then_some((kind, value))
}

/// Recognises a goal label after a list marker, a box, or both.
pub fn goal_line(text: &str) -> Option<GoalLine<'_>> {
    let (marker, rest) = match list_item(text) {
        Some((marker, rest)) => (Some(marker), rest),
        None => (None, &text[marker_length(text).unwrap_or(0)..]),
    };
    let (mark, rest) = match checkbox(rest) {
        // Without a marker, an escaped box is text that wrapping has put at the start of a line.
        Some((mark, after)) if marker.is_some() || !rest.starts_with('\\') => (Some(mark), after),
        _ => marker.map(|_| (None, rest))?,
    };
    Some(GoalLine { marker, mark, kind: goal_label(rest)?.0 })
}

/// Splits text that opens with a code span into the code and the rest.
pub fn code_span(text: &str) -> Option<(&str, &str)> {
    let ticks = Some(run_length(text, '`')).filter(|ticks| *ticks > 0)?;
    let mut at = ticks;
    loop {
        at += text[at..].find('`')?;
        let run = run_length(&text[at..], '`');
        if run == ticks {
            return Some((text[ticks..at].trim(), &text[at + run..]));
        }
        at += run;
    }
}

/// Reads a switch, bare or in a code span.
pub fn yes_or_no(text: &str) -> Option<bool> {
    match &text.trim_matches('`').to_lowercase()[..] {
        "yes" | "true" | "on" | "1" => Some(true),
        "no" | "false" | "off" | "none" | "0" => Some(false),
        _ => None,
    }
}

/// Splits the line that opens or closes a fence into its run of marks and its info string.
pub fn fence(text: &str) -> Option<(&str, &str)> {
    let length = run_length(text, '`').max(run_length(text, '~'));
    let (marks, info) = text.split_at(length);
    (length >= 3 && !(marks.starts_with('`') && info.contains('`'))).then(|| (marks, info.trim()))
}

/// Splits `## Title` into its level and its text.
pub fn heading(text: &str) -> Option<(usize, &str)> {
    let level = run_length(text, '#');
    let rest = &text[level..];
    let unclosed = rest.trim_end().trim_end_matches('#');
    let name = if unclosed.ends_with([' ', '\t']) { unclosed } else { rest };
    ((1..=6).contains(&level) && rest.chars().next().is_none_or(char::is_whitespace))
        .then(|| (level, name.trim()))
}

/// Whether the line is a thematic break such as `---` or `* * *`.
pub fn is_rule(text: &str) -> bool {
    ['-', '*', '_'].into_iter().any(|mark| {
        text.chars().all(|letter| letter == mark || letter.is_whitespace()) && text.matches(mark).count() >= 3
    })
}

/// Chinese and Japanese put no space between words, so a line may wrap anywhere in them.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{2e80}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff9f}')
}

/// Adds a wrapped line to the text that it continues.
pub fn join_line(text: &mut String, line: &str) {
    if !(text.is_empty() || (text.ends_with(is_unspaced) && line.starts_with(is_unspaced))) {
        text.push(' ');
    }
    text.push_str(line);
}

pub fn run_length(text: &str, mark: char) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

fn marker_length(text: &str) -> Option<usize> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    match (digits, text.as_bytes().get(digits)?) {
        (0, b'-' | b'*' | b'+') | (1..=9, b'.' | b')') => Some(digits + 1),
        _ => None,
    }
}

fn next_column(column: usize, letter: char) -> usize {
    if letter == '\t' { column / 4 * 4 + 4 } else { column + 1 }
}
