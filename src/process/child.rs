//! A running child, in a session and process group of its own.

use std::fmt::{self, Display};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process, test_kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tracing::debug;

use super::ending::{GRACE, ended};
use super::lifeline::Lifeline;
use super::table::Table;
use super::{Awaited, Launch, owner};

/// Having no terminal, it misses Ctrl-C and cannot prompt. Dropping it kills its group, and on Linux so does our death.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    process: tokio::process::Child,
    awaited: Awaited,
    /// `None` once the group is empty or released, as its id may then pass to a stranger.
    group: Option<Pid>,
    lifeline: Option<Lifeline>,
    /// The owners' marks that it was started with.
    marks: Vec<String>,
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
        Self::start(launch, Stdio::piped())
    }

    pub fn pid(&self) -> u32 {
        self.awaited.pid()
    }

    /// Waits for the child itself, not for its group or its pipes. It may be cancelled and called again.
    pub async fn wait(&mut self) -> Exit {
        // An error means that somebody else has collected it, and the status is lost.
        let exit = self.process.wait().await.map_or(Exit::Stopped, Exit::from);
        self.group = self.live_group();
        exit
    }

    /// For an agent that stays between turns: at our death it alone gets TERM, in place of KILL for its group.
    /// It can then end the tool that it runs in another session, and the jobs of its earlier turns live on.
    pub fn only_term_at_our_death(&mut self) {
        self.tie(self.pid().cast_signed(), Signal::TERM);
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
        if self.live_group().is_some() {
            debug!(pid = self.pid(), "a child has left jobs running");
            owner::claim_session(self.pid(), &self.marks);
        }
        self.group = None;
        self.ignore_output();
    }

    /// Reads the pipes that are still here in the background: printing to a full one hangs, and to a closed one kills.
    pub fn ignore_output(&mut self) {
        discard(self.stdout.take());
        discard(self.stderr.take());
    }

    pub(super) fn spawn_without_input(launch: &Launch) -> io::Result<Self> {
        Self::start(launch, Stdio::null())
    }

    fn start(launch: &Launch, input: Stdio) -> io::Result<Self> {
        let mut command = Command::from(launch.command()?);
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        let marks = owner::marks_of(launch);
        if marks.is_empty() {
            command.env(owner::EXEMPTION, std::process::id().to_string());
        }
        let (mut process, awaited) = Awaited::start(|| {
            let process = command.spawn()?;
            let pid = process.id().ok_or(io::ErrorKind::NotFound)?;
            Ok((process, pid))
        })?;
        let pid = awaited.pid().cast_signed();
        // Its arguments are left out, since they may hold a secret.
        debug!(pid, program = ?launch.program, folder = ?launch.cwd, "started a child");
        let mut child = Self {
            stdin: process.stdin.take(),
            stdout: process.stdout.take(),
            stderr: process.stderr.take(),
            process,
            awaited,
            group: Pid::from_raw(pid),
            lifeline: None,
            marks,
        };
        child.tie(-pid, Signal::KILL);
        Ok(child)
    }

    fn tie(&mut self, target: i32, signal: Signal) {
        match Lifeline::new(target, signal) {
            Ok(lifeline) => self.lifeline = Some(lifeline),
            Err(cause) => debug!(pid = self.pid(), %cause, "a child would outlive us if we were killed"),
        }
    }

    pub(super) async fn end_group(&mut self) {
        // A stopped process acts on TERM only once it is continued.
        for signals in [&[Signal::TERM, Signal::CONT][..], &[Signal::KILL]] {
            let Some(group) = self.live_group() else { break };
            debug!(group = self.pid(), ?signals, "ending what is left of a child's group");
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
        let reaped = self.process.id().is_none();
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
