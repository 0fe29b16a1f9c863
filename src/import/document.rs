//! A design document or a single story. It has no list of work, so all of it is one goal.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Import;
use super::dependencies::Links;
use super::detail::{self, Holder, names_criteria};
use super::filing::{Filing, names_aside, names_chapter};
use super::names::plain_name;
use super::objective::has_done_when;
use super::record::Record;
use super::row::{Row, title};
use super::status::{Status, is_among};
use crate::plan::NewGoal;

const CHANGELOG_TITLES: &str = "changelog changes releasenotes releases history releasehistory news";
static RELEASE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^\W*(v|version |release )?\d+\.\d+").expect("a valid pattern"));

/// What a file has beside its rows.
pub struct Document<'a> {
    pub name: &'a str,
    pub front_matter: Record<'a>,
}

impl Document<'_> {
    /// Whether its front matter is that of one task in a tracker.
    pub fn is_ticket(&self) -> bool {
        let front = &self.front_matter;
        front.id().is_some() && front.has_title_field() && front.status().is_some()
    }

    /// Whether the rows explain something, as opposed to listing things.
    pub fn is_explanation(&self, rows: &[Row]) -> bool {
        let headings: Vec<String> =
            rows.iter().filter(|row| row.level().is_some()).map(|row| plain_name(row.text)).collect();
        let count = |is_so: fn(&str) -> bool| headings.iter().filter(|name| is_so(name)).count();
        let has_subject = headings.len() > 1 || self.front_matter.has_title_field();
        let chapters = count(names_chapter);
        (has_subject && count(names_criteria) > 0)
            || (chapters > 0 && chapters + count(names_aside) > 1)
            || (chapters > 0 && headings.len() > 2 && !rows.iter().any(Row::is_item))
            || is_mostly_prose(rows, headings.len())
    }

    /// What its front matter, or its text above the first part, says of all of it.
    pub fn status(&self, rows: &[Row]) -> Option<Status> {
        let start = usize::from(rows.first().is_some_and(|row| row.level().is_some()));
        let opening = rows[start..].iter().take_while(|row| row.level().is_none() && !row.is_item());
        let section =
            rows.windows(2).find(|pair| pair[0].level() == Some(2) && plain_name(pair[0].text) == "status");
        let said =
            opening.filter_map(Row::status_field).next().or(section.map(|pair| pair[1].text.to_owned()));
        let said = said.and_then(|said| Status::of(&said));
        self.front_matter.status().or(said).or(is_changelog(rows).then_some(Status::Done))
    }

    pub fn read(&self, rows: &[Row], filings: &[Filing], import: &mut Import) {
        let is_title = |row: &&Row| row.level().is_some() && !filings[0].is_chapter;
        let heading = rows.first().filter(is_title);
        let file = || Path::new(self.name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let named = self.front_matter.title().or(heading.map(|row| row.text.to_owned()));
        let (title, marked) = title(&named.unwrap_or_else(|| format!("Carry out {}", file())));
        let mut goal =
            NewGoal { title, context: Vec::from_iter(self.front_matter.id()), ..NewGoal::default() };
        detail::add(&mut goal, &rows[usize::from(heading.is_some())..], Holder::Heading);
        for criterion in &mut goal.done_when {
            // Backlog.md numbers them.
            if let Some((number, rest)) = criterion.strip_prefix('#').and_then(|rest| rest.split_once(' '))
                && number.chars().all(char::is_numeric)
            {
                *criterion = rest.to_owned();
            }
        }
        let boxes = || rows.iter().filter(|row| row.is_box());
        let is_all_ticked = boxes().next().is_some() && boxes().all(Row::is_ticked);
        let status = self.status(rows).or(marked).or(is_all_ticked.then_some(Status::Done));
        import.file(goal, status, Links::default(), rows.first().map_or(1, |row| row.line.number));
        import.is_document = true;
    }
}

/// A plan for making one may have the same title, but no heading for each release.
fn is_changelog(rows: &[Row]) -> bool {
    let mut headings = rows.iter().filter(|row| row.level().is_some());
    let is_title = |row: &Row| is_among(&plain_name(row.text).replace(' ', ""), CHANGELOG_TITLES);
    headings.next().is_some_and(is_title) && headings.any(|row| RELEASE.is_match(row.text))
}

/// Notes with one item a line may end each with a full stop too, but they do not wrap or stand under many headings.
fn is_mostly_prose(rows: &[Row], headings: usize) -> bool {
    let ends_sentence = |row: &Row| row.text.ends_with(['.', '!', '?', '。']);
    let (mut prose, mut runs_on) = (0, false);
    for lines in
        rows.chunk_by(|above, row| above.line.is_text() && row.line.is_text() && !row.line.after_blank)
    {
        let is_plain =
            |row: &Row| row.line.is_text() && !row.is_item() && row.indent < 2 && !has_done_when(row.text);
        if lines.iter().all(is_plain) && lines.last().is_some_and(ends_sentence) {
            prose += lines.iter().map(|row| row.text.len()).sum::<usize>();
            let is_wrapped = |row: &Row| row.text.len() > 60 && !ends_sentence(row);
            runs_on |= lines.iter().any(|row| is_wrapped(row) || row.text.matches(". ").count() > 1);
        }
    }
    let all: usize = rows.iter().filter(|row| row.line.is_text()).map(|row| row.text.len()).sum();
    2 * prose > all && (headings > 1 || (runs_on && !rows.iter().any(Row::is_item)))
}
