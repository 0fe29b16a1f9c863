//! The decision that ends an agent's reply, and how it is read.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::Step;
use crate::text;

const MAX_DEPTH: usize = 32;
/// Parsed, a value takes a hundred times the room of its text.
const MAX_VALUES: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Direct { instruction: String },
    Approve { reason: String, evidence: Vec<Citation> },
    Reject { objections: Vec<String> },
    Impossible { partial: bool, reason: String },
    Done(Report),
    Continue(Report),
    Wait { pids: Vec<u32> },
    Blocked { reason: String, options: Vec<String>, recommended: Option<String> },
    Ask { questions: Vec<Question> },
    Propose { plan: String },
    Findings { findings: Vec<Finding> },
}

/// What an auditor offers as the receipt for one criterion.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub item: usize,
    pub command: String,
    pub quote: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub summary: Option<String>,
    pub tasks_done: Vec<usize>,
    pub tasks_new: Vec<String>,
    pub learnings: Vec<String>,
    pub papercuts: Vec<String>,
    pub unresolved: Vec<String>,
    pub next: Option<String>,
    pub judgments: Vec<Judgment>,
}

/// A worker's choice to mend something now or later. A deferred one always has a follow-up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Judgment {
    pub deferred: bool,
    pub reason: String,
    pub follow_up: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub recommended: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub title: String,
    pub class: Class,
    pub done_when: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Bug,
    Refactor,
    Architectural,
}

/// Reads the JSON object that is the last thing in `reply`. The error is worded for the agent.
pub fn decide(step: Step, reply: &str) -> Result<Decision, String> {
    let ending = ending(reply).ok_or(
        "the reply does not end with a JSON object; the decision must be the very last thing, with no text after it",
    )?;
    last_object(ending).and_then(|object| read(step, &object)).or_else(|fault| match step {
        Step::Work => salvage(ending).ok_or(fault),
        _ => Err(fault),
    })
}

/// The text up to its last closing brace, if only white space and a closing code fence follow that.
pub(super) fn ending(reply: &str) -> Option<&str> {
    let ending = reply.trim_end().trim_end_matches(['`', '~']).trim_end();
    ending.ends_with('}').then_some(ending)
}

/// Walks back once to the matching brace. Trying each opening brace in turn would take quadratic time.
fn last_object(ending: &str) -> Result<Value, String> {
    let bytes = ending.as_bytes();
    let (mut depth, mut values, mut in_string) = (0, 0, false);
    for (index, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if !is_escaped(&bytes[..index]) => in_string = !in_string,
            b'}' | b']' if !in_string => depth += 1,
            b'{' | b'[' if !in_string => (depth, values) = (depth - 1, values + 1),
            b',' if !in_string => values += 1,
            _ => continue,
        }
        if values > MAX_VALUES {
            return Err(format!("the decision has more than the limit of {MAX_VALUES} values"));
        }
        if depth > MAX_DEPTH {
            return Err(format!("the decision nests deeper than the limit of {MAX_DEPTH} levels"));
        }
        if depth == 0 {
            let (before, object) = ending.split_at(index);
            if is_inside_json(before) {
                break;
            }
            return serde_json::from_str(object)
                .map_err(|fault| format!("the decision is not valid JSON: {fault}"));
        }
    }
    Err("the decision is not valid JSON: its braces or quotes do not pair up".into())
}

fn is_escaped(before: &[u8]) -> bool {
    before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

/// A reply that was cut off can end on a value inside a larger object, which is not its decision.
fn is_inside_json(before: &str) -> bool {
    let before = before.trim_end();
    let without = |separator: char| before.strip_suffix(separator).map(str::trim_end);
    let key = without(':').and_then(|rest| rest.strip_suffix('"')?.rsplit_once('"'));
    let follows_key = key.is_some_and(|(rest, _)| rest.trim_end().ends_with(['{', ',']));
    follows_key || before.ends_with('[') || without(',').is_some_and(|rest| rest.ends_with('}'))
}

/// A worker's unreadable decision counts as `done`, so a slip in the JSON must not hide that it said otherwise.
fn salvage(ending: &str) -> Option<Decision> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^decision["']?\s*:\s*["']([A-Za-z]+)["']"#).expect("the pattern is valid")
    });
    let (start, name) = ending.rmatch_indices("decision").find_map(|(start, _)| {
        Some((start, NAME.captures(&ending[start..])?.get(1)?.as_str().to_lowercase()))
    })?;
    // A whole object with another after it is no slip but an earlier decision, which never counts.
    let from_brace = &ending[ending[..start].rfind('{')?..];
    let mut values = serde_json::Deserializer::from_str(from_brace).into_iter::<IgnoredAny>();
    if matches!(values.next(), Some(Ok(_))) && from_brace[values.byte_offset()..].contains('{') {
        return None;
    }
    match name.as_str() {
        "continue" | "wait" => Some(Decision::Continue(Report::default())),
        "blocked" | "impossible" => Some(Decision::Blocked {
            reason: format!(
                "the worker's reason is not valid JSON: {}",
                text::one_line(&ending[start..], 600)
            ),
            options: Vec::new(),
            recommended: None,
        }),
        _ => None,
    }
}

fn allowed(step: Step) -> &'static [&'static str] {
    match step {
        Step::Direct | Step::Review => &["direct", "approve", "blocked"],
        Step::Work => &["done", "continue", "wait", "blocked"],
        Step::Audit => &["approve", "reject", "impossible", "blocked"],
        Step::LookIn => &["continue", "direct", "blocked"],
        Step::Draft => &["ask", "propose", "blocked"],
        Step::FollowUp => &["findings", "blocked"],
    }
}

