//! What Ctrl-Z does: to children, which have no terminal to hear it from, and to this process.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::Instant;

use super::{Owner, Process, ending};

struct State {
    /// Whose processes are suspended with this one.
    owner: Option<Owner>,
    suspended_since: Option<Instant>,
    time_suspended: Duration,
}

/// While it lives, Ctrl-Z suspends an owner's processes with this one.
pub struct CtrlZ(());

/// Dropping it lets the processes go on.
#[must_use]
#[derive(Debug)]
pub struct Suspended(Vec<Process>);

/// The signal is heard on a thread of its own, which lasts as long as the handler does: for good.
pub fn suspend_on_ctrl_z(owner: &Owner) -> CtrlZ {
    static LISTENING: Once = Once::new();
    state().owner = Some(owner.clone());
    LISTENING.call_once(|| {
        let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_io().build() else { return };
        let presses = {
            let _inside = runtime.enter();
            signal(SignalKind::from_raw(libc::SIGTSTP))
        };
        thread::spawn(move || {
            let Ok(mut presses) = presses else { return };
            while runtime.block_on(presses.recv()).is_some() {
                suspend_all();
            }
        });
    });
    CtrlZ(())
}

/// A clock that stands still during a suspension, so that no limit on time runs out in one.
pub fn awake_time() -> Instant {
    let state = state();
    state.suspended_since.unwrap_or_else(Instant::now) - state.time_suspended
}

pub fn time_suspended() -> Duration {
    let state = state();
    state.time_suspended + state.suspended_since.map_or(Duration::ZERO, |since| since.elapsed())
}

/// Waits by that clock.
pub async fn sleep_awake(duration: Duration) {
    let start = awake_time();
    while awake_time() - start < duration {
        tokio::time::sleep(duration.saturating_sub(awake_time() - start)).await;
    }
}

fn suspend_all() {
    state().suspended_since = Some(Instant::now());
    let owner = state().owner.clone();
    let frozen = owner.as_ref().map(suspend);
    suspend_self();
    drop(frozen);
    let state = &mut *state();
    state.time_suspended += state.suspended_since.take().map_or(Duration::ZERO, |since| since.elapsed());
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> =
        Mutex::new(State { owner: None, suspended_since: None, time_suspended: Duration::ZERO });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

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

impl Drop for CtrlZ {
    fn drop(&mut self) {
        state().owner = None;
    }
}

impl Drop for Suspended {
    fn drop(&mut self) {
        ending::send(&self.0, Signal::CONT);
    }
}
