//! Runs in worktrees of their own.

use serde_json::json;

use super::{BLOCKED, assert_no_run_is_left, checkout, one_liner, path_of, quiet, run_named};
use crate::support::sandbox::{HONEST_WORK, goal, wait_until};
use crate::support::terminal::Terminal;

#[test]
fn two_runs_work_beside_a_dirty_checkout_and_both_land() {
    let sandbox = quiet();
    sandbox.on("work", &format!("reached $GLLA_GOAL; await go; {HONEST_WORK}"));
    sandbox.sh("echo staged >> app.txt; git add app.txt; echo edited >> app.txt; echo mine > notes.txt");
    let before = checkout(&sandbox);
    sandbox.glla(&format!("{} --worktree --detach", one_liner("one"))).ok().says("notes.txt");
    sandbox.glla(&format!("--worktree=second {} --detach", one_liner("two"))).ok();
    sandbox.wait_for("one");
    sandbox.wait_for("two");

    let run = run_named(&sandbox, "second");
    assert_eq!(
        json!([run["branch"], run["plan"], run["activity"], run["done"], run["total"]]),
        json!(["glla/second", ".glla/plans/second.md", "working", 0, 1])
    );
    assert!(run["pid"].is_u64() && !path_of(&sandbox, "second").starts_with(&sandbox.repo));
    assert_eq!(sandbox.glla("pi guard").ok().json()["live"], false);
    sandbox.glla("land one").exits(1).says("glla stop --run one");
    sandbox.glla("goal status --run second").ok().says("test -f two.txt");
    let view = Terminal::run(&sandbox, "glla watch");
    view.wait_for("one 0/1").wait_for("second 0/1");
    sandbox.release("go");
    view.wait_for("glla land one").wait_for("glla land second");
    assert_eq!(checkout(&sandbox), before);

    sandbox.glla("land").exits(2).says("one, second");
    sandbox.glla("land one").ok();
    sandbox.glla("land").ok().says("test -f one.txt");
    assert_eq!(sandbox.git("status --porcelain"), "MM app.txt\n?? notes.txt");
    sandbox.glla("verify --rerun").ok().says("2 signed off");
    assert_no_run_is_left(&sandbox);
    assert_eq!(sandbox.sh("git for-each-ref refs/glla/plans; ls ~/.cache/glla/checkouts"), "");
}

#[test]
fn a_plan_that_is_handed_over_has_one_live_copy_and_comes_back_done() {
    let mut sandbox = quiet();
    sandbox.plan(&format!("# Export\n\n{}{}", goal("one"), goal("two")));
    sandbox.glla("goals ready one --worktree").ok();
    let live = path_of(&sandbox, "export").join("plan.md");
    assert_eq!(sandbox.git("log --format=%s -1"), "glla: confirm one");
    sandbox.glla("status").ok().says(live.to_str().unwrap());
    assert_eq!(sandbox.states(), ["done", "draft"]);
    sandbox.glla("run --in-place").exits(1).says("live in run `export`");

    sandbox.env.push(("EDITOR".into(), "sed -i s/Write.two/Second/".into()));
    sandbox.glla("goals edit").ok();
    assert!(
        std::fs::read_to_string(&live).unwrap().contains("Second")
            && !sandbox.read("plan.md").contains("Second")
    );
    sandbox.edit("plan.md", "Export", "Import").glla("status").ok().says("not the live copy");
    sandbox.glla("goals ready").ok().says("not the live copy");
    sandbox.glla("land").exits(1).says("uncommitted edits: plan.md");

    sandbox.git("checkout plan.md");
    sandbox.glla("land").ok();
    sandbox.assert_clean();
    assert_eq!(
        (sandbox.states(), &sandbox.status()["next"]),
        (vec!["done".into(); 2], &json!("glla verify"))
    );
    sandbox.glla("run").ok().says("2 done");
    assert_eq!(sandbox.turns("work"), 2);
}

#[test]
fn a_worktree_is_set_up_from_the_projects_defaults_and_the_setting_makes_it_usual() {
    let sandbox = quiet();
    sandbox.write(".gitignore", "data/\n.env\nbuilt\n").commit("Ignore");
    sandbox.write("data/rows", "rows").write(".env", "A=1");
    sandbox.write(".glla/config.yaml", "worktree: true\nsetup: cat data/rows > built\nshare: [data, .env]\n");
    sandbox.on("work", &format!("grep -q rows built && test -f .env || exit 1; {HONEST_WORK}"));
    sandbox.glla(&one_liner("one")).ok().says("cat data/rows");
    assert!(!sandbox.repo.join("built").exists() && !sandbox.repo.join("one.txt").exists());
    sandbox.glla("land").ok();
    assert_eq!(sandbox.sh("cat data/rows; git status --porcelain; git ls-files data"), "rows");

    sandbox.on("work", HONEST_WORK).glla(&format!("{} --in-place", one_liner("two"))).ok();
    assert_eq!(sandbox.read("two.txt"), "two\n");
}

