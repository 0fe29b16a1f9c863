//! Making and removing linked worktrees, with their submodules and shared paths.

use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::share;
use super::git::Git;
use super::objects::Entries;
use super::{Repo, paths, remove};
use crate::error::{Context, Result};
use crate::id::CommitId;

impl Repo {
    /// The linked worktrees that git knows, by the names that [`Repo::worktree_name`] gives.
    pub fn worktree_names(&self) -> Vec<String> {
        let folders = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        folders.map(|folder| folder.file_name().to_string_lossy().into_owned()).collect()
    }

    /// Where the worktree of this name is now, if it is on this branch. `git worktree move` keeps its name.
    pub fn find_worktree(&self, name: &str, branch: &str) -> Option<PathBuf> {
        let folder = self.common_dir.join("worktrees").join(name);
        if fs::read_to_string(folder.join("HEAD")).ok()?.trim_end() != format!("ref: refs/heads/{branch}") {
            return None;
        }
        Some(folder.join(recorded_link(&folder)?).canonicalize().ok()?.parent()?.to_owned())
    }

    /// Makes the branch at this commit, and checks it out there with the submodules that this worktree has.
    pub fn add_worktree(&self, path: &Path, branch: &str, commit: &CommitId) -> Result<Repo> {
        // With GIT_DIR set, the git that fills the new worktree could be led back to this one.
        let add = Git::new(self.root(), &["worktree", "add", "--quiet", "--no-track", "-b", branch]);
        add.args([path.as_os_str(), commit.as_str().as_ref()]).bytes()?;
        let added = Repo::discover(path)?;
        added.clone_submodules(self, commit)?;
        Ok(added)
    }

    /// Removes the worktree with all that is in it, and its branch. Doing it twice is harmless.
    pub fn remove_worktree(&self, path: &Path, branch: &str) -> Result<()> {
        remove(path).cannot(format_args!("remove {}", path.display()))?;
        // Pruning would also forget other worktrees, such as one on a disk that is not mounted.
        for name in self.worktree_names() {
            let folder = self.common_dir.join("worktrees").join(name);
            let file = recorded_link(&folder).unwrap_or_default();
            if file == path.join(".git") || (file.is_relative() && folder.file_name() == path.file_name()) {
                remove(&folder).cannot(format_args!("remove {}", folder.display()))?;
            }
        }
        if self.reference(&format!("refs/heads/{branch}"))?.is_some() {
            Git::new(self.root(), &["branch", "--quiet", "--delete", "--force", branch]).bytes()?;
        }
        Ok(())
    }

    /// Links these ignored paths of `source` into this worktree.
    pub fn link_shared(&self, source: &Repo, shared: &[String]) -> Result<()> {
        let tracked: Entries = self.objects().entries("HEAD")?.into_iter().collect();
        for path in share::checked(source, &tracked, shared)? {
            let (mut links, target) = (vec![path.clone()], source.root().join(&path));
            // A rule such as `data/` ignores a folder and not a link, which the worker would then commit.
            if target.is_dir() && !self.root().join(&path).is_symlink() && !self.is_ignored(&path)? {
                let items = fs::read_dir(&target).cannot(format_args!("list {path}"))?.flatten();
                links = items.map(|item| format!("{path}/{}", item.file_name().display())).collect();
            }
            share::link(source.root(), self.root(), &links)?;
        }
        Ok(())
    }

    /// Moves in what another worktree has added to the shared folders that it had as a link for each item.
    pub fn take_in_shared(&self, other: &Repo, shared: &[String]) -> Result<()> {
        for path in shared.iter().filter(|path| self.root().join(path).is_dir()) {
            for item in fs::read_dir(other.root().join(path)).into_iter().flatten().flatten() {
                let (from, to) = (item.path(), self.root().join(path).join(item.file_name()));
                if !from.is_symlink() && to.symlink_metadata().is_err() {
                    fs::rename(&from, &to).cannot(format_args!(
                        "move {} to {}",
                        from.display(),
                        to.display()
                    ))?;
                }
            }
        }
        Ok(())
    }

    /// Whether the folder is a linked worktree of some other repository, such as the one that this was copied from.
    pub fn is_anothers_worktree(&self, folder: &Path) -> bool {
        let link = fs::read(folder.join(".git")).unwrap_or_default();
        let Some(git_dir) = link.trim_ascii_end().strip_prefix(b"gitdir: ") else { return false };
        folder
            .join(paths::os(git_dir))
            .canonicalize()
            .is_ok_and(|git_dir| !git_dir.starts_with(&self.common_dir))
    }

    /// Copies what was committed or saved in another worktree's submodules into this one's, under refs of this prefix.
    pub fn fetch_submodules(&self, other: &Repo, prefix: &str) -> Result<()> {
        for (path, _) in other.objects().entries("HEAD")?.iter().filter(|(_, entry)| entry.is_submodule()) {
            let (Some(ours), Some(theirs)) = (self.nested(path), other.nested(path)) else { continue };
            let saved = theirs.references("refs/glla/")?.into_iter().map(|(_, id)| CommitId::from(id));
            for commit in saved.chain(theirs.head()?) {
                if ours.commit(&commit)?.is_none() {
                    let fetch =
                        ours.git(&["-c", "protocol.file.allow=always", "fetch", "--quiet", "--no-tags"]);
                    fetch.args([theirs.root()]).args([format!("{commit}:{prefix}{commit}")]).bytes()?;
                }
            }
            ours.fetch_submodules(&theirs, prefix)?;
        }
        Ok(())
    }

    /// From `source`'s own copies, which needs no network.
    fn clone_submodules(&self, source: &Repo, commit: &str) -> Result<()> {
        for (path, entry) in self.objects().entries(commit)?.iter().filter(|(_, entry)| entry.is_submodule())
        {
            let Some(original) = source.nested(path) else { continue };
            let folder = self.root().join(paths::os(path));
            let clone = Git::new(self.root(), &["clone", "--quiet", "--no-checkout", "--"]);
            clone.args([original.root(), &folder]).bytes()?;
            let copy = Repo::discover(&folder)?;
            copy.git(&["checkout", "--quiet", "--detach", &entry.id]).bytes()?;
            copy.clone_submodules(&original, &entry.id)?;
        }
        Ok(())
    }
}

/// Where git's folder for a worktree says that the worktree's `.git` file is. It may be relative to that folder.
fn recorded_link(folder: &Path) -> Option<PathBuf> {
    Some(paths::os(fs::read(folder.join("gitdir")).ok()?.trim_ascii_end()).to_owned())
}
