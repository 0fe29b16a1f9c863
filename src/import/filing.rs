//! What the headings above a line say of it: that it is work, done, given up, or something else.

use std::collections::BTreeSet;

use super::Import;
use super::detail::names_criteria;
use super::names::plain_name;
use super::row::{Row, title};
use super::status::{Status, is_among};
use crate::text::one_line;

/// A caption such as `Done:` counts as a heading below all others.
const CAPTION: usize = 7;

/// The names are in lower case, without spaces and hyphens.
const WORK: &str = "tasks tasklist todos steps nextsteps implementationsteps implementationplan implementationtasks \
    actionitems workitems work items stories userstories features issues bugs tickets cards milestones roadmap checklist";
const ASIDES: &str = "uat notes legend nongoals outofscope futurework validationcommands validationchecklist \
    postcompletion log interview learnings appendix references risks questions openquestions decisions decisionlog \
    changelog alternatives alternativesconsidered icebox parkinglot";
const CHAPTERS: &str = "overview introduction summary abstract background motivation context problem problemstatement \
    goal goals objective objectives purpose scope description story userstory requirements constraints assumptions \
    design detaileddesign architecture approach proposal solution proposedsolution rationale tradeoffs conclusion \
    stepstoreproduce expectedbehavior expectedbehaviour";

#[derive(Clone, Copy, Default)]
pub struct Filing {
    /// The row of a heading such as Notes.
    pub aside: Option<usize>,
    /// The row of a heading such as Rejected.
    pub dropped: Option<usize>,
    pub is_done: bool,
    /// Under a heading such as Tasks or Planned.
    pub is_work: bool,
    /// Under a heading such as Overview or Design.
    pub is_chapter: bool,
}

/// One for each row. A heading is filed under itself too.
pub fn of(rows: &[Row]) -> Vec<Filing> {
    let mut open: Vec<(usize, Filing)> = Vec::new();
    let mut filings = Vec::with_capacity(rows.len());
    for (at, row) in rows.iter().enumerate() {
        let (next, folded) = (rows.get(at + 1), summary(row));
        let in_caption = open.last().is_some_and(|(level, _)| *level == CAPTION);
        // With no blank lines, `Later:` must still end what `Done:` began.
        let ends_caption = in_caption
            && row.line.is_text()
            && !row.is_item()
            && row.indent == 0
            && row.text.ends_with(':')
            && !names_criteria(&plain_name(row.text))
            && open.last().is_some_and(|(_, filing)| filing.is_done || filing.dropped.is_some());
        let is_caption = (row.introduces(next) && (at == 0 || row.line.after_blank))
            || ends_caption
            || (row.is_status_caption()
                && next.is_some_and(|next| next.line.is_text() && !next.line.after_blank))
            || folded.is_some();
        if in_caption && row.line.is_text() && row.text == "</details>" {
            open.pop();
        } else if let Some(level) = row.level().or(is_caption.then_some(CAPTION)) {
            open.retain(|(outer, _)| *outer < level);
            let outer = open.last().map(|(_, filing)| *filing).unwrap_or_default();
            open.push((level, outer.under(folded.as_ref().unwrap_or(row), at)));
        }
        filings.push(open.last().map(|(_, filing)| *filing).unwrap_or_default());
    }
    filings
}

/// The name of a part that is folded away in `<details>`.
fn summary<'a>(row: &Row<'a>) -> Option<Row<'a>> {
    if !row.line.is_text() || row.is_item() || row.indent > 2 {
        return None;
    }
    let name = row.text.split_once("<summary>")?.1;
    Some(Row { text: name.trim_start_matches("<b>").trim_start_matches("<strong>"), ..*row })
}

/// Warns of each heading that may say that its items are over, where they were queued for want of a surer word.
pub fn warn_of_unread(rows: &[Row], import: &mut Import) {
    const WORDS: &str =
        "done complete completed finished shipped rejected cancelled canceled abandoned deferred postponed";
    let unsure = import.items.iter().filter(|item| !item.done && !item.has_status);
    let lines: BTreeSet<usize> = unsure.map(|item| item.line).collect();
    let headings: Vec<&Row> = rows.iter().filter(|row| row.level().is_some()).collect();
    for (at, heading) in headings.iter().enumerate() {
        let end = headings.get(at + 1).map_or(usize::MAX, |next| next.line.number);
        let mut words = heading.text.split(|letter: char| !letter.is_alphabetic());
        // `Complete the parser` is an order.
        if words.any(|word| !matches!(word, "Complete" | "complete") && is_among(&word.to_lowercase(), WORDS))
            && Status::of_group(heading.text).is_none()
            && lines.range(heading.line.number..end).next().is_some()
        {
            import.warn(heading.line.number, under("the work is read as open", heading));
        }
    }
}

impl Filing {
    /// The heading that says its lines are not to be queued.
    pub fn excluded_by(self) -> Option<usize> {
        self.dropped.or(self.aside)
    }

    fn under(mut self, heading: &Row, at: usize) -> Self {
        let name = plain_name(heading.text);
        let is_heading = heading.level().is_some();
        // A text may be titled "Notes".
        if is_heading && at > 0 && names_aside(&name) {
            self.aside.get_or_insert(at);
        }
        if is_heading && names_chapter(&name) {
            self.is_chapter = true;
            self.is_work = false;
        }
        let group = Status::of_group(heading.text);
        if names_work(&name) || group == Some(Status::Open) {
            self.is_work = true;
            self.is_chapter = false;
        }
        match group.or(title(heading.text).1) {
            Some(Status::Dropped) => self.dropped = self.dropped.or(Some(at)),
            Some(status) => self.is_done = status == Status::Done,
            None => {}
        }
        self
    }
}

/// Says where something that is skipped stands.
pub fn under(what: &str, heading: &Row) -> String {
    format!("{what} under `{}`", one_line(heading.text, 60))
}

pub fn names_work(name: &str) -> bool {
    is_among(&name.replace([' ', '-'], ""), WORK)
}

pub fn names_aside(name: &str) -> bool {
    let joined = name.replace([' ', '-'], "");
    names_criteria(name)
        || is_among(&joined, ASIDES)
        || joined.starts_with("nongoals")
        || joined.starts_with("outofscope")
}

pub fn names_chapter(name: &str) -> bool {
    is_among(&name.replace([' ', '-'], ""), CHAPTERS)
}
