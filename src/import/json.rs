//! JSON and JSON Lines, within limits.

use std::borrow::Cow;

use serde_json::{Deserializer, Value};

use super::structured::EXPECTED;
use crate::error::{Error, Result};
use crate::yaml::Node;

/// Parsed, a value takes a hundred times the room of its text.
const MAX_VALUES: usize = 1_000_000;

/// A checklist may start with a bracket too, but not with one before a brace.
pub fn is_json(text: &str) -> bool {
    let inner = text.trim().strip_prefix('[').map(str::trim_start);
    text.trim_start().starts_with('{')
        || inner.is_some_and(|inner| inner == "]" || inner.starts_with(['{', '"']) || inner.starts_with("[["))
}

/// Without the fence in which a chat gives JSON. Lines keep their numbers.
pub fn unfenced(text: &str) -> Cow<'_, str> {
    let is_fenced = text.trim_start().starts_with("```json") && text.matches("\n```").count() == 1;
    match text.trim_end().strip_suffix("```") {
        Some(opened) if is_fenced => opened.replacen("```json", "", 1).into(),
        _ => text.into(),
    }
}

/// Several values in a row, as in JSON Lines or the pages of an API, are one list.
pub fn tree(name: &str, text: &str) -> Result<Node> {
    check_values(name, text)?;
    let values: Result<Vec<Value>, _> = Deserializer::from_str(text).into_iter().collect();
    let mut nodes: Vec<Node> = values.map_err(|error| invalid(name, &error))?.into_iter().map(node).collect();
    if nodes.len() == 1 {
        return Ok(nodes.remove(0));
    }
    let members =
        nodes.into_iter().flat_map(|node| if let Node::List(page) = node { page } else { vec![node] });
    Ok(Node::List(members.collect()))
}

pub fn parse(name: &str, text: &str) -> Result<Value> {
    check_values(name, text)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| invalid(name, &error))
}

fn node(value: Value) -> Node {
    match value {
        Value::Null => Node::Null,
        Value::String(text) => Node::Text(text),
        Value::Bool(_) | Value::Number(_) => Node::Text(value.to_string()),
        Value::Array(values) => Node::List(values.into_iter().map(node).collect()),
        Value::Object(fields) => {
            Node::Map(fields.into_iter().map(|(key, value)| (key, node(value))).collect())
        }
    }
}

fn invalid(name: &str, error: &serde_json::Error) -> Error {
    if error.to_string().starts_with("recursion limit") {
        Error::usage(format!("{name} nests deeper than the limit of 128 levels")).hint(EXPECTED)
    } else {
        Error::usage(format!("{name} is not valid JSON: {error}")).hint("mend it there, and import again")
    }
}

fn check_values(name: &str, text: &str) -> Result<()> {
    if count_values(text) > MAX_VALUES {
        let message = format!("{name} has more than the limit of {MAX_VALUES} JSON values");
        return Err(Error::usage(message).hint("import it in parts"));
    }
    Ok(())
}

/// Each value but the outermost follows a comma, or is the first in its list or object.
fn count_values(text: &str) -> usize {
    let (mut count, mut in_string, mut bytes) = (0, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b',' | b'{' | b'[' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// A scalar as text. Anything else is empty.
pub fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => String::new(),
    }
}
