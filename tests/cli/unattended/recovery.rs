//! `kill -9` at each phase of a goal, and what the next start makes of it.

use std::fs;

use super::scene::{Scene, crash};
use crate::support::sandbox::{HONEST_WORK, goal};

#[test]
fn a_stored_claim_meets_the_whole_gate_again_with_no_worker_turn() {
    for phase in ["check", "review", "audit"] {
        let scene = Scene::with_goals(&[]);
        let hang = r#"[ -e "$SANDBOX/hung" ] || { touch "$SANDBOX/hung"; sleep 600; }"#;
        if phase == "check" {
            scene.plan(&format!("{}  - verify: `test -f one.txt; {hang}`\n", goal("one")));
        } else {
            scene.plan(&goal("one")).on(phase, &format!("{hang}; approve"));
        }
        let run = scene.spawn("goals ready");
        scene.wait_for("hung");
        crash(run);
        assert_eq!(scene.status()["interrupted"], true);
        let before = scene.steps().len();
        scene.glla("run").ok().says("gate 5/8 checks: ok");
        assert_eq!(scene.steps()[before..], ["review", "audit", "follow-up"], "{phase}");
        assert_eq!(scene.rounds(), 1);
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn status_tells_what_a_dead_run_left_running_and_what_stopped_one() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("work", r#"setsid sh -c 'touch "$SANDBOX/daemon"; exec sleep 600' & await never"#);
    let run = scene.spawn("goals ready");
    scene.wait_for("daemon");
    crash(run);
    scene.glla("status").ok().says("`glla stop` ends them");
    scene.glla("stop").ok();
    assert_eq!(scene.status()["leftovers"], 0);
    scene.on("work", "no-such-program").glla("run").exits(3);
    scene.glla("status").ok().says("Stopped: ").says("no-such-program");
    scene.on("work", HONEST_WORK).glla("run").ok();
    assert!(scene.status()["fault"].is_null());
}

#[test]
fn a_turn_that_a_crash_cut_short_is_no_failure_and_no_stall() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { failures: 1, stalled_rounds: 1 }");
    let half = "echo half > half.txt; commit; echo loose > loose.txt";
    scene.on(
        "work",
        &format!("[ $TURN = 3 ] || {{ {half}; reached turn-$TURN; await never; }}\n{HONEST_WORK}"),
    );
    scene.glla("goals ready --no-start").ok();
    for turn in ["turn-1", "turn-2"] {
        let run = scene.spawn("run");
        scene.wait_for(turn);
        crash(run);
    }
    scene.glla("run").ok();
    assert_eq!((scene.read("loose.txt").trim(), scene.turns("direct")), ("loose", 1));
    scene.assert_finished(&["one"]);
}

#[test]
fn refused_rounds_are_still_counted_after_a_crash() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { rounds: 3 }");
    scene.on("work", "[ $TURN != 3 ] || { reached working; await never; }; echo $TURN > other.txt; commit");
    crash(scene.start_held());
    scene.glla("run").exits(1).says("3 claims refused");
    assert_eq!(scene.turns("work"), 4);
    assert!(scene.prompt("work", 4).contains("test -f one.txt"));
}

#[test]
fn a_wait_goes_on_after_a_crash_and_resume_ends_it() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("retry: [1h]").on("work", &format!("[ $TURN != 1 ] || exit 1; {HONEST_WORK}"));
    let run = scene.spawn("goals ready");
    let until = scene.wait_for_activity("waiting")["until"].take();
    crash(run);
    let run = scene.spawn("run");
    assert_eq!(scene.wait_for_activity("waiting")["until"], until);
    assert_eq!(scene.turns("work"), 1);
    scene.glla("resume").ok();
    run.finish().ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn deleting_the_private_state_loses_no_goal_base_or_sign_off() {
    let scene = Scene::with_goals(&["one", "two", "three"]);
    let half = "echo half > half.txt; commit; reached working; await never";
    scene.on("work", &format!("[ $TURN != 2 ] || {{ {half}; }}\n{HONEST_WORK}"));
    crash(scene.start_held());
    let goals = scene.status()["goals"].take();
    scene.sh("rm -r .git/glla .git/glla-coordinator ~/.cache");
    assert_eq!(scene.status()["goals"], goals);
    scene.glla("run").ok();
    assert!(
        scene.git("log --format=%B").contains(&format!("Glla-Base: {}", goals[1]["base"].as_str().unwrap()))
    );
    assert!(scene.evidence("two").contains("half.txt"));
    scene.assert_finished(&["one", "two", "three"]);
}

