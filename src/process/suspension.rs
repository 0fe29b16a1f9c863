//! What Ctrl-Z does: to children, which have no terminal to hear it from, and to this process.

use rustix::process::Signal;

use super::{Owner, Process, ending};

/// Dropping it lets the processes go on.
#[must_use]
#[derive(Debug)]
pub struct Suspended(Vec<Process>);

/// Freezes every agent, check and job of this owner. It sends STOP, since TSTP does nothing without a terminal.
pub fn suspend(owner: &Owner) -> Suspended {
    const MOST_SEARCHES: usize = 20;
    let mut frozen = Vec::new();
    // Until it is frozen, each may start another.
    for _ in 0..MOST_SEARCHES {
        let running = owner.jobs(&frozen);
        if running.is_empty() {
            break;
        }
        ending::send(&running, Signal::STOP);
        frozen.extend(running);
    }
    Suspended(frozen)
}

/// Stops this process as an unhandled Ctrl-Z would, and returns after `fg` or `bg`. A handler stays in place.
#[allow(unsafe_code)]
pub fn suspend_self() {
    // SAFETY: all zeros is a valid `sigaction` that asks for the default, and both pointers outlive the calls.
    unsafe {
        let default: libc::sigaction = std::mem::zeroed();
        let mut handler: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGTSTP, &default, &mut handler);
        // Unlike `kill`, this returns only once the thread goes on.
        libc::raise(libc::SIGTSTP);
        libc::sigaction(libc::SIGTSTP, &handler, std::ptr::null_mut());
    }
}

impl Drop for Suspended {
    fn drop(&mut self) {
        ending::send(&self.0, Signal::CONT);
    }
}
