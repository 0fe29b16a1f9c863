//! Plans whose unit of work is a heading: `Task 1:`, `US-001:`, `1.`, or one with a status or a box of its own.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Import;
use super::dependencies::Links;
use super::detail::{self, Holder};
use super::filing::{self, Filing};
use super::names::title_key;
use super::row::{Row, is_ticked, outside, title};
use super::status::Status;
use crate::plan::syntax::checkbox;
use crate::plan::{NewGoal, visible};

/// The rows of each heading that is a unit of work. Empty if the work is not in headings.
pub fn units(rows: &[Row], filings: &[Filing]) -> Vec<Range<usize>> {
    let boxes = |range: &Range<usize>| rows[range.clone()].iter().filter(|row| row.is_box()).count();
    let total = boxes(&(0..rows.len()));
    // In spec-kit the boxes are the numbered tasks, and the headings only group them.
    let has_task_id = |row: &&Row| row.is_box() && TASK_ID.is_match(row.text);
    if rows.iter().filter(has_task_id).count() * 2 > total {
        return Vec::new();
    }

    let named = sections(rows, |_, row| NAMED.is_match(&visible(row.text)));
    let inside: usize = named.iter().map(boxes).sum();
    // A summary may list every heading once more, as a box.
    if (named.len() > 1 && inside + 2 * named.len() >= total)
        || (named.len() == 1 && is_sole_unit(rows, &named[0], total - inside))
    {
        return named;
    }
    let summarised = summarised(rows);
    if summarised.len() > 1 {
        return summarised;
    }
    for level in 1..=6 {
        let is_numbered =
            |row: &Row| NUMBERED.is_match(&visible(row.text)) || (total == 0 && PHASE.is_match(row.text));
        let has_status =
            |at: usize| own_status(&rows[at + 1..]).is_some_and(|value| Status::of(&value).is_some());
        let tracked = sections(rows, |at, row| {
            let is_listed = is_numbered(row) || own_status(&rows[at + 1..]).is_some();
            row.level() == Some(level) && filings[at].aside.is_none() && is_listed
        });
        let with_status = tracked.iter().filter(|unit| has_status(unit.start)).count();
        if with_status > 1
            && with_status * 2 > tracked.len()
            && tracked.iter().map(boxes).sum::<usize>() * 2 >= total
        {
            return tracked;
        }
        let numbered = sections(rows, |_, row| row.level() == Some(level) && is_numbered(row));
        if total == 0 && numbered.iter().any(|unit| filings[unit.start].is_chapter) {
            continue;
        }
        let holders: Vec<_> = numbered.iter().filter(|unit| total == 0 || boxes(unit) > 0).cloned().collect();
        // Chapters such as "1. Overview" are numbered too, but few of them hold boxes.
        let hold_the_work =
            holders.len() * 2 > numbered.len() && holders.iter().map(boxes).sum::<usize>() * 2 >= total;
        if holders.len() > 1 && hold_the_work {
            return holders;
        }
    }
    Vec::new()
}

pub fn read(rows: &[Row], filings: &[Filing], units: &[Range<usize>], import: &mut Import) {
    let outside = outside(rows, units);
    let summary: HashMap<String, &Row> = outside
        .iter()
        .filter(|row| row.is_box())
        .flat_map(|row| summary_keys(row).map(|key| (key, *row)))
        .collect();
    let mut titles = HashSet::new();
    let has_other_work = units.iter().any(|unit| filings[unit.start].aside.is_none());
    for unit in units {
        if import.is_overfull() {
            return;
        }
        let (heading, body) = (&rows[unit.start], &rows[unit.start + 1..unit.end]);
        let (title, marked, id) = name(heading.text);
        if has_other_work && let Some(aside) = filings[unit.start].aside.filter(|aside| *aside < unit.start) {
            import.skip(heading.line.number, filing::under("a heading", &rows[aside]));
            continue;
        }
        let key = title_key(&title);
        let mut goal = NewGoal { title, context: id.into_iter().collect(), ..NewGoal::default() };
        detail::add(&mut goal, body, Holder::Heading);
        let boxes = || body.iter().filter(|row| row.is_box());
        let listed = summary.get(&key).copied();
        for row in boxes().chain([heading]).chain(listed) {
            row.odd_mark().into_iter().for_each(|why| import.warn(row.line.number, why));
        }
        let field = body.iter().find_map(Row::status_field);
        let by_boxes =
            boxes().next().map(|_| if boxes().all(Row::is_ticked) { Status::Done } else { Status::Open });
        let filing = filings[unit.start];
        let said = [
            filing.dropped.map(|_| Status::Dropped),
            marked,
            heading.status(),
            field.as_deref().and_then(Status::of),
            listed.and_then(Row::status),
            by_boxes,
        ];
        // Whichever says that it is over decides.
        let status = said.into_iter().flatten().min_by_key(|status| *status == Status::Open);
        let status = status.or(filing.is_done.then_some(Status::Done));
        if let (None, Some(unknown)) = (status, &field) {
            import.warn_of_status(heading.line.number, &goal.title, unknown);
        }
        import.file(goal, status, Links::of_line(None, heading.text), heading.line.number);
        titles.insert(key);
    }
    detail::report_prose(outside.iter().copied(), import);
    for row in outside {
        if row.is_box() {
            let repeats = summary_keys(row).iter().any(|key| titles.contains(key));
            import.skip(
                row.line.number,
                if repeats { "a box that repeats a heading" } else { "a box under no task's heading" },
            );
        } else if row.level() == rows[units[0].start].level() && NUMBERED.is_match(row.text) {
            import.skip(row.line.number, "a numbered heading that holds no task");
        }
    }
}

