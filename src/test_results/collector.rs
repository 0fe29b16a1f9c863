//! Watches one command: its environment before, its output meanwhile, and its reports after.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex::bytes::Regex;

use super::cargo::Cargo;
use super::go::{self, Go};
use super::nextest::Nextest;
use super::summaries::Summaries;
use super::tally::Tallies;
use super::{Counts, TestResults, junit, records};

const LONGEST_LINE: usize = 4096;
/// Node's coverage leaves out what is under `node_modules`.
const NODE_RECORDER: &str = "node_modules/recorder.cjs";
const NODE_FILES: [&str; 9] = [".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts", "package.json"];

/// Which languages get a recorder. A project's tools may be written in one that its tests are not.
#[derive(Debug, Clone, Copy)]
pub struct Recorders {
    pub python: bool,
    pub node: bool,
}

impl Recorders {
    pub const ALL: Self = Self { python: true, node: true };

    pub fn for_files<'a>(mut paths: impl Iterator<Item = &'a str> + Clone) -> Self {
        let python = paths.clone().any(|path| path.ends_with(".py"));
        Self { python, node: paths.any(|path| NODE_FILES.iter().any(|end| path.ends_with(end))) }
    }

    fn write(self, folder: &Path) -> io::Result<()> {
        if self.python {
            fs::create_dir(folder.join("python"))?;
            fs::write(folder.join("python/sitecustomize.py"), include_str!("recorders/sitecustomize.py"))?;
            fs::write(folder.join("python/recorder.py"), include_str!("recorders/recorder.py"))?;
        }
        if self.node {
            fs::create_dir(folder.join("node_modules"))?;
            fs::write(folder.join(NODE_RECORDER), include_str!("recorders/recorder.cjs"))?;
        }
        Ok(())
    }
}

pub struct Collector {
    folder: PathBuf,
    recorders: Recorders,
    checkout: PathBuf,
    line: Vec<u8>,
    cargo: Cargo,
    nextest: Nextest,
    go: Go,
    summaries: Summaries,
    tallies: Tallies,
}

impl Collector {
    /// It keeps its files in `folder`, which must be empty.
    pub fn new(folder: &Path, checkout: &Path, recorders: Recorders) -> io::Result<Self> {
        fs::create_dir(folder.join("junit"))?;
        recorders.write(folder)?;
        let checkout = checkout.canonicalize()?;
        Ok(Self {
            folder: folder.to_owned(),
            recorders,
            line: Vec::new(),
            cargo: Cargo::new(&checkout),
            nextest: Nextest::default(),
            go: Go::new(&checkout),
            summaries: Summaries::default(),
            tallies: Tallies::new(),
            checkout,
        })
    }

