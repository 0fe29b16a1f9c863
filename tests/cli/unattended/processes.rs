//! What agents and checks leave running, long jobs, and the signals that stop a run.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use super::scene::{Scene, crash};
use crate::support::sandbox::{GLLA, HONEST_WORK, goal, wait_until};

/// One that holds the pipes, one that ignores TERM, and one in a session of its own.
const LEFTOVERS: &str = r#"
    sleep 600 & echo $! > "$SANDBOX/plain"
    bash -c 'trap "" TERM; echo $$ > "$SANDBOX/stubborn"; exec sleep 600' >/dev/null 2>&1 &
    perl -MPOSIX -e 'exit if fork; setsid; exec @ARGV' sh -c 'echo $$ > "$SANDBOX/daemon"; exec sleep 600' >/dev/null 2>&1
    await stubborn; await daemon"#;
const NAMES: [&str; 3] = ["plain", "stubborn", "daemon"];

const LONG_JOB: &str = r#"
    if [ $TURN = 1 ]; then
      (await go; echo progress; echo trained > one.txt) & echo $! > "$SANDBOX/job"
      decide wait "\"pids\":[$!]"
    else commit; decide done; fi"#;

#[test]
fn the_worker_is_asked_once_about_its_jobs_and_they_end_before_the_checks() {
    let scene = Scene::with_goals(&[]);
    let none_is_left =
        r#"for job in plain stubborn daemon; do if kill -0 $(cat "$SANDBOX/$job"); then exit 1; fi; done"#;
    scene.plan(&format!("{}  - verify: `test -f one.txt; {none_is_left}`\n", goal("one")));
    scene.on("work", &format!("[ $TURN != 1 ] || {{ {LEFTOVERS}; }}\n{HONEST_WORK}"));
    scene.glla("goals ready").ok();
    assert_eq!((scene.turns("work"), scene.rounds()), (2, 1));
    assert!(NAMES.iter().all(|name| scene.prompt("work", 2).contains(scene.noted(name).trim())));
    scene.assert_finished(&["one"]);
}