/// An id such as `US-001` or `T12`, with what divides it from the title.
const ID: &str = r"(?:[A-Z]{1,6}-[0-9]+|(?:T|US)[0-9]+)(?:\s*[:.)：]|\s+[-–—]\s|\s)";

static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?i:(?:task|step|iteration|goal|(?:user )?story) ?#?[0-9]|goal:)";
    Regex::new(&format!(r"^[^\p{{L}}0-9]*(?:{word}|{ID})")).unwrap()
});
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[^\p{L}0-9]*[0-9]{1,3}(?:[.):]|(?:\.[0-9]+)+\.?| [-–—])\s").unwrap());
static PHASE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^[^\p{L}0-9]*(?:phase|milestone) ?[0-9]").unwrap());
static LEADING_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^{ID}")).unwrap());
static TASK_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[*\[]*T[0-9]{2,}").unwrap());

/// Each outermost heading that passes the test, with all that is under it.
fn sections(rows: &[Row], is_unit: impl Fn(usize, &Row) -> bool) -> Vec<Range<usize>> {
    let mut sections = Vec::new();
    let mut at = 0;
    while let Some(row) = rows.get(at) {
        let start = at;
        at += 1;
        if let Some(level) = row.level()
            && is_unit(start, row)
        {
            at += rows[at..].iter().take_while(|row| row.level().is_none_or(|own| own > level)).count();
            sections.push(start..at);
        }
    }
    sections
}

/// One such heading may instead be the title of a whole checklist.
fn is_sole_unit(rows: &[Row], unit: &Range<usize>, boxes_outside: usize) -> bool {
    let body = &rows[unit.start + 1..unit.end];
    let is_title = unit.start == 0 && rows[0].level() == Some(1) && body.iter().any(Row::is_item);
    !is_title && (boxes_outside <= 1 || body.iter().any(Row::is_box))
}

/// The headings that a list of boxes repeats, if that leaves no open box over.
fn summarised(rows: &[Row]) -> Vec<Range<usize>> {
    if rows.iter().filter(|row| row.level().is_some()).count() < 2 {
        return Vec::new();
    }
    let listed: HashSet<String> = rows.iter().filter(|row| row.is_box()).flat_map(summary_keys).collect();
    let units = sections(rows, |_, row| listed.contains(&title_key(&name(row.text).0)));
    let titles: HashSet<String> =
        units.iter().map(|unit| title_key(&name(rows[unit.start].text).0)).collect();
    let is_repeat = |row: &Row| summary_keys(row).iter().any(|key| titles.contains(key));
    let summary: Vec<&Row> = outside(rows, &units).into_iter().filter(|row| row.is_box()).collect();
    let is_whole = summary.len() > 1 && summary.iter().all(|row| row.is_ticked() || is_repeat(row));
    if is_whole { units } else { Vec::new() }
}

/// The titles that a box in a summary may repeat: all its text, or what comes before a dash.
fn summary_keys(row: &Row) -> [String; 2] {
    let lead = [" - ", " – ", " — "].into_iter().find_map(|dash| row.text.split_once(dash));
    [row.text, lead.map_or(row.text, |(lead, _)| lead)].map(|text| title_key(&name(text).0))
}

/// The value of a `Status:` line before the next heading.
fn own_status(body: &[Row]) -> Option<String> {
    body.iter().take_while(|row| row.level().is_none()).find_map(Row::status_field)
}

/// A heading's title, what it says of its status, and the id that it had.
fn name(heading: &str) -> (String, Option<Status>, Option<String>) {
    let (text, mut status) = title(heading);
    let mut text = &text[..];
    // Early pi-goals plans put the box after the label.
    if let Some((mark, rest)) = checkbox(text).filter(|(mark, _)| mark.chars().count() == 1) {
        text = rest;
        status = status.or(is_ticked(mark).then_some(Status::Done));
    }
    let id = LEADING_ID.find(text).filter(|id| id.end() < text.len()).map(|id| id.as_str());
    let title = text[id.map_or(0, str::len)..].trim().to_owned();
    (title, status, id.map(|id| id.trim_end_matches(|last: char| !last.is_ascii_digit()).to_owned()))
}
