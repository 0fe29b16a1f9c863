//! Starting, pausing and ending a run from another command, and hearing from it.

use std::fs;

use serde_json::Value;

use super::scene::{NOTE_NOTIFICATIONS, Scene, crash};
use crate::support::sandbox::{HONEST_WORK, goal, wait_until};

const BLOCKED: &str = r#"decide blocked '"reason":"needs approval"'"#;

#[test]
fn a_second_run_is_refused_and_names_the_first_but_another_worktree_is_free() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("").start_held();
    for command in ["run", "run --detach", "run --watch"] {
        scene.glla(command).exits(3).says(&run.child.id().to_string());
    }
    scene.sh("git worktree add -q ../other; cd ../other; glla status --json | grep -q '\"run\": *null'; glla goals ready");
    scene.release("go");
    run.finish().ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn of_runs_that_start_at_once_only_one_works() {
    let scene = Scene::with_goals(&["one"]);
    scene.hold_worker("").glla("goals ready --no-start").ok();
    let runs: Vec<_> = (0..4).map(|_| scene.spawn("run --detach")).collect();
    let mut codes: Vec<i32> = runs.into_iter().map(|run| run.finish().code).collect();
    codes.sort();
    assert_eq!(codes, [0, 3, 3, 3]);
    scene.release("go");
    scene.wait_for_the_end();
    assert_eq!((scene.turns("work"), scene.sign_offs().len()), (1, 1));
}

#[test]
fn a_background_run_that_cannot_start_fails_as_a_foreground_one_would() {
    let scene = Scene::with_goals(&["one"]);
    scene.glla("run --detach").exits(1).says("nothing is confirmed");
    scene.glla("goals ready --no-start").ok();
    scene
        .settings("  worker: { command: [not-installed] }")
        .glla("run --detach")
        .exits(3)
        .says("not-installed");
    scene.settings("").plan("# Nothing here\n").glla("run --detach").exits(2).says("no goal");
    assert!(scene.steps().is_empty());
}

#[test]
fn a_background_run_waits_for_a_person_at_no_cost_and_ends_with_the_plan() {
    let scene = Scene::with_goals(&["one", "two"]);
    scene
        .settings(NOTE_NOTIFICATIONS)
        .on("work", &format!("[ $TURN != 1 ] || {{ {BLOCKED}; exit; }}; {HONEST_WORK}"));
    scene.glla("goals ready --detach").ok().says("glla stop");
    scene.wait_for_activity("blocked");
    scene.save(|plan| format!("A note.\n\n{plan}"));
    scene.glla("status").ok().says("needs approval");
    assert_eq!(scene.steps(), ["direct", "work"]);
    scene.glla("resume").ok().says("takes it from here");
    scene.wait_for_the_end();
    let notified = scene.noted("notified");
    assert_eq!(
        (notified.matches("needs approval").count(), notified.matches("Outcome").count()),
        (1, 2),
        "{notified}"
    );
    scene.assert_finished(&["one", "two"]);
}

#[test]
fn a_watching_run_stays_takes_up_what_is_confirmed_and_waits_for_a_clean_worktree() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.spawn("run --watch");
    scene.wait_for_activity("idle");
    scene.write("mine.txt", "mine").glla("goals ready").ok();
    assert!(scene.wait_for_activity("blocked")["detail"].as_str().unwrap().contains("mine.txt"));
    scene.sh("rm mine.txt");
    scene.wait_for_activity("idle");
    scene.save(|plan| goal("two") + &plan);
    scene.glla("goals ready").ok();
    scene.wait_for_events("ended", 2);
    scene.glla("stop").ok();
    run.finish().ok();
    scene.assert_finished(&["one", "two"]);
}

#[test]
fn a_pause_lets_the_turn_end_starts_no_other_and_outlasts_a_crash() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("auto_resume: true");
    let run = scene.hold_worker("").start_held();
    scene.glla("pause").ok().says("after the running turn");
    scene.release("go");
    scene.wait_for_activity("paused");
    assert_eq!(scene.read("one.txt"), "one\n");
    crash(run);
    scene.glla("resume --auto").ok();
    scene.glla("run").exits(1).says("glla resume");
    scene.glla("run --detach").ok();
    scene.wait_for_activity("paused");
    assert_eq!(scene.steps(), ["direct", "work"]);
    scene.glla("resume").ok();
    scene.wait_for_the_end();
    assert_eq!(scene.turns("work"), 1);
    scene.assert_finished(&["one"]);
}

#[test]
fn stop_keeps_the_work_and_returns_once_nothing_runs() {
    let scene = Scene::with_goals(&["one"]);
    scene.glla("stop").ok().says("no run");
    let run = scene.hold_worker("echo half > half.txt; sleep 600 &").start_held();
    scene.glla("stop").ok().says("the work is kept");
    assert!(scene.processes().iter().all(|process| process.pid == run.child.id()));
    run.finish().exits(1);
    scene.glla("run").ok();
    assert_eq!(scene.git("show HEAD:half.txt"), "half");
}

