//! Replaces this machine's folders with names that mean the same on any other.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct Paths {
    /// Longest first, since the worktree is often inside the home folder.
    replacements: Vec<(String, String)>,
}

impl Paths {
    pub fn add(&mut self, path: &Path, with: &str) {
        let given: PathBuf = path.components().collect();
        if !given.is_absolute() {
            return;
        }
        // Programs print either the path that they were given or the one without links.
        for path in [given.canonicalize().ok(), Some(given)].into_iter().flatten() {
            let path = path.to_string_lossy().into_owned();
            if path != "/" && !self.replacements.iter().any(|(known, _)| *known == path) {
                self.replacements.push((path, with.to_owned()));
            }
        }
        self.replacements.sort_by_key(|(path, _)| Reverse(path.len()));
    }

    pub fn replace(&self, text: String) -> String {
        self.replacements.iter().fold(text, |text, (path, with)| replace_whole(&text, path, with))
    }
}

fn replace_whole(text: &str, path: &str, with: &str) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for (at, _) in text.match_indices(path) {
        let before = &text[..at];
        let after = &text[at + path.len()..];
        let is_closing_tag = before.ends_with('<') && after.starts_with('>');
        if starts_a_path(before) && ends_a_name(after) && !is_closing_tag {
            replaced.push_str(&text[done..at]);
            replaced.push_str(with);
            done = at + path.len();
        }
    }
    replaced + &text[done..]
}

fn starts_a_path(before: &str) -> bool {
    match before.as_bytes() {
        // A compiler's `-I/path`, and a path after an escaped line break.
        [.., b' ', b'-', b'A'..=b'Z'] | [.., b'\\', b'n' | b't'] => true,
        _ => !before.ends_with(|letter| is_in_a_name(letter) || ".~})".contains(letter)),
    }
}

fn ends_a_name(after: &str) -> bool {
    // A full stop ends a sentence, unless more of the name follows.
    !after.strip_prefix('.').unwrap_or(after).starts_with(is_in_a_name)
}

fn is_in_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}
