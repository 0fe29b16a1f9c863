//! Runs the rows of a table side by side, and names every one that fails. `ROW=words` runs only the rows whose
//! names hold those words, as in `ROW='hangs the check' tests/run fakes::`.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::{env, thread};

/// Rows spend most of their time waiting for other processes.
const AT_ONCE: usize = 6;

#[track_caller]
pub fn check_rows<Row: Sync>(rows: &[Row], name: fn(&Row) -> &str, check: impl Fn(&Row) + Sync) {
    let wanted = env::var("ROW").unwrap_or_default();
    let all = rows.len();
    let rows: Vec<&Row> = rows.iter().filter(|row| name(row).contains(&wanted)).collect();
    if !wanted.is_empty() {
        // Written past the harness's capture, since a misspelt name would otherwise pass unseen.
        let test = thread::current().name().unwrap_or_default().to_owned();
        writeln!(io::stderr(), "{test}: ROW picks {} of {all} rows", rows.len()).ok();
    }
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
