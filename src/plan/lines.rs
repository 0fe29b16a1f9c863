//! Sorts a text's lines into headings, code, comments and text.
//!
//! Goals and fields are found line by line, because Markdown's own nesting depends on the indent.
//! The Markdown parser says only where headings, code and HTML are.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::Kind;
use super::key::key;
use super::syntax::{self, dedent, fence, list_item, split_lines, width, without_ending};

/// A line that is not blank. Code, a comment or an underlined heading counts as one.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    pub start: usize,
    /// Margin and ending included.
    pub source: &'a str,
    pub after_blank: bool,
    pub form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    /// Text that Markdown takes for part of an HTML block.
    Html,
    /// A list line that Markdown takes for code.
    Overindented,
    Heading(usize),
    Fence {
        closed: bool,
    },
    IndentedCode,
    Comment {
        closed: bool,
    },
    /// A rule or a link definition: no text of its own.
    Aside,
}

/// The lines of `text[from..]` that are not blank, all as `Form::Text`.
pub fn filled(text: &str, from: usize) -> impl Iterator<Item = Line<'_>> {
    let from = from.max(text.len() - text.trim_start_matches('\u{feff}').len());
    let first = split_lines(&text[..from]).filter(|line| line.ends_with(['\r', '\n'])).count() + 1;
    Line { number: first, start: from, source: &text[from..], ..Line::default() }.parts()
}

/// The lines of `text[from..]`, each with its form.
pub fn scan(text: &str, from: usize) -> Vec<Line<'_>> {
    let plain: Vec<Line> = filled(text, from).collect();
    let Some(first) = plain.first() else { return plain };
    let mut regions = regions(text, first.start).into_iter().peekable();
    let mut lines = Vec::with_capacity(plain.len());
    let mut rest = &plain[..];
    while let Some(line) = rest.first() {
        let text_start = line.start + line.margin().len();
        while regions.next_if(|(range, _)| range.end <= text_start).is_some() {}
        let region = regions.peek().filter(|(range, _)| range.start < line.end());
        let (form, count) = classify(rest, region);
        lines.push(Line { source: &text[line.start..rest[count - 1].end()], form, ..*line });
        rest = &rest[count..];
    }
    lines
}

/// The line that opens HTML such as `<pre>`, if nothing closes it and it would swallow whatever is added to the text.
pub fn unclosed_html<'a>(text: &str, lines: &[Line<'a>]) -> Option<Line<'a>> {
    if !lines.iter().any(|line| line.form == Form::Html) {
        return None;
    }
    let from = lines.first()?.start;
    let longer = format!("{text}\n\nmore");
    let (range, _) = regions(&longer, from)
        .pop()
        .filter(|(range, form)| *form == Form::Html && range.end == longer.len())?;
    lines.iter().find(|line| line.end() > range.start).filter(|line| line.form == Form::Html).copied()
}

impl Default for Line<'_> {
    fn default() -> Self {
        Self { number: 1, start: 0, source: "", after_blank: false, form: Form::Text }
    }
}

impl<'a> Line<'a> {
    pub fn end(&self) -> usize {
        self.start + self.source.len()
    }

    pub fn margin(&self) -> &'a str {
        syntax::margin(self.source)
    }

    pub fn indent(&self) -> usize {
        width(self.margin())
    }

    pub fn body(&self) -> &'a str {
        self.source.trim()
    }

    pub fn is_text(&self) -> bool {
        matches!(self.form, Form::Text | Form::Html | Form::Overindented)
    }

    /// The single lines that this one is made of, blank ones left out.
    pub fn parts(self) -> impl Iterator<Item = Line<'a>> {
        let (mut start, mut after_blank) = (self.start, self.after_blank);
        split_lines(self.source).zip(self.number..).filter_map(move |(source, number)| {
            let line = Line { number, start, source, after_blank, form: Form::Text };
            start += source.len();
            after_blank = source.trim_start().is_empty();
            (!after_blank).then_some(line)
        })
    }

    /// A heading's text.
    pub fn name(&self) -> &'a str {
        let first = split_lines(self.source).next().unwrap_or_default().trim();
        syntax::heading(first).map_or(first, |(_, name)| name)
    }

    /// A fence's info string, and what a fence or indented code holds.
    pub fn code(&self) -> (&'a str, String) {
        let mut lines: Vec<&str> = split_lines(self.source).map(without_ending).collect();
        let (info, indent) = match (self.form, lines.first().and_then(|first| opener(first))) {
            (Form::Fence { closed }, Some((indent, _, info))) => {
                lines.truncate(lines.len() - usize::from(closed));
                lines.remove(0);
                (info, indent)
            }
            _ => ("", self.parts().map(|line| line.indent()).min().unwrap_or(0)),
        };
        let lines = lines.into_iter().map(|line| if line.trim().is_empty() { "" } else { line });
        let code = lines.map(|line| dedent(line, indent)).collect::<Vec<_>>().join("\n");
        (info, code.trim_matches('\n').to_owned())
    }
}

