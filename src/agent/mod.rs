//! Talking to agents: one trait for a turn, its backends, prompts and decisions.

mod acp;
mod backend;
mod brief;
mod command;
mod crew;
mod decision;
mod environment;
mod failure;
mod guard_files;
mod invocation;
mod monitor;
mod pi;
mod prompts;
mod sessions;
mod transcript;
mod turn;
mod wire;

pub use acp::installation;
pub use backend::{Profile, reports_usage};
pub use brief::{Brief, CheckBrief, DraftBrief, Iteration};
pub use crew::Crew;
pub use decision::{Citation, Class, Decision, Finding, Judgment, Question, Report, decide};
pub use failure::{Failure, FailureKind, LONGEST_RESET};
pub use guard_files::GUARD_FILES;
pub use prompts::{CONTINUE, Definition, Prompts};
pub use transcript::transcript;
pub use turn::{Guard, Reply, Signal, Site, ToolCall, Turn};
