//! Changes one key in a settings file's text, rewriting as few lines as it can.

use std::ops::Range;

use super::Source;
use super::load::check;
use super::names::{require_known, spelling};
use super::setting::tree;
use crate::error::{Error, Result};
use crate::yaml::{self, Node};

/// `value` is YAML if it opens with a bracket or is in quotes, and is otherwise taken as it stands.
/// The result is valid by itself; what depends on the other file shows only in [`Settings::load`](super::Settings::load).
pub fn set(text: &str, key: &str, value: &str) -> Result<String> {
    let value = value.trim();
    let node = match (value.chars().next(), yaml::tree(value)) {
        (None, _) | (_, Ok(Node::Null)) => return unset(text, key),
        (Some('[' | '{' | '"' | '\''), Ok(node)) => node,
        (Some('[' | '{'), Err(fault)) => {
            let error = Error::usage(format!("the value is not valid YAML: {}", fault.message));
            return Err(error.hint("close its brackets, or put quotes around it"));
        }
        _ => Node::Text(value.into()),
    };
    require_known(key)?;
    let text = edit(text, key, Some(node))?;
    check(&Source { name: String::new(), text: text.clone() })?;
    Ok(text)
}

/// Also takes a key that is in the file but unknown, which is how to mend such a file.
pub fn unset(text: &str, key: &str) -> Result<String> {
    let edited = edit(text, key, None)?;
    if edited == text {
        require_known(key)?;
    }
    Ok(edited)
}

fn edit(text: &str, key: &str, value: Option<Node>) -> Result<String> {
    let before = match tree(&Source { name: "settings".into(), text: text.into() })? {
        Node::Null => Node::Map(Vec::new()),
        map @ Node::Map(_) => map,
        Node::Text(_) | Node::List(_) => {
            return Err(
                Error::usage("the settings file does not hold keys and values").hint("mend it by hand")
            );
        }
    };
    let mut path: Vec<String> = Vec::new();
    for step in spelling(key).split('.') {
        let written = entries(find(&before, &path)).iter().find(|(key, _)| spelling(key) == step);
        path.push(written.map_or(step, |(key, _)| key).to_owned());
    }
    if find(&before, &path) == value.as_ref() {
        return Ok(text.into());
    }
    let after = changed(Some(&before), &path, value).unwrap_or(Node::Map(Vec::new()));

    let (bom, body) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let file = File { lines: body.lines().collect(), text, before: &before };
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let join = |lines: Vec<String>| lines.iter().fold(bom.to_owned(), |text, line| text + line + ending);
    // Flow maps and aliases defeat a narrow splice, so each wider one is tried until the text reads back right.
    let splices = (1..=path.len()).rev().filter_map(|length| file.splice(&path[..length], &after));
    let whole = entries(Some(&after)).iter().flat_map(|(key, value)| block(0, key, value)).collect();
    let found =
        splices.chain([whole]).map(join).find(|text| yaml::tree(text).is_ok_and(|read| read == after));
    found.ok_or_else(|| {
        Error::usage("this value cannot be written as YAML").hint("leave out control characters")
    })
}

fn entries(node: Option<&Node>) -> &[(String, Node)] {
    if let Some(Node::Map(entries)) = node { entries } else { &[] }
}

fn find<'a>(node: &'a Node, path: &[String]) -> Option<&'a Node> {
    path.iter().try_fold(node, |node, step| {
        entries(Some(node)).iter().find(|(key, _)| key == step).map(|(_, value)| value)
    })
}

/// `node` with `value` at `path`. A map that loses its last key goes too.
fn changed(node: Option<&Node>, path: &[String], value: Option<Node>) -> Option<Node> {
    let Some((step, rest)) = path.split_first() else { return value };
    let mut entries = entries(node).to_vec();
    let position = entries.iter().position(|(key, _)| key == step);
    let old = position.map(|position| entries.remove(position).1);
    if let Some(new) = changed(old.as_ref(), rest, value) {
        entries.insert(position.unwrap_or(entries.len()), (step.clone(), new));
    }
    (!entries.is_empty()).then_some(Node::Map(entries))
}

struct File<'a> {
    text: &'a str,
    lines: Vec<&'a str>,
    before: &'a Node,
}

