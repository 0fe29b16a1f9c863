//! What is wrong with a plan, where, and how to mend it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lines::Line;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// From 1, as is `column`.
    pub line: usize,
    pub column: usize,
    pub span: Range<usize>,
    pub severity: Severity,
    pub message: String,
    pub mend: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// What is wrong with a value, and the mend.
pub(super) type Fault = (String, &'static str);

/// Collects problems, up to more of each severity than anyone would read.
#[derive(Default)]
pub(super) struct Problems {
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Problems {
    pub fn error(&mut self, line: &Line, message: impl Into<String>, mend: impl Into<String>) {
        self.push(Problem::at(line, Severity::Error, message.into(), mend.into()));
    }

    pub fn warn(&mut self, line: &Line, message: impl Into<String>, mend: impl Into<String>) {
        self.push(Problem::at(line, Severity::Warning, message.into(), mend.into()));
    }

    pub fn push(&mut self, problem: Problem) {
        const MOST: usize = 1000;
        let list = if problem.severity == Severity::Error { &mut self.errors } else { &mut self.warnings };
        if list.len() < MOST {
            list.push(problem);
        }
    }

    pub fn in_file_order(self) -> Vec<Problem> {
        let mut all = [self.errors, self.warnings].concat();
        all.sort_by_key(|problem| problem.line);
        all
    }
}

impl Problem {
    pub(super) fn at(line: &Line, severity: Severity, message: String, mend: String) -> Self {
        let start = line.start + line.margin().len();
        let length = line.body().lines().next().unwrap_or_default().len();
        Self {
            line: line.number,
            column: line.margin().chars().count() + 1,
            span: start..start + length,
            severity,
            message,
            mend: Some(mend),
        }
    }
}

/// The known name that `word` is a slip of the keyboard away from.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distances = known.into_iter().filter(|name| name.len().abs_diff(word.len()) <= 2);
    distances
        .map(|name| (strsim::osa_distance(word, name), name))
        .filter(|(distance, name)| *distance <= if name.len() > 6 { 2 } else { 1 })
        .min()
        .map(|(_, name)| name)
}
