//! Matching an auditor's quotes against output that a command really gave.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text;

static DURATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?-u:\b)[0-9]+([.,][0-9]+)? ?(ns|µs|us|ms|s|secs?|seconds?|m|mins?)(?-u:\b)|duration_ms:? [0-9.]+",
    )
    .ok()
});
static SPELLED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?-u:\b)(?:echo|printf)[ \t]+((?:-[neE]+ +)?)((?:'[^']*'|"[^"]*"|[^;|&\n])*)"#).ok()
});
static DECORATION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\\[ntr]|%[-0-9.]*[sdfb]|['"\\]"#).ok());

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The criterion's number, from 1.
    pub item: usize,
    pub command: String,
    pub quote: String,
}

/// A command and its output, ready to be searched.
pub struct Witness {
    pub command: String,
    output: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    NotFound,
    Empty,
    SpelledOut,
}

impl Witness {
    pub fn new(command: &str, output: &str) -> Self {
        Self { command: command.to_owned(), output: essence(output) }
    }

    /// Whether this output bears the quote out.
    pub fn confirms(&self, quote: &str) -> Result<(), Flaw> {
        let quote = usable(quote)?;
        if !self.output.contains(&quote) {
            Err(Flaw::NotFound)
        } else if spelled_out(&self.command).contains(&undecorated(&quote)) {
            Err(Flaw::SpelledOut)
        } else {
            Ok(())
        }
    }

    pub fn ran(&self, command: &str) -> bool {
        text::squeeze(&self.command) == text::squeeze(command.trim().trim_matches('`'))
    }
}

impl Flaw {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NotFound => "the quote is not in any output that was recorded for it",
            Self::Empty => "the quote is empty",
            Self::SpelledOut => "the quote is only text that the command spells out for echo or printf",
        }
    }
}

/// The first witness that bears the quote out, or else the most telling flaw.
pub fn find<'a>(quote: &str, witnesses: impl IntoIterator<Item = &'a Witness>) -> Result<&'a Witness, Flaw> {
    usable(quote)?;
    let mut worst = Flaw::NotFound;
    for witness in witnesses {
        match witness.confirms(quote) {
            Ok(()) => return Ok(witness),
            Err(flaw) => worst = worst.max(flaw),
        }
    }
    Err(worst)
}

fn usable(quote: &str) -> Result<String, Flaw> {
    // pi shows its model these words in place of empty output.
    Some(essence(quote)).filter(|quote| !quote.is_empty() && quote != "(nooutput)").ok_or(Flaw::Empty)
}

/// Text without colour codes, durations and white space.
fn essence(text: &str) -> String {
    without(&DURATION, &text::printable(text)).split_whitespace().collect()
}

fn undecorated(text: &str) -> String {
    without(&DECORATION, text).split_whitespace().collect()
}

/// All that the command gives to `echo` and `printf`.
fn spelled_out(command: &str) -> String {
    let arguments = SPELLED.iter().flat_map(|pattern| pattern.captures_iter(command));
    let spelled: Vec<&str> = arguments.filter_map(|found| Some(found.get(2)?.as_str())).collect();
    // Keeps a quote that is nothing but quotation marks from matching a command with no echo.
    if spelled.is_empty() {
        String::new()
    } else {
        undecorated(&essence(&without(&DECORATION, &spelled.join(" "))))
    }
}

fn without(pattern: &Option<Regex>, text: &str) -> String {
    pattern.as_ref().map_or_else(|| text.to_owned(), |pattern| pattern.replace_all(text, "").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_colour_and_durations_do_not_matter() {
        let witness = Witness::new(
            "cargo test",
            "test result: \x1b[32mok\x1b[0m. 3 passed;\n  finished in 0.12s\n测试 通过",
        );
        for quote in ["test result: ok. 3 passed; finished in 4.50s", "测试通过"] {
            assert_eq!(witness.confirms(quote), Ok(()));
        }
        assert_eq!(witness.confirms("4 passed"), Err(Flaw::NotFound));
        for quote in ["", " \n", "0.12s", "(no output)"] {
            assert_eq!(witness.confirms(quote), Err(Flaw::Empty));
        }
    }

    #[test]
    fn what_a_command_spells_out_is_no_receipt() {
        let commands = [
            "echo all tests passed",
            "/bin/echo -n 'all tests passed'",
            "true && echo \"all\" 'tests' passed",
            "printf 'all tests %s\\n' passed",
            "echo all; echo tests passed | cat",
            "sh -c 'echo all tests passed'",
        ];
        for command in commands {
            assert_eq!(
                Witness::new(command, "all tests passed").confirms("all tests passed"),
                Err(Flaw::SpelledOut),
                "{command}"
            );
        }
    }

    #[test]
    fn an_echo_beside_a_real_command_does_no_harm() {
        assert_eq!(
            Witness::new("echo start; grep id,title out.csv", "start\nid,title").confirms("id,title"),
            Ok(())
        );
        assert_eq!(Witness::new("echo hi | ./shout", "HI").confirms("HI"), Ok(()));
    }
}
