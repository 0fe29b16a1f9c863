//! The only code that runs a plan's commands: in the review checkout, after its setup, on the files as committed.

mod cargo;
mod check;
mod environment;
mod installed;
mod leftovers;
mod location;
mod pipes;
mod python;
pub mod reading;
mod runner;
pub mod setup;
mod shell;
pub mod worktree;

pub use check::{Check, CheckResult, Source, runs_in_worktree};
pub use location::{checkouts_folder, worktrees_folder};
pub use runner::{CheckRun, CheckRunner, CheckSignal, Observer, RunnerOptions};
