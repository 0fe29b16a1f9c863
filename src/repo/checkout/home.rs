//! The folder of one review checkout, and whose it is.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::file;
use crate::repo::{Repo, paths};

const LABEL: &str = "source";

pub struct Home {
    pub path: PathBuf,
    /// `None` if no run has used it since release 0.1.
    pub source: Option<Source>,
}

/// The worktree that a checkout was made for.
pub struct Source {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl Home {
    /// Those of every repository.
    pub fn all(cache_dir: &Path) -> Vec<Self> {
        let folders = fs::read_dir(cache_dir.join("checkouts")).into_iter().flatten().flatten();
        folders.map(|folder| Self { source: Source::read(&folder.path()), path: folder.path() }).collect()
    }

    pub(super) fn label(home: &Path, repo: &Repo) -> Result<()> {
        let label = [repo.root(), repo.git_dir(), repo.common_dir()].map(paths::bytes).join(&0);
        if fs::read(home.join(LABEL)).is_ok_and(|old| old == label) {
            return Ok(());
        }
        file::replace_unsynced(&home.join(LABEL), &label).cannot("label the review checkout")
    }
}

impl Source {
    pub fn is_gone(&self) -> bool {
        !self.root.exists() || !self.git_dir.exists()
    }

    fn read(home: &Path) -> Option<Self> {
        let label = fs::read(home.join(LABEL)).ok()?;
        let mut parts = label.split(|byte| *byte == 0).map(|part| paths::os(part).to_owned());
        Some(Self { root: parts.next()?, git_dir: parts.next()?, common_dir: parts.next()? })
    }
}
