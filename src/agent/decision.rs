//! The decision that ends an agent's reply, and how it is read.

mod object;
mod salvage;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::Step;
use crate::text;
pub(super) use object::envelope;
use object::{last_object, split_tagged_blocks};
use salvage::{mentions, salvage, salvage_from_string};

/// The last words of every prompt. No decision before them counts, so an echo of the prompt decides nothing.
pub(super) const CLOSING: &str =
    "End your reply with your decision as one JSON object, and write nothing after it.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Direct {
        instruction: String,
    },
    Approve {
        reason: String,
        evidence: Vec<Citation>,
        #[serde(default)]
        notes: Vec<String>,
    },
    Reject {
        objections: Vec<String>,
    },
    Impossible {
        partial: bool,
        reason: String,
    },
    Done(Report),
    Continue(Report),
    Wait {
        pids: Vec<u32>,
    },
    Blocked {
        reason: String,
        options: Vec<String>,
        recommended: Option<String>,
        /// The paths that a worker asks leave to change.
        #[serde(default)]
        may_change: Vec<String>,
    },
    Ask {
        questions: Vec<Question>,
    },
    Propose {
        plan: String,
    },
    Findings {
        findings: Vec<Finding>,
    },
    Exam {
        command: String,
        interface: Option<String>,
    },
    #[serde(rename = "none")]
    NoExam {
        reason: String,
    },
    Uphold {
        objections: Vec<String>,
    },
    Amend {
        command: String,
        reason: String,
    },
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
    /// A command that fails until it is mended.
    #[serde(default)]
    pub verify: Option<String>,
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
    match envelope(reply) {
        Some(envelope) if envelope.is_error => {
            salvage(step, reply).ok_or("the agent reported an error".into())
        }
        Some(envelope) => {
            read_message(step, &envelope.message).or_else(|fault| salvage(step, reply).ok_or(fault))
        }
        None => read_message(step, reply).or_else(|fault| salvage_from_string(step, reply).ok_or(fault)),
    }
}

fn read_message(step: Step, message: &str) -> Result<Decision, String> {
    let (body, tagged) = split_tagged_blocks(message);
    let decision = match mentions(tagged).next() {
        Some(_) => Err("the decision must be the very last thing, and stand outside any tags".to_owned()),
        None => last_object(body).and_then(|(_, object)| read(step, &object)),
    };
    decision.or_else(|fault| salvage(step, message).ok_or(fault))
}

fn allowed(step: Step) -> &'static [&'static str] {
    match step {
        Step::Direct | Step::Review => &["direct", "approve", "blocked"],
        Step::Work => &["done", "continue", "wait", "blocked"],
        Step::Audit => &["approve", "reject", "impossible", "blocked"],
        Step::LookIn => &["continue", "direct", "blocked"],
        Step::Draft => &["ask", "propose", "blocked"],
        Step::FollowUp => &["findings", "blocked"],
        Step::Exam => &["exam", "none", "blocked"],
        Step::ExamReview => &["uphold", "amend", "blocked"],
    }
}

fn read(step: Step, object: &Value) -> Result<Decision, String> {
    let name = keyword(&object["decision"]);
    let needs = |what: &str| format!("the decision `{name}` needs {what}");
    let reason = || prose(&object["reason"]).ok_or_else(|| needs("a \"reason\""));
    let objections = || {
        some(each(&object["objections"], prose))
            .or_else(|| some(each(&object["reason"], prose)))
            .ok_or_else(|| needs("at least one entry in \"objections\""))
    };
    let command =
        || line(&object["command"]).ok_or_else(|| needs("a shell command as a string in \"command\""));
    let decision = match name.as_str() {
        // A worker that gives up in the auditor's words has not claimed anything.
        "impossible" if step == Step::Work => blocked(step, object),
        name if !allowed(step).contains(&name) => {
            return Err(format!("at this step, \"decision\" must be one of: {}", allowed(step).join(", ")));
        }
        "direct" => Decision::Direct {
            instruction: prose(&object["instruction"]).ok_or_else(|| needs("an \"instruction\""))?,
        },
        "approve" => approval(object)?,
        "reject" => Decision::Reject { objections: objections()? },
        "impossible" => Decision::Impossible {
            partial: match keyword(&object["scope"]).as_str() {
                "partial" => true,
                "full" => false,
                _ => return Err(needs("a \"scope\" of \"full\" or \"partial\"")),
            },
            reason: reason()?,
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
        "exam" => Decision::Exam { command: command()?, interface: prose(&object["interface"]) },
        "none" => Decision::NoExam { reason: reason()? },
        "uphold" => Decision::Uphold { objections: objections()? },
        "amend" => Decision::Amend { command: command()?, reason: reason()? },
        _ => blocked(step, object),
    };
    Ok(decision)
}

fn approval(object: &Value) -> Result<Decision, String> {
    if let Some(objections) = prose(&object["objections"]) {
        return Err(format!(
            "an approval cannot carry objections; reject if they hold, and leave them out if not: {}",
            text::one_line(&objections, 2000)
        ));
    }
    Ok(Decision::Approve {
        reason: prose(&object["reason"]).unwrap_or_default(),
        evidence: each(&object["evidence"], citation),
        notes: each(&object["notes"], prose),
    })
}

fn blocked(step: Step, object: &Value) -> Decision {
    let options = each(&object["options"], prose);
    let numbered = number(&object["recommended"]).and_then(|number: usize| options.get(number - 1));
    let recommended = match prose(&object["recommended"]) {
        Some(written) if options.contains(&written) => Some(written),
        written => numbered.cloned().or(written),
    };
    let reason = prose(&object["reason"]).or_else(|| prose(&object["summary"]));
    let reason = reason.unwrap_or_else(|| "no reason was given".into());
    let may_change = if step == Step::Work { each(&object["may_change"], line) } else { Vec::new() };
    Decision::Blocked { reason, options, recommended, may_change }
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
        verify: line(&entry["verify"]).or_else(|| line(&entry["command"])),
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

/// A command or a path, which must be a string as it stands.
fn line(value: &Value) -> Option<String> {
    if value.is_string() { prose(value) } else { None }
}

fn keyword(value: &Value) -> String {
    value.as_str().unwrap_or_default().trim().to_lowercase()
}

/// A whole number from 1, bare or in quotes.
fn number<T: TryFrom<u64>>(value: &Value) -> Option<T> {
    let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
    if number == 0 { None } else { T::try_from(number).ok() }
}

#[cfg(test)]
mod tests;
