//! Commits that mix the files of two others. No ref holds them, and git clears them away in time.

use super::objects::{Edits, Entry, FILE};
use super::{Repo, paths};
use crate::error::Result;
use crate::id::CommitId;

impl Repo {
    /// `commit` with these paths as `other` has them, or where a text is given, with that text.
    pub fn overlay(
        &self,
        commit: &CommitId,
        other: &CommitId,
        files: &[(&str, Option<&str>)],
    ) -> Result<CommitId> {
        let (objects, mut edits) = (self.objects(), Edits::new());
        let names = Vec::from_iter(files.iter().map(|(name, _)| name.to_string()));
        for ((name, text), others) in files.iter().zip(self.entries_at(other, &names)?) {
            let path = paths::unescaped(name).unwrap_or_else(|| name.as_bytes().to_vec());
            let entry = match text {
                Some(text) => Some(Entry { mode: FILE, id: objects.write_blob(text.as_bytes())? }),
                None => others.filter(Entry::is_blob),
            };
            edits.insert(path, entry);
        }
        let tree = objects.write_tree(Some(commit), &edits)?;
        objects.write_commit(
            &tree,
            std::slice::from_ref(commit),
            "glla: the tests of one commit, and the code of another\n",
        )
    }
}
