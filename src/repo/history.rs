//! Reads commits and their files.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::objects::{Entries, Entry, FOLDER, LINK, MANY_PATHS};
use super::{Repo, paths};
use crate::error::{Error, Result};
use crate::id::{CommitId, TreeId};
use crate::text;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    pub tree: TreeId,
    pub time: Timestamp,
    /// `Name <address> seconds`, which a rebase keeps.
    pub author: String,
    pub subject: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    /// The new mode and id; `None` when the path was deleted.
    pub blob: Option<String>,
    pub added: bool,
}

impl Change {
    /// `None` for a deleted file or a submodule.
    pub fn blob_id(&self) -> Option<&str> {
        let (mode, id) = self.blob.as_ref()?.split_once(' ')?;
        Entry::parse(mode, id)?.is_blob().then_some(id)
    }

    pub fn is_link(&self) -> bool {
        self.blob.as_ref().is_some_and(|blob| blob.starts_with(&format!("{LINK:o} ")))
    }
}

impl Commit {
    /// The value of every `Key: value` line, wherever it stands: a squash merge indents and buries them.
    pub fn trailers(&self, key: &str) -> Vec<&str> {
        let pairs = self.message.lines().filter_map(|line| line.trim_start().split_once(':'));
        pairs.filter(|(found, _)| found.eq_ignore_ascii_case(key)).map(|(_, value)| value.trim()).collect()
    }

    pub(super) fn new(
        id: String,
        parents: Vec<String>,
        tree: String,
        seconds: i64,
        author: String,
        message: &[u8],
    ) -> Self {
        let message = String::from_utf8_lossy(message).into_owned();
        let subject = message.lines().next().unwrap_or_default().to_owned();
        Self {
            id: id.into(),
            parents: parents.into_iter().map(CommitId::from).collect(),
            tree: tree.into(),
            time: Timestamp::from_second(seconds).unwrap_or_default(),
            author,
            subject,
            message,
        }
    }

    /// Whether a rebase could have made this commit from the other.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.author == other.author && self.message == other.message
    }

    fn is_marked(&self) -> bool {
        let mut starts = self.message.lines().filter_map(|line| line.trim_start().get(..5));
        starts.any(|start| start.eq_ignore_ascii_case("glla-"))
    }
}

impl Repo {
    pub fn commit(&self, id: &str) -> Result<Option<Commit>> {
        if is_revision(id) { self.objects().commit(id) } else { Ok(None) }
    }

    pub fn tree_of(&self, commit: &str) -> Result<TreeId> {
        Ok(self.existing_commit(commit)?.tree)
    }

    /// The committed bytes, with no filter applied. A folder or a submodule reads as `None`.
    pub fn read(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.blob_id(commit, path)?.map(|id| self.objects().blob(&id)).transpose()
    }

    /// Like `read`, but a larger file reads as `None`.
    pub fn read_at_most(&self, commit: &str, path: &str, bytes: usize) -> Result<Option<Vec<u8>>> {
        self.blob_at_most(self.blob_id(commit, path)?.as_deref(), bytes)
    }

    /// The same by a blob's id, which spares reading the folders on its path.
    pub fn blob_at_most(&self, id: Option<&str>, bytes: usize) -> Result<Option<Vec<u8>>> {
        match id {
            Some(id) if self.objects().size(id)? <= bytes => self.objects().blob(id).map(Some),
            Some(_) | None => Ok(None),
        }
    }

