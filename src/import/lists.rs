//! Plans whose unit of work is a top-level list item, or failing that a line.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;

use super::dependencies::Links;
use super::detail::{self, Holder, names_criteria};
use super::filing::{self, Filing};
use super::names::title_key;
use super::row::{Row, outside, title};
use super::status::Status;
use super::{Import, objective};
use crate::plan::lines::Form;
use crate::plan::syntax::{goal_label, label};

/// A top-level item and its detail.
struct Candidate {
    rows: Range<usize>,
    /// The list that it is in, which a heading or a paragraph ends.
    list: usize,
    /// Its run of consecutive numbers, which may go on across headings.
    sequence: Option<usize>,
    filing: Filing,
}

/// Which lists may be work.
#[derive(Clone, Copy, PartialEq)]
pub enum Lists {
    All,
    /// In a document, only those under a heading such as Tasks or Done.
    Named,
}

pub fn read(rows: &[Row], filings: &[Filing], wanted: Lists, import: &mut Import) {
    let candidates = candidates(rows, filings);
    let has_box = |candidate: &&Candidate| rows[candidate.rows.clone()].iter().any(Row::is_box);
    let is_named = |filing: Filing| filing.excluded_by().is_none() && (filing.is_work || filing.is_done);
    let any_box = wanted == Lists::All
        && candidates.iter().any(|candidate| candidate.filing.dropped.is_none() && has_box(&candidate));
    // Criteria and notes are the work after all, where there is no other.
    let has_other_work = candidates
        .iter()
        .any(|candidate| candidate.filing.excluded_by().is_none() && (!any_box || has_box(&candidate)));
    let boxed = || candidates.iter().filter(has_box);
    let lists: HashSet<usize> = boxed().map(|candidate| candidate.list).collect();
    let sequences: HashSet<usize> = boxed().filter_map(|candidate| candidate.sequence).collect();
    let is_goal_line = |row: &Row| goal_label(row.text).is_some();
    let heads = candidates.iter().map(|candidate| &rows[candidate.rows.start]);
    let titles = LazyCell::new(|| -> HashSet<String> {
        heads.filter(|row| !is_goal_line(row)).map(|row| title_key(&title(row.text).0)).collect()
    });
    let mut with_ids = HashSet::new();
    let mut last_skipped = None;

    for candidate in &candidates {
        if import.is_overfull() {
            return;
        }
        let own = &rows[candidate.rows.clone()];
        let (head, line) = (&own[0], own[0].line.number);
        // An item with no box is open work if it stands among boxes.
        let is_work = !any_box
            || lists.contains(&candidate.list)
            || candidate.sequence.is_some_and(|sequence| sequences.contains(&sequence));
        let filing = candidate.filing;
        let aside = if has_other_work { filing.excluded_by() } else { filing.dropped };
        if aside.is_some() || !is_work || (wanted == Lists::Named && !is_named(filing)) {
            if last_skipped.replace(candidate.list) != Some(candidate.list) {
                let under = |heading: usize| filing::under("a list", &rows[heading]);
                import.skip(line, aside.map_or("a list with no boxes".into(), under));
            }
            continue;
        }
        let (text, length) = detail::wrapped(own);
        let (text, marked) = title(without_number(&text));
        let key = title_key(&text);
        if (has_id(&text) && !with_ids.insert(key.clone())) || (is_goal_line(head) && titles.contains(&key)) {
            import.skip(line, "an item that repeats another");
            continue;
        }
        if head.is_box() && !head.is_ticked() && head.is_struck() {
            import.skip(line, "an item that is struck through");
            continue;
        }
        let mut goal = objective::lenient(&text);
        detail::add(&mut goal, &own[length..], Holder::ListItem);
        let has_done_tasks = !goal.tasks.is_empty() && goal.tasks.iter().all(|task| task.done);
        let field = own[length..].iter().find_map(Row::status_field);
        // An outline may have `Done` as an item, with the finished ones under it.
        let is_group = !head.is_box() && own[length..].iter().any(Row::is_item);
        let group = if is_group { head.group() } else { None };
        let said = marked.or(field.as_deref().and_then(Status::of)).or(group);
        let is_implied = has_done_tasks || filing.is_done;
        // An item's own box decides, even where its tasks disagree.
        let mut status = head.status().or(said).or(is_implied.then_some(Status::Done));
        // Nobody ticks what they have given up, so there an open box says nothing.
        if status == Some(Status::Open) && said == Some(Status::Dropped) {
            status = said;
        } else if head.status() == Some(Status::Open)
            && (filing.is_done || said.is_some_and(|said| said != Status::Open))
        {
            import.warn(line, "an open box is queued, although its words or its heading say that it is over");
        }
        if let (None, Some(unknown)) = (status, &field) {
            import.warn_of_status(line, &goal.title, unknown);
        }
        if head.is_ticked() && own[1..].iter().any(|row| row.is_box() && !row.is_ticked()) {
            import.warn(line, "a ticked item with open boxes under it is not queued");
        }
        head.odd_mark().into_iter().for_each(|why| import.warn(line, why));
        import.file(goal, status, Links::of_line(head.marker, head.text), line);
    }
    detail::report_prose(outside(rows, candidates.iter().map(|candidate| &candidate.rows)), import);
}

