//! Makes commits: glla's bookkeeping, and those in the user's name.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::objects::{EXECUTABLE, Edits, Entry, FILE, LINK, MANY_PATHS};
use super::{Repo, paths};
use crate::error::{Error, Result};
use crate::id::CommitId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    File(Vec<u8>),
    Program(Vec<u8>),
    Link(PathBuf),
}

impl Repo {
    pub fn require_identity(&self) -> Result<()> {
        for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            self.git(&["var", role]).bytes().map_err(|error| match error.message.contains("identity unknown") {
                true => Error::surroundings("git has no identity to commit with")
                    .hint("set one with `git config --global user.name NAME` and `git config --global user.email ADDRESS`"),
                false => error,
            })?;
        }
        Ok(())
    }

    /// A bookkeeping commit, unfiltered and unsigned, of these files and the other ones of the commit `over`.
    pub fn keep(
        &self,
        over: Option<&str>,
        files: &[(String, Vec<u8>)],
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut edits = Edits::new();
        for (path, bytes) in files {
            edits.insert(
                committable(path)?,
                Some(Entry { mode: FILE, id: self.objects().write_blob(bytes)? }),
            );
        }
        self.objects().write_commit(&self.objects().write_tree(over, &edits)?, parents, &tidy(message))
    }

    /// A commit on `parent` that changes only these paths (`None` deletes), with the user's identity, signing
    /// and filters. It touches neither the index nor the branch. With no files, it is an empty commit.
    pub fn make_commit(
        &self,
        parent: Option<&str>,
        files: &[(String, Option<Content>)],
        message: &str,
    ) -> Result<CommitId> {
        let tree = self.objects().write_tree(parent, &self.store(parent, files)?)?;
        self.commit_tree(&tree, parent.as_slice(), message)
    }

    /// Makes these index entries follow HEAD.
    pub fn sync_index(&self, paths: &[String]) -> Result<()> {
        if paths.len() >= MANY_PATHS {
            // `git reset` would hold each file against each path.
            let (head, mut records) = (self.existing_commit("HEAD")?.id, String::new());
            for (path, entry) in paths.iter().zip(self.entries_at(&head, paths)?) {
                let Entry { mode, id } =
                    entry.unwrap_or_else(|| Entry { mode: 0, id: "0".repeat(head.len()) });
                records += &format!("{mode:o} {id}\t{path}\0");
            }
            self.git(&["update-index", "-z", "--index-info"]).input(records).bytes()?;
        } else if !paths.is_empty() {
            // With no path, git would reset the whole index.
            let reset = self.git(&["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"]);
            reset.paths(paths).bytes()?;
        }
        Ok(())
    }

    /// Makes these files, and their index entries, as HEAD has them.
    pub fn restore_files(&self, paths: &[String]) -> Result<()> {
        if !paths.is_empty() {
            let restore = self.git(&[
                "restore",
                "--source=HEAD",
                "--staged",
                "--worktree",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ]);
            restore.paths(paths).bytes()?;
        }
        Ok(())
    }

    /// Commits these paths as they are on disk, with whatever is staged, for a person who said yes.
    pub fn commit_paths(&self, paths: &[String], message: &str) -> Result<()> {
        self.git(&["update-index", "--add", "--remove", "-z", "--stdin"]).paths(paths).bytes()?;
        self.git(&["commit", "--quiet", "--file=-"]).input(tidy(message)).without_terminal().bytes().map(drop)
    }

    /// Stores the files' content. One that is executable in `tree` stays so.
    pub(super) fn store(&self, tree: Option<&str>, files: &[(String, Option<Content>)]) -> Result<Edits> {
        let objects = self.objects();
        let mut edits = Edits::new();
        let names = files
            .iter()
            .map(|(name, _)| committable(name).map(|_| name.clone()))
            .collect::<Result<Vec<_>>>()?;
        let olds = match tree {
            Some(tree) => self.entries_at(tree, &names)?,
            None => vec![None; names.len()],
        };
        for ((name, content), old) in files.iter().zip(olds) {
            let path = committable(name)?;
            let entry = match content {
                Some(Content::File(bytes)) => {
                    let mode = old.map(|old| old.mode).filter(|mode| *mode == EXECUTABLE).unwrap_or(FILE);
                    Some(Entry { mode, id: objects.write_filtered(name, bytes)? })
                }
                Some(Content::Program(bytes)) => {
                    Some(Entry { mode: EXECUTABLE, id: objects.write_filtered(name, bytes)? })
                }
                Some(Content::Link(target)) => {
                    Some(Entry { mode: LINK, id: objects.write_blob(paths::bytes(target))? })
                }
                None => None,
            };
            edits.insert(path, entry);
        }
        Ok(edits)
    }

    pub(super) fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<CommitId> {
        let mut git = self.git(&["-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree]);
        if self.signs()? {
            git = git.args(["--gpg-sign"]).without_terminal();
        }
        git.args(parents.iter().flat_map(|parent| ["-p", parent]))
            .input(tidy(message))
            .line()
            .map(CommitId::from)
    }

    /// `commit-tree` does not read this setting itself.
    fn signs(&self) -> Result<bool> {
        match self.signs.get() {
            Some(signs) => Ok(*signs),
            None => self.is_enabled("commit.gpgSign").map(|signs| *self.signs.get_or_init(|| signs)),
        }
    }
}

pub(super) fn tidy(message: &str) -> String {
    format!("{}\n", message.replace('\0', "").trim())
}

fn committable(path: &str) -> Result<Vec<u8>> {
    match paths::is_plain(path) {
        true => Ok(path.into()),
        false => Err(Error::usage(format!("{path:?} is not a path inside the repository"))),
    }
}
