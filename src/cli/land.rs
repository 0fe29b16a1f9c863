//! `glla land`.

use super::run::Start;
use super::{Context, output, prompt, worktree};
use crate::api::land::{self, Landing};
use crate::error::{Error, Result};
use crate::text;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla land\n  glla land csv-export --resolve --detach")]
pub struct Args {
    /// The run [default: the only one]
    name: Option<String>,
    /// Give a conflict to the run's worker as a goal, with no question
    #[arg(long)]
    resolve: bool,
    #[command(flatten)]
    start: Start,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (run, checkout) = worktree::pick(context, args.name.as_deref())?;
    let name = &run.name;
    let files = match land::land(&checkout, name, &output::check)? {
        Landing::Landed(message) => {
            context.say(&message);
            return Ok(());
        }
        Landing::Conflict(files) => text::some_of(&files),
    };
    let conflict = format!("run `{name}` conflicts with {} in {files}", checkout.project.branch()?);
    let question = format!("The {conflict}. Give the merge to its worker as a goal?");
    if !(args.resolve || (context.asks() && prompt::confirm(&question, true)?)) {
        return Err(Error::refused(format!("{conflict}; nothing was changed")).hint(format!(
            "`glla land --resolve {name}` gives the merge to its worker as a goal; or merge by hand in {}",
            run.path.display()
        )));
    }
    context.enter(land::give_conflict_to_worker(&checkout, name)?);
    args.start.go(
        context,
        &format!("the merge is now a goal of run `{name}`; once that is done, run `glla land {name}`"),
    )
}
