//! A line of someone else's Markdown, with its list marker and box read leniently.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::status::{Status, TICKS, is_among};
use crate::plan::lines::{self, Form, Line};
use crate::plan::syntax::{checkbox, fence, label, list_item};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub line: Line<'a>,
    pub indent: usize,
    pub marker: Option<&'a str>,
    /// What stands in its box.
    pub mark: Option<&'a str>,
    /// After the marker and the box; for a heading, its name.
    pub text: &'a str,
}

/// The rows of `text[from..]`.
pub fn rows(text: &str, from: usize) -> Vec<Row<'_>> {
    let masked = without_inner_fences(text, from);
    let lines = lines::scan(masked.as_deref().unwrap_or(text), from);
    let original = |line: &Line| Line {
        number: line.number,
        start: line.start,
        source: &text[line.start..line.end()],
        after_blank: line.after_blank,
        form: line.form,
    };
    lines.iter().map(|line| Row::new(original(line))).collect()
}

/// The rows that are in none of these ranges, which are in order.
pub fn outside<'a, 'b>(
    rows: &'a [Row<'a>],
    ranges: impl IntoIterator<Item = &'b Range<usize>>,
) -> Vec<&'a Row<'a>> {
    let (mut outside, mut from) = (Vec::new(), 0);
    for range in ranges {
        outside.extend(&rows[from..range.start]);
        from = range.end;
    }
    outside.extend(&rows[from..]);
    outside
}

pub fn is_ticked(mark: &str) -> bool {
    matches!(&mark.trim().to_lowercase()[..], "x" | "✓" | "✔" | "✔️" | "✅" | "☑" | "done")
}

/// A title without its ordinal, its tags and the emphasis around it, and what it says of its own status.
pub fn title(text: &str) -> (String, Option<Status>) {
    static ORDINAL: LazyLock<Regex> = LazyLock::new(|| {
        let named =
            r"(?:task|step|iteration|goal|phase|milestone) ?[0-9]+(?:\.[0-9]+)*[a-z]?\s*(?:[:.)：]|[-–—]\s)";
        let numbered = r"[0-9]+(?:\.[0-9]+)*[.):]\s|[0-9]+(?:\.[0-9]+)+\s+\(P\)|[0-9]{1,3}\s[-–—]\s";
        Regex::new(&format!(r"(?i)^(?:{named}|goal:|{numbered})\s*")).unwrap()
    });
    let struck = struck(text);
    let (unmarked, marked) = without_status(struck.unwrap_or(text));
    let unticked = unmarked.trim_matches(|letter| TICKS.contains(&letter) || letter == '\u{fe0f}').trim();
    let mut title = match unticked.strip_prefix("**").and_then(|rest| rest.split_once("**")) {
        Some((bold, rest)) if rest.is_empty() || ORDINAL.is_match(&format!("{bold} ")) => {
            format!("{bold}{rest}")
        }
        _ => unticked.to_owned(),
    };
    if let Some(ordinal) = ORDINAL.find(&title).filter(|ordinal| ordinal.end() < title.len()) {
        title.drain(..ordinal.end());
    }
    let words = title.split_whitespace().filter(|word| !matches!(*word, "[P]" | "(P)"));
    let is_ticked = unticked.len() < unmarked.trim_matches('\u{fe0f}').len();
    (words.collect::<Vec<_>>().join(" "), marked.or((struck.is_some() || is_ticked).then_some(Status::Done)))
}

