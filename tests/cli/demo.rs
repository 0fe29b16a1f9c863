//! `glla demo`.

use std::fs;
use std::path::PathBuf;

use crate::support::sandbox::Sandbox;

#[test]
fn the_demo_refuses_three_claims_and_signs_the_fourth_whatever_the_persons_settings() {
    let mut sandbox = Sandbox::new();
    let ignore = sandbox.home.join("ignore");
    fs::write(&ignore, "*.md\n*.csv\n").unwrap();
    let git = format!(
        "[commit]\ngpgSign = true\n[gpg]\nprogram = false\n[core]\nautocrlf = true\nexcludesFile = {ignore:?}\n"
    );
    fs::write(sandbox.home.join(".gitconfig"), git).unwrap();
    sandbox.only_settings("not: [valid");
    sandbox.env.push(("GIT_DIR".to_owned(), sandbox.repo.join(".git").display().to_string()));
    let before = sandbox.git("rev-parse HEAD");
    let ran = sandbox
        .glla("demo '../a demo'")
        .ok()
        .says("scripted")
        .says("checks: refused")
        .says("protected: refused")
        .says("the hidden exam failed: csv prints the same rows");
    let ran = ran.says("Glla-Goal: csv-export").says("a demo'");
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains('\x1b'));
    assert_eq!(sandbox.git("rev-parse HEAD"), before);
    assert!(!sandbox.home.join(".cache").exists());

    sandbox.env.pop();
    fs::remove_file(sandbox.home.join(".gitconfig")).unwrap();
    sandbox.only_settings("agents:\n  worker: { backend: pi, model: acme/m1 }\n  auditor: none\n");
    sandbox.repo = sandbox.dir.join("a demo");
    sandbox.assert_clean();
    assert_eq!(sandbox.sign_offs(), ["csv-export"]);
    assert_eq!(sandbox.sh("sh shelf.sh csv"), sandbox.git("show HEAD~6:tests/books.csv"));
    for command in ran.stdout.lines().filter_map(|line| line.strip_prefix("  glla ")) {
        sandbox.glla(command).ok();
    }
    sandbox.edit("plan.md", "in one field", "in two fields");
    sandbox.glla("verify").exits(1).says("reworded");
}

#[test]
fn with_no_folder_the_demo_makes_a_temporary_one() {
    let mut sandbox = Sandbox::new();
    sandbox.env.push(("TMPDIR".to_owned(), sandbox.dir.display().to_string()));
    let result = sandbox.glla("demo --json").ok().json();
    sandbox.assert_clean();
    sandbox.repo = PathBuf::from(result["dir"].as_str().unwrap());
    assert!(sandbox.repo.starts_with(&sandbox.dir));
    assert_eq!(result["sign_off"], sandbox.git("rev-parse HEAD"));
}

#[test]
fn the_demo_takes_only_an_empty_folder() {
    let sandbox = Sandbox::new();
    sandbox.glla("demo .").exits(2).says("is not empty");
    sandbox.glla("demo app.txt").exits(2).says("is not a folder");
    sandbox.glla("demo new/..").exits(2);
    assert_eq!(sandbox.sh("ls; git log --format=%s"), "app.txt\nStart");
    sandbox.sh("mkdir empty");
    sandbox.glla("demo empty").ok();
    assert_eq!(sandbox.git("log --format=%s"), "Start");
}
