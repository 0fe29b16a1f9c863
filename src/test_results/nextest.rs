//! Reads the output of `cargo nextest run`.

use super::tally::{Runner, Tallies};
use super::{Status, Test, summaries};

#[derive(Default)]
pub struct Nextest {
    /// Between `Starting` and `Summary`.
    is_running: bool,
    /// The results that this run has printed.
    named: usize,
}

impl Nextest {
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    pub fn read(&mut self, line: &str, tallies: &mut Tallies) {
        let line = line.trim_start();
        if line.starts_with("Starting ") && line.contains(" across ") && line.contains(" binar") {
            self.is_running = true;
            self.named = 0;
            return;
        }
        let Some((label, rest)) = line.split_once(" [") else { return };
        let Some((_, rest)) = rest.split_once("] ") else { return };
        if label == "Summary" && rest.contains(" run: ") {
            let tally = tallies.entry(Runner::Nextest).or_default();
            let counts = summaries::counts(rest);
            tally.summed.add_all(counts);
            tally.lacks_names |= self.named < counts.total();
            *self = Self::default();
        } else if self.is_running
            && let Some(status) = status(label)
        {
            // Newer versions count the tests: `(2/14)`.
            let name =
                rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(rest, |(_, name)| name);
            let id = name.trim_start().replacen(' ', "::", 1);
            tallies.entry(Runner::Nextest).or_default().add(Test::new(id, None, status));
            self.named += 1;
        }
    }
}

/// From `PASS`, `SIGABRT` or `TRY 2 FAIL`. A retry shortens the word.
fn status(label: &str) -> Option<Status> {
    let word = label.rsplit(' ').next()?;
    match word {
        _ if label.starts_with("SETUP") => None,
        "PASS" | "LEAK" | "TIMEOUT-PASS" | "TMPASS" => Some(Status::Passed),
        "SKIP" => Some(Status::Skipped),
        "FAIL" | "XFAIL" | "LEAK-FAIL" | "LKFAIL" | "TIMEOUT" | "TMT" | "ABORT" | "ABRT" | "SEGV" => {
            Some(Status::Failed)
        }
        _ if word.starts_with("SIG") || label.starts_with("ABORT") => Some(Status::Failed),
        _ => None,
    }
}
