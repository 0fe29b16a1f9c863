//! Runs a command to its end, streaming and capping its output.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use tokio::{join, select, time};
use tokio_util::sync::CancellationToken;

use super::table::Table;
use super::{Capped, Child, Exit, Launch, Stream, end};
use crate::error::{Context, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub exit: Exit,
    /// Both streams in the order they arrived: the start and the end, 256 KiB at most.
    pub output: String,
    /// Capped likewise.
    pub stdout: String,
    pub duration: Duration,
}

/// Runs it with no input and ends its group afterwards, not waiting for a job that holds a pipe open.
/// Fails only if it cannot start.
pub async fn run(
    launch: &Launch,
    timeout: Option<Duration>,
    stop: &CancellationToken,
    on_output: &mut dyn FnMut(&str),
) -> Result<Finished> {
    let start = Instant::now();
    let mut child = Child::spawn_without_input(launch).cannot(format_args!(
        "start {} in {}",
        launch.program.display(),
        launch.cwd.display()
    ))?;
    let (mut out, mut err) = (Stream::new(child.stdout.take()), Stream::new(child.stderr.take()));
    let (mut output, mut stdout) = (Capped::new(KEPT), Capped::new(KEPT));

    let (exit, duration) = {
        let reading = async {
            loop {
                let text = select! {
                    Some(text) = out.text() => { stdout.push(&text); text }
                    Some(text) = err.text() => text,
                    else => break,
                };
                output.push(&text);
                on_output(&text);
            }
        };
        let reading = reading.shared();
        let exit = beside(reading.clone(), outcome(&mut child, timeout, stop)).await;
        let duration = start.elapsed();
        tracing::debug!(pid = child.pid(), %exit, ?duration, "a command is over");
        if matches!(exit, Exit::TimedOut | Exit::Stopped) {
            beside(reading.clone(), end_family(&mut child)).await;
        } else {
            let _ = time::timeout(DRAIN_TIME, reading.clone()).await;
            beside(reading.clone(), child.end_group()).await;
        }
        let _ = time::timeout(DRAIN_TIME, reading).await;
        (exit, duration)
    };
    Ok(Finished { exit, output: output.text(), stdout: stdout.text(), duration })
}

const KEPT: usize = 256 * 1024;
/// How long to read pipes that are still open after the exit. A `tee` needs a moment; a server would never close them.
const DRAIN_TIME: Duration = Duration::from_millis(100);

async fn outcome(child: &mut Child, timeout: Option<Duration>, stop: &CancellationToken) -> Exit {
    select! {
        biased;
        exit = child.wait() => exit,
        () = stop.cancelled() => Exit::Stopped,
        () = super::sleep_awake(timeout.unwrap_or_default()), if timeout.is_some() => Exit::TimedOut,
    }
}

/// Test runners and `timeout` give their children groups of their own, which only descent can find.
async fn end_family(child: &mut Child) {
    let outsiders = Table::read().outside_group(child.pid());
    join!(child.end_group(), end(&outsiders));
}

/// Keeps reading during `work`, so that the child never blocks on a full pipe.
async fn beside<T>(reading: impl Future<Output = ()>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    select! {
        biased;
        outcome = &mut work => outcome,
        () = reading => work.await,
    }
}
