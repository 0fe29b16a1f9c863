//! `glla review`.

use super::Context;
use super::run::Start;
use crate::api::Request;
use crate::config::Review;
use crate::error::{Error, Result};
use crate::event::Role;
use crate::run::from_review;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla review csv-export\n  glla review 3 auto")]
pub struct Args {
    /// A closed goal: an id, a position, or a title or unique part of one
    goal: String,
    /// What becomes of the findings [default: the `review` setting, or `on` if that is off]
    mode: Option<Mode>,
    #[command(flatten)]
    start: Start,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// Review nothing
    Off,
    /// Add them as drafts
    On,
    /// Queue all but the architectural ones
    Auto,
    /// As `auto`, and start work on them
    Aggressive,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (session, survey) = (context.session()?, context.survey()?);
    session.refuse_agents()?;
    let entry = survey.board.pick(&args.goal)?;
    let id = entry.goal.id.clone();
    if entry.closed.is_none() {
        return Err(Error::refused(format!("goal `{id}` is not closed"))
            .hint(format!("to take an open goal through the gate, run `glla goals review {id}`")));
    }
    if from_review(&entry.goal) {
        return Err(Error::refused(format!(
            "goal `{id}` came from a review, and a review never leads to another"
        ))
        .hint("`glla goal audit` surveys the whole project"));
    }
    let settings = session.project.settings()?;
    let mode = args.mode.unwrap_or(if settings.review == Review::Auto { Mode::Auto } else { Mode::On });
    if mode == Mode::Off {
        context.say("the mode is `off`, so nothing was reviewed");
        return Ok(());
    }
    session.probe(&settings, &[Role::Reviewer])?;
    let done = context.ask(Request::FollowUp { id, queue: mode != Mode::On })?;
    let is_queued = context.survey()?.board.open().any(|entry| from_review(&entry.goal));
    let no_start = args.start.no_start || mode != Mode::Aggressive || !is_queued;
    Start { no_start, ..args.start }.go(context, &done)
}
