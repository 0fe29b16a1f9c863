//! A goal's diff for the page: capped, with the changed words marked.

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::text;
use crate::view::diff::{self, FileDiff, Kind};

const PAGE_LINES: usize = 30_000;
const GOAL_LINES: usize = 4000;
const FILE_LINES: usize = 600;
const FILES: usize = 300;
const LINE_CHARACTERS: usize = 500;
/// A longer file starts folded.
const OPEN_LINES: usize = 120;

/// The lines of diff that the page may still take.
pub struct Budget(usize);

#[derive(Serialize)]
pub struct Changes {
    files: Vec<File>,
    more_files: usize,
    added: usize,
    removed: usize,
}

#[derive(Serialize)]
struct File {
    path: String,
    added: usize,
    removed: usize,
    is_open: bool,
    lines: Vec<Line>,
    more_lines: usize,
}

#[derive(Serialize)]
struct Line {
    kind: Kind,
    old: Option<u64>,
    new: Option<u64>,
    /// Runs of text, each with whether it is what changed in the line.
    runs: Vec<(bool, String)>,
}

impl Default for Budget {
    fn default() -> Self {
        Self(PAGE_LINES)
    }
}

impl Changes {
    pub fn new(diff: &str, budget: &mut Budget) -> Self {
        let all = diff::files(diff);
        let mut room = GOAL_LINES.min(budget.0);
        let files = all.iter().take(FILES).map(|file| {
            let shown = file.lines.len().min(FILE_LINES).min(room);
            room -= shown;
            budget.0 -= shown;
            File::new(file, shown)
        });
        Self {
            files: files.collect(),
            more_files: all.len().saturating_sub(FILES),
            added: all.iter().map(|file| count(file, Kind::Added)).sum(),
            removed: all.iter().map(|file| count(file, Kind::Removed)).sum(),
        }
    }
}

impl File {
    fn new(file: &FileDiff, shown: usize) -> Self {
        let lines = file.lines[..shown].iter().map(|line| {
            let runs = vec![(false, diff::spelt_out(&text::head(line.text, LINE_CHARACTERS)))];
            Line { kind: line.kind, old: line.old, new: line.new, runs }
        });
        let mut lines: Vec<Line> = lines.collect();
        for block in lines.chunk_by_mut(|one, next| {
            one.kind == Kind::Removed && next.kind != Kind::Same || one.kind == next.kind
        }) {
            let removed = block.iter().take_while(|line| line.kind == Kind::Removed).count();
            let (old, new) = block.split_at_mut(removed);
            old.iter_mut()
                .zip(new)
                .filter(|(_, new)| new.kind == Kind::Added)
                .for_each(|(old, new)| mark_words(old, new));
        }
        Self {
            path: diff::spelt_out(file.path),
            added: count(file, Kind::Added),
            removed: count(file, Kind::Removed),
            is_open: shown > 0 && file.lines.len() <= OPEN_LINES,
            more_lines: file.lines.len() - shown,
            lines,
        }
    }
}

/// Marks what differs between a line and the one that took its place, if they are much alike.
fn mark_words(old: &mut Line, new: &mut Line) {
    let (before, after) = (old.runs[0].1.clone(), new.runs[0].1.clone());
    let words = TextDiff::from_words(before.as_str(), after.as_str());
    if words.ratio() < 0.6 {
        return;
    }
    for (line, other) in [(old, ChangeTag::Insert), (new, ChangeTag::Delete)] {
        line.runs.clear();
        for change in words.iter_all_changes().filter(|change| change.tag() != other) {
            let is_changed = change.tag() != ChangeTag::Equal;
            match line.runs.last_mut() {
                Some((was_changed, run)) if *was_changed == is_changed => run.push_str(change.value()),
                _ => line.runs.push((is_changed, change.value().to_owned())),
            }
        }
    }
}

fn count(file: &FileDiff, kind: Kind) -> usize {
    file.lines.iter().filter(|line| line.kind == kind).count()
}
