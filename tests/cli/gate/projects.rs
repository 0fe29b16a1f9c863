//! Real Cargo, npm and uv projects, from `init` to sign-offs with no `setup`. Their dependencies are local.

use std::env;
use std::path::PathBuf;

use super::assert_holds;
use crate::support::sandbox::Sandbox;

/// An editable build backend in a few lines, so that no registry is needed.
const BACKEND: &str = r#"
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    name, info = "calc-1.0-py3-none-any.whl", "calc-1.0.dist-info/"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("src"))
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: calc\nVersion: 1.0\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "RECORD", "")
    return name
"#;

/// Runs `init`, keeps its front matter, and adds a goal for each command.
fn start(sandbox: &Sandbox, check: &str, goals: [&str; 2]) {
    sandbox.commit("Start");
    sandbox.settings("limits: { rounds: 1 }\nreview: off").glla("init").ok();
    let template = sandbox.read("plan.md");
    let (terms, _) = template.split_once("\n## ").unwrap();
    assert!(terms.contains(check) && !terms.contains("\nsetup:"), "{terms}");
    let [one, two] = goals;
    sandbox.plan(&format!(
        "{terms}\n- [ ] goal: One\n  - verify: `{one}`\n- [ ] goal: Two\n  - verify: `{two}`\n"
    ));
}

fn fingerprint(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.sh(&format!("find {folder} -exec ls -ldi {{}} +; find {folder} -type f -exec cksum {{}} +"))
}

fn npm_offline() -> [(String, String); 2] {
    [("npm_config_offline", "true"), ("npm_config_update_notifier", "false")]
        .map(|(name, value)| (name.into(), value.into()))
}

fn runs_of(sandbox: &Sandbox, command: &str) -> usize {
    let is_it = |event: &&serde_json::Value| event["command"].as_str().unwrap().starts_with(command);
    sandbox.events("check_ran").iter().filter(is_it).count()
}

#[test]
fn a_cargo_project_builds_its_dependency_once() {
    let mut sandbox = Sandbox::empty("calc");
    let rustup = env::var_os("RUSTUP_HOME").map_or(env::home_dir().unwrap().join(".rustup"), PathBuf::from);
    sandbox.env.push(("RUSTUP_HOME".into(), rustup.display().to_string()));
    sandbox.env.extend(env::var("RUSTUP_TOOLCHAIN").map(|toolchain| ("RUSTUP_TOOLCHAIN".into(), toolchain)));
    let package =
        |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2021\"\n");
    sandbox
        .write("Cargo.toml", package("calc") + "[dependencies]\nbase = { path = \"base\" }\n")
        .write("src/main.rs", "fn main() { println!(\"{}\", base::TEN); }\n")
        .write("base/Cargo.toml", package("base"))
        .write("base/src/lib.rs", "pub const TEN: u8 = 10;\n")
        .write(".gitignore", "/target\n")
        .sh("cargo generate-lockfile --offline");
    start(
        &sandbox,
        "cargo test",
        [
            "cargo run 2>&1 | tee -a $SANDBOX/built | grep -x 11",
            "cargo run 2>&1 | tee -a $SANDBOX/built | grep -x 12",
        ],
    );
    sandbox.on("work", r#"echo "fn main() { for n in 1..=$TURN { println!(\"{}\", base::TEN + n); } }" > src/main.rs; commit"#);
    sandbox.glla("goals ready").ok();
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
    let built = super::noted(&sandbox, "built").join("\n");
    assert_eq!(
        (built.matches("Compiling base").count(), built.matches("Compiling calc").count()),
        (1, 3),
        "{built}"
    );
    assert!(!sandbox.repo.join("target").exists());
}

