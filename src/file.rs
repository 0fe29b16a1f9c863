//! Replacing a file whole, and temporary folders that a killed run cannot leave for good.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir};

const SPARE: &str = ".glla-spare-";
const SCRATCH: &str = "glla-scratch-";

/// A temporary folder, locked for as long as it is in use.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

/// A reader, or a crash, finds all of the old content or all of the new.
///
/// Keeps the file's mode. The folder must exist. A link at `path` is replaced, not followed.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let spare = spare(path, content.as_ref())?;
    spare.as_file().sync_data()?;
    Ok(spare.persist(path).map(drop)?)
}

/// The same without waiting for the disk, for a file that a power cut may take.
pub fn replace_unsynced(path: &Path, content: &[u8]) -> io::Result<()> {
    Ok(spare(path, content)?.persist(path).map(drop)?)
}

/// Removes what a replacement that was cut short has left in this folder.
pub fn remove_spares(folder: &Path) {
    for spare in starting_with(SPARE, folder) {
        fs::remove_file(spare).ok();
    }
}

pub fn remove_abandoned_scratch_folders() {
    for folder in starting_with(SCRATCH, &std::env::temp_dir()) {
        // The folder is locked before it gets its first entry, so an empty one may be about to be.
        let is_begun = fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
        if is_begun && File::open(&folder).is_ok_and(|folder| folder.try_lock().is_ok()) {
            fs::remove_dir_all(folder).ok();
        }
    }
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let folder = TempDir::with_prefix(SCRATCH)?;
        let lock = File::open(folder.path())?;
        // A file system without locks cannot be swept either.
        lock.lock().ok();
        fs::create_dir(folder.path().join("files"))?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("files")
    }
}

fn spare(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let mut spare = builder
        .prefix(SPARE)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    if let Ok(old) = fs::metadata(path) {
        spare.as_file().set_permissions(old.permissions())?;
    }
    spare.as_file_mut().write_all(content)?;
    Ok(spare)
}

fn starting_with(prefix: &str, folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scratch_folder_is_swept_only_once_its_owner_is_gone() {
        let (used, Scratch { folder, _lock: lock }) = (Scratch::new().unwrap(), Scratch::new().unwrap());
        let abandoned = folder.keep();
        lock.unlock().unwrap();
        remove_abandoned_scratch_folders();
        assert!(used.path().exists() && !abandoned.exists());
    }

    #[test]
    fn the_mode_is_kept_and_no_spare_is_left_even_by_a_failure() {
        let folder = tempfile::tempdir().unwrap();
        let (path, blocked) = (folder.path().join("file"), folder.path().join("folder"));
        replace(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        replace(&path, "new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);

        fs::create_dir(&blocked).unwrap();
        assert!(replace(&blocked, "new").is_err());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
