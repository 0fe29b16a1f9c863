//! Starts, streams, times out and ends children, and finds what they leave behind.

mod child;
mod ending;
mod launch;
mod lifeline;
mod output;
mod owner;
mod programs;
mod reaper;
mod run;
mod stream;
mod suspension;
mod system;
mod table;
#[cfg(test)]
mod tests;

pub use child::{Child, Exit};
pub use ending::{end, ended, kill};
pub use launch::{GIT_HOOK_VARIABLES, Launch, UNATTENDED_VARIABLES, in_new_session};
pub use output::Capped;
pub use owner::Owner;
pub use reaper::Awaited;
pub use run::{Finished, run};
pub use stream::Stream;
pub use suspension::{
    Suspended, awake_time, sleep_awake, suspend, suspend_on_ctrl_z, suspend_self, time_suspended,
};
pub use system::pid_namespace;
pub use table::{Process, compiler_servers, is_running_in, session_of, with_descendants};
