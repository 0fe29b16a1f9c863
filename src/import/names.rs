//! Titles and headings as they are compared.

use crate::plan::visible;
use crate::text::squeeze;

/// Equal for titles that differ only in case, spacing or emphasis.
pub fn title_key(title: &str) -> String {
    squeeze(&visible(title)).to_lowercase()
}

/// A heading's or a label's words in lower case, without number, emoji, emphasis or what follows them.
pub fn plain_name(text: &str) -> String {
    let text = visible(text).to_lowercase().replace(['\'', '’'], "");
    let words = text.trim_start_matches(|letter: char| !letter.is_alphabetic());
    words
        .split(|letter: char| !(letter.is_alphanumeric() || " -".contains(letter)))
        .next()
        .unwrap_or_default()
        .trim()
        .to_owned()
}
