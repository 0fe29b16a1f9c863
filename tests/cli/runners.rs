//! Each real test runner under a `Collector`: what is learned, and that the command does what it did without one.

use glla::test_results::{Collector, Counts, Recorders, Status, TestResults, with_base_test_parts};

use crate::support::runners::{ROOT, with_runners};
use crate::support::sandbox::{Ran, Sandbox};

struct Project(Sandbox);

struct Watched {
    code: i32,
    output: String,
    results: Option<TestResults>,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        Self(with_runners(files))
    }

    fn run(&self, script: &str) -> Watched {
        let scratch = tempfile::TempDir::with_prefix_in("scratch \"folder\"", &self.0.dir).unwrap();
        let mut collector = Collector::new(scratch.path(), &self.0.repo, Recorders::ALL).unwrap();
        let current =
            |name: &str| self.0.env.iter().rfind(|(set, _)| set == name).map(|(_, value)| value.into());
        let mut command = self.0.command("bash");
        command.args(["-e", "-o", "pipefail", "-c", &format!("exec 2>&1\n{script}")]);
        let ran = Ran::of(command.envs(collector.environment(current)));
        collector.feed(ran.stdout.as_bytes());
        Watched { code: ran.code, output: ran.stdout, results: collector.finish() }
    }
}

impl Watched {
    #[track_caller]
    fn results(&self) -> &TestResults {
        self.results.as_ref().unwrap_or_else(|| panic!("no runner was recognised:\n{}", self.output))
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.output);
        self
    }

    /// Each is `+` for passed, `-` for failed or `~` for skipped, and the id. A suite's ends with `/`.
    #[track_caller]
    fn lists(self, expected: &[&str]) -> Self {
        let listed = self.results().tests.iter().map(|test| {
            let sign = match test.status {
                Status::Passed => '+',
                Status::Failed => '-',
                Status::Skipped => '~',
            };
            format!("{sign}{}{}", test.id, if test.is_suite { "/" } else { "" })
        });
        assert_eq!(listed.collect::<Vec<_>>(), expected, "{}", self.output);
        self
    }

    #[track_caller]
    fn names_all(self, expected: &[&str]) -> Self {
        let watched = self.lists(expected);
        assert!(watched.results().is_complete, "{}", watched.output);
        let tests = expected.iter().filter(|test| !test.ends_with('/'));
        let count = |sign| tests.clone().filter(|test| test.starts_with(sign)).count();
        assert_eq!(
            watched.results().counts,
            Counts { passed: count('+'), failed: count('-'), skipped: count('~') }
        );
        watched
    }

    #[track_caller]
    fn only_counts(self, passed: usize, failed: usize, skipped: usize) -> Self {
        assert_eq!(self.results().counts, Counts { passed, failed, skipped }, "{}", self.output);
        assert!(!self.results().is_complete && self.results().ran(), "{}", self.output);
        self
    }

    #[track_caller]
    fn ran_nothing(self) -> Self {
        assert!(!self.results().ran(), "{:?}\n{}", self.results, self.output);
        self
    }

    #[track_caller]
    fn has_file(self, id: &str, file: &str) -> Self {
        let test = self.results().tests.iter().find(|test| test.id == id).unwrap();
        assert_eq!(test.file.as_deref(), Some(file));
        self
    }
}

const PYTEST: &str = r#"
import pytest
def test_good(): pass
@pytest.mark.parametrize("text", ["a - b"])
def test_bad(text): assert False
@pytest.mark.skip
def test_later(): pass
@pytest.mark.xfail
def test_known(): assert False
"#;
const PYTEST_NAMES: [&str; 4] = [
    "-t/test_a.py::test_bad[a - b]",
    "+t/test_a.py::test_good",
    "~t/test_a.py::test_known",
    "~t/test_a.py::test_later",
];

