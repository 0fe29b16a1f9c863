//! Where review checkouts and the worktrees of runs are made.

use std::path::{Path, PathBuf};

use crate::config;
use crate::error::Result;

/// The cache folder, unless its path has a dot folder, as `~/.cache` is. Web servers, linters and test runners refuse or
/// skip files under one, so honest work would fail there.
pub fn checkouts_folder() -> Result<PathBuf> {
    Ok(without_dot_folder(config::cache_dir()?, "glla-checkouts"))
}

/// The same for the data folder. A run's worktree holds uncommitted work, so it is no cache.
pub fn worktrees_folder() -> Result<PathBuf> {
    Ok(without_dot_folder(config::data_dir()?.join("worktrees"), "glla-worktrees"))
}

fn without_dot_folder(usual: PathBuf, name_in_home: &str) -> PathBuf {
    match std::env::home_dir().map(|home| home.join(name_in_home)) {
        Some(home) if has_dot_folder(&usual) && !has_dot_folder(&home) => home,
        Some(_) | None => usual,
    }
}

fn has_dot_folder(path: &Path) -> bool {
    let real =
        path.ancestors().find_map(|part| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?)));
    real.as_deref().unwrap_or(path).iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}
