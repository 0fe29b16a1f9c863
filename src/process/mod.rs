//! Starts, streams, times out and ends children, and finds what they leave behind.

mod child;
mod ending;
mod launch;
mod lines;
mod output;
mod owner;
mod reaper;
mod run;
mod system;
mod table;
#[cfg(test)]
mod tests;

pub use child::{Child, Exit};
pub use ending::{end, ended, kill};
pub use launch::{GIT_HOOK_VARIABLES, Launch, in_new_session};
pub use lines::Lines;
pub use output::{Capped, Decoder};
pub use owner::Owner;
pub use reaper::Awaited;
pub use run::{Finished, run};
pub use system::shed_memory;
pub use table::{Process, session_of, with_descendants};
