//! What people and scripts are shown. Nothing here changes anything.

pub mod diagnostics;
pub mod diff;
pub mod evidence;
pub mod progress;
pub mod report;
pub mod stats;
pub mod status_text;
pub mod style;
pub mod watch;
