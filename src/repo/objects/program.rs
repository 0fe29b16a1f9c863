//! Objects, refs and the index through the git program, which reads every kind of repository.

use super::{Difference, Edits, Entry, Flagged, KEEPER, Objects};
use crate::error::{Context, Result};
use crate::id::CommitId;
use crate::repo::git::{Git, Place, ScratchIndex, fields};
use crate::repo::{Commit, paths};

#[derive(Debug, Clone)]
pub struct Program {
    place: Place,
}

impl Program {
    pub fn new(place: Place) -> Self {
        Self { place }
    }

    fn git(&self, arguments: &[&str]) -> Git {
        self.place.git(arguments)
    }

    fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.git(&["rev-parse", "--quiet", "--verify", "--end-of-options", revision]).optional_line()
    }

    fn resolve_commit(&self, revision: &str) -> Result<Option<String>> {
        self.resolve(&format!("{revision}^{{commit}}"))
    }

    fn log(&self, revisions: &[&str], visit: &mut dyn FnMut(Commit) -> bool) -> Result<()> {
        let format = "--format=%H%n%P%n%T%n%ct%n%an <%ae> %at%n%B";
        let log = self.git(&["log", "-z", "--no-show-signature", "--no-notes", "--encoding=UTF-8", format]);
        log.args(revisions).args(["--"]).stream(&mut |record| {
            let mut lines = record.splitn(6, |byte| *byte == b'\n');
            let [id, parents, tree, time, author] =
                std::array::from_fn(|_| paths::name(lines.next().unwrap_or_default()));
            let parents = parents.split_whitespace().map(str::to_owned).collect();
            visit(Commit::new(
                id,
                parents,
                tree,
                time.parse().unwrap_or(0),
                author,
                lines.next().unwrap_or_default(),
            ))
        })
    }
}

/// Makes a scratch index hold these entries.
pub fn index_info(index: &ScratchIndex, entries: &Edits) -> Result<()> {
    let kept = entries.iter().filter_map(|(path, entry)| {
        let Entry { mode, id } = entry.as_ref()?;
        Some([format!("{mode:o} {id}\t").as_bytes(), path].concat())
    });
    let gone: Vec<_> = entries.iter().filter(|(_, entry)| entry.is_none()).map(|(path, _)| path).collect();
    if !gone.is_empty() {
        index.git(&["update-index", "-z", "--force-remove", "--stdin"]).paths(gone).bytes()?;
    }
    index.git(&["update-index", "-z", "--index-info"]).paths(kept).bytes().map(drop)
}

impl Objects for Program {
    fn head_name(&self) -> Result<Option<String>> {
        self.git(&["symbolic-ref", "--quiet", "HEAD"]).optional_line()
    }

    fn reference(&self, name: &str) -> Result<Option<String>> {
        self.resolve(name)
    }

    fn references(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let folder = prefix.rsplit_once('/').map_or("refs", |(folder, _)| folder);
        let listing = self.git(&["for-each-ref", "--format=%(refname) %(objectname)", folder]).line()?;
        let references = listing.lines().filter(|line| line.starts_with(prefix));
        Ok(references
            .filter_map(|line| line.split_once(' '))
            .map(|(name, id)| (name.into(), id.into()))
            .collect())
    }

    fn set_reference(&self, name: &str, id: Option<&str>) -> Result<()> {
        match id {
            Some(id) => self.git(&["update-ref", "--", name, id]).bytes().map(drop),
            None => self.git(&["update-ref", "-d", "--", name]).bytes().map(drop),
        }
    }

    fn commit(&self, revision: &str) -> Result<Option<Commit>> {
        let mut found = None;
        if let Some(id) = self.resolve_commit(revision)? {
            self.log(&["-1", &id], &mut |commit| found.replace(commit).is_none())?;
        }
        Ok(found)
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        match (self.resolve_commit(one)?, self.resolve_commit(other)?) {
            (Some(one), Some(other)) => self.git(&["merge-base", &one, &other]).optional_line(),
            _ => Ok(None),
        }
    }

    fn walk(&self, from: Option<&str>, to: &str, visit: &mut dyn FnMut(Commit) -> bool) -> Result<()> {
        let range = from.map_or(to.to_owned(), |from| format!("{from}..{to}"));
        self.log(&["--end-of-options", &range], visit)
    }

    fn entry(&self, tree: &str, path: &[u8]) -> Result<Option<Entry>> {
        let listing = self.git(&["ls-tree", "-z", "--", tree]).args([paths::os(path)]);
        Ok(listed(listing)?.into_iter().find(|(found, _)| found == path).map(|(_, entry)| entry))
    }

