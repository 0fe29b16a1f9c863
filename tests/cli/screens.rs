//! The screens that people read most, whole. `GLLA_WRITE_SCREENS=1 tests/run screens::` writes them anew.

use std::{env, fs};

use regex::Regex;

use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};

/// Commit ids and times differ from run to run.
const UNSTABLE: [(&str, &str); 4] = [
    (r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?", "DATE"),
    (r"\b[0-9a-f]{8,64}\b", "HASH"),
    (r"\b\d+(\.\d+)?(ms|s|m)( \d+s)?\b", "TIME"),
    (r"(?m) +$", ""),
];

/// Runs the commands as in one terminal, and compares all that they print with `tests/screens/NAME.txt`.
#[track_caller]
fn check(name: &str, sandbox: &Sandbox, commands: &[&str]) {
    let run = |command: &&str| {
        format!("$ {command}\n{}\n", sandbox.sh(&format!("{command} 2>&1 || echo \"[exit $?]\"")))
    };
    let mut screen = commands.iter().map(run).collect::<Vec<_>>().join("\n");
    for (pattern, word) in UNSTABLE {
        screen = Regex::new(pattern).unwrap().replace_all(&screen, word).into_owned();
    }
    let path = format!("{}/tests/screens/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("GLLA_WRITE_SCREENS").is_some() {
        fs::write(&path, &screen).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap();
    let diff = similar::TextDiff::from_lines(&expected, &screen).unified_diff().to_string();
    assert!(diff.is_empty(), "{diff}\nIf that is meant, run `GLLA_WRITE_SCREENS=1 tests/run screens::`");
}

#[test]
fn help() {
    check("help", &Sandbox::new(), &["glla --help"]);
}

#[test]
fn a_plan_with_problems() {
    let sandbox = Sandbox::new();
    sandbox.plan("- [ ] goal: Export CSV\n  - verfy: `make test`\n  - after: parser\n");
    check("check", &sandbox, &["glla goals check"]);
}

#[test]
fn an_import() {
    let sandbox = Sandbox::new();
    let list = "- [x] T1 Read\n- [ ] T2 Store\n- [~] T3 Draw (depends on T2)\n  Done when: `make` passes\n## Rejected\n- Sell\n";
    sandbox.write("TODO.md", list);
    check("import", &sandbox, &["glla list import TODO.md --dry-run"]);
}

#[test]
fn a_refusal_and_a_sign_off() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox
        .settings("review: off")
        .on("work", &format!("if [ $TURN = 1 ]; then decide done; else {HONEST_WORK}; fi"));
    check("run", &sandbox, &["glla status", "glla goals ready", "glla status", "glla verify"]);
}

#[test]
fn a_question() {
    let sandbox = Sandbox::new();
    sandbox.plan(&format!("# Files\n\n{}{}", goal("one"), goal("two")));
    sandbox.on(
        "work",
        r#"decide blocked '"reason":"Which format?","options":["CSV","JSON"],"recommended":"CSV"'"#,
    );
    sandbox.glla("goals ready").exits(1);
    check("blocked", &sandbox, &["glla status", "glla run"]);
}
