//! `glla completions`.

use clap::builder::Resettable;
use clap::{CommandFactory, ValueEnum};

use super::version::VERSION;
use super::{Cli, output};
use crate::error::Result;

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(shell: Shell) -> Result<()> {
    let shell = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    // Written straight to a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible(&Cli::command()), "glla", &mut script);
    output::result(String::from_utf8_lossy(&script).trim_end());
    Ok(())
}

/// The generator would offer hidden flags and commands too.
fn visible(command: &clap::Command) -> clap::Command {
    let name: &'static str = command.get_name().to_owned().leak();
    clap::Command::new(name)
        .about(command.get_about().cloned().unwrap_or_default())
        .version(command.get_version().map_or(Resettable::Reset, |_| Resettable::Value(VERSION.into())))
        .args(command.get_arguments().filter(|argument| !argument.is_hide_set()))
        .subcommands(command.get_subcommands().filter(|inner| !inner.is_hide_set()).map(visible))
}