    fn entries(&self, tree: &str) -> Result<Vec<(Vec<u8>, Entry)>> {
        listed(self.git(&["ls-tree", "-z", "-r", "--", tree]))
    }

    fn differences(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        let options =
            ["diff-tree", "-z", "-r", "--no-renames", "--ignore-submodules=none", "--end-of-options"];
        let records = self.git(&options).args([from, to, "--"]).records()?;
        let differences = records.as_chunks().0.iter().map(|[change, path]| {
            let ([old_mode, new_mode, old, new], _) = fields(change)?;
            let old = Entry::parse(old_mode.trim_start_matches(':'), old);
            Ok(Difference { path: path.clone(), old, new: Entry::parse(new_mode, new) })
        });
        differences.collect()
    }

    fn blob(&self, id: &str) -> Result<Vec<u8>> {
        self.git(&["cat-file", "blob", id]).bytes()
    }

    fn size(&self, id: &str) -> Result<usize> {
        self.git(&["cat-file", "-s", id]).line()?.parse().cannot("understand git's output")
    }

    fn hash(&self, bytes: &[u8]) -> Result<String> {
        self.git(&["hash-object", "--stdin", "--no-filters"]).input(bytes).line()
    }

    fn write_blob(&self, bytes: &[u8]) -> Result<String> {
        self.git(&["hash-object", "-w", "--stdin", "--no-filters"]).input(bytes).line()
    }

    /// `hash-object` does not look at the index, where `git add` sees that a file's CRLFs are to stay.
    fn read_filtered(&self, path: &str, id: &str) -> Result<Vec<u8>> {
        self.git(&["cat-file", "--filters", "--path", path, id]).bytes()
    }

    fn write_filtered(&self, path: &str, bytes: &[u8]) -> Result<String> {
        if bytes.contains(&b'\r') {
            let listing = self.git(&["ls-files", "--eol", "--", path]).line()?;
            let committed_with_cr = listing.starts_with("i/crlf") || listing.starts_with("i/mixed");
            let rules = listing.split('\t').next().unwrap_or_default();
            if committed_with_cr && (rules.trim_end().ends_with("attr/") || rules.contains("text=auto")) {
                return self.write_blob(bytes);
            }
        }
        self.git(&["hash-object", "-w", "--stdin", "--path", path]).input(bytes).line()
    }

    fn write_tree(&self, tree: Option<&str>, edits: &Edits) -> Result<String> {
        let index = ScratchIndex::new(&self.place, tree)?;
        index_info(&index, edits)?;
        index.git(&["write-tree", "--missing-ok"]).line()
    }

    fn write_commit(&self, tree: &str, parents: &[CommitId], message: &str) -> Result<CommitId> {
        let mut git = self.git(&["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign", tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), KEEPER.0).env(&format!("GIT_{role}_EMAIL"), KEEPER.1);
        }
        git.args(parents.iter().flat_map(|parent| ["-p", parent])).input(message).line().map(CommitId::from)
    }

    fn flagged(&self) -> Result<Vec<Flagged>> {
        let mut flagged = Vec::new();
        for record in self.git(&["ls-files", "-z", "-v", "--stage"]).records()? {
            let ([tag, mode, id, _stage], path) = fields(&record)?;
            if let ("h" | "s" | "S", Some(entry)) = (tag, Entry::parse(mode, id)) {
                flagged.push(Flagged { path: path.to_vec(), entry, skips_worktree: tag != "h" });
            }
        }
        Ok(flagged)
    }

    fn operation(&self) -> Result<Option<&'static str>> {
        let has = |name: &str| self.place.git_dir.join(name).exists();
        // With reftable, these two are not files.
        let has_reference = |name| Ok(has(name) || (has("reftable") && self.resolve(name)?.is_some()));
        let signs: [(Result<bool>, _); 7] = [
            (Ok(has("rebase-apply/applying")), "a `git am`"),
            (Ok(has("rebase-merge") || has("rebase-apply")), "a rebase"),
            (Ok(has("MERGE_HEAD")), "a merge"),
            (has_reference("REVERT_HEAD"), "a revert"),
            (has_reference("CHERRY_PICK_HEAD"), "a cherry-pick"),
            (Ok(has("sequencer")), "a cherry-pick or revert"),
            (Ok(has("BISECT_LOG")), "a bisect"),
        ];
        for (seen, operation) in signs {
            if seen? {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }
}

fn listed(listing: Git) -> Result<Vec<(Vec<u8>, Entry)>> {
    let mut entries = Vec::new();
    for record in listing.records()? {
        let ([mode, _kind, id], path) = fields(&record)?;
        entries.extend(Entry::parse(mode, id).map(|entry| (path.to_vec(), entry)));
    }
    Ok(entries)
}
