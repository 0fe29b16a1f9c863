//! `glla --help`, with the commands grouped by what a person wants to do.

use clap::Subcommand;

use super::Command;
use crate::view::style::{STRONG, paint};

/// The everyday ones first. A command that is in no group is listed after them all.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Say what you want done", &["goal", "list", "goals", "loop", "init"]),
    ("Run it, and follow it", &["run", "status", "watch", "pause", "resume", "stop"]),
    ("Look at the result, and keep it", &["show", "land", "pr", "verify", "report", "review"]),
    ("Give work up", &["cancel", "drop", "wipe", "clean"]),
    ("Try glla, and set it up", &["demo", "doctor", "config", "completions", "version", "help"]),
    ("Use it from your agent or editor", &["mcp", "lsp", "pi"]),
    ("Find out what happened", &["log", "audits", "stats", "agents", "bug"]),
];
const OTHERS: &str = "Other commands";

/// clap has one heading for all commands, so the list is written here from its table of them.
pub fn template() -> String {
    let grammar = Command::augment_subcommands(clap::Command::new("glla"));
    let visible = grammar.get_subcommands().filter(|command| !command.is_hide_set());
    let about = |command: &clap::Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut commands: Vec<(&str, String)> =
        visible.map(|command| (command.get_name(), about(command))).collect();
    commands.push(("help", "Print this message, or the help of a command".to_owned()));
    let width = commands.iter().map(|(name, _)| name.len()).max().unwrap_or(0);

    let is_ungrouped = |name: &&str| !GROUPS.iter().any(|(_, names)| names.contains(name));
    let others: Vec<&str> = commands.iter().map(|(name, _)| *name).filter(is_ungrouped).collect();
    let heading = |words: &str| paint(STRONG.underline(), format!("{words}:"));
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in
        GROUPS.into_iter().chain([(OTHERS, &others[..])]).filter(|(_, names)| !names.is_empty())
    {
        template += &format!("\n{}\n", heading(title));
        for (name, about) in names.iter().filter_map(|name| commands.iter().find(|(own, _)| own == name)) {
            template += &format!("  {}{}  {about}\n", paint(STRONG, name), " ".repeat(width - name.len()));
        }
    }
    format!("{template}\n{}\n{{options}}{{after-help}}", heading("Options of every command"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_a_group() {
        let template = template();
        assert_eq!(template.split_once(OTHERS).map(|(_, rest)| rest), None, "add them to GROUPS");
    }
}
