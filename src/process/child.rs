//! A running child, in a session and process group of its own.

use std::fmt::{self, Display};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process, test_kill_process_group, waitpid,
};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::time::timeout;

use super::ending::{GRACE, ended};
use super::table::Table;
use super::{Awaited, Launch, owner, system};

/// Having no terminal, it misses Ctrl-C and cannot prompt. Dropping it kills its group.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    awaited: Awaited,
    /// Wakes when any child of this process exits.
    exits: unix::Signal,
    exit: Option<Exit>,
    /// `None` once the group is empty or released, as its id may then pass to a stranger.
    group: Option<Pid>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Stopped,
}

impl Child {
    /// Starts it with all three streams piped.
    pub fn spawn(launch: &Launch) -> io::Result<Self> {
        let (input, stdin) = io::pipe()?;
        Self::start(launch, input.into(), Some(ChildStdin::from_std(OwnedFd::from(stdin).into())?))
    }

    pub fn pid(&self) -> u32 {
        self.awaited.pid()
    }

    /// Waits for the child itself, not for its group or its pipes. It may be cancelled and called again.
    pub async fn wait(&mut self) -> Exit {
        loop {
            if let Some(exit) = self.try_wait() {
                self.group = self.live_group();
                return exit;
            }
            self.exits.recv().await;
        }
    }

    /// Closes `stdin` if it is still here, allows a moment to exit, then ends the group: TERM, then KILL.
    pub async fn stop(&mut self) -> Exit {
        self.stdin = None;
        let _ = timeout(MOMENT, self.wait()).await;
        self.end_group().await;
        timeout(GRACE, self.wait()).await.unwrap_or(Exit::Stopped)
    }

    /// Lets go without ending what is left in the group.
    pub fn release(mut self) {
        self.group = None;
        self.ignore_output();
    }

    /// Reads the pipes that are still here in the background: printing to a full one hangs, and to a closed one kills.
    pub fn ignore_output(&mut self) {
        discard(self.stdout.take());
        discard(self.stderr.take());
    }

    pub(super) fn spawn_without_input(launch: &Launch) -> io::Result<Self> {
        Self::start(launch, File::open("/dev/null")?.into(), None)
    }

    fn start(launch: &Launch, input: OwnedFd, stdin: Option<ChildStdin>) -> io::Result<Self> {
        let mut launch = launch.clone();
        if launch.cwd.is_absolute() {
            // Some programs believe this variable over the system.
            launch.env.insert(0, ("PWD".into(), launch.cwd.clone().into()));
        }
        launch.env.extend(owner::exemption_for(&launch).map(|(name, value)| (name.into(), value.into())));
        let ((stdout, output), (stderr, errors)) = (io::pipe()?, io::pipe()?);
        let stdout = Some(ChildStdout::from_std(OwnedFd::from(stdout).into())?);
        let stderr = Some(ChildStderr::from_std(OwnedFd::from(stderr).into())?);
        let exits = signal(SignalKind::child())?;
        let awaited = Awaited::start(|| system::spawn(&launch, [input, output.into(), errors.into()]))?;
        let group = Pid::from_raw(awaited.pid().cast_signed());
        Ok(Self { stdin, stdout, stderr, awaited, exits, exit: None, group })
    }

    /// Collects its exit, if it has exited.
    fn try_wait(&mut self) -> Option<Exit> {
        if self.exit.is_none() {
            self.exit = match waitpid(Pid::from_raw(self.pid().cast_signed()), WaitOptions::NOHANG) {
                Ok(status) => status.map(|(_, status)| ExitStatus::from_raw(status.as_raw()).into()),
                // Somebody else has collected it, and the status is lost.
                Err(_) => Some(Exit::Stopped),
            };
        }
        self.exit
    }

    pub(super) async fn end_group(&mut self) {
        // A stopped process acts on TERM only once it is continued.
        for signals in [&[Signal::TERM, Signal::CONT][..], &[Signal::KILL]] {
            let Some(group) = self.live_group() else { break };
            for &signal in signals {
                let _ = kill_process_group(group, signal);
            }
            let _ = timeout(GRACE, async {
                self.wait().await;
                if self.group.is_some() {
                    ended(&Table::read().group(self.pid())).await;
                }
            })
            .await;
        }
        self.group = None;
    }

    fn live_group(&self) -> Option<Pid> {
        let group = self.group?;
        let reaped = self.exit.is_some();
        // Once the leader is reaped, a process with its id shows that the id has been given out again.
        let gone = reaped && (test_kill_process_group(group).is_err() || test_kill_process(group).is_ok());
        (!gone).then_some(group)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(group) = self.live_group() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map(Self::Code).or(status.signal().map(Self::Signal)).unwrap_or(Self::Stopped)
    }
}

impl Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exit {code}"),
            Self::Signal(signal) => write!(formatter, "killed by signal {signal}"),
            Self::TimedOut => formatter.write_str("timed out"),
            Self::Stopped => formatter.write_str("stopped"),
        }
    }
}

/// pi takes up to half a second to exit after its input ends.
const MOMENT: Duration = Duration::from_millis(700);

fn discard(pipe: Option<impl AsyncRead + Unpin + Send + 'static>) {
    if let Some(mut pipe) = pipe {
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
    }
}
