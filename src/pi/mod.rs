//! The pi extension, its installer, and the line over which it talks to a command.

mod install;
pub mod line;
pub mod request;
pub mod words;

pub use install::{Installed, Standing, standing};

/// The commands that have a slash command of their own. The rest are under `/glla`.
pub const OWN_COMMANDS: [&str; 5] = ["goals", "goal", "list", "loop", "review"];
