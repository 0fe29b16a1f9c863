//! pi beside a run: the guard, the tools, the widget, and the run outliving pi.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::rpc::is_dialog;
use super::{Project, assert_has};
use crate::support::pi;
use crate::support::sandbox::{HONEST_WORK, goal, wait_until};

/// The `glla watch` processes that this pi started.
fn watchers(project: &Project, pi: u32) -> Vec<String> {
    let all = project.sh("ps -A -o ppid= -o pid= -o args=");
    let rows = all.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row[0] == pi.to_string() && row.contains(&"watch"))
        .map(|row| row[1].to_owned())
        .collect()
}

#[test]
fn during_a_run_the_main_agent_may_test_and_steer_but_not_write() {
    let project = Project::new();
    pi::script(&project.home.join("bin/cargo"), "echo \"cargo ran $*\"");
    let mut pi = project.pi();
    // The run starts behind pi's back.
    project.slow_worker().plan(&format!("---\nchecks: [sh app.txt || true]\n---\n{}", goal("one")));
    project.glla("goals ready --detach").ok();
    project.wait_for("working");
    for (tool, arguments) in [
        ("write", json!({"path": "new.txt", "content": "x"})),
        ("edit", json!({"path": "app.txt", "edits": [{"oldText": "app", "newText": "x"}]})),
        ("bash", json!({"command": "echo x > app.txt"})),
        ("bash", json!({"command": "git commit --allow-empty -m x"})),
    ] {
        assert_has(&pi.tool(tool, arguments).unwrap_err(), "only its worker writes");
    }
    assert_eq!(project.git("status --porcelain -- . ':!plan.md'"), "");
    assert_has(&pi.tool("bash", json!({"command": "cargo test"})).unwrap(), "cargo ran test");
    pi.tool("bash", json!({"command": "sh app.txt || true"})).unwrap();
    assert_has(&pi.tool("CheckGoalWork", json!({})).unwrap(), "Write one");
    assert_has(&pi.tool("CheckGoalWork", json!({"goal": "one"})).unwrap(), "test -f one.txt");
    pi.tool("GuideGoalWorker", json!({"text": "--keep it short"})).unwrap();
    project.release("go");
    project.wait_for_sign_offs(&["one"]);
    assert_has(&project.read("plan.md"), "keep it short");
    pi.tool("write", json!({"path": "new.txt", "content": "x"})).unwrap();
}

#[test]
fn complete_goal_needs_a_review_that_still_stands() {
    let project = Project::new();
    project.plan(&goal("one")).glla("goals ready --no-start").ok();
    project.write("one.txt", "one").commit("Do it by hand");
    let mut pi = project.pi();
    let one = || json!({"goal": "one"});
    assert_has(&pi.tool("CompleteGoal", one()).unwrap_err(), "review");

    pi.command("/goals review one");
    project.edit("plan.md", "Write one", "Write more");
    pi.tool("CompleteGoal", one()).unwrap_err();
    project.edit("plan.md", "Write more", "Write one");

    pi.command("/goals review one");
    project.write("one.txt", "changed");
    pi.tool("CompleteGoal", one()).unwrap_err();
    project.commit("Change it");
    pi.tool("CompleteGoal", one()).unwrap_err();
    assert!(project.sign_offs().is_empty());

    pi.command("/goals review one");
    let turns = project.steps().len();
    pi.tool("CompleteGoal", one()).unwrap();
    assert_eq!((project.sign_offs(), project.steps().len()), (vec!["one".to_owned()], turns));
}

#[test]
fn a_run_outlives_a_killed_pi_and_a_reload_leaves_one_watcher() {
    let project = Project::new();
    project.slow_worker().plan(&[goal("one"), goal("two")].concat());
    let reload = r#"export default (pi) => pi.registerCommand("again", { handler: (_, context) => context.reload() });"#;
    fs::write(pi::agent_dir(&project.home).join("extensions/again.ts"), reload).unwrap();
    let mut pi = project.pi();
    pi.enter("/goals ready").answer("Confirm this, and start?", "yes");
    project.wait_for("working");
    let [orphan] = &watchers(&project, pi.child.id())[..] else { panic!("not one watcher") };
    drop(pi);
    wait_until("the watcher ends", || {
        !project.sh(&format!("ps -o args= -p {orphan} || true")).contains("watch")
    });

    let mut pi = project.pi();
    assert_has(&pi.widget("▸ Write one"), "1 queued · next: Write two");
    for line in [json!({"type": "prompt", "message": "/again"}), json!({"type": "new_session"})] {
        let before = watchers(&project, pi.child.id());
        pi.request(line);
        wait_until("one new watcher", || {
            let now = watchers(&project, pi.child.id());
            now.len() == 1 && now != before
        });
    }
    pi.command("/glla status");
    project.release("go");
    pi.notice("done: Write two");
    pi.nothing_is_drawn();
    assert_eq!(pi.notices().iter().filter(|notice| notice.contains("done: Write one")).count(), 1);
    assert_eq!(project.turns("work"), 2);
}

#[test]
fn a_blocked_goal_opens_its_question_and_a_paused_one_does_not() {
    let project = Project::new();
    let blocked = r#"decide blocked '"reason":"Which format?","options":["CSV","TSV"],"recommended":"TSV"'"#;
    project.on("work", &format!("if [ $TURN = 1 ]; then {blocked}; else {HONEST_WORK}; fi"));
    project.plan(&[goal("one"), goal("two")].concat()).glla("goals ready --no-start").ok();
    project.glla("goal pause two").ok();
    let mut pi = project.pi();
    pi.command("/glla run");
    let question = pi.dialog("Which format?");
    assert_eq!(question["options"], json!(["TSV", "CSV", "Something else"]));
    pi.widget("! Write one");
    pi.reply(&question, "CSV").notice("done: Write one");
    assert_has(&project.read("plan.md"), "CSV");
    assert_eq!(pi.all(is_dialog).len(), 1);
}

#[test]
fn a_quota_wall_shows_its_next_try() {
    let project = Project::new();
    project
        .settings("retry: [2h]")
        .on("work", "echo 'quota exceeded, try again in 2 hours' >&2; exit 1")
        .plan(&goal("one"));
    let mut pi = project.pi();
    pi.command("/goals ready --yes");
    let widget = pi.widget("waiting · next try");
    assert_has(&widget, "quota exceeded");
    assert!(widget.contains("(1h 5") || widget.contains("(2h 0m)"), "{widget}");
}

/// A project whose run was killed while its worker was at work.
fn interrupted() -> Project {
    let project = Project::new();
    project.slow_worker().plan(&goal("one")).glla("goals ready --detach").ok();
    project.wait_for("working");
    let pid = project.status()["run"]["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
    wait_until("the run is gone", || project.status()["interrupted"] == true);
    project
}

#[test]
fn opening_pi_leaves_an_interrupted_run_alone() {
    let project = interrupted();
    project.pi().widget("interrupted · /glla run");
    // pi runs this in the background, where no test can wait for it.
    project.glla("resume --auto").ok();
    assert_eq!((project.turns("work"), &project.status()["interrupted"]), (1, &true.into()));
}

#[test]
fn opening_pi_restarts_an_interrupted_run_with_auto_resume() {
    let project = interrupted();
    project.on("work", HONEST_WORK).settings("auto_resume: true");
    project.pi().notice("done: Write one");
}