#[test]
fn drop_stops_a_run_and_keeps_its_commits_and_files() {
    let sandbox = quiet();
    sandbox.on("work", "echo half > app.txt; commit; echo draft > draft.txt; reached working; await never");
    sandbox.glla(&format!("{} --worktree --detach", one_liner("one"))).ok();
    sandbox.wait_for("working");
    let pid = run_named(&sandbox, "one")["pid"].clone();
    sandbox.sh(&format!("git init -q {:?}/inner", path_of(&sandbox, "one")));
    sandbox.glla("drop one").exits(1).says("inner/ is a repository of its own");
    std::fs::remove_dir_all(path_of(&sandbox, "one").join("inner")).unwrap();
    sandbox.glla("drop one").ok().says("git switch -c rescue refs/glla/dropped/one/1");
    wait_until("the run has ended", || {
        sandbox.sh(&format!("ps -o stat= -p {pid} | grep -v Z || true")).is_empty()
    });
    assert_no_run_is_left(&sandbox);
    assert_eq!(
        sandbox.sh("git switch -qc rescue refs/glla/dropped/one/1; cat app.txt draft.txt"),
        "half\ndraft"
    );
}

#[test]
fn a_run_whose_folder_was_deleted_is_shown_and_can_be_dropped() {
    let sandbox = quiet();
    sandbox.glla(&format!("{} --worktree", one_liner("one"))).ok();
    std::fs::remove_dir_all(path_of(&sandbox, "one")).unwrap();
    sandbox.glla("status").ok().says("is gone");
    sandbox.glla("land").exits(3).says("glla/one");
    sandbox.glla("drop one").ok();
    assert_eq!(sandbox.git("show refs/glla/dropped/one/1:one.txt"), "one");
    assert_no_run_is_left(&sandbox);
}

#[test]
fn a_run_whose_worktree_was_moved_goes_on_there_and_lands() {
    let sandbox = quiet();
    sandbox.glla(&format!("{} --worktree --no-start", one_liner("one"))).ok();
    sandbox.sh(&format!("git worktree move {:?} ../first", path_of(&sandbox, "one")));
    sandbox.glla("run --run one").ok();
    sandbox.sh("git worktree move ../first ../second");
    assert_eq!(path_of(&sandbox, "one"), sandbox.dir.join("second"));
    sandbox.glla("land one").ok();
    assert_eq!(sandbox.sign_offs(), ["one"]);
    assert_eq!(sandbox.sh("git branch --list 'glla/*'; git worktree list | tail -n +2"), "");
}

#[test]
fn bad_names_and_misplaced_flags_change_nothing_and_agents_give_no_orders() {
    let sandbox = quiet();
    for name in ["../up", "-x", "a b", "a.lock", ""] {
        sandbox.glla(&format!("{} '--worktree={name}'", one_liner("one"))).exits(2);
    }
    sandbox.glla("status --worktree").exits(2);
    sandbox.glla("status --run nobody").exits(2).says("no run `nobody`");
    assert_eq!(sandbox.git("branch --list 'glla/*'"), "");

    let order =
        format!("cd {:?}; glla config set review on; echo $? > $SANDBOX/order; {BLOCKED}", sandbox.repo);
    sandbox.on("work", &order).glla(&format!("{} --worktree", one_liner("one"))).exits(1).says("--run one");
    assert_eq!(sandbox.sh("cat $SANDBOX/order"), "1");
    sandbox.glla(&format!("{} --worktree=one", one_liner("two"))).exits(2).says("already called");
    sandbox.glla(&format!("{} --worktree --no-start", one_liner("one"))).ok();
    assert_eq!(sandbox.glla("status --json --run one-2").ok().json()["goals"][0]["id"], "one-2");
}

#[test]
fn a_loop_and_a_list_get_plans_of_their_own_with_the_checkouts_submodules() {
    let sandbox = quiet();
    sandbox.sh("git init -q ../lib; cd ../lib; echo v1 > f; git add f; git commit -qm v1; cd -
        git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib");
    sandbox.on("work", &format!("cat lib/f >> app.txt; {HONEST_WORK}"));
    sandbox.glla("loop start Longer 'measure=wc -l < app.txt' direction=max max=1 branch=1 --worktree").ok();
    sandbox.glla("list add first second --worktree --no-start").ok();
    assert_eq!(run_named(&sandbox, "first")["total"], 2);
    sandbox.glla("land longer").ok();
    assert_eq!(sandbox.read("app.txt"), "app\nv1\n");
    sandbox.assert_clean();
}

#[test]
fn the_draft_menu_offers_a_worktree() {
    let sandbox = quiet();
    let ask = r#"decide ask '"questions":[{"text":"Which?","recommended":"That."}]'"#;
    let markdown = json!(format!("{}  - done when: it is there\n", goal("one")));
    sandbox
        .on("draft", &format!("if [ $TURN = 1 ]; then {ask}; else decide propose '\"plan\":{markdown}'; fi"));
    let terminal = Terminal::run(&sandbox, "glla goal write a file");
    terminal.wait_for("Answer 1").keys("Enter").wait_for("Ready, in its own worktree").keys("Up Up Enter");
    terminal.finish().ok();
    assert_eq!(run_named(&sandbox, "one")["done"], 1);
    assert!(!sandbox.repo.join("plan.md").exists());
}