/// For a text with no list: each line is an item, unless it is indented under one.
pub fn read_lines(rows: &[Row], filings: &[Filing], import: &mut Import) {
    let is_clause = |row: &Row| label(row.text).is_some_and(|label| label.name == "done when");
    let mut rest = rows;
    while !import.is_overfull()
        && let Some((row, after)) = rest.split_first()
    {
        let filing = filings[rows.len() - rest.len()];
        rest = after;
        if !row.line.is_text() && row.line.form != Form::IndentedCode {
            continue;
        }
        if row.is_status_caption() && rest.first().is_some_and(|next| !next.line.after_blank) {
            continue;
        }
        if row.line.form == Form::IndentedCode {
            row.line
                .parts()
                .for_each(|line| import.push(objective::lenient(line.body()), false, line.number));
            continue;
        }
        let is_detail = |next: &&Row| {
            next.level().is_none()
                && (next.indent >= row.indent + 2
                    || is_clause(next)
                    || next.is_item()
                    || !next.line.is_text())
        };
        let details = rest.iter().take_while(is_detail).count();
        // Plain lines right after a bare `Done when:` are its criteria, as in `glla goal`.
        let is_plain = |next: &&Row| {
            next.line.is_text() && !next.line.after_blank && !objective::has_done_when(next.text)
        };
        let is_open = objective::awaits_criteria(rest[..details].last().unwrap_or(row).text);
        let criteria = rest[details..].iter().take_while(|next| is_open && is_plain(next)).count();
        let (own, after) = rest.split_at(details + criteria);
        rest = after;
        let (text, marked) = title(row.text);
        let mut goal = objective::lenient(&text);
        if objective::has_done_when(&text) {
            own.iter().for_each(|row| objective::add_clause(&mut goal, row.line.source));
        } else {
            detail::add(&mut goal, &own[..details], Holder::ListItem);
            own[details..].iter().for_each(|row| objective::add_clause(&mut goal, row.line.source));
        }
        let status =
            filing.dropped.map(|_| Status::Dropped).or(marked).or(filing.is_done.then_some(Status::Done));
        import.file(goal, status, Links::default(), row.line.number);
    }
}

/// Whether the text has list items other than the criteria of its lines.
pub fn has_list(rows: &[Row]) -> bool {
    let opens_list = |(at, row): (usize, &Row)| {
        let above = at.checked_sub(1).map(|at| &rows[at]);
        row.is_item() && above.is_none_or(|above| !(above.is_item() || objective::has_done_when(above.text)))
    };
    rows.iter().enumerate().any(opens_list)
}

fn candidates(rows: &[Row], filings: &[Filing]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let (mut list, mut sequence, mut last_number) = (0, 0, None);

    // The item that following lines belong to.
    let mut open: Option<&Row> = None;
    // After an unindented `Done when:`, items of another kind than the open one are its criteria.
    let mut in_clause = false;
    for (at, row) in rows.iter().enumerate() {
        let is_nested = open.is_some_and(|item| row.indent >= item.indent + 2 || is_subtask(item, row));
        let is_clause = label(row.text).is_some_and(|label| names_criteria(&label.name)) && !row.is_box();
        if row.level().is_some() {
            (open, list) = (None, list + 1);
        } else if is_nested || (is_clause && open.is_some()) {
            in_clause |=
                is_clause && !is_nested && !row.is_item() && row.text.trim_end_matches('*').ends_with(':');
        } else if row.is_item() && !(in_clause && open.is_some_and(|item| is_other_kind(item, row))) {
            let number = row.marker.and_then(|marker| marker[..marker.len() - 1].parse::<u64>().ok());
            if let Some(number) = number {
                sequence += usize::from(last_number.replace(number).is_none_or(|last| number != last + 1));
            }
            // Bullets after a numbered list, or the other way round, are another list.
            list += usize::from(
                candidates.last().is_some_and(|last| last.sequence.is_some() != number.is_some()),
            );
            candidates.push(Candidate {
                rows: at..at,
                list,
                sequence: number.map(|_| sequence),
                filing: filings[at],
            });
            (open, in_clause) = (Some(row), false);
        } else if row.line.form == Form::Aside || (row.line.after_blank && row.introduces(rows.get(at + 1))) {
            (open, list) = (None, list + 1);
        } else if open.is_some_and(|item| item.marker.is_none() && has_id(row.text)) {
            // A task's line that has lost its box is no detail of the task above it.
            open = None;
        }
        if open.is_some()
            && let Some(candidate) = candidates.last_mut()
        {
            candidate.rows.end = at + 1;
        }
    }
    candidates
}

fn is_other_kind(item: &Row, row: &Row) -> bool {
    let kind = |row: &Row| (row.is_box(), row.marker.is_some_and(|marker| marker.len() > 1));
    kind(item) != kind(row)
}

/// Kiro's `1.1` may stand at the indent of its parent `1.`
fn is_subtask(item: &Row, row: &Row) -> bool {
    let below = |parent: &str| outline_number(row.text)?.strip_prefix(parent)?.strip_prefix('.');
    row.is_item() && outline_number(item.text).and_then(below).is_some()
}

fn outline_number(text: &str) -> Option<&str> {
    let word = text.trim_start_matches('*').split(' ').next()?;
    let is_number = word.starts_with(|first: char| first.is_ascii_digit())
        && word.contains('.')
        && word.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
    is_number.then(|| word.trim_end_matches('.'))
}

/// Without a leading `1.2`, unless that may be a quantity: an outline number precedes a capital.
fn without_number(text: &str) -> &str {
    if outline_number(text).is_none() || text.starts_with('*') {
        return text;
    }
    text.split_once(' ')
        .map(|(_, rest)| rest)
        .filter(|rest| !rest.starts_with(char::is_lowercase))
        .unwrap_or(text)
}

/// Whether the text starts with an id such as `T012` or `API-7`.
fn has_id(text: &str) -> bool {
    let word = text.split([' ', ':']).next().unwrap_or_default();
    let digits = word.trim_start_matches(|letter: char| letter.is_ascii_uppercase());
    let is_number = |digits: &str| digits.chars().all(|digit| digit.is_ascii_digit());
    digits.len() < word.len() && digits.len() > 1 && is_number(digits.trim_start_matches('-'))
}
