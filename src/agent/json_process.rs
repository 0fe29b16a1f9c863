//! An agent process that speaks JSON, an object a line.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use regex::{Captures, Regex};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::backend::DRAIN_TIME;
use super::{Failure, environment};
use crate::process::{Capped, Child, Launch, Process, Stream};

const DIAGNOSTICS: usize = 1400;
/// How long a process whose output has ended may take to exit.
const EXIT_GRACE: Duration = Duration::from_secs(1);

pub(super) struct JsonProcess {
    child: Child,
    process: Option<Process>,
    outgoing: Outgoing,
    writer: JoinHandle<()>,
    stderr: JoinHandle<()>,
    stray_output: Arc<StrayOutput>,
}

/// Sending never waits, so an agent that has stopped reading cannot hold glla up.
#[derive(Clone)]
pub(super) struct Outgoing(mpsc::UnboundedSender<String>);

/// What the agent printed outside the protocol, on either stream.
struct StrayOutput(Mutex<Capped>);

impl JsonProcess {
    /// The receiver has the agent's messages, and ends when its output does.
    pub fn start(launch: &Launch) -> Result<(Self, mpsc::Receiver<Value>), Failure> {
        let mut child = environment::spawn(launch)?;
        child.only_term_at_our_death();
        let (outgoing, lines) = mpsc::unbounded_channel();
        let (messages, incoming) = mpsc::channel(16);
        let stray_output = Arc::new(StrayOutput(Mutex::new(Capped::new(DIAGNOSTICS))));
        let piped = "an agent's streams are piped";
        let writer = tokio::spawn(write(child.stdin.take().expect(piped), lines));
        let stderr = tokio::spawn(read_stray_output(child.stderr.take().expect(piped), stray_output.clone()));
        tokio::spawn(read_messages(child.stdout.take().expect(piped), messages, stray_output.clone()));
        let process = Process::find(child.pid());
        Ok((Self { child, process, outgoing: Outgoing(outgoing), writer, stderr, stray_output }, incoming))
    }

    pub fn outgoing(&self) -> Outgoing {
        self.outgoing.clone()
    }

    pub fn process(&self) -> Option<Process> {
        self.process.clone()
    }

    /// `None` if the agent exits first. Its output need not end then, since a job may hold the pipe.
    pub async fn unless_ended<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            outcome = &mut work => Some(outcome),
            _ = self.child.wait() => timeout(DRAIN_TIME, work).await.ok(),
        }
    }

    /// Says how it ended, to follow its name.
    pub async fn ending(&mut self) -> String {
        let exit = timeout(EXIT_GRACE, self.child.wait()).await;
        if !self.stderr.is_finished() {
            let _ = timeout(DRAIN_TIME, &mut self.stderr).await;
        }
        match exit {
            Ok(exit) => format!("ended ({exit}){}", self.diagnostics()),
            Err(_) => format!("can no longer be read{}", self.diagnostics()),
        }
    }

    /// Its stray output, to follow a sentence. Empty if there is none.
    pub fn diagnostics(&self) -> String {
        match self.stray_output.lock().text().trim() {
            "" => String::new(),
            stray_output => format!(":\n{stray_output}"),
        }
    }

    /// The stray output since the last call.
    pub fn take_stray_output(&self) -> String {
        std::mem::replace(&mut *self.stray_output.lock(), Capped::new(DIAGNOSTICS)).text()
    }

    /// The end of its input asks it to exit.
    pub async fn close(mut self) {
        self.writer.abort();
        self.child.stop().await;
    }
}

impl Outgoing {
    pub fn send(&self, message: impl std::fmt::Display) {
        // If the agent is gone, its reader says so.
        let _ = self.0.send(format!("{message}\n"));
    }
}

impl StrayOutput {
    fn lock(&self) -> MutexGuard<'_, Capped> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn write(mut stdin: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await
        && stdin.write_all(line.as_bytes()).await.is_ok()
    {}
}

async fn read_stray_output(stderr: ChildStderr, stray_output: Arc<StrayOutput>) {
    let mut stream = Stream::new(Some(stderr));
    while let Some(text) = stream.text().await {
        stray_output.lock().push(text);
    }
}

async fn read_messages(stdout: ChildStdout, messages: mpsc::Sender<Value>, stray_output: Arc<StrayOutput>) {
    let mut lines = Stream::new(Some(stdout));
    while let Some(line) = lines.line().await.transpose() {
        match line.map(|line| parse(&line).ok_or(line)) {
            // With nobody listening the output is still drained, so that the agent can exit.
            Ok(Ok(message)) => drop(messages.send(message).await),
            Ok(Err(noise)) if noise.trim().is_empty() => {}
            Ok(Err(noise)) => stray_output.lock().push(format!("not JSON, on stdout: {noise}\n")),
            Err(error) => return stray_output.lock().push(format!("{error}\n")),
        }
    }
}

/// JavaScript passes on half a surrogate pair, for which serde would refuse the whole line.
fn parse(line: &str) -> Option<Value> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mend = |found: &Captures| if found.get(1).is_some() { r"\ufffd" } else { &found[0] }.to_owned();
    let message =
        serde_json::from_str(line).or_else(|_| serde_json::from_str(&ESCAPES.replace_all(line, mend)));
    message.ok().filter(Value::is_object)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let message = parse(r#"{"text":"\ud83d \ud83d\ude00 \\ud83d \uDE00\ud83d\ud83d\ude00"}"#).unwrap();
        assert_eq!(message["text"], "\u{fffd} 😀 \\ud83d \u{fffd}\u{fffd}😀");
        assert_eq!((parse("Loading..."), parse("42")), (None, None));
    }
}
