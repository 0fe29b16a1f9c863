//! From a slash command as it was typed to glla's own arguments. Prose keeps its quotes and its line breaks.

use clap::{Arg, Command, CommandFactory};

use crate::cli::Cli;
use crate::pi::OWN_COMMANDS;
use crate::pi::words::{self, Word};

#[derive(Debug, Default, PartialEq)]
pub struct Slash {
    /// The command, and the word after it if that names a verb. The verb rule decides whether it is one.
    pub path: Vec<String>,
    /// What goes on as it is: flags, and words that are no prose.
    pub flags: Vec<String>,
    pub text: Vec<String>,
}

/// The whole command line's grammar, with the global flags on every command.
pub fn grammar() -> Command {
    let mut grammar = Cli::command();
    grammar.build();
    grammar
}

impl Slash {
    /// `name` is the slash command, and `typed` what follows it.
    pub fn read(name: &str, typed: &str) -> Self {
        let (grammar, words) = (grammar(), words::split(typed));
        let first = words.first().filter(|word| !word.is_quoted);
        let named_in = |command: &Command| Some(command.find_subcommand(&first?.text)?.clone());
        let noun = grammar.find_subcommand(name);
        let verb = named_in(noun.unwrap_or(&grammar));
        let path =
            noun.into_iter().chain(&verb).map(|command| command.get_name().to_owned()).collect::<Vec<_>>();
        let rest = &words[usize::from(verb.is_some())..];
        let has_verbs = noun.filter(|noun| noun.has_subcommands());
        // A single word may be a misspelt verb, which the verb rule catches.
        let is_one_word = first.is_some() && words.len() == 1;
        match (has_verbs, first) {
            (None, Some(first)) if noun.is_none() && OWN_COMMANDS.contains(&first.text.as_str()) => {
                Self::read(&first.text, &typed[first.span.end..])
            }
            (Some(noun), _) if !is_one_word => {
                let (flags, text) = part_flags(noun, verb.as_ref().is_some_and(takes_keys), rest);
                Self { text: operands(&path, verb.as_ref(), typed, text), path, flags }
            }
            _ => Self { path, flags: texts(rest), text: Vec::new() },
        }
    }

    pub fn arguments(&self) -> Vec<String> {
        let divider = (!self.text.is_empty()).then(|| "--".to_owned());
        [&self.path[..], &self.flags, divider.as_slice(), &self.text].concat()
    }

    pub fn is(&self, path: &[&str]) -> bool {
        self.path == path
    }
}

/// Whether a verb takes `key=value` words, as a loop's do.
pub fn takes_keys(verb: &Command) -> bool {
    let mut names = verb.get_positionals().filter_map(Arg::get_value_names).flatten();
    names.any(|name| name.contains("KEY=VALUE"))
}

fn operands(path: &[String], verb: Option<&Command>, typed: &str, words: &[Word]) -> Vec<String> {
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return Vec::new() };
    let prose = &typed[first.span.start..last.span.end];
    if verb.is_some_and(takes_keys) || words.iter().all(|word| word.is_quoted) {
        texts(words)
    } else if verb.is_none() || path == ["list", "add"] {
        vec![prose.to_owned()]
    } else {
        // Commands join their words with spaces, which gives the same text back.
        prose.split(' ').map(str::to_owned).collect()
    }
}

/// Flags may come before the text, or after it where its end is plain to see: "make status print --json" has none.
fn part_flags<'a>(noun: &Command, is_keyed: bool, words: &'a [Word]) -> (Vec<String>, &'a [Word]) {
    let (leading, words) = words.split_at(leading_flags(noun, words));
    let may_end_at = |end: &usize| {
        let (text, rest) = words.split_at(*end);
        let is_closed = is_keyed || text.len() == 1 || text.iter().all(|word| word.is_quoted);
        (is_closed || rest[0].text == "--no-start" || rest[0].text.starts_with("--worktree"))
            && leading_flags(noun, rest) == rest.len()
    };
    let (text, trailing) = words.split_at((1..words.len()).find(may_end_at).unwrap_or(words.len()));
    ([texts(leading), texts(trailing)].concat(), text)
}

/// How many of the first words are flags of this command or its verbs, or their values.
fn leading_flags(noun: &Command, words: &[Word]) -> usize {
    let mut count = 0;
    while let Some(word) = words.get(count).filter(|word| !word.is_quoted && word.text.starts_with('-')) {
        let name = word.text.split('=').next().unwrap_or_default();
        let is_named = |flag: &&Arg| {
            flag.get_long().is_some_and(|long| name == format!("--{long}"))
                || flag.get_short().is_some_and(|short| name == format!("-{short}"))
        };
        let commands = [noun].into_iter().chain(noun.get_subcommands());
        let Some(flag) = commands.flat_map(Command::get_arguments).find(is_named) else { break };
        count += 1 + usize::from(
            flag.get_action().takes_values() && !flag.is_require_equals_set() && name == word.text,
        );
    }
    count.min(words.len())
}

fn texts(words: &[Word]) -> Vec<String> {
    words.iter().map(|word| word.text.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(line: &str, expected: &[&str]) {
        let (name, typed) = line[1..].split_once(' ').unwrap_or((&line[1..], ""));
        assert_eq!(Slash::read(name, typed).arguments(), expected);
    }

    #[test]
    fn prose_arrives_as_it_was_typed() {
        let prose = "Keep the user's \"name\";  $(id) \\n\nDone when: `a --json` passes";
        check(&format!("/goal {prose}"), &["goal", "--", prose]);
        assert_eq!(Slash::read("goal", &format!("start {prose} --no-start")).text.join(" "), prose);
        check("/goal make status print --json", &["goal", "--", "make status print --json"]);
        check("/goal \"status\" --plan b.md", &["goal", "--plan", "b.md", "--", "status"]);
        check("/list - [ ] a\n- [ ] b", &["list", "--", "- [ ] a\n- [ ] b"]);
        check("/list add \"a b\" 'c d'", &["list", "add", "--", "a b", "c d"]);
        check("/list add fix it --no-start", &["list", "add", "--no-start", "--", "fix it"]);
    }

    #[test]
    fn the_verb_rule_sees_the_words_that_a_shell_would_give_it() {
        check("/goal cancel the order flow", &["goal", "cancel", "--", "the", "order", "flow"]);
        check("/goal statsu", &["goal", "statsu"]);
        check("/goal help start", &["goal", "help", "--", "start"]);
        check("/goals", &["goals"]);
        check("/glla", &[]);
        check("/glla goal fix it", &["goal", "--", "fix it"]);
        check("/review \"CSV export\" auto", &["review", "CSV export", "auto"]);
    }

    #[test]
    fn settings_and_keys_are_separate_words() {
        let expected = ["loop", "start", "--no-start", "--", "Cut it", "measure=wc -l < a", "direction=min"];
        check("/loop start \"Cut it\" measure=\"wc -l < a\" direction=min --no-start", &expected);
        check("/glla config set notify 'say \"$1\"'", &["config", "set", "notify", "say \"$1\""]);
    }
}
