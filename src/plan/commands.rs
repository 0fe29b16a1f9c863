//! Finds where a command would not run as the person who confirms it sees it.

use super::problem::Fault;
use crate::text::{has_false_space, one_line};

const QUOTE: &str = "put the whole command in quotes, or on a `- ` line of its own";

pub fn check(command: &str) -> Result<(), Fault> {
    if has_false_space(command) {
        let message = "this command has a no-break space, which bash does not take for a space";
        return Err((message.into(), "type an ordinary one, or put quotes around its word"));
    }
    check_visible(command)
}

/// A terminal hides these codes, or reorders the text around them, while bash reads every one.
pub fn check_visible(text: &str) -> Result<(), Fault> {
    let Some(code) = text.chars().find(|letter| is_hidden(*letter)) else { return Ok(()) };
    Err((
        format!("this holds U+{:04X}, a control or direction code that does not show", u32::from(code)),
        "remove it; a command can spell one out, as in `$'\\e'`",
    ))
}

/// `source` is the front matter from where YAML began to read `command`.
pub fn check_yaml(command: &str, source: &str) -> Result<(), Fault> {
    let shown = one_line(command, 60);
    if command.starts_with('-') {
        return Err((format!("YAML reads the command `{shown}`, since brackets make a list"), QUOTE));
    }
    // Quotes, blocks and anchors are asked for, so what they do is no surprise.
    if source.starts_with(['"', '\'', '|', '>', '&', '!']) {
        return Ok(());
    }
    let Some(rest) = source.strip_prefix(command) else {
        let mend = "start each command with `- `; for a script of several lines, write `|` before them";
        return Err((format!("YAML joins several lines into the command `{shown}`"), mend));
    };
    let has_open_quote = shlex::split(command).is_none();
    if let Some(next) = rest.strip_prefix(',') {
        let ends_item = next.starts_with(|letter: char| letter.is_whitespace() || letter == ']');
        if has_open_quote || !ends_item {
            return Err((format!("YAML ends the command `{shown}` at its comma"), QUOTE));
        }
    }
    // Outside quotes, bash would take the rest for a comment too.
    if has_open_quote && rest.trim_start_matches([' ', '\t']).starts_with('#') {
        return Err((
            format!("YAML ends the command `{shown}` at its ` #`"),
            "put the whole command in quotes",
        ));
    }
    Ok(())
}

fn is_hidden(letter: char) -> bool {
    let sets_direction = matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let has_no_width =
        matches!(letter, '\u{ad}' | '\u{200b}' | '\u{2028}' | '\u{2029}' | '\u{2060}' | '\u{feff}');
    sets_direction || has_no_width || (letter.is_control() && !matches!(letter, '\t' | '\n'))
}
