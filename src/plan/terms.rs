//! The plan's front matter.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lines::{Line, filled};
use super::problem::{Fault, Problems, closest};
use super::syntax::goal_line;
use super::{Problem, Severity, commands, globs};
use crate::text::one_line;
use crate::yaml::{self, Node};

/// Finding a command in the source costs a reading of the whole front matter.
const MAX_COMMANDS: usize = 200;

const KEYS: [(&str, Key); 7] = [
    ("checks", Key::Checks),
    ("protect", Key::Protect),
    ("setup", Key::Setup),
    ("share", Key::Share),
    ("keep", Key::Keep),
    ("retire", Key::Retire),
    ("checkout", Key::Checkout),
];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub checks: Vec<String>,
    pub protect: Vec<String>,
    pub setup: Vec<String>,
    pub share: Vec<String>,
    pub retire: Vec<String>,
    pub in_worktree: bool,
    /// Globs that stay warm in the review checkout. Left out when empty, so that older digests of the terms hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
}

#[derive(Clone, Copy)]
enum Key {
    Checks,
    Protect,
    Setup,
    Share,
    Keep,
    Retire,
    Checkout,
}

impl Terms {
    /// These terms, with the project's defaults for the keys that they leave empty.
    pub fn with_defaults(mut self, defaults: &Self) -> Self {
        let keys = [
            (&mut self.setup, &defaults.setup),
            (&mut self.checks, &defaults.checks),
            (&mut self.share, &defaults.share),
            (&mut self.keep, &defaults.keep),
        ];
        for (own, default) in keys.into_iter().filter(|(own, _)| own.is_empty()) {
            own.clone_from(default);
        }
        self
    }

    /// Holds a key of another YAML file to the rules of the front matter.
    pub fn check_key(name: &str, node: &Node, source: &str) -> Result<(), Fault> {
        Key::of(name).map_or(Ok(()), |key| Self::default().set(key, name, node, source))
    }

    pub fn retires(&self, id: &str) -> bool {
        self.retire.iter().any(|retired| retired == id)
    }
}

pub(super) struct FrontMatter<'a> {
    opener: Line<'a>,
    pub lines: Vec<Line<'a>>,
    /// Between the two rules.
    pub yaml: Range<usize>,
    pub end: usize,
}

pub(super) fn key_names() -> impl Iterator<Item = &'static str> {
    KEYS.into_iter().map(|(name, _)| name)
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
        && next.parts().any(|line| key_of(&line).is_some_and(|key| Key::of(&key).is_some()))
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
        let source = &text[self.yaml.clone()];
        let keyed = self.lines.iter().rev().filter_map(|line| Some((key_of(line)?, line)));
        let lines: HashMap<String, &Line> = keyed.collect();
        let mut terms = Terms::default();
        for (written, node) in self.entries(source, problems) {
            let name = written.to_lowercase();
            let line = lines.get(&name).copied().unwrap_or(&self.opener);
            let Some(key) = Key::of(&name) else {
                let names = KEYS.map(|(name, _)| name);
                let mend = match closest(&name, names) {
                    Some(meant) => format!("write `{meant}`"),
                    None => format!("the keys are {}", names.join(", ")),
                };
                problems.warn(
                    line,
                    format!("the front matter's key `{}` is ignored", one_line(&written, 40)),
                    mend,
                );
                continue;
            };
            if let Err((message, mend)) = terms.set(key, &written, &node, source) {
                problems.error(line, message, mend);
            }
        }
        self.report_cut_paths(&terms, problems);
        terms
    }

    fn entries(&self, source: &str, problems: &mut Problems) -> Vec<(String, Node)> {
        match yaml::tree(source) {
            Ok(Node::Map(entries)) => return entries,
            Ok(Node::Null) => {}
            Ok(Node::Text(_) | Node::List(_)) => problems.error(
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
        Vec::new()
    }

    /// YAML reads `notes/issue #12.md` as `notes/issue` and a comment.
    fn report_cut_paths(&self, terms: &Terms, problems: &mut Problems) {
        let lists = [&terms.protect, &terms.share, &terms.keep];
        let paths: HashSet<&str> = lists.into_iter().flatten().map(String::as_str).collect();
        for line in &self.lines {
            let Some((before, comment)) = line.body().split_once(" #") else { continue };
            let Some((_, path)) = before.split_once(' ') else { continue };
            if paths.contains(path.trim_start()) && comment.starts_with(char::is_alphanumeric) {
                let message = format!("YAML ends the path `{}` at its ` #`", one_line(path, 60));
                problems.error(line, message, "put the path in quotes, or a space after a comment's `#`");
            }
        }
    }
}

impl Key {
    fn of(name: &str) -> Option<Self> {
        KEYS.into_iter().find(|(known, _)| *known == name).map(|(_, key)| key)
    }
}

impl Terms {
    /// `written` is the key as `source` spells it.
    fn set(&mut self, key: Key, written: &str, node: &Node, source: &str) -> Result<(), Fault> {
        let items = if let Node::List(items) = node { &items[..] } else { std::slice::from_ref(node) };
        for (at, item) in items.iter().enumerate() {
            let text = match item {
                Node::Text(text) if !text.trim().is_empty() => text.trim().to_owned(),
                Node::Text(_) | Node::Null => continue,
                Node::List(_) | Node::Map(_) => {
                    let message = format!("`{written}` takes one value or a list of values");
                    return Err((
                        message,
                        "put quotes around a value that holds `: ` or starts with a bracket",
                    ));
                }
            };
            let command = || {
                if at >= MAX_COMMANDS {
                    let message = format!("`{written}` has more than the limit of {MAX_COMMANDS} commands");
                    return Err((message, "gather some in a script"));
                }
                commands::check(&text)?;
                if let Some(source) = yaml::source_from(source, &[written.to_owned(), at.to_string()]) {
                    commands::check_yaml(&text, source)?;
                }
                Ok(text.clone())
            };
            match key {
                Key::Checks => self.checks.push(command()?),
                Key::Setup => self.setup.push(command()?),
                Key::Retire => self.retire.extend(globs::split(&text)),
                Key::Checkout => self.in_worktree = in_worktree(&text)?,
                Key::Protect => {
                    globs::check(&text)?;
                    self.protect.push(text);
                }
                Key::Share => {
                    check_inside("share", &text)?;
                    check_share(&text)?;
                    self.share.push(text);
                }
                Key::Keep => {
                    check_inside("keep", &text)?;
                    globs::check(&text)?;
                    self.keep.push(text);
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

fn check_inside(key: &str, path: &str) -> Result<(), Fault> {
    if path.starts_with(['/', '~']) || path.split('/').any(|part| part == "..") {
        let message = format!("`{key}` names `{}`, outside the repository", one_line(path, 60));
        return Err((message, "write a path from its root"));
    }
    commands::check_visible(path)
}

fn check_share(path: &str) -> Result<(), Fault> {
    if path.split('/').any(|part| matches!(part, "node_modules" | ".venv" | "venv")) {
        let message = format!(
            "`{}` cannot be shared: a check could empty it, or test the worktree's code through it",
            one_line(path, 60)
        );
        return Err((message, "install dependencies with `setup`"));
    }
    Ok(())
}
