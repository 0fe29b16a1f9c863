//! The edited text, with a blank line wherever old and new lines would run together.

use crate::plan::syntax::{list_item, margin, split_lines};

pub struct Output {
    pub text: String,
    pub ending: &'static str,
    pub seam: Seam,
}

/// What happened just before the end of the output.
#[derive(Clone, Copy, PartialEq)]
pub enum Seam {
    Whole,
    Added,
    Cut,
}

impl Output {
    pub fn original(&mut self, text: &str) {
        let Some(first) = split_lines(text).next() else { return };
        let starts_blank = first.trim().is_empty();
        let seam = std::mem::replace(&mut self.seam, Seam::Whole);
        if seam != Seam::Whole && !starts_blank {
            self.blank_line();
        }
        // A removed goal takes one of the blank lines around it along.
        let is_doubled = seam == Seam::Cut && starts_blank && self.ends_blank();
        self.text += if is_doubled { &text[first.len()..] } else { text };
    }

    pub fn new_lines(&mut self, text: &str) {
        self.text += &text.replace('\n', self.ending);
        self.seam = Seam::Added;
    }

    pub fn blank_line(&mut self) {
        if !self.ends_blank() {
            self.text += self.ending;
        }
    }

    fn ends_blank(&self) -> bool {
        self.last_line().trim_start_matches('\u{feff}').trim().is_empty()
    }

    /// After a paragraph or HTML, Markdown would take a numbered line for more of the same.
    pub fn ends_in_list(&self) -> bool {
        let last = self.last_line();
        !margin(last).is_empty() || list_item(last).is_some()
    }

    fn last_line(&self) -> &str {
        let text = self.text.strip_suffix('\n').unwrap_or(&self.text);
        text.strip_suffix('\r').unwrap_or(text).rsplit(['\r', '\n']).next().unwrap_or_default()
    }
}
