//! What glla keeps outside the plan: removing what belongs to worktrees that are gone, and listing the rest.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::location::{LEDGER_REFS, ledger_refs};
use super::saved_work::{ATTEMPTS, DROPPED, SAVED, UNDONE};
use super::{Lock, Project};
use crate::error::{Context, Result};
use crate::repo::{self, Home, Repo};
use crate::{checks, config, text};

#[derive(Debug, Serialize)]
pub struct Leftover {
    pub kind: Kind,
    /// A folder, or what some refs start with.
    pub place: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Checkout,
    Attempt,
    Saved,
    Dropped,
}

/// Removes the review checkouts, exams and ledgers of this repository's worktrees that are gone.
pub fn sweep(repo: &Repo) -> Result<()> {
    // The refs are listed first, so that a worktree which is being made is not taken for one that is gone.
    let ledgers = repo.references(LEDGER_REFS)?;
    let names = repo.worktree_names().into_iter().chain([String::new()]);
    let living: Vec<String> = names.map(|name| ledger_refs(&name)).collect();
    for (name, _) in ledgers.iter().filter(|(name, _)| !living.iter().any(|prefix| name.starts_with(prefix)))
    {
        repo.delete_reference(name)?;
    }
    for Home { path, source } in homes()? {
        if let Some(source) =
            source.filter(|source| source.common_dir == repo.common_dir() && source.is_gone())
        {
            remove(&path)?;
            let key = text::key(source.git_dir.as_os_str().as_encoded_bytes());
            remove(&checks::checkouts_folder()?.join("reruns").join(&key))?;
            remove(&config::cache_dir()?.join("exams").join(&key))?;
        }
    }
    Ok(())
}

/// This repository's saved work and idle checkouts, and the checkouts of repositories that are gone.
pub fn list(repo: &Repo) -> Result<Vec<Leftover>> {
    let mut leftovers = Vec::new();
    for Home { path, source } in homes()? {
        let is_free = match &source {
            Some(source) if source.is_gone() => true,
            Some(source) => source.common_dir == repo.common_dir() && is_idle(&source.root, &path),
            None => true,
        };
        if is_free && let Some(place) = path.to_str() {
            leftovers.push(Leftover { kind: Kind::Checkout, place: place.to_owned(), bytes: size(&path) });
        }
    }
    for (kind, prefix) in
        [(Kind::Attempt, ATTEMPTS), (Kind::Saved, SAVED), (Kind::Saved, UNDONE), (Kind::Dropped, DROPPED)]
    {
        let references = repo.references(prefix)?;
        let mut groups: Vec<&str> =
            references.iter().filter_map(|(name, _)| name.get(..=name.rfind('/')?)).collect();
        groups.dedup();
        // In a submodule, the refs directly under the prefix belong to its superproject's attempts.
        for group in groups.into_iter().filter(|group| *group != ATTEMPTS) {
            leftovers.push(Leftover { kind, place: group.to_owned(), bytes: repo.size_kept_by(group)? });
        }
    }
    Ok(leftovers)
}

impl Leftover {
    pub fn free(&self, repo: &Repo) -> Result<()> {
        match self.kind {
            Kind::Checkout => remove(Path::new(&self.place)),
            Kind::Attempt | Kind::Saved | Kind::Dropped => repo.delete_references(&self.place),
        }
    }
}

impl Kind {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Checkout => "review checkout",
            Self::Attempt => "rolled-back work",
            Self::Saved => "saved files",
            Self::Dropped => "dropped run",
        }
    }
}

fn homes() -> Result<Vec<Home>> {
    let folder = checks::checkouts_folder()?;
    let folders: [PathBuf; 3] = [folder.join("reruns"), folder.join("trials"), folder];
    Ok(folders.iter().flat_map(|folder| Home::all(folder)).collect())
}

/// A live goal's checkout also records which git filters are trusted. A rerun empties its own.
fn is_idle(worktree: &Path, home: &Path) -> bool {
    let is_reruns = home.ancestors().nth(2).is_some_and(|folder| folder.ends_with("reruns"));
    !is_reruns
        && Project::open_at(worktree, None).is_ok_and(|project| {
            let mut records = project.record().into_iter().chain(project.neighbours.iter().cloned());
            !Lock::is_held(&project) && records.all(|record| record.live.is_empty())
        })
}

fn size(path: &Path) -> u64 {
    let Ok(found) = path.symlink_metadata() else { return 0 };
    let mut bytes = found.blocks() * 512;
    if found.is_dir() {
        bytes +=
            fs::read_dir(path).into_iter().flatten().flatten().map(|item| size(&item.path())).sum::<u64>();
    }
    bytes
}

fn remove(path: &Path) -> Result<()> {
    repo::remove(path).cannot(format_args!("remove {}", path.display()))
}
