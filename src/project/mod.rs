//! The plan on disk and what was confirmed of it, and every commit that glla makes.

pub mod amend;
pub mod base;
pub mod base_tests;
mod board;
mod commit;
pub mod confirm;
mod exam_store;
mod fingerprint;
mod ledger;
mod ledger_store;
mod location;
mod lock;
pub mod plan_file;
mod plan_guard;
mod plan_store;
mod proposal;
pub mod rollback;
mod secret_store;
pub mod sign_off;
mod stores;
mod ticks;
mod watcher;
mod worktree;
mod writers;

pub use board::{Board, Entry, State};
pub use exam_store::{ExamStore, StoredExam};
pub use fingerprint::{Trace, WorktreeFingerprint};
pub use ledger::{Base, Closed, Closing, Ledger, Record};
pub use location::Project;
pub use lock::Lock;
pub use plan_store::check_plan;
pub use proposal::Proposal;
pub use secret_store::secrets_of;
pub use stores::Stores;
pub use watcher::Watcher;
