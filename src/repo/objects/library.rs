//! Objects, refs and the index through git2, with no process started.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use git2::{
    AttrCheckFlags, AttrValue, ErrorCode, Index, IndexEntryExtendedFlag, IndexEntryFlag, ObjectType, Oid,
    Repository, RepositoryState, Signature, Tree, TreeEntry,
};

use super::{Difference, Edits, Entry, FOLDER, Flagged, KEEPER, Objects, Program};
use crate::error::{Context, Result};
use crate::id::CommitId;
use crate::repo::git::Place;
use crate::repo::{Commit, paths};

type Attempt<T> = Result<T, git2::Error>;

/// git2 would otherwise keep up to 256 MiB of objects for as long as a run lasts.
const CACHE_BYTES: isize = 1024 * 1024;
/// By default, a folder of a hundred files is unpacked and hashed again at every look.
const LARGEST_CACHED_FOLDER: usize = 256 * 1024;

pub struct Library {
    repository: Mutex<Repository>,
    /// A second handle, with an empty index, kept because opening one reads all of git's settings.
    spare: Mutex<Option<Repository>>,
    place: Place,
    /// For split and sparse indexes, and for filters.
    program: Program,
}

impl Library {
    pub fn new(repository: Repository, place: Place) -> Self {
        static LIMIT: Once = Once::new();
        // SAFETY: each stores one integer, which libgit2 only compares with sizes.
        #[allow(unsafe_code)]
        LIMIT.call_once(|| unsafe {
            git2::opts::set_cache_max_size(CACHE_BYTES).ok();
            git2::opts::set_cache_object_limit(ObjectType::Tree, LARGEST_CACHED_FOLDER).ok();
        });
        Self {
            repository: Mutex::new(repository),
            spare: Mutex::default(),
            program: Program::new(place.clone()),
            place,
        }
    }

    fn lock(&self) -> MutexGuard<'_, Repository> {
        self.repository.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, action: &str, work: impl FnOnce(&Repository) -> Attempt<T>) -> Result<T> {
        work(&self.lock()).map_err(|error| error.message().to_owned()).cannot(action)
    }

    /// Leaves the shared handle free meanwhile.
    fn with_spare<T>(&self, work: impl FnOnce(&Repository) -> Attempt<T>) -> Attempt<T> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = spare().take();
        let repository = kept.map_or_else(|| Repository::open(&self.place.git_dir), Ok)?;
        // The attribute files on disk will do, and an empty index spares git2 loading the real one.
        repository.set_index(&mut Index::new_ext(repository.object_format())?)?;
        let result = work(&repository);
        *spare() = Some(repository);
        result
    }

    /// Whether `git add` would store these bytes as they are. Line-end rules only ever remove a CR.
    fn is_unfiltered(&self, path: &str, bytes: &[u8]) -> Attempt<bool> {
        self.with_spare(|repository| {
            for name in ["filter", "ident", "working-tree-encoding"] {
                let value =
                    repository.get_attr_bytes(Path::new(path), name, AttrCheckFlags::FILE_THEN_INDEX)?;
                if AttrValue::from_bytes(value) != AttrValue::Unspecified {
                    return Ok(false);
                }
            }
            Ok(!bytes.contains(&b'\r'))
        })
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Library")
    }
}

impl Objects for Library {
    fn head_name(&self) -> Result<Option<String>> {
        self.with("read HEAD", |repository| {
            Ok(repository.find_reference("HEAD")?.symbolic_target_bytes().map(paths::name))
        })
    }

    fn reference(&self, name: &str) -> Result<Option<String>> {
        self.with("read a ref", |repository| {
            Ok(found(repository.refname_to_id(name))?.map(|id| id.to_string()))
        })
    }

