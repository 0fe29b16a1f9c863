//! Plans whose unit of work is a heading: `Task 1:`, `Step 1:`, `US-001:` or `1.`

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Import;
use super::detail::{self, Holder};
use super::found::title_key;
use super::row::{Row, is_ticked, outside, title};
use crate::plan::syntax::{checkbox, label};
use crate::plan::{NewGoal, visible};

/// The rows of each heading that is a unit of work. Empty if the work is not in headings.
pub fn units(rows: &[Row]) -> Vec<Range<usize>> {
    let boxes = |range: &Range<usize>| rows[range.clone()].iter().filter(|row| row.is_box()).count();
    let total = boxes(&(0..rows.len()));
    // In spec-kit the boxes are the numbered tasks, and the headings only group them.
    let has_task_id = |row: &&Row| row.is_box() && TASK_ID.is_match(row.text);
    if rows.iter().filter(has_task_id).count() * 2 > total {
        return Vec::new();
    }

    let named = sections(rows, |row| NAMED.is_match(&visible(row.text)));
    let inside: usize = named.iter().map(boxes).sum();
    // A summary may list every heading once more, as a box.
    if (named.len() > 1 && inside + 2 * named.len() >= total)
        || (named.len() == 1 && is_sole_unit(rows, &named[0], total - inside))
    {
        return named;
    }
    for level in 1..=6 {
        let numbered =
            sections(rows, |row| row.level() == Some(level) && NUMBERED.is_match(&visible(row.text)));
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

pub fn read(rows: &[Row], units: &[Range<usize>], import: &mut Import) {
    let outside = outside(rows, units);
    let summary: HashMap<String, &Row> =
        outside.iter().filter(|row| row.is_box()).map(|row| (title_key(&name(row.text).0), *row)).collect();
    let mut titles = HashSet::new();

    for unit in units {
        if import.is_overfull() {
            return;
        }
        let (heading, body) = (&rows[unit.start], &rows[unit.start + 1..unit.end]);
        let (title, says_done, id) = name(heading.text);
        let key = title_key(&title);
        let mut goal = NewGoal { title, context: id.into_iter().collect(), ..NewGoal::default() };
        detail::add(&mut goal, body, Holder::Heading);
        let boxes = || body.iter().filter(|row| row.is_box());
        let listed = summary.get(&key).copied();
        for row in boxes().chain([heading]).chain(listed) {
            row.odd_mark().into_iter().for_each(|why| import.warn(row.line.number, why));
        }
        let is_done = says_done
            || heading.is_ticked()
            || body.iter().any(has_done_status)
            || listed.is_some_and(Row::is_ticked)
            || (boxes().next().is_some() && boxes().all(Row::is_ticked));
        import.push(goal, is_done, heading.line.number);
        titles.insert(key);
    }
    detail::report_prose(outside.iter().copied(), import);
    for row in outside {
        if row.is_box() {
            let repeats = titles.contains(&title_key(&name(row.text).0));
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
    LazyLock::new(|| Regex::new(r"^[^\p{L}0-9]*[0-9]{1,3}(?:[.):]|(?:\.[0-9]+)+\.?)\s").unwrap());
static LEADING_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^{ID}")).unwrap());
static TASK_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[*\[]*T[0-9]{2,}").unwrap());

/// Each outermost heading that passes the test, with all that is under it.
fn sections(rows: &[Row], is_unit: impl Fn(&Row) -> bool) -> Vec<Range<usize>> {
    let mut sections = Vec::new();
    let mut at = 0;
    while let Some(row) = rows.get(at) {
        let start = at;
        at += 1;
        if let Some(level) = row.level()
            && is_unit(row)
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

/// A heading's title, whether it says that it is done, and the id that it had.
fn name(heading: &str) -> (String, bool, Option<String>) {
    let (text, mut is_done) = title(heading);
    let mut text = &text[..];
    // Early pi-goals plans put the box after the label.
    if let Some((mark, rest)) = checkbox(text).filter(|(mark, _)| mark.chars().count() == 1) {
        (text, is_done) = (rest, is_done || is_ticked(mark));
    }
    for suffix in ["(done)", "[done]", "(complete)", "(completed)"] {
        let cut = text.len().saturating_sub(suffix.len());
        if text.get(cut..).is_some_and(|end| end.eq_ignore_ascii_case(suffix)) {
            (text, is_done) = (text[..cut].trim_end(), true);
        }
    }
    let id = LEADING_ID.find(text).filter(|id| id.end() < text.len()).map(|id| id.as_str());
    let title = text[id.map_or(0, str::len)..].trim().to_owned();
    (title, is_done, id.map(|id| id.trim_end_matches(|last: char| !last.is_ascii_digit()).to_owned()))
}

fn has_done_status(row: &Row) -> bool {
    let is_done = |value: &str| detail::means_done(&detail::plain_name(value));
    row.line.is_text() && label(row.text).is_some_and(|label| label.name == "status" && is_done(&label.value))
}
