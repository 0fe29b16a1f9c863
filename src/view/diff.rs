//! A unified diff, taken apart for a terminal or a page.

use serde::Serialize;

use super::style::{BAD, GOOD, LIVE, STRONG, paint};

#[derive(Debug, Default, PartialEq)]
pub struct FileDiff<'a> {
    pub path: &'a str,
    pub lines: Vec<Line<'a>>,
}

#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    pub kind: Kind,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub text: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Added,
    Removed,
    Same,
    /// A hunk's heading, a change of mode, or a word on what is not shown.
    Note,
}

pub fn files(diff: &str) -> Vec<FileDiff<'_>> {
    let mut files: Vec<FileDiff> = Vec::new();
    // The next line's numbers, once the file's first hunk has begun.
    let mut next: Option<(u64, u64)> = None;
    for line in diff.lines() {
        if let Some(names) = line.strip_prefix("diff --git a/") {
            // Both names are the same, whatever spaces they hold.
            files.push(FileDiff {
                path: names.get(..names.len().saturating_sub(3) / 2).unwrap_or(names),
                lines: Vec::new(),
            });
            next = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        let kind = match (&next, line.as_bytes().first()) {
            (None, Some(b'+' | b'-')) => continue,
            (Some(_), Some(b'+')) => Kind::Added,
            (Some(_), Some(b'-')) => Kind::Removed,
            (Some(_), Some(b' ')) => Kind::Same,
            _ => Kind::Note,
        };
        match next.as_mut().filter(|_| kind != Kind::Note) {
            Some((old, new)) => {
                let count = |number: &mut u64| std::mem::replace(number, *number + 1);
                let (old, new) =
                    ((kind != Kind::Added).then(|| count(old)), (kind != Kind::Removed).then(|| count(new)));
                file.lines.push(Line { kind, old, new, text: &line[1..] });
            }
            None => {
                next = hunk_start(line).or(next);
                file.lines.push(Line { kind, old: None, new: None, text: line });
            }
        }
    }
    files
}

pub fn coloured(diff: &str) -> String {
    let lines = diff.lines().map(|line| {
        let style = match line.as_bytes().first() {
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            Some(b'@') => LIVE,
            Some(b'd') => STRONG,
            _ => Default::default(),
        };
        paint(style, spelt_out(line))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Writes out control codes and changes of direction. Dropping or obeying them could hide code from a reviewer.
pub fn spelt_out(code: &str) -> String {
    let mut shown = String::with_capacity(code.len());
    for letter in code.chars() {
        let turns = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if turns || (letter.is_control() && letter != '\t') {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

fn hunk_start(line: &str) -> Option<(u64, u64)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    first(old).zip(first(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_that_looks_like_a_heading_is_content() {
        let diff = "diff --git a/a b/c b/a b/c\n--- a/a b/c\n+++ b/a b/c\n@@ -4,2 +7,2 @@\n same\n--- old\n+++ new\n";
        let files = files(diff);
        assert_eq!(files[0].path, "a b/c");
        let lines: Vec<_> = files[0].lines[1..].iter().map(|line| (line.old, line.new, line.text)).collect();
        assert_eq!(lines, [(Some(4), Some(7), "same"), (Some(5), None, "-- old"), (None, Some(8), "++ new")]);
    }

    #[test]
    fn hidden_code_is_shown() {
        assert_eq!(spelt_out("a\x1b]0;rm\x07\t\u{202e}é"), "a\\u{1b}]0;rm\\u{7}\t\\u{202e}é");
    }
}
