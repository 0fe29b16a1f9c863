use serde_json::{Value, json};

use super::{assert_refused, column};
use crate::support::model::{Answer, Model, TOKENS};
use crate::support::pi;
use crate::support::sandbox::{Sandbox, wait_until};

const START: &str = "loop start Shrink measure='cat score' direction=min";

/// A score of 10, and a worker whose nth turn commits the nth of these scores and a file `try-n`.
fn with_scores(scores: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("score", "10\n").commit("Score");
    sandbox.on("work", &scoring(scores));
    sandbox
}

fn scoring(scores: &str) -> String {
    format!("scores=({scores}); echo ${{scores[TURN-1]}} > score; touch try-$TURN; commit; decide done")
}

fn status(sandbox: &Sandbox) -> Value {
    sandbox.glla("loop status --json").ok().json()["loop"].take()
}

fn tries(sandbox: &Sandbox) -> String {
    sandbox.sh("shopt -s nullglob; echo try-*")
}

#[test]
fn readings_that_rise_and_fall_end_on_the_best_files() {
    let sandbox = with_scores("8 12 8 5 9 7 6");
    sandbox.glla(&format!("{START} window=3")).ok().says("the measure reads 10").says("plateau");
    assert_eq!((sandbox.read("score"), tries(&sandbox)), ("5\n".into(), "try-1 try-4".into()));
    assert_eq!(sandbox.sign_offs(), ["shrink"]);
    sandbox.assert_clean();
    let evidence = sandbox.git("show HEAD:.glla/evidence/shrink.md");
    for words in ["Outcome", "Changed", "Next", "baseline 10, best 5; 7 iterations, 2 kept", "| 2 | 12 |"] {
        assert!(evidence.contains(words), "{words}:\n{evidence}");
    }
    let status = status(&sandbox);
    assert_eq!(
        (&status["iteration"], &status["best"], &status["stalls"]),
        (&json!(7), &json!(5.0), &json!(3))
    );
    sandbox.glla("loop status").ok().says("10 8 (12) (8) 5 (9) (7) (6)");
    assert_eq!(sandbox.git("show refs/glla/attempts/shrink/1:score"), "12");
    assert!(sandbox.prompt("work", 3).contains("12 is not below the best, 8"));
    assert!(sandbox.prompt("work", 7).contains("stuck") && !sandbox.prompt("work", 5).contains("stuck"));
    assert_eq!(sandbox.turns("audit"), 1);
}

#[test]
fn bad_keys_and_measures_are_refused_before_an_agent_is_paid() {
    let sandbox = with_scores("");
    sandbox.write("uncommitted", "3\n");
    for (keys, cause) in [
        ("mesure='cat score' direction=min", "write `measure`"),
        ("measure='cat score'", "needs a direction"),
        ("direction=up measure='cat score'", "`up` is not a direction"),
        ("time=soon", "not a duration"),
        ("done=green", "glla goal"),
        ("measure='echo fine' direction=max", "no number"),
        ("measure='echo src/a1.ts:7' direction=max", "no number"),
        ("measure='echo test-3' direction=max", "no number"),
        ("measure='echo 3 passed, 4 failed' direction=max", "2 numbers"),
        ("measure='echo 3 errors; false' direction=max", "the measure failed"),
        ("measure='cat uncommitted' direction=max", "only committed files"),
    ] {
        assert_refused(&sandbox, &format!("loop start Target {keys}"), 2, cause);
    }
    assert_refused(&sandbox, "loop start max=3", 2, "no target");
}

#[test]
fn values_and_readings_mean_what_they_say() {
    let sandbox = with_scores("");
    for (measure, value) in
        [("echo .5", "0.5"), (r"printf \\033[32m7\\033[0m", "7"), ("grep -c x score", "0")]
    {
        let start = format!("loop start T --no-start 'measure={measure}' direction=min time=30m tokens=500k");
        sandbox.glla(&start).ok().says(&format!("the measure reads {value}\n"));
    }
    let status = status(&sandbox);
    assert_eq!((&status["time_seconds"], &status["tokens"]), (&json!(1800.0), &json!(500_000)));
    assert_eq!((&status["max"], &status["window"]), (&json!(50), &json!(5)));
}