    /// The variables to set last. `current` gives the value that a variable would otherwise have in the command.
    pub fn environment(&self, current: impl Fn(&str) -> Option<OsString>) -> Vec<(OsString, OsString)> {
        let folder = &self.folder;
        // The option `-v` would make every other Go command talk too.
        let go_flags = joined("-test.v", " ", go::flags(&current));
        let mut variables = vec![
            ("GLLA_RESULTS", folder.join("junit").into()),
            ("GOFLAGS", go_flags),
            ("NEXTEST_STATUS_LEVEL", "all".into()),
        ];
        if self.recorders.python {
            variables.push(("PYTHONPATH", joined(folder.join("python"), ":", current("PYTHONPATH"))));
        }
        if self.recorders.node {
            let recorder =
                folder.join(NODE_RECORDER).to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
            let option = format!("--require \"{recorder}\"");
            variables.push(("NODE_OPTIONS", joined(option, " ", current("NODE_OPTIONS"))));
        }
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    /// Takes stdout and stderr, in the order in which they were written.
    pub fn feed(&mut self, output: &[u8]) {
        for part in output.split_inclusive(|byte| *byte == b'\n') {
            let room = LONGEST_LINE - self.line.len();
            self.line.extend(&part[..part.len().min(room)]);
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// `None` if no runner was recognised.
    pub fn finish(mut self) -> Option<TestResults> {
        self.end_line();
        let mut tallies = self.tallies;
        self.cargo.finish(&mut tallies);
        self.go.finish(&mut tallies);
        let runs = records::read(&self.folder.join("records.jsonl"), &self.checkout, &mut tallies);
        self.summaries.finish(&runs, &mut tallies);
        junit::read(&self.folder.join("junit"), &self.checkout, &mut tallies);
        if tallies.is_empty() {
            return None;
        }
        let mut results = TestResults { tests: Vec::new(), counts: Counts::default(), is_complete: true };
        for tally in tallies.into_values() {
            results.counts.add_all(tally.counts());
            results.is_complete &= !tally.lacks_names;
            results.tests.extend(tally.tests.into_values());
        }
        results.tests.sort_by(|a, b| a.id.cmp(&b.id));
        results.tests.dedup_by(|a, b| a.id == b.id);
        Some(results)
    }

    fn end_line(&mut self) {
        // The crate that strips escapes drops tabs too, and Go's lines need them.
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;]*[A-Za-z]|\(B)").expect("the pattern is valid"));
        if self.line.contains(&0x1b) {
            self.line = COLOUR.replace_all(&self.line, b"").into_owned();
        }
        let line = String::from_utf8_lossy(&self.line);
        let line = line.trim_end();
        self.nextest.read(line, &mut self.tallies);
        // nextest shows what a failed test printed, which is in the form of `cargo test`.
        if !self.nextest.is_running() {
            self.cargo.read(line, &mut self.tallies);
        }
        self.go.read(line, &mut self.tallies);
        self.summaries.read(line);
        self.line.clear();
    }
}

fn joined(first: impl Into<OsString>, separator: &str, rest: Option<OsString>) -> OsString {
    let mut value = first.into();
    if let Some(rest) = rest.filter(|rest| !rest.is_empty()) {
        value.extend([OsStr::new(separator), &rest]);
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collect(output: &[u8], chunk: usize) -> Option<TestResults> {
        let folder = tempfile::tempdir().unwrap();
        let mut collector = Collector::new(folder.path(), folder.path(), Recorders::ALL).unwrap();
        output.chunks(chunk).for_each(|part| collector.feed(part));
        assert!(collector.line.len() <= LONGEST_LINE);
        collector.finish()
    }

    #[test]
    fn the_output_of_other_programs_is_no_result() {
        let output = "ok 1 - works\nok\nPASS\n0 errors in 0.3s\n2 warnings in 1.2s\n     Running `target/debug/app`\n\
                      test this ... ok\nOK\nTests: see the manual\n# pass 3\nerror: could not compile `a` (lib)\n";
        assert_eq!(collect(output.as_bytes(), 64), None);
    }

    #[test]
    fn colours_line_ends_and_endless_lines_do_not_matter() {
        let output = format!("{}\n\x1b[32m2 passed\x1b[0m, 1 skipped in 0.01s\r\n{0}", "x".repeat(20_000));
        for chunk in [1, 7, 100_000] {
            let results = collect(output.as_bytes(), chunk).unwrap();
            assert_eq!(results.counts, Counts { passed: 2, failed: 0, skipped: 1 });
        }
    }

    #[test]
    fn a_named_error_does_not_stand_for_an_unnamed_pass() {
        let output =
            "= short test summary info =\nERROR a.py::test_b - no fixture\n1 passed, 1 error in 0.01s\n";
        let results = collect(output.as_bytes(), 64).unwrap();
        assert_eq!(results.counts, Counts { passed: 1, failed: 1, skipped: 0 });
        assert_eq!(results.status("a.py::test_b"), Some(crate::test_results::Status::Failed));
        assert!(!results.is_complete);
    }

    #[test]
    fn no_mixture_of_lines_panics() {
        let lines = [
            "     Running tests/é.rs (target/debug/deps/é-1)",
            "   Doc-tests a",
            "running 1 test",
            "test a.rs - (line 99999999999999999999) ... ok",
            "test é ... ",
            "failures:",
            "    é",
            "test result: ok. 18446744073709551615 passed; 0 failed",
            "    Starting 1 test across 1 binary",
            "  TRY 2 PASS [ 1s] (1/1) a é",
            "     Summary [ 1s] 1 test run: 1 passed",
            "=== RUN   Test/é",
            "--- FAIL: Test (0s)",
            "ok  \té\t1s",
            "FAIL\t",
            "Ran 1 test in 0s",
            "FAILED (failures=9)",
            "= short test summary info =",
            "FAILED a[ - ",
            "18446744073709551615 passed in 1s",
            "# duration_ms 1",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let output: String =
                (0..40).map(|_| format!("{}\n", lines[random.usize(..lines.len())])).collect();
            assert_eq!(collect(output.as_bytes(), 5), collect(output.as_bytes(), 4096), "{output}");
        }
    }

    #[test]
    fn the_settings_of_the_person_stay() {
        let folder = tempfile::tempdir().unwrap();
        let saved = folder.path().join("env");
        fs::write(&saved, "GOPROXY=off\nGOFLAGS=-tags=slow\n").unwrap();
        let collector = Collector::new(folder.path(), folder.path(), Recorders::ALL).unwrap();
        let environment = collector.environment(|name| match name {
            "GOENV" => Some(saved.clone().into()),
            "PYTHONPATH" => Some("src".into()),
            "NODE_OPTIONS" => Some("--no-warnings".into()),
            _ => None,
        });
        for (name, end) in
            [("GOFLAGS", " -tags=slow"), ("PYTHONPATH", ":src"), ("NODE_OPTIONS", " --no-warnings")]
        {
            let (_, value) = environment.iter().find(|(set, _)| set == name).unwrap();
            assert!(value.to_string_lossy().ends_with(end), "{value:?}");
        }
    }
}
