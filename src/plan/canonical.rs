//! A contract's wording with its layout taken out, and the hash of that.
//!
//! Sign-offs store this hash for good. No change here may alter the hash of any contract.

use std::borrow::Cow;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::syntax::is_unspaced;

/// SHA-256 over records of the form `<tag> <length in bytes>:<text>\n`.
#[derive(Default)]
pub struct Hasher(Sha256);

impl Hasher {
    /// Text in which every byte counts.
    pub fn exact(&mut self, tag: &str, text: &str) {
        for part in [tag, " ", &text.len().to_string(), ":", text, "\n"] {
            self.0.update(part);
        }
    }

    /// One line of Markdown, by what it says.
    pub fn inline(&mut self, tag: &str, text: &str) {
        if !text.is_empty() {
            self.exact(tag, &wording(text));
        }
    }

    /// A quote or a table, by what it says.
    pub fn blocks(&mut self, tag: &str, text: &str) {
        self.exact(tag, &render(Parser::new_ext(text, Options::ENABLE_TABLES)));
    }

    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

/// What a reader sees of one line of Markdown.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !has_markup(text) {
        return Cow::Borrowed(text);
    }
    let line = as_paragraph(text);
    let shown: String = Parser::new(&line)
        .filter_map(|event| match event {
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => Some(text.into_string()),
            _ => None,
        })
        .collect();
    Cow::Owned(shown.get(1..).unwrap_or_default().trim().to_owned())
}

/// Equal for two lines of Markdown exactly when they say the same.
pub fn wording(text: &str) -> String {
    if has_markup(text) {
        render(Parser::new(&as_paragraph(text))).get(1..).unwrap_or_default().trim_start().to_owned()
    } else {
        words(text)
    }
}

fn has_markup(text: &str) -> bool {
    text.bytes().any(|byte| b"\\*_`[<&".contains(&byte))
}

/// A first word keeps the text from being read as a heading, a list or HTML.
fn as_paragraph(text: &str) -> String {
    format!("x {text}")
}

/// Markup becomes a backslash and a letter; a backslash of the text's own is doubled.
fn render(events: Parser) -> String {
    let (mut rendered, mut prose) = (String::new(), String::new());
    let mut in_code = false;
    for event in events {
        let markup: Cow<str> = match event {
            Event::Text(code) if in_code => code.replace('\\', "\\\\").into(),
            Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => {
                prose.push_str(&text.replace('\\', "\\\\"));
                continue;
            }
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => {
                prose.push(' ');
                continue;
            }
            Event::Code(code) => format!("\\c{}\\c", code.trim().replace('\\', "\\\\")).into(),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => "\\e".into(),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => "\\s".into(),
            Event::Start(Tag::Link { dest_url, title, .. }) => format!("\\l{dest_url} {title}\\l").into(),
            Event::Start(Tag::Image { dest_url, title, .. }) => format!("\\i{dest_url} {title}\\i").into(),
            Event::End(TagEnd::Link | TagEnd::Image) => "\\z".into(),
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                in_code = !in_code;
                "\\f".into()
            }
            Event::Start(Tag::Item | Tag::Heading { .. } | Tag::TableRow | Tag::TableCell) => "\\n".into(),
            _ => continue,
        };
        rendered.push_str(&words(&std::mem::take(&mut prose)));
        rendered.push_str(&markup);
    }
    rendered + &words(&prose)
}

/// The words in composed form, one space apart where their script uses spaces.
fn words(text: &str) -> String {
    let text: Cow<str> = if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() };
    let mut words = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !(words.is_empty() || words.ends_with(is_unspaced) || word.starts_with(is_unspaced)) {
            words.push(' ');
        }
        words.push_str(word);
    }
    words
}
