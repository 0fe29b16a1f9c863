//! A running child, in a session and process group of its own.

use std::fmt::{self, Display};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, setsid, test_kill_process, test_kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::ending::{GRACE, ended};
use super::table::Table;
use super::{Awaited, Launch, owner};

/// Having no terminal, it misses Ctrl-C and cannot prompt. Dropping it kills its group.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    inner: tokio::process::Child,
    pid: u32,
    _awaited: Awaited,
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
        Self::spawn_with(launch, Stdio::piped())
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits for the child itself, not for its group or its pipes. It may be cancelled and called again.
    pub async fn wait(&mut self) -> Exit {
        // Waiting fails only where SIGCHLD is ignored, and then the status is lost.
        let exit = self.inner.wait().await.map_or(Exit::Stopped, Exit::from);
        self.group = self.live_group();
        exit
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

    pub(super) fn spawn_with(launch: &Launch, stdin: Stdio) -> io::Result<Self> {
        let mut command = command(launch);
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let ((pid, mut inner), _awaited) = Awaited::start(|| {
            let inner = command.spawn()?;
            let pid = inner.id().expect("a child has an id until it is awaited");
            Ok((pid, (pid, inner)))
        })?;
        let (stdin, stdout, stderr) = (inner.stdin.take(), inner.stdout.take(), inner.stderr.take());
        Ok(Self { stdin, stdout, stderr, inner, pid, _awaited, group: Pid::from_raw(pid.cast_signed()) })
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
                    ended(&Table::read().group(self.pid)).await;
                }
            })
            .await;
        }
        self.group = None;
    }

    fn live_group(&self) -> Option<Pid> {
        let group = self.group?;
        let reaped = self.inner.id().is_none();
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

fn command(launch: &Launch) -> Command {
    let mut command = Command::new(&launch.program);
    command.args(&launch.args).current_dir(&launch.cwd);
    if launch.cwd.is_absolute() {
        // Some programs believe this variable over the system.
        command.env("PWD", &launch.cwd);
    }
    for key in &launch.unset {
        command.env_remove(key);
    }
    command.envs(launch.env.iter().cloned()).envs(owner::exemption_for(launch));
    // SAFETY: setsid is a bare system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    command
}

fn discard(pipe: Option<impl AsyncRead + Unpin + Send + 'static>) {
    if let Some(mut pipe) = pipe {
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
    }
}
