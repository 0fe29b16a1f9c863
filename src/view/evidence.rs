//! Evidence in a terminal.

use super::style::{self, STRONG, paint};
use crate::evidence::{Block, Evidence};
use crate::text;

pub fn text(evidence: &Evidence) -> String {
    let sections = evidence.sections().into_iter().map(|section| {
        let mut lines = vec![paint(STRONG, &section.heading)];
        for (index, block) in section.blocks.iter().enumerate() {
            lines.push(match block {
                Block::Paragraph(words) => style::indented(words, if index == 0 { "  " } else { "\n  " }),
                Block::Item(words) => style::indented(&format!("- {words}"), "  "),
                Block::Code(code) => style::indented(code, if index == 0 { "  " } else { "    " }),
                Block::Table(rows) => format!("  {}", style::table(rows, 0..0).replace('\n', "\n  ")),
            });
        }
        lines.join("\n")
    });
    let opening = evidence.rests_on.iter().map(|line| text::printable(line));
    opening.chain(sections).collect::<Vec<_>>().join("\n\n")
}
