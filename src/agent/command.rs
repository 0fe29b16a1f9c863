//! The `command` backend: any program, once per turn, with the prompt on stdin and the reply on stdout.

use std::future::pending;

use futures_util::future::LocalBoxFuture;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::time::timeout;

use super::backend::{Agent, AgentProcess, Answer, DRAIN_TIME, REPLY_LIMIT};
use super::monitor::Monitor;
use super::{Failure, Turn, Workspace, environment};
use crate::config::AgentSpec;
use crate::process::{Capped, Child, Exit, Launch, Stream};

const QUOTED: usize = 1500;

pub(super) struct Command {
    launch: Launch,
    label: String,
    /// Here only while it runs.
    child: Option<Child>,
}

struct Output {
    reply: String,
    errors: Capped,
}

/// Gives the pipes back however the turn ends: a program that is asked to stop may still print as it clears up.
struct BorrowedPipes<'a> {
    child: &'a mut Child,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
}

/// Runs nothing, since running the program is a turn.
pub(super) fn probe(workspace: &Workspace, spec: &AgentSpec) -> Result<(), Failure> {
    environment::launch(workspace, &spec.command).map(drop)
}

pub(super) fn start(workspace: &Workspace, turn: &Turn) -> Result<Command, Failure> {
    let model = turn.spec.model.as_deref().unwrap_or_default();
    let launch = environment::launch_for(workspace, turn, &turn.spec.command, model)?;
    Ok(Command { launch, label: turn.spec.label(), child: None })
}

impl Agent for Command {
    fn model(&self) -> String {
        self.label.clone()
    }

    fn remembers(&self) -> bool {
        false
    }

    fn process(&self) -> Option<AgentProcess> {
        None
    }

    fn prompt<'a>(
        &'a mut self,
        turn: &'a Turn,
        message: &'a str,
        monitor: &'a Monitor,
    ) -> LocalBoxFuture<'a, Result<Answer, Failure>> {
        Box::pin(async move {
            let prompt = format!("{}\n\n{message}", turn.prompts.definition(turn.step.role()).instructions);
            let child = self.child.insert(environment::spawn(&self.launch)?);
            let (exit, output) = run(child, &prompt, monitor).await?;
            // What it left running is for the gate to judge: the worker may be about to wait for it.
            if let Some(child) = self.child.take() {
                child.release();
            }
            if exit.success() {
                return Ok(Answer { text: output.reply, cut_off: false });
            }
            Err(Failure::of_exit(&self.label, exit, &output.reply, &output.errors.text()))
        })
    }

    fn interrupt<'a>(&'a mut self, _: &'a Monitor) -> LocalBoxFuture<'a, bool> {
        Box::pin(async { false })
    }

    fn close(mut self: Box<Self>) -> LocalBoxFuture<'static, ()> {
        Box::pin(async move {
            if let Some(child) = &mut self.child {
                child.ignore_output();
                child.stop().await;
            }
        })
    }
}

/// Follows the program until it exits, whoever else holds its pipes.
async fn run(child: &mut Child, prompt: &str, monitor: &Monitor<'_>) -> Result<(Exit, Output), Failure> {
    let stdin = child.stdin.take();
    let mut pipes = BorrowedPipes { stdout: child.stdout.take(), stderr: child.stderr.take(), child };
    let BorrowedPipes { child, stdout, stderr } = &mut pipes;
    let (stdout, stderr) = (&mut Stream::new(stdout.as_mut()), &mut Stream::new(stderr.as_mut()));
    let mut output = Output { reply: String::new(), errors: Capped::new(4 * QUOTED) };
    let feed = async {
        if let Some(mut stdin) = stdin {
            // It need not read the prompt.
            let _ = stdin.write_all(prompt.as_bytes()).await;
        }
        pending().await
    };
    let exit = tokio::select! {
        exit = child.wait() => exit,
        Err(failure) = output.read(stdout, stderr, monitor) => return Err(failure),
        exit = feed => exit,
    };
    timeout(DRAIN_TIME, output.read(stdout, stderr, monitor)).await.unwrap_or(Ok(()))?;
    Ok((exit, output))
}

impl Drop for BorrowedPipes<'_> {
    fn drop(&mut self) {
        (self.child.stdout, self.child.stderr) = (self.stdout.take(), self.stderr.take());
    }
}

impl Output {
    /// Reads until both streams end. Cancelling it loses nothing.
    async fn read(
        &mut self,
        stdout: &mut Stream<impl AsyncRead + Unpin>,
        stderr: &mut Stream<impl AsyncRead + Unpin>,
        monitor: &Monitor<'_>,
    ) -> Result<(), Failure> {
        while self.reply.len() <= REPLY_LIMIT {
            tokio::select! {
                Some(words) = stdout.text() => {
                    monitor.text(&words);
                    self.reply.push_str(&words);
                }
                Some(words) = stderr.text() => {
                    monitor.text(&words);
                    self.errors.push(&words);
                }
                else => return Ok(()),
            }
        }
        Err(Failure::other("the reply is larger than the limit of 32 MiB; print progress on stderr instead"))
    }
}
