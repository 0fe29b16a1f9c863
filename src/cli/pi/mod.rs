//! `glla pi`: the installer, and the hidden commands that the extension calls.

mod complete;
mod main_agent;
mod settings;
mod slash;
mod typed;

use std::env;
use std::path::PathBuf;

use self::main_agent::Proposed;
use super::run::Start;
use super::{Cli, Context, output, verbs, worktree};
use crate::api::Request;
use crate::error::{Error, Result};
use crate::pi::{self, Standing, line};
use crate::run::Memory;
use crate::view::style::{NOTABLE, paint};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Put the extension where pi finds it, or bring it up to date
    #[command(after_help = "Examples:\n  glla pi install")]
    Install,
    /// Take the extension out of pi; plans and runs stay as they are
    #[command(after_help = "Examples:\n  glla pi uninstall")]
    Uninstall,
    /// Print and ask through the extension
    #[command(hide = true)]
    Line {
        /// Ask no question, as off a terminal
        #[arg(long)]
        unattended: bool,
        #[command(subcommand)]
        errand: Errand,
    },
    #[command(hide = true)]
    Complete { name: String, typed: String },
    #[command(hide = true)]
    Guard,
    #[command(hide = true)]
    Reminder,
}

#[derive(Debug, clap::Subcommand)]
pub enum Errand {
    /// A slash command
    Typed(typed::Args),
    /// Any command, with its arguments already split
    Run { arguments: Vec<String> },
    /// The main agent's proposal
    Propose {
        kind: Proposed,
        #[arg(required = true)]
        texts: Vec<String>,
    },
    /// Work a draft that was just confirmed
    Work {
        /// The pi session that the supervisor goes on from
        #[arg(long)]
        fork: Option<PathBuf>,
        #[command(flatten)]
        start: Start,
    },
    /// A blocked goal's question
    Question { id: String },
}

pub fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Install => install(context),
        Command::Uninstall => uninstall(context),
        Command::Line { unattended, errand } => {
            line::open(!unattended);
            carry_out(context, errand)
        }
        Command::Complete { name, typed } => complete::run(context, &name, &typed),
        Command::Guard => main_agent::guard(context),
        Command::Reminder => main_agent::reminder(context),
    }
}

fn carry_out(context: &Context, errand: Errand) -> Result<()> {
    match errand {
        Errand::Typed(args) => typed::run(context, &args),
        Errand::Run { arguments } => execute(&arguments),
        Errand::Propose { kind, texts } => main_agent::propose(context, kind, &texts),
        Errand::Work { fork, start } => {
            // First, so that it is the run's supervisor which goes on from the conversation.
            worktree::hand_over(context, start.no_start)?;
            if let Some(session) = fork {
                context.ask(Request::Fork { session })?;
            }
            start.probe(context)?;
            start.go(context, "")
        }
        Errand::Question { id } => {
            // A goal that a person paused has no contract in its block, and asks nothing.
            let blocks = Memory::load(context.project()?).blocks;
            let asks = blocks.get(id.as_str()).is_some_and(|block| block.contract.is_some());
            if asks { execute(&["goal", "decide", &format!("--goal={id}")]) } else { Ok(()) }
        }
    }
}

/// Runs another of glla's commands in this process.
fn execute(arguments: &[impl AsRef<str>]) -> Result<()> {
    match verbs::parse(["glla"].into_iter().chain(arguments.iter().map(AsRef::as_ref))) {
        Ok(Cli { command, global }) => super::execute(global, command),
        Err(fault) if fault.use_stderr() => {
            Err(Error::usage(fault.to_string().trim_start_matches("error: ").trim_end()))
        }
        Err(help) => {
            output::result(&help.to_string());
            Ok(())
        }
    }
}

fn install(context: &Context) -> Result<()> {
    let standing = standing()?;
    standing.install()?;
    if let Some(warning) = standing.clash_warning() {
        output::note(&paint(NOTABLE, format!("warning: {warning}")));
    }
    context.say(&format!(
        "installed the extension in {}; start pi, or type /reload in it, and then /goals",
        standing.folder.display()
    ));
    Ok(())
}

fn uninstall(context: &Context) -> Result<()> {
    let standing = standing()?;
    let folder = standing.folder.display();
    context.say(&if standing.uninstall()? {
        format!("removed {folder}; an open pi keeps it until /reload")
    } else {
        format!("the extension is not installed in {folder}")
    });
    Ok(())
}

fn standing() -> Result<Standing> {
    pi::standing(env::current_dir().ok().as_deref())
}
