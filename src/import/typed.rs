//! List items as they are typed or pasted on a command line.

use std::sync::LazyLock;

use regex::Regex;

use super::found::{TEXT_HINT, check_size};
use super::{Import, has_done_when, markdown, objective};
use crate::error::Result;
use crate::plan::syntax::{checkbox, list_item};

const NAME: &str = "the text";

/// One item for each argument or line. A `Done when:` clause stays with the item above it.
pub fn items(arguments: &[String]) -> Result<Import> {
    let mut all = Import::default();
    for argument in arguments {
        check_size(NAME, argument.len())?;
        if is_list(argument) {
            let Import { items, skipped, warnings, checks, .. } = markdown::read_typed(NAME, argument)?;
            all.items.extend(items);
            all.skipped.extend(skipped);
            all.warnings.extend(warnings);
            all.checks.extend(checks);
        } else {
            all.push(objective(argument)?, false, 0);
        }
    }
    all.checked(NAME, TEXT_HINT)
}

/// Whether one line may name several pieces of work, so that it takes a reader to find them.
pub fn is_loose_prose(text: &str) -> bool {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)`[^`]*`|([,;.!?]\s+\S|[，、；。]\S|\s(?:and|then|also|&)\s)").unwrap()
    });
    !is_list(text) && !has_done_when(text) && BREAK.captures_iter(text).any(|found| found.get(1).is_some())
}

fn is_list(text: &str) -> bool {
    let text = text.trim();
    text.contains(['\n', '\r']) || list_item(text).is_some_and(|(_, item)| checkbox(item).is_some())
}
