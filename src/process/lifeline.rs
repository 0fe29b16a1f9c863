//! Has Linux signal a child when this process ends, even by SIGKILL. Other systems have no such means.
//!
//! When one end of a pipe closes, the kernel signals whomever the other end names, and we hold both ends.
//! `PR_SET_PDEATHSIG` would not reach the child's group, and would fire when the thread that started the child ends.

use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::Signal;

/// Dropping it sends nothing.
#[derive(Debug)]
pub struct Lifeline([OwnedFd; 2]);

impl Lifeline {
    /// `target` is a process's id, or a group's id negated, as for `kill`.
    pub fn new(target: i32, signal: Signal) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let lifeline = Self([reader.into(), writer.into()]);
        // Either end may be the first to close.
        for end in &lifeline.0 {
            signal_on_close(end, target, signal)?;
        }
        Ok(lifeline)
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        for end in &self.0 {
            let _ = fcntl_setfl(end, OFlags::empty());
        }
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn signal_on_close(end: &OwnedFd, target: i32, signal: Signal) -> io::Result<()> {
    const F_SETSIG: libc::c_int = 10;
    for (command, value) in [(libc::F_SETOWN, target), (F_SETSIG, signal.as_raw())] {
        // SAFETY: both commands take an integer, and the descriptor is open.
        if unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(end), command, value) } == -1 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(fcntl_setfl(end, OFlags::ASYNC)?)
}

#[cfg(not(target_os = "linux"))]
fn signal_on_close(_end: &OwnedFd, _target: i32, _signal: Signal) -> io::Result<()> {
    Ok(())
}
