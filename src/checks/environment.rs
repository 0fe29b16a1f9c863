//! The environment of the review checkout, which must not lead back into the worktree.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::process::GIT_HOOK_VARIABLES;
use crate::repo::{self, Checkout};

const SEARCH_PATHS: [&str; 7] =
    ["PATH", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH", "LD_LIBRARY_PATH"];
/// These would make a tool in the checkout read or write the user's own copy.
const DROPPED: [&str; 8] = [
    "VIRTUAL_ENV",
    "UV_PROJECT_ENVIRONMENT",
    "CONDA_PREFIX",
    "CONDA_DEFAULT_ENV",
    "CONDA_SHLVL",
    "BUNDLE_GEMFILE",
    "GOWORK",
    "OLDPWD",
];

#[derive(Debug, Clone, Default)]
pub struct Environment {
    pub set: Vec<(OsString, OsString)>,
    pub unset: Vec<OsString>,
}

impl Environment {
    /// `first` are entries to put at the start of search paths.
    pub fn of_checkout(checkout: &Path, worktree: &Path, first: &[(&str, PathBuf)]) -> Self {
        // Conda's base environment holds the tools themselves, and no project's packages.
        let is_base = env::var_os("CONDA_DEFAULT_ENV").is_some_and(|name| name == "base");
        let conda = env::var_os("CONDA_PREFIX").filter(|prefix| !is_base && !prefix.is_empty());
        let is_the_users = |path: &Path| {
            path.starts_with(worktree)
                || conda.as_ref().is_some_and(|conda| path.starts_with(conda))
                || path.canonicalize().is_ok_and(|real| path.is_absolute() && real.starts_with(worktree))
        };
        let unset = DROPPED.iter().chain(GIT_HOOK_VARIABLES).map(OsString::from).collect();
        let mut environment = Self { set: Vec::new(), unset };
        for name in SEARCH_PATHS {
            let own = first.iter().filter(|(variable, _)| *variable == name).map(|(_, entry)| entry.clone());
            let inherited = env::var_os(name);
            let inherited = inherited.iter().flat_map(env::split_paths).filter(|entry| !is_the_users(entry));
            let entries: Vec<PathBuf> = own.chain(inherited).collect();
            match env::join_paths(&entries) {
                Ok(value) if !entries.is_empty() => environment.set.push((name.into(), value)),
                Ok(_) => environment.unset.push(name.into()),
                Err(_) => {}
            }
        }
        // A build folder outside the checkout would hold the worktree's programs, or an earlier commit's.
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            if env::var_os(name).is_some() {
                environment.set.push((name.into(), checkout.join("target").into()));
            }
        }
        environment
    }
}

/// A folder for `PATH` in which each program that is a link into the worktree, as `npm link` makes, leads into the checkout.
pub fn redirected_programs(checkout: &Checkout, worktree: &Path) -> Option<PathBuf> {
    let folder = checkout.note("bin");
    repo::remove(&folder).ok();
    let is_the_systems = |entry: &PathBuf| {
        ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].iter().any(|system| entry == Path::new(system))
    };
    for entry in env::split_paths(&env::var_os("PATH")?)
        .filter(|entry| !is_the_systems(entry) && !entry.starts_with(worktree))
    {
        let programs = fs::read_dir(entry).into_iter().flatten().flatten();
        for link in programs.filter(|program| program.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let Ok(target) = link.path().canonicalize() else { continue };
            let Ok(inside) = target.strip_prefix(worktree) else { continue };
            // A link that led nowhere would be passed over for the person's.
            let program = checkout.path().join(inside);
            let script =
                format!("#!/bin/sh\nexec {} \"$@\"\n", shlex::try_quote(&program.to_string_lossy()).ok()?);
            fs::create_dir_all(&folder).ok()?;
            let mut file = File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o755)
                .open(folder.join(link.file_name()))
                .ok()?;
            file.write_all(script.as_bytes()).ok()?;
        }
    }
    folder.exists().then_some(folder)
}
