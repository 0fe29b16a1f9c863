//! The gate's mechanical steps, the evidence that they leave, and checking it again from history.

mod bench;
mod casefile;
mod check;
mod environment;
pub mod evidence;
pub mod history;
mod pitfalls;
mod protection;
pub mod reading;
pub mod receipts;
mod secrets;
mod setup;
mod sight;

pub use bench::{Bench, CheckSignal, Observer, Ran};
pub use casefile::{Casefile, Checkpoint, Reading, Ruling};
pub use check::{Check, CheckResult, Source, runs_in_worktree};
pub use pitfalls::pitfalls;
pub use protection::Protection;
pub use secrets::Secrets;
pub use sight::{Sight, unclean};
