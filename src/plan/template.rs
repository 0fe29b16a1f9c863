//! The plans that glla starts people with.

use super::lines::Line;
use super::problem::Problems;
use super::terms::{flow_list, quoted};
use crate::text::one_line;

/// A plan with nothing in it, for commands that must create one.
pub const BLANK: &str = "## Goals\n\n## Log\n";

const TEMPLATE: &str = include_str!("../../templates/plan.md");
/// How every placeholder starts, which sets it apart from `Vec<T>` and `<name>`.
pub(super) const PLACEHOLDER: &str = "<fill in:";

/// The plan that `init` writes. It cannot be confirmed until its placeholders are replaced.
pub fn template(checks: &[String], setup: Option<&str>) -> String {
    let setup = setup.map_or("# setup: make deps".into(), |setup| format!("setup: {}", quoted(setup)));
    let checks = format!("checks: {}", flow_list(checks));
    let terms = format!(
        "---\n{checks:28}  # must pass at every sign-off\n{setup:28}  # prepares the review checkout\n"
    );
    TEMPLATE.replacen("---\n", &terms, 1)
}

pub(super) fn unfilled(line: &Line, text: &str, problems: &mut Problems) {
    // A backslash before it marks text that an agent or a person wrote about a placeholder.
    if let Some(at) = text.find(PLACEHOLDER).filter(|at| !text[..*at].ends_with('\\')) {
        let placeholder = text[at..].split_inclusive('>').next().unwrap_or_default();
        let message = format!("the template's placeholder `{}` is not filled in", one_line(placeholder, 80));
        problems.error(line, message, "replace it with your own words, or delete the line");
    }
}
