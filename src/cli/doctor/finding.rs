//! One line of the doctor's report.

use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};
use crate::view::style::{BAD, GOOD, NOTABLE, STRONG, indented, paint};

/// The width of the level and the subject, which a finding's later lines are indented by.
const MARGIN: usize = 26;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Finding {
    pub subject: String,
    pub level: Level,
    pub message: String,
    pub mend: Option<String>,
    /// An agent's, where it gives them.
    pub version: Option<String>,
    pub model: Option<String>,
    /// The exit code that it earns if it is a fault.
    #[serde(skip)]
    pub kind: Option<ErrorKind>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Ok,
    /// A run can start all the same.
    Warning,
    Fault,
}

impl Finding {
    pub fn ok(subject: &str, message: impl Into<String>) -> Self {
        Self { subject: subject.to_owned(), message: message.into(), ..Self::default() }
    }

    pub fn warning(subject: &str, message: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { level: Level::Warning, mend: Some(mend.into()), ..Self::ok(subject, message) }
    }

    /// `usual_mend` is for an error that has no hint.
    pub fn fault(subject: &str, error: Error, usual_mend: &str) -> Self {
        let finding = Self::warning(subject, error.message, error.hint.as_deref().unwrap_or(usual_mend));
        Self { level: Level::Fault, kind: Some(error.kind), ..finding }
    }

    pub fn of(subject: &str, outcome: Result<String>, usual_mend: &str) -> Self {
        outcome.map_or_else(|error| Self::fault(subject, error, usual_mend), |words| Self::ok(subject, words))
    }

    pub fn text(&self, with_mend: bool) -> String {
        let level = match self.level {
            Level::Ok => paint(GOOD, "ok     "),
            Level::Warning => paint(NOTABLE, "warning"),
            Level::Fault => paint(BAD.bold(), "fault  "),
        };
        let mend = self.mend.as_ref().filter(|_| with_mend);
        let mend = mend.map(|mend| format!("\nmend: {mend}")).unwrap_or_default();
        let words = indented(&format!("{}{mend}", self.message), &" ".repeat(MARGIN));
        format!("{level}  {}  {}", paint(STRONG, format!("{:15}", self.subject)), words.trim_start())
    }
}
