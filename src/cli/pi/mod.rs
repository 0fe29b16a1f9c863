//! `glla pi`: the installer, and the hidden commands that the extension calls.

use std::env;

use super::{Context, output};
use crate::error::Result;
use crate::pi::{self, Standing};
use crate::view::style::{NOTABLE, paint};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Put the extension where pi finds it, or bring it up to date
    #[command(after_help = "Examples:\n  glla pi install")]
    Install,
    /// Take the extension out of pi; plans and runs stay as they are
    #[command(after_help = "Examples:\n  glla pi uninstall")]
    Uninstall,
}

pub fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Install => install(context),
        Command::Uninstall => uninstall(context),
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
