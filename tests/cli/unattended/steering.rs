//! Guidance, look-ins and changes of model while a run works.

use super::scene::Scene;
use crate::support::sandbox::HONEST_WORK;

const STEER: &str = r#"decide direct '"instruction":"TAKE-THE-SHORT-WAY"'"#;

#[test]
fn guidance_reaches_the_worker_now_and_is_kept_word_for_word() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("").start_held();
    scene.glla("goals guide 'Use <tabs> & be quick.\n- [ ] goal: not a goal'").ok();
    run.finish().ok();
    assert_eq!(scene.steps()[..5], ["direct", "work", "work", "review", "audit"]);
    for text in
        [scene.prompt("work", 2), scene.prompt("review", 1), scene.prompt("audit", 1), scene.evidence("one")]
    {
        assert_eq!(text.matches("be quick.").count(), 1, "{text}");
    }
    assert!(scene.read("plan.md").split_once("Interview").unwrap().1.contains("be quick."));
    assert_eq!((scene.states().len(), scene.rounds()), (1, 1));
    scene.glla("goals guide ' '").exits(2);
    scene.assert_finished(&["one"]);
}

#[test]
fn a_supervisors_already_done_does_not_pass_over_guidance() {
    let scene = Scene::with_goals(&["one"]);
    scene.write("one.txt", "one\n").commit("Done already");
    scene.on("direct", "reached working; await go; approve");
    let run = scene.start_held();
    scene.glla("goals guide Use tabs").ok();
    scene.release("go");
    run.finish().ok();
    assert_eq!(scene.steps()[..3], ["direct", "work", "review"]);
    assert!(scene.prompt("work", 1).contains("Use tabs"));
}

#[test]
fn an_answer_waits_for_the_goal_that_asked() {
    let scene = Scene::with_goals(&["one", "two"]);
    let turns = r#"case $TURN in 1) decide blocked '"reason":"Which?","options":["CSV","TSV"]'; exit;; 2) reached working; await go;; esac"#;
    scene.settings("on_blocked: next").on("work", &format!("{turns}; {HONEST_WORK}"));
    let run = scene.start_held();
    scene.glla("goal decide 2").ok();
    scene.release("go");
    run.finish().ok();
    assert!(scene.evidence("one").contains("Answer: TSV") && !scene.evidence("two").contains("Answer: TSV"));
}

#[test]
fn with_no_supervisor_guidance_interrupts_the_worker_itself() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("  supervisor: none");
    let run = scene.hold_worker("").start_held();
    scene.glla("goals guide Use tabs").ok();
    run.finish().ok();
    assert!(scene.prompt("work", 2).contains("Use tabs"));
}

#[test]
fn guidance_or_another_model_voids_the_review_that_is_under_way() {
    for (command, work_turns) in
        [("goals guide Use tabs", 2), ("goals model other", 1), ("goals worker-model other", 1)]
    {
        let scene = Scene::with_goals(&["one"]);
        scene.on("audit", "[ $TURN != 1 ] || { reached working; await never; }; approve");
        let run = scene.start_held();
        scene.glla(command).ok();
        run.finish().ok();
        assert_eq!((scene.turns("work"), scene.turns("review")), (work_turns, 2), "{command}");
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn a_model_that_was_set_outlasts_the_command_until_it_is_reset() {
    let scene = Scene::with_goals(&["one", "two"]);
    scene.settings("  worker: { model: usual }").glla("goals ready --no-start").ok();
    scene.glla("goals worker-model special").ok().says("special");
    let hold = "[ $TURN != 1 ] || { reached working; await go; }";
    let run =
        scene.on("work", &format!("echo $GLLA_MODEL >> $SANDBOX/models; {hold}; {HONEST_WORK}")).spawn("run");
    scene.wait_for("working");
    scene.glla("goals worker-model").ok().says("usual");
    scene.release("go");
    run.finish().ok();
    assert_eq!(scene.noted("models"), "special\nusual\n");
}

#[test]
fn the_supervisor_looks_in_on_a_long_turn_and_sees_its_output() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("look-in", &format!("case $TURN in 1) decide continue;; 2) exit 1;; *) {STEER};; esac"));
    let run = scene.hold_worker("echo GOING-IN-CIRCLES >&2").start_held();
    scene.glla("goals auto").ok().says("every 60 minutes");
    scene.glla("goals auto soon").exits(2).says("off");
    scene.glla("goals auto 0.02").ok();
    run.finish().ok().says("could not look in");
    assert_eq!(scene.steps()[..6], ["direct", "work", "look-in", "look-in", "look-in", "work"]);
    assert!(scene.prompt("look-in", 2).contains("GOING-IN-CIRCLES"));
    scene.assert_finished(&["one"]);
}

#[test]
fn asking_how_often_the_supervisor_looks_in_changes_nothing() {
    let scene = Scene::with_goals(&["one"]);
    scene.glla("goals auto off").ok();
    scene.glla("goals auto").ok().says("will not look in");
}

#[test]
fn a_look_in_may_end_the_wait_for_a_long_job() {
    let scene = Scene::with_goals(&["one"]);
    let wait = r#"sleep 600 >/dev/null 2>&1 & decide wait "\"pids\":[$!]"; exit"#;
    scene.on("look-in", STEER).on("work", &format!("[ $TURN != 1 ] || {{ {wait}; }}; {HONEST_WORK}"));
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    scene.glla("goals auto 1s").ok();
    run.finish().ok();
    assert!(scene.prompt("work", 2).contains("TAKE-THE-SHORT-WAY"));
    scene.assert_finished(&["one"]);
}
