//! What the server says about a plan, in the protocol's shapes. `None` is the answer `null`.

use std::ops::Range;

use serde_json::{Value, json};

use super::document::Open;
use super::uri;
use crate::api::{GoalRecord, GoalStatus};
use crate::history::Standing;
use crate::plan::{self, Cursor, Goal, Part, Problem, Severity, glossary};
use crate::text;

// The protocol's numbers for kinds of completions and of symbols.
const FIELD: u8 = 5;
const FILE: u8 = 17;
const REFERENCE: u8 = 18;
const FOLDER: u8 = 19;
const STRUCT: u8 = 23;

/// Each fix costs a reading of the whole plan.
const MOST_FIXED: usize = 10;

pub fn diagnostics(open: &Open) -> Vec<Value> {
    open.buffer.problems().iter().map(|problem| diagnostic(open, problem)).collect()
}

pub fn code_actions(open: &Open, params: &Value) -> Option<Value> {
    let (buffer, wanted) = (open.buffer, open.positions.span(&params["range"])?);
    let is_there = |problem: &&Problem| {
        let line = open.positions.line(problem.line.saturating_sub(1));
        line.start <= wanted.end && wanted.start <= line.end
    };
    let mut actions = Vec::new();
    for problem in buffer.plan.problems.iter().filter(is_there).take(MOST_FIXED) {
        for fix in plan::fixes(&buffer.text, &buffer.plan, problem) {
            let edit = json!({"range": open.positions.range(fix.span), "newText": fix.text});
            actions.push(json!({
                "title": fix.title, "kind": "quickfix", "diagnostics": [diagnostic(open, problem)],
                "edit": {"changes": {open.uri: [edit]}},
            }));
        }
    }
    Some(actions.into())
}

pub fn completion(open: &Open, params: &Value) -> Option<Value> {
    let (offset, text) = (open.positions.offset(&params["position"])?, &open.buffer.text);
    let cursor = Cursor::at(text, &open.buffer.plan, offset);
    let range = open.positions.range(cursor.word.start..offset);
    let item = |label: &str, kind: u8, detail: &str, written: &str| json!({"label": label, "kind": kind, "detail": detail, "textEdit": {"range": range, "newText": written}});
    let has_colon = text[offset..].starts_with(':');
    let named = |entry: glossary::Entry| {
        item(
            entry.name,
            FIELD,
            entry.meaning,
            &format!("{}{}", entry.name, if has_colon { "" } else { ": " }),
        )
    };
    Some(match cursor.part {
        Part::FrontMatterKey => glossary::front_matter_keys().into_iter().map(named).collect(),
        Part::Label => glossary::fields(cursor.goal?.kind).into_iter().map(named).collect(),
        Part::GoalId => {
            let is_other = |goal: &&Goal| cursor.goal.is_none_or(|own| own.id != goal.id);
            let others = open.buffer.plan.goals.iter().filter(is_other);
            others
                .map(|goal| item(&goal.id, REFERENCE, &text::one_line(&goal.title, 100), &goal.id))
                .collect()
        }
        Part::Path => {
            let typed = &text[cursor.word.start..offset];
            let paths = open.buffer.paths_in(&typed[..typed.rfind('/').map_or(0, |at| at + 1)]);
            let is_quoted = text[..cursor.word.start].ends_with(['`', '"', '\'']);
            let path = |path: &String| {
                // Bare, a space or a comma would divide it.
                let is_divided = cursor.goal.is_some() && !is_quoted && path.contains([' ', ',']);
                let written = if is_divided { plan::code_span(path) } else { path.clone() };
                item(path, if path.ends_with('/') { FOLDER } else { FILE }, "", &written)
            };
            paths.iter().map(path).collect()
        }
        Part::Title | Part::Evidence | Part::Other => return None,
    })
}

