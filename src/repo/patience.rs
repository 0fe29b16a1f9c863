//! Waiting for the git program. A signer, a filter or a fetch may never answer, so the wait is told, bounded and stoppable.

use std::cell::RefCell;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::time::Instant;

use crate::error::{Error, ErrorKind, Result};
use crate::process::awake_time;
use crate::units;

const LONGEST: Duration = Duration::from_secs(30 * 60);
/// However short the limit on checks is, git gets this long.
const SHORTEST: Duration = Duration::from_secs(10);
const TOLD_AFTER: Duration = Duration::from_secs(60);
/// Once the run is to stop, a call still gets this long, so that its work can be put in order.
const WHEN_HURRIED: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(100);

static HURRIED: Mutex<Option<Instant>> = Mutex::new(None);

thread_local! {
    static TERMS: RefCell<Option<Terms>> = const { RefCell::new(None) };
}

struct Terms {
    limit: Duration,
    told_after: Duration,
    tell: Box<dyn Fn(String)>,
}

/// While it lives, it says how long this thread waits for git, and who hears of a long wait.
pub struct Patience(());

impl Patience {
    pub fn set(limit: Option<Duration>, told_after: Option<Duration>, tell: Box<dyn Fn(String)>) -> Self {
        let limit = limit.map_or(LONGEST, |limit| limit.max(SHORTEST));
        let told_after = told_after.map_or(TOLD_AFTER, |after| after.clamp(WHEN_HURRIED, TOLD_AFTER));
        TERMS.set(Some(Terms { limit, told_after, tell }));
        Self(())
    }
}

impl Drop for Patience {
    fn drop(&mut self) {
        TERMS.take();
        if let Ok(mut hurried) = HURRIED.lock() {
            *hurried = None;
        }
    }
}

/// From any thread: the run is to stop, so git is no longer waited for long.
pub fn hurry() {
    if let Ok(mut hurried) = HURRIED.lock() {
        hurried.get_or_insert_with(awake_time);
    }
}

/// Whether a wait that began then must end, since the run is to stop.
pub(super) fn is_cut_short(start: Instant) -> bool {
    let hurried = HURRIED.lock().ok().and_then(|hurried| *hurried);
    hurried.is_some_and(|hurried| awake_time() - hurried.max(start) >= WHEN_HURRIED)
}

/// The answer of the call `name`, whose process group is `group`. If it does not come, the group is ended.
pub(super) fn wait<T>(name: &str, group: u32, answer: &Receiver<T>) -> Result<T> {
    let (start, mut is_told) = (awake_time(), false);
    let error = loop {
        match answer.recv_timeout(POLL) {
            Ok(answer) => return Ok(answer),
            Err(RecvTimeoutError::Disconnected) => {
                break Error::surroundings(format!("cannot wait for {name}"));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let waited = awake_time() - start;
        let silence = format!("{name} has not answered for {}", units::span(waited));
        if is_cut_short(start) {
            break Error::new(ErrorKind::Interrupted, format!("{silence}, and was ended"));
        }
        let cause = "a signer, a filter or a fetch may be waiting for an answer";
        let limit = TERMS.with_borrow(|terms| {
            let Some(terms) = terms else { return LONGEST };
            if waited >= terms.told_after && !std::mem::replace(&mut is_told, true) {
                (terms.tell)(format!("{silence}; {cause}"));
            }
            terms.limit
        });
        if waited >= limit {
            break Error::surroundings(format!("{silence}, and was ended (limits.check)")).hint(cause);
        }
    };
    if let Some(group) = Pid::from_raw(group.cast_signed()) {
        // On TERM, git removes its lock files.
        kill_process_group(group, Signal::TERM).ok();
        answer.recv_timeout(Duration::from_secs(1)).ok();
        kill_process_group(group, Signal::KILL).ok();
    }
    Err(error)
}
