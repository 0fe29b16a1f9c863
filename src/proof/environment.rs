//! The environment of the review checkout, which must not lead back into the worktree.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::process::GIT_HOOK_VARIABLES;

const SEARCH_PATHS: [&str; 3] = ["PATH", "PYTHONPATH", "NODE_PATH"];
/// These would make a tool in the checkout read or write the user's own copy.
const DROPPED: [&str; 3] = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "OLDPWD"];

#[derive(Debug, Clone, Default)]
pub struct Environment {
    pub set: Vec<(OsString, OsString)>,
    pub unset: Vec<OsString>,
}

impl Environment {
    pub fn of_checkout(checkout: &Path, worktree: &Path) -> Self {
        let in_worktree = |path: &Path| {
            path.starts_with(worktree)
                || path.canonicalize().is_ok_and(|real| path.is_absolute() && real.starts_with(worktree))
        };
        let unset = DROPPED.iter().chain(GIT_HOOK_VARIABLES).map(OsString::from).collect();
        let mut environment = Self { set: Vec::new(), unset };
        for name in SEARCH_PATHS {
            let inherited = env::var_os(name);
            let mut entries: Vec<PathBuf> = inherited.iter().flat_map(env::split_paths).collect();
            entries.retain(|entry| !in_worktree(entry));
            if name == "PATH" {
                entries.insert(0, checkout.join(".venv/bin"));
            }
            match env::join_paths(&entries) {
                Ok(value) if !entries.is_empty() => environment.set.push((name.into(), value)),
                Ok(_) => environment.unset.push(name.into()),
                Err(_) => {}
            }
        }
        if env::var_os("CARGO_TARGET_DIR").is_some() {
            // Sharing a build folder with the worktree would let a check run the worktree's binaries.
            environment.set.push(("CARGO_TARGET_DIR".into(), checkout.join("target").into()));
        }
        environment
    }
}
