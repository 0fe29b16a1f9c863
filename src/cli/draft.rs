//! `glla goals draft`, and the drafted forms of `goal`, `list` and `loop`.

use super::Context;
use super::run::Start;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Plan,
    Goal,
    List,
    /// Loose prose to split into items, with no interview
    Items,
    Loop,
}

pub fn run(context: &Context, kind: Kind, _request: &str, _research: bool, _start: Start) -> Result<()> {
    context.session()?.refuse_agents()?;
    Err(Error::usage("a draft is an interview, so it needs a terminal").hint(way_without(kind)))
}

fn way_without(kind: Kind) -> &'static str {
    match kind {
        Kind::Plan => "to go on without one, run `glla init`, fill in the plan, and run `glla goals ready`",
        Kind::Goal => "to go on without one, add `Done when: ...` to the text, or use `glla goal start TEXT`",
        Kind::List | Kind::Items => {
            "to go on without one, use `glla list add ITEM...` or `glla list import FILE`"
        }
        Kind::Loop => "to go on without one, use `glla loop start TARGET measure=COMMAND direction=min|max`",
    }
}
