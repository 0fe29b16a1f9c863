//! Removes from the checkout whatever the commit does not hold, without ever following a link.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::filters::Filters;
use super::{Tracked, git_folder};
use crate::repo::git::{Place, records};
use crate::repo::{Repo, paths};
use crate::text;

/// Dependency and build folders, which are costly to make and whose tools keep them current.
const WARM: &[&str] = &[
    ".build",
    ".bundle",
    ".dart_tool",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".pixi",
    ".stack-work",
    ".tox",
    ".venv",
    ".yarn",
    ".zig-cache",
    "Pods",
    "_build",
    "build",
    "deps",
    "dist-newstyle",
    "node_modules",
    "obj",
    "target",
    "vendor",
    "venv",
];

/// Leaves the tracked files, the submodules and the warm folders, and returns the last.
pub fn clean(
    place: &Place,
    tracked: &Tracked,
    submodules: &HashMap<Vec<u8>, Repo>,
    filters: &Filters,
) -> io::Result<Vec<Vec<u8>>> {
    let mut folders = HashSet::new();
    for path in tracked.keys() {
        let _ = paths::parents(path).all(|parent| folders.insert(parent));
    }
    // Git leaves an unchanged file alone even when the rules for writing it have changed.
    let rules = rules(tracked, filters);
    let rules_file = place.git_dir.join("glla-rules");
    let same_rules = fs::read(&rules_file).is_ok_and(|old| old == rules.as_bytes());
    // A folder such as `build` that the last commit tracked holds that commit's files, and is not warm.
    let cold_file = place.git_dir.join("glla-cold");
    let cold = records(&fs::read(&cold_file).unwrap_or_default());

    if !fs::symlink_metadata(&place.root).is_ok_and(|found| found.is_dir()) {
        remove(&place.root)?;
        fs::create_dir_all(&place.root)?;
    }
    let mut warm = Vec::new();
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
                (true, None) if is_warm(&path) && !cold.contains(&path) => warm.push(path),
                _ => remove(&item.path())?,
            }
        }
    }

    let submodules = submodules.keys().map(Vec::as_slice);
    let now_cold: BTreeSet<&[u8]> =
        folders.into_iter().chain(submodules).filter(|path| is_warm(path)).collect();
    if !now_cold.iter().eq(&cold) {
        fs::write(cold_file, Vec::from_iter(now_cold).join(&0))?;
    }
    if !same_rules {
        fs::write(rules_file, rules)?;
    }
    Ok(warm)
}

/// Removes a file, a link or a folder, read-only parts included. It need not exist.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            list(path)?.try_for_each(|item| remove(&item?.path()))?;
            fs::remove_dir(path)
        }),
        _ => fs::remove_file(path),
    }
}

/// Lists a folder, first taking back any right to it that a check took away.
pub fn list(folder: &Path) -> io::Result<fs::ReadDir> {
    let mode = fs::symlink_metadata(folder)?.permissions().mode();
    if mode & 0o700 != 0o700 {
        fs::set_permissions(folder, Permissions::from_mode(mode | 0o700))?;
    }
    fs::read_dir(folder)
}

fn is_warm(path: &[u8]) -> bool {
    WARM.iter().any(|name| paths::is_named(path, name))
}

/// A fingerprint of all that decides how a blob is written to disk.
fn rules(tracked: &Tracked, filters: &Filters) -> String {
    let attributes = tracked.iter().filter(|(path, _)| paths::is_named(path, ".gitattributes"));
    let attributes: BTreeSet<_> = attributes.map(|(path, entry)| (path, &entry.id)).collect();
    text::sha256(format!("{attributes:?} {filters:?}"))
}
