//! Other tools' files, and what people type, as new goals. No I/O.

mod dependencies;
mod detail;
mod document;
mod elements;
mod filing;
mod format;
mod found;
mod glla_folder;
mod glla_settings;
mod headings;
mod ids;
mod json;
mod limits;
mod lists;
mod loop_words;
mod markdown;
mod markup;
mod names;
mod objective;
mod org;
mod pi_goals;
mod record;
mod row;
mod status;
mod stock;
mod structured;
mod tables;
mod todo_txt;
mod typed;
mod units;

#[cfg(test)]
mod tests;

use self::found::{TEXT_HINT, check_size};
use crate::error::Result;

pub use format::{check_readable, is_file_name};
pub use found::{Import, Item, Skipped};
pub use ids::Ids;
pub use loop_words::{loop_change, loop_goal};
pub use objective::{has_done_when, objective, rewording};
pub use stock::{audit_goal, audit_loop, audit_request, respec_loop};
pub use typed::{is_loose_prose, items};

/// Reads one file of any known kind. `name` is for messages, and its ending may settle the kind.
pub fn text(name: &str, text: &str) -> Result<Import> {
    let text = text.trim_start_matches('\u{feff}');
    check_size(name, text.len())?;
    let mut import = format::read(name, text)?;
    dependencies::resolve(&mut import);
    import.checked(name, TEXT_HINT)
}

/// Whether a text is a plan in glla's own form. A checklist with the odd `Goal:` line is not.
pub fn is_plan(text: &str) -> bool {
    pi_goals::is_plan(&row::rows(text, crate::plan::body_start(text)))
}

/// Reads a `.pi-glla/` folder, given its files by their paths within it.
pub fn folder(files: &[(String, String)]) -> Result<Import> {
    glla_folder::read(files)?
        .checked("the folder", "GLLA keeps its state in active.jsonl, goals/ and settings.json")
}
