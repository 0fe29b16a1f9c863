//! Reads the output of `cargo test`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::tally::{Runner, Tallies, Tally};
use super::{Status, Test, summaries};

const MOST_TARGETS: usize = 10_000;

pub struct Cargo {
    checkout: PathBuf,
    /// Unknown under `-q`.
    target: Option<Target>,
    /// How often each label came since cargo last built, as two packages may each have a `tests/cli.rs`.
    labels: BTreeMap<String, usize>,
    /// From `running 3 tests` to `test result:`, by the names that the program prints.
    run: Option<Tally>,
    /// What failed tests printed is being shown, and may hold runs of its own.
    is_in_failures: bool,
    inner_runs: usize,
}

struct Target {
    /// What its tests' ids start with.
    label: String,
    root_file: Option<PathBuf>,
    /// One with `harness = false` never does.
    has_reported: bool,
}

impl Cargo {
    pub fn new(checkout: &Path) -> Self {
        Self {
            checkout: checkout.to_owned(),
            target: None,
            labels: BTreeMap::new(),
            run: None,
            is_in_failures: false,
            inner_runs: 0,
        }
    }

    pub fn read(&mut self, line: &str, tallies: &mut Tallies) {
        if is_start_of_run(line) {
            if self.run.is_some() {
                self.inner_runs += 1;
            }
            self.run.get_or_insert_default();
        } else if let Some(summary) = line.strip_prefix("test result: ") {
            match self.inner_runs.checked_sub(1) {
                Some(rest) => self.inner_runs = rest,
                None => self.end_run(summary, tallies),
            }
        } else if line.starts_with("error: test failed") || line.starts_with("error: doctest failed") {
            self.end_target(Status::Failed, tallies);
        } else if self.inner_runs == 0 {
            self.read_test(line);
            if !self.is_in_failures {
                self.read_cargos_line(line.trim_start(), tallies);
            }
        }
    }

    pub fn finish(mut self, tallies: &mut Tallies) {
        self.end_target(Status::Passed, tallies);
    }

    fn read_cargos_line(&mut self, line: &str, tallies: &mut Tallies) {
        if line.starts_with("Finished ") && line.contains(" target(s) in ") {
            self.end_target(Status::Passed, tallies);
            self.labels.clear();
        } else if let Some(name) = line.strip_prefix("Doc-tests ") {
            self.start_target(format!("{name} (doc)"), None, tallies);
        } else if let Some((source, program)) =
            line.strip_prefix("Running ").and_then(|rest| rest.split_once(".rs ("))
        {
            let program = program.rsplit('/').next().unwrap_or(program);
            let name = program.rsplit_once('-').map_or(program, |(name, _hash)| name);
            let (label, source) = match source.strip_prefix("unittests ") {
                Some("src/lib") => (name.to_owned(), "src/lib"),
                Some(source) => (format!("{name} ({source}.rs)"), source),
                None => (format!("{source}.rs"), source),
            };
            self.start_target(label, self.root_file(&format!("{source}.rs")), tallies);
        } else if let Some(rest) = line.strip_prefix("error: could not compile ")
            && let Some((target, _)) = rest.split_once(" due to")
            && (target.contains("(test ") || target.ends_with(" test)"))
        {
            let suite = Test::suite(target.replace(['`', '"'], ""), None, Status::Failed);
            tallies.entry(Runner::Cargo).or_default().add(suite);
        }
    }

    fn read_test(&mut self, line: &str) {
        let Some(run) = &mut self.run else { return };
        if line == "failures:" {
            self.is_in_failures = true;
        }
        if self.is_in_failures {
            // The closing list settles a test whose own output hid its result.
            if let Some(test) = line.strip_prefix("    ").and_then(|name| run.tests.get_mut(name)) {
                test.status = Status::Failed;
            }
            return;
        }
        let (name, status) = if let Some(name) = line.strip_suffix(" --- FAILED") {
            (name, Status::Failed)
        } else if let Some((name, result)) =
            line.strip_prefix("test ").and_then(|rest| rest.split_once(" ..."))
        {
            match result.trim_start() {
                "FAILED" => (name, Status::Failed),
                result if result.split(',').next() == Some("ignored") => (name, Status::Skipped),
                _ => (name, Status::Passed),
            }
        } else {
            return;
        };
        let modes = [" - should panic", " - compile fail", " - compile"];
        let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
        run.add(Test::new(name.to_owned(), None, status));
    }

