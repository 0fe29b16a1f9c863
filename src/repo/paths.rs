//! Git's paths are bytes. This turns them into names to show and into places on disk.

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Bytes that are not UTF-8 read `\xe9`, so that two such paths keep different names.
pub fn name(path: &[u8]) -> String {
    let mut name = String::with_capacity(path.len());
    for chunk in path.utf8_chunks() {
        name.push_str(chunk.valid());
        let _ = write!(name, "{}", chunk.invalid().escape_ascii());
    }
    name
}

/// The path that [`name`] shows this way, if it is one that is not UTF-8.
pub fn unescaped(shown: &str) -> Option<Vec<u8>> {
    let mut parts = shown.split("\\x");
    let mut path = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        path.push(u8::from_str_radix(digits, 16).ok()?);
        path.extend(rest.bytes());
    }
    (path != shown.as_bytes() && name(&path) == shown).then_some(path)
}

pub fn os(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn child(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

/// The folders above a path, innermost first, without the root.
pub fn parents(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..path.len()).rev().filter(|index| path[*index] == b'/').map(|index| &path[..index])
}

pub fn is_named(path: &[u8], file_name: &str) -> bool {
    path.rsplit(|byte| *byte == b'/').next() == Some(file_name.as_bytes())
}

/// Whether a file or a link stands where one of the path's folders should.
pub fn is_obstructed(root: &Path, path: &[u8]) -> bool {
    parents(path).any(|parent| fs::symlink_metadata(root.join(os(parent))).is_ok_and(|found| !found.is_dir()))
}

/// What is at this path, following no link on the way.
pub fn on_disk(root: &Path, path: &[u8]) -> Option<(PathBuf, Metadata)> {
    let place = root.join(os(path));
    let metadata = fs::symlink_metadata(&place).ok()?;
    (!is_obstructed(root, path)).then_some((place, metadata))
}

/// Whether a commit could hold this path.
pub fn is_plain(path: &str) -> bool {
    let is_special = |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
    !path.contains('\0') && !path.split('/').any(is_special)
}
