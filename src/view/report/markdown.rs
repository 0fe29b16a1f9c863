//! Markdown from plans and agents, as HTML that loads nothing and holds none of their markup.

use comrak::nodes::NodeValue;
use comrak::{Arena, Options};

use crate::text;

const LONGEST: usize = 200_000;

pub fn blocks(markdown: &str) -> String {
    let mut options = Options::default();
    (options.extension.table, options.extension.strikethrough) = (true, true);
    // `Vec<T>` in a plan is text, and so is `<script>`.
    options.render.escape = true;
    let arena = Arena::new();
    let root = comrak::parse_document(&arena, &text::printable(&text::head(markdown, LONGEST)), &options);
    for node in root.descendants() {
        let value = &mut node.data.borrow_mut().value;
        match value {
            NodeValue::Image(link) => *value = NodeValue::Link(link.clone()),
            // The page's own headings end at the third level.
            NodeValue::Heading(heading) => heading.level = 4,
            _ => {}
        }
    }
    let mut html = String::new();
    comrak::format_html(root, &options, &mut html).ok();
    html
}

/// A contract without its first line, which is the title.
pub fn contract(text: &str) -> String {
    let fields: Vec<&str> = text.lines().skip(1).collect();
    let indent = |line: &&str| line.len() - line.trim_start_matches(' ').len();
    let margin = fields.iter().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    blocks(&fields.iter().map(|line| line.get(margin..).unwrap_or_default()).collect::<Vec<_>>().join("\n"))
}

/// One line of plain text, in which only backticks mean something.
pub fn words(line: &str) -> String {
    let line = text::one_line(line, 1000);
    let pieces: Vec<&str> = line.split('`').collect();
    let mut html = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        let (before, after) = match index % 2 {
            0 => ("", ""),
            _ if index + 1 == pieces.len() => ("`", ""),
            _ => ("<code>", "</code>"),
        };
        html.push_str(before);
        comrak::html::escape(&mut html, piece).ok();
        html.push_str(after);
    }
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_and_nothing_is_loaded() {
        let html =
            blocks("<script>x</script>\n\n![a](https://example.com/a.png) [b](javascript:x) <img src=x>");
        assert!(
            !html.contains("<script") && !html.contains("<img") && !html.contains("javascript:"),
            "{html}"
        );
        assert_eq!(words("a `<b>` & `c"), "a <code>&lt;b&gt;</code> &amp; `c");
    }
}
