//! Saves an attempt whole, then takes the files back to the base without losing any.

use std::collections::BTreeSet;
use std::fs;

use super::commits::tidy;
use super::git::ScratchIndex;
use super::ignore::PastRules;
use super::objects::{Difference, Edits, Entry, index_info};
use super::{Content, How, Repo, paths};
use crate::error::{Context, Result};
use crate::id::CommitId;

impl Repo {
    /// A commit on HEAD of the worktree as it is, or HEAD itself when that is clean. It leaves out nested
    /// repositories, and what is ignored now or was at the base. Where a file's staged and saved versions are both new,
    /// a second parent holds the staged ones. Nothing is changed.
    pub fn save_attempt(&self, base: &str, message: &str) -> Result<CommitId> {
        let objects = self.objects();
        let head = self.existing_commit("HEAD")?;
        let rules = PastRules::at(self, base)?;
        let status = self.status()?;
        let paths = rules.unignored(status.keys().cloned().collect())?;
        let on_disk = self.edits_on_disk(&head.id, &paths)?;

        let staged =
            status.into_iter().filter(|(path, status)| status.staged.is_some() && paths.contains(path));
        let staged: Edits = staged.map(|(path, status)| (path, status.staged)).collect();
        let mut edits = staged.clone();
        edits.retain(|path, _| !paths::is_obstructed(self.root(), path));
        edits.extend(on_disk);
        edits.extend(self.save_submodules(&head.id, &paths)?);

        let mut parents = vec![head.id.clone()];
        if staged.iter().any(|(path, entry)| edits.get(path) != Some(entry)) {
            let tree = objects.write_tree(Some(&head.tree), &staged)?;
            parents.push(objects.write_commit(&tree, &parents, "What was staged\n")?);
        }
        let tree = objects.write_tree(Some(&head.tree), &edits)?;
        if tree == *head.tree && parents.len() == 1 {
            return Ok(head.id);
        }
        objects.write_commit(&tree, &parents, &tidy(message))
    }

    /// The branch's last commit, which during a rebase is not HEAD.
    pub fn branch_tip(&self) -> Result<CommitId> {
        let tip = self.rebased_branch().map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        Ok(self.existing_commit(&tip)?.id)
    }

    /// A commit on `parent` with the base's files, but for the branch's `keep` paths, and with `files` laid over.
    pub fn make_restore(
        &self,
        base: &str,
        parent: &str,
        keep: &dyn Fn(&str) -> bool,
        files: &[(String, Option<Content>)],
        message: &str,
    ) -> Result<CommitId> {
        let tip = self.branch_tip()?;
        let mut edits = edits(self.objects().differences(base, &tip)?);
        edits.retain(|path, _| keep(&paths::name(path)));
        edits.extend(self.store(Some(&tip), files)?);
        self.commit_tree(&self.objects().write_tree(Some(base), &edits)?, &[parent], message)
    }

    /// Takes the index and the files from `attempt` to HEAD, and may be run again after a crash. On disk it
    /// leaves `keep` paths, what was ignored at the base, and any content that the attempt does not hold.
    pub fn restore_worktree(&self, base: &str, attempt: &str, keep: &dyn Fn(&str) -> bool) -> Result<()> {
        self.quit_operation()?;
        let head = self.existing_commit("HEAD")?.id;
        // A file that was only staged is on disk as in the attempt's parent.
        let mut saved = vec![edits(self.objects().differences(&head, attempt)?)];
        if let Some(parent) = self.existing_commit(attempt)?.parents.first() {
            saved.push(edits(self.objects().differences(&head, parent)?));
        }
        let paths = saved.iter().flat_map(Edits::keys).filter(|path| !keep(&paths::name(path)));
        let paths = PastRules::at(self, base)?.unignored(paths.cloned().collect())?;
        let paths = &paths - &self.left_out(paths.clone())?;

        let mut on_disk = self.edits_on_disk(&head, &paths)?;
        on_disk.retain(|path, found| {
            paths.contains(path)
                && (found.is_none() || saved.iter().any(|saved| saved.get(path) == Some(found)))
        });
        for (path, _) in on_disk.iter().filter(|(_, found)| found.is_some()) {
            self.remove_file(path)?;
        }
        self.write_files(&head, on_disk.into_keys().collect())?;
        self.git(&["reset", "--quiet"]).bytes()?;
        self.restore_submodules(&head, attempt)
    }

