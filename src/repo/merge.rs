//! Merging with no file touched, and then bringing the branch and the files to the result in one step.

use std::collections::BTreeSet;
use std::fs::File;

use super::{Repo, paths};
use crate::error::{Context, Error, Result};
use crate::id::CommitId;
use crate::text;

pub struct Merge {
    /// Where there are conflicts, its files hold their markers.
    pub commit: CommitId,
    pub conflicts: Vec<String>,
}

impl Repo {
    /// The commit that holds both. No ref moves to it.
    pub fn merge(&self, ours: &CommitId, theirs: &CommitId, message: &str) -> Result<Merge> {
        for (older, newer) in [(theirs, ours), (ours, theirs)] {
            if self.is_ancestor(older, newer)? {
                return Ok(Merge { commit: newer.clone(), conflicts: Vec::new() });
            }
        }
        let merge = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
        let records = self.git(&merge).records_even_of_no().map_err(|error| {
            if error.message.contains("usage:") { error.hint("this needs git 2.38 or later") } else { error }
        })?;
        let mut names = records.iter().map(|record| paths::name(record));
        let tree = names.next().unwrap_or_default();
        Ok(Merge { commit: self.commit_tree(&tree, &[ours, theirs], message)?, conflicts: names.collect() })
    }

    /// Refuses if going to this commit would overwrite an uncommitted edit. Returns the edits that it holds already.
    pub fn require_room_for(&self, commit: &CommitId) -> Result<BTreeSet<Vec<u8>>> {
        let (head, status) = (self.existing_commit("HEAD")?.id, self.status()?);
        let mut met = self.objects().differences(&head, commit)?;
        met.retain(|difference| status.contains_key(&difference.path));
        let edited: BTreeSet<Vec<u8>> = met.iter().map(|difference| difference.path.clone()).collect();
        let on_disk = self.edits_on_disk(&head, &edited)?;
        met.retain(|difference| {
            let staged = status.get(&difference.path).and_then(|status| status.staged.as_ref());
            on_disk.get(&difference.path) != Some(&difference.new)
                || staged.is_some_and(|staged| Some(staged) != difference.new.as_ref())
        });
        if met.is_empty() {
            return Ok(edited);
        }
        let names: Vec<String> = met.iter().map(|difference| paths::name(&difference.path)).collect();
        Err(Error::refused(format!("the merge would overwrite uncommitted edits: {}", text::some_of(&names)))
            .hint("commit or stash them"))
    }

    /// Moves the files, the index and the branch to a commit that descends from HEAD, keeping other edits.
    ///
    /// One git process does it all, in a session of its own and with no pipe to write to, so it finishes even if glla is
    /// killed. It shares `lock`, so the next glla waits for that.
    pub fn fast_forward(&self, branch: &str, commit: &CommitId, lock: &File) -> Result<()> {
        let (head, same) = (self.existing_commit("HEAD")?.id, self.require_room_for(commit)?);
        if !same.is_empty() {
            // Git accepts an edit that equals the incoming one only once it is staged.
            self.git(&["update-index", "--add", "--remove", "-z", "--stdin"]).paths(&same).bytes()?;
        }
        let no_options = format!("branch.{branch}.mergeOptions=");
        let options =
            ["--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"];
        let git = self.git(&["-c", &no_options, "-c", "hook.post-merge.enabled=false", "merge"]);
        let git = git.args(options).args([commit.as_str()]).holding(lock.try_clone().cannot("share a lock")?);
        let merged = git.without_terminal().stream(&mut |_| true);
        // A full disk, a failing filter or a locked ref stops git after it has written some files.
        if merged.is_err() && self.head()?.as_ref() == Some(&head) {
            self.undo_checkout(&head, commit, &same)?;
        }
        merged
    }
}
