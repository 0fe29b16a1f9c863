//! Settings, and where each came from.

mod agent_spec;
mod agents;
mod edit;
mod keys;
mod load;
mod names;
mod setting;
mod settings;
mod source;
#[cfg(test)]
mod tests;
mod values;

pub use agent_spec::{AgentSpec, Backend, Preset};
pub use edit::{set, unset};
pub use load::{Entry, entries, plan_defaults, select};
pub use settings::{Limits, Mode, Notify, OnBlocked, Recheck, Review, Settings, Watchdog, forbids};
pub use source::{PROJECT_FILE, Source, cache_dir, data_dir, rewrite, user_file};
