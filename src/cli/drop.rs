//! `glla drop`.

use super::{Context, worktree};
use crate::api::runs;
use crate::error::Result;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla drop csv-export")]
pub struct Args {
    /// The run
    name: String,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (run, checkout) = worktree::pick(context, Some(&args.name))?;
    let name = &run.name;
    context.require_consent(&format!(
        "Stop run `{name}` and remove its worktree? Its work is kept under a ref."
    ))?;
    context.say(&match runs::drop_run(&checkout, name)? {
        Some(kept) => format!("run `{name}` is dropped. To get its work back: git switch -c rescue {kept}"),
        None => format!("run `{name}` is dropped; its branch was already gone"),
    });
    Ok(())
}