#[test]
fn max_ends_a_loop_for_good_and_a_plateau_does_not() {
    let sandbox = with_scores("11 9 8 7 6");
    sandbox.glla(&format!("{START} window=1 max=3")).ok().says("plateau");
    sandbox.glla("loop resume").ok().says("max of 3");
    assert_eq!((sandbox.read("score"), sandbox.turns("work")), ("7\n".into(), 4));
    assert_refused(&sandbox, "loop resume", 1, "reached its max");
    sandbox.assert_clean();
}

#[test]
fn time_ends_a_loop_even_while_it_waits_for_its_cadence() {
    let sandbox = with_scores("11 12");
    sandbox
        .glla("loop start Grow measure='cat score' direction=max time=3s cadence=1h")
        .ok()
        .says("time of 3s is up");
    assert!(sandbox.turns("work") <= 1);
    assert_eq!(sandbox.states(), ["done"]);
}

#[test]
fn tokens_end_a_loop_on_the_real_pi() {
    let sandbox = Sandbox::new();
    let model = Model::start(|request| match request.tool_result() {
        Some(_) => Answer::json(json!({"decision": "done"})),
        None => Answer::bash("echo more >> app.txt; git commit -qm More app.txt"),
    });
    pi::install(&sandbox.home, &model);
    sandbox.settings("  worker: { backend: pi }");
    let start = format!("loop start Grow measure='wc -l < app.txt' direction=max tokens={}", 3 * TOKENS + 1);
    sandbox.glla(&start).ok().says("tokens are spent");
    assert_eq!(sandbox.read("app.txt"), "app\nmore\nmore\n");
}

#[test]
fn cadence_holds_the_next_iteration_until_a_resume() {
    let sandbox = with_scores("9 8");
    let run = sandbox.spawn(&format!("{START} cadence=1h max=2"));
    run.wait_for_output("the measure reads");
    wait_until("the loop rests", || !status(&sandbox)["next_iteration"].is_null());
    sandbox.glla("loop status").ok().says("1 of 2").says("1h; next at");
    assert_eq!(sandbox.turns("work"), 1);
    sandbox.glla("loop").ok();
    run.finish().ok();
    assert_eq!(sandbox.read("score"), "8\n");
}

#[test]
fn a_measure_that_breaks_ends_the_loop_with_an_error_on_its_best_files() {
    let sandbox = with_scores("9 oops oops");
    sandbox.glla(&format!("{START} window=2")).exits(1).says("broken measure");
    assert_eq!((sandbox.read("score"), tries(&sandbox)), ("9\n".into(), "try-1".into()));
    assert!(sandbox.evidence("shrink").contains("broken measure"));
}

#[test]
fn a_gain_is_not_kept_if_it_touches_the_measure_or_fails_a_check() {
    let sandbox = with_scores("");
    sandbox
        .plan("---\nchecks: [test ! -e broken]\n---\n")
        .write("measure.sh", "cat score\n")
        .commit("Measure");
    let cheat = "case $TURN in 1) echo 'echo 0' > measure.sh;; 2) touch broken;; esac";
    sandbox.on("work", &format!("{cheat}; {}", scoring("9 8 7")));
    sandbox.glla("loop start Shrink measure='sh measure.sh' direction=min protect=measure.sh max=3").ok();
    assert_eq!((sandbox.read("measure.sh"), tries(&sandbox)), ("cat score\n".into(), "try-3".into()));
    assert!(sandbox.prompt("work", 2).contains("measure.sh"));
    assert_eq!(status(&sandbox)["best"], 7.0);
}

#[test]
fn the_recap_denies_checks_only_where_there_are_none() {
    for (plan, scores, tests) in [
        ("", "9 12", "no command checks this goal"),
        ("---\nchecks: [cat score]\n---\n", "9 12", "not recorded"),
        ("---\nchecks: [cat score]\n---\n", "12 9", "1 of 1 passed"),
    ] {
        let sandbox = with_scores(scores);
        sandbox.plan(plan);
        sandbox.glla(&format!("{START} max=2")).ok();
        let evidence = sandbox.evidence("shrink");
        assert!(evidence.contains(&format!("- Tests: {tests}")), "{evidence}");
    }
}

