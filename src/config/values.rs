//! Reads a setting's value as people type it. An error says what is wrong with the value, without naming the key.

use std::path::PathBuf;
use std::time::Duration;

use super::{Notify, Recheck};
use crate::text::{has_false_space, one_line};
use crate::units;
use crate::yaml::Node;

pub type Read<T> = Result<T, String>;

pub fn text(node: &Node) -> Read<&str> {
    match node {
        Node::Text(text) if !text.trim().is_empty() => Ok(text.trim()),
        Node::Text(_) | Node::Null => Err("a value is empty".into()),
        Node::List(_) => Err("it takes one value, not a list".into()),
        Node::Map(_) => {
            Err("it takes a value, not a map; put quotes around text that holds `: ` or braces".into())
        }
    }
}

/// A list's items. One value is a list of one, and `none` a list of none.
pub fn items(node: &Node) -> &[Node] {
    match node {
        Node::List(items) => items,
        _ if is_off(node) => &[],
        Node::Null | Node::Text(_) | Node::Map(_) => std::slice::from_ref(node),
    }
}

pub fn texts(node: &Node) -> Read<Vec<String>> {
    items(node).iter().map(|item| text(item).map(String::from)).collect()
}

/// Like [`texts`], for values that never hold a comma, so that `a, b` needs no brackets.
pub fn words(node: &Node) -> Read<Vec<String>> {
    let texts = texts(node)?;
    Ok(texts
        .iter()
        .flat_map(|text| text.split(','))
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect())
}

pub fn is_off(node: &Node) -> bool {
    is_one_of(node, &["none", "off", "false", "no", "never"])
}

/// `None` for `none` and its synonyms.
pub fn optional<'a, T>(node: &'a Node, read: impl Fn(&'a Node) -> Read<T>) -> Read<Option<T>> {
    if is_off(node) { Ok(None) } else { read(node).map(Some) }
}

pub fn choice<T: Copy>(node: &Node, choices: &[(&str, T)]) -> Read<T> {
    let synonym = if is_off(node) {
        "off"
    } else if is_on(node) {
        "on"
    } else {
        text(node)?
    };
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(synonym));
    let names = Vec::from_iter(choices.iter().map(|(name, _)| *name));
    found.map(|(_, value)| *value).ok_or_else(|| is_not(node, &format!("one of {}", names.join(", "))))
}

pub fn switch(node: &Node) -> Read<bool> {
    choice(node, &[("on", true), ("off", false)]).map_err(|_| is_not(node, "true or false"))
}

pub fn count<T: TryFrom<u64>>(node: &Node) -> Read<T> {
    match units::quantity(text(node)?)? {
        0 => Err(ZERO.into()),
        number => number.try_into().map_err(|_| format!("{number} is too large; write `none` for no limit")),
    }
}

pub fn time_limit(node: &Node) -> Read<Duration> {
    Some(units::duration(text(node)?)?).filter(|limit| !limit.is_zero()).ok_or_else(|| ZERO.into())
}

pub fn dollars(node: &Node) -> Read<f64> {
    match text(node)?.trim_start_matches('$').parse::<f64>() {
        Ok(0.0) => Err(ZERO.into()),
        Ok(amount) if amount.is_finite() && amount > 0.0 => Ok(amount),
        _ => Err(is_not(node, "an amount in dollars such as 5 or 0.50")),
    }
}

pub fn waits(node: &Node) -> Read<Vec<Duration>> {
    let waits = words(node)?.iter().map(|wait| units::duration(wait)).collect::<Read<Vec<_>>>()?;
    if waits.is_empty() {
        return Err("it needs at least one wait; to give up sooner, set `limits.failures`".into());
    }
    Ok(waits)
}

pub fn recheck(node: &Node) -> Read<Recheck> {
    match units::quantity(text(node)?) {
        Ok(0) => Ok(Recheck::Off),
        Ok(number) => Ok(Recheck::Latest(number.try_into().unwrap_or(usize::MAX))),
        Err(_) => choice(node, &[("all", Recheck::All), ("end", Recheck::End), ("off", Recheck::Off)])
            .map_err(|_| is_not(node, "a number, all, end or off")),
    }
}

pub fn notify(node: &Node) -> Read<Notify> {
    if is_on(node) || is_one_of(node, &["auto", "desktop"]) {
        return Ok(Notify::Desktop);
    }
    Ok(optional(node, shell_line)?.map_or(Notify::Off, |command| Notify::Command(command.into())))
}

pub fn shell_line(node: &Node) -> Read<&str> {
    let line = text(node)?;
    if has_false_space(line) {
        return Err("the command has a no-break space; type an ordinary one".into());
    }
    Ok(line)
}

/// A path, in which a leading `~` is the home folder.
pub fn path(node: &Node) -> Read<PathBuf> {
    let path = PathBuf::from(text(node)?);
    let Ok(inside) = path.strip_prefix("~") else { return Ok(path) };
    Ok(std::env::home_dir().ok_or("`~` needs HOME to be set")?.join(inside))
}

const ZERO: &str = "it must be above zero; write `none` for no limit";

fn is_on(node: &Node) -> bool {
    is_one_of(node, &["on", "true", "yes"])
}

fn is_one_of(node: &Node, words: &[&str]) -> bool {
    text(node).is_ok_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(text)))
}

fn is_not(node: &Node, expected: &str) -> String {
    text(node).map_or_else(|fault| fault, |text| format!("`{}` is not {expected}", one_line(text, 40)))
}
