//! What a check finds around it, and what happens when that is not enough at the base.

use super::{assert_holds, confirm, noted, planned};
use crate::support::sandbox::{Sandbox, goal};

fn with_check(check: &str) -> Sandbox {
    planned(&format!("---\nchecks:\n  - |\n    {check}\n---\n{}", goal("one")))
}

#[test]
fn checks_run_as_in_ci_in_an_ordinary_repository_and_outside_conda() {
    let mut sandbox = with_check(
        r#"echo "$CI ${CONDA_PREFIX-none} $(command -v mine || echo none) $(git config extensions.objectformat || echo none)" > $SANDBOX/seen"#,
    );
    sandbox.sh("mkdir -p ../conda/bin; touch ../conda/bin/mine; chmod +x ../conda/bin/mine");
    let conda = sandbox.dir.join("conda").display().to_string();
    sandbox.env[0].1.insert_str(0, &format!("{conda}/bin:"));
    sandbox.env.extend([("CONDA_PREFIX".into(), conda), ("CONDA_DEFAULT_ENV".into(), "mine".into())]);
    sandbox.glla("goals ready").ok();
    assert_eq!(noted(&sandbox, "seen"), ["true none none none"]);
}

#[test]
fn the_checkouts_path_has_no_dot_folder() {
    let home = tempfile::TempDir::with_prefix("home").unwrap();
    let mut sandbox = with_check("case $(pwd -P) in */.*) exit 1;; esac");
    sandbox.sh(&format!("cp -R ~/. {:?}", home.path()));
    sandbox.env.push(("HOME".into(), home.path().display().to_string()));
    sandbox.glla("goals ready").ok();
    assert!(home.path().join("glla-checkouts").is_dir());
}

#[test]
fn python_imports_nothing_from_the_worktree_through_an_outside_install() {
    let sandbox = planned("- [ ] goal: One\n  - verify: `python3 -c 'import calc.local'`\n");
    sandbox.write("src/calc/__init__.py", "").write(".gitignore", "local.py\n__pycache__\n").commit("Start");
    sandbox
        .sh(r#"site=$(python3 -m site --user-site); mkdir -p "$site"; echo "$PWD/src" > "$site/calc.pth""#);
    sandbox.write("src/calc/local.py", "").sh("python3 -c 'import calc.local'");
    confirm(&sandbox);
    sandbox.glla("goals review one").exits(1).says("No module named 'calc.local'");
}

#[test]
fn a_lock_file_in_a_subfolder_gets_its_setup() {
    let sandbox = with_check("test -e web/node_modules/installed");
    crate::support::pi::script(
        &sandbox.home.join("bin/pnpm"),
        "mkdir node_modules; touch node_modules/installed",
    );
    sandbox.write("web/package.json", "{}").write("web/pnpm-lock.yaml", "").commit("Web");
    sandbox.glla("goals ready").ok().says("cd ./web; pnpm install");
}

#[test]
fn a_project_that_glla_cannot_set_up_costs_no_turn() {
    let sandbox = planned("- [ ] goal: One\n  - verify: `no-such-runner`\n");
    sandbox.write("package.json", r#"{"devDependencies": {"no-such-runner": "1"}}"#).commit("Manifest");
    sandbox.glla("goals ready").exits(1).says("cannot tell how to install what package.json names");
    assert_eq!(sandbox.steps(), [""; 0]);
}

#[test]
fn a_check_that_fails_once_at_the_base_is_tried_again() {
    let sandbox = with_check("! mkdir $SANDBOX/failed-once");
    sandbox.glla("goals ready").ok();
    assert!(
        sandbox.dir.join("failed-once").exists()
            && !sandbox.evidence("one").contains("| exit 1 | exit 0 |\n\n")
    );
}

#[test]
fn new_terms_get_a_new_baseline() {
    let sandbox = with_check("test -e tool");
    sandbox.glla("goals ready").exits(1).says("before any work");
    sandbox.edit("plan.md", "checks:", "setup: touch tool\nchecks:");
    confirm(&sandbox);
    sandbox.glla("resume").ok();
    assert_holds(&sandbox.evidence("one"), &["| `test -e tool` | plan check | exit 0 | exit 0 |"]);
}

#[test]
fn a_check_sees_the_files_as_committed_whatever_an_earlier_one_rewrote() {
    let sandbox =
        planned("- [ ] goal: One\n  - verify: `echo mended > app.txt`\n  - verify: `grep mended app.txt`\n");
    confirm(&sandbox);
    sandbox.glla("goals review one").exits(1).says("`grep mended app.txt` failed");
}

#[test]
fn code_that_is_committed_under_an_editors_name_is_shown_to_the_auditor() {
    let sandbox = planned(&goal("one"));
    sandbox.on("work", "echo UNSEEN > plan.md.tmp.sh; touch one.txt; commit; decide done");
    sandbox.glla("goals ready").ok();
    assert_holds(&sandbox.prompt("audit", 1), &["+UNSEEN"]);
}

#[test]
fn a_program_that_is_linked_into_the_worktree_runs_as_committed() {
    let sandbox = planned("- [ ] goal: One\n  - verify: `mine`\n");
    crate::support::pi::script(
        &sandbox.repo.join("cli.sh"),
        r#"cat "$(dirname "$(readlink -f "$0")")/word.local""#,
    );
    sandbox.write(".gitignore", "*.local\n").write("word.local", "").commit("Tool");
    sandbox.sh(r#"mkdir -p ~/bin; ln -s "$PWD/cli.sh" ~/bin/mine; mine"#);
    confirm(&sandbox);
    sandbox.glla("goals review one").exits(1).says("word.local: No such file");
}

#[test]
fn an_install_is_made_again_when_a_file_that_it_reads_has_changed() {
    let rows = [
        ("python3", vec![("requirements.txt", "-r more/base.txt")], "more/base.txt"),
        (
            "pnpm",
            vec![
                ("pnpm-lock.yaml", ""),
                ("pnpm-workspace.yaml", ""),
                ("templates/package.json", r#"{"scripts":{"prepare":"x"}}"#),
            ],
            "templates/source",
        ),
    ];
    for (tool, files, source) in rows {
        let sandbox = planned("- [ ] goal: One\n  - verify: `grep old .venv/made`\n");
        let install =
            format!("mkdir -p .venv/bin; cp {source} .venv/made; ln -s $(which true) .venv/bin/python");
        crate::support::pi::script(&sandbox.home.join("bin").join(tool), &install);
        for (path, content) in files {
            sandbox.write(path, content);
        }
        sandbox.write(source, "old").commit("Old");
        confirm(&sandbox);
        sandbox.glla("goals review one").ok();
        sandbox.write(source, "new").commit("New");
        sandbox.glla("goals review one").exits(1).says("`grep old .venv/made` failed");
    }
}
