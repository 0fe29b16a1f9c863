//! What may follow in a slash command: verbs, flags, goals, settings and a loop's keys.

use clap::Command;
use serde::Serialize;
use serde_json::json;

use super::slash;
use crate::cli::{Context, config, output};
use crate::error::Result;
use crate::event::SCHEMA;
use crate::pi::OWN_COMMANDS;
use crate::plan::LOOP_KEYS;
use crate::text;

const MOST: usize = 100;
/// They have no use inside pi.
const NOT_OFFERED: [&str; 6] = ["help", "watch", "demo", "completions", "lsp", "mcp"];

/// As pi takes it: `value` replaces all that was typed after the command.
#[derive(Serialize)]
struct Item {
    value: String,
    label: String,
    description: String,
}

pub fn run(context: &Context, name: &str, typed: &str) -> Result<()> {
    let (before, partial) = typed.split_at(typed.rfind(' ').map_or(0, |space| space + 1));
    let grammar = slash::grammar();
    let mut command = grammar.find_subcommand(name).unwrap_or(&grammar);
    let mut words = before.split_whitespace().filter(|word| !word.starts_with('-')).peekable();
    while let Some(verb) = words.peek().and_then(|word| command.find_subcommand(word)) {
        command = verb;
        words.next();
    }
    let position = words.count();
    let mut candidates = match partial {
        _ if partial.starts_with("--") => flags(command),
        _ if slash::takes_keys(command) && position > 0 => loop_keys(before, partial),
        _ if position == 0 && command.has_subcommands() => {
            verbs(command, name == "glla" && before.is_empty())
        }
        _ => operands(context, command, position),
    };
    // While pi shows a list, Enter takes an item from it and does not send the command.
    if candidates.iter().any(|(label, _)| label == partial) {
        candidates.clear();
    }
    let item = |(label, description): (String, String)| Item {
        value: format!("{before}{label}"),
        description: text::one_line(&description, 100),
        label,
    };
    let matching = candidates.into_iter().filter(|(label, _)| label.starts_with(partial));
    output::json(&json!({"schema": SCHEMA, "items": matching.take(MOST).map(item).collect::<Vec<_>>()}));
    Ok(())
}

fn verbs(command: &Command, is_top: bool) -> Vec<(String, String)> {
    let is_offered = |verb: &&Command| {
        let name = verb.get_name();
        !(verb.is_hide_set() || NOT_OFFERED.contains(&name) || is_top && OWN_COMMANDS.contains(&name))
    };
    let verbs = command.get_subcommands().filter(is_offered);
    verbs.map(|verb| (verb.get_name().to_owned(), words(verb.get_about()))).collect()
}

fn flags(command: &Command) -> Vec<(String, String)> {
    let flags = command.get_arguments().filter(|flag| !flag.is_hide_set());
    flags.filter_map(|flag| Some((format!("--{}", flag.get_long()?), words(flag.get_help())))).collect()
}

fn loop_keys(before: &str, partial: &str) -> Vec<(String, String)> {
    let is_in_quotes = before.matches('"').count() % 2 == 1;
    let labels = match partial {
        _ if is_in_quotes || !before.contains(['"', '=']) => Vec::new(),
        _ if partial.starts_with("direction=") => {
            vec!["direction=min".to_owned(), "direction=max".to_owned()]
        }
        _ => LOOP_KEYS.iter().map(|key| format!("{key}=")).filter(|key| !before.contains(key)).collect(),
    };
    labels.into_iter().map(|label| (label, String::new())).collect()
}

fn operands(context: &Context, command: &Command, position: usize) -> Vec<(String, String)> {
    let Some(operand) = command.get_positionals().nth(position) else { return Vec::new() };
    match operand.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
        Some("GOAL") => {
            let entries = context.survey().map(|survey| survey.board.entries).unwrap_or_default().into_iter();
            entries
                .map(|entry| {
                    (entry.goal.id.to_string(), format!("{}: {}", entry.state.name(), entry.goal.title))
                })
                .collect()
        }
        Some("KEY") => {
            let entries = config::entries(context).unwrap_or_default().into_iter();
            entries.map(|entry| (entry.key, config::written(&entry.value))).collect()
        }
        _ => {
            let values = operand.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
            values.map(|value| (value.get_name().to_owned(), words(value.get_help()))).collect()
        }
    }
}

fn words(help: Option<&clap::builder::StyledStr>) -> String {
    help.map(ToString::to_string).unwrap_or_default()
}
