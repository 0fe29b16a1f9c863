//! Reads a Markdown or plain text, whichever tool wrote it.

use super::document::Document;
use super::limits::check_limits;
use super::names::plain_name;
use super::record::Record;
use super::row::{Row, rows};
use super::{Import, elements, pi_goals, structured, units};
use crate::error::Result;
use crate::plan::body_start;
use crate::plan::lines::Form;
use crate::plan::syntax::{checkbox, code_span, label, list_item, split_lines, without_ending};
use crate::text::printable;
use crate::yaml::{self, Node};

/// Reads what a person has typed or pasted.
pub fn read_typed(name: &str, text: &str) -> Result<Import> {
    check_limits(name, text)?;
    let text = plain(text);
    read(name, &text, &rows(&text, body_start(&text)), None)
}

/// Reads a file's `plain` text, whose work may also be in its front matter or in elements.
pub fn read_file(name: &str, text: &str) -> Result<Import> {
    let rows = rows(text, body_start(text));
    let yaml = text[..body_start(text)].trim().trim_matches(['-', '.']);
    let parsed = yaml::tree(yaml);
    let front_matter = if let Ok(node @ Node::Map(_)) = &parsed { node } else { &Node::Null };
    if let Some(mut import) = structured::read_if_work(name, front_matter)? {
        if let Some(first) = rows.first() {
            import.warn(
                first.line.number,
                "the items are in the front matter; the text below it is not imported",
            );
        }
        return Ok(import);
    }
    let document = Document { name, front_matter: Record::new(None, front_matter) };
    let mut import = match elements::read(text, &rows)? {
        Some(import) => import,
        None => read(name, text, &rows, Some(&document))?,
    };
    if let Err(fault) = &parsed {
        import.warn(1, format!("the front matter is not read: {}", fault.message));
    }
    Ok(import)
}

fn read(name: &str, text: &str, rows: &[Row], document: Option<&Document>) -> Result<Import> {
    let mut import = Import { checks: validation_commands(rows), ..Import::default() };
    if pi_goals::is_plan(rows) {
        pi_goals::read(name, text, rows, &mut import)?;
    } else {
        units::read(rows, document, &mut import)?;
    }
    rows.iter().for_each(|row| report_hidden(row, &mut import));
    Ok(import)
}

/// Without the colours of a terminal and the no-break spaces of a web page, which would hide bullets and headings.
pub fn plain(text: &str) -> String {
    let lines = split_lines(text).map(|line| printable(without_ending(line)).replace('\u{a0}', " ") + "\n");
    lines.collect()
}

/// What ralphex runs after every task.
fn validation_commands(rows: &[Row]) -> Vec<String> {
    let is_heading = |row: &Row| row.level().is_some() && plain_name(row.text) == "validation commands";
    let section =
        rows.iter().skip_while(|row| !is_heading(row)).skip(1).take_while(|row| row.level().is_none());
    let mut commands = Vec::new();
    for row in section {
        if matches!(row.line.form, Form::Fence { .. }) {
            let script = row.line.code().1.replace("\\\n", " ");
            let lines = script.lines().map(|line| line.trim().trim_start_matches("$ "));
            commands
                .extend(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned));
        } else {
            // The command may follow a label, as in "Tests: `go test`", but not a sentence.
            let labelled = if row.is_item() { label(row.text).map(|label| label.value) } else { None };
            let span = code_span(labelled.as_deref().unwrap_or(row.text));
            commands
                .extend(span.map(|(command, _)| command.to_owned()).filter(|command| !command.is_empty()));
        }
    }
    commands
}

/// Boxes in code and comments are samples, as a rule. An unclosed fence may swallow real ones.
fn report_hidden(row: &Row, import: &mut Import) {
    let place = match row.line.form {
        Form::Fence { closed: true } => "a code fence",
        Form::Fence { closed: false } => "a code fence that is not closed",
        Form::Comment { .. } => "a comment",
        Form::Text
        | Form::Html
        | Form::Overindented
        | Form::Heading(_)
        | Form::IndentedCode
        | Form::Aside => return,
    };
    let is_box = |text: &str| {
        list_item(text).and_then(|(_, rest)| checkbox(rest)).is_some_and(|(mark, _)| mark.len() == 1)
    };
    for line in row.line.parts().filter(|line| is_box(line.body())) {
        import.skip(line.number, format!("a box inside {place}"));
    }
}
