//! Every limit binds: for loops, for reviewers, for a whole run, and while the run is suspended.

use rustix::process::Signal;
use serde_json::json;

use super::scene::{NOTE_NOTIFICATIONS, Scene};
use crate::support::model::{Answer, COST, Model};
use crate::support::pi;
use crate::support::sandbox::{HONEST_WORK, wait_until};

const ALWAYS_A_CHANGE: &str = "echo $TURN > app.txt; commit; decide done";

#[test]
fn a_loop_obeys_the_limit_on_turns_unless_it_has_a_max_of_its_own() {
    for (bound, turns, ending) in [("", 2, "limits.turns"), ("max=3", 3, "max of 3")] {
        let scene = Scene::with_goals(&[]);
        scene.settings("limits: { turns: 2 }\nreview: off").on("work", ALWAYS_A_CHANGE);
        scene.glla(&format!("loop start Polish {bound}")).ok().says(ending);
        assert_eq!(scene.turns("work"), turns);
    }
}

#[test]
fn a_loops_time_ends_a_turn_in_progress() {
    let scene = Scene::with_goals(&[]);
    scene.settings("review: off").on("work", "touch half; await never");
    scene.glla("loop start Polish time=3s").ok().says("its time of 3s is up");
    scene.assert_clean();
    scene.assert_nothing_runs();
}

#[test]
fn the_limit_on_time_ends_a_turn_of_any_role() {
    for step in ["direct", "audit"] {
        let scene = Scene::with_goals(&["one"]);
        scene.settings("limits: { time: 3s }").on(step, "while sleep 0.1; do echo busy >&2; done");
        scene.glla("goals ready").exits(1).says("limits.time");
        scene.assert_nothing_runs();
    }
}

#[test]
fn a_runs_time_ends_it_and_the_next_run_goes_on() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings(&format!("limits: {{ run_time: 2s }}\n{NOTE_NOTIFICATIONS}")).on("work", "await never");
    scene.glla("goals ready").exits(1).says("limits.run_time");
    assert_eq!(scene.noted("notified").matches("limits.run_time").count(), 1);
    scene.settings("").on("work", HONEST_WORK).glla("goals ready").ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn a_runs_cost_is_counted_over_all_its_goals() {
    let model = Model::start(|request| match request.tool_result() {
        None => Answer::bash(
            "for id in one two three; do [ -f $id.txt ] || break; done; touch $id.txt; git add $id.txt; git commit -qm Work",
        ),
        Some(_) => Answer::json(json!({"decision": "done"})),
    });
    let scene = Scene::with_goals(&["one", "two", "three"]);
    pi::install(&scene.home, &model);
    scene.settings(&format!("  worker: {{ backend: pi }}\nlimits: {{ run_cost: {} }}", 3.5 * COST));
    scene.glla("goals ready").exits(1).says("limits.run_cost");
    assert_eq!((scene.sign_offs(), model.requests().len()), (vec!["one".to_owned()], 4));
}

#[test]
fn ctrl_z_suspends_the_agent_with_the_run() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker(r#"echo $$ > "$SANDBOX/worker""#).start_held();
    let worker = scene.process("worker").pid;
    run.signal(Signal::TSTP);
    for pid in [worker, run.child.id()] {
        wait_until("it is suspended", || scene.sh(&format!("ps -o stat= -p {pid}")).starts_with('T'));
    }
    scene.release("go");
    run.signal(Signal::CONT);
    run.finish().ok();
    assert_eq!(scene.turns("work"), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn an_agent_ends_when_its_coordinator_is_killed() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker(r#"echo $$ > "$SANDBOX/worker""#).start_held();
    let worker = scene.process("worker");
    super::scene::crash(run);
    wait_until("the worker has ended", || !worker.is_alive());
}

#[test]
fn a_runs_time_ends_a_check_and_a_cost_that_cannot_bind_is_said_not_to() {
    let scene = Scene::with_goals(&["one"]);
    scene.edit("plan.md", "test -f one.txt", "sleep 600").settings("limits: { run_time: 2s, run_cost: 20 }");
    scene.glla("goals ready").exits(1).says("limits.run_time").says("cannot be enforced");
    scene.assert_nothing_runs();
}

#[test]
fn a_supervisor_that_looks_in_can_block_the_goal() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("look-in", r#"decide blocked '"reason":"It is dropping a table."'"#);
    let run = scene.hold_worker("").start_held();
    scene.glla("goals auto 1ms").ok();
    run.finish().exits(1).says("is blocked: It is dropping a table.");
    scene.assert_nothing_runs();
}
