//! Submodules: saving and undoing the work in them, and telling which of their commits no clone could fetch.

use std::collections::BTreeSet;

use super::objects::{Edits, Entry, SUBMODULE};
use super::{Repo, paths};
use crate::error::Result;
use crate::id::CommitId;

impl Repo {
    /// The submodules that `to` has at another commit than `from`, and at one that none of their remotes holds.
    pub fn unpushed_submodules(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let mut unpushed = Vec::new();
        for difference in self.objects().differences(from, to)? {
            if let Some(entry) = difference.new.filter(Entry::is_submodule)
                && let Some(submodule) = self.nested(&difference.path)
                && submodule.commit(&entry.id)?.is_some()
                && !submodule
                    .git(&["rev-list", "-1", &entry.id, "--not", "--remotes", "--"])
                    .line()?
                    .is_empty()
            {
                unpushed.push(paths::name(&difference.path));
            }
        }
        Ok(unpushed)
    }

    /// The commit's submodules that are not checked out, although `other` lacks them.
    pub fn submodules_left_empty(&self, commit: &str, other: &str) -> Result<Vec<String>> {
        let mut empty = Vec::new();
        for difference in self.objects().differences(other, commit)? {
            if difference.new.as_ref().is_some_and(Entry::is_submodule)
                && !difference.old.as_ref().is_some_and(Entry::is_submodule)
                && self.nested(&difference.path).is_none()
            {
                empty.push(paths::name(&difference.path));
            }
        }
        Ok(empty)
    }

    /// Saves the submodules among these paths as they are on disk, and returns the entries that point at that.
    pub(super) fn save_submodules(&self, commit: &str, dirty: &BTreeSet<Vec<u8>>) -> Result<Edits> {
        let mut edits = Edits::new();
        for path in dirty {
            if self.objects().entry(commit, path)?.as_ref().is_some_and(Entry::is_submodule)
                && let Some(submodule) = self.nested(path)
                && let Some(head) = submodule.head()?
            {
                let id = submodule.save_in_submodule(&head)?.to_string();
                edits.insert(path.clone(), Some(Entry { mode: SUBMODULE, id }));
            }
        }
        Ok(edits)
    }

    pub(super) fn restore_submodules(&self, commit: &str, attempt: &str) -> Result<()> {
        for path in self.submodules_left_empty(commit, attempt)? {
            // `git rm` leaves a submodule's repository behind. Where it is gone, the caller finds the folder empty.
            self.git(&["submodule", "update", "--quiet", "--no-fetch", "--checkout", "--", &path])
                .bytes()
                .ok();
        }
        for (path, entry) in self.objects().entries(commit)?.iter().filter(|(_, entry)| entry.is_submodule())
        {
            let Some(submodule) = self.nested(path) else { continue };
            if submodule.commit(&entry.id)?.is_none() {
                continue;
            }
            submodule.keep_ignored(&entry.id)?;
            let attempt = submodule.save_in_submodule(&entry.id)?;
            if *attempt != entry.id {
                submodule.quit_operation()?;
                if submodule.head()?.as_deref() != Some(&entry.id) {
                    submodule.git(&["update-ref", "--no-deref", "HEAD", &entry.id]).bytes()?;
                }
                submodule.restore_worktree(&entry.id, &attempt, &|_| false)?;
            }
        }
        Ok(())
    }

    /// Git's clean-up in a submodule does not look at the commits that point to it, so its work needs a ref there.
    fn save_in_submodule(&self, base: &str) -> Result<CommitId> {
        let attempt = self.save_attempt(base, "Save an attempt")?;
        if *attempt != *base {
            self.set_reference(&format!("refs/glla/attempts/{attempt}"), &attempt)?;
        }
        Ok(attempt)
    }
}
