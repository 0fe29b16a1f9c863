//! One value in a settings file: its key, and where to point when it is wrong.

use std::fmt::Display;

use super::Source;
use super::names::{every_key, spelling};
use super::values::Read;
use crate::error::{Error, Result};
use crate::text::one_line;
use crate::yaml::{self, Node};

#[derive(Debug, Clone)]
pub struct Setting<'a> {
    pub source: &'a Source,
    /// `user` or `project`.
    pub origin: &'static str,
    /// The keys and list positions that lead here, as they are written.
    pub path: Vec<String>,
    pub node: &'a Node,
}

/// A file's document.
pub fn tree(source: &Source) -> Result<Node> {
    yaml::tree(&source.text).map_err(|fault| {
        let mend = if fault.is_limit() {
            "write the settings out plainly"
        } else if source.text.contains("```") {
            "remove the Markdown fence"
        } else {
            "indent with spaces, and put quotes around a value that holds `: ` or starts with a symbol"
        };
        Error::usage(format!("{}:{}: not valid YAML: {}", source.name, fault.line, fault.message)).hint(mend)
    })
}

impl<'a> Setting<'a> {
    /// The dotted key.
    pub fn key(&self) -> String {
        spelling(&self.path.join("."))
    }

    /// The last part of the key.
    pub fn name(&self) -> String {
        self.path.last().map(|last| spelling(last)).unwrap_or_default()
    }

    pub fn read<T>(&self, read: impl FnOnce(&'a Node) -> Read<T>) -> Result<T> {
        read(self.node).map_err(|fault| self.fault(fault))
    }

    /// The entries of this map, all of which must be `known`. An entry with no value is not set, and is left out.
    pub fn entries(&self, known: &[&str]) -> Result<Vec<Self>> {
        let entries = match self.node {
            Node::Map(entries) => &entries[..],
            Node::Null => &[],
            Node::Text(_) | Node::List(_) => {
                let hint = format!("write lines such as `{}: ...`, with a space after the colon", known[0]);
                return Err(self.fault("expected keys and values").hint(hint));
            }
        };
        let mut found: Vec<Self> = Vec::new();
        for (key, node) in entries {
            let entry = self.inner(key, node);
            if !known.contains(&&*entry.name()) {
                let hint = advice(key, known);
                return Err(entry
                    .error(format!("unknown key `{}`", one_line(&entry.path.join("."), 80)))
                    .hint(hint));
            }
            if found.iter().any(|earlier| earlier.name() == entry.name()) {
                return Err(entry.fault("it is given twice").hint("keep one"));
            }
            found.push(entry);
        }
        found.retain(|entry| *entry.node != Node::Null);
        Ok(found)
    }

    pub fn inner(&self, step: impl Display, node: &'a Node) -> Self {
        Self { path: [&self.path[..], &[step.to_string()]].concat(), node, ..*self }
    }

    /// An error about this setting's value.
    pub fn fault(&self, message: impl Display) -> Error {
        match self.path[..] {
            [] => self.error(message),
            _ => self.error(format!("`{}`: {message}", self.key())),
        }
    }

    fn error(&self, message: impl Display) -> Error {
        // A key that a merge brought in is not written here, so the nearest one around it stands for it.
        let mut around = (1..=self.path.len()).rev();
        let place = around.find_map(|length| yaml::locate(&self.source.text, &self.path[..length]));
        match (&*self.source.name, place.map_or(1, |(line, _)| line)) {
            ("", _) => Error::usage(message.to_string()),
            (name, line) => Error::usage(format!("{name}:{line}: {message}")),
        }
    }
}

/// What to write in place of `key`, given the keys that may stand there.
fn advice(key: &str, known: &[&str]) -> String {
    let key = one_line(&spelling(key), 60);
    let elsewhere = every_key().into_iter().find(|name| *name == key || name.ends_with(&format!(".{key}")));
    match (elsewhere, similar::get_close_matches(&*key, known, 1, 0.6).first()) {
        (Some(name), _) => match name.rsplit_once('.') {
            Some((parent, last)) => {
                format!("write `{last}:` indented under `{}:`", parent.replace('.', ":` and `"))
            }
            None => format!("write `{name}:` with no indent"),
        },
        (None, Some(near)) => format!("did you mean `{near}`?"),
        (None, None) => format!("the keys here are {}", known.join(", ")),
    }
}
