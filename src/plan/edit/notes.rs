//! What is added at the end of a section.

use std::collections::HashSet;

use crate::plan::canonical::wording;
use crate::plan::escape::{escape, escape_up_to};
use crate::plan::lines::Line;
use crate::plan::syntax::{join_line, list_item};
use crate::plan::write::quote;

/// A heading may hold a whole batch of questions.
const LONGEST_HEADING: usize = 6000;

pub struct Notes {
    /// Where they go. `None` if the section must be made.
    pub at: Option<usize>,
    pub text: String,
    known: HashSet<String>,
    /// The marker of the list that the section ends in.
    marker: Option<String>,
}

impl Notes {
    /// `section` is its heading and body, or empty.
    pub fn after(section: &[Line]) -> Self {
        let mut bullets: Vec<String> = Vec::new();
        let mut open = None;
        for line in section {
            let item = if line.is_text() { list_item(line.body()) } else { None };
            match (item, bullets.last_mut()) {
                (Some((marker, text)), _) => {
                    bullets.push(text.to_owned());
                    if line.indent() == 0 {
                        open = Some(marker).filter(|marker| marker.len() == 1);
                    }
                }
                (None, Some(text)) if open.is_some() && line.is_text() && !line.after_blank => {
                    join_line(text, line.body());
                }
                (None, _) => open = None,
            }
        }
        let known = bullets.iter().map(|text| wording(text)).collect();
        Self {
            at: section.last().map(Line::end),
            text: String::new(),
            known,
            marker: open.map(str::to_owned),
        }
    }

    pub fn bullet(&mut self, text: &str) {
        let text = escape(text);
        if !text.is_empty() && self.known.insert(wording(&text)) {
            let gap = if self.marker.is_some() { "" } else { "\n" };
            self.text += &format!("{gap}{} {text}\n", self.marker.get_or_insert("-".into()));
        }
    }

    pub fn quote(&mut self, heading: &str, text: &str) {
        self.marker = None;
        for paragraph in
            [escape_up_to(heading, LONGEST_HEADING), quote(text)].iter().filter(|text| !text.is_empty())
        {
            self.text += &format!("\n{paragraph}\n");
        }
    }
}
