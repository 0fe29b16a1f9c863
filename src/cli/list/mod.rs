//! `glla list`: the queue.

mod add;
mod import;
mod queue;
mod show;
mod source;

use super::adding::Words;
use super::run::Start;
use super::{Context, draft};
use crate::error::Result;

const EXAMPLES: &str = "Examples:
  glla list
  glla list add \"Fix the login\" \"Add dark mode. Done when: the toggle persists\"
  glla list import TODO.md
  glla list next 4";

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// An item, a pasted list, a file to import, or prose in which the drafter finds the items
    #[arg(value_name = "TEXT|FILE")]
    text: Vec<String>,
    #[command(flatten)]
    start: Start,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Show the live item and those that wait
    #[command(aliases = ["status", "ls"], after_help = "Examples:\n  glla list show --json")]
    Show,
    /// Show the queue's length, its oldest item and the mean duration
    #[command(after_help = "Examples:\n  glla list depth")]
    Depth,
    /// Queue one item for each argument or line
    #[command(after_help = "Examples:\n  glla list add \"Fix the login\" \"Add dark mode\" --no-start")]
    Add(Words),
    /// Queue the open items of another tool's plan
    Import(import::Args),
    /// Draft items, with research first
    #[command(after_help = "Examples:\n  glla list plan move the API to version 2")]
    Plan(Words),
    /// Have the drafter survey the project, and queue what it finds
    #[command(after_help = "Examples:\n  glla list audit error handling")]
    Audit(Words),
    /// Work the queue
    #[command(after_help = "Examples:\n  glla list start --detach")]
    Start(Start),
    /// Roll back and cancel the live item, and start another
    #[command(after_help = "Examples:\n  glla list next\n  glla list next 4")]
    Next {
        /// A position that `glla list` prints [default: the first that waits]
        #[arg(value_name = "N")]
        position: Option<i64>,
        #[command(flatten)]
        start: Start,
    },
    /// Take waiting items out of the plan
    #[command(alias = "rm", after_help = "Examples:\n  glla list remove 4 7")]
    Remove {
        /// Positions that `glla list` prints
        #[arg(value_name = "N", required = true)]
        positions: Vec<i64>,
    },
    /// Take every waiting item out of the plan
    #[command(after_help = "Examples:\n  glla list clear")]
    Clear,
    /// Roll back the live item, and cancel it and all that wait
    #[command(after_help = "Examples:\n  glla list cancel")]
    Cancel,
    /// Hold the queue
    #[command(after_help = "Examples:\n  glla list pause")]
    Pause,
    /// Go on with the queue
    #[command(after_help = "Examples:\n  glla list resume")]
    Resume(Start),
    /// Reword the live item, or item N, with a diff to confirm
    #[command(
        after_help = "Examples:\n  glla list tweak 4 \"Add dark mode. Done when: it follows the system\""
    )]
    Tweak {
        /// The new words, after a position if it is not the live item
        #[arg(value_name = "[N] TEXT")]
        words: Vec<String>,
    },
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    match args.verb {
        None if !args.text.is_empty() => add::loose(context, &args.text.join(" "), args.start),
        None | Some(Verb::Show) => show::queue(context),
        Some(Verb::Depth) => show::depth(context),
        Some(Verb::Add(Words { text, start })) => add::each(context, &text, start),
        Some(Verb::Import(args)) => import::run(context, &args),
        Some(Verb::Plan(Words { text, start })) => {
            draft::run(context, draft::Kind::List, &text.join(" "), true, start)
        }
        Some(Verb::Audit(Words { text, start })) => {
            let request = crate::import::audit_request(&text.join(" "));
            draft::run(context, draft::Kind::Items, &request, true, start)
        }
        Some(Verb::Start(start)) => queue::start(context, start),
        Some(Verb::Next { position, start }) => queue::next(context, position, start),
        Some(Verb::Remove { positions }) => queue::remove(context, &positions),
        Some(Verb::Clear) => queue::clear(context),
        Some(Verb::Cancel) => queue::cancel(context),
        Some(Verb::Pause) => queue::pause(context),
        Some(Verb::Resume(start)) => queue::resume(context, start),
        Some(Verb::Tweak { words }) => queue::tweak(context, &words),
    }
}