    /// Takes back what a failed move from `head` to `commit` has written, but for `keep` and for any other content.
    pub(super) fn undo_checkout(&self, head: &str, commit: &str, keep: &BTreeSet<Vec<u8>>) -> Result<()> {
        let (mut incoming, status) = (edits(self.objects().differences(head, commit)?), self.status()?);
        incoming.retain(|path, _| status.contains_key(path) && !keep.contains(path));
        let mut written = self.edits_on_disk(head, &incoming.keys().cloned().collect())?;
        written.retain(|path, found| incoming.get(path).is_some_and(|new| found.is_none() || new == found));
        for (path, _) in written.iter().filter(|(_, found)| found.is_some()) {
            self.remove_file(path)?;
        }
        self.write_files(head, written.into_keys().collect())?;
        incoming.retain(|path, _| status.get(path).is_some_and(|status| status.how == How::Staged));
        if !incoming.is_empty() {
            let reset = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git(&reset).paths(incoming.keys()).bytes()?;
        }
        Ok(())
    }

    /// How these paths differ on disk from the commit. Their content is stored.
    pub(super) fn edits_on_disk(&self, commit: &str, paths: &BTreeSet<Vec<u8>>) -> Result<Edits> {
        if paths.is_empty() {
            return Ok(Edits::new());
        }
        let (mut present, mut absent) = (Vec::new(), Edits::new());
        for path in paths.iter().filter(|path| !path.ends_with(b"/")) {
            match paths::on_disk(self.root(), path) {
                Some((_, metadata)) if metadata.is_file() || metadata.is_symlink() => present.push(path),
                Some(_) if self.objects().entry(commit, path)?.as_ref().is_some_and(Entry::is_submodule) => {}
                _ => drop(absent.insert(path.clone(), None)),
            }
        }
        let index = ScratchIndex::new(&self.place, Some(commit))?;
        index_info(&index, &absent)?;
        index.git(&["update-index", "-z", "--add", "--replace", "--stdin"]).paths(present).bytes()?;
        let tree = index.git(&["write-tree", "--missing-ok"]).line()?;
        Ok(edits(self.objects().differences(commit, &tree)?))
    }

    /// Removes a file, and the folders that this leaves empty.
    fn remove_file(&self, path: &[u8]) -> Result<()> {
        fs::remove_file(self.root().join(paths::os(path)))
            .cannot(format_args!("remove {}", paths::name(path)))?;
        let _ =
            paths::parents(path).try_for_each(|parent| fs::remove_dir(self.root().join(paths::os(parent))));
        Ok(())
    }

    /// Writes those of these paths that the commit has, unless something that was left on disk is in the way.
    fn write_files(&self, commit: &str, paths: BTreeSet<Vec<u8>>) -> Result<()> {
        let entries = self.objects().entries(commit)?.into_iter().map(|(path, _)| path);
        let free = entries.filter(|path| paths.contains(path)).filter(|path| {
            match paths::on_disk(self.root(), path) {
                Some((place, _)) => fs::remove_dir(place).is_ok(),
                None => !paths::is_obstructed(self.root(), path),
            }
        });
        let index = ScratchIndex::new(&self.place, Some(commit))?;
        index.git(&["checkout-index", "-z", "--stdin"]).paths(free).bytes().map(drop)
    }

    /// Forgets what is under way and touches no file.
    pub(super) fn quit_operation(&self) -> Result<()> {
        if self.objects().operation()?.is_none() {
            return Ok(());
        }
        if let Some(branch) = self.rebased_branch() {
            self.git(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]).bytes()?;
        }
        let ways: [(&str, &[&str]); 6] = [
            ("rebase-apply/applying", &["am", "--quit"]),
            ("rebase-apply", &["rebase", "--quit"]),
            ("rebase-merge", &["rebase", "--quit"]),
            ("sequencer", &["cherry-pick", "--quit"]),
            // This one also ends a merge, and a single pick or revert.
            ("HEAD", &["reset", "--quiet"]),
            ("BISECT_LOG", &["bisect", "reset", "HEAD"]),
        ];
        for (sign, arguments) in ways {
            if self.git_dir().join(sign).exists() {
                self.git(arguments).bytes()?;
            }
        }
        Ok(())
    }
}

fn edits(differences: Vec<Difference>) -> Edits {
    differences.into_iter().map(|difference| (difference.path, difference.new)).collect()
}
