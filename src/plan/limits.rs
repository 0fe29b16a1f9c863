//! The bounds on a plan, checked before any costly reading.

use super::lines::{self, Line};
use super::syntax::list_item;
use super::{Problem, Severity};

pub const MAX_BYTES: usize = 16 << 20;
pub const MAX_GOALS: usize = 50_000;
const MAX_LINES: usize = 1_000_000;
const MAX_NESTING: usize = 64;
/// The Markdown parser takes about 100 bytes for each character that may be markup.
const MAX_MARKS: usize = 4_000_000;

/// The first limit of size or depth that the text breaks.
pub fn broken(text: &str) -> Option<Problem> {
    const SPLIT: &str = "split it into several files";
    if text.len() > MAX_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Some(Problem::at(&Line::default(), Severity::Error, message, SPLIT.into()));
    }
    // The column at which the content of each open list item starts.
    let mut open: Vec<usize> = Vec::new();
    for (count, line) in lines::filled(text, 0).enumerate() {
        let refuse = |message, mend: &str| Some(Problem::at(&line, Severity::Error, message, mend.into()));
        if count == MAX_LINES {
            return refuse(format!("the file has more than the limit of {MAX_LINES} lines of text"), SPLIT);
        }
        let indent = line.indent();
        open.truncate(open.partition_point(|content| *content <= indent));
        open.extend(openings(line.body(), indent).take(MAX_NESTING + 1));
        if open.len() > MAX_NESTING {
            return refuse(format!("lists nest deeper than the limit of {MAX_NESTING}"), "flatten the list");
        }
    }
    let marks = text.bytes().filter(|byte| b"*_`[]<&\\|".contains(byte)).count();
    let message =
        format!("the file has more than the limit of {MAX_MARKS} Markdown marks, such as `*` and `[`");
    (marks > MAX_MARKS).then(|| Problem::at(&Line::default(), Severity::Error, message, SPLIT.into()))
}

/// Whether the line alone opens so many lists and quotes that it could take a plan past the limit.
pub fn nests_deeply(line: &str) -> bool {
    openings(line.trim(), 0).nth(MAX_NESTING / 2).is_some()
}

/// The content column of each list item and quote that the text opens.
fn openings(mut text: &str, mut column: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let (marker, rest) = list_item(text).or_else(|| Some((">", text.strip_prefix('>')?.trim_start())))?;
        (text, column) = (rest, column + marker.len() + 1);
        Some(column)
    })
}