    fn references(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.with("list refs", |repository| {
            let mut references = Vec::new();
            for reference in repository.references_glob(&format!("{prefix}*"))? {
                let reference = reference?;
                if let Some(id) = found(reference.resolve())?.and_then(|resolved| resolved.target()) {
                    references.push((paths::name(reference.name_bytes()), id.to_string()));
                }
            }
            references.sort();
            Ok(references)
        })
    }

    fn set_reference(&self, name: &str, id: Option<&str>) -> Result<()> {
        let written = self.with("write a ref", |repository| match id {
            Some(id) => {
                repository.reference(name, repository.revparse_single(id)?.id(), true, "glla").map(drop)
            }
            None => {
                found(repository.find_reference(name))?.map_or(Ok(()), |mut reference| reference.delete())
            }
        });
        // The program waits for a lock, and names one that stays.
        written.or_else(|_| self.program.set_reference(name, id))
    }

    fn commit(&self, revision: &str) -> Result<Option<Commit>> {
        self.with("read a commit", |repository| {
            Ok(found(commit(repository, revision))?.as_ref().map(describe))
        })
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.with("compare two commits", |repository| {
            let base =
                || repository.merge_base(commit(repository, one)?.id(), commit(repository, other)?.id());
            Ok(found(base())?.map(|id| id.to_string()))
        })
    }

    fn walk(&self, from: Option<&str>, to: &str, visit: &mut dyn FnMut(Commit) -> bool) -> Result<()> {
        let walk = |repository: &Repository| -> Attempt<()> {
            let mut walk = repository.revwalk()?;
            walk.push(commit(repository, to)?.id())?;
            if let Some(from) = from {
                walk.hide(commit(repository, from)?.id())?;
            }
            for id in walk {
                if !visit(describe(&repository.find_commit(id?)?)) {
                    break;
                }
            }
            Ok(())
        };
        self.with_spare(walk).map_err(|error| error.message().to_owned()).cannot("read the history")
    }

    fn entry(&self, name: &str, path: &[u8]) -> Result<Option<Entry>> {
        self.with("read a commit's files", |repository| {
            Ok(found(tree(repository, name)?.get_path(paths::os(path)))?.as_ref().map(entry))
        })
    }

    fn entries(&self, name: &str) -> Result<Vec<(Vec<u8>, Entry)>> {
        self.with("read a commit's files", |repository| {
            let mut entries = Vec::new();
            let mut folders = vec![(Vec::new(), tree(repository, name)?.id())];
            while let Some((folder, id)) = folders.pop() {
                for item in &repository.find_tree(id)? {
                    let path = paths::child(&folder, item.name_bytes());
                    match item.kind() {
                        Some(ObjectType::Tree) => folders.push((path, item.id())),
                        _ => entries.push((path, entry(&item))),
                    }
                }
            }
            Ok(entries)
        })
    }

    /// git2's own tree diff visits every file and reads settings; this skips the folders that are equal.
    fn differences(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        self.with("compare two commits", |repository| {
            let mut differences = Vec::new();
            let roots = [Some(tree(repository, from)?.id()), Some(tree(repository, to)?.id())];
            let mut folders = vec![(Vec::new(), roots)];
            while let Some((folder, ids)) = folders.pop() {
                let [old, new] = ids.map(|id| id.map(|id| repository.find_tree(id)).transpose());
                for (name, sides) in unequal(old?.as_ref(), new?.as_ref()) {
                    let path = paths::child(&folder, &name);
                    let trees = sides.map(|side| side.filter(|(mode, _)| *mode == FOLDER).map(|(_, id)| id));
                    let [old, new] = sides.map(|side| {
                        side.filter(|(mode, _)| *mode != FOLDER)
                            .map(|(mode, id)| Entry { mode, id: id.to_string() })
                    });
                    if trees != [None, None] {
                        folders.push((path.clone(), trees));
                    }
                    if old != new {
                        differences.push(Difference { path, old, new });
                    }
                }
            }
            differences.sort_by(|one, other| one.path.cmp(&other.path));
            Ok(differences)
        })
    }

