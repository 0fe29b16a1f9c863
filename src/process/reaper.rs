//! Adopts orphans and reaps them, leaving alone the children that other code waits for.

use std::io;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, WaitOptions, waitpid};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use super::system;
use super::table::{Table, session_of};

/// While it lives, its child is not taken for an orphan.
#[derive(Debug)]
pub struct Awaited(u32);

/// Does nothing the second time, or where the system has no subreapers.
pub fn start() {
    ORPHANS_ARE_OURS.get_or_init(|| {
        // The first process of a container, or one that took over a shell's children, gets strangers' orphans too.
        let this = std::process::id();
        let is_inherited =
            |row: &system::Row| row.parent == this && row.alive && !awaited().contains(&row.pid);
        let alone = this != 1 && !(first_exited().is_ok() && Table::read().rows().any(is_inherited));
        let are_ours = system::become_subreaper() && reap_in_background().is_ok() && alone;
        tracing::debug!(are_ours, "whether orphans that fall to us count as jobs");
        are_ours
    });
}

/// Whether whatever our children leave behind falls to us.
pub fn adopts() -> bool {
    ORPHANS_ARE_OURS.get() == Some(&true)
}

/// Whether this child of ours is an orphan, and provably stems from something we started.
pub fn is_adopted(pid: u32) -> bool {
    adopts() && !awaited().contains(&pid)
}

/// True only if nothing that this process ever started is left. It reads no list of processes.
pub fn has_no_descendants() -> bool {
    adopts() && reap_in_order().is_err()
}

impl Awaited {
    /// Starts a child that the caller will wait for.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::start(|| {
            let child = command.spawn()?;
            let pid = child.id();
            Ok((child, pid))
        })
    }

    /// `spawn` gives a child and its id.
    pub(super) fn start<T>(spawn: impl FnOnce() -> io::Result<(T, u32)>) -> io::Result<(T, Self)> {
        // Held across the start, since the child may exit at once.
        let mut awaited = awaited();
        let (child, pid) = spawn()?;
        awaited.push(pid);
        Ok((child, Self(pid)))
    }

    pub(super) fn pid(&self) -> u32 {
        self.0
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let mut awaited = awaited();
        // One entry only: a newer child may have been given the same id.
        if let Some(index) = awaited.iter().position(|&other| other == self.0) {
            awaited.swap_remove(index);
        }
    }
}

const PAUSE: Duration = Duration::from_millis(50);

static ORPHANS_ARE_OURS: OnceLock<bool> = OnceLock::new();

fn awaited() -> MutexGuard<'static, Vec<u32>> {
    static AWAITED: Mutex<Vec<u32>> = Mutex::new(Vec::new());
    AWAITED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It has a thread of its own because a script that waits for a job to vanish must not depend on ours being free.
fn reap_in_background() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut exits = {
        let _inside = runtime.enter();
        signal(SignalKind::child())?
    };
    let reap_forever = async move {
        while exits.recv().await.is_some() {
            sleep(PAUSE).await;
            let Ok(Some(first)) = reap_in_order() else { continue };
            // Its own waiter most often collects it within this pause, which spares the search behind it.
            sleep(PAUSE).await;
            if reap_in_order().is_ok_and(|now| now == Some(first)) {
                let this = std::process::id();
                for zombie in Table::read().rows().filter(|row| !row.alive && row.parent == this) {
                    reap(zombie.pid);
                }
            }
        }
    };
    std::thread::Builder::new().name("reaper".into()).spawn(move || runtime.block_on(reap_forever)).map(drop)
}

/// Reaps until it meets an exit that is for other code to collect, and returns that. An error if no child is left.
fn reap_in_order() -> io::Result<Option<u32>> {
    loop {
        match first_exited()? {
            Some(pid) if reap(pid) => {}
            other => return Ok(other),
        }
    }
}

/// The standard library waits for children too, so one in our own session is always left to it.
fn reap(pid: u32) -> bool {
    let awaited = awaited();
    if awaited.contains(&pid) || session_of(pid) == session_of(std::process::id()) {
        return false;
    }
    Pid::from_raw(pid.cast_signed())
        .is_some_and(|orphan| matches!(waitpid(Some(orphan), WaitOptions::NOHANG), Ok(Some(_))))
}

/// A child that has exited, without collecting it. An error if there is no child.
#[allow(unsafe_code)]
fn first_exited() -> io::Result<Option<u32>> {
    // SAFETY: all zeros is a valid `siginfo_t`, and its pid stays zero if no child has exited.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        match libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) {
            0 => Ok(Some(info.si_pid().cast_unsigned()).filter(|pid| *pid != 0)),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
