//! Adopts orphans and reaps them, leaving alone the children that other code waits for.

use std::io;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};
use tokio::signal::unix::{SignalKind, signal};

use super::system;
use super::table::Table;

/// Does nothing the second time, or where the system has no subreapers.
pub fn start() {
    ORPHANS_ARE_OURS.get_or_init(|| {
        // The first process of a container, or one that took over a shell's children, gets strangers' orphans too.
        let this = std::process::id();
        let is_inherited =
            |row: &system::Row| row.parent == this && row.alive && !awaited().contains(&row.pid);
        let alone = this != 1 && !(has_children() && Table::read().rows().any(is_inherited));
        system::become_subreaper() && reap_in_background().is_ok() && alone
    });
}

/// Whether this child of ours is an orphan, and provably stems from something we started.
pub fn is_adopted(pid: u32) -> bool {
    ORPHANS_ARE_OURS.get() == Some(&true) && !awaited().contains(&pid)
}

/// The ids of the children that a [`Child`](super::Child) will wait for.
pub fn awaited() -> MutexGuard<'static, Vec<u32>> {
    static AWAITED: Mutex<Vec<u32>> = Mutex::new(Vec::new());
    AWAITED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn forget(pid: u32) {
    let mut awaited = awaited();
    // One entry only: a newer child may have been given the same id.
    if let Some(index) = awaited.iter().position(|&other| other == pid) {
        awaited.swap_remove(index);
    }
}

static ORPHANS_ARE_OURS: OnceLock<bool> = OnceLock::new();

/// It has a thread of its own because a script that waits for a job to vanish must not depend on ours being free.
fn reap_in_background() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut exits = {
        let _inside = runtime.enter();
        signal(SignalKind::child())?
    };
    let reap_forever = move || {
        while runtime.block_on(exits.recv()).is_some() {
            // Most exits are collected by their own waiters within this pause, which spares the search.
            std::thread::sleep(Duration::from_millis(50));
            if matches!(peek(), Ok(true)) {
                reap();
            }
        }
    };
    std::thread::Builder::new().name("reaper".into()).spawn(reap_forever).map(drop)
}

/// A child in our own session may be one that the standard library waits for, such as git, so it is left.
fn reap() {
    let table = Table::read();
    let Some(this) = table.get(std::process::id()) else { return };
    let awaited = awaited();
    let zombies =
        table.rows().filter(|row| !row.alive && row.parent == this.pid && row.session != this.session);
    for zombie in zombies.filter(|row| !awaited.contains(&row.pid)) {
        if let Some(pid) = Pid::from_raw(zombie.pid.cast_signed()) {
            let _ = waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
}

fn has_children() -> bool {
    peek().is_ok()
}

/// Whether some child has exited, without collecting it. An error if there is no child.
fn peek() -> rustix::io::Result<bool> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    Ok(waitid(WaitId::All, options)?.is_some())
}
