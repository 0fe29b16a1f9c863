//! The fields and front-matter keys that a person writes, each with what it means.

use super::key::Key;
use super::{Kind, terms};

/// A field or a key, by its usual name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    pub name: &'static str,
    /// One or two sentences of Markdown.
    pub meaning: &'static str,
}

const FIELDS: &[(&str, &str)] = &[
    ("id", "The goal's stable name, which `after` and commands use. Without it, a slug of the title."),
    ("subtle failure mode", "How this could look done and not be. The reviewers look for it."),
    (
        "discriminator",
        "The observation that tells real success from that failure. It is the first criterion.",
    ),
    ("done when", "One criterion, or a nested list of them. The auditor must show evidence for each."),
    ("verify", "A command in backticks that must exit 0 on the claimed commit. It may repeat."),
    (
        "verify once",
        "Like `verify`, for a costly command: it is not run before the work, nor for later goals.",
    ),
    ("timeout", "How long each of this goal's commands may take, such as `90s` or `2h`."),
    (
        "protect",
        "Globs that the worker may not change, add to or delete. They stay in force once the goal is done.",
    ),
    ("may change", "Globs that this goal may change although a done goal protects them."),
    ("checkout", "`worktree` runs this goal's checks in the worktree instead of a clean checkout."),
    ("exam", "`no` waives the hidden tests that an examiner writes for this goal."),
    ("after", "Ids of the goals that must be done first."),
    ("measure", "A command that prints one number, which the loop tries to improve."),
    ("direction", "`min` or `max`: which way the measure should go."),
    ("samples", "How often the measure is run for each comparison, or `auto`."),
    ("min gain", "The least change in the measure that counts as a gain."),
    ("window", "How many iterations without a gain end the loop."),
    ("max", "The most iterations, or `none`."),
    ("time", "How long the loop may work, such as `30m`."),
    ("tokens", "How many tokens the loop may spend, such as `500k`."),
    ("cadence", "The least time between iterations."),
    ("branch", "`yes` makes the loop work on a scratch branch."),
    ("tasks", "Steps, free to edit at any time. A ticked task proves nothing."),
    ("todo", "Written by glla: the reviewers' open objections."),
    ("blocked", "Written by glla: why the goal waits for a person."),
    ("evidence", "Written by glla: a link to what the sign-off rests on."),
    ("readings", "Written by glla: the loop's progress."),
];

const KEYS: &[(&str, &str)] = &[
    ("checks", "Commands that must pass at every sign-off."),
    ("protect", "Globs that no worker may change."),
    ("setup", "Commands that prepare the clean checkout in which checks run."),
    ("share", "Ignored paths to link into the checkout in which checks run."),
    ("keep", "Globs of ignored paths that stay in that checkout from one commit to the next."),
    ("retire", "Ids of done goals whose checks and protections no longer apply."),
    ("checkout", "`worktree` runs all checks in the worktree instead of a clean checkout."),
];

/// The fields that a person may give a goal of this kind.
pub fn fields(kind: Kind) -> Vec<Entry> {
    let names = Key::all(kind).filter(|(_, key)| !key.is_written_by_glla());
    let mut entries: Vec<Entry> = names.filter_map(|(name, _)| field(name, kind)).collect();
    entries.dedup();
    entries
}

/// The field with this label, which may be another name for it.
pub fn field(label: &str, kind: Kind) -> Option<Entry> {
    let key = Key::of(label, kind)?;
    let is_usual =
        |(name, other): &(&str, Key)| if key == Key::LoopRule { *name == label } else { *other == key };
    Key::all(kind).find(is_usual).map(|(name, _)| entry(name, FIELDS))
}

pub fn front_matter_keys() -> Vec<Entry> {
    terms::key_names().map(|name| entry(name, KEYS)).collect()
}

fn entry(name: &'static str, meanings: &[(&str, &'static str)]) -> Entry {
    Entry {
        name,
        meaning: meanings.iter().find(|(known, _)| *known == name).map_or("", |(_, meaning)| meaning),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_and_key_that_the_reader_knows_is_explained() {
        let fields = Key::all(Kind::Loop).map(|(name, _)| field(name, Kind::Loop).unwrap());
        for entry in fields.chain(front_matter_keys()) {
            assert!(!entry.meaning.is_empty(), "`{}` has no meaning in the glossary", entry.name);
        }
    }
}