/// The column, marks and info string of a fence that opens on this line, perhaps after a list marker.
pub fn opener(line: &str) -> Option<(usize, &str, &str)> {
    let body = line.trim_start();
    let rest = list_item(body).map_or(body, |(_, rest)| rest);
    let (marks, info) = fence(rest)?;
    Some((width(&line[..line.len() - rest.len()]), marks, info))
}

type Region = (Range<usize>, Form);

/// The form of the first line, and how many lines belong to it.
fn classify(lines: &[Line], region: Option<&Region>) -> (Form, usize) {
    let body = lines[0].body();
    let form = region.map(|(_, form)| *form);
    let within = |end: usize| lines.iter().take_while(|line| line.start + line.margin().len() < end).count();
    let region_length = || region.map_or(1, |(range, _)| within(range.end).max(1));

    if let Some((column, marks, _)) = opener(lines[0].source) {
        let closes = |line: &Line| {
            line.indent() < column + 4
                && fence(line.body()).is_some_and(|(run, info)| run.starts_with(marks) && info.is_empty())
        };
        // A fence indented too far for Markdown is still one here, so that the indent changes nothing.
        let end = region.filter(|(_, form)| matches!(form, Form::Fence { .. })).map(|(range, _)| range.end);
        let inside = |line: &Line| match end {
            Some(end) => line.start + line.margin().len() < end,
            None => line.indent() >= column,
        };
        return match lines[1..].iter().position(|line| !inside(line) || closes(line)) {
            Some(at) if inside(&lines[at + 1]) => (Form::Fence { closed: true }, at + 2),
            at => (Form::Fence { closed: false }, at.map_or(lines.len(), |at| at + 1)),
        };
    }
    if body.starts_with("<!--") {
        match lines.iter().position(|line| line.source.contains("-->")) {
            None => return (Form::Comment { closed: false }, lines.len()),
            Some(last) if is_only_comments(lines[last].body()) => {
                return (Form::Comment { closed: true }, last + 1);
            }
            // Text follows the comment on its last line, and that line is read as text.
            Some(0) => {}
            Some(last) => return (Form::Comment { closed: true }, last),
        }
    }
    match form {
        Some(heading @ Form::Heading(_)) => (heading, region_length()),
        // The fence opened inside what was read here as a comment, so it hides nothing.
        Some(Form::Fence { .. }) => match syntax::heading(body) {
            Some((level, _)) => (Form::Heading(level), 1),
            None => classify(lines, None),
        },
        _ if syntax::is_rule(body) || is_link_definition(body) => (Form::Aside, 1),
        Some(Form::IndentedCode) if list_item(body).is_some() => (Form::Overindented, 1),
        Some(Form::IndentedCode) if region.is_some_and(|(range, _)| range.start >= lines[0].start) => {
            // Fields may follow a paragraph that is indented far enough to be code.
            let length = region_length();
            let is_code = |line: &&Line| {
                list_item(line.body()).is_none_or(|(_, text)| {
                    line.indent() > lines[0].indent() && key(text, Kind::Loop).is_none()
                })
            };
            (Form::IndentedCode, lines[..length].iter().take_while(is_code).count())
        }
        Some(Form::Html) => (Form::Html, 1),
        _ => (Form::Text, 1),
    }
}

fn is_only_comments(last_line: &str) -> bool {
    let mut rest = last_line.split("-->").skip(1).map(str::trim);
    last_line.ends_with("-->") && rest.all(|part| part.is_empty() || part.starts_with("<!--"))
}

fn is_link_definition(text: &str) -> bool {
    text.starts_with('[') && text.contains("]:") && Parser::new(text).next().is_none()
}

fn regions(text: &str, from: usize) -> Vec<Region> {
    let mut source = Cow::Borrowed(&text[from..]);
    // The parser takes a lone CR for the end of a line only in some blocks.
    if source.match_indices('\r').any(|(at, _)| !source[at..].starts_with("\r\n")) {
        let parts: Vec<String> = source.split("\r\n").map(|part| part.replace('\r', "\n")).collect();
        source = Cow::Owned(parts.join("\r\n"));
    }
    let mut regions = Vec::new();
    let mut depth = 0;
    for (event, range) in Parser::new(&source).into_offset_iter() {
        let range = range.start + from..range.end + from;
        match event {
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => depth += 1,
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => depth -= 1,
            // Inside a list, an empty bullet or a rule would turn the line above it into a heading.
            Event::Start(Tag::Heading { level, .. }) if depth == 0 || is_hash_heading(text, &range) => {
                regions.push((range, Form::Heading(level as usize)));
            }
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => {
                regions.push((range, Form::Fence { closed: true }));
            }
            Event::Start(Tag::CodeBlock(_)) if starts_after_margin(text, range.start) => {
                regions.push((range, Form::IndentedCode));
            }
            Event::Start(Tag::HtmlBlock) => regions.push((range, Form::Html)),
            _ => {}
        }
    }
    regions
}

fn is_hash_heading(text: &str, range: &Range<usize>) -> bool {
    starts_after_margin(text, range.start) && syntax::heading(&text[range.clone()]).is_some()
}

fn starts_after_margin(text: &str, at: usize) -> bool {
    text[..at]
        .trim_end_matches([' ', '\t'])
        .chars()
        .next_back()
        .is_none_or(|last| "\r\n\u{feff}".contains(last))
}
