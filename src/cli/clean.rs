//! `glla clean`.

use serde_json::json;

use super::{Context, output, prompt};
use crate::api::clean::{self, Kind};
use crate::error::Result;
use crate::event::SCHEMA;
use crate::{text, units};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla clean\n  glla clean --checkouts --yes")]
pub struct Args {
    /// Only the review checkouts, which are made again; keep the saved work
    #[arg(long)]
    checkouts: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let session = context.checkout()?;
    let mut leftovers = clean::list(&session)?;
    leftovers.retain(|leftover| !args.checkouts || leftover.kind == Kind::Checkout);
    if !context.json {
        for leftover in &leftovers {
            let (size, kind) = (units::size(leftover.bytes), leftover.kind.meaning());
            output::result(&text::printable(&format!("{size:>8}  {kind:16}  {}", leftover.place)));
        }
    }
    let has_work = leftovers.iter().any(|leftover| leftover.kind != Kind::Checkout);
    let question = if has_work { "Free all this? The saved work is then lost." } else { "Free all this?" };
    let mut freed = None;
    if !leftovers.is_empty() && (context.yes || (context.asks() && prompt::confirm(question, !has_work)?)) {
        freed = Some(clean::free(&session, &leftovers)?);
    }
    match freed.map(units::size) {
        _ if context.json => {
            output::json(&json!({"schema": SCHEMA, "items": leftovers, "freed": freed}));
        }
        Some(size) if has_work => {
            context.say(&format!("freed {size}; git gives back the refs' part at a later `git gc`"))
        }
        Some(size) => context.say(&format!("freed {size}")),
        None if leftovers.is_empty() => context.say("there is nothing to free"),
        None => context.say("nothing was freed; `glla clean --yes` frees all this"),
    }
    Ok(())
}
