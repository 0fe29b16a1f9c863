//! The log that `GLLA_LOG` switches on, such as `debug` or `glla::process=debug`.

use std::{env, io};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Logs to stderr, which in a background run is the run's log file.
pub fn start() {
    let wanted = env::var("GLLA_LOG").unwrap_or_default();
    if wanted.is_empty() {
        return;
    }
    match wanted.parse::<Targets>() {
        Ok(targets) => {
            // Its own report of a failed write would panic on a closed stderr.
            let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
            tracing_subscriber::registry().with(targets).with(lines).init();
        }
        Err(cause) => {
            eprintln!("warning: GLLA_LOG is ignored: {cause}; write `debug` or `glla::process=debug`")
        }
    }
}
