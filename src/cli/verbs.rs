//! The verb rule: a word after `goals`, `goal`, `list` or `loop` is a verb only if the rest fits its arguments.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory, Parser};

use super::Cli;
use crate::plan;

const NOUNS: [&str; 4] = ["goals", "goal", "list", "loop"];

/// A command line, taken apart.
#[derive(Default)]
struct Line<'a> {
    /// With their values.
    flags: Vec<&'a str>,
    words: Vec<&'a str>,
    /// How many words came before `--`, if there was one.
    unescaped: Option<usize>,
}

/// Parses a command line, the program's name included. Flags may stand anywhere, and words after `--` are text.
pub fn parse(args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Cli, clap::Error> {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let unicode: Option<Vec<&str>> = args.iter().skip(1).map(|arg| arg.to_str()).collect();
    match unicode.as_deref().map(settled).transpose()?.flatten() {
        Some(args) => Cli::try_parse_from(args),
        None => Cli::try_parse_from(args),
    }
}

/// The line in an order that clap can read only one way, or `None` for another command's.
fn settled(args: &[&str]) -> Result<Option<Vec<String>>, clap::Error> {
    if !args.iter().any(|arg| NOUNS.contains(arg)) {
        return Ok(None);
    }
    let root = Cli::command();
    let name = split(args, &root.get_arguments().collect::<Vec<_>>()).words.first().copied();
    let Some(noun) = name.filter(|name| NOUNS.contains(name)).and_then(|name| root.find_subcommand(name))
    else {
        return Ok(None);
    };
    let commands = [&root, noun].into_iter().chain(noun.get_subcommands());
    let Line { mut flags, words, unescaped } =
        split(args, &commands.flat_map(Command::get_arguments).collect::<Vec<_>>());
    let (mut path, mut text) = (vec!["glla", noun.get_name()], &words[1..]);
    let first = text.first().copied().filter(|_| unescaped.is_none_or(|count| count > 1));
    if let Some(verb) = first.filter(|verb| is_verb(noun, verb, &text[1..])) {
        // A verb that starts nothing has already obeyed this.
        let starts = |verb: &Command| verb.get_arguments().any(|arg| arg.get_long() == Some("no-start"));
        flags.retain(|flag| *flag != "--no-start" || noun.find_subcommand(verb).is_some_and(starts));
        path.push(verb);
        text = &text[1..];
    } else if let Some(error) = first.filter(|_| text.len() == 1).and_then(|word| slip(&root, noun, word)) {
        return Err(error);
    } else if noun.get_name() == "goals" && (!text.is_empty() || crate::pi::line::is_open()) {
        path.push("draft");
    }
    Ok(Some(joined(&path, &flags, text)))
}

fn split<'a>(args: &[&'a str], known: &[&Arg]) -> Line<'a> {
    let takes_value = |flag: &str| {
        known.iter().any(|arg| {
            arg.get_action().takes_values()
                && !arg.is_require_equals_set()
                && arg.get_long().is_some_and(|long| flag.strip_prefix("--") == Some(long))
        })
    };
    let (mut line, mut args) = (Line::default(), args.iter().copied());
    while let Some(arg) = args.next() {
        if arg == "--" {
            line.unescaped = Some(line.words.len());
            line.words.extend(args.by_ref());
        } else if is_flag(arg) {
            line.flags.push(arg);
            line.flags.extend(takes_value(arg).then(|| args.next()).flatten());
        } else {
            line.words.push(arg);
        }
    }
    line
}

/// A pasted list and a negative number start with a dash too. An unknown flag is an error, never text.
fn is_flag(arg: &str) -> bool {
    let name = arg.split('=').next().unwrap_or_default();
    name.starts_with('-')
        && name.trim_start_matches('-').starts_with(|first: char| first.is_ascii_alphabetic())
        && !name.contains(char::is_whitespace)
        && !(arg.contains('=') && plan::LOOP_KEYS.contains(&name.trim_start_matches('-')))
}

fn is_verb(noun: &Command, word: &str, rest: &[&str]) -> bool {
    if word == "help" {
        return rest.is_empty() || matches!(rest, [verb] if noun.find_subcommand(verb).is_some());
    }
    let fits = || Cli::try_parse_from(joined(&["glla", noun.get_name(), word], &[], rest)).is_ok();
    // Nobody's objective is "cancel 2" or "remove 2,3", so positions that do not fit are an error.
    let is_positions = rest.concat().chars().all(|letter| letter.is_ascii_digit() || ",-#.".contains(letter));
    noun.find_subcommand(word).is_some() && (is_positions || fits())
}

/// One word that is nearly a verb, or is another noun's, is a slip and no reason to pay an agent.
fn slip(root: &Command, noun: &Command, word: &str) -> Option<clap::Error> {
    let name = noun.get_name();
    let has_it =
        |other: &&str| root.find_subcommand(other).is_some_and(|other| other.find_subcommand(word).is_some());
    let mend = match plan::closest(word, noun.get_subcommands().map(Command::get_name)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => NOUNS.into_iter().find(has_it).map(|_| format!("`glla {name} --help` lists them."))?,
    };
    let message =
        format!("`{word}` is not a verb of `glla {name}`; {mend} To use it as text, put `--` before it\n");
    Some(clap::Error::raw(ErrorKind::InvalidSubcommand, message))
}

fn joined(path: &[&str], flags: &[&str], text: &[&str]) -> Vec<String> {
    let escape: &[&str] = if text.is_empty() || path.last() == Some(&"help") { &[] } else { &["--"] };
    [path, flags, escape, text].concat().into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_a_verb_only_if_the_rest_fits() {
        for (typed, read) in [
            ("list clear", "list clear"),
            ("list clear the cache", "list -- clear the cache"),
            ("list remove 2", "list remove -- 2"),
            ("list remove -1", "list remove -- -1"),
            ("list remove cruft", "list -- remove cruft"),
            ("list -- clear", "list -- clear"),
            ("goal cancel the order flow", "goal -- cancel the order flow"),
            ("goal status -- -x", "goal status -- -x"),
            ("goal help new users", "goal -- help new users"),
            ("goal help start", "goal help start"),
            ("goals check the links", "goals draft -- check the links"),
            ("goals review", "goals review"),
            ("loop stop leaking memory", "loop -- stop leaking memory"),
            ("loop start x --max=2", "loop start -- x --max=2"),
            ("--plan list list --no-start add a --json", "list add --plan list --no-start --json -- a"),
            ("goal --goal two tweak New", "goal tweak --goal two -- New"),
            ("list remove 1 --no-start", "list remove -- 1"),
        ] {
            let line = settled(&typed.split(' ').collect::<Vec<_>>()).unwrap().unwrap();
            assert_eq!(line[1..].join(" "), read);
        }
        assert_eq!(settled(&["show", "list"]).unwrap(), None);
    }
}