/// Takes off a status such as `DONE ...`, `... (cancelled)` or `... ✅ shipped`. Words that may be the title's stay.
fn without_status(text: &str) -> (&str, Option<Status>) {
    if let Some((word, rest)) = text.split_once(' ')
        && let word @ ("TODO" | "DOING" | "DONE" | "CANCELLED" | "CANCELED") = word.trim_matches([':', '*'])
    {
        return (rest.trim_start(), Status::of_word(word));
    }
    // `Fixed: ...` and `[REJECTED] ...` are marks, and `Fixed width` is not.
    if let Some((word, rest)) = text.split_once(' ')
        && word.trim_end_matches('*').ends_with([':', ']', ')'])
        && let Some(status) = Status::of_outcome(word.trim_matches(['*', ':', '[', ']', '(', ')']))
    {
        return (rest.trim_start(), Some(status));
    }
    // TaskPaper's `@done(2026-01-04)`.
    if let Some((title, tag)) = text.rsplit_once(" @")
        && let Some(status) = tag.split('(').next().and_then(Status::of_outcome)
    {
        return (title, Some(status));
    }
    if let Some((title, word)) = text.rsplit_once(": ")
        && word.to_uppercase() == word
        && let Some(status) = Status::of_outcome(word)
    {
        return (title, Some(status));
    }
    // A link may follow, as in `... - SHIPPED (#16)`.
    if let Some((title, said)) = [" - ", " – ", " — "].into_iter().find_map(|dash| text.rsplit_once(dash))
        && let Some((word, _)) = said.split_once(" (")
        && word.to_uppercase() == word
        && let Some(status @ (Status::Done | Status::Dropped)) = Status::of_word(word)
    {
        return (title, Some(status));
    }
    let bracketed = text.strip_suffix([')', ']']).and_then(|text| text.rsplit_once(['(', '[']));
    let dashed = || [" - ", " – ", " — "].into_iter().find_map(|dash| text.rsplit_once(dash));
    let ticked = || text.rfind(TICKS).map(|at| text.split_at(at));
    match bracketed.or_else(dashed).or_else(ticked) {
        Some((title, said)) if title.ends_with(' ') || text[title.len()..].starts_with(' ') => {
            // `(fixed in 2.0)` is a status, and `- fixed width` or `- Archive` is not.
            let is_word = said.contains(TICKS) || text.ends_with([')', ']']) || said.to_uppercase() == said;
            match Status::of(said) {
                Some(status @ (Status::Done | Status::Dropped))
                    if is_word || is_among(&said.to_lowercase(), "done complete completed") =>
                {
                    (title.trim_end(), Some(status))
                }
                Some(_) | None => (text, None),
            }
        }
        Some(_) | None => (text, None),
    }
}

/// What is struck through, if all of the text is but for a remark such as `(v1.2)` or `done in #12`.
fn struck(text: &str) -> Option<&str> {
    let (inner, rest) = text.strip_prefix("~~")?.split_once("~~")?;
    let rest = rest.trim_start_matches([' ', '-', '–', '—', ':']);
    let is_remark = rest.is_empty()
        || (rest.starts_with('(') && rest.ends_with(')'))
        || rest
            .split(' ')
            .next()
            .and_then(|word| Status::of_outcome(word.trim_matches(['*', '.', ','])))
            .is_some();
    is_remark.then_some(inner)
}

impl<'a> Row<'a> {
    fn new(line: Line<'a>) -> Self {
        let row = Self { line, indent: line.indent(), marker: None, mark: None, text: line.body() };
        let (marker, text) = match list_item(row.text) {
            _ if row.level().is_some() => (None, line.name()),
            _ if !line.is_text() => return row,
            Some((marker, text)) => (Some(marker), text),
            None => match row.text.strip_prefix(['•', '◦', '–']) {
                Some(text) => (Some("-"), text.trim_start()),
                None => (None, row.text),
            },
        };
        match checkbox(text).filter(|(mark, _)| is_mark(mark, marker.is_some())) {
            // Kiro marks an optional task with a star after its box.
            Some((mark, rest)) => {
                let text = ["* ", "\\* "].iter().find_map(|star| rest.strip_prefix(star)).unwrap_or(rest);
                Self { marker, mark: Some(mark), text: text.trim_start(), ..row }
            }
            None => Self { marker, text, ..row },
        }
    }

    pub fn level(&self) -> Option<usize> {
        if let Form::Heading(level) = self.line.form { Some(level) } else { None }
    }

    pub fn is_box(&self) -> bool {
        self.mark.is_some() && self.level().is_none()
    }

    pub fn is_item(&self) -> bool {
        self.marker.is_some() || self.is_box()
    }

    pub fn is_ticked(&self) -> bool {
        self.mark.is_some_and(is_ticked)
    }

    /// What its box says. An unknown mark is open.
    pub fn status(&self) -> Option<Status> {
        let mark = self.mark?;
        Some(if is_ticked(mark) { Status::Done } else { Status::of_word(mark).unwrap_or(Status::Open) })
    }

