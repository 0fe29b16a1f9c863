//! Links the paths that the plan shares from the worktree into the checkout.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::remove::remove;
use crate::error::{Context, Error, Result};
use crate::repo::objects::Entries;
use crate::repo::{Repo, paths};

/// The shared paths that exist, tidied, and without those that lie inside another.
pub fn checked(repo: &Repo, tracked: &Entries, share: &[String]) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for written in share {
        let tidy: PathBuf =
            Path::new(written).components().filter(|part| *part != Component::CurDir).collect();
        let path = tidy.to_string_lossy().into_owned();
        if let Some((reason, mend)) = objection(repo, tracked, &path) {
            return Err(Error::usage(format!("cannot share {written}: {reason}")).hint(mend));
        }
        if repo.root().join(&path).exists() {
            paths.push(path);
        }
    }
    paths.sort_by(|one, other| Path::new(one).cmp(Path::new(other)));
    paths.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
    Ok(paths)
}

pub fn link(worktree: &Path, checkout: &Path, share: &[String]) -> Result<()> {
    for path in share {
        let link = checkout.join(path);
        let make = || {
            // A warm folder may hold a link on the way, and what lies behind that is not ours.
            if paths::is_obstructed(checkout, path.as_bytes()) {
                return Err(std::io::Error::other("a file or a link is in the way"));
            }
            fs::create_dir_all(link.parent().unwrap_or(checkout))?;
            remove(&link)?;
            std::os::unix::fs::symlink(worktree.join(path), &link)
        };
        make().cannot(format_args!("share {path} with the review checkout"))?;
    }
    Ok(())
}

fn objection(repo: &Repo, tracked: &Entries, path: &str) -> Option<(&'static str, &'static str)> {
    let overlaps =
        |file: &Vec<u8>| paths::os(file).starts_with(path) || Path::new(path).starts_with(paths::os(file));
    let is_environment = |folder: &Path| {
        ["node_modules", ".venv", "venv"].iter().any(|name| folder.ends_with(name))
            || (folder != Path::new("") && repo.root().join(folder).join("pyvenv.cfg").exists())
    };
    if !paths::is_plain(path) {
        Some(("it is not a path inside the worktree", "give a path from the repository's root"))
    } else if Path::new(path).ancestors().any(is_environment) {
        Some(("installing through a link would change your own copy", "use `setup` to install dependencies"))
    } else if tracked.keys().any(overlaps) {
        Some(("it is tracked, or holds tracked files", "share only paths that git ignores"))
    } else {
        None
    }
}
