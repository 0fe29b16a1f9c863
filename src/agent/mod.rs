//! Talking to agents: one trait for a turn, its backends, prompts and decisions.

mod brief;
mod decision;
mod guard_files;
mod prompts;

pub use brief::{Brief, CheckBrief, DraftBrief, Iteration};
pub use decision::{Citation, Class, Decision, Finding, Judgment, Question, Report, decide};
pub use guard_files::GUARD_FILES;
pub use prompts::{CONTINUE, Definition, Prompts};
