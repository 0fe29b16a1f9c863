//! `glla goal`: the commands on one goal.

pub mod cancel;
mod decide;

use super::run::Start;
use super::{Context, output};
use crate::coordinator::Request;
use crate::error::{Error, Result};
use crate::store::{Entry, State};
use crate::view::Survey;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Show a goal's contract and state
    Status(Which),
    /// Block a goal by hand
    Pause(Which),
    /// Go on with a goal, with fresh counters and no wait
    Resume {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        start: Start,
    },
    /// Answer a blocked goal's question, and go on
    Decide(decide::Args),
    /// Roll back a goal's work, and cancel it
    Cancel(Which),
    /// Take a goal through the gate now, with no worker turn
    Verify(Which),
}

#[derive(Debug, Default, clap::Args)]
pub struct Which {
    /// An id, a position, or a title or unique part of one [default: the live goal]
    #[arg(value_name = "GOAL")]
    goal: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    match args.verb {
        Verb::Status(which) => status(context, &which),
        Verb::Pause(which) => context.order(Request::Hold { id: which.id(context)? }),
        Verb::Resume { which, start } => resume(context, &which, start),
        Verb::Decide(args) => decide::run(context, &args),
        Verb::Cancel(which) => cancel::one(context, &which),
        Verb::Verify(which) => context.order(Request::Verify { id: which.id(context)? }),
    }
}

impl Which {
    /// The named goal; or else the live one, the first blocked one, or the next in the queue.
    pub fn entry<'a>(&self, survey: &'a Survey) -> Result<&'a Entry> {
        let board = &survey.board;
        if let Some(query) = &self.goal {
            return board.pick(query);
        }
        let current = board
            .live()
            .or_else(|| board.open().find(|entry| entry.state == State::Blocked))
            .or_else(|| board.open().next());
        current.ok_or_else(|| {
            Error::refused("no confirmed goal is open").hint("name a goal, or see `glla status`")
        })
    }

    pub fn id(&self, context: &Context) -> Result<String> {
        Ok(self.entry(&context.survey()?)?.goal.id.clone())
    }
}

pub fn resume(context: &Context, which: &Which, start: Start) -> Result<()> {
    let id = which.id(context)?;
    start.probe(context)?;
    start.go(context, &context.ask(Request::Resume { id, answer: None })?)
}

fn status(context: &Context, which: &Which) -> Result<()> {
    let survey = context.survey()?;
    let mut status = context.status(&survey);
    let entry = match which.entry(&survey) {
        Err(_) if which.goal.is_none() => return super::status::run(context),
        entry => entry?,
    };
    if context.json {
        status.goals.retain(|goal| goal.id == entry.goal.id);
        output::json(&status);
    } else {
        output::result(&status.goal_text(entry));
    }
    Ok(())
}
