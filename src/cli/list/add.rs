//! `glla list add` and `glla list TEXT`.

use std::io::{self, IsTerminal};
use std::path::Path;

use super::queue::listed;
use super::{import as importing, source};
use crate::cli::run::Start;
use crate::cli::{Context, adding, draft, output};
use crate::error::{Error, Result};
use crate::import::{self, Import};
use crate::pi::line as pi;
use crate::view::style::{NOTABLE, paint};

/// One item for each argument or line.
pub fn each(context: &Context, arguments: &[String], start: Start) -> Result<()> {
    let piped;
    let arguments = match arguments {
        [only] if only == "-" || is_source(only) => return importing::path(context, Path::new(only), start),
        [] => {
            piped =
                [if pi::is_open() || io::stdin().is_terminal() { String::new() } else { source::stdin()? }];
            if piped[0].trim().is_empty() {
                return draft::run(context, draft::Kind::List, "", false, start);
            }
            &piped
        }
        arguments => arguments,
    };
    if arguments.len() > 2 && arguments.iter().all(|argument| !argument.contains(char::is_whitespace)) {
        output::note(&paint(
            NOTABLE,
            "note: each argument is an item; put an item of several words in quotes",
        ));
    }
    queue(context, &import::items(arguments)?, start)
}

/// Text with no verb: a file, a pasted list, one item, or prose that may hold several.
pub fn loose(context: &Context, text: &str, start: Start) -> Result<()> {
    if text == "-" || import::is_file_name(text) || is_source(text) {
        importing::path(context, Path::new(text), start)
    } else if import::is_loose_prose(text) {
        draft::run(context, draft::Kind::Items, text, false, start)
    } else {
        refuse_order_by_id(context, text)?;
        queue(context, &import::items(&[text.to_owned()])?, start)
    }
}

/// `glla list` prints ids too, so `list remove fix-login` is an order and no new item.
fn refuse_order_by_id(context: &Context, text: &str) -> Result<()> {
    let Some((verb @ ("remove" | "rm" | "next" | "cancel"), id)) = text.split_once(' ') else {
        return Ok(());
    };
    let survey = adding::survey(context)?;
    let Some(entry) = listed(&survey).find(|entry| entry.goal.id == id) else { return Ok(()) };
    let (noun, position) = (if verb == "cancel" { "goal" } else { "list" }, entry.goal.position);
    Err(Error::usage(format!("`glla list {verb}` takes no id, and `{id}` is item {position}"))
        .hint(format!("run `glla {noun} {verb} {position}`; to queue these words, use `glla list add`")))
}

/// A plain word is an item even if a file has that name.
fn is_source(text: &str) -> bool {
    let path = Path::new(text);
    text.contains(['/', '.']) && (path.is_file() || source::is_glla_folder(path))
}

fn queue(context: &Context, typed: &Import, start: Start) -> Result<()> {
    let survey = adding::prepare_to_add(context, start)?;
    let mut ids = adding::ids(context, &survey)?;
    let open = typed.items.iter().filter(|item| !item.done).map(|item| &item.goal);
    let new = open.filter(|goal| adding::queued_twin(&survey, goal).is_none());
    let goals: Vec<_> = new.map(|goal| ids.name(goal.clone())).collect();
    importing::offer(context, &survey, typed, &goals, start)
}
