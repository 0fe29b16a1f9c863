//! The todo.txt format: one item a line, with `x` before those that are done.

use super::Import;
use super::dependencies::{self, Links};
use super::objective;
use super::status::Status;

/// By its name, or since most of its lines start with one of its marks.
pub fn is_todo_txt(name: &str, text: &str) -> bool {
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let is_marked = |line: &&str| {
        let first = line.strip_prefix("x ").unwrap_or(line).split(' ').next().unwrap_or_default();
        is_priority(first) || is_date(first)
    };
    let has_marks = lines().any(|line| line.starts_with("x ") || is_marked(&line));
    let is_named = name.ends_with("todo.txt") || name.ends_with("done.txt");
    let has_list = lines().any(|line| line.starts_with(['-', '*', '#', '[']));
    (is_named && has_marks && !has_list) || 2 * lines().filter(is_marked).count() > lines().count()
}

pub fn read(text: &str) -> Import {
    let mut lines: Vec<(&str, usize)> =
        text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).collect();
    lines.sort_by_key(|(line, _)| line.split(' ').next().filter(|word| is_priority(word)).unwrap_or("(~)"));
    let mut import = Import::default();
    for (line, number) in lines {
        let (status, rest) =
            line.strip_prefix("x ").map_or((Status::Open, line), |rest| (Status::Done, rest));
        let mut words: Vec<&str> =
            rest.split_whitespace().skip_while(|word| is_priority(word) || is_date(word)).collect();
        // A tag inside the sentence is one of its words.
        let tags = words
            .split_off(words.iter().rposition(|word| !is_tag(word)).map_or(words.len(), |last| last + 1));
        let mut goal = objective::lenient(&words.join(" "));
        goal.context.extend((!tags.is_empty()).then(|| tags.join(" ")));
        let values =
            |key| tags.iter().filter_map(move |tag| tag.strip_prefix(key)).flat_map(dependencies::split);
        let links =
            Links { names: values("id:").collect(), needs: values("dep:").collect(), ..Links::default() };
        import.file(goal, Some(status), links, number);
    }
    import
}

fn is_priority(word: &str) -> bool {
    matches!(word.as_bytes(), [b'(', b'A'..=b'Z', b')'])
}

fn is_date(word: &str) -> bool {
    word.len() == 10 && word.parse::<jiff::civil::Date>().is_ok()
}

fn is_tag(word: &str) -> bool {
    let is_pair = |(key, value): (&str, &str)| {
        key.chars().all(char::is_alphabetic)
            && value.starts_with(char::is_alphanumeric)
            && !value.contains(':')
    };
    (word.len() > 1 && word.starts_with(['+', '@'])) || word.split_once(':').is_some_and(is_pair)
}
