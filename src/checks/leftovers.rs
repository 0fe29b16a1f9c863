//! The files that commands add to the review checkout.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::plan::Globs;
use crate::repo::{self, Checkout};

/// A tool makes these again from the commit, and that takes long.
const TOOL_FOLDERS: [&str; 3] = ["target", "node_modules", ".venv"];
const ASIDE: &str = "aside";

/// What one goal's checks have built must not be what makes another goal's pass.
pub struct Leftovers<'a> {
    checkout: &'a Checkout,
    tracked: Vec<&'a str>,
    keep: Globs,
    at_first: BTreeSet<PathBuf>,
    aside: Vec<PathBuf>,
}

impl<'a> Leftovers<'a> {
    pub(super) fn from_now(checkout: &'a Checkout, tracked: Vec<&'a str>, keep: Globs) -> Self {
        let at_first = all_but(checkout.path(), tracked.iter().copied());
        Self { checkout, tracked, keep, at_first, aside: Vec::new() }
    }

    pub fn set_aside(&mut self) -> io::Result<()> {
        let mut new = all_but(self.checkout.path(), self.tracked.iter().copied());
        new.retain(|path| {
            !self.at_first.contains(path)
                && !TOOL_FOLDERS.iter().any(|folder| path.ends_with(folder))
                && !self.keep.matches(&path.to_string_lossy())
        });
        let folder = self.checkout.note(ASIDE);
        repo::remove(&folder)?;
        fs::create_dir(&folder)?;
        for path in new {
            fs::rename(self.checkout.path().join(&path), folder.join(self.aside.len().to_string()))?;
            self.aside.push(path);
        }
        Ok(())
    }

    /// The auditor may cite what the goal's own checks wrote.
    pub fn put_back(self) -> io::Result<()> {
        for (number, path) in self.aside.iter().enumerate() {
            let path = self.checkout.path().join(path);
            repo::remove(&path)?;
            fs::rename(self.checkout.note(ASIDE).join(number.to_string()), path)?;
        }
        Ok(())
    }
}

/// The topmost paths under `root` that are not among `others`, nor above one.
pub(super) fn all_but<'a>(root: &Path, others: impl Iterator<Item = &'a str>) -> BTreeSet<PathBuf> {
    let others: HashSet<&Path> = others.chain([".git"]).map(Path::new).collect();
    let above: HashSet<&Path> = others.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let mut paths = BTreeSet::new();
    for folder in &above {
        let items = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
        paths.extend(items.map(|item| folder.join(item.file_name())));
    }
    paths.retain(|path| !others.contains(path.as_path()) && !above.contains(path.as_path()));
    paths
}
