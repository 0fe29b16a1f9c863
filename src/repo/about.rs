//! What git says of itself and of its user.

use std::path::Path;

use super::Repo;
use super::git::Git;
use crate::error::Result;

impl Repo {
    /// Such as `2.47.3`.
    pub fn git_version() -> Result<String> {
        let line = Git::new(Path::new("/"), &["version"]).line()?;
        Ok(line.trim_start_matches("git version ").to_owned())
    }

    /// `Name <address>`, as a sign-off will have it.
    pub fn identity(&self) -> Result<String> {
        self.require_identity()?;
        let line = self.git(&["var", "GIT_COMMITTER_IDENT"]).line()?;
        Ok(line.split_inclusive('>').next().unwrap_or_default().to_owned())
    }
}