    /// The value of a line such as `**Status:** done`.
    pub fn status_field(&self) -> Option<String> {
        let label = if self.line.is_text() && !self.is_box() { label(self.text)? } else { return None };
        matches!(&label.name[..], "status" | "state").then(|| label.value.into_owned())
    }

    /// Whether this is a caption such as `Done:` over a list.
    pub fn introduces(&self, next: Option<&Row>) -> bool {
        let is_caption = self.text.ends_with([':', '：']) || self.text.ends_with("**");
        self.line.is_text() && !self.is_item() && is_caption && next.is_some_and(Row::is_item)
    }

    /// Whether this is a line such as `DONE:`, which names the lines below it whatever stands around it.
    pub fn is_status_caption(&self) -> bool {
        let is_bare = self.line.is_text() && !self.is_item() && self.indent == 0;
        is_bare && self.text.ends_with(':') && self.group().is_some()
    }

    /// What it says of the lines below it, if all of its text is a name such as `Done`.
    pub fn group(&self) -> Option<Status> {
        let name = self.text.trim_matches(['*', ':']);
        let is_name = name.chars().all(|letter| letter.is_alphabetic() || " '’".contains(letter));
        if is_name { Status::of_group(name) } else { None }
    }

    pub fn is_struck(&self) -> bool {
        struck(self.text).is_some()
    }

    /// Why the mark needs a warning, if it is neither open nor ticked.
    pub fn odd_mark(&self) -> Option<String> {
        let is_odd =
            |mark: &&str| !(mark.trim().is_empty() || *mark == "/") && self.status() == Some(Status::Open);
        let mark = self.mark.filter(is_odd)?;
        Some(format!("the mark `[{}]` is read as open", crate::text::printable(mark)))
    }

    /// Whether this is a wrapped line of the item above it.
    pub fn continues(&self, item: &Row) -> bool {
        let is_placed = item.marker.is_some() || self.indent > item.indent;
        let opens_own = self.text.starts_with(['>', '|', '<']) || is_labelled(self.text);
        self.line.is_text() && !self.is_item() && !self.line.after_blank && is_placed && !opens_own
    }
}

/// Whether the text opens with a short label, such as `Run:` or `_Requirements: 1.2_`.
pub fn is_labelled(text: &str) -> bool {
    let is_name = |name: &str| name.split(' ').count() <= 2;
    label(text).is_some_and(|label| is_name(&label.name))
}

/// Tags such as `[P]`, `[US1]` and `[bug]`, and references such as `[1]`, are not boxes.
fn is_mark(mark: &str, has_marker: bool) -> bool {
    const WORDS: [&str; 9] =
        ["skip", "skipped", "wip", "todo", "blocked", "deferred", "cancelled", "partial", "n/a"];
    let mut letters = mark.trim().chars();
    match (letters.next(), letters.next()) {
        _ if is_ticked(mark) => true,
        (None, _) => true,
        (Some(letter), None) => !letter.is_alphanumeric() || (has_marker && letter.is_lowercase()),
        _ => WORDS.contains(&&mark.to_lowercase()[..]),
    }
}

/// Authors nest fences of equal length. Read strictly, the outer one's end would open a fence that
/// swallows real steps, so the inner marks are blanked out. `None` if there are none, or they do not pair up.
fn without_inner_fences(text: &str, from: usize) -> Option<String> {
    let (mut outer, mut depth, mut inner) = ("", 0, Vec::new());
    for line in lines::filled(text, from) {
        let Some((marks, info)) = fence(line.body()) else { continue };
        let start = line.start + line.margin().len();
        if depth == 0 {
            (outer, depth) = (marks, 1);
        } else if marks == outer && (depth > 1 || !info.is_empty()) {
            depth += if info.is_empty() { -1 } else { 1 };
            inner.push(start..start + marks.len());
        } else if marks.starts_with(outer) && info.is_empty() {
            depth = 0;
        }
    }
    (depth == 0 && !inner.is_empty()).then(|| {
        let mut masked = text.to_owned();
        inner.into_iter().for_each(|marks| masked.replace_range(marks.clone(), &"'".repeat(marks.len())));
        masked
    })
}