    fn blob(&self, id: &str) -> Result<Vec<u8>> {
        self.with("read a committed file", |repository| {
            Ok(repository.find_blob(oid(repository, id)?)?.content().to_vec())
        })
    }

    fn size(&self, id: &str) -> Result<usize> {
        self.with("read a committed file", |repository| {
            Ok(repository.odb()?.read_header(oid(repository, id)?)?.0)
        })
    }

    fn hash(&self, bytes: &[u8]) -> Result<String> {
        self.with("hash a file", |repository| {
            Ok(Oid::hash_object_ext(ObjectType::Blob, bytes, repository.object_format())?.to_string())
        })
    }

    fn write_blob(&self, bytes: &[u8]) -> Result<String> {
        self.with("store a file in git", |repository| Ok(repository.blob(bytes)?.to_string()))
    }

    fn read_filtered(&self, path: &str, id: &str) -> Result<Vec<u8>> {
        match self.is_unfiltered(path, b"") {
            Ok(true) => self.blob(id),
            _ => self.program.read_filtered(path, id),
        }
    }

    fn write_filtered(&self, path: &str, bytes: &[u8]) -> Result<String> {
        match self.is_unfiltered(path, bytes) {
            Ok(true) => self.write_blob(bytes),
            _ => self.program.write_filtered(path, bytes),
        }
    }

    fn write_tree(&self, name: Option<&str>, edits: &Edits) -> Result<String> {
        self.with("store a folder in git", |repository| {
            let old = name.map(|name| tree(repository, name)).transpose()?;
            let edits = edits.iter().map(|(path, entry)| (path.as_slice(), entry.as_ref())).collect();
            Ok(edit_tree(repository, old.as_ref(), edits)?.to_string())
        })
    }

    fn write_commit(&self, name: &str, parents: &[CommitId], message: &str) -> Result<CommitId> {
        self.with("store a commit", |repository| {
            let keeper = Signature::now(KEEPER.0, KEEPER.1)?;
            let parents = parents.iter().map(|id| commit(repository, id)).collect::<Attempt<Vec<_>>>()?;
            let parents: Vec<_> = parents.iter().collect();
            Ok(repository
                .commit(None, &keeper, &keeper, message, &tree(repository, name)?, &parents)?
                .to_string()
                .into())
        })
    }

    fn flagged(&self) -> Result<Vec<Flagged>> {
        let format = self.lock().object_format();
        let Ok(index) = Index::open_ext(&self.place.git_dir.join("index"), format) else {
            return self.program.flagged();
        };
        let flagged = index.iter().filter_map(|item| {
            let skips_worktree =
                IndexEntryExtendedFlag::from_bits_truncate(item.flags_extended).is_skip_worktree();
            (skips_worktree || IndexEntryFlag::from_bits_truncate(item.flags).is_valid()).then(|| Flagged {
                entry: Entry { mode: item.mode, id: item.id.to_string() },
                path: item.path,
                skips_worktree,
            })
        });
        Ok(flagged.collect())
    }

    fn operation(&self) -> Result<Option<&'static str>> {
        let settled = self.lock().state() == RepositoryState::Clean;
        // git2 misses a series of picks that rests between two of them.
        if settled && !self.place.git_dir.join("sequencer").exists() {
            Ok(None)
        } else {
            self.program.operation()
        }
    }
}

/// Tells "there is no such thing" from a failure.
fn found<T>(attempt: Attempt<T>) -> Attempt<Option<T>> {
    use ErrorCode::{Ambiguous, InvalidSpec, NotFound, Peel, UnbornBranch};
    match attempt {
        Err(error) if matches!(error.code(), NotFound | InvalidSpec | Ambiguous | Peel | UnbornBranch) => {
            Ok(None)
        }
        attempt => attempt.map(Some),
    }
}