#[test]
fn deleting_the_private_state_under_a_run_does_not_stop_it() {
    let scene = Scene::with_goals(&["one", "two"]);
    let run = scene.hold_worker("").start_held();
    scene.sh("rm -r .git/glla ~/.cache");
    scene.glla("run").exits(3).says("already working");
    scene.release("go");
    run.finish().ok();
    scene.assert_finished(&["one", "two"]);
}

#[test]
fn a_sign_off_is_finished_or_redone_wherever_it_was_cut() {
    at_each_git_call(|scene| {
        scene.settings("review: off").on("audit", "[ $TURN != 1 ] || reached armed; approve");
        let was_killed = scene.glla("goals ready").code != 0;
        scene.glla("run").ok();
        assert_eq!(scene.turns("work"), 1);
        assert!(scene.evidence("one").contains("test -f one.txt"));
        scene.assert_finished(&["one"]);
        was_killed
    });
}

#[test]
fn a_confirmation_is_whole_or_absent_wherever_it_was_cut() {
    at_each_git_call(|scene| {
        scene.settings("  supervisor: none\n  auditor: none\nreview: off").release("armed");
        let was_killed = scene.glla("goals ready --no-start").code != 0;
        fs::remove_file(scene.dir.join("armed")).ok();
        scene.glla("goals ready").ok();
        scene.assert_finished(&["one"]);
        was_killed
    });
}

#[test]
fn a_rollback_destroys_no_work_wherever_it_was_cut() {
    at_each_git_call(|scene| {
        scene.on(
            "work",
            r#"echo 1 > kept.txt; commit; echo 2 > loose.txt; decide blocked '"reason":"stuck"'"#,
        );
        scene.settings("  supervisor: none").glla("goals ready").exits(1);
        scene.release("armed");
        let was_killed = scene.glla("cancel").code != 0;
        fs::remove_file(scene.dir.join("armed")).ok();
        if scene.glla("run").code != 0 {
            scene.glla("cancel").ok();
        }
        assert_eq!(scene.states(), ["cancelled"]);
        assert_eq!(scene.sh("ls"), "app.txt\nplan.md");
        let saved = scene.git("log --format= --name-only --glob=refs/glla/attempts");
        assert!(saved.contains("kept.txt") && saved.contains("loose.txt"), "{saved}");
        scene.assert_clean();
        was_killed
    });
}

/// Plays a scene again and again, and kills glla at its first, second, third... call of git that writes, counted
/// from the file `armed`. That call still runs, as it would after a real crash. `play` says whether glla was killed.
fn at_each_git_call(play: impl Fn(&Scene) -> bool) {
    for call in 1.. {
        let scene = Scene::with_goals(&["one"]);
        let wrapper = format!(
            r#"case " $* " in *" update-"*|*" commit-tree "*|*" read-tree "*|*" checkout"*|*" reset "*|*" add "*)
              if [ -e "$SANDBOX/armed" ] && [ -z "$GLLA_ROLE" ]; then
                echo "$*" >> "$SANDBOX/calls"
                [ $(wc -l < "$SANDBOX/calls") -ne {call} ] || {{ rm "$SANDBOX/armed"; kill -9 $PPID; }}
              fi
            esac"#
        );
        scene.before_each_git(&wrapper);
        println!("killing at call {call}");
        if !play(&scene) {
            assert!(call > 3, "git was hardly called");
            return;
        }
    }
}
