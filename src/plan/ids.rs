//! Goals' names: making them, checking them, and finding a goal by what a person types.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Goal;
use super::canonical::visible;
use super::lines::Line;
use super::problem::Problems;
use crate::error::{Error, Result};
use crate::id::GoalId;
use crate::text::{one_line, sha256, some_of, squeeze};

pub(super) const MEND: &str = "use letters, digits, `-`, `_` and single dots, as in `csv-export`";

/// The id of a goal that has no `id:`. It is safe as a file name and as part of a git ref.
pub fn slug(title: &str) -> GoalId {
    const LONGEST: usize = 60;
    let title: String = visible(title).to_lowercase().nfc().collect();
    // A mark belongs to its letter; on its own it is the tail of an emoji.
    let words =
        title.split(|letter| !is_letter(letter)).map(|word| word.trim_start_matches(is_combining_mark));
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    GoalId::from(match slug.len() {
        0 => format!("goal-{}", &sha256(squeeze(&title))[..8]),
        1..=LONGEST => slug,
        _ => format!(
            "{}-{}",
            slug[..slug.floor_char_boundary(LONGEST)].trim_end_matches('-'),
            &sha256(&slug)[..8]
        ),
    })
}

/// The id that glla writes for a new goal: `slug`, cut to its first telling words where that is too long to type.
pub fn short_id(title: &str) -> GoalId {
    const LONGEST_WHOLE: usize = 28;
    const LONGEST_CUT: usize = 24;
    const FILLERS: [&str; 20] = [
        "a", "an", "and", "as", "at", "be", "by", "for", "from", "in", "is", "it", "its", "of", "on", "so",
        "that", "the", "to", "with",
    ];
    let whole = slug(title);
    if whole.chars().count() <= LONGEST_WHOLE {
        return whole;
    }
    let mut words = whole.split('-').filter(|word| !FILLERS.contains(word));
    let mut id: String = words.next().unwrap_or("goal").chars().take(LONGEST_CUT).collect();
    for word in words {
        if id.chars().count() + word.chars().count() >= LONGEST_CUT {
            break;
        }
        id = format!("{id}-{word}");
    }
    id.into()
}

/// Finds a goal by its id, its position, its title, or a part that only one title has.
pub fn pick<'a>(goals: impl IntoIterator<Item = &'a Goal>, query: &str) -> Result<&'a Goal> {
    let goals: Vec<&Goal> = goals.into_iter().collect();
    let fold = |text: &str| squeeze(text).to_lowercase().nfc().collect::<String>();
    let wanted = fold(query);
    let position: Option<usize> = wanted.parse().ok();
    // A number that is out of range must not pick a title that happens to hold it.
    let is_part = |text: &str| position.is_none() && !wanted.is_empty() && fold(text).contains(&wanted);
    let tests: [&dyn Fn(&Goal) -> bool; 4] = [
        &|goal| fold(&goal.id) == wanted,
        &|goal| Some(goal.position) == position,
        &|goal| fold(&goal.title) == wanted || fold(&visible(&goal.title)) == wanted,
        &|goal| is_part(&goal.title) || is_part(&visible(&goal.title)) || is_part(&goal.id),
    ];
    let list = |goals: &[&Goal]| {
        some_of(&goals.iter().map(|goal| format!("{} ({})", goal.id, goal.position)).collect::<Vec<_>>())
    };
    let query = one_line(query, 60);
    for test in tests {
        let found: Vec<&Goal> = goals.iter().copied().filter(|goal| test(goal)).collect();
        match found[..] {
            [] => {}
            [goal] => return Ok(goal),
            _ => {
                let message = format!("`{query}` fits several goals: {}", list(&found));
                return Err(Error::usage(message).hint("give an id or a position"));
            }
        }
    }
    let hint = if goals.is_empty() {
        "there is none to choose from".into()
    } else {
        format!("choose from {}", list(&goals))
    };
    Err(Error::usage(format!("no goal fits `{query}`")).hint(hint))
}

pub fn is_id(id: &str) -> bool {
    check(id).is_ok()
}

pub(super) fn check(id: &str) -> Result<(), String> {
    const LONGEST: usize = 100;
    let is_safe = id.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && id.chars().all(|letter| is_letter(letter) || "-_.".contains(letter))
        && !(id.contains("..") || id.ends_with('.') || id.ends_with(".lock"));
    match is_safe {
        _ if id.len() > LONGEST => Err(format!("this id is longer than the limit of {LONGEST} bytes")),
        true => Ok(()),
        false => Err(format!("the id `{}` cannot name a file and a git ref", one_line(id, 60))),
    }
}

/// Maps each id to its goal, and reports equal ids and any `after` that can never be met.
/// `lines` holds each goal's own line and that of its `after`.
pub(super) fn index(
    goals: &[Goal],
    lines: &[(Line, Line)],
    problems: &mut Problems,
) -> HashMap<GoalId, usize> {
    let mut index = HashMap::with_capacity(goals.len());
    // Ids name files, and some file systems ignore case.
    let mut folded = HashMap::with_capacity(goals.len());
    for (at, goal) in goals.iter().enumerate() {
        index.entry(goal.id.clone()).or_insert(at);
        let first = *folded.entry(goal.id.to_lowercase()).or_insert(at);
        if first != at {
            let message =
                format!("the id `{}` is also that of the goal on line {}", goal.id, goals[first].line);
            problems.error(&lines[at].0, message, "reword one title, or give one goal its own `id:`");
        }
    }

    let mut visits = vec![Visit::Unseen; goals.len()];
    for start in 0..goals.len() {
        if visits[start] != Visit::Unseen {
            continue;
        }
        visits[start] = Visit::Open;
        let mut path = vec![(start, goals[start].after.iter())];
        while let Some((at, earlier)) = path.last_mut() {
            let at = *at;
            let Some(id) = earlier.next() else {
                visits[at] = Visit::Closed;
                path.pop();
                continue;
            };
            match index.get(id).map(|&next| (next, visits[next])) {
                None => {
                    let message = format!("`after` names `{}`, which is no goal's id", one_line(id, 60));
                    problems.error(
                        &lines[at].1,
                        message,
                        "use an id that `glla status --json` lists, or set one with `id:`",
                    );
                }
                Some((_, Visit::Open)) => {
                    let message = format!(
                        "`after` goes in a circle: `{}` waits for `{id}`, and so for itself",
                        goals[at].id
                    );
                    problems.error(&lines[at].1, message, "remove one `after` of the circle");
                }
                Some((next, Visit::Unseen)) => {
                    visits[next] = Visit::Open;
                    path.push((next, goals[next].after.iter()));
                }
                Some((_, Visit::Closed)) => {}
            }
        }
    }
    index
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unseen,
    Open,
    Closed,
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || (!letter.is_ascii() && is_combining_mark(letter))
}
