//! A file that the editor has open. It is read as a plan only when an answer needs it.

use serde_json::Value;

use super::positions::Positions;
use super::uri;
use crate::api::PlanBuffer;

pub struct Document {
    uri: String,
    text: String,
    /// `None` since the last change.
    buffer: Option<PlanBuffer>,
    /// It stays one while it is open, so that breaking its only goal is still reported.
    is_plan: bool,
}

/// A document that is a plan, as it is now.
pub struct Open<'a> {
    pub uri: &'a str,
    pub buffer: &'a PlanBuffer,
    pub positions: Positions<'a>,
}

impl Document {
    pub fn new(uri: &str, text: String) -> Self {
        Self { uri: uri.to_owned(), text, buffer: None, is_plan: false }
    }

    pub fn is_plan(&self) -> bool {
        self.is_plan
    }

    /// An edit with no range replaces all of the text.
    pub fn change(&mut self, edit: &Value) {
        let span = Positions::of(&self.text).span(&edit["range"]).unwrap_or(0..self.text.len());
        self.text.replace_range(span, edit["text"].as_str().unwrap_or_default());
        self.buffer = None;
    }

    /// `None` for Markdown that is no plan.
    pub fn read(&mut self) -> Option<Open<'_>> {
        let buffer =
            self.buffer.get_or_insert_with(|| PlanBuffer::new(uri::path(&self.uri), self.text.clone()));
        self.is_plan = self.is_plan || buffer.is_plan();
        self.is_plan.then(|| Open { uri: &self.uri, buffer, positions: Positions::of(&buffer.text) })
    }
}