pub fn hover(open: &Open, params: &Value) -> Option<Value> {
    let (cursor, text) = (cursor(open, params)?, &open.buffer.text);
    let explained = |entry: glossary::Entry| json!({"kind": "markdown", "value": format!("**{}**\n\n{}", entry.name, entry.meaning)});
    let described = |goal: &Goal| {
        let words = match open.buffer.goal(&goal.id) {
            Ok(found) => found.map(|(goal, record)| describe(&goal, record.as_ref()))?,
            Err(error) => error.to_string(),
        };
        Some(json!({"kind": "plaintext", "value": text::printable(&words)}))
    };
    let contents = match cursor.part {
        Part::FrontMatterKey => {
            explained(glossary::front_matter_keys().into_iter().find(|key| key.name == cursor.label(text))?)
        }
        Part::Label => explained(glossary::field(&cursor.label(text), cursor.goal?.kind)?),
        Part::Title | Part::Evidence => described(cursor.goal?)?,
        Part::GoalId => described(open.buffer.plan.goal(&text[cursor.word.clone()])?)?,
        Part::Path | Part::Other => return None,
    };
    Some(json!({"contents": contents}))
}

pub fn definition(open: &Open, params: &Value) -> Option<Value> {
    let (cursor, text) = (cursor(open, params)?, &open.buffer.text);
    let evidence = || {
        let (file, start) =
            (open.buffer.evidence_file(&cursor.goal?.id)?, json!({"line": 0, "character": 0}));
        Some(json!({"uri": uri::of(&file), "range": {"start": start, "end": start}}))
    };
    match cursor.part {
        Part::GoalId => {
            let goal = open.buffer.plan.goal(&text[cursor.word.clone()])?;
            Some(json!({"uri": open.uri, "range": open.positions.range(own_line(open, goal))}))
        }
        Part::Label if cursor.label(text) == "evidence" => evidence(),
        Part::Title | Part::Evidence => evidence(),
        Part::FrontMatterKey | Part::Label | Part::Path | Part::Other => None,
    }
}

pub fn symbols(open: &Open, _params: &Value) -> Option<Value> {
    let symbol = |goal: &Goal| {
        let (line, title) = (own_line(open, goal), text::one_line(&goal.title, 200));
        json!({
            "name": format!("[{}] {title}", goal.mark.symbol()), "detail": goal.id, "kind": STRUCT,
            "range": open.positions.range(line.start..goal.span.end.max(line.end)),
            "selectionRange": open.positions.range(line),
        })
    };
    Some(open.buffer.plan.goals.iter().map(symbol).collect())
}

fn cursor<'a>(open: &Open<'a>, params: &Value) -> Option<Cursor<'a>> {
    Some(Cursor::at(&open.buffer.text, &open.buffer.plan, open.positions.offset(&params["position"])?))
}

fn own_line(open: &Open, goal: &Goal) -> Range<usize> {
    open.positions.line(goal.line - 1)
}

fn diagnostic(open: &Open, problem: &Problem) -> Value {
    let line = open.positions.line(problem.line.saturating_sub(1));
    let source = open.buffer.text[line.clone()].trim_start_matches('\u{feff}');
    let rest =
        source.char_indices().nth(problem.column.saturating_sub(1)).map_or(source, |(at, _)| &source[at..]);
    let mend = problem.mend.as_ref().map(|mend| format!("; {mend}")).unwrap_or_default();
    json!({
        "range": open.positions.range(line.end - rest.len()..line.end),
        "severity": if problem.severity == Severity::Error { 1 } else { 2 },
        "source": "glla",
        "message": text::printable(&format!("{}{mend}", problem.message)),
    })
}

fn describe(goal: &GoalStatus, record: Option<&GoalRecord>) -> String {
    let mut lines = vec![format!("{}: {} ({})", goal.state.name(), goal.title, goal.id)];
    lines.extend(goal.reason.iter().chain(&goal.readings).cloned());
    lines.extend(goal.todo.iter().map(|item| format!("todo: {item}")));
    let Some(record) = record else { return lines.join("\n") };
    let doubt = record.standing.filter(|standing| *standing != Standing::Signed);
    lines.extend(doubt.map(|standing| standing.meaning().to_owned()));
    // The evidence of a tick that does not count would lend it a trust that it has not earned.
    if let Some(evidence) = &record.evidence
        && record.outcome.is_some()
    {
        lines.extend(record.commit.iter().map(|commit| format!("Commit: {}", text::short(commit))));
        lines.extend(evidence.rests_on.iter().map(|proof| format!("Rests on: {proof}")));
        lines.extend(evidence.recap.iter().map(|recap| format!("Tests: {}", recap.tests)));
        lines.extend(evidence.caveats.iter().cloned());
    }
    lines.join("\n")
}
