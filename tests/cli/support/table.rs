//! Runs the rows of a table side by side, and names every one that fails.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::thread;

/// Rows spend most of their time waiting for other processes.
const AT_ONCE: usize = 6;

#[track_caller]
pub fn check_rows<Row: Sync>(rows: &[Row], name: fn(&Row) -> &str, check: impl Fn(&Row) + Sync) {
    let (waiting, failures) = (Mutex::new(rows.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(row) = next() {
                    if let Err(cause) = panic::catch_unwind(AssertUnwindSafe(|| check(row))) {
                        let why = cause.downcast_ref::<String>().and_then(|why| why.lines().next());
                        failures.lock().unwrap().push(format!(
                            "* {}: {}",
                            name(row),
                            why.unwrap_or("failed")
                        ));
                    }
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(
        failures.is_empty(),
        "{} of {} rows failed:\n{}",
        failures.len(),
        rows.len(),
        failures.join("\n")
    );
}
