//! glla's modules, visible only so that its own tests can reach them. There is no public Rust API.
#![doc(hidden)]

pub mod agent;
pub mod api;
pub mod checks;
pub mod cli;
pub mod config;
pub mod control;
pub mod draft;
pub mod error;
pub mod event;
pub mod evidence;
pub mod file;
pub mod folder;
pub mod gate;
pub mod history;
pub mod id;
pub mod import;
pub mod logging;
pub mod lsp;
pub mod mcp;
pub mod pi;
pub mod plan;
pub mod process;
pub mod project;
pub mod repo;
pub mod run;
pub mod secrets;
pub mod store;
pub mod test_results;
pub mod text;
pub mod units;
pub mod view;
pub mod yaml;
