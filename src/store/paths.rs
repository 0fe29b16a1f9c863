//! Where glla's files are in a repository.

pub const DEFAULT_PLAN: &str = "plan.md";
pub const EVIDENCE_FOLDER: &str = ".glla/evidence";

/// The evidence for people.
pub fn evidence_path(id: &str) -> String {
    format!("{EVIDENCE_FOLDER}/{id}.md")
}

/// The evidence for programs.
pub fn evidence_data_path(id: &str) -> String {
    format!("{EVIDENCE_FOLDER}/{id}.json")
}
