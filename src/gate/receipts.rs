//! Matching an auditor's quotes against output that a command really gave.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// A duration, a number, a word, or any other sign. Scripts that are written without spaces go by the letter.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let duration =
        r"[0-9]+(?:[.,][0-9]+)? ?(?:ns|µs|us|ms|seconds?|secs?|s|mins?|m)(?-u:\b)|duration_ms:? [0-9.]+";
    let letter = r"[0-9A-Z_a-z\u{c0}-\u{52f}]";
    Regex::new(&format!(r"({duration})|(?:(?-u:\B)-)?[0-9]+(?:[.,][0-9]+)*{letter}*|{letter}+|\S")).ok()
});
static SPELLED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?-u:\b)(?:echo|printf)[ \t]+(?:-[neE]+ +)?((?:'[^']*'|"[^"]*"|[^;|&\n])*)"#).ok()
});
static DECORATION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\\[ntr]|%[-0-9.]*[sdfb]|['"\\]"#).ok());

/// Stands for any duration, since no two runs take the same time. The evidence holds the real one.
const DURATION: &str = "\u{1}";
/// How much of its first and last line is kept around a quote.
const CONTEXT: usize = 200;
const LONGEST_QUOTE: usize = 2000;

/// A command and its output.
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
        Self { command: command.to_owned(), output: text::printable(output) }
    }

    pub fn ran(&self, command: &str) -> bool {
        text::squeeze(&self.command) == text::squeeze(command.trim().trim_matches('`'))
            || self.command == command
    }

    /// The lines of this output that bear the quote out.
    fn lines_with(&self, quote: &str) -> Result<String, Flaw> {
        let (wanted, tokens) = (joined(tokens(quote)), Vec::from_iter(tokens(&self.output)));
        let searched = joined(tokens.iter().cloned());
        let at = searched.find(&wanted).ok_or(Flaw::NotFound)?;
        if spelled_out(&self.command).is_some_and(|spelled| spelled.contains(&undecorated(quote))) {
            return Err(Flaw::SpelledOut);
        }
        let first = searched[..at].matches('\n').count();
        let last = first + wanted.matches('\n').count() - 2;
        let (start, end) = (tokens[first].1.start, tokens[last].1.end);
        let before = self.output[..start].rsplit('\n').next().unwrap_or_default();
        let after = self.output[end..].split('\n').next().unwrap_or_default();
        let quoted = text::head(&self.output[start..end], LONGEST_QUOTE);
        Ok([text::tail(before, CONTEXT), quoted, text::head(after, CONTEXT)].concat())
    }
}

impl Flaw {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NotFound => {
                "the quote is not in any output that was recorded for it, as whole words and numbers"
            }
            Self::Empty => "the quote is empty",
            Self::SpelledOut => "the quote is only text that the command spells out for echo or printf",
        }
    }
}

/// The first witness that bears the quote out, with the lines that do, or else the most telling flaw.
pub fn find<'a>(
    quote: &str,
    witnesses: impl IntoIterator<Item = &'a Witness>,
) -> Result<(&'a Witness, String), Flaw> {
    if is_empty(quote) {
        return Err(Flaw::Empty);
    }
    let (quote, mut worst) = (text::printable(quote), Flaw::NotFound);
    for witness in witnesses {
        match witness.lines_with(&quote) {
            Ok(lines) => return Ok((witness, lines)),
            Err(flaw) => worst = worst.max(flaw),
        }
    }
    Err(worst)
}

pub fn is_empty(quote: &str) -> bool {
    let quote = text::printable(quote);
    // pi shows its model these words in place of empty output.
    quote.trim() == "(no output)" || tokens(&quote).all(|(token, _)| token == DURATION)
}

fn tokens(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    TOKEN.iter().flat_map(|token| token.captures_iter(text)).map(|found| {
        let whole = found.get_match();
        (if found.get(1).is_some() { DURATION } else { whole.as_str() }, whole.range())
    })
}

/// Each token between two line breaks, so that a search matches only whole ones.
fn joined<'a>(tokens: impl Iterator<Item = (&'a str, Range<usize>)>) -> String {
    tokens.flat_map(|(token, _)| ["\n", token]).chain(["\n"]).collect()
}

/// Without quotation marks, escapes, durations and white space.
fn undecorated(text: &str) -> String {
    let plain = DECORATION.as_ref().map_or(text.into(), |decoration| decoration.replace_all(text, ""));
    tokens(&plain).map(|(token, _)| token).filter(|token| *token != DURATION).collect()
}

/// All that the command gives to `echo` and `printf`, if it has one of them.
fn spelled_out(command: &str) -> Option<String> {
    let arguments = SPELLED.as_ref()?.captures_iter(command);
    let spelled: Vec<&str> = arguments.filter_map(|found| Some(found.get(1)?.as_str())).collect();
    (!spelled.is_empty()).then(|| undecorated(&spelled.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(command: &str, output: &str, quote: &str) -> Result<String, Flaw> {
        find(quote, [&Witness::new(command, output)]).map(|(_, lines)| lines)
    }

    #[test]
    fn layout_colour_and_durations_do_not_matter_and_the_real_lines_are_kept() {
        let output = "first\ntest result: \x1b[32mok\x1b[0m. 3 passed;\n  finished in 0.12s\n所有测试 通过";
        let real = "test result: ok. 3 passed;\n  finished in 0.12s";
        assert_eq!(lines("test", output, "ok. 3 passed; finished in 4.50s").unwrap(), real);
        assert_eq!(lines("test", output, "测试通过").unwrap(), "所有测试 通过");
        for quote in ["", " \n", "0.12s", "(no output)"] {
            assert_eq!(lines("test", output, quote), Err(Flaw::Empty));
        }
    }

    #[test]
    fn a_quote_is_whole_words_and_numbers() {
        let rows = [
            ("10 failed", "0 failed"),
            ("1 0 failed", "10 failed"),
            ("score 1.50", "score 1"),
            ("0.5 errors", "5 errors"),
            ("1,000 errors", "000 errors"),
            ("change: -5", "5"),
            ("invalid", "valid"),
            ("не пройдено", "пройден"),
        ];
        for (output, quote) in rows {
            assert_eq!(lines("test", output, quote), Err(Flaw::NotFound), "{quote}");
            assert_eq!(lines("test", output, output).unwrap(), output);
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
                lines(command, "all tests passed", "all tests passed"),
                Err(Flaw::SpelledOut),
                "{command}"
            );
        }
        assert!(lines("echo start; grep id,title out.csv", "start\nid,title", "id,title").is_ok());
        assert!(lines("echo hi | ./shout", "HI", "HI").is_ok());
    }
}
