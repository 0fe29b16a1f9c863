//! Telling a person who is not watching.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::task::JoinSet;

use crate::config::Notify;
use crate::event::{Event, Stamped};
use crate::process::{Child, Launch};
use crate::text;

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Notifier {
    folder: PathBuf,
    running: JoinSet<()>,
}

/// The message for an event that a person should hear of.
pub fn wanted_notification(stamped: &Stamped) -> Option<String> {
    let goal = stamped.goal.as_deref().unwrap_or("the run");
    let message = match &stamped.event {
        Event::Ended { title, recap, .. } => format!("{title}: {}", recap.line()),
        Event::Blocked { reason, .. } => format!("{goal} is blocked: {reason}"),
        Event::Attention { message } => message.clone(),
        Event::RunStarted { .. }
        | Event::RunEnded { .. }
        | Event::Confirmed { .. }
        | Event::GoalStarted { .. }
        | Event::TurnStarted { .. }
        | Event::TurnEnded { .. }
        | Event::TurnFailed { .. }
        | Event::ModelSwitched { .. }
        | Event::Waiting { .. }
        | Event::CheckRan { .. }
        | Event::Gate { .. }
        | Event::Verdict { .. }
        | Event::Reading { .. }
        | Event::Paused
        | Event::Resumed
        | Event::Notice { .. }
        | Event::Output { .. }
        | Event::Tool { .. }
        | Event::Live { .. }
        | Event::PlanChanged => return None,
    };
    Some(text::one_line(&message, 1000))
}

impl Notifier {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), running: JoinSet::new() }
    }

    /// A notification that fails or hangs never disturbs the run.
    pub fn send(&mut self, how: &Notify, stamped: &Stamped) {
        let Some(launch) = wanted_notification(stamped).and_then(|message| self.launch(how, &message)) else {
            return;
        };
        let Ok(mut child) = Child::spawn(&launch) else { return };
        child.ignore_output();
        let event = serde_json::to_string(stamped).unwrap_or_default() + "\n";
        while self.running.try_join_next().is_some() {}
        self.running.spawn(async move {
            let delivery = async {
                if let Some(mut stdin) = child.stdin.take() {
                    stdin.write_all(event.as_bytes()).await.ok();
                }
                child.wait().await
            };
            if tokio::time::timeout(PATIENCE, delivery).await.is_ok() {
                child.release();
            }
        });
    }

    pub async fn finish(&mut self) {
        while self.running.join_next().await.is_some() {}
    }

    fn launch(&self, how: &Notify, message: &str) -> Option<Launch> {
        let program = |name: &str| Launch::new(name, &self.folder);
        match how {
            Notify::Off => None,
            Notify::Command(command) => Some(program("bash").arg("-c").arg(command).arg("glla").arg(message)),
            Notify::Desktop if cfg!(target_os = "macos") => {
                let script =
                    "on run argv\ndisplay notification (item 1 of argv) with title \"glla\"\nend run";
                Some(program("osascript").arg("-e").arg(script).arg("--").arg(message))
            }
            // The body of a desktop notification is read as markup.
            Notify::Desktop => {
                let body = message.replace('&', "&amp;").replace('<', "&lt;");
                which::which("notify-send")
                    .ok()
                    .map(|_| program("notify-send").arg("--").arg("glla").arg(body))
            }
        }
    }
}
