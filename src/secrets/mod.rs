//! Keeps secrets, and this machine's paths, out of what glla commits, reports and sends.

mod escapes;
mod files;
mod looks;
mod paths;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fmt};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use files::is_secret_file;
use paths::Paths;
use values::Known;

const MASK: &str = "[masked]";

#[derive(Clone, Default)]
pub struct Secrets {
    known: Vec<Known>,
    /// Its patterns are the values of `known`, in order.
    searcher: OnceLock<AhoCorasick>,
    paths: Paths,
}

/// A known secret, by where it is kept. Those from one `Secrets` are equal if they are the same secret.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Found {
    /// `API_KEY`, `API_KEY in backend/.env` or `.git-credentials`.
    pub name: String,
    /// Tells apart the secrets that share a name.
    number: usize,
}

impl Secrets {
    pub fn of_environment(worktree: &Path) -> Self {
        let mut secrets = Self::default().replacing_path(worktree, ".");
        for (name, value) in env::vars_os() {
            values::add_variable(&mut secrets.known, &name.to_string_lossy(), &value.to_string_lossy());
        }

        match env::home_dir() {
            Some(home) => secrets.replacing_path(&home, "~"),
            None => secrets,
        }
    }

    /// Also with the secrets in `files`, whose paths start at the worktree.
    pub fn with_files(mut self, worktree: &Path, files: &[String]) -> Self {
        for file in files {
            if let Some(text) = files::read(&worktree.join(file)) {
                values::add_file(&mut self.known, file, &text);
            }
        }
        self.searcher.take();
        self
    }

    /// Without the values that are part of these names, as `postgres` may be both a password and a word of an id.
    pub fn sparing<'a>(mut self, names: impl Iterator<Item = &'a str> + Clone) -> Self {
        self.known.retain(|known| !names.clone().any(|name| name.contains(&known.value)));
        self.searcher.take();
        self
    }

    /// Also with the values that `earlier` knew.
    pub fn with_those_of(mut self, earlier: &Self) -> Self {
        let values: HashSet<String> = self.known.iter().map(|known| known.value.clone()).collect();
        self.known.extend(earlier.known.iter().filter(|known| !values.contains(&known.value)).cloned());
        self.searcher.take();
        self
    }

    pub fn replacing_path(mut self, path: &Path, with: &str) -> Self {
        self.paths.add(path, with);
        self
    }

    /// Call it before the text is cut: a part of a secret is not recognised.
    pub fn mask(&self, text: &str) -> String {
        let masked = self.paths.replace(self.mask_once(text));
        // A replacement can end a word, and so lay bare a token that was joined to it.
        if masked == text { masked } else { self.paths.replace(self.mask_once(&masked)) }
    }

    /// Masks every text in a value. A secret that is also the name of a variant, such as `auditor`, stays as that name.
    pub fn mask_data<T: Serialize + DeserializeOwned + Clone>(&self, data: &T) -> T {
        let masked = |is_spared: fn(&str) -> bool| {
            let mut value = serde_json::to_value(data).ok()?;
            self.mask_strings(&mut value, is_spared);
            serde_json::from_value(value).ok()
        };
        let could_be_name =
            |text: &str| text.chars().all(|letter| letter.is_ascii_lowercase() || "_-".contains(letter));
        masked(|_| false).or_else(|| masked(could_be_name)).unwrap_or_else(|| data.clone())
    }

    fn mask_strings(&self, value: &mut Value, is_spared: fn(&str) -> bool) {
        match value {
            Value::String(text) if !is_spared(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_strings(item, is_spared)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.mask_strings(member, is_spared))
            }
            Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Whether `find` could find anything.
    pub fn knows_any(&self) -> bool {
        self.known.iter().any(|known| known.is_certain)
    }

    /// The known secrets in a file's content that cannot be there by chance. Each is listed once, in order.
    pub fn find(&self, bytes: &[u8]) -> Vec<Found> {
        if !self.knows_any() {
            return Vec::new();
        }
        let text = files::decode(bytes);
        let mut found = BTreeSet::new();
        for text in [text.as_bytes(), &escapes::undo(text.as_bytes())] {
            for hit in self.searcher().find_overlapping_iter(text) {
                let known = &self.known[hit.pattern()];
                if known.is_certain {
                    found.insert(&known.source);
                }
            }
        }
        found.into_iter().cloned().collect()
    }

    fn mask_once(&self, text: &str) -> String {
        let mut spans = self.known_spans(text.as_bytes());
        spans.extend(shapes::spans(text));
        spans.sort_by_key(|span| span.start);
        let mut masked = Vec::with_capacity(text.len());
        let mut done = 0;
        for span in spans {
            // Secrets that overlap share one mask, so that no part of either shows.
            if span.start >= done {
                masked.extend(&text.as_bytes()[done..span.start]);
                masked.extend(MASK.as_bytes());
            }
            done = done.max(span.end);
        }
        masked.extend(&text.as_bytes()[done..]);
        String::from_utf8_lossy(&masked).into_owned()
    }

    fn known_spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        if self.known.is_empty() {
            return Vec::new();
        }
        let mut spans: Vec<_> = self.searcher().find_overlapping_iter(text).map(|hit| hit.range()).collect();
        let plain = escapes::undo(text);
        if plain.len() < text.len() && self.searcher().is_match(&*plain) {
            let origins = escapes::origins(text);
            for hit in self.searcher().find_overlapping_iter(&*plain) {
                spans.push(origins[hit.start()].start..origins[hit.end() - 1].end);
            }
        }
        spans
    }

    fn searcher(&self) -> &AhoCorasick {
        self.searcher.get_or_init(|| {
            // The kind that is quickest to build, since most texts are short.
            AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(self.known.iter().map(|known| &known.value))
                .expect("it takes gigabytes of secrets to fail")
        })
    }
}

/// Shows no value.
impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Secrets").finish_non_exhaustive()
    }
}
