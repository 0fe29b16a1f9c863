//! The signals that stop a run.

use tokio::signal::unix::{self, SignalKind};

use crate::error::{Context, Error, ErrorKind, Result};

pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hang_up: Option<unix::Signal>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Interrupt,
    Terminate,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        let listen = |kind| unix::signal(kind).cannot("listen for signals");
        let hang_up = if is_under_nohup() { None } else { Some(listen(SignalKind::hangup())?) };
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
            hang_up,
        })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::Interrupt,
            _ = self.terminate.recv() => Signal::Terminate,
            Some(()) = async { self.hang_up.as_mut()?.recv().await } => Signal::Terminate,
        }
    }
}

impl Signal {
    pub fn error(self) -> Error {
        let cause = if self == Self::Interrupt { "Ctrl-C" } else { "a signal" };
        Error::new(ErrorKind::Interrupted, format!("stopped by {cause}"))
            .hint("the work is kept; go on with `glla run`")
    }
}

#[allow(unsafe_code)]
fn is_under_nohup() -> bool {
    // SAFETY: with no new action, `sigaction` only fills in the one that we own.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
