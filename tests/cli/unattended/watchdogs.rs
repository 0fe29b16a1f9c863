//! Silence, checks that hang, the wedge alert, and the budgets.

use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use super::scene::{NOTE_NOTIFICATIONS, Scene};
use crate::support::sandbox::{HONEST_WORK, goal, wait_until};

#[test]
fn a_worker_that_commits_and_goes_quiet_is_ended_at_no_round() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { silence: 1s }\nretry: [1ms]");
    scene.on("work", &format!("{HONEST_WORK}; [ -e $SANDBOX/hung ] || {{ reached hung; sleep 600; }}"));
    scene.glla("goals ready").ok().says("limits.silence");
    assert_eq!(scene.rounds(), 1);
    scene.assert_finished(&["one"]);
}

#[test]
fn a_model_that_thinks_in_silence_gets_longer_on_the_next_try() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { silence: 700ms, failures: 8 }\nretry: [1ms]");
    scene.on("work", &format!("sleep 1; {HONEST_WORK}"));
    scene.glla("goals ready").ok().says("limits.silence");
    scene.assert_finished(&["one"]);
}

#[test]
fn output_keeps_a_turn_alive_even_while_the_coordinator_is_suspended() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { silence: 2s, failures: 1 }");
    let chatter = r#"reached working; until [ -e "$SANDBOX/go" ]; do echo . >&2; sleep 0.05; done"#;
    scene.on("work", &format!("{chatter}; {HONEST_WORK}"));
    let run = scene.start_held();
    // The time that passes is the input here.
    run.signal(Signal::STOP);
    thread::sleep(Duration::from_millis(2200));
    run.signal(Signal::CONT);
    scene.wait_for_activity("working");
    scene.release("go");
    run.finish().ok();
}

#[test]
fn a_check_that_hangs_is_ended_and_the_worker_hears_of_it() {
    let scene = Scene::with_goals(&[]);
    scene.plan(&format!(
        "{}  - verify: `if [ -f hang ]; then echo so far; sleep 600; fi`\n  - timeout: 2s\n",
        goal("one")
    ));
    scene.on("work", &format!("rm -f hang; [ $TURN != 1 ] || touch hang; {HONEST_WORK}"));
    scene.glla("goals ready").ok();
    assert!(scene.prompt("work", 2).contains("timed out"));
    scene.assert_finished(&["one"]);
}

#[test]
fn a_quiet_run_raises_the_wedge_alert_and_goes_on() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings(&format!("wedge_alert: 1s\n{NOTE_NOTIFICATIONS}"));
    let run = scene.hold_worker("").start_held();
    wait_until("the alert", || scene.noted("notified").contains("no activity for 1s while the worker works"));
    scene.release("go");
    run.finish().ok();
    assert_eq!(scene.turns("work"), 1);
}

#[test]
fn the_budget_of_turns_blocks_and_resume_gives_a_fresh_one() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { turns: 2 }");
    scene.on(
        "work",
        &format!("[ $TURN = 4 ] || {{ echo $TURN > notes; commit; decide continue; exit; }}; {HONEST_WORK}"),
    );
    scene.glla("goals ready").exits(1).says("limits.turns");
    assert_eq!(scene.turns("work"), 2);
    scene.glla("resume").ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn the_budget_of_time_ends_a_busy_turn_and_a_long_job() {
    for work in ["while :; do echo busy; sleep 0.1; done", r#"sleep 600 & decide wait "\"pids\":[$!]""#] {
        let scene = Scene::with_goals(&["one"]);
        scene.settings("limits: { time: 2s }").on("work", work);
        scene.glla("goals ready").exits(1).says("limits.time");
        assert_eq!(scene.states(), ["blocked"]);
        scene.assert_nothing_runs();
    }
}

#[test]
fn a_budget_that_cannot_be_enforced_is_said_so() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { cost: 5 }").glla("goals ready").ok().says("cannot be enforced");
}

#[test]
fn a_worker_that_only_repeats_itself_is_stopped_without_its_help() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("work", "echo 'I am still waiting for approval.'; decide continue");
    scene.glla("goals ready").exits(1).says("limits.stalled_rounds");
    assert_eq!(scene.turns("work"), 3);
}
