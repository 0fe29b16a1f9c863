//! Where glla's files are in a repository.

pub const DEFAULT_PLAN: &str = "plan.md";
pub const EVIDENCE_FOLDER: &str = ".glla/evidence";
/// Closed plans, and the plans of runs that have one of their own.
pub const PLANS_FOLDER: &str = ".glla/plans";

pub fn plan_path(name: &str) -> String {
    format!("{PLANS_FOLDER}/{name}.md")
}

/// The evidence for people.
pub fn evidence_path(id: &str) -> String {
    format!("{EVIDENCE_FOLDER}/{id}.md")
}

/// The evidence for programs.
pub fn evidence_data_path(id: &str) -> String {
    format!("{EVIDENCE_FOLDER}/{id}.json")
}
