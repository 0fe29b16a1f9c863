//! Finds out whether headings, a table's rows, list items or plain lines are a text's units of work.

use super::document::Document;
use super::lists::Lists;
use super::row::Row;
use super::status::Status;
use super::{Import, filing, headings, lists, tables};
use crate::error::Result;
use crate::text::one_line;

/// Reads rows that have no goal lines. Only a file can be a `document`; what is typed is always a list.
pub fn read(rows: &[Row], document: Option<&Document>, import: &mut Import) -> Result<()> {
    let filings = filing::of(rows);
    let (units, tables) = (headings::units(rows, &filings), tables::find(rows, &filings));
    let listed = || rows.iter().zip(&filings).filter(|(_, filing)| filing.excluded_by().is_none());
    let boxes = listed().filter(|(row, _)| row.is_box()).count();
    let has_named_list = listed().any(|(row, filing)| row.is_item() && filing.is_work);
    let is_explanation = boxes == 0 && document.is_some_and(|document| document.is_explanation(rows));

    if !units.is_empty() {
        headings::read(rows, &filings, &units, import);
        tables::read_as_summary(rows, &tables, import);
    } else if tables.iter().map(|table| table.records.len()).sum::<usize>() > boxes {
        tables::read(rows, &tables, import)?;
    } else if let Some(document) = document
        && (document.is_ticket() || (is_explanation && !has_named_list))
    {
        document.read(rows, &filings, import);
    } else if lists::has_list(rows) {
        lists::read(rows, &filings, if is_explanation { Lists::Named } else { Lists::All }, import);
        tables::read_as_summary(rows, &tables, import);
    } else {
        lists::read_lines(rows, &filings, import);
    }
    // The status under a first heading that is itself an item is that item's alone.
    let opening = if units.first().is_some_and(|unit| unit.start == 0) { &[] } else { rows };
    match document.and_then(|document| document.status(opening)) {
        Some(Status::Done) => take_as_done(import),
        Some(Status::Dropped) => take_as_given_up(import),
        Some(Status::Open) | None => {}
    }
    if document.is_some() && !import.is_document {
        filing::warn_of_unread(rows, import);
    }
    Ok(())
}

/// The whole source says that it is done. An item's own box or status still decides.
fn take_as_done(import: &mut Import) {
    import.items.iter_mut().filter(|item| !item.has_status).for_each(|item| item.done = true);
    if import.items.iter().any(|item| !item.done) {
        import.warn(0, "the source says that it is done, but some of its items are open");
    }
}

/// Nobody ticks or strikes the boxes of a plan that was turned down, so an open box does not count against that.
fn take_as_given_up(import: &mut Import) {
    let open: Vec<_> = import.items.extract_if(.., |item| !item.done).collect();
    for item in open {
        let title = one_line(&item.goal.title, 60);
        import.skip(item.line, format!("`{title}`, since the whole source says that it was given up"));
    }
}
