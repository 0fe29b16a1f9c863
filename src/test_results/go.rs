//! Reads the output of `go test -v` and `go test -json`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::tally::{Runner, Tallies, Tally};
use super::{Status, Test};

const MOST_PACKAGES: usize = 1000;

pub struct Go {
    checkout: PathBuf,
    /// The packages that have not ended. Plain output has one at a time, and names it only at its end.
    open: BTreeMap<String, Package>,
}

#[derive(Default)]
struct Package {
    started: Tally,
    ended: Tally,
    said_no_tests: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct JsonEvent {
    package: String,
    output: String,
}

/// The person's `GOFLAGS`. Setting the variable would hide those that `go env -w` saved.
pub fn flags(current: &impl Fn(&str) -> Option<OsString>) -> Option<OsString> {
    let variable = |name| current(name).filter(|value| !value.is_empty());
    if let Some(flags) = variable("GOFLAGS") {
        return Some(flags);
    }
    let home = variable("HOME").map(PathBuf::from);
    let settings = if cfg!(target_os = "macos") {
        home.map(|home| home.join("Library/Application Support"))
    } else {
        variable("XDG_CONFIG_HOME").map(PathBuf::from).or(home.map(|home| home.join(".config")))
    };
    let file = variable("GOENV").map(PathBuf::from).or(settings.map(|folder| folder.join("go/env")))?;
    text_of(&file)?.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(OsString::from)
}

impl Go {
    pub fn new(checkout: &Path) -> Self {
        Self { checkout: checkout.to_owned(), open: BTreeMap::new() }
    }

    pub fn read(&mut self, line: &str, tallies: &mut Tallies) {
        if !line.starts_with("{\"Time\":") {
            self.read_output("", line, tallies);
        } else if let Ok(event) = serde_json::from_str::<JsonEvent>(line) {
            self.read_output(&event.package, event.output.trim_end(), tallies);
        }
    }

    /// For a test program that was run without `go test`, or a command that was stopped.
    pub fn finish(mut self, tallies: &mut Tallies) {
        for (name, package) in std::mem::take(&mut self.open) {
            tallies.entry(Runner::Go).or_default().add_all(self.tests(&name, package));
        }
    }

    fn read_output(&mut self, key: &str, line: &str, tallies: &mut Tallies) {
        if let Some((verdict @ ("ok  " | "FAIL" | "?   "), rest)) = line.split_once('\t') {
            let package = self.open.remove(key).unwrap_or_default();
            self.end_package(package, verdict, rest, tallies.entry(Runner::Go).or_default());
        } else if self.open.len() >= MOST_PACKAGES && !self.open.contains_key(key) {
            tallies.entry(Runner::Go).or_default().lacks_names = true;
        } else if line == "testing: warning: no tests to run" {
            self.open.entry(key.to_owned()).or_default().said_no_tests = true;
        } else if let Some(name) = line.strip_prefix("=== RUN   ") {
            self.open.entry(key.to_owned()).or_default().started.add(Test::new(
                name.to_owned(),
                None,
                Status::Failed,
            ));
        } else if let Some(test) = result(line) {
            // `-count` repeats a test, and fails if it failed once.
            self.open.entry(key.to_owned()).or_default().ended.add_unless_failed(test);
        }
    }

    fn end_package(&self, package: Package, verdict: &str, rest: &str, tally: &mut Tally) {
        let name = rest.split(['\t', ' ']).next().unwrap_or(rest);
        let is_empty = package.said_no_tests || verdict == "?   " || rest.ends_with("[no tests to run]");
        let is_verbose = !package.started.tests.is_empty();
        let mut tests = self.tests(name, package);
        if verdict == "FAIL" && !tests.has_failure() {
            tests.add(Test::suite(name.to_owned(), None, Status::Failed));
        } else if !is_verbose && !is_empty {
            tests.lacks_names = true;
            if verdict != "FAIL" {
                tests.add(Test::suite(name.to_owned(), None, Status::Passed));
            }
        }
        tally.add_all(tests);
    }

    fn tests(&self, name: &str, package: Package) -> Tally {
        let mut all = package.started;
        all.tests.extend(package.ended.tests);
        let files = self.files(name);
        let mut tests = Tally::default();
        tests.lacks_names = all.lacks_names || package.ended.lacks_names;
        for test in all.tests.values() {
            // Go passes a test whose subtests were all skipped.
            let mut subtests = all.tests.range(format!("{}/", test.id)..format!("{}0", test.id)).peekable();
            let is_hollow =
                subtests.peek().is_some() && subtests.all(|(_, test)| test.status == Status::Skipped);
            let status =
                if is_hollow && test.status == Status::Passed { Status::Skipped } else { test.status };
            let function = test.id.split('/').next().unwrap_or(&test.id);
            let id = if name.is_empty() { test.id.clone() } else { format!("{name}::{}", test.id) };
            tests.add(Test::new(id, files.get(function).cloned(), status));
        }
        tests
    }

    /// The file of each function in a package's test files, if it is in the module at the checkout's root.
    fn files(&self, package: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        let manifest = text_of(&self.checkout.join("go.mod")).unwrap_or_default();
        let module = manifest.lines().find_map(|line| line.strip_prefix("module "));
        let Some(Ok(folder)) = module.map(|module| Path::new(package).strip_prefix(module.trim())) else {
            return files;
        };
        for entry in fs::read_dir(self.checkout.join(folder)).into_iter().flatten().flatten() {
            let file = folder.join(entry.file_name()).to_string_lossy().into_owned();
            if !file.ends_with("_test.go") {
                continue;
            }
            for line in text_of(&entry.path()).unwrap_or_default().lines() {
                if let Some((function, _)) = line.strip_prefix("func ").and_then(|rest| rest.split_once('('))
                {
                    files.insert(function.to_owned(), file.clone());
                }
            }
        }
        files
    }
}

/// `--- PASS: TestName (0.00s)`, which follows a test's own output if that lacks a line break.
fn result(line: &str) -> Option<Test> {
    let (word, rest) = line.rsplit_once("--- ")?.1.split_once(": ")?;
    let status = match word {
        "PASS" => Status::Passed,
        "FAIL" => Status::Failed,
        "SKIP" => Status::Skipped,
        _ => return None,
    };
    let (name, _) = rest.strip_suffix("s)")?.split_once(" (")?;
    Some(Test::new(name.to_owned(), None, status))
}

/// A named pipe would never answer.
fn text_of(file: &Path) -> Option<String> {
    if file.is_file() { fs::read_to_string(file).ok() } else { None }
}
