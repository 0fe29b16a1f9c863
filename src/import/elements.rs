//! Plans whose unit of work is a `<task>` element, with an element for each field.
//!
//! They are not XML: their text holds bare `&&` and `<`.

use std::sync::LazyLock;

use regex::Regex;

use super::Import;
use super::record::Record;
use super::row::Row;
use crate::error::Result;
use crate::plan::syntax::dedent;
use crate::yaml::Node;

static OPENER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<([A-Za-z][\w-]*)(\s[^<>]*)?>").unwrap());
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"([\w-]+)="([^"]*)""#).unwrap());

/// `None` if the text has no such element outside its code.
pub fn read(text: &str, rows: &[Row]) -> Result<Option<Import>> {
    let opens =
        |row: &&Row| row.line.is_text() && (row.text.starts_with("<task>") || row.text.starts_with("<task "));
    let starts: Vec<&Row> = rows.iter().filter(opens).collect();
    let mut import = Import::default();
    for (at, row) in starts.iter().enumerate() {
        let end = starts.get(at + 1).map_or(text.len(), |next| next.line.start);
        let source = &text[row.line.start..end];
        let Some((element, _)) = source.split_once("</task>") else { continue };
        Record::new(None, &fields(element)).add_to(&mut import, None, row.line.number)?;
    }
    if import.items.is_empty() {
        return Ok(None);
    }
    if rows.first().is_some_and(|row| !row.text.starts_with("<task"))
        || rows.last().is_some_and(|row| !row.text.contains("</task"))
    {
        import.warn(rows[0].line.number, "text that is in no <task> is not imported");
    }
    Ok(Some(import))
}

fn fields(element: &str) -> Node {
    const MOST: usize = 64;
    let Some(task) = OPENER.find(element) else { return Node::Null };
    let attributes = ATTRIBUTE.captures_iter(task.as_str());
    let mut fields: Vec<_> =
        attributes.map(|found| (found[1].to_owned(), Node::Text(found[2].to_owned()))).collect();
    let mut rest = &element[task.end()..];
    if !rest.trim_start().starts_with('<') {
        fields.push(("title".to_owned(), Node::Text(rest.to_owned())));
        return Node::Map(fields);
    }
    while fields.len() < MOST
        && let Some(found) = OPENER.captures(rest)
    {
        let (name, inner) = (&found[1], &rest[found.get_match().end()..]);
        let (value, after) = inner.split_once(&format!("</{name}>")).unwrap_or(("", inner));
        let lines: Vec<_> = value.lines().map(|line| dedent(line, 4)).collect();
        // Here `<done>` says when it will be.
        let name = if name == "done" { "done when" } else { name };
        fields.push((name.to_owned(), Node::Text(lines.join("\n"))));
        rest = after;
    }
    Node::Map(fields)
}
