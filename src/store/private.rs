//! Files in the private state. Losing one costs only counters and caches.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Context, Result};
use crate::{file, folder};

const LONGEST_LOG: u64 = 64 << 10;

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

/// The last value that `save_latest` wrote whole. A write that a crash cut short is passed over, since nothing was
/// done on its strength. Any other line that does not parse is an error.
pub fn load_latest(path: &Path) -> serde_json::Result<Option<Value>> {
    let bytes = fs::read(path).unwrap_or_default();
    for line in bytes.rsplit(|byte| *byte == b'\n') {
        match serde_json::from_slice(line) {
            Err(cause) if cause.is_eof() => {}
            parsed => return parsed.map(Some),
        }
    }
    Ok(None)
}

/// For a value that changes at every step: adding a line costs a tenth of replacing a file.
pub fn save_latest(path: &Path, value: &impl Serialize) -> Result<()> {
    // The line end comes first, so that a torn line cannot take the next one with it.
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, value).cannot("encode the run's state")?;
    match File::options().append(true).open(path) {
        Ok(mut file) if file.metadata().is_ok_and(|file| file.len() < LONGEST_LOG) => {
            file.write_all(&line).cannot(format_args!("save {}", path.display()))
        }
        _ => write(path, &line),
    }
}

/// Removes the half-written files of a run that was killed. The caller holds the lock.
pub fn remove_spares(state_dir: &Path) {
    for folder in [state_dir.to_owned(), state_dir.join("plans"), state_dir.join("passes")] {
        file::remove_spares(&folder);
    }
}

/// Replaces a file atomically, making its folder for the user alone.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = folder::make_private(path.parent().unwrap_or(path))
        .and_then(|()| file::replace_unsynced(path, bytes));
    written.cannot(format_args!("save {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_whole_value_counts_and_the_file_stays_small() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        for number in 0..200 {
            save_latest(&path, &vec![number; 500]).unwrap();
            File::options().append(true).open(&path).unwrap().write_all(b"\n[1,").unwrap();
            assert_eq!(load_latest(&path).unwrap(), Some(vec![number; 500].into()));
        }
        assert!(fs::metadata(&path).unwrap().len() < 2 * LONGEST_LOG);
        File::options().append(true).open(&path).unwrap().write_all(b"\n[1,x]").unwrap();
        assert!(load_latest(&path).is_err(), "a damaged line gave an older value");
    }
}
