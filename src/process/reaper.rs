//! Adopts orphans and reaps them, leaving alone the children that other code waits for.

use std::collections::HashMap;
use std::io;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};
use tokio::select;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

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

const PATIENCE: Duration = Duration::from_secs(2);

static ORPHANS_ARE_OURS: OnceLock<bool> = OnceLock::new();

/// It has a thread of its own because a script that waits for a job to vanish must not depend on ours being free.
fn reap_in_background() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut exits = {
        let _inside = runtime.enter();
        signal(SignalKind::child())?
    };
    let reap_forever = async move {
        let mut leaders = HashMap::new();
        loop {
            select! {
                _ = exits.recv() => {}
                () = sleep(PATIENCE), if !leaders.is_empty() => {}
            }
            // Most exits are collected by their own waiters within this pause, which spares the search.
            sleep(Duration::from_millis(50)).await;
            leaders = if matches!(peek(), Ok(true)) { reap(&leaders) } else { HashMap::new() };
        }
    };
    std::thread::Builder::new().name("reaper".into()).spawn(move || runtime.block_on(reap_forever)).map(drop)
}

/// The standard library waits for children too, such as git. One in our own session is always left to it. One that
/// leads a session is left for a while: those are returned, with the time when each was first seen dead.
fn reap(leaders: &HashMap<(u32, u64), Instant>) -> HashMap<(u32, u64), Instant> {
    let (table, mut left) = (Table::read(), HashMap::new());
    let Some(this) = table.get(std::process::id()) else { return left };
    let awaited = awaited();
    let zombies = table.rows().filter(|row| !row.alive && row.parent == this.pid);
    for zombie in zombies.filter(|row| row.session != this.session && !awaited.contains(&row.pid)) {
        let seen = leaders.get(&(zombie.pid, zombie.started)).copied().unwrap_or_else(Instant::now);
        if zombie.session == zombie.pid && seen.elapsed() < PATIENCE {
            left.insert((zombie.pid, zombie.started), seen);
        } else if let Some(pid) = Pid::from_raw(zombie.pid.cast_signed()) {
            let _ = waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
    left
}

fn has_children() -> bool {
    peek().is_ok()
}

/// Whether some child has exited, without collecting it. An error if there is no child.
fn peek() -> rustix::io::Result<bool> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    Ok(waitid(WaitId::All, options)?.is_some())
}
