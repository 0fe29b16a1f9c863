//! Finds the repository, and decides whether git2 may read it.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use git2::{Repository, RepositoryOpenFlags};

use super::git::{Git, Place};
use super::objects::{Library, Program};
use super::{Repo, paths};
use crate::error::{Context, Error, Result};

/// The settings that make a clone partial.
pub(super) const PARTIAL: &str = r"^(remote\..*\.promisor|extensions\.partialclone)$";

impl Repo {
    pub fn discover(folder: &Path) -> Result<Repo> {
        if which::which("git").is_err() {
            return Err(Error::surroundings("git is not installed").hint("install it and put it on PATH"));
        }
        let folder = real(folder)?;
        let ceilings = env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
        let ceilings = env::split_paths(&ceilings).filter(|ceiling| ceiling.is_absolute());
        let opened = Repository::open_ext(&folder, RepositoryOpenFlags::empty(), ceilings).ok();
        let found = opened.as_ref().and_then(|opened| {
            Some([opened.workdir()?, opened.path(), opened.commondir()].map(Path::to_owned))
        });
        let [root, git_dir, common_dir] = match found {
            Some(found) => found,
            None => [
                ask(&folder, "--show-toplevel")?,
                ask(&folder, "--git-dir")?,
                ask(&folder, "--git-common-dir")?,
            ],
        };
        let place = Place { root: real(&root)?, git_dir: real(&git_dir)? };
        if !folder.starts_with(&place.root) && !folder.starts_with(&place.git_dir) {
            let message = format!("git's core.worktree points away from here, to {}", place.root.display());
            return Err(Error::surroundings(message).hint("run `git config --unset core.worktree`"));
        }
        Ok(Repo {
            common_dir: real(&common_dir)?,
            library: opened.filter(is_readable).map(|opened| Arc::new(Library::new(opened, place.clone()))),
            program: Program::new(place.clone()),
            place,
            signs: OnceLock::new(),
            author: OnceLock::new(),
        })
    }

    /// The repository whose root is this folder of the worktree, if there is one.
    pub(super) fn nested(&self, path: &[u8]) -> Option<Repo> {
        let (folder, _) = paths::on_disk(self.root(), path).filter(|(_, metadata)| metadata.is_dir())?;
        Repo::discover(&folder).ok().filter(|nested| nested.root() == folder)
    }
}

/// git2 cannot fetch what a partial clone lacks, loads grafts as it opens, and is new to reftable.
fn is_readable(repository: &Repository) -> bool {
    let partial = || Ok::<_, git2::Error>(repository.config()?.entries(Some(PARTIAL))?.next().is_some());
    !repository.is_bare()
        && partial() == Ok(false)
        && !["reftable", "info/grafts"].iter().any(|name| repository.commondir().join(name).exists())
}

/// One path a call, since a path may hold a line break.
fn ask(folder: &Path, option: &str) -> Result<PathBuf> {
    let output = Git::new(folder, &["rev-parse", option]).bytes().map_err(|error| {
        if error.message.contains("not a git repository") {
            Error::surroundings(format!("{} is not in a git repository", folder.display()))
                .hint("run `git init` there, or go to your project")
        } else if error.message.contains("must be run in a work tree") {
            Error::surroundings(format!("{} is in a bare repository, which has no files", folder.display()))
                .hint("run glla in a clone or a worktree of it")
        } else {
            error
        }
    })?;
    Ok(folder.join(paths::os(output.strip_suffix(b"\n").unwrap_or(&output))))
}

fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().cannot(format_args!("open {}", path.display()))
}