fn read(step: Step, object: &Value) -> Result<Decision, String> {
    let name = keyword(&object["decision"]);
    let needs = |what: &str| format!("the decision `{name}` needs {what}");
    let decision = match name.as_str() {
        // A worker that gives up in the auditor's words has not claimed anything.
        "impossible" if step == Step::Work => blocked(object),
        name if !allowed(step).contains(&name) => {
            return Err(format!("at this step, \"decision\" must be one of: {}", allowed(step).join(", ")));
        }
        "direct" => Decision::Direct {
            instruction: prose(&object["instruction"]).ok_or_else(|| needs("an \"instruction\""))?,
        },
        "approve" => Decision::Approve {
            reason: prose(&object["reason"]).unwrap_or_default(),
            evidence: each(&object["evidence"], citation),
        },
        "reject" => Decision::Reject {
            objections: some(each(&object["objections"], prose))
                .ok_or_else(|| needs("at least one entry in \"objections\""))?,
        },
        "impossible" => Decision::Impossible {
            partial: match keyword(&object["scope"]).as_str() {
                "partial" => true,
                "full" => false,
                _ => return Err(needs("a \"scope\" of \"full\" or \"partial\"")),
            },
            reason: prose(&object["reason"]).ok_or_else(|| needs("a \"reason\""))?,
        },
        "done" => Decision::Done(report(object)),
        "continue" => Decision::Continue(report(object)),
        "wait" => match some(each(&object["pids"], number)) {
            Some(pids) => Decision::Wait { pids },
            None => Decision::Continue(report(object)),
        },
        "ask" => Decision::Ask {
            questions: some(each(&object["questions"], question))
                .ok_or_else(|| needs("at least one entry with a \"text\" in \"questions\""))?,
        },
        "propose" => Decision::Propose {
            plan: prose(&object["plan"]).ok_or_else(|| needs("the Markdown as a string in \"plan\""))?,
        },
        "findings" => Decision::Findings {
            findings: (entries(&object["findings"]).iter().map(finding).collect::<Option<_>>())
                .ok_or_else(|| needs("a \"title\" in each entry of \"findings\""))?,
        },
        _ => blocked(object),
    };
    Ok(decision)
}

fn blocked(object: &Value) -> Decision {
    let options = each(&object["options"], prose);
    let numbered = number(&object["recommended"]).and_then(|number: usize| options.get(number - 1));
    let recommended = match prose(&object["recommended"]) {
        Some(written) if options.contains(&written) => Some(written),
        written => numbered.cloned().or(written),
    };
    let reason = prose(&object["reason"]).or_else(|| prose(&object["summary"]));
    Decision::Blocked { reason: reason.unwrap_or_else(|| "no reason was given".into()), options, recommended }
}

fn report(object: &Value) -> Report {
    Report {
        summary: prose(&object["summary"]),
        tasks_done: each(&object["tasks_done"], number),
        tasks_new: each(&object["tasks_new"], prose),
        learnings: each(&object["learnings"], prose),
        papercuts: each(&object["papercuts"], prose),
        unresolved: each(&object["unresolved"], prose),
        next: prose(&object["next"]),
        judgments: each(&object["judgments"], judgment),
    }
}

fn judgment(entry: &Value) -> Option<Judgment> {
    let deferred = keyword(&entry["choice"]) == "deferred";
    let follow_up = prose(&entry["follow_up"]);
    let reason = prose(&entry["reason"]).or_else(|| follow_up.clone())?;
    // Deferred work must reach Future work, so the reason stands in for a missing follow-up.
    Some(Judgment { deferred, follow_up: follow_up.or_else(|| deferred.then(|| reason.clone())), reason })
}

/// A citation that lacks a part is kept or dropped so that it shows up as a gap, which the auditor is told.
fn citation(entry: &Value) -> Option<Citation> {
    Some(Citation {
        item: number(&entry["item"])?,
        command: prose(&entry["command"]).unwrap_or_default(),
        quote: prose(&entry["quote"]).unwrap_or_default(),
    })
}

fn question(entry: &Value) -> Option<Question> {
    Some(Question {
        text: prose(if entry.is_object() { &entry["text"] } else { entry })?,
        recommended: prose(&entry["recommended"]).unwrap_or_default(),
    })
}

fn finding(entry: &Value) -> Option<Finding> {
    Some(Finding {
        title: prose(if entry.is_object() { &entry["title"] } else { entry })?,
        class: match keyword(&entry["class"]).as_str() {
            "bug" => Class::Bug,
            "refactor" => Class::Refactor,
            // The one class that is never queued without a person.
            _ => Class::Architectural,
        },
        done_when: each(&entry["done_when"], prose),
    })
}

/// A list's entries. A lone value is a list of one.
fn entries(value: &Value) -> &[Value] {
    match value {
        Value::Array(entries) => entries,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}

fn each<T>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Vec<T> {
    entries(value).iter().filter_map(read).collect()
}

fn some<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

/// The words in a value of any shape, if it has any.
fn prose(value: &Value) -> Option<String> {
    let words = match value {
        Value::Null | Value::Bool(_) => return None,
        Value::String(words) => words.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        Value::Array(_) => each(value, prose).join("\n"),
        Value::Object(fields) => (fields.iter())
            .filter_map(|(key, value)| Some(format!("{key}: {}", prose(value)?)))
            .collect::<Vec<_>>()
            .join("; "),
    };
    (!words.is_empty()).then_some(words)
}

fn keyword(value: &Value) -> String {
    value.as_str().unwrap_or_default().trim().to_lowercase()
}

/// A whole number from 1, bare or in quotes.
fn number<T: TryFrom<u64>>(value: &Value) -> Option<T> {
    let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
    T::try_from(number).ok().filter(|_| number > 0)
}

#[cfg(test)]
mod tests;
