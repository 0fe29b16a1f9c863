//! `prd.json`, and the issues that `gh issue list --json` prints.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::detail::{self, Holder};
use super::found::check_count;
use super::{Import, markdown, row};
use crate::error::{Error, Result};
use crate::plan::NewGoal;

/// Parsed, a value takes a hundred times the room of its text.
const MAX_VALUES: usize = 1_000_000;
const EXPECTED: &str =
    "give a `prd.json` with `userStories`, or the output of `gh issue list --json number,title,body,url`";

/// A checklist may start with a bracket too, but not with one before a brace.
pub fn is_json(name: &str, text: &str) -> bool {
    let inner = text.trim().strip_prefix('[').map(str::trim_start);
    name.to_lowercase().ends_with(".json")
        || text.trim_start().starts_with('{')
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

pub fn read(name: &str, text: &str) -> Result<Import> {
    let records: Vec<&RawValue> = match parse(name, text)? {
        Value::Array(_) => serde_json::from_str(text).ok(),
        _ => serde_json::from_str::<HashMap<String, &RawValue>>(text).ok().and_then(|map| {
            let list =
                ["userStories", "user_stories", "stories", "tasks"].iter().find_map(|key| map.get(*key))?;
            serde_json::from_str(list.get()).ok()
        }),
    }
    .ok_or_else(|| Error::usage(format!("{name} holds no list of stories or issues")).hint(EXPECTED))?;
    check_count(name, records.len())?;

    let (mut line, mut counted) = (1, 0);
    let mut values = Vec::with_capacity(records.len());
    for record in records {
        let start = record.get().as_ptr() as usize - text.as_ptr() as usize;
        line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
        values.push((parse(name, record.get())?, line));
    }
    // Stories are worked in the order of their priority, lowest number first.
    let priority = |story: &Value| string(&story["priority"]).parse().unwrap_or(f64::INFINITY);
    values.sort_by(|(one, _), (other, _)| priority(one).total_cmp(&priority(other)));
    let mut import = Import::default();
    for (value, line) in values {
        let is_closed =
            |key| matches!(&string(&value[key]).to_lowercase()[..], "closed" | "done" | "completed" | "true");
        let goal = if value.get("number").is_some() || value.get("body").is_some() {
            issue(name, &value)?
        } else {
            story(&value)
        };
        import.push(goal, ["passes", "state", "status"].into_iter().any(is_closed), line);
    }
    Ok(import)
}

pub fn parse(name: &str, text: &str) -> Result<Value> {
    if count_values(text) > MAX_VALUES {
        let message = format!("{name} has more than the limit of {MAX_VALUES} JSON values");
        return Err(Error::usage(message).hint("import it in parts"));
    }
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            Error::usage(format!("{name} nests deeper than the limit of 128 levels")).hint(EXPECTED)
        } else {
            Error::usage(format!("{name} is not valid JSON: {error}")).hint("mend it there, and import again")
        }
    })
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

fn issue(name: &str, issue: &Value) -> Result<NewGoal> {
    let mut goal = NewGoal { title: string(&issue["title"]), ..NewGoal::default() };
    let (url, body) = (string(&issue["url"]), string(&issue["body"]));
    goal.fields.extend((!url.is_empty()).then(|| ("source".to_owned(), url)));
    markdown::check_limits(&format!("{name}, issue {}", string(&issue["number"])), &body)?;
    detail::add(&mut goal, &row::rows(&body, 0), Holder::Issue);
    Ok(goal)
}

/// A scalar as text, or the scalars within a list or an object.
fn words(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Array(values) => values.iter().map(words).collect(),
        Value::Object(fields) => fields.values().filter(|value| !value.is_boolean()).map(words).collect(),
        scalar => return string(scalar),
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

fn story(story: &Value) -> NewGoal {
    const CRITERIA: [&str; 3] = ["acceptanceCriteria", "acceptance_criteria", "steps"];
    const READ: [&str; 8] = ["id", "title", "description", "notes", "priority", "passes", "state", "status"];
    let mut texts = [story, &story["title"], &story["description"]]
        .map(string)
        .into_iter()
        .filter(|text| !text.is_empty());
    let title = texts.next().unwrap_or_default();
    let fields = story.as_object().into_iter().flatten();
    let others = fields
        .filter(|(key, _)| !CRITERIA.contains(&&key[..]) && !READ.contains(&&key[..]))
        .filter_map(|(key, value)| {
            Some(words(value)).filter(|words| !words.is_empty()).map(|words| format!("{key}: {words}"))
        });
    let context =
        [string(&story["id"])].into_iter().chain(texts).chain([words(&story["notes"])]).chain(others);
    let criteria = CRITERIA.iter().flat_map(|key| match &story[key] {
        Value::Array(criteria) => criteria.iter().map(words).collect(),
        criterion => vec![words(criterion)],
    });
    NewGoal {
        title,
        done_when: criteria.filter(|text| !text.is_empty()).collect(),
        context: context.filter(|text| !text.is_empty()).collect(),
        ..NewGoal::default()
    }
}
