//! `docs/commands.md`, made from the commands' own help, and the checks on that help.

use std::{env, fs};

use clap::{Arg, ArgAction, Command, CommandFactory};

use super::{Cli, verbs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
const REGENERATE: &str = "GLLA_WRITE_REFERENCE=1 cargo test --lib reference";

const INTRODUCTION: &str = "\
Commands work from any folder of the repository. Results go to stdout; progress and errors go to stderr. A question is
asked only on a terminal. `GOAL` is an id, a position, or a title or unique part of one. A word after `goals`, `goal`,
`list` or `loop` is a verb only if the rest fits its arguments, so `glla list clear the cache` adds an item.

| Exit | Meaning |
|---|---|
| 0 | It did what was asked. For a run: every confirmed goal is done, accepted, or cancelled by a person. |
| 1 | Refused or unfinished: a gate failed, a goal is blocked, changed or impossible, or a proof is missing. |
| 2 | Bad usage, plan or settings. |
| 3 | The surroundings: no repository or git identity, an agent that cannot start, another coordinator. |
| 130 | Stopped by Ctrl-C. |
";

#[test]
fn the_page_is_what_the_help_says() {
    let page = page();
    if env::var_os("GLLA_WRITE_REFERENCE").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    assert!(fs::read_to_string(PAGE).unwrap() == page, "docs/commands.md is out of date; run `{REGENERATE}`");
}

#[test]
fn every_command_has_examples_and_each_is_read_as_that_command() {
    for command in commands() {
        let (name, (_, examples)) = (name(&command), after_help(&command));
        assert!(!examples.is_empty(), "`{name}` has no example");
        for example in examples {
            let words = shlex::split(&example).unwrap().into_iter().skip_while(|word| word != "glla");
            let words = words.take_while(|word| !["|", ">", "<", "&&", "||"].contains(&word.as_str()));
            let words: Vec<String> = words.collect();
            assert!(!words.is_empty(), "`{example}` does not run glla");
            let parsed = verbs::parse(words).unwrap_or_else(|error| panic!("`{example}`: {error}"));
            // A verb whose arguments do not fit parses too, but as quoted text.
            let variants = format!("{parsed:?}").split('"').step_by(2).collect::<String>().to_lowercase();
            let mut path = name.split(' ').skip(1);
            assert!(path.all(|word| variants.contains(&word.replace('-', ""))), "`{example}` is {parsed:?}");
        }
    }
}

/// Every command that help lists, each before its verbs.
fn commands() -> Vec<Command> {
    fn gather(command: &Command) -> Vec<Command> {
        [command.clone()].into_iter().chain(listed(command).flat_map(gather)).collect()
    }
    let mut root = Cli::command();
    root.build();
    gather(&root)
}

fn listed(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help")
}

fn name(command: &Command) -> &str {
    command.get_bin_name().unwrap_or("glla")
}

/// What the help says after the options, and its examples.
fn after_help(command: &Command) -> (String, Vec<String>) {
    let words = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (notes, examples) = words.split_once("Examples:\n").unwrap_or((&words, ""));
    let examples = examples.lines().map(str::trim).take_while(|line| !line.is_empty());
    (notes.trim().to_owned(), examples.map(str::to_owned).collect())
}

fn page() -> String {
    let commands = commands();
    let mut page = format!(
        "# Commands\n\nThis page is made from `glla --help`. To change it, change the help and run\n\
         `{REGENERATE}`.\n\n{INTRODUCTION}"
    );
    for command in &commands {
        let (name, (notes, examples)) = (name(command), after_help(command));
        let level = "#".repeat(name.split(' ').count().max(2));
        let usage = command.clone().render_usage().to_string();
        let usage: Vec<String> =
            usage.trim_start_matches("Usage:").lines().map(|line| format!("`{}`", line.trim())).collect();
        let about = about(command);
        page += &format!("\n{level} {name}\n\n{about}.\n\n{}\n", usage.join(" or "));
        let is_root = name == "glla";
        let is_own = |argument: &&Arg| {
            let is_everywhere = commands[0].get_arguments().any(|other| other.get_id() == argument.get_id());
            let is_clap = matches!(argument.get_action(), ArgAction::Help | ArgAction::Version);
            !argument.is_hide_set() && !is_clap && (is_root || !is_everywhere)
        };
        let heading = if is_root { "Option of every command" } else { "Argument" };
        page += &table(heading, command.get_arguments().filter(is_own).filter_map(argument));
        let link = |inner: &Command| {
            (format!("[{}](#{})", inner.get_name(), self::name(inner).replace(' ', "-")), self::about(inner))
        };
        page += &table("Command", listed(command).filter(|_| is_root).map(link));
        if !notes.is_empty() {
            page += &format!("\n```text\n{notes}\n```\n");
        }
        page += &format!("\n```sh\n{}\n```\n", examples.join("\n"));
    }
    page
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default().trim_end_matches('.').to_owned()
}

/// `None` for one that the usage line says all about.
fn argument(argument: &Arg) -> Option<(String, String)> {
    let mut meaning = argument.get_help()?.to_string();
    if argument.get_action().takes_values() {
        let choices = argument.get_possible_values();
        let choices: Vec<&str> = choices.iter().map(|choice| choice.get_name()).collect();
        if !choices.is_empty() {
            meaning += &format!(" [one of: {}]", choices.join(", "));
        }
        meaning.extend(
            argument.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())),
        );
    }
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    Some((format!("`{}{argument}`", short.map(|short| format!("-{short}, ")).unwrap_or_default()), meaning))
}

fn table(heading: &str, rows: impl Iterator<Item = (String, String)>) -> String {
    let cell = |words: String| words.replace('|', "\\|");
    let rows: String =
        rows.map(|(name, meaning)| format!("| {} | {} |\n", cell(name), cell(meaning))).collect();
    if rows.is_empty() { rows } else { format!("\n| {heading} | Meaning |\n|---|---|\n{rows}") }
}
