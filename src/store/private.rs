//! Files in the private state. Losing one costs only counters and caches.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Result};

/// Makes the state folder, which git ignores wherever it is.
pub fn prepare(state_dir: &Path) -> Result<()> {
    let ignore = state_dir.join(".gitignore");
    if ignore.exists() { Ok(()) } else { write(&ignore, b"*\n") }
}

/// `None` for a file that is missing or unreadable.
pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, &serde_json::to_vec(value).cannot("encode the run's state")?)
}

/// Replaces a file atomically, making its folder for the user alone.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let spare = path.with_extension(format!("{}.new", std::process::id()));
    let written = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(&spare, bytes))
        .and_then(|()| fs::rename(&spare, path));
    if written.is_err() {
        fs::remove_file(&spare).ok();
    }
    written.cannot(format_args!("save {}", path.display()))
}
