//! Replaces a file so that a reader, or a crash, finds all of the old content or all of the new.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Keeps the file's mode. The folder must exist. A link at `path` is replaced, not followed.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut spare =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(old) = fs::metadata(path) {
        spare.as_file().set_permissions(old.permissions())?;
    }
    spare.as_file_mut().write_all(content.as_ref())?;
    spare.as_file().sync_data()?;
    spare.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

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
