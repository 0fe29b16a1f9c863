//! Plans that end, the project's defaults, and confirming some goals.

use super::{one_liner, quiet};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::support::terminal::Terminal;

fn finished() -> Sandbox {
    let sandbox = quiet();
    sandbox.plan(&format!("# Unicode support\n\nOLD-CONTEXT\n\n{}  - protect: app.txt\n", goal("one")));
    sandbox.glla("goals ready").ok();
    sandbox.write(".git/glla/sessions/worker.jsonl", "OLD-CONVERSATION");
    sandbox
}

#[track_caller]
fn assert_second_goal_inherited_nothing(sandbox: &Sandbox) {
    for step in ["direct", "work", "review", "audit"] {
        let prompt = sandbox.prompt(step, 2);
        assert!(!prompt.contains("OLD-CONTEXT") && !prompt.contains("Unicode support"), "{prompt}");
    }
    assert!(!sandbox.repo.join(".git/glla/sessions/worker.jsonl").exists());
}

#[test]
fn a_closed_plan_binds_nobody_and_is_still_covered() {
    let sandbox = finished();
    let plan = sandbox.read("plan.md");
    sandbox.plan(&(goal("two") + &plan)).glla("goals close").exits(1).says("not finished: two");
    sandbox.plan(&plan).glla("goals close").ok().says(".glla/plans/unicode-support.md");
    sandbox.assert_clean();
    assert!(sandbox.read(".glla/plans/unicode-support.md").contains("(../../.glla/evidence/one.md)"));
    sandbox.glla("status").ok().says("glla init");

    sandbox.on("work", &format!("rm one.txt; echo more >> app.txt; {HONEST_WORK}"));
    sandbox.glla("goal 'one. Done when: `test -f one-2.txt` passes'").ok();
    assert_second_goal_inherited_nothing(&sandbox);
    let sandbox = crate::verify::cloned(sandbox, "");
    sandbox.glla("verify --rerun").ok().says("2 signed off").says("its plan is closed");
    sandbox.glla("show 'Write one'").ok().says("test -f one.txt");
    sandbox.glla("goal archive").ok().says("Write one");
    sandbox.glla("report").ok().says("Write one");
    sandbox.edit(".glla/plans/unicode-support.md", "Write one", "Write all").glla("verify").exits(1);
}

#[test]
fn a_worker_may_not_change_a_closed_plan() {
    let sandbox = finished();
    sandbox.glla("goals close").ok();
    sandbox.settings("limits: { rounds: 1 }").on("work", &format!("rm .glla/plans/*; {HONEST_WORK}"));
    sandbox.glla(&one_liner("two")).exits(1).says("protected paths changed");
}

#[test]
fn a_one_line_goal_offers_to_close_a_finished_plan() {
    let sandbox = finished();
    let terminal = Terminal::run(&sandbox, &format!("glla {}", one_liner("two")));
    terminal.wait_for("Close it first?").keys("Enter").finish().ok();
    assert_eq!(sandbox.states(), ["done"]);
    assert_second_goal_inherited_nothing(&sandbox);
}

#[test]
fn with_nobody_to_ask_the_plan_stays_in_force_and_its_prose_is_still_not_inherited() {
    let sandbox = finished();
    sandbox.glla(&one_liner("two")).ok().says("glla goals close").says("test -f one.txt");
    assert_eq!(sandbox.states(), ["done", "done"]);
    assert_second_goal_inherited_nothing(&sandbox);
}

#[test]
fn the_projects_defaults_hold_for_every_plan_that_leaves_them_out() {
    let sandbox = quiet();
    sandbox.write(".glla/config.yaml", "setup: cp app.txt built\nchecks: [grep app built]\n");
    sandbox.plan(&goal("one")).glla("goals ready").ok().says("$ grep app built");
    assert!(sandbox.evidence("one").contains("grep app built"));
    sandbox.write("app.txt", "broken").commit("Break");
    sandbox.glla("verify --rerun").exits(1).says("`grep app built` failed");
    sandbox.plan(&format!("---\nchecks: [test -f built]\n---\n{}", sandbox.read("plan.md")));
    sandbox.glla("verify --rerun").ok();

    sandbox.glla("config set --global checks make").exits(2).says("only in the project's file");
    sandbox.write(".glla/config.yaml", "share: [../up]\n").glla("goals check").exits(2).says("outside");
}

#[test]
fn ready_confirms_only_the_goals_that_it_names() {
    let sandbox = quiet();
    sandbox.plan(&format!("{}{}{}  - after: one\n", goal("one"), goal("two"), goal("three")));
    sandbox.glla("goals ready three").exits(1).says("comes after `one`");
    let shown = sandbox.glla("goals ready two").ok().says("$ test -f two.txt").stderr;
    assert!(!shown.contains("one.txt"), "{shown}");
    assert_eq!(sandbox.states(), ["draft", "done", "draft"]);
    sandbox.glla("goals ready two").exits(1).says("not open");
    sandbox.glla("goals ready 3 1 --no-start").ok();
    assert_eq!(sandbox.states(), ["ready", "done", "ready"]);
}

#[test]
fn new_goals_get_short_ids_and_written_ones_keep_theirs() {
    let sandbox = quiet();
    let title = "Keep the separator when a truncated slug ends in a";
    sandbox.plan(&format!("- [ ] goal: {title} word\n"));
    sandbox
        .write("../list.md", format!("- [ ] {title} digit\n"))
        .glla("list import ../list.md --no-start")
        .ok();
    sandbox.write("../list.md", format!("- [ ] {title} dash\n- [ ] {title} digit\n"));
    sandbox.glla("list import ../list.md --no-start").ok();
    let goals = sandbox.status()["goals"].clone();
    assert_eq!(
        Vec::from_iter(goals.as_array().unwrap().iter().map(|goal| goal["id"].as_str().unwrap())),
        [
            "keep-the-separator-when-a-truncated-slug-ends-in-a-word",
            "keep-separator-when",
            "keep-separator-when-2"
        ]
    );
}
