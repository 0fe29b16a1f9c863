//! One coordinator per worktree.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::PathBuf;

use super::Project;
use crate::error::{Context, Result};

/// Held by the kernel for as long as its owner lives, so it is never stale.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `None` if another coordinator holds it.
    pub fn take(project: &Project) -> Result<Option<Self>> {
        let path = path(project);
        let action = format!("lock {}", path.display());
        let mut file = OpenOptions::new().append(true).create(true).open(&path).cannot(&action)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(cause)) => return Err(cause).cannot(&action),
        }
        file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).cannot(&action)?;
        Ok(Some(Self { _file: file }))
    }

    /// The process that took the lock last.
    pub fn holder(project: &Project) -> Option<u32> {
        fs::read_to_string(path(project)).ok()?.trim().parse().ok()
    }
}

/// Outside the state folder, so that deleting or moving that cannot let a second coordinator in.
fn path(project: &Project) -> PathBuf {
    project.repo.git_dir().join("glla-coordinator")
}
