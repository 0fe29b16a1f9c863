//! A slash command: the same command as in a terminal, but for the few forms that only pi has.

use std::path::Path;

use super::slash::Slash;
use super::{execute, settings};
use crate::cli::draft::{self, Kind};
use crate::cli::run::Start;
use crate::cli::{Context, output, prompt};
use crate::error::{Error, Result};
use crate::pi::request;
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// One of the person's recent messages, oldest first
    #[arg(long)]
    said: Vec<String>,
    /// A model that pi can use
    #[arg(long)]
    model: Vec<String>,
    name: String,
    typed: String,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let mut slash = Slash::read(&args.name, &args.typed);
    let is_bare = slash.text.is_empty() && slash.flags.iter().all(|flag| flag == "--no-start");
    let bare_start = [("goal", Kind::Goal), ("list", Kind::List), ("loop", Kind::Loop)]
        .into_iter()
        .find(|(name, _)| is_bare && slash.is(&[name, "start"]));
    let is_list = slash.path.first().is_some_and(|name| name == "list");
    // pi's editor completes a file's name after an `@`.
    for word in slash.flags.iter_mut().chain(&mut slash.text) {
        if is_list && let Some(file) = word.strip_prefix('@').filter(|file| Path::new(file).exists()) {
            *word = file.to_owned();
        }
    }
    let has_queue = || context.survey().is_ok_and(|survey| survey.board.open().next().is_some());
    match bare_start {
        Some((_, Kind::List)) if has_queue() => execute(&slash.arguments()),
        Some((_, kind)) => start_from_conversation(context, slash, kind, &args.said),
        None if slash.arguments().is_empty() && prompt::is_possible() => {
            settings::table(context, &args.model)
        }
        None if slash.arguments().is_empty() => execute(&["config"]),
        // The widget is the live view here.
        None if slash.is(&["watch"]) => execute(&["status"]),
        None if slash.is(&["lsp"]) || slash.is(&["mcp"]) => {
            Err(Error::usage("that is a server, which an editor or another agent starts")
                .hint("see its `--help`"))
        }
        None if slash.is(&["demo"]) => {
            Err(Error::usage("the demo needs a terminal of its own").hint("run it outside pi"))
        }
        None if is_list && [&slash.flags, &slash.text].iter().any(|words| **words == ["-"]) => {
            Err(Error::usage("pi has no input to read")
                .hint("paste the items after `glla list`, or name a file"))
        }
        None => execute(&slash.arguments()),
    }
}

/// Only the words are taken from the conversation, never a measure or a bound.
fn start_from_conversation(context: &Context, mut slash: Slash, kind: Kind, said: &[String]) -> Result<()> {
    let Some(request) = request::only_clear(said) else {
        let start = Start { no_start: !slash.flags.is_empty(), ..Start::default() };
        return draft::run(context, kind, "", false, start);
    };
    output::note(&text::printable(&format!("From this conversation: {request}")));
    match kind {
        // It shows the item and asks by itself.
        Kind::List => slash.path[1] = "add".to_owned(),
        Kind::Loop => {
            context.require_consent("Start a loop on this, with no measure and no bound of its own?")?
        }
        Kind::Goal | Kind::Plan | Kind::Items => context.require_consent("Start this goal?")?,
    }
    slash.text = vec![if kind == Kind::Goal { request.to_owned() } else { text::squeeze(request) }];
    execute(&slash.arguments())
}
