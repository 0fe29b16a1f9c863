//! The project's files under `.glla/`, which are part of what a person confirms.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::paths::{EVIDENCE_FOLDER, PLANS_FOLDER};
use crate::config::{self, PROJECT_FILE, Source};
use crate::error::{Context, Error, Result};
use crate::plan::Terms;

const FOLDER: &str = ".glla";
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TermFiles(pub BTreeMap<String, Vec<u8>>);

impl TermFiles {
    pub fn read(root: &Path, state_dir: &Path) -> Result<Self> {
        let mut terms = Self::default();
        terms.gather(root, FOLDER, state_dir)?;
        Ok(terms)
    }

    /// Whether a file at this path would be a term, or an editor's file of one.
    pub fn covers(path: &str) -> bool {
        path.starts_with(".glla/")
            && ![EVIDENCE_FOLDER, PLANS_FOLDER].iter().any(|folder| Path::new(path).starts_with(folder))
    }

    /// Whether this path under `.glla/` is named as editors name their swap and backup files. Those are no terms.
    pub fn is_editors_file(path: &str) -> bool {
        let mut names = path.split('/').skip(1);
        names.any(|name| name.starts_with(['.', '#']) || name.ends_with('~') || name == "4913")
    }

    /// A plan's front matter, with the defaults of the project's settings. Whoever loads those reports their faults.
    pub fn complete(&self, front_matter: &Terms) -> Terms {
        let source = self.get(PROJECT_FILE).map(|bytes| Source::from_bytes(PROJECT_FILE, bytes.to_vec()));
        let defaults = source.and_then(|source| config::plan_defaults(&source.ok()?).ok());
        front_matter.clone().with_defaults(&defaults.unwrap_or_default())
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(Vec::as_slice)
    }

    /// Whether the file at this path reads so, or is absent. Line ends do not count, since git may convert them.
    pub fn agree(&self, path: &str, bytes: Option<&[u8]>) -> bool {
        fn lines(bytes: Option<&[u8]>) -> Option<Vec<u8>> {
            let lines = bytes?.split_inclusive(|byte| *byte == b'\n');
            let lines = lines.map(|line| match line.strip_suffix(b"\r\n") {
                Some(words) => [words, b"\n"].concat(),
                None => line.to_vec(),
            });
            Some(lines.flatten().collect())
        }
        lines(self.get(path)) == lines(bytes)
    }

    /// The paths that were added, changed or removed.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let paths: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
        paths.into_iter().filter(|path| !self.agree(path, other.get(path))).cloned().collect()
    }

    fn gather(&mut self, root: &Path, folder: &str, state_dir: &Path) -> Result<()> {
        let Ok(entries) = fs::read_dir(root.join(folder)) else { return Ok(()) };
        for entry in entries.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = format!("{folder}/{name}");
            if Self::is_editors_file(&path) || !Self::covers(&path) || entry.path() == state_dir {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.gather(root, &path, state_dir)?;
                continue;
            }
            match fs::metadata(entry.path()) {
                Ok(file) if file.len() > MAX_FILE_BYTES => {
                    return Err(Error::usage(format!("{path} is over the limit of 1 MiB"))
                        .hint("keep only settings, agents and prompts under .glla/"));
                }
                Ok(file) if file.is_file() => {
                    let bytes = fs::read(entry.path()).cannot(format_args!("read {path}"))?;
                    self.0.insert(path, bytes);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_carriage_return_counts_unless_it_ends_a_line() {
        let terms = TermFiles([("check".to_owned(), b"exit 1\nend".to_vec())].into());
        assert!(terms.agree("check", Some(b"exit 1\r\nend")));
        for other in ["ex\rit 1\nend", "exit 1\r\r\nend", "exit 1\nend\r"] {
            assert!(!terms.agree("check", Some(other.as_bytes())), "{other:?}");
        }
    }
}
