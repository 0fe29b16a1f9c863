//! The line between a command and the pi extension that started it: JSON out on stdout, answers in on stdin.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message<'a> {
    Text {
        text: &'a str,
    },
    Error {
        text: &'a str,
    },
    Confirm {
        question: &'a str,
        default: bool,
    },
    Select {
        question: &'a str,
        choices: &'a [String],
        default: usize,
    },
    Input {
        question: &'a str,
    },
    /// A long list to choose from: a name and a value for each row.
    Table {
        question: &'a str,
        rows: &'a [(String, String)],
        default: usize,
    },
    /// The command wants a draft, which the main conversation is to make.
    Draft {
        kind: &'a str,
        research: bool,
        request: &'a str,
        plan: Option<&'a Path>,
        starts: bool,
        /// The flag that says where the work is to start.
        place: Option<String>,
    },
}

// Not a variable of the environment, which the run and its checks would inherit.
static IS_OPEN: AtomicBool = AtomicBool::new(false);
static HAS_PERSON: AtomicBool = AtomicBool::new(false);

/// From now on, all that this process prints or asks goes to the extension. `pi -p` has no person.
pub fn open(has_person: bool) {
    IS_OPEN.store(true, Ordering::Relaxed);
    HAS_PERSON.store(has_person, Ordering::Relaxed);
}

pub fn has_person() -> bool {
    HAS_PERSON.load(Ordering::Relaxed)
}

pub fn is_open() -> bool {
    IS_OPEN.load(Ordering::Relaxed)
}

pub fn send(message: &Message) {
    writeln!(io::stdout().lock(), "{}", serde_json::to_string(message).unwrap_or_default()).ok();
}

/// `None` if the dialog was dismissed, or pi is gone.
pub fn ask<T: DeserializeOwned>(question: &Message) -> Option<T> {
    send(question);
    serde_json::from_str(&io::stdin().lines().next()?.ok()?).ok()
}

/// The same words, with the commands that they name as they are typed in pi.
pub fn with_slashes(words: &str) -> String {
    let mut parts = words.split("`glla ");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |words, command| words + "`" + &slashed(command))
}

/// What follows `glla` on a terminal, as it is typed in pi.
pub fn slashed(command: &str) -> String {
    let name = command.split([' ', '`']).next().unwrap_or_default();
    if super::OWN_COMMANDS.contains(&name) { format!("/{command}") } else { format!("/glla {command}") }
}