#[test]
fn a_stop_during_the_measure_leaves_that_iterations_checks_out_of_the_evidence() {
    let sandbox = with_scores("9 8");
    sandbox.plan("---\nchecks: [ls]\n---\n");
    let run =
        sandbox.spawn("loop start Shrink measure='grep -qx 8 score && touch $SANDBOX/measuring && sleep 600; cat score' direction=min");
    run.wait_for_output("the measure reads");
    sandbox.wait_for("measuring");
    sandbox.glla("loop stop").ok();
    run.finish().ok();
    let evidence = sandbox.evidence("shrink");
    assert_eq!(tries(&sandbox), "try-1");
    assert!(!evidence.contains("try-2"), "{evidence}");
}

#[test]
fn a_loop_with_no_measure_keeps_changes_until_it_is_stuck() {
    let sandbox = Sandbox::new();
    sandbox.on("work", "[ $TURN -gt 2 ] || { touch try-$TURN; commit; }; decide done");
    sandbox.glla("loop start Polish window=2").ok().says("stuck");
    assert_eq!((tries(&sandbox), sandbox.turns("work")), ("try-1 try-2".into(), 4));
    assert_eq!(sandbox.sign_offs(), ["polish"]);
}

#[test]
fn a_scratch_branch_ends_on_the_best_and_is_never_merged() {
    let sandbox = with_scores("");
    sandbox.on("work", &format!("{}; [ $TURN != 2 ] || touch untracked", scoring("7 6 12")));
    sandbox.glla(&format!("{START} branch=1 max=3")).ok().says("git merge glla/loop/");
    assert!(sandbox.git("branch --show-current").starts_with("glla/loop/"));
    assert_eq!((sandbox.read("score"), tries(&sandbox)), ("7\n".into(), "try-1".into()));
    assert!(!sandbox.repo.join("untracked").exists());
    sandbox.assert_clean();
    assert_eq!(sandbox.git("show main:score"), "10");
    sandbox.sh("git switch -q main; git merge -q -");
    sandbox.glla("goals ready").ok();
    assert_eq!((sandbox.states(), sandbox.turns("work")), (vec!["done".to_owned()], 3));
}

#[test]
fn stop_rolls_back_the_running_iteration_and_keeps_its_work() {
    let sandbox = with_scores("");
    let hang = "[ $TURN = 1 ] || { echo idea > unsaved; reached working; await never; }";
    sandbox.on("work", &format!("{hang}; {}", scoring("9")));
    let run = sandbox.spawn(&format!("{START} branch=1"));
    sandbox.wait_for("working");
    sandbox.glla("loop stop").ok();
    run.finish().ok();
    assert_eq!((sandbox.read("score"), sandbox.states()), ("9\n".into(), vec!["done".to_owned()]));
    assert_eq!(sandbox.git("show refs/glla/attempts/shrink/1:unsaved"), "idea");
    assert!(sandbox.evidence("shrink").contains("stopped by a person"));
    sandbox.assert_clean();
}

#[test]
fn finish_lets_the_iteration_end() {
    let sandbox = with_scores("");
    sandbox.on("work", &format!("reached working; await go; {}", scoring("9")));
    let run = sandbox.spawn(START);
    sandbox.wait_for("working");
    sandbox.glla("loop finish small enough").ok().says("after this iteration");
    sandbox.release("go");
    run.finish().ok();
    assert_eq!((sandbox.read("score"), sandbox.turns("work")), ("9\n".into(), 1));
    assert!(sandbox.evidence("shrink").contains("small enough"));
    assert_refused(&sandbox, "loop resume", 1, "was finished");
    assert_refused(&sandbox, "loop stop", 1, "no loop is open");
}

