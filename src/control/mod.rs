//! The coordinator's socket (requests in, events out) and its notifications.

mod client;
mod notification;
mod server;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

pub use client::{Client, IF_SUSPENDED};
pub use notification::{Notifier, wanted_notification};
use serde::{Deserialize, Serialize};
pub use server::{Incoming, Server};

use crate::error::{Context, Error, Result};
use crate::folder::make_private;

/// The one line that a client sends.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call<Request> {
    Live,
    Watch,
    Request(Request),
}

/// A short path, as sockets need, in a folder that only the user can enter.
///
/// It does not follow TMPDIR: a shell, pi and a service must all find the same socket.
fn socket_path(worktree_key: &str) -> Result<PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/glla-{user}"));
    let action = format!("make {}", folder.display());
    make_private(&folder).cannot(&action)?;
    let found = fs::symlink_metadata(&folder).cannot(&action)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        return Err(Error::surroundings(format!("{} is open to other users", folder.display()))
            .hint("remove it, and glla will make it again"));
    }
    Ok(folder.join(format!("{worktree_key}.sock")))
}
