//! Markdown tables whose rows are work.

use std::collections::HashMap;
use std::ops::Range;

use super::Import;
use super::detail::report_prose;
use super::filing::{self, Filing};
use super::record::{Record, names_status};
use super::row::{Row, outside};
use super::status::Status;
use crate::error::Result;
use crate::text::one_line;
use crate::yaml::Node;

pub struct Table {
    rows: Range<usize>,
    filing: Filing,
    /// Each row's line, and its cells by their columns' names.
    pub records: Vec<(usize, Node)>,
}

/// The tables that have a status for their rows, or stand under a heading such as Tasks.
pub fn find(rows: &[Row], filings: &[Filing]) -> Vec<Table> {
    let (mut tables, mut at) = (Vec::new(), 0);
    while at + 1 < rows.len() {
        let is_divider =
            |text: &str| text.contains('-') && text.chars().all(|letter| "|-: \t".contains(letter));
        let goes_on = |row: &Row| row.line.is_text() && !row.line.after_blank && row.text.contains('|');
        if !(rows[at].text.contains('|') && goes_on(&rows[at + 1]) && is_divider(rows[at + 1].text)) {
            at += 1;
            continue;
        }
        let end = at + 2 + rows[at + 2..].iter().take_while(|row| goes_on(row)).count();
        let table =
            Table { rows: at..end, filing: filings[at], records: records(&rows[at], &rows[at + 2..end]) };
        if table.is_work() {
            tables.push(table);
        }
        at = end;
    }
    tables
}

pub fn read(rows: &[Row], tables: &[Table], import: &mut Import) -> Result<()> {
    for table in tables {
        if let Some(heading) = table.filing.dropped {
            import.skip(rows[table.rows.start].line.number, filing::under("a table", &rows[heading]));
            continue;
        }
        let filed = table.filing.is_done.then_some(Status::Done);
        for (line, cells) in &table.records {
            Record::new(None, cells).add_to(import, filed, *line)?;
        }
    }
    let others = outside(rows, tables.iter().map(|table| &table.rows));
    for (at, row) in others.iter().enumerate() {
        if row.is_item() && (at == 0 || !others[at - 1].is_item()) {
            import.skip(row.line.number, "a list beside the table of work");
        }
    }
    report_prose(others, import);
    Ok(())
}

/// Where the work is in headings or boxes, a table may still be the only place that says what is done.
pub fn read_as_summary(rows: &[Row], tables: &[Table], import: &mut Import) {
    let mut statuses = HashMap::new();
    for table in tables {
        import.skip(
            rows[table.rows.start].line.number,
            "a table beside the items, but for what it says is done",
        );
        for (_, cells) in &table.records {
            let record = Record::new(None, cells);
            let (links, title) = (record.links(), super::row::title(&record.title().unwrap_or_default()).0);
            statuses.extend(links.keys(&title).map(|key| (key, record.status())));
        }
    }
    for item in import.items.iter_mut().filter(|item| !statuses.is_empty() && !item.has_status) {
        let is_done = |key: String| statuses.get(&key) == Some(&Some(Status::Done));
        item.done = item.links.keys(&item.goal.title).any(is_done);
    }
}

impl Table {
    fn is_work(&self) -> bool {
        let most = |is_so: fn(&Record) -> bool| {
            let matching = self.records.iter().filter(|(_, cells)| is_so(&Record::new(None, cells)));
            2 * matching.count() > self.records.len()
        };
        let is_named = self.filing.is_work || self.filing.is_done;
        self.filing.aside.is_none()
            && most(|record| record.has_title_field())
            && (is_named || most(|record| record.status().is_some()))
    }
}

fn records(header: &Row, body: &[Row]) -> Vec<(usize, Node)> {
    const MOST_COLUMNS: usize = 64;
    let mut names: Vec<String> =
        cells(header.text).iter().take(MOST_COLUMNS).map(|name| one_line(name, 60)).collect();
    let grid: Vec<Vec<String>> = body.iter().map(|row| cells(row.text)).collect();
    let column = |at: usize| grid.iter().filter_map(move |cells| cells.get(at));
    let as_map = |names: &[String], cells: &[String]| {
        Node::Map(names.iter().cloned().zip(cells.iter().cloned().map(Node::Text)).collect())
    };
    if let Some(number) = names.iter_mut().find(|name| *name == "#") {
        *number = "id".to_owned();
    }
    // A column that is named in another language is known by what it holds. Signs alone may be a comparison's.
    let is_status = |cell: &&String| cell.contains(['[', ']']) || cell.contains(char::is_alphabetic);
    let holds_statuses = |at: &usize| {
        2 * column(*at).filter(is_status).filter_map(|cell| Status::of(cell)).count() > grid.len()
    };
    if !names.iter().any(|name| names_status(name))
        && let Some(at) = (0..names.len()).find(holds_statuses)
    {
        names[at] = "status".to_owned();
    }
    let has_title =
        grid.first().is_some_and(|cells| Record::new(None, &as_map(&names, cells)).has_title_field());
    if !has_title && names.iter().any(|name| names_status(name)) {
        let others = (0..names.len()).filter(|at| !names_status(&names[*at]));
        if let Some(widest) = others.max_by_key(|at| column(*at).map(String::len).sum::<usize>()) {
            names[widest] = "title".to_owned();
        }
    }
    body.iter().zip(&grid).map(|(row, cells)| (row.line.number, as_map(&names, cells))).collect()
}

fn cells(line: &str) -> Vec<String> {
    // The text has no control codes, so one can stand in for an escaped bar.
    let line = line.replace("\\|", "\0");
    let inner = line.strip_prefix('|').unwrap_or(&line);
    inner.strip_suffix('|').unwrap_or(inner).split('|').map(|cell| cell.trim().replace('\0', "|")).collect()
}
