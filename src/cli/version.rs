//! `glla version`.

use serde_json::json;

use super::{Context, output};
use crate::error::Result;
use crate::event::SCHEMA;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(context: &Context) -> Result<()> {
    if context.json {
        output::json(&json!({"schema": SCHEMA, "version": VERSION}));
    } else {
        output::result(&format!("glla {VERSION}"));
    }
    Ok(())
}
