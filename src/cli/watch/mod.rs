//! `glla watch`.

mod feed;
mod files;
mod lines;
mod tail;

use super::Context;
use crate::error::Result;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Off a terminal or with --json: stay across runs, until stdin or stdout closes
    #[arg(long)]
    follow: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    lines::run(context, args.follow)
}
