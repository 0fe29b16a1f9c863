//! `glla pause`, `resume` and `stop`.

use rustix::process::{Pid, Signal, kill_process};

use super::Context;
use super::run::Start;
use crate::api::{self, Request};
use crate::error::Result;
use crate::project::{Lock, State};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  glla resume
  glla resume --detach")]
pub struct ResumeArgs {
    #[command(flatten)]
    start: Start,
    /// Only restart an interrupted run, in the background, and only with `auto_resume` set
    #[arg(long)]
    auto: bool,
}

pub fn pause(context: &Context) -> Result<()> {
    context.order(Request::Pause)
}

pub fn resume(context: &Context, args: &ResumeArgs) -> Result<()> {
    if args.auto {
        return auto_resume(context);
    }
    let status = context.status(&context.survey()?);
    // Before the pause is lifted, or the run would take the person's commits for an intrusion.
    let moved = api::moved_goal(context.project()?)?;
    if let Some(id) = moved.clone() {
        context.ask(Request::Resume { id, answer: None })?;
    }
    let mut done = context.ask(Request::Unpause)?;
    // With no pause to lift, what is held is the goal that blocks the queue.
    let blocked = status.goals.iter().filter(|goal| goal.state == State::Blocked && !status.paused);
    if let (Some(goal), None) = (blocked.min_by_key(|goal| goal.base.is_none()), moved) {
        done = context.ask(Request::Resume { id: goal.id.clone(), answer: None })?;
    }
    args.start.go(context, &done)
}

/// With `auto_resume`, restarts a run that was interrupted. Does nothing otherwise.
pub fn auto_resume(context: &Context) -> Result<()> {
    let status = context.status(&context.survey()?);
    if !status.interrupted || status.paused || !context.project()?.settings()?.auto_resume {
        return Ok(());
    }
    Start { detach: true, no_start: false }.go(context, "resuming the interrupted run (auto_resume)")
}

pub fn stop(context: &Context) -> Result<()> {
    let project = context.project()?;
    let was_running = Lock::take(project)?.is_none();
    if let Some(holder) =
        Lock::holder(project).filter(|_| was_running).and_then(|pid| Pid::from_raw(pid.try_into().ok()?))
    {
        // It may be suspended; if it is not, or has just ended, this does nothing.
        kill_process(holder, Signal::CONT).ok();
    }
    // With no coordinator, this still ends whatever a killed one left running.
    let done = context.session()?.end_run(Request::Stop)?;
    context.say(if was_running { &done } else { "no run was at work here" });
    Ok(())
}
