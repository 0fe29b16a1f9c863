//! The reads and writes that git2 does in process, and that the git program does where git2 cannot.

mod library;
mod program;

use std::collections::{BTreeMap, HashMap};

pub use library::Library;
pub use program::{Program, index_info};

use super::Commit;
use crate::error::Result;
use crate::id::CommitId;

pub const FILE: u32 = 0o100644;
pub const EXECUTABLE: u32 = 0o100755;
pub const LINK: u32 = 0o120000;
pub const SUBMODULE: u32 = 0o160000;
pub const FOLDER: u32 = 0o040000;

/// From this many paths on, one pass over all files costs less than a search for each.
pub const MANY_PATHS: usize = 64;

/// The name and address on bookkeeping commits.
const KEEPER: (&str, &str) = ("glla", "glla@localhost");

/// What a tree or the index holds at a path.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub mode: u32,
    pub id: String,
}

/// A commit's entries by path.
pub type Entries = HashMap<Vec<u8>, Entry>;

/// New entries by path; `None` deletes.
pub type Edits = BTreeMap<Vec<u8>, Option<Entry>>;

#[derive(Debug)]
pub struct Difference {
    pub path: Vec<u8>,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// An index entry that `git status` does not compare with the disk.
#[derive(Debug)]
pub struct Flagged {
    pub path: Vec<u8>,
    pub entry: Entry,
    pub skips_worktree: bool,
}

/// A `revision` is whatever names a commit; a `tree` may also be a tree's id.
pub trait Objects: Sync {
    /// The full name of the branch that HEAD is on, born or not.
    fn head_name(&self) -> Result<Option<String>>;
    fn reference(&self, name: &str) -> Result<Option<String>>;
    /// Names and ids, sorted by name.
    fn references(&self, prefix: &str) -> Result<Vec<(String, String)>>;
    fn set_reference(&self, name: &str, id: Option<&str>) -> Result<()>;

    fn commit(&self, revision: &str) -> Result<Option<Commit>>;
    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>>;
    /// Newest first, until `visit` returns false. `visit` may use the repository.
    fn walk(&self, from: Option<&str>, to: &str, visit: &mut dyn FnMut(Commit) -> bool) -> Result<()>;

    fn entry(&self, tree: &str, path: &[u8]) -> Result<Option<Entry>>;
    /// Everything but folders, at any depth.
    fn entries(&self, tree: &str) -> Result<Vec<(Vec<u8>, Entry)>>;
    fn differences(&self, from: &str, to: &str) -> Result<Vec<Difference>>;
    fn blob(&self, id: &str) -> Result<Vec<u8>>;
    /// The blob as a file at this path, which `write_filtered` stores as the same blob.
    fn read_filtered(&self, path: &str, id: &str) -> Result<Vec<u8>>;
    fn size(&self, id: &str) -> Result<usize>;
    fn hash(&self, bytes: &[u8]) -> Result<String>;

    fn write_blob(&self, bytes: &[u8]) -> Result<String>;
    /// Stores the bytes as `git add` would at this path.
    fn write_filtered(&self, path: &str, bytes: &[u8]) -> Result<String>;
    fn write_tree(&self, tree: Option<&str>, edits: &Edits) -> Result<String>;
    /// Unsigned, and in glla's own name.
    fn write_commit(&self, tree: &str, parents: &[CommitId], message: &str) -> Result<CommitId>;

    fn flagged(&self) -> Result<Vec<Flagged>>;
    /// "a merge", "a rebase" and so on.
    fn operation(&self) -> Result<Option<&'static str>>;
}

impl Entry {
    /// From the words that git prints; a mode of zeros stands for no entry.
    pub fn parse(mode: &str, id: &str) -> Option<Self> {
        let mode = u32::from_str_radix(mode, 8).ok().filter(|mode| *mode != 0)?;
        Some(Self { mode, id: id.to_owned() })
    }

    pub fn is_blob(&self) -> bool {
        !matches!(self.mode, SUBMODULE | FOLDER)
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }
}
