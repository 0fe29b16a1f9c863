//! Small operations on text that came from people, agents and commands.

use sha2::{Digest, Sha256};

/// Removes escape sequences and control codes, keeping line breaks and tabs.
pub fn printable(text: &str) -> String {
    if !text.contains(|letter: char| letter.is_control() && !matches!(letter, '\t' | '\n')) {
        return text.to_owned();
    }
    let lines = text.split('\n').map(|line| {
        // The stripper drops tabs, and an unfinished sequence must not swallow later lines.
        let cells: Vec<String> = line.split('\t').map(strip_ansi_escapes::strip_str).collect();
        cells.join("\t").replace(|letter: char| letter.is_control() && letter != '\t', "")
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Printable text on one line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let start = head(text.trim_start(), limit.saturating_mul(8));
    head(&squeeze(&printable(&start)), limit)
}

/// Whether a no-break space, as from a web page, stands outside quotes. A shell takes it for part of a word.
pub fn has_false_space(command: &str) -> bool {
    let words = |command: &str| shlex::split(command).map(|words| words.len());
    command.contains('\u{a0}') && words(command) != words(&command.replace('\u{a0}', " "))
}

/// Replaces every run of white space with one space.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first `limit` characters, with an ellipsis where more followed.
pub fn head(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The last `limit` characters, with an ellipsis where more came before.
pub fn tail(text: &str, limit: usize) -> String {
    match text.char_indices().nth_back(limit) {
        Some((start, letter)) => format!("…{}", &text[start + letter.len_utf8()..]),
        None => text.to_owned(),
    }
}

/// `1 goal`, `2 goals`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A commit id as people read it.
pub fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A short name for anything, fit for a ref or a folder.
pub fn key(name: impl AsRef<[u8]>) -> String {
    sha256(name)[..16].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_go_and_text_stays() {
        let noisy = "\x1b[32m通过\x1b[0m\ta\r\n\x1b]0;unfinished\nnext\u{9b}\x07";
        assert_eq!(printable(noisy), "通过\ta\n\nnext");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("日本語", 2), "日本…");
        assert_eq!(tail("日本語", 2), "…本語");
        assert_eq!(tail("日本", 2), "日本");
        assert_eq!(one_line("  a\n\n b ", 10), "a b");
    }
}
