//! Settings, and where each came from.

mod agent_spec;
mod settings;
mod source;

pub use agent_spec::{AgentSpec, Backend, Preset};
pub use settings::{Limits, Mode, Notify, OnBlocked, Recheck, Review, Settings, Watchdog, forbids};
pub use source::{PROJECT_FILE, Source, cache_dir, user_file};
