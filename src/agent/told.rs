//! What a kept conversation has been told, so that a prompt carries only what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::{Environment, Value};
use serde::{Deserialize, Serialize};

use crate::text;

const FILE_HEADER: &str = "diff --git ";

/// It holds only hashes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// The last version of each named part.
    parts: BTreeMap<String, String>,
    entries: BTreeSet<String>,
}

impl Told {
    /// Lends the record to `render`, whose templates get `changed`, `unsent` and `unsent_files`.
    pub(super) fn lend<T>(
        &mut self,
        templates: &Environment<'static>,
        render: impl FnOnce(&Environment<'static>) -> T,
    ) -> T {
        let shared = Arc::new(Mutex::new(std::mem::take(self)));
        let mut templates = templates.clone();
        let told = shared.clone();
        templates.add_function("changed", move |name: String, part: Option<Value>| {
            lock(&told).has_changed(&name, &part.map(|part| part.to_string()).unwrap_or_default())
        });
        let told = shared.clone();
        templates.add_filter("unsent", move |entries: Vec<String>| lock(&told).unsent(entries));
        let told = shared.clone();
        templates.add_filter("unsent_files", move |diff: String| lock(&told).unsent_files(&diff));
        let rendered = render(&templates);
        *self = std::mem::take(&mut lock(&shared));
        rendered
    }

    fn has_changed(&mut self, name: &str, part: &str) -> bool {
        let version = text::key(part);
        self.parts.insert(text::key(name), version.clone()) != Some(version)
    }

    fn unsent(&mut self, mut entries: Vec<String>) -> Vec<String> {
        entries.retain(|entry| self.entries.insert(text::key(entry)));
        entries
    }

    /// The diff, with only the header of each file whose change was shown before.
    fn unsent_files(&mut self, diff: &str) -> String {
        let lines: Vec<&str> = diff.split_inclusive('\n').collect();
        let mut shown = String::new();
        for file in lines.chunk_by(|_, next| !next.starts_with(FILE_HEADER)) {
            let (header, whole) = (file[0], file.concat());
            if !header.starts_with(FILE_HEADER) || self.has_changed(header, &whole) {
                shown += &whole;
            } else {
                shown += &format!("{header}[As in the last diff that you were shown.]\n");
            }
        }
        shown
    }
}

fn lock(told: &Mutex<Told>) -> MutexGuard<'_, Told> {
    told.lock().unwrap_or_else(PoisonError::into_inner)
}
