//! The plan's front matter.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lines::{Line, filled};
use super::problem::{Fault, Problems, closest};
use super::syntax::goal_line;
use super::{Problem, Severity, globs};
use crate::text::one_line;
use crate::yaml;

const KEYS: [&str; 6] = ["checks", "protect", "setup", "share", "retire", "checkout"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub checks: Vec<String>,
    pub protect: Vec<String>,
    pub setup: Vec<String>,
    pub share: Vec<String>,
    pub retire: Vec<String>,
    pub in_worktree: bool,
}

pub(super) struct FrontMatter<'a> {
    opener: Line<'a>,
    pub lines: Vec<Line<'a>>,
    /// Between the two rules.
    pub yaml: Range<usize>,
    pub end: usize,
}

/// Where the Markdown starts, after any front matter.
pub fn body_start(text: &str) -> usize {
    front_matter(text).map_or(0, |front| front.end)
}

pub(super) fn front_matter(text: &str) -> Option<FrontMatter<'_>> {
    let mut rest = filled(text, 0);
    let opener = rest.next().filter(|line| line.body() == "---")?;
    let mut lines = Vec::new();
    // A rule at the top and another below the goals enclose no front matter.
    for line in rest.take_while(|line| goal_line(line.body()).is_none_or(|goal| goal.mark.is_none())) {
        if matches!(line.source.trim_end(), "---" | "...") {
            return Some(FrontMatter { opener, lines, yaml: opener.end()..line.start, end: line.end() });
        }
        lines.push(line);
    }
    None
}

/// Reports terms that stand after a rule in the text, where they would be silently without force.
pub(super) fn misplaced(rule: &Line, next: &Line, is_first: bool, problems: &mut Problems) {
    if rule.body() == "---"
        && next.parts().any(|line| key_of(&line).is_some_and(|key| KEYS.contains(&&key[..])))
    {
        match is_first {
            true => problems.error(rule, "the front matter is not closed", "end it with a line of `---`"),
            false => problems.error(
                rule,
                "this front matter is not read",
                "move it to the very top, above any title",
            ),
        }
    }
}

impl FrontMatter<'_> {
    pub fn read(&self, text: &str, problems: &mut Problems) -> Terms {
        let mut terms = Terms::default();
        match yaml::parse::<Value>(&text[self.yaml.clone()]) {
            Ok(Value::Null) => {}
            Ok(Value::Object(map)) => {
                let keyed = self.lines.iter().rev().filter_map(|line| Some((key_of(line)?, line)));
                let lines: HashMap<String, &Line> = keyed.collect();
                for (key, value) in map {
                    let name = key.to_lowercase();
                    let line = lines.get(&name).copied().unwrap_or(&self.opener);
                    if !KEYS.contains(&&name[..]) {
                        let mend = closest(&name, KEYS)
                            .map_or(format!("the keys are {}", KEYS.join(", ")), |meant| {
                                format!("write `{meant}`")
                            });
                        problems.warn(
                            line,
                            format!("the front matter's key `{}` is ignored", one_line(&key, 40)),
                            mend,
                        );
                    } else if let Err((message, mend)) = terms.set(&name, value) {
                        problems.error(line, message, mend);
                    }
                }
            }
            Ok(_) => problems.error(
                &self.opener,
                "the front matter is not a map",
                "write lines such as `checks: [make test]`",
            ),
            Err(fault) => {
                let number = self.opener.number + fault.line;
                let line = self.lines.iter().rfind(|line| line.number <= number).unwrap_or(&self.opener);
                let message = format!("the front matter is not valid YAML: {}", fault.message);
                let mend = "put quotes around a value that starts with `*` or holds `: `, ` #` or brackets";
                let problem = Problem::at(line, Severity::Error, message, mend.into());
                let column = if line.number == number { fault.column.max(1) } else { problem.column };
                problems.push(Problem { column, ..problem });
            }
        }
        terms
    }
}

impl Terms {
    fn set(&mut self, key: &str, value: Value) -> Result<(), Fault> {
        let values = match value {
            Value::Array(values) => values,
            value => vec![value],
        };
        for value in values {
            let text = match value {
                Value::Null => continue,
                Value::String(text) => text.trim().to_owned(),
                // `true` is a command, and `2024` a folder.
                Value::Bool(_) | Value::Number(_) => value.to_string(),
                _ => {
                    let message = format!("`{key}` takes one value or a list of values");
                    return Err((
                        message,
                        "put quotes around a value that holds `: ` or starts with a bracket",
                    ));
                }
            };
            match key {
                _ if text.is_empty() => {}
                "checks" => self.checks.push(text),
                "setup" => self.setup.push(text),
                "retire" => self.retire.extend(globs::split(&text)),
                "checkout" => self.in_worktree = in_worktree(&text)?,
                "protect" => {
                    globs::check(&text).map_err(|message| (message, globs::MEND))?;
                    self.protect.push(text);
                }
                _ => {
                    check_share(&text)?;
                    self.share.push(text);
                }
            }
        }
        Ok(())
    }
}

/// Whether a `checkout` value chooses the worktree.
pub(super) fn in_worktree(value: &str) -> Result<bool, Fault> {
    match &value.to_lowercase()[..] {
        "worktree" => Ok(true),
        "review" => Ok(false),
        _ => Err((
            format!("`{}` is not a checkout", one_line(value, 40)),
            "write `worktree`, or delete the line",
        )),
    }
}

pub(super) fn flow_list(values: &[String]) -> String {
    format!("[{}]", values.iter().map(|value| quoted(value)).collect::<Vec<_>>().join(", "))
}

/// The value as a YAML scalar, in quotes unless it is plainly safe without.
pub(super) fn quoted(value: &str) -> String {
    let is_plain = value.starts_with(|first: char| first.is_ascii_lowercase())
        && value.contains(' ')
        && !value.ends_with(' ')
        && value.chars().all(|letter| letter.is_ascii_alphanumeric() || " ./-_=".contains(letter));
    if is_plain { value.to_owned() } else { yaml::quoted(value) }
}

/// The YAML key that the line sets, in lower case.
pub(super) fn key_of(line: &Line) -> Option<String> {
    Some(line.body().split_once(':')?.0.trim().trim_matches(['"', '\'']).to_lowercase())
}

fn check_share(path: &str) -> Result<(), Fault> {
    let shown = one_line(path, 60);
    if path.starts_with(['/', '~']) || path.split('/').any(|part| part == "..") {
        return Err((
            format!("`share` names `{shown}`, outside the repository"),
            "write a path from its root",
        ));
    }
    if path.split('/').any(|part| matches!(part, "node_modules" | ".venv" | "venv")) {
        let message = format!(
            "`{shown}` cannot be shared: a check could empty it, or test the worktree's code through it"
        );
        return Err((message, "install dependencies with `setup`"));
    }
    Ok(())
}