#[test]
fn an_npm_project_is_installed_when_its_manifest_changes_and_the_users_copy_is_untouched() {
    let mut sandbox = Sandbox::empty("calc");
    sandbox.env.extend(npm_offline());
    sandbox
        .write("../base/package.json", r#"{"name":"base","version":"1.0.0"}"#)
        .write("../base/index.js", "exports.ten = 10;\n")
        .write("package.json", r#"{"name":"calc","version":"1.0.0","scripts":{"test":"node index.js"}}"#)
        .write("index.js", "console.log(require('base').ten);\n")
        .write(".gitignore", "node_modules\n")
        .sh("npm pack ../base; npm install --no-audit ./base-1.0.0.tgz; touch node_modules/mine");
    start(&sandbox, "npm test", ["node index.js | grep -x 11", "npm run -s twelve | grep -x 12"]);
    let before = fingerprint(&sandbox, "node_modules");
    let work = r#"echo "console.log(require('base').ten + 1);" > index.js
        [ $TURN = 1 ] || npm pkg set scripts.twelve='echo 12'; commit"#;
    sandbox.on("work", work).glla("goals ready").ok();
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
    assert_eq!(runs_of(&sandbox, "npm ci"), 2, "at the first base, and for the new script");
    assert_eq!(fingerprint(&sandbox, "node_modules"), before);
}

#[test]
fn an_npm_project_that_builds_as_it_installs_is_installed_for_every_commit() {
    let mut sandbox = Sandbox::empty("calc");
    sandbox.env.extend(npm_offline());
    let scripts = r#"{"prepare":"mkdir -p dist && cp number dist/","test":"cat dist/number"}"#;
    sandbox
        .write("../base/package.json", r#"{"name":"base","version":"1.0.0"}"#)
        .write("package.json", format!(r#"{{"name":"calc","version":"1.0.0","scripts":{scripts}}}"#))
        .write("number", "0\n")
        .write(".gitignore", "node_modules\ndist\n")
        .sh("npm pack ../base; npm install --no-audit ./base-1.0.0.tgz");
    start(&sandbox, "npm test", ["grep -x 1 dist/number", "grep -x 2 dist/number"]);
    sandbox.on("work", "echo $TURN >> number; commit").glla("goals ready").ok();
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
}

#[test]
fn a_uv_projects_editable_install_tests_the_checkouts_code_and_the_users_venv_is_untouched() {
    let mut sandbox = Sandbox::empty("calc");
    // A shim on PATH may need the real home.
    let python =
        std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    let python = String::from_utf8(python.expect("Python is not installed").stdout).unwrap();
    sandbox.env.extend([("UV_OFFLINE".into(), "1".into()), ("UV_PYTHON".into(), python.trim().to_owned())]);
    let build = "[build-system]\nrequires = []\nbuild-backend = \"backend\"\nbackend-path = [\".\"]\n";
    sandbox
        .write("pyproject.toml", format!("[project]\nname = \"calc\"\nversion = \"1.0\"\nrequires-python = \">=3.8\"\n{build}"))
        .write("backend.py", BACKEND)
        .write("src/calc/__init__.py", "TEN = 10\n")
        .write("tests/test_calc.py", "import unittest, calc\nclass Test(unittest.TestCase):\n    def test(self): assert calc.TEN == 10\n")
        .write(".gitignore", ".venv\n__pycache__\n*_local.py\n")
        .sh("uv sync");
    // The person has activated their environment, whose `calc` is the worktree's.
    let venv = sandbox.repo.join(".venv").display().to_string();
    let path = format!("{venv}/bin:{}", sandbox.sh("echo $PATH"));
    sandbox.env.extend([("VIRTUAL_ENV".into(), venv), ("PATH".into(), path)]);
    start(
        &sandbox,
        "uv run python3 -m unittest",
        ["python -c 'import calc.one; print(calc.__file__)'", "python -c 'import calc.two'"],
    );
    let before = fingerprint(&sandbox, ".venv");
    let work = "touch src/calc/$GLLA_GOAL.py src/calc/two_local.py
        [ $TURN = 2 ] && echo 'import calc.two_local' > src/calc/two.py; commit";
    sandbox.on("work", work).glla("goals ready").exits(1).says("No module named 'calc.two_local'");
    assert_holds(&sandbox.evidence("one"), &["\n./src/calc/__init__.py"]);
    sandbox.on("work", ": > src/calc/two.py; commit").glla("goal resume").ok();
    assert!(runs_of(&sandbox, "uv sync") > 1, "the project itself is built for every commit");
    assert_eq!(fingerprint(&sandbox, ".venv"), before);
}

#[test]
fn init_suggests_checks_for_the_kind_of_project_and_overwrites_nothing() {
    let rows = [
        ("touch go.mod", "go test ./..."),
        (r#"echo '{"scripts":{"test":"jest"}}' > package.json; touch pnpm-lock.yaml"#, "pnpm test"),
        (r#"echo '{"dependencies":{}}' > package.json"#, "\nsetup: npm install"),
        ("echo pytest > requirements.txt", "\nsetup: python3 -m venv"),
        ("echo 'test:' > Makefile", "make test"),
    ];
    for (project, words) in rows {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("{project}; mkdir deep; cd deep; glla init"));
        assert_holds(&sandbox.read("plan.md").replace(['"', '\''], ""), &[words]);
        sandbox.plan("mine").glla("init").exits(1).says("already exists");
        assert_eq!(sandbox.read("plan.md"), "mine");
    }
}