    /// Like `read`, through the smudge filter if the path has one.
    pub fn read_as_file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.blob_id(commit, path)?.map(|id| self.objects().read_filtered(path, &id)).transpose()
    }

    pub fn blob_id(&self, commit: &str, path: &str) -> Result<Option<String>> {
        Ok(self.entry(commit, path)?.filter(Entry::is_blob).map(|entry| entry.id))
    }

    pub fn blob_as_file(&self, path: &str, blob: &str) -> Result<Vec<u8>> {
        self.objects().read_filtered(path, blob)
    }

    /// `blob_id` for each path.
    pub fn blob_ids(&self, commit: &str, paths: &[String]) -> Result<Vec<Option<String>>> {
        let entries = self.entries_at(commit, paths)?.into_iter();
        Ok(entries.map(|entry| entry.filter(Entry::is_blob).map(|entry| entry.id)).collect())
    }

    /// Each look-up reads the path's folders again, so many paths are found in one listing.
    pub(super) fn entries_at(&self, commit: &str, paths: &[String]) -> Result<Vec<Option<Entry>>> {
        if paths.len() < MANY_PATHS {
            return paths.iter().map(|path| self.entry(commit, path)).collect();
        }
        let all: Entries = self.objects().entries(commit)?.into_iter().collect();
        let find = |path: &String| all.get(path.as_bytes()).or_else(|| all.get(&paths::unescaped(path)?));
        Ok(paths.iter().map(|path| find(path).cloned()).collect())
    }

    /// Paths and blob ids under a folder, at any depth and sorted. The root is `""`.
    pub fn files(&self, commit: &str, folder: &str) -> Result<Vec<(String, String)>> {
        let folder = folder.trim_end_matches('/');
        let tree = match self.entry(commit, folder)? {
            Some(Entry { mode: FOLDER, id }) => id,
            _ if folder.is_empty() => commit.to_owned(),
            _ => return Ok(Vec::new()),
        };
        let entries = self.objects().entries(&tree)?.into_iter().filter(|(_, entry)| entry.is_blob());
        let mut files: Vec<_> = entries
            .map(|(path, entry)| (paths::name(&paths::child(folder.as_bytes(), &path)), entry.id))
            .collect();
        files.sort();
        Ok(files)
    }

    /// The id that these bytes have as a blob.
    pub fn hash(&self, bytes: &[u8]) -> Result<String> {
        self.objects().hash(bytes)
    }

    /// Sorted by path. A renamed file is one deleted and one added.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let changes = self.objects().differences(from, to)?.into_iter().map(|difference| Change {
            path: paths::name(&difference.path),
            blob: difference.new.map(|Entry { mode, id }| format!("{mode:o} {id}")),
            added: difference.old.is_none(),
        });
        Ok(changes.collect())
    }

    /// True for equal commits, and false if either is missing.
    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        let Some(older) = self.commit(older)? else { return Ok(false) };
        Ok(self.merge_base(&older.id, newer)? == Some(older.id))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<CommitId>> {
        if !is_revision(one) || !is_revision(other) {
            return Ok(None);
        }
        Ok(self.objects().merge_base(one, other)?.map(CommitId::from))
    }

    /// `from..to`, newest first.
    pub fn commits(&self, from: &str, to: &str) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        self.objects().walk(Some(from), to, &mut |commit| {
            commits.push(commit);
            true
        })?;
        Ok(commits)
    }

    /// Newest first, the commits with a line that starts with `Glla-`, until `visit` returns false.
    pub fn walk_marked(
        &self,
        from: Option<&str>,
        to: &str,
        visit: &mut dyn FnMut(Commit) -> bool,
    ) -> Result<()> {
        self.objects().walk(from, to, &mut |commit| !commit.is_marked() || visit(commit))
    }

    /// The commits that changed a file at or under this path, newest first, each with those files.
    pub fn changes_to(&self, tip: &str, path: &str) -> Result<Vec<(CommitId, Vec<String>)>> {
        let log =
            ["log", "-z", "--no-show-signature", "--no-renames", "--root", "--name-only", "--format=/%H"];
        let mut commits: Vec<(CommitId, Vec<String>)> = Vec::new();
        for record in self
            .git(&[&["-c", "log.follow=false"], log.as_slice()].concat())
            .args([tip, "--", path])
            .records()?
        {
            // No path starts with a slash.
            let record = paths::name(record.strip_prefix(b"\n").unwrap_or(&record));
            if let Some(id) = record.strip_prefix('/') {
                commits.push((id.into(), Vec::new()));
            } else if let Some((_, files)) = commits.last_mut() {
                files.push(record);
            }
        }
        Ok(commits)
    }

    /// Whether a remote's branch holds any commit of `from..to`.
    pub fn is_any_pushed(&self, from: &str, to: &str) -> Result<bool> {
        let unpushed = self.git(&["rev-list", to, "--not", from, "--remotes", "--"]).line()?;
        Ok(unpushed.lines().count() < self.commits(from, to)?.len())
    }

    pub(super) fn existing_commit(&self, id: &str) -> Result<Commit> {
        self.commit(id)?.ok_or_else(|| {
            Error::surroundings(format!(
                "commit {} is not in {}",
                text::one_line(id, 64),
                self.root().display()
            ))
            .hint(if self.is_shallow() { "run `git fetch --unshallow`" } else { "fetch it" })
        })
    }

    fn entry(&self, commit: &str, path: &str) -> Result<Option<Entry>> {
        if !paths::is_plain(path) {
            return Ok(None);
        }
        match (self.objects().entry(commit, path.as_bytes())?, paths::unescaped(path)) {
            (None, Some(path)) => self.objects().entry(commit, &path),
            (entry, _) => Ok(entry),
        }
    }
}

/// Ids come from trailers, which anyone can type. Git's searches and ranges are not ids.
fn is_revision(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with(['-', '^'])
        && !name.contains("..")
        && !name.contains(|letter: char| letter.is_control() || " :{".contains(letter))
}
