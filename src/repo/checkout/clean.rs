//! Removes from the checkout whatever the commit does not hold, without ever following a link.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::{fs, io};

use super::filters::Filters;
use super::git_folder;
use super::remove::{list, remove};
use crate::repo::git::Place;
use crate::repo::objects::Entries;
use crate::repo::{Repo, paths};
use crate::text;

/// What becomes of a path that the commit does not hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    /// It stays, and `git status` does not list it.
    Warm,
    /// It stays as a check left it.
    Untracked,
    /// Something inside this folder may stay.
    Inside,
}

/// Leaves the tracked files, the submodules and what `keep` asks for. Returns the warm paths.
pub fn clean(
    place: &Place,
    tracked: &Entries,
    submodules: &HashMap<Vec<u8>, Repo>,
    filters: &Filters,
    keep: &dyn Fn(&str) -> Keep,
) -> io::Result<Vec<Vec<u8>>> {
    let mut folders = HashSet::new();
    for path in tracked.keys() {
        let _ = paths::parents(path).all(|parent| folders.insert(parent));
    }
    // Git leaves an unchanged file alone even when the rules for writing it have changed.
    let rules = rules(tracked, filters);
    let rules_file = place.git_dir.join("glla-rules");
    let same_rules = fs::read(&rules_file).is_ok_and(|old| old == rules.as_bytes());
    // Without the last commit's index, its files could not be told from what may stay.
    let is_known = place.git_dir.join("index").exists();

    if !fs::symlink_metadata(&place.root).is_ok_and(|found| found.is_dir()) {
        remove(&place.root)?;
        fs::create_dir_all(&place.root)?;
    }
    let mut warm = Vec::new();
    let mut searched = Vec::new();
    let mut pending = vec![Vec::new()];
    while let Some(folder) = pending.pop() {
        for item in list(&place.root.join(paths::os(&folder)))? {
            let item = item?;
            let path = paths::child(&folder, item.file_name().as_bytes());
            match (item.file_type()?.is_dir(), tracked.get(&path)) {
                (false, Some(entry)) if entry.is_blob() && same_rules => {}
                (true, Some(entry)) if entry.is_submodule() && submodules.contains_key(&path) => {}
                (true, None) if path == b".git" => git_folder::prune(&item.path(), "")?,
                (true, None) if folders.contains(path.as_slice()) => pending.push(path),
                (_, None) if is_known && !folders.contains(path.as_slice()) => {
                    match keep(&paths::name(&path)) {
                        Keep::Warm => warm.push(path),
                        Keep::Untracked => {}
                        Keep::Inside if item.file_type()?.is_dir() => {
                            searched.push(item.path());
                            pending.push(path);
                        }
                        Keep::Inside | Keep::Nothing => remove(&item.path())?,
                    }
                }
                _ => remove(&item.path())?,
            }
        }
    }
    for folder in searched.iter().rev() {
        // This fails for a folder in which something stayed.
        fs::remove_dir(folder).ok();
    }
    if !same_rules {
        fs::write(rules_file, rules)?;
    }
    Ok(warm)
}

/// A fingerprint of all that decides how a blob is written to disk.
fn rules(tracked: &Entries, filters: &Filters) -> String {
    // The first sign-off adds one for its evidence, which must not make every file look new to a compiler.
    let is_rule = |path: &[u8]| paths::is_named(path, ".gitattributes") && path != b".glla/.gitattributes";
    let attributes = tracked.iter().filter(|(path, _)| is_rule(path));
    let attributes: BTreeSet<_> = attributes.map(|(path, entry)| (path, &entry.id)).collect();
    text::sha256(format!("{attributes:?} {filters:?}"))
}