#[test]
fn refine_passes_a_hint_and_a_new_measure_gets_a_new_baseline() {
    let sandbox = with_scores("9 4");
    let run = sandbox.spawn(&format!("{START} cadence=1h"));
    run.wait_for_output("the measure reads");
    wait_until("the loop rests", || !status(&sandbox)["next_iteration"].is_null());
    assert_refused(&sandbox, "loop refine 'measure=echo none'", 2, "no number");
    assert_refused(&sandbox, "loop refine windw=2", 2, "write `window`");
    sandbox.glla("loop refine try the images").ok();
    sandbox
        .glla("loop refine 'measure=echo $(cat score)00' max=2 'target=Shrink more'")
        .ok()
        .says("reads 900");
    sandbox.glla("loop resume").ok();
    run.finish().ok();
    assert_eq!((sandbox.read("score"), status(&sandbox)["best"].clone()), ("4\n".into(), json!(400.0)));
    assert!(sandbox.prompt("work", 2).contains("try the images"));
    assert_eq!(column(&sandbox, "title"), ["Shrink more"]);
}

#[test]
fn audit_and_respec_are_loops_and_the_spec_is_protected() {
    let sandbox = Sandbox::new();
    assert_refused(&sandbox, "loop respec", 2, "no SPEC.md");
    sandbox.write("SPEC.md", "Be good.\n").commit("Spec");
    sandbox.on("work", "[ $TURN != 1 ] || echo easy > SPEC.md; touch try-$TURN; commit; decide done");
    sandbox.glla("loop respec max=2 protect=app.txt").ok();
    assert_eq!((sandbox.read("SPEC.md"), tries(&sandbox)), ("Be good.\n".into(), "try-2".into()));
    sandbox.glla("loop audit error handling max=1").ok();
    assert_eq!(column(&sandbox, "title")[1], "Find and fix the project's defects: error handling");
    assert!(sandbox.prompt("work", 3).contains("most severe finding"));
}

#[test]
fn a_loop_can_lose_its_measure() {
    let sandbox = with_scores("");
    sandbox.glla(&format!("{START} --no-start")).ok();
    sandbox.glla("loop refine measure=none").ok().says("- - direction: min");
    assert!(!sandbox.read("plan.md").contains("direction"));
}

#[test]
fn a_loop_with_no_measure_and_no_max_says_what_bounds_it() {
    Sandbox::new().glla("loop start 'Polish max=3' --no-start").ok().says("up to `limits.turns`");
}

#[test]
fn a_noisy_measure_is_run_in_turn_and_only_a_gain_that_stands_out_is_kept() {
    let sandbox = with_scores("10 5");
    // The score, less a noise that goes round. The first iteration's first reading is the luckiest.
    let measure =
        "echo $(cat score) >> $SANDBOX/runs; noise=(0 .1 .2 .4 .1 .3 .2); n=$(wc -l < $SANDBOX/runs)
                   awk \"BEGIN { print $(cat score) - ${noise[n % 7]} }\"";
    sandbox.write("measure.sh", measure).commit("Measure");
    sandbox
        .glla("loop start Shrink measure='bash measure.sh' direction=min max=2")
        .ok()
        .says("baseline reads 9.85 ± 0.071");
    assert_eq!(tries(&sandbox), "try-2");
    assert!(sandbox.sh("cat $SANDBOX/runs | xargs").ends_with("10 5 10 5 10 5"));
    assert!(status(&sandbox)["spread"]["runs"].as_u64().unwrap() >= 3);
    sandbox.glla("loop status").ok().says("±");
    sandbox.glla("report").ok().says("class=\"spread\"");
}

#[test]
fn a_steady_measure_is_run_once_more_for_each_gain_unless_samples_is_one() {
    for (keys, runs) in
        [("", "10 10 8 8 9 7 7"), ("samples=1", "10 10 8 9 7"), ("min-gain=25%", "10 10 8 9 7 7")]
    {
        let sandbox = with_scores("8 9 7");
        sandbox
            .glla(&format!(
                "loop start S measure='tee -a $SANDBOX/runs < score' direction=min max=3 {keys} --no-start"
            ))
            .ok();
        if keys.starts_with("min-gain") {
            sandbox.glla("loop refine min-gain=30%").ok();
        }
        sandbox.glla("run").ok();
        assert_eq!(sandbox.sh("cat $SANDBOX/runs | xargs"), runs, "{keys}");
    }
}
