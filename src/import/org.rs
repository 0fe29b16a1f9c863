//! Org-mode, where a headline's keyword says how far it is.

use std::collections::HashMap;

use super::Import;
use super::dependencies::Links;
use super::detail::{self, Holder};
use super::row::rows;
use super::status::Status;
use crate::plan::{NewGoal, Task};
use crate::text::one_line;

struct Headline<'a> {
    level: usize,
    status: Option<Status>,
    title: String,
    /// It is archived or commented out, which takes all that is under it off the agenda.
    is_shelved: bool,
    line: usize,
    body: Vec<&'a str>,
}

/// `None` unless a headline has a keyword. In a text of another name, most of them must.
pub fn read(text: &str, is_named_org: bool) -> Option<Import> {
    let headlines = headlines(text);
    let with_keyword = headlines.iter().filter(|headline| headline.status.is_some()).count();
    let is_markdown = text.lines().any(|line| line.starts_with("# ") || line.starts_with("## "));
    if with_keyword == 0 || (!is_named_org && (is_markdown || 2 * with_keyword <= headlines.len())) {
        return None;
    }
    let (mut import, mut rest) = (Import::default(), &headlines[..]);
    while let Some((headline, after)) = rest.split_first() {
        rest = after;
        let is_given_up =
            headline.status.is_none() && Status::of_group(&headline.title) == Some(Status::Dropped);
        if headline.is_shelved || is_given_up {
            import.skip(headline.line, format!("`{}`, and all under it", one_line(&headline.title, 60)));
            rest = &rest[rest.iter().take_while(|next| next.level > headline.level).count()..];
            continue;
        }
        if headline.status.is_none() {
            if after.first().is_none_or(|next| next.level <= headline.level) {
                import.skip(headline.line, "a headline with no keyword such as TODO");
            }
            continue;
        }
        let (children, after) =
            rest.split_at(rest.iter().take_while(|next| next.level > headline.level).count());
        rest = after;
        let mut goal = NewGoal { title: headline.title.clone(), ..NewGoal::default() };
        let mut body = headline.body.clone();
        for child in children.iter().filter(|child| child.status != Some(Status::Dropped)) {
            if let Some(status) = child.status {
                goal.tasks.push(Task { text: child.title.clone(), done: status == Status::Done });
            }
            if child.status.is_none() || child.body.iter().any(|line| !line.trim().is_empty()) {
                body.extend(["", &child.title]);
                body.extend(&child.body);
            }
        }
        detail::add(&mut goal, &rows(&body.join("\n"), 0), Holder::Heading);
        import.file(goal, headline.status, Links::default(), headline.line);
    }
    Some(import)
}

/// The text with Markdown's headings in place of its headlines.
pub fn as_markdown(text: &str) -> String {
    let line = |line: &str| match stars(line) {
        Some((level, title)) => format!("{} {title}\n", "#".repeat(level.min(6))),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

fn headlines(text: &str) -> Vec<Headline<'_>> {
    let declared = declared_keywords(text);
    let mut headlines: Vec<Headline> = Vec::new();
    for (source, line) in text.lines().zip(1..) {
        if let Some((level, rest)) = stars(source) {
            let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
            let is_capitals = word.chars().all(|letter| letter.is_ascii_uppercase() || letter == '-');
            let usual = if is_capitals { Status::of_word(word) } else { None };
            let status = declared.get(word).copied().or(usual);
            let words = if status.is_some() { after } else { rest }.split_whitespace();
            let title = words.filter(|word| !is_markup(word)).collect::<Vec<_>>().join(" ");
            let is_shelved = title.starts_with("COMMENT ") || rest.contains(":ARCHIVE:");
            headlines.push(Headline { level, status, title, is_shelved, line, body: Vec::new() });
        } else if let Some(headline) = headlines.last_mut() {
            let word = source.split_whitespace().next().unwrap_or_default();
            if !is_markup(word) && !["CLOSED:", "CLOCK:"].contains(&word) {
                headline.body.push(source);
            }
        }
    }
    headlines
}

/// `#+TODO: TODO WAIT(w) | DONE KILLED`. With no bar, only the last one means done.
fn declared_keywords(text: &str) -> HashMap<&str, Status> {
    let mut keywords = HashMap::new();
    for (_, list) in
        text.lines().filter(|line| line.starts_with("#+")).filter_map(|line| line.split_once("TODO:"))
    {
        let (open, over) = list.split_once('|').or(list.trim_end().rsplit_once(' ')).unwrap_or((list, ""));
        for (words, status) in [(open, Status::Open), (over, Status::Done)] {
            for word in words.split_whitespace().filter_map(|word| word.split('(').next()) {
                let is_dropped = Status::of_word(word) == Some(Status::Dropped);
                keywords.insert(word, if is_dropped { Status::Dropped } else { status });
            }
        }
    }
    keywords
}

fn stars(line: &str) -> Option<(usize, &str)> {
    let rest = line.trim_start_matches('*');
    let level = line.len() - rest.len();
    (level > 0 && rest.starts_with(' ')).then(|| (level, rest.trim()))
}

/// A priority, a count of done children, tags, or a line of a drawer.
fn is_markup(word: &str) -> bool {
    let inner = word.strip_prefix('[').and_then(|word| word.strip_suffix(']'));
    inner.is_some_and(|inner| {
        inner.starts_with('#') || inner.contains(['/', '%']) && !inner.contains(char::is_alphabetic)
    }) || (word.len() > 2 && word.starts_with(':') && word.ends_with(':'))
}