#[test]
fn cancel_saves_and_undoes_the_live_goal_and_the_run_goes_on() {
    let scene = Scene::with_goals(&["one", "two"]);
    let run = scene.hold_worker("echo 1 > kept.txt; commit; echo 2 > loose.txt; sleep 600 &").start_held();
    scene.glla("cancel").ok().says("refs/glla/attempts/one");
    run.finish().ok();
    assert_eq!(scene.sh("ls"), "app.txt\nplan.md\ntwo.txt");
    assert_eq!(scene.git("show refs/glla/attempts/one/1:loose.txt"), "2");
    scene.assert_finished(&["two"]);
}

#[test]
fn wipe_needs_consent_and_cancels_all_that_is_open() {
    let scene = Scene::with_goals(&["one", "two", "three"]);
    scene.on(
        "work",
        &format!("[ $TURN != 2 ] || {{ touch half.txt; reached working; await never; }}; {HONEST_WORK}"),
    );
    let run = scene.start_held();
    assert_ne!(scene.glla("wipe").says("--yes").code, 0);
    assert_eq!(scene.states(), ["done", "active", "ready"]);
    scene.glla("wipe --yes").ok();
    run.finish().ok();
    assert_eq!(scene.states(), ["done", "cancelled", "cancelled"]);
    scene.assert_finished(&["one"]);
}

#[test]
fn clear_stops_the_agents_and_forgets_the_confirmation_but_not_the_work() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("echo half > half.txt").start_held();
    scene.glla("goals clear").ok();
    run.finish();
    scene.assert_nothing_runs();
    assert_eq!((scene.states(), scene.read("half.txt")), (vec!["draft".to_owned()], "half\n".to_owned()));
    scene.glla("run").exits(1).says("nothing is confirmed");
}

#[test]
fn a_watcher_hears_the_run_and_one_that_hangs_does_not_hold_it() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("work", &format!("reached working; await go; seq 300000 >&2; {HONEST_WORK}"));
    let run = scene.start_held();
    let (watcher, frozen) = (scene.spawn("watch --json"), scene.spawn("watch --json"));
    watcher.wait_for_output("the worker works");
    frozen.wait_for_output("the worker works");
    frozen.signal(rustix::process::Signal::STOP);
    scene.release("go");
    run.finish().ok();
    watcher.wait_for_output(r#""type":"run_ended""#);
    assert!(watcher.output().contains(r#""type":"ended""#));
}

#[test]
fn a_notify_command_gets_the_message_as_text_and_the_event_as_json() {
    let scene = Scene::with_goals(&[]);
    scene.plan(&goal("one").replace("Write one", "Say $(touch pwned) \"hi\""));
    scene.settings(r#"notify: 'echo "$1" > "$SANDBOX/message"; cat > "$SANDBOX/event"; exit 1'"#);
    scene.glla("goals ready").ok();
    let (message, event) =
        (scene.noted("message"), serde_json::from_str::<Value>(&scene.noted("event")).unwrap());
    assert!(
        message.starts_with("Say $(touch pwned) \"hi\": Outcome") && message.lines().count() == 1,
        "{message}"
    );
    assert_eq!([&event["type"], &event["goal"], &event["outcome"]], ["ended", "one", "done"]);
    scene.assert_finished(&["one"]);
}

#[test]
fn the_desktop_is_told_by_default_and_not_when_notify_is_off() {
    let scene = Scene::with_goals(&["one"]);
    for program in ["notify-send", "osascript"] {
        crate::support::pi::script(
            &scene.home.join("bin").join(program),
            r#"echo "$@" >> "$SANDBOX/notified""#,
        );
    }
    scene.on("work", BLOCKED).glla("goals ready").exits(1);
    scene.settings("notify: off").glla("resume").exits(1);
    assert_eq!(scene.noted("notified").matches("one is blocked: needs approval").count(), 1);
}

#[test]
fn a_notify_command_that_hangs_or_floods_neither_holds_the_run_nor_outlives_it() {
    let scene = Scene::with_goals(&["one", "two"]);
    scene
        .settings(r#"notify: 'seq 100000; echo sent >> "$SANDBOX/notified"; sleep 600'"#)
        .glla("goals ready")
        .ok();
    assert_eq!((scene.turns("work"), scene.noted("notified").lines().count()), (2, 2));
    wait_until("nothing runs", || scene.processes().is_empty());
}

#[test]
fn only_auto_resume_restarts_a_run_and_only_an_interrupted_one() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("auto_resume: true").glla("goals ready --no-start").ok();
    scene.glla("resume --auto").ok();
    assert!(scene.status()["run"].is_null());
    crash(scene.hold_worker("").start_held());
    scene.settings("").glla("resume --auto").ok();
    scene.glla("status").ok().says("interrupted");
    scene.settings("auto_resume: true").glla("resume --auto").ok();
    scene.wait_for_the_end();
    scene.assert_finished(&["one"]);
}

#[test]
fn the_state_may_live_elsewhere_and_never_dirties_the_worktree() {
    for (setting, folder) in [("~/my state", "home/my state"), ("state", "project/state")] {
        let scene = Scene::with_goals(&["one"]);
        scene.settings(&format!("state_dir: {setting}")).glla("goals ready").ok();
        let own = fs::read_dir(scene.dir.join(folder)).unwrap().next().unwrap().unwrap().path();
        assert!(own.join("journal.jsonl").exists() && !scene.repo.join(".git/glla").exists());
        scene.glla("agents --tail worker").ok().says("done");
        scene.assert_finished(&["one"]);
    }
}
