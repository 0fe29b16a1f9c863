//! `glla watch`.

mod feed;
mod files;
mod lines;
mod live;
mod orders;
mod tail;

use std::env;
use std::io::{self, IsTerminal};

use super::{Context, control};
use crate::error::Result;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Off a terminal or with --json: stay across runs, until stdin or stdout closes
    #[arg(long)]
    follow: bool,
    /// Carry out one order of the live view
    #[arg(long, hide = true)]
    order: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    if let Some(order) = &args.order {
        return orders::carry_out(context, order);
    }
    let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
    if context.json {
        lines::run(context, args.follow)
    } else if io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb {
        live::run(context)
    } else {
        // Whatever stops this is said by the first lines too.
        control::auto_resume(context).ok();
        lines::run(context, args.follow)
    }
}
