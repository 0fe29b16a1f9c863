//! Markdown from plans and agents, as HTML that loads nothing and holds none of their markup.

use comrak::nodes::NodeValue;
use comrak::{Arena, Options};

use crate::plan::syntax::code_span;
use crate::text;
use crate::view::diff::spelt_out;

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

/// A contract without its title, letter for letter: as Markdown, `tests/**, docs/**` would lose its stars.
pub fn contract(text: &str) -> String {
    let text = text::head(text, LONGEST);
    let lines = text.lines().skip(1).map(|line| {
        let line = spelt_out(line);
        let content = line.trim_start_matches(' ');
        let depth = line.len() - content.len();
        let field = content.strip_prefix("- ").filter(|_| depth == 0);
        let html = match field
            .map(|field| field.split_once(':').filter(|(label, _)| is_label(label)).ok_or(field))
        {
            Some(Ok((label, value))) => format!("<span>{label}:</span>{}", with_code(value)),
            Some(Err(prose)) => with_code(prose),
            None => with_code(content),
        };
        format!("<p style=\"margin-left: {depth}ch\">{html}</p>")
    });
    lines.collect()
}

/// One line of plain text, in which only code spans mean something.
pub fn words(line: &str) -> String {
    with_code(&text::one_line(line, 1000))
}

fn is_label(words: &str) -> bool {
    words.len() <= 24 && words.chars().all(|letter| letter.is_ascii_alphabetic() || letter == ' ')
}

fn with_code(mut rest: &str) -> String {
    let mut html = String::new();
    while let Some((start, (code, after))) =
        rest.find('`').and_then(|start| Some((start, code_span(&rest[start..])?)))
    {
        html.push_str(&format!("{}<code>{}</code>", escaped(&rest[..start]), escaped(code)));
        rest = after;
    }
    html + &escaped(rest)
}

fn escaped(text: &str) -> String {
    let mut html = String::new();
    comrak::html::escape(&mut html, text).ok();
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

    #[test]
    fn a_contract_keeps_every_letter() {
        let html = contract("goal: A\n- protect: tests/**, docs/**, __init__.py\n- verify: ``echo `a`  <b``");
        assert!(
            html.contains("tests/**, docs/**, __init__.py") && html.contains("<code>echo `a`  &lt;b</code>"),
            "{html}"
        );
    }
}
