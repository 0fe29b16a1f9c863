//! Where review checkouts are made.

use std::path::{Path, PathBuf};

use crate::config;
use crate::error::Result;

/// The cache folder, unless its path has a dot folder, as `~/.cache` is. Web servers, linters and test runners refuse or
/// skip files under one, so honest work would fail there.
pub fn checkouts_folder() -> Result<PathBuf> {
    let cache = config::cache_dir()?;
    let home = std::env::home_dir().map(|home| home.join("glla-checkouts"));
    match home {
        Some(home) if has_dot_folder(&cache) && !has_dot_folder(&home) => Ok(home),
        Some(_) | None => Ok(cache),
    }
}

fn has_dot_folder(path: &Path) -> bool {
    let real =
        path.ancestors().find_map(|part| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?)));
    real.as_deref().unwrap_or(path).iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}
