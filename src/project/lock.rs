//! One coordinator per worktree.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::PathBuf;

use super::Project;
use crate::error::{Context, Result};
use crate::process;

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
        file.set_len(0)
            .and_then(|()| writeln!(file, "{}\n{}", std::process::id(), process::pid_namespace()))
            .cannot(&action)?;
        Ok(Some(Self { _file: file }))
    }

    /// Whether a coordinator holds it, here or in another container. This takes nothing.
    pub fn is_held(project: &Project) -> bool {
        File::open(path(project))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// The process that took the lock last, if its id means that process here.
    pub fn holder(project: &Project) -> Option<u32> {
        let content = fs::read_to_string(path(project)).ok()?;
        let (pid, namespace) = content.trim_end().split_once('\n')?;
        if namespace == process::pid_namespace() { pid.parse().ok() } else { None }
    }
}

/// Outside the state folder, so that deleting or moving that cannot let a second coordinator in.
fn path(project: &Project) -> PathBuf {
    project.repo.git_dir().join("glla-coordinator")
}