#[test]
fn what_checks_and_reviewers_leave_behind_neither_hangs_the_run_nor_outlives_it() {
    let scene = Scene::with_goals(&[]);
    let daemon = "sleep 600 & perl -MPOSIX -e 'exit if fork; setsid; exec @ARGV' sleep 600";
    scene.plan(&format!("{}  - verify: `{daemon}`\n", goal("one")));
    for step in ["review", "audit"] {
        scene.on(step, &format!("{daemon}; approve"));
    }
    scene.glla("goals ready").ok();
    assert_eq!(scene.turns("work"), 1);
    scene.assert_finished(&["one"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_worker_ends_with_a_coordinator_that_is_killed() {
    let scene = Scene::with_goals(&["one"]);
    crash(scene.hold_worker("trap '' TERM; sleep 600 &").start_held());
    wait_until("nothing runs", || scene.processes().is_empty());
}

#[test]
fn the_next_command_ends_what_a_killed_run_left_and_nothing_of_another_run() {
    let (scene, other) = (Scene::with_goals(&["one"]), Scene::with_goals(&["one"]));
    let other_run = other.hold_worker("").start_held();
    crash(scene.hold_worker(LEFTOVERS).start_held());
    scene.process("daemon");
    scene.glla("stop").ok();
    scene.assert_nothing_runs();
    other.release("go");
    other_run.finish().ok();
    assert_eq!(other.turns("work"), 1);
}

#[test]
fn a_long_job_outlives_a_crash_and_a_stop_and_then_wakes_the_worker() {
    let scene = Scene::with_goals(&["one"]);
    // Its output goes to a file, since nobody reads a dead coordinator's pipes.
    scene.on("work", &LONG_JOB.replace(") &", r#") > "$SANDBOX/log" 2>&1 &"#));
    scene.settings("limits: { stalled_rounds: 1 }");
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    let job = scene.process("job");
    crash(run);
    let run = scene.spawn("run");
    scene.wait_for_activity("waiting");
    scene.glla("stop").ok();
    run.finish().exits(1);
    let run = scene.spawn("run");
    assert!(scene.wait_for_activity("waiting")["detail"].as_str().unwrap().contains(&job.pid.to_string()));
    assert!(job.is_alive() && scene.turns("work") == 1);
    scene.release("go");
    run.finish().ok();
    assert_eq!(scene.read("one.txt"), "trained\n");
    scene.assert_finished(&["one"]);
}

#[test]
fn a_job_that_ends_while_no_run_is_there_still_wakes_the_worker() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("work", &LONG_JOB.replace("echo progress;", ""));
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    let job = scene.process("job");
    crash(run);
    scene.release("go");
    wait_until("the job ends", || !job.is_alive());
    scene.glla("run").ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn a_long_job_may_print_a_lot_to_the_pipe_that_it_inherited() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("work", &LONG_JOB.replace("echo progress;", "seq 200000 && seq 200000 >&2 &&"));
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    scene.release("go");
    run.finish().ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn cancelling_the_goal_ends_the_job_that_it_waits_for() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("work", LONG_JOB);
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    scene.glla("stop").ok();
    run.finish();
    scene.glla("cancel").ok();
    scene.assert_nothing_runs();
}

#[test]
fn each_stopping_signal_keeps_the_work_and_leaves_nothing_running() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let scene = Scene::with_goals(&["one"]);
        let run = scene.hold_worker("echo half > half.txt; sleep 600 &").start_held();
        // A terminal signals the whole foreground group.
        kill_process_group(Pid::from_child(&run.child), signal).unwrap();
        run.finish().exits(130).says("the work is kept");
        scene.assert_nothing_runs();
        assert_eq!(scene.status()["interrupted"], signal != Signal::INT);
        scene.glla("run").ok();
        assert_eq!((scene.read("half.txt").trim(), scene.events("turn_failed").len()), ("half", 0));
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn an_agent_that_ignores_the_first_ctrl_c_is_killed_with_or_without_a_second() {
    for presses in [1, 2] {
        let scene = Scene::with_goals(&["one"]);
        let run = scene.hold_worker(&format!("{LEFTOVERS}\ntrap 'reached asked' TERM")).start_held();
        run.signal(Signal::INT);
        scene.wait_for("asked");
        if presses == 2 {
            run.signal(Signal::INT);
        }
        run.finish().exits(130);
        wait_until("nothing runs", || scene.processes().is_empty());
        scene.glla("run").ok();
    }
}

#[test]
fn under_nohup_a_closed_terminal_does_not_stop_the_run() {
    let scene = Scene::with_goals(&["one"]);
    scene.hold_worker("");
    let mut command = scene.command("nohup");
    command.args([GLLA, "goals", "ready"]).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut run = command.spawn().unwrap();
    scene.wait_for("working");
    drop((run.stdout.take(), run.stderr.take()));
    kill_process_group(Pid::from_child(&run), Signal::HUP).unwrap();
    scene.release("go");
    assert!(run.wait().unwrap().success());
    scene.assert_finished(&["one"]);
}

#[test]
fn a_process_of_someone_else_is_never_waited_for_or_ended() {
    let scene = Scene::with_goals(&["one"]);
    let mut stranger = scene.command("sleep").arg("600").spawn().unwrap();
    let pid = stranger.id();
    let wait = format!("[ $TURN != 1 ] || {{ decide wait '\"pids\":[{pid}]'; exit; }}");
    scene.on("work", &format!("{wait}\n{}", LONG_JOB.replace("$TURN = 1", "$TURN = 2")));
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    assert!(scene.prompt("work", 2).contains("None of the pids"));
    let job = scene.process("job");
    crash(run);

    // The stranger now has the ids of the dead coordinator and of its job.
    scene.write(".git/glla-coordinator", format!("{pid}\n")).write("one.txt", "trained");
    glla::process::kill(&[job]);
    scene.edit_state(|state| {
        let job = &mut state["attempt"]["phase"]["wait"][0];
        (job["pid"], job["started"]) = (pid.into(), 1.into());
    });
    scene.glla("run").ok();
    assert_eq!(stranger.try_wait().unwrap(), None);
    stranger.kill().unwrap();
    stranger.wait().unwrap();
}