fn oid(repository: &Repository, id: &str) -> Attempt<Oid> {
    Oid::from_str_ext(id, repository.object_format())
}

fn commit<'a>(repository: &'a Repository, revision: &str) -> Attempt<git2::Commit<'a>> {
    repository.revparse_single(revision)?.peel_to_commit()
}

fn tree<'a>(repository: &'a Repository, name: &str) -> Attempt<Tree<'a>> {
    repository.revparse_single(name)?.peel_to_tree()
}

fn entry(item: &TreeEntry) -> Entry {
    Entry { mode: item.filemode() as u32, id: item.id().to_string() }
}

fn describe(commit: &git2::Commit) -> Commit {
    let parents = commit.parent_ids().map(|id| id.to_string()).collect();
    let (id, tree) = (commit.id().to_string(), commit.tree_id().to_string());
    let who = commit.author();
    let [name, address] = [who.name_bytes(), who.email_bytes()].map(String::from_utf8_lossy);
    let author = format!("{name} <{address}> {}", who.when().seconds());
    Commit::new(id, parents, tree, commit.time().seconds(), author, commit.message_bytes())
}

/// A name's mode and id in the old folder and in the new one.
type Sides = [Option<(u32, Oid)>; 2];

fn unequal(old: Option<&Tree>, new: Option<&Tree>) -> BTreeMap<Vec<u8>, Sides> {
    let mut names = BTreeMap::<Vec<u8>, Sides>::new();
    let (mut start, mut end) = (0, 0);
    // Most of a large folder is the same on both sides, at its start and at its end.
    if let Some((old, new)) = old.zip(new) {
        let is_same = |(old, new): &(TreeEntry, TreeEntry)| {
            old.id() == new.id() && old.filemode() == new.filemode() && old.name_bytes() == new.name_bytes()
        };
        start = old.iter().zip(new.iter()).take_while(is_same).count();
        end = old
            .iter()
            .rev()
            .zip(new.iter().rev())
            .take(old.len().min(new.len()) - start)
            .take_while(is_same)
            .count();
    }
    for (side, tree) in [old, new].into_iter().enumerate() {
        let Some(tree) = tree else { continue };
        for item in (start..tree.len() - end).filter_map(|index| tree.get(index)) {
            names.entry(item.name_bytes().to_vec()).or_default()[side] =
                Some((item.filemode() as u32, item.id()));
        }
    }
    names.retain(|_, [old, new]| old != new);
    names
}

/// git2's `TreeUpdateBuilder` refuses a file that becomes a folder, and the deletion of what is not there.
fn edit_tree(
    repository: &Repository,
    old: Option<&Tree>,
    edits: Vec<(&[u8], Option<&Entry>)>,
) -> Attempt<Oid> {
    let mut builder = repository.treebuilder(old)?;
    let mut folders = BTreeMap::<&[u8], Vec<_>>::new();
    for (path, entry) in edits {
        match (path.iter().position(|byte| *byte == b'/'), entry) {
            (Some(slash), _) => folders.entry(&path[..slash]).or_default().push((&path[slash + 1..], entry)),
            (None, Some(entry)) => {
                drop(builder.insert(path, oid(repository, &entry.id)?, entry.mode as i32)?)
            }
            (None, None) => {
                if builder.get(path)?.is_some_and(|item| item.kind() != Some(ObjectType::Tree)) {
                    builder.remove(path)?;
                }
            }
        }
    }
    for (name, edits) in folders {
        let old =
            builder.get(name)?.filter(|item| item.kind() == Some(ObjectType::Tree)).map(|item| item.id());
        let old = old.map(|id| repository.find_tree(id)).transpose()?;
        let new = edit_tree(repository, old.as_ref(), edits)?;
        if !repository.find_tree(new)?.is_empty() {
            builder.insert(name, new, FOLDER as i32)?;
        } else if old.is_some() {
            builder.remove(name)?;
        }
    }
    builder.write()
}
