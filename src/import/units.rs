//! Finds out whether headings, list items or plain lines are a text's units of work.

use super::row::Row;
use super::{Import, headings, lists};

/// Reads rows that have no goal lines.
pub fn read(rows: &[Row], import: &mut Import) {
    let units = headings::units(rows);
    if !units.is_empty() {
        headings::read(rows, &units, import);
    } else if lists::has_list(rows) {
        lists::read(rows, import);
    } else {
        lists::read_lines(rows, import);
    }
}