    fn start_target(&mut self, mut label: String, root_file: Option<PathBuf>, tallies: &mut Tallies) {
        self.end_target(Status::Passed, tallies);
        if self.labels.len() < MOST_TARGETS {
            let times = self.labels.entry(label.clone()).or_default();
            *times += 1;
            if *times > 1 {
                label = format!("{label} ({times})");
            }
        }
        self.target = Some(Target { label, root_file, has_reported: false });
    }

    /// `status` is for a program that named no test.
    fn end_target(&mut self, status: Status, tallies: &mut Tallies) {
        let has_crashed = self.run.is_some();
        if has_crashed || self.target.as_ref().is_some_and(|target| !target.has_reported) {
            // After a crash, a line with no clear result may be that of the test that crashed.
            let mut run = self.run.take().unwrap_or_default();
            run.tests.retain(|_, test| test.status == Status::Failed);
            let label = self.target.as_ref().map_or("cargo test", |target| &target.label);
            let status = if has_crashed { Status::Failed } else { status };
            let tally = tallies.entry(Runner::Cargo).or_default();
            tally.add(Test::suite(label.to_owned(), self.file(""), status));
            tally.lacks_names = true;
            self.add_tests(run, tally);
        }
        self.target = None;
        self.is_in_failures = false;
        self.inner_runs = 0;
    }

    fn end_run(&mut self, summary: &str, tallies: &mut Tallies) {
        let run = self.run.take().unwrap_or_default();
        let counts = summaries::counts(summary);
        let tally = tallies.entry(Runner::Cargo).or_default();
        tally.summed.add_all(counts);
        tally.lacks_names |= run.named() != counts;
        self.add_tests(run, tally);
        self.is_in_failures = false;
        if let Some(target) = &mut self.target {
            target.has_reported = true;
        }
    }

    fn add_tests(&self, run: Tally, tally: &mut Tally) {
        // A doctest's name has its line, which any edit moves. Its place among those of its item is steadier.
        let mut tests: Vec<_> =
            run.tests.values().map(|test| (without_line(&test.id), test.status)).collect();
        tests.sort_by_key(|(name_and_line, _)| *name_and_line);
        for same in tests.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
            for (index, ((name, _), status)) in same.iter().enumerate() {
                let mut id = match &self.target {
                    Some(target) => format!("{}::{name}", target.label),
                    None => (*name).to_owned(),
                };
                if index > 0 {
                    id = format!("{id} ({})", index + 1);
                }
                tally.add(Test::new(id, self.file(name), *status));
            }
        }
    }

    /// Cargo gives a path from its package's root, and in a workspace does not say which package that is.
    fn root_file(&self, path: &str) -> Option<PathBuf> {
        let manifest = self.checkout.join("Cargo.toml");
        if !manifest.is_file() || !self.checkout.join(path).is_file() {
            return None;
        }
        let manifest: toml::Table = fs::read_to_string(manifest).ok()?.parse().ok()?;
        let has_members =
            manifest.get("workspace").is_some_and(|workspace| workspace.get("members").is_some());
        (!has_members).then(|| path.into())
    }

    /// The file of the innermost module that has one.
    fn file(&self, name: &str) -> Option<String> {
        let mut file = self.target.as_ref()?.root_file.clone()?;
        let mut folder = file.parent()?.to_owned();
        let modules = name.rsplit_once("::").map_or("", |(modules, _)| modules);
        for module in modules.split_terminator("::") {
            folder.push(module);
            let mut places = [folder.with_extension("rs"), folder.join("mod.rs")].into_iter();
            file = places.find(|place| self.checkout.join(place).is_file()).unwrap_or(file);
        }
        Some(file.to_string_lossy().into_owned())
    }
}

fn is_start_of_run(line: &str) -> bool {
    let words = line.strip_prefix("running ").and_then(|rest| rest.split_once(' '));
    words.is_some_and(|(number, noun)| number.parse::<usize>().is_ok() && matches!(noun, "test" | "tests"))
}

fn without_line(name: &str) -> (&str, usize) {
    match name.rsplit_once(" (line ") {
        Some((name, line)) => (name.trim_end_matches(" -"), line.trim_end_matches(')').parse().unwrap_or(0)),
        None => (name, 0),
    }
}
