//! Starting a run that outlives the terminal.

use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use super::Context;
use crate::api::{self, Stay};
use crate::error::{Context as _, Error, ErrorKind, Result};
use crate::event::Live;
use crate::project::{Ledger, Project, Run};
use crate::store::private;
use crate::{process, text};

/// Where a background run's progress goes.
pub fn log_path(project: &Project) -> PathBuf {
    project.state_dir.join("run.log")
}

/// The inner error is a coordinator that is already at work.
pub fn start(context: &Context, stay: Stay) -> Result<Result<String, Live>> {
    let (session, project) = (context.session()?, context.project()?);
    if let Err(other) = session.wait_for_turn()? {
        return Ok(Err(other));
    }
    if stay != Stay::Watch && Ledger::load(project)?.is_none() && !project.settings()?.auto_confirm {
        return Err(Ledger::missing());
    }
    private::prepare(&project.state_dir)?;
    let log_path = log_path(project);
    private::write(&log_path, b"")?;
    let log = || OpenOptions::new().append(true).open(&log_path).cannot("open the run's log");
    let mut command = Command::new(env::current_exe().cannot("find the glla program")?);
    command
        .args(["run", "--detached", "--plan"])
        .arg(project.plan_file())
        .args((stay == Stay::Watch).then_some("--watch"));
    command.current_dir(project.root()).stdin(Stdio::null()).stdout(log()?).stderr(log()?);
    process::in_new_session(&mut command);
    let mut child = command.spawn().cannot("start the background run")?;
    loop {
        if let Some(live) = api::live(project).filter(|live| live.works) {
            let flag = Run::of(&project.repo).map(|run| format!(" --run {}", run.name)).unwrap_or_default();
            let message = format!(
                "working in the background (pid {}); see `glla status` or `glla watch{flag}`, and end it with `glla stop{flag}`",
                live.pid
            );
            return Ok(if live.pid == child.id() { Ok(message) } else { Err(live) });
        }
        if let Ok(Some(exit)) = child.try_wait() {
            let said = fs::read_to_string(&log_path).unwrap_or_default();
            let kind = match exit.code() {
                Some(0) => return Ok(Ok(said.lines().last().unwrap_or_default().to_owned())),
                Some(1) => ErrorKind::Refused,
                Some(2) => ErrorKind::Usage,
                _ => ErrorKind::Surroundings,
            };
            let said = text::tail(said.trim(), 2000);
            return Err(Error::new(kind, format!("the background run ended at once:\n{said}")));
        }
        thread::sleep(Duration::from_millis(5));
    }
}
