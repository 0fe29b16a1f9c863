//! The tests that an examiner wrote for a goal. Until the goal is signed off, no part of them is in the repository.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exam {
    pub command: String,
    pub files: Vec<ExamFile>,
    /// What it calls that did not exist at the base.
    pub interface: Option<String>,
    /// Why it was changed, each time that it was.
    pub amendments: Vec<String>,
    /// Its tests that failed at the base, where the runner named them.
    pub failed_at_base: Vec<String>,
    /// Whether the runner named every test there.
    pub named_all_at_base: bool,
    pub model: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExamFile {
    pub path: String,
    pub content: String,
    pub is_executable: bool,
}

/// All that is known of the exam outside its own folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExamState {
    Written {
        interface: Option<String>,
    },
    /// On the latest claim. The count is `None` if no runner was recognised.
    Passed {
        interface: Option<String>,
        tests: Option<usize>,
    },
    /// The goal goes on without one, for this reason.
    Absent(String),
}

impl ExamState {
    pub fn interface(&self) -> Option<String> {
        match self {
            Self::Written { interface } | Self::Passed { interface, .. } => interface.clone(),
            Self::Absent(_) => None,
        }
    }
}

impl Exam {
    /// For `git apply`, which passes over the lines before the first file.
    pub fn patch(&self) -> String {
        let command: String = self.command.lines().map(|line| format!("# {line}\n")).collect();
        let mut patch = format!("# Run it with:\n{command}");
        for ExamFile { path, content, is_executable } in &self.files {
            let (name, mode) =
                (|side| quoted(&format!("{side}/{path}")), if *is_executable { 755 } else { 644 });
            patch += &format!("diff --git {} {}\nnew file mode 100{mode}\n", name("a"), name("b"));
            // A line ends only at a line feed, as it does for git.
            let lines: Vec<&str> = content.split_inclusive('\n').collect();
            if !lines.is_empty() {
                patch += &format!("--- /dev/null\n+++ {}\n@@ -0,0 +1,{} @@\n", name("b"), lines.len());
                patch.extend(lines.iter().map(|line| format!("+{line}")));
                patch.extend((!content.ends_with('\n')).then_some("\n\\ No newline at end of file\n"));
            }
        }
        patch
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }
}

fn quoted(path: &str) -> String {
    if path.contains([' ', '"', '\\']) {
        format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        path.to_owned()
    }
}
