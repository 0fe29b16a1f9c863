//! Everything that glla keeps: the plan on disk, the confirmed copy, the journal and the lock.

mod board;
pub mod journal;
mod ledger;
mod lock;
pub mod plan_file;
pub mod private;
mod project;
mod terms;
mod watcher;
mod writers;

pub use board::{Board, Entry, State};
pub use ledger::{Base, Closed, Closing, Landing, Ledger, Record, Restore};
pub use lock::Lock;
pub use project::{DEFAULT_PLAN, EVIDENCE_FOLDER, Project, evidence_path};
pub use terms::TermFiles;
pub use watcher::Watcher;
