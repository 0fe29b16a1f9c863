//! The project's files under `.glla/`, which are part of what a person confirms.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::{EVIDENCE_FOLDER, Project};
use crate::error::{Context, Error, Result};

const FOLDER: &str = ".glla";
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TermFiles(pub BTreeMap<String, Vec<u8>>);

impl TermFiles {
    pub fn read(project: &Project) -> Result<Self> {
        let mut terms = Self::default();
        terms.gather(project.root(), FOLDER, &project.state_dir)?;
        Ok(terms)
    }

    /// Whether a file at this path would be a term, or an editor's file of one.
    pub fn covers(path: &str) -> bool {
        path.starts_with(".glla/") && !Path::new(path).starts_with(EVIDENCE_FOLDER)
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(Vec::as_slice)
    }

    /// Whether the file at this path reads so, or is absent. Line ends do not count, since git may convert them.
    pub fn agree(&self, path: &str, bytes: Option<&[u8]>) -> bool {
        fn lines(bytes: Option<&[u8]>) -> Option<Vec<Vec<u8>>> {
            let lines = bytes?.split_inclusive(|byte| *byte == b'\n');
            Some(
                lines
                    .map(|line| {
                        line.strip_suffix(b"\r\n").map_or(line.to_vec(), |line| [line, b"\n"].concat())
                    })
                    .collect(),
            )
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
            let is_editors = name.starts_with(['.', '#']) || name.ends_with('~') || name == "4913";
            if is_editors || !Self::covers(&path) || entry.path() == state_dir {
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
