//! What people and scripts are shown. Nothing here changes anything.

pub mod diagnostics;
pub mod progress;
mod status;
mod status_text;
pub mod style;
mod survey;
pub mod watch;

pub use status::{GoalStatus, Held, Question, Status};
pub use survey::Survey;
