//! The signals that stop a run. They are heard on the runtime's own thread, so a call of git cannot hold them up.

use tokio::signal::unix::{self, SignalKind};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::error::{Context, Error, ErrorKind, Result};
use crate::repo;

pub struct Signals {
    heard: mpsc::UnboundedReceiver<Signal>,
    listening: JoinHandle<()>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Interrupt,
    Terminate,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        let listen = |kind| unix::signal(kind).cannot("listen for signals");
        let mut hang_up = if is_under_nohup() { None } else { Some(listen(SignalKind::hangup())?) };
        let (mut interrupt, mut terminate) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let (tell, heard) = mpsc::unbounded_channel();
        let listening = tokio::spawn(async move {
            loop {
                let signal = tokio::select! {
                    _ = interrupt.recv() => Signal::Interrupt,
                    _ = terminate.recv() => Signal::Terminate,
                    Some(()) = async { hang_up.as_mut()?.recv().await } => Signal::Terminate,
                };
                tell.send(signal).ok();
                repo::hurry();
            }
        });
        Ok(Self { heard, listening })
    }

    pub async fn next(&mut self) -> Signal {
        match self.heard.recv().await {
            Some(signal) => signal,
            None => std::future::pending().await,
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.listening.abort();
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
