//! What people and scripts are shown. Nothing here changes anything.

pub mod diagnostics;
pub mod diff;
mod dossier;
mod evidence;
pub mod progress;
pub mod report;
mod standing;
pub mod stats;
mod status;
mod status_text;
pub mod style;
mod survey;
pub mod watch;

pub use dossier::Dossier;
pub use evidence::Evidence;
pub use standing::Standing;
pub use status::{GoalStatus, Held, Question, Status};
pub use survey::Survey;