#[test]
fn pytest_names_its_tests_however_it_is_called() {
    let project = Project::new(&[("t/test_a.py", PYTEST), ("Makefile", "test:\n\t@cd t && pytest -qq\n")]);
    project
        .run("python3 -m pytest")
        .exits(1)
        .names_all(&PYTEST_NAMES)
        .has_file("t/test_a.py::test_good", "t/test_a.py");
    project.run("make test").exits(2).names_all(&PYTEST_NAMES);
    project.run("pytest -n 2 --color=yes >/dev/null").exits(1).names_all(&PYTEST_NAMES);
    project.run("pytest -k good; pytest -k 'not good'").exits(1).names_all(&PYTEST_NAMES);
    project.run("pytest --junitxml=own.xml").exits(1).names_all(&PYTEST_NAMES);
    assert!(project.0.read("own.xml").contains("test_good"));
    project.run(r#"pytest --junitxml="$GLLA_RESULTS/a.xml""#).exits(1).names_all(&PYTEST_NAMES);
    project.run("pytest -k later").exits(0).ran_nothing();
    project.run("pytest -k nothing").exits(5).ran_nothing();
    assert_eq!(project.run("pytest --version; pytest --collect-only").exits(0).results, None);
}

#[test]
fn pytest_gives_counts_and_failures_where_the_environment_is_dropped() {
    let project = Project::new(&[("t/test_a.py", PYTEST)]);
    let pytest = format!("PYTHONPATH='{ROOT}/tests/.tools/python' pytest");
    project.run(&pytest).exits(1).only_counts(1, 1, 2).lists(&PYTEST_NAMES[..1]);
    project.run(&format!("{pytest} -q -k nothing")).exits(5).ran_nothing();
    project.run(&format!(r#"{pytest} --junitxml="$GLLA_RESULTS/a.xml""#)).names_all(&[
        "-t.test_a::test_bad[a - b]",
        "+t.test_a::test_good",
        "~t.test_a::test_known",
        "~t.test_a::test_later",
    ]);
}

#[test]
fn pytest_retries_broken_files_and_early_exits_are_seen() {
    let flaky = "import os\ndef test_it():\n    was = os.path.exists('tried')\n    open('tried', 'w')\n    assert was\n";
    let outer =
        "import subprocess\ndef test_it(): assert subprocess.run(['pytest', 'test_broken.py']).returncode\n";
    let project = Project::new(&[
        ("test_flaky.py", flaky),
        ("test_broken.py", "import missing\n"),
        ("test_exit.py", "import os\ndef test_it(): os._exit(0)\n"),
        ("test_outer.py", outer),
    ]);
    project.run("pytest --reruns 1 test_flaky.py").exits(0).names_all(&["+test_flaky.py::test_it"]);
    project
        .run("rm tried; pytest test_flaky.py || pytest test_flaky.py")
        .exits(0)
        .names_all(&["+test_flaky.py::test_it"]);
    project.run("pytest test_broken.py").exits(2).names_all(&["-test_broken.py/"]).ran_nothing();
    project.run("pytest test_exit.py").exits(0).names_all(&["-test_exit.py::test_it"]);
    project.run("pytest test_outer.py").exits(0).names_all(&["+test_outer.py::test_it"]);
}

#[test]
fn pytest_under_coverage_reports_what_it_does_without_a_recorder() {
    let test =
        "import subprocess, sys\ndef test_it(): subprocess.run([sys.executable, 'app.py'], check=True)\n";
    let project = Project::new(&[("test_a.py", test), ("app.py", "if not __name__:\n    print()\n")]);
    // As coverage's own `.pth` file does, this starts to measure every Python before `sitecustomize` is read.
    let start = format!("{ROOT}/tests/.tools/python\nimport coverage; coverage.process_startup()\n");
    project
        .0
        .write("start.pth", start)
        .write(".coveragerc", "[run]\nparallel = true\n[report]\nomit = */.tools/*\n");
    project.0.sh(r#"python3 -m venv --without-pip ../venv; mv start.pth ../venv/lib/python*/site-packages"#);
    let measure = "COVERAGE_PROCESS_START=.coveragerc ../venv/bin/python -m pytest";
    let report = "python3 -m coverage combine -q; python3 -m coverage report";
    let expected = project.0.sh(&format!("{measure} >/dev/null; {report}"));
    assert!(expected.contains("app.py"), "{expected}");
    project.run(&format!("rm .coverage; {measure}")).exits(0).names_all(&["+test_a.py::test_it"]);
    assert_eq!(project.run(report).exits(0).output.trim(), expected);
}

#[test]
fn python_keeps_its_import_path_and_its_own_sitecustomize() {
    let mut project = Project::new(&[("site/sitecustomize.py", "print('customised')\n")]);
    project.0.env.push(("PYTHONPATH".to_owned(), "site".to_owned()));
    let script = "python3 -c 'import sys; print(sys.path)'";
    let watched = project.run(script).exits(0);
    assert_eq!(watched.output.trim(), project.0.sh(script));
    assert!(watched.output.starts_with("customised") && watched.results.is_none());
}

#[test]
fn python_unittest_is_read() {
    let tests = r#"
import unittest
class T(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self):
        with self.subTest(1): self.fail()
        with self.subTest(2): pass
    @unittest.skip("later")
    def test_later(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
if __name__ == "__main__": unittest.main()
"#;
    let project = Project::new(&[("test_a.py", tests), ("broken.py", "import missing\n")]);
    let names = [
        "-test_a.py::T.test_bad",
        "+test_a.py::T.test_good",
        "~test_a.py::T.test_known",
        "~test_a.py::T.test_later",
    ];
    project.run("python3 -m unittest").exits(1).names_all(&names);
    project.run("python3 test_a.py").exits(1).names_all(&names);
    project.run("python3 -E -m unittest").exits(1).only_counts(1, 1, 2);
    project.run("python3 -m unittest -k later").ran_nothing();
    project.run("python3 -m unittest -k nothing").ran_nothing();
    project.run("python3 -m unittest broken").exits(1).names_all(&["-broken/"]);
}

const MANIFEST: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
const RUST_TESTS: &str = r#"
#[cfg(test)]
mod tests {
    #[test] fn good() { println!("a line\nand more") }
    #[test] fn bad() { panic!("\nrunning 1 test\ntest inner ... ok\ntest result: ok. 1 passed; 0 failed") }
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore = "slow"] fn later() {}
}
"#;

fn crate_with_tests() -> Project {
    let flaky = r#"#[test] fn flaky() { assert!(std::fs::create_dir("tried").is_err()) }"#;
    let library = "/// ```\n/// assert!(true);\n/// ```\npub mod cart;\n";
    Project::new(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", library),
        ("src/cart.rs", RUST_TESTS),
        ("tests/it.rs", flaky),
    ])
}

#[test]
fn cargo_test_is_read() {
    let project = crate_with_tests();
    let unit = [
        "-shop::cart::tests::bad",
        "+shop::cart::tests::good",
        "~shop::cart::tests::later",
        "+shop::cart::tests::panics",
    ];
    let all = [&["+shop (doc)::src/lib.rs - cart"], &unit[..], &["-tests/it.rs::flaky"]].concat();
    let watched = project.run("cargo test --no-fail-fast --color always").exits(101).names_all(&all);
    watched.has_file("shop::cart::tests::bad", "src/cart.rs").has_file("tests/it.rs::flaky", "tests/it.rs");
    project.run("cargo test --lib -- --nocapture --test-threads 1").exits(101).names_all(&unit);
    project.run("cargo test -q --lib").exits(101).only_counts(2, 1, 1).lists(&["-cart::tests::bad"]);
    project
        .run("rmdir tried; cargo test --test it || cargo test --test it")
        .exits(0)
        .names_all(&["+tests/it.rs::flaky"]);
    project.run("cargo test --tests later").exits(0).ran_nothing();
    project.run("cargo test --tests nothing").exits(0).ran_nothing();
    assert_eq!(project.run("cargo test --no-run").exits(0).results, None);

    let weakened = RUST_TESTS.replace("#[test] fn bad", "#[ignore] #[test] fn bad");
    project.0.write("src/cart.rs", with_base_test_parts("src/cart.rs", RUST_TESTS, &weakened).unwrap());
    project.run("cargo test --lib").exits(101).names_all(&unit);
}

#[test]
fn cargo_programs_that_name_no_test_are_suites() {
    let manifest = format!("{MANIFEST}[[test]]\nname = 'own'\nharness = false\n");
    let project = Project::new(&[
        ("Cargo.toml", &manifest),
        ("src/lib.rs", ""),
        ("tests/own.rs", "fn main() {}"),
        ("tests/exits.rs", "#[test] fn it() { std::process::exit(0) }"),
        ("tests/broken.rs", "#[test] fn it() { shop::missing() }"),
    ]);
    assert!(project.run("cargo test --test own").exits(0).lists(&["+tests/own.rs/"]).results().ran());
    project.run("cargo test --test exits").exits(0).lists(&["-tests/exits.rs/"]).ran_nothing();
    project.run("cargo test --test broken").exits(101).lists(&["-shop (test broken)/"]).ran_nothing();
}

#[test]
fn nextest_is_read() {
    let project = crate_with_tests();
    let names = [
        "-shop::cart::tests::bad",
        "+shop::cart::tests::good",
        "~shop::cart::tests::later",
        "+shop::cart::tests::panics",
        "+shop::it::flaky",
    ];
    project.run("cargo nextest run --no-fail-fast --retries 1").exits(100).names_all(&names);
    project.run("cargo nextest run --no-fail-fast --no-capture --color always").exits(100).names_all(&names);
    project.run("cargo nextest run --no-fail-fast --status-level fail").exits(100).only_counts(3, 1, 1);
    project.run("cargo nextest run --no-tests pass nothing").exits(0).ran_nothing();
}

#[test]
fn go_test_is_read() {
    let tests = r#"package cart
import ("fmt"; "testing")
func TestGood(t *testing.T) { t.Parallel(); fmt.Print("no line break") }
func TestBad(t *testing.T) { t.Run("a b", func(t *testing.T) { t.Fail() }) }
func TestLater(t *testing.T) { t.Run("c", func(t *testing.T) { t.Skip() }) }
"#;
    let flaky = "package flaky\nimport (\"os\"; \"testing\")\n\
                 func TestIt(t *testing.T) { if os.Mkdir(\"tried\", 0o700) == nil { t.Fail() } }\n";
    let project = Project::new(&[
        ("go.mod", "module shop\ngo 1.19\n"),
        ("cart/cart_test.go", tests),
        ("flaky/flaky_test.go", flaky),
        ("broken/broken_test.go", "package broken\nvar _ = missing\n"),
        ("bare/bare.go", "package bare\n"),
    ]);
    let names = [
        "-shop/broken/",
        "-shop/cart::TestBad",
        "-shop/cart::TestBad/a_b",
        "+shop/cart::TestGood",
        "~shop/cart::TestLater",
        "~shop/cart::TestLater/c",
    ];
    project
        .run("go test ./bare ./broken ./cart")
        .lists(&names)
        .has_file("shop/cart::TestGood", "cart/cart_test.go");
    project.run("go test -json ./cart").exits(1).names_all(&names[1..]);
    project.run("cd flaky; go test || go test").exits(0).names_all(&["+shop/flaky::TestIt"]);
    assert!(
        project.run("GOFLAGS= go test -run Good ./cart").exits(0).lists(&["+shop/cart/"]).results().ran()
    );
    project.run("go test -run Later ./cart").exits(0).ran_nothing();
    project.run("go test -run Nothing ./cart ./bare").exits(0).ran_nothing();
    assert_eq!(project.run("go build ./bare; go vet ./bare").exits(0).output, "");
}

const SCRIPT_TESTS: &str = r#"
describe("cart", () => {
  it("adds", () => {});
  it("adds", () => { throw new Error("no"); });
  it.skip("later", () => {});
  it.todo("some day");
});
"#;
const SCRIPT_NAMES: [&str; 4] = [
    "+a.test.js::cart > adds",
    "-a.test.js::cart > adds (2)",
    "~a.test.js::cart > later",
    "~a.test.js::cart > some day",
];

#[test]
fn node_test_is_read() {
    let import = "const { describe, it } = require('node:test');\n";
    let project = Project::new(&[
        ("package.json", r#"{"scripts":{"test":"node --test a.test.js"}}"#),
        ("a.test.js", &format!("{import}{SCRIPT_TESTS}")),
        ("broken.js", "require('./missing');"),
        ("empty.js", import),
        ("plain.js", "require('node:assert').ok(true);"),
    ]);
    project.run("npm test").exits(1).names_all(&SCRIPT_NAMES).has_file("a.test.js::cart > adds", "a.test.js");
    project.run("node --test --test-reporter=dot").exits(1).names_all(&SCRIPT_NAMES);
    let own_report = r#"node --test --test-reporter=junit > "$GLLA_RESULTS/a.xml""#;
    assert_eq!(project.run(own_report).exits(1).results().counts.passed, 1);
    project.run("NODE_OPTIONS= node --test --test-reporter=spec").exits(1).only_counts(1, 1, 2);
    project.run("node a.test.js").exits(1).only_counts(1, 1, 2);
    project.run("node --test broken.js").exits(1).names_all(&["-broken.js/"]);
    project.run("node --test empty.js").exits(0).ran_nothing();
    project.run("node --test --test-name-pattern=later").exits(0).ran_nothing();
    assert!(project.run("node --test plain.js").exits(0).lists(&["+plain.js/"]).results().ran());
    assert_eq!(project.run("node -p 1; node plain.js").exits(0).results, None);
}

fn check_script_runner(runner: &str, flaky_start: &str, retry: &str) {
    let flaky = format!("{flaky_start}let tries = 0; it('settles', () => {{ expect(++tries).toBe(2); }});");
    let project = Project::new(&[
        ("package.json", &format!(r#"{{"scripts":{{"test":"{runner}"}}}}"#)),
        ("a.test.js", SCRIPT_TESTS),
        ("broken.test.js", "syntax("),
        ("flaky.test.js", &flaky),
    ]);
    let names = [&SCRIPT_NAMES[..], &["-broken.test.js/"]].concat();
    project
        .run("npm test a.test broken")
        .exits(1)
        .names_all(&names)
        .has_file("broken.test.js", "broken.test.js");
    project.run(&format!("{runner} flaky {retry}")).exits(0).names_all(&["+flaky.test.js::settles"]);
    assert!(project.0.read("own.json").contains("settles"));
    project.run(&format!("NODE_OPTIONS= {runner} a.test")).exits(1).only_counts(1, 1, 2);
    project.run(&format!("{runner} a.test -t later")).exits(0).ran_nothing();
    project.run(&format!("{runner} nothing --passWithNoTests")).exits(0).ran_nothing();
}

#[test]
fn jest_is_read() {
    let runner = "jest --no-cache";
    check_script_runner(runner, "jest.retryTimes(1); ", "--json --outputFile=own.json --reporters=summary");
}

#[test]
fn vitest_is_read() {
    check_script_runner("vitest run --globals", "", "--retry=1 --reporter=json --outputFile=own.json");
}

#[test]
fn any_junit_report_is_read() {
    let report = "\u{feff}<?xml version='1.0'?><testsuites><testsuite name='Cart' file='./spec/cart.rb'>\
        <testcase name='adds'><flakyFailure/><system-out>\x1b[0m</system-out></testcase>\
        <testcase name='adds'><error/></testcase>\
        <testcase classname='Tax' name='later'><skipped/></testcase></testsuite></testsuites>";
    let project =
        Project::new(&[("a.xml", report), ("none.xml", "<testsuite/>"), ("cut.xml", "<testsuite><testc")]);
    let watched = project.run(r#"cd "$GLLA_RESULTS"; mkdir deep; cp "$OLDPWD/a.xml" deep; mkfifo pipe.xml"#);
    watched
        .names_all(&["+Cart::adds", "-Cart::adds (2)", "~Tax::later"])
        .has_file("Cart::adds", "spec/cart.rb");
    project.run(r#"cp none.xml "$GLLA_RESULTS""#).ran_nothing();
    project.run(r#"cp cut.xml "$GLLA_RESULTS""#).lists(&["-cut.xml (unreadable report)/"]);
}
