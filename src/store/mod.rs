//! The files that glla keeps beside the plan: the private state, the journal and the terms under `.glla/`.

pub mod journal;
mod paths;
pub mod private;
mod terms;

pub use paths::{DEFAULT_PLAN, EVIDENCE_FOLDER, PLANS_FOLDER, evidence_data_path, evidence_path, plan_path};
pub use terms::TermFiles;
