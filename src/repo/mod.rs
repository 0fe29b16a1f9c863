//! All of git: the snapshot, history, commits, refs, rollback and the review checkout. Every call blocks.

mod about;
mod attributes;
mod checkout;
mod commits;
mod diff;
mod discover;
mod git;
mod history;
mod ignore;
mod merge;
mod objects;
mod overlay;
mod paths;
mod patience;
mod references;
mod reflog;
mod remote;
mod rollback;
mod snapshot;
mod submodules;
#[cfg(test)]
mod tests;
mod worktrees;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use checkout::{Checkout, Home, Keep, remove};
pub use commits::Content;
pub use history::{Change, Commit};
pub use merge::Merge;
pub use patience::{Patience, hurry};
pub use reflog::agents_mark;
pub use snapshot::{Dirty, How, Snapshot};

use crate::error::Result;
use git::{Git, Place};
use objects::{Library, Objects, Program};

/// One worktree of a repository. Clones share their handles.
#[derive(Debug, Clone)]
pub struct Repo {
    place: Place,
    /// What all worktrees share: objects, refs and settings.
    common_dir: PathBuf,
    /// Absent where git2 cannot be trusted with this repository.
    library: Option<Arc<Library>>,
    program: Program,
    signs: OnceLock<bool>,
    author: OnceLock<String>,
}

impl Repo {
    pub fn root(&self) -> &Path {
        &self.place.root
    }

    pub fn git_dir(&self) -> &Path {
        &self.place.git_dir
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// "a merge", "a rebase" and so on, if one is under way.
    pub fn operation(&self) -> Result<Option<&'static str>> {
        self.objects().operation()
    }

    /// Empty for the main worktree.
    pub fn worktree_name(&self) -> String {
        match self.git_dir().file_name() {
            Some(name) if self.git_dir() != self.common_dir => name.to_string_lossy().into_owned(),
            _ => String::new(),
        }
    }

    pub fn is_on_disk(&self) -> bool {
        self.root().is_dir() && self.git_dir().join("HEAD").exists()
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    fn objects(&self) -> &dyn Objects {
        match &self.library {
            // git2 cannot be told to disregard grafts, and they may appear at any time.
            Some(library) if !self.common_dir.join("info/grafts").exists() => library.as_ref(),
            _ => &self.program,
        }
    }

    fn git(&self, arguments: &[&str]) -> Git {
        self.place.git(arguments)
    }

    fn is_enabled(&self, setting: &str) -> Result<bool> {
        Ok(self.git(&["config", "--type=bool", "--default=false", setting]).line()? == "true")
    }
}
