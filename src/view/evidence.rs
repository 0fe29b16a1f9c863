//! An evidence file, read back. It is Markdown from a commit, so any part may be missing or odd.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use serde::Serialize;

use super::style::{self, STRONG, paint};
use crate::event::{Effort, Recap, Usage};
use crate::proof::Reading;
pub use crate::proof::evidence::{CAVEATS, CONTRACT, READINGS, RECAP, RECORD, REFUSED};
use crate::units;

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub source: String,
    pub title: String,
    pub sections: Vec<Section>,
}

#[derive(Debug, Clone, Default)]
pub struct Section {
    pub heading: String,
    pub markdown: String,
    pub blocks: Vec<Block>,
}

/// Plain text, but that code spans keep their backticks.
#[derive(Debug, Clone, PartialEq)]
pub enum Block {
    Paragraph(String),
    Item(String),
    Code(String),
    Table(Vec<Vec<String>>),
}

/// A claim that the gate sent back.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Refusal {
    pub step: String,
    pub reason: String,
}

impl Evidence {
    pub fn read(source: String) -> Self {
        let (mut title, mut sections) = (String::new(), Vec::<Section>::new());
        let (mut words, mut rows, mut body) = (String::new(), Vec::<Vec<String>>::new(), 0);
        for (event, span) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            let mut block = None;
            match event {
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => words.push_str(&text),
                Event::Code(code) => words.push_str(&format!("`{code}`")),
                Event::SoftBreak | Event::HardBreak => words.push(' '),
                Event::End(TagEnd::Heading(HeadingLevel::H1)) => title = std::mem::take(&mut words),
                Event::End(TagEnd::Heading(HeadingLevel::H2)) => {
                    if let Some(last) = sections.last_mut() {
                        last.markdown = source.get(body..span.start).unwrap_or_default().to_owned();
                    }
                    sections.push(Section { heading: std::mem::take(&mut words), ..Section::default() });
                    body = span.end;
                }
                Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
                Event::End(TagEnd::TableCell) => {
                    rows.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut words)));
                }
                Event::End(TagEnd::Table) => block = Some(Block::Table(std::mem::take(&mut rows))),
                Event::End(_) if words.is_empty() => {}
                Event::End(TagEnd::Item) => block = Some(Block::Item(std::mem::take(&mut words))),
                Event::End(TagEnd::CodeBlock) => block = Some(Block::Code(std::mem::take(&mut words))),
                Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock) => {
                    block = Some(Block::Paragraph(std::mem::take(&mut words)));
                }
                _ => {}
            }
            if let Some(last) = sections.last_mut() {
                last.blocks.extend(block);
            }
        }
        if let Some(last) = sections.last_mut() {
            last.markdown = source.get(body..).unwrap_or_default().to_owned();
        }
        Self { source, title, sections }
    }

    pub fn recap(&self) -> Recap {
        Recap::from_labels(|label| self.labelled(RECAP, label).map(str::to_owned))
    }

    /// The bullets of a section.
    pub fn items(&self, heading: &str) -> Vec<&str> {
        let items = self.blocks(heading).filter_map(|block| match block {
            Block::Item(item) => Some(item.as_str()),
            _ => None,
        });
        items.collect()
    }

    /// One line of the Record, such as `Base`.
    pub fn fact(&self, label: &str) -> Option<&str> {
        let value = self.labelled(RECORD, label)?;
        (value != Recap::NOT_RECORDED).then(|| value.trim_matches('`'))
    }

    pub fn effort(&self) -> Option<Effort> {
        let cost = self.fact("Cost").and_then(|cost| cost.trim_start_matches('$').parse().ok());
        Some(Effort {
            rounds: self.fact("Rounds")?.parse().ok()?,
            turns: self.fact("Worker turns")?.parse().ok()?,
            usage: Usage { tokens: self.fact("Tokens").and_then(|tokens| tokens.parse().ok()), cost },
            seconds: self
                .fact("Time")
                .and_then(|time| units::duration(time).ok())
                .unwrap_or_default()
                .as_secs_f64(),
        })
    }

    /// From lines such as `Round 1, step 5 (checks): the reason`.
    pub fn refusals(&self) -> Vec<Refusal> {
        let refusals = self.items(REFUSED).into_iter().filter_map(|item| {
            let (step, reason) = item.split_once(" (")?.1.split_once("): ")?;
            Some(Refusal { step: step.to_owned(), reason: reason.to_owned() })
        });
        refusals.collect()
    }

    pub fn readings(&self) -> Vec<Reading> {
        let rows = self.blocks(READINGS).flat_map(|block| match block {
            Block::Table(rows) => rows.as_slice(),
            _ => &[],
        });
        let readings = rows.filter_map(|row| {
            let [iteration, value, fate, ..] = row.as_slice() else { return None };
            let value = value.parse().ok().filter(|value: &f64| value.is_finite());
            Some(Reading {
                iteration: iteration.parse().ok()?,
                value,
                kept: fate != "rolled back",
                note: None,
            })
        });
        readings.collect()
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        let sections = self.sections.iter().map(|section| {
            let mut text = paint(STRONG, &section.heading);
            for (index, block) in section.blocks.iter().enumerate() {
                let lines = match block {
                    Block::Paragraph(words) => style::indented(words, if index == 0 { "  " } else { "\n  " }),
                    Block::Item(words) => style::indented(&format!("- {words}"), "  "),
                    Block::Code(code) => style::indented(code, if index == 0 { "  " } else { "    " }),
                    Block::Table(rows) => format!("  {}", style::table(rows, 0..0).replace('\n', "\n  ")),
                };
                text = text + "\n" + &lines;
            }
            text
        });
        sections.collect::<Vec<_>>().join("\n\n")
    }

    fn labelled(&self, heading: &str, label: &str) -> Option<&str> {
        self.items(heading).into_iter().find_map(|item| item.strip_prefix(label)?.strip_prefix(": "))
    }

    fn blocks(&self, heading: &str) -> impl Iterator<Item = &Block> {
        self.sections
            .iter()
            .find(|section| section.heading == heading)
            .into_iter()
            .flat_map(|section| &section.blocks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commands_output_cannot_pose_as_the_record() {
        let evidence = Evidence::read(
            "# A \\<b> title\n\n## Checks\n\n````text\n```\n## Record\n\n- Rounds: 9\n````\n\n## Record\n\n\
             - Base: `abc`\n- Head: not recorded\n- Rounds: 2\n- Worker turns: 3\n- Time: 1m 5s\n- Cost: $0.5000\n"
                .to_owned(),
        );
        assert_eq!(evidence.title, "A <b> title");
        assert_eq!((evidence.fact("Base"), evidence.fact("Head")), (Some("abc"), None));
        let usage = Usage { tokens: None, cost: Some(0.5) };
        assert_eq!(evidence.effort(), Some(Effort { rounds: 2, turns: 3, usage, seconds: 65.0 }));
    }
}
