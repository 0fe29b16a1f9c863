//! Between byte offsets and the protocol's positions, which count lines from 0 and columns in UTF-16 code units.

use std::ops::Range;

use serde_json::{Value, json};

use crate::plan::syntax::{split_lines, without_ending};

pub struct Positions<'a> {
    text: &'a str,
    /// Of each line, the empty one after a last line ending included.
    starts: Vec<usize>,
}

impl<'a> Positions<'a> {
    pub fn of(text: &'a str) -> Self {
        let (mut starts, mut end) = (vec![0], 0);
        for line in split_lines(text).filter(|line| line.ends_with(['\r', '\n'])) {
            end += line.len();
            starts.push(end);
        }
        Self { text, starts }
    }

    /// A line without its ending. Past the last, it is the empty end of the text.
    pub fn line(&self, index: usize) -> Range<usize> {
        let start_of = |index: usize| self.starts.get(index).copied().unwrap_or(self.text.len());
        let start = start_of(index);
        start..start + without_ending(&self.text[start..start_of(index.saturating_add(1))]).len()
    }

    /// A column past the end of its line means that end.
    pub fn offset(&self, position: &Value) -> Option<usize> {
        let line = self.line(usize::try_from(position["line"].as_u64()?).ok()?);
        let (column, mut units) = (position["character"].as_u64()?, 0);
        for (at, letter) in self.text[line.clone()].char_indices() {
            units += letter.len_utf16() as u64;
            if units > column {
                return Some(line.start + at);
            }
        }
        Some(line.end)
    }

    pub fn span(&self, range: &Value) -> Option<Range<usize>> {
        let (start, end) = (self.offset(&range["start"])?, self.offset(&range["end"])?);
        Some(start.min(end)..start.max(end))
    }

    pub fn range(&self, span: Range<usize>) -> Value {
        json!({"start": self.position(span.start), "end": self.position(span.end)})
    }

    fn position(&self, offset: usize) -> Value {
        let line = self.starts.partition_point(|start| *start <= offset) - 1;
        json!({"line": line, "character": self.text[self.starts[line]..offset].encode_utf16().count()})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_utf_16_units_and_every_line_ending_counts() {
        let text = "é😀x\r\n日本\rb\n";
        let positions = Positions::of(text);
        for (line, character, rest) in [(0, 3, "x"), (1, 1, "本"), (2, 0, "b")] {
            let (position, offset) =
                (json!({"line": line, "character": character}), text.find(rest).unwrap());
            assert_eq!((positions.offset(&position), positions.position(offset)), (Some(offset), position));
        }
        let offset =
            |line: u64, character: u64| positions.offset(&json!({"line": line, "character": character}));
        assert_eq!([offset(0, 2), offset(0, 99), offset(u64::MAX, 0)], [Some(2), Some(7), Some(text.len())]);
    }
}
