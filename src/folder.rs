//! Makes the folders that only the user may enter.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

/// For the user alone, with any missing parents but a `.git`: a worktree that was moved or deleted must stay gone.
pub fn make_private(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    if folder.ancestors().any(|parent| parent.ends_with(".git") && !parent.exists()) {
        return Err(io::Error::new(ErrorKind::NotFound, "the repository is gone"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_state_is_made_again_and_its_repository_is_not() {
        let scratch = tempfile::tempdir().unwrap();
        let (root, state) = (scratch.path().join("project"), scratch.path().join("project/.git/glla/plans"));
        assert!(make_private(&state).is_err() && !root.exists());
        fs::create_dir_all(root.join(".git")).unwrap();
        make_private(&state).unwrap();
        assert_eq!(state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}
