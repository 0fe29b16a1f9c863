//! Ends processes that need not be our children, and waits for their end.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{sleep, timeout};

use super::{Process, system, with_descendants};

/// TERM, a grace that lasts only until they are gone, then KILL.
pub async fn end(processes: &[Process]) {
    if processes.is_empty() {
        return;
    }
    let mut spared = with_descendants(processes);
    spared.retain(|process| !process.is_among(processes));
    // A stopped process acts on TERM only once it is continued.
    send(processes, Signal::TERM);
    send(processes, Signal::CONT);
    if timeout(GRACE, ended(processes)).await.is_ok() {
        return;
    }
    // What ignores TERM may have started new children meanwhile, and they go with it.
    let (mut survivors, spared) = (with_descendants(processes), with_descendants(&spared));
    survivors.retain(|process| process.is_among(processes) || !process.is_among(&spared));
    send(&survivors, Signal::KILL);
    let _ = timeout(GRACE, ended(&survivors)).await;
}

/// KILL, with no grace.
pub fn kill(processes: &[Process]) {
    send(processes, Signal::KILL);
}

/// Resolves when all are gone.
pub async fn ended(processes: &[Process]) {
    for process in processes {
        // The notice is asked for first, so that it cannot be about a later holder of the id.
        if let Some(notice) = system::exit_notice(process.pid)
            && process.is_alive()
        {
            let _ = notice.readable().await;
        }
        let mut pause = Duration::from_millis(2);
        while process.is_alive() {
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }
}

/// The time from TERM to KILL.
pub(super) const GRACE: Duration = Duration::from_secs(2);

pub(super) fn send(processes: &[Process], signal: Signal) {
    for process in processes.iter().filter(|process| process.pid != std::process::id() && process.is_alive())
    {
        if let Some(pid) = Pid::from_raw(process.pid.cast_signed()) {
            let outcome = kill_process(pid, signal);
            tracing::debug!(process.pid, ?signal, ?outcome, "signalled a process");
        }
    }
}
