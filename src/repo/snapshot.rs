//! The state of the worktree at one moment, seen through every flag and setting that hides a change.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fmt, fs, thread};

use serde::{Deserialize, Serialize};

use super::git::{ScratchIndex, fields};
use super::objects::{Edits, Entry, Flagged, index_info};
use super::{Repo, paths};
use crate::error::Result;
use crate::id::{CommitId, TreeId};
use crate::text;

/// Files past these bounds are told apart by size and time alone.
const LARGEST_HASHED: u64 = 1 << 20;
const MOST_HASHED: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub branch: Option<String>,
    pub head: Option<CommitId>,
    pub tree: Option<TreeId>,
    /// "a merge", "a rebase" and so on.
    pub operation: Option<String>,
    /// Sorted, and one for each path.
    pub dirty: Vec<Dirty>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dirty {
    pub path: String,
    pub how: How,
    /// A fingerprint of what is on disk.
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Staged,
    Modified,
    Untracked,
    /// Changed behind assume-unchanged or skip-worktree.
    Hidden,
}

/// How one path differs from HEAD.
pub(super) struct Status {
    pub how: How,
    /// What the index holds, if that is new.
    pub staged: Option<Entry>,
}

impl Snapshot {
    /// Completes "the worktree is on".
    pub fn place(&self) -> String {
        self.branch.as_ref().map_or_else(|| "a detached HEAD".to_owned(), |branch| format!("branch {branch}"))
    }
}

impl fmt::Display for How {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Staged => "staged",
            Self::Modified => "modified",
            Self::Untracked => "untracked",
            Self::Hidden => "hidden by an index flag",
        })
    }
}

impl Repo {
    pub fn snapshot(&self) -> Result<Snapshot> {
        let head = self.head()?;
        let dirty = self.status()?.into_iter().enumerate().map(|(index, (path, status))| Dirty {
            path: paths::name(&path),
            how: status.how,
            content: fingerprint(self.root(), &path, index < MOST_HASHED),
        });
        Ok(Snapshot {
            branch: self.branch()?,
            tree: head.as_deref().map(|head| self.tree_of(head)).transpose()?,
            head,
            operation: self.objects().operation()?.map(str::to_owned),
            dirty: dirty.collect(),
        })
    }

    /// Every dirty path. An untracked repository is one path, which ends with a slash.
    pub(super) fn status(&self) -> Result<BTreeMap<Vec<u8>, Status>> {
        // As settings, these reach submodules too.
        let settings = ["-c", "status.showUntrackedFiles=all", "-c", "core.untrackedCache=false"];
        let options = ["status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none"];
        let status = self.git(&[settings.as_slice(), &options].concat());
        let (records, flagged) = thread::scope(|scope| {
            let flagged = scope.spawn(|| self.objects().flagged());
            (status.records(), flagged.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let mut dirty = BTreeMap::new();
        for record in records? {
            if let Some((path, status)) = parse(&record)? {
                dirty.entry(path.to_vec()).or_insert(status);
            }
        }
        for path in self.hidden(flagged?)? {
            dirty.entry(path).or_insert(Status { how: How::Hidden, staged: None });
        }
        Ok(dirty)
    }

    /// Those of these paths that a sparse checkout leaves off the disk.
    pub(super) fn left_out(&self, mut paths: BTreeSet<Vec<u8>>) -> Result<BTreeSet<Vec<u8>>> {
        paths.retain(|path| paths::on_disk(self.root(), path).is_none());
        if paths.is_empty() || !self.is_enabled("core.sparseCheckout")? {
            return Ok(BTreeSet::new());
        }
        // Git before 2.41 cannot say, and then any absent file may be meant to be.
        for wanted in
            self.git(&["sparse-checkout", "check-rules", "-z"]).paths(&paths).records().unwrap_or_default()
        {
            paths.remove(&wanted);
        }
        Ok(paths)
    }

    /// Has git compare the flagged files again, from an index that knows neither their flags nor their times.
    fn hidden(&self, flagged: Vec<Flagged>) -> Result<Vec<Vec<u8>>> {
        let skipped = flagged.iter().filter(|flagged| flagged.skips_worktree);
        let left_out = self.left_out(skipped.map(|flagged| flagged.path.clone()).collect())?;
        let suspects = flagged.into_iter().filter(|flagged| !left_out.contains(&flagged.path));
        let suspects: Edits = suspects.map(|flagged| (flagged.path, Some(flagged.entry))).collect();
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let index = ScratchIndex::new(&self.place, None)?;
        index_info(&index, &suspects)?;
        index.git(&["update-index", "-q", "--refresh"]).answer()?;
        index.git(&["diff-files", "-z", "--name-only", "--ignore-submodules=none"]).records()
    }
}

/// One record of `git status --porcelain=v2`.
pub(super) fn parse(record: &[u8]) -> Result<Option<(&[u8], Status)>> {
    Ok(match record.first() {
        Some(b'1') => {
            let ([_, letters, _, _, mode, _, _, id], path) = fields(record)?;
            let how = if letters.ends_with('.') { How::Staged } else { How::Modified };
            Some((path, Status { how, staged: Entry::parse(mode, id).filter(|_| !letters.starts_with('.')) }))
        }
        Some(b'u') => Some((fields::<10>(record)?.1, Status { how: How::Modified, staged: None })),
        Some(b'?') => Some((fields::<1>(record)?.1, Status { how: How::Untracked, staged: None })),
        _ => None,
    })
}

fn fingerprint(root: &Path, path: &[u8], may_read: bool) -> String {
    let Some((place, metadata)) = paths::on_disk(root, path) else { return "absent".to_owned() };
    let content = if metadata.is_symlink() {
        fs::read_link(place).ok().map(|target| paths::bytes(&target).to_vec())
    } else if may_read && metadata.is_file() && metadata.len() <= LARGEST_HASHED {
        fs::read(place).ok()
    } else {
        None
    };
    match content {
        Some(content) => format!("{:o} {}", metadata.mode(), text::sha256(content)),
        None => {
            format!("{:o} {} {}.{}", metadata.mode(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
        }
    }
}