impl File<'_> {
    /// The lines with the entry at `path` added, replaced or removed to agree with `after`.
    fn splice(&self, path: &[String], after: &Node) -> Option<Vec<String>> {
        let (key, parent) = path.split_last()?;
        let (range, new) = match (find(self.before, path), find(after, path)) {
            (Some(_), None) => (self.entry(path)?.1, Vec::new()),
            (Some(old), Some(value)) => {
                let (indent, range) = self.entry(path)?;
                let is_inline = range.len() == 1 && !entries(Some(old)).is_empty();
                let mut new =
                    if is_inline { vec![line(indent, key, value)] } else { block(indent, key, value) };
                new[0] += self.comment(range.start);
                (range, new)
            }
            (None, Some(value)) => match entries(find(self.before, parent)).last() {
                Some((last, _)) => {
                    let (indent, range) = self.entry(&[parent, std::slice::from_ref(last)].concat())?;
                    (range.end..range.end, block(indent, key, value))
                }
                None if parent.is_empty() => (self.lines.len()..self.lines.len(), block(0, key, value)),
                None => return None,
            },
            (None, None) => return None,
        };
        let mut lines = Vec::from_iter(self.lines.iter().map(|&line| line.to_owned()));
        // Comments that stood on lines of their own inside the entry stay.
        let comments =
            self.lines[range.clone()].iter().filter(|line| is_comment(line)).map(|&line| line.to_owned());
        lines.splice(range, new.into_iter().chain(comments));
        Some(lines)
    }

    /// The indent and the lines of an entry whose key opens its line.
    fn entry(&self, path: &[String]) -> Option<(usize, Range<usize>)> {
        let (line, column) = yaml::locate(self.text, path)?;
        let (start, indent) = (line - 1, column - 1);
        let depth = |line: &str| line.len() - line.trim_start().len();
        if depth(self.lines.get(start)?) != indent {
            return None;
        }
        // A list's dashes and a closing bracket may stand at their key's indent.
        let continues = |line: &str| {
            depth(line) > indent
                || depth(line) == indent
                    && ["- ", "]", "}"].iter().any(|sign| line[indent..].starts_with(sign))
        };
        let filled = self
            .lines
            .iter()
            .enumerate()
            .skip(line)
            .filter(|(_, line)| !line.trim().is_empty() && !is_comment(line));
        let last = filled.take_while(|(_, line)| continues(line)).last().map_or(start, |(last, _)| last);
        Some((indent, start..last + 1))
    }

    /// The comment that ends a line, with the space before it: the first `#` from which nothing counts.
    fn comment(&self, row: usize) -> &str {
        let line = self.lines[row];
        let is_idle_from = |&cut: &usize| {
            let lines = [&self.lines[..row], &[&line[..cut]], &self.lines[row + 1..], &[""]].concat();
            yaml::tree(&lines.join("\n")).is_ok_and(|read| read == *self.before)
        };
        let cut = line.match_indices(" #").map(|(cut, _)| cut).take(8).find(is_idle_from);
        cut.map_or("", |cut| &line[line[..cut].trim_end().len()..])
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn block(indent: usize, key: &str, value: &Node) -> Vec<String> {
    match entries(Some(value)) {
        [] => vec![line(indent, key, value)],
        inner => {
            let inner = inner.iter().flat_map(|(key, value)| block(indent + 2, key, value));
            std::iter::once(format!("{:indent$}{}:", "", scalar(key))).chain(inner).collect()
        }
    }
}

fn line(indent: usize, key: &str, value: &Node) -> String {
    format!("{:indent$}{}: {}", "", scalar(key), flow(value))
}

fn flow(node: &Node) -> String {
    match node {
        Node::Null => "null".into(),
        Node::Text(text) => scalar(text),
        Node::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Node::Map(entries) => {
            format!(
                "{{ {} }}",
                Vec::from_iter(entries.iter().map(|(key, value)| line(0, key, value))).join(", ")
            )
        }
    }
}

/// Plain if it reads back the same both in and outside brackets; else in JSON's quotes, which YAML shares.
fn scalar(text: &str) -> String {
    let node = Node::Text(text.into());
    let both = Node::List(vec![node.clone(), Node::List(vec![node])]);
    let is_plain = yaml::tree(&format!("- {text}\n- [{text}]")).is_ok_and(|read| read == both);
    if is_plain { text.into() } else { yaml::quoted(text) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config;

    const FILE: &str = "\
# mine
agents:
    worker: { model: a/m1, thinking: high }  # fast
    auditor: none

limits:
    # the brakes
    Rounds: 3   # enough
retry:
- 5s
- 1m
notify: \"say ' #1'\" # loud
";

    #[test]
    fn an_edit_changes_only_its_own_lines() {
        for (key, value, old, new) in [
            ("limits.rounds", "5", "Rounds: 3 ", "Rounds: 5 "),
            ("limits.cost", "2.50", "# enough\n", "# enough\n    cost: 2.50\n"),
            ("agents.worker.model", "b/m2", "a/m1", "b/m2"),
            ("agents.worker.fallbacks", "[x, 'y']", "high }", "high, fallbacks: [x, y] }"),
            ("agents.auditor.preset", "codex", "auditor: none", "auditor:\n      preset: codex"),
            ("retry", "[1s]", "retry:\n- 5s\n- 1m", "retry: [1s]"),
            ("notify", "echo done: $1 # x", "\"say ' #1'\"", "\"echo done: $1 # x\""),
            ("mode", "conservative", "# loud\n", "# loud\nmode: conservative\n"),
            ("agents.worker.thinking", "", ", thinking: high", ""),
            ("agents.auditor", "null", "    auditor: none\n", ""),
            (
                "limits.rounds",
                "",
                "limits:\n    # the brakes\n    Rounds: 3   # enough\n",
                "    # the brakes\n",
            ),
            ("mode", "", "", ""),
        ] {
            let expected = FILE.replacen(old, new, 1);
            assert_eq!(set(FILE, key, value).unwrap(), expected);
            let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(set(&windows(FILE), key, value).unwrap(), windows(&expected));
        }
    }

    #[test]
    fn any_valid_file_can_be_edited() {
        assert_eq!(set("", "agents.worker.model", "m").unwrap(), "agents:\n  worker:\n    model: m\n");
        assert_eq!(set("# note", "review", "off").unwrap(), "# note\nreview: off\n");
        assert_eq!(set("{\"review\": \"on\"}", "recheck", "all").unwrap(), "review: on\nrecheck: all\n");
        let shared =
            set("agents:\n  worker: &same {model: a}\n  auditor: *same\n", "agents.worker.model", "b");
        assert_eq!(shared.unwrap(), "agents:\n  worker:\n    model: b\n  auditor:\n    model: a\n");
        assert_eq!(unset("typo: 1\nreview: on\n", "typo").unwrap(), "review: on\n");
    }

    #[test]
    fn a_bad_key_or_value_is_refused() {
        let error = |key, value| set(FILE, key, value).unwrap_err().to_string();
        assert_eq!(error("limits.rouns", "3"), "unknown key `limits.rouns`; did you mean `limits.rounds`?");
        assert_eq!(error("rounds", ""), "unknown key `rounds`; did you mean `limits.rounds`?");
        assert_eq!(error("mode", "fast"), "`mode`: `fast` is not one of aggressive, conservative");
        assert!(error("agents.worker", "none").contains("only the supervisor, the auditor and the examiner"));
        assert!(error("retry", "[1s").contains("not valid YAML"));
    }

    #[test]
    fn any_text_reads_back_as_it_was_set() {
        let pieces =
            ["a", " ", ": ", " #", "'", "\"", "[", "}", ",", "\n", "\\", "語", "- ", "*", "!", "|", "1.0"];
        let (mut random, mut text) = (fastrand::Rng::with_seed(2), FILE.to_owned());
        for _ in 0..150 {
            let value: String =
                (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let value = format!("x{value}x");
            let key = ["notify", "agents.worker.model", "agents.drafter.command"][random.usize(..3)];
            text = set(&text, key, &value).unwrap();
            let all =
                config::entries(Some(&Source { name: "user".into(), text: text.clone() }), None).unwrap();
            assert_eq!(all.iter().find(|entry| entry.key == key).unwrap().value, value);
            assert!(["# mine", "# fast", "# loud"].iter().all(|comment| text.contains(comment)), "{text}");
        }
    }
}
