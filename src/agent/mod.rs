//! Talking to agents: one trait for a turn, its backends, prompts and decisions.

mod acp;
mod backend;
mod bounds;
mod brief;
mod command;
mod conversation;
mod decision;
mod environment;
mod failure;
mod guard_files;
mod invocation;
mod json_process;
mod monitor;
mod pi;
mod plain_writes;
mod pool;
mod prompts;
mod repeats;
mod sessions;
mod told;
mod transcript;
mod turn;

pub use acp::{PRESETS, installation};
pub use backend::{Profile, reports_usage};
pub use brief::{Background, Brief, CheckBrief, DraftBrief, ExamBrief, Iteration};
pub use decision::{Citation, Class, Decision, Finding, Judgment, Question, Report, decide};
pub use failure::{Failure, FailureKind, LONGEST_RESET};
pub use guard_files::GUARD_FILES;
pub use plain_writes::plain_writes;
pub use pool::AgentPool;
pub use prompts::{CONTINUE, Definition, Prompts, REPEATING};
pub use sessions::end_conversations;
pub use transcript::transcript;
pub use turn::{Guard, Reply, Signal, ToolCall, Turn, Workspace};
