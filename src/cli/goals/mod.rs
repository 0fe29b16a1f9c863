//! `glla goals`: the commands on the plan as a whole.

mod check;
pub mod close;
mod edit;
pub mod ready;
mod steer;

use super::run::Start;
use super::{Context, draft};
use crate::api::Request;
use crate::error::Result;
use crate::event::Role;
use crate::id::GoalId;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Draft a plan in an interview with an agent
    #[command(after_help = "Examples:\n  glla goals draft export the report as CSV")]
    Draft {
        /// What you want, in your own words
        text: Vec<String>,
        #[command(flatten)]
        start: Start,
    },
    /// Report the plan's problems with line and column; run nothing
    #[command(after_help = "Examples:\n  glla goals check\n  glla goals check --plan docs/export.md --json")]
    Check,
    /// Check the plan, show what is new, confirm it, and start the run
    #[command(
        after_help = "Examples:\n  glla goals ready\n  glla goals ready --worktree --detach\n  glla goals ready csv-export"
    )]
    Ready {
        /// Confirm only these goals: ids, positions, or titles or unique parts of them
        #[arg(value_name = "GOAL")]
        goals: Vec<String>,
        #[command(flatten)]
        start: Start,
    },
    /// Open the live copy of the plan in your editor
    #[command(after_help = "Examples:\n  glla goals edit\n  glla goals edit --run csv-export")]
    Edit,
    /// Move a finished plan to .glla/plans/, and end its conversations, protections and rechecks
    #[command(after_help = "Examples:\n  glla goals close")]
    Close,
    /// Take HEAD through gate steps 1 to 7, whoever did the work
    #[command(after_help = "Examples:\n  glla goals review csv-export")]
    Review(Goal),
    /// Sign off a goal whose review still stands, with no model
    #[command(after_help = "Examples:\n  glla goals complete csv-export")]
    Complete(Goal),
    /// Open a closed goal again
    #[command(after_help = "Examples:\n  glla goals reopen 2")]
    Reopen(Goal),
    /// Steer the worker now; the words are kept under Interview
    #[command(after_help = "Examples:\n  glla goals guide keep the old flag working")]
    Guide {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Show or set how often the supervisor looks in on a long worker turn
    #[command(after_help = "Examples:\n  glla goals auto 30\n  glla goals auto off")]
    Auto {
        #[arg(value_name = "MINUTES|off")]
        minutes: Option<String>,
    },
    /// Set the supervisor's model or, with none, reset it
    #[command(after_help = "Examples:\n  glla goals model acme/m2\n  glla goals model")]
    Model(Model),
    /// Set the worker's model or, with none, reset it
    #[command(after_help = "Examples:\n  glla goals worker-model acme/m1")]
    WorkerModel(Model),
    /// Stop the agents and forget the confirmation; the file stays
    #[command(after_help = "Examples:\n  glla goals clear")]
    Clear,
}

#[derive(Debug, clap::Args)]
pub struct Goal {
    /// An id, a position, or a title or unique part of one
    #[arg(required = true, value_name = "GOAL")]
    words: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub struct Model {
    /// For pi, PROVIDER/ID
    #[arg(value_name = "REF")]
    model: Option<String>,
}

pub fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Draft { text, start } => {
            draft::run(context, draft::Kind::Plan, &text.join(" "), false, start)
        }
        Command::Check => check::run(context),
        Command::Ready { goals, start } if goals.is_empty() => ready::run(context, start),
        Command::Ready { goals, start } => ready::only(context, &goals, start),
        Command::Edit => edit::run(context),
        Command::Close => close::run(context),
        Command::Review(goal) => context.order(Request::Review { id: goal.id(context)? }),
        Command::Complete(goal) => context.order(Request::Complete { id: goal.open_id(context)? }),
        Command::Reopen(goal) => context.order(Request::Reopen { id: goal.id(context)? }),
        Command::Guide { text } => steer::guide(context, &text.join(" ")),
        Command::Auto { minutes } => steer::auto(context, minutes.as_deref()),
        Command::Model(Model { model }) => context.order(Request::Model { role: Role::Supervisor, model }),
        Command::WorkerModel(Model { model }) => context.order(Request::Model { role: Role::Worker, model }),
        Command::Clear => steer::clear(context),
    }
}

impl Goal {
    pub fn id(&self, context: &Context) -> Result<GoalId> {
        Ok(context.survey()?.board.pick(&self.words.join(" "))?.goal.id.clone())
    }

    fn open_id(&self, context: &Context) -> Result<GoalId> {
        let board = context.survey()?.board;
        Ok(board.open_entry(&board.pick(&self.words.join(" "))?.goal.id)?.goal.id.clone())
    }
}
