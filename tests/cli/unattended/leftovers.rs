//! What agents and crashes leave behind, none of which may keep a run waiting for a person.

use super::scene::{Scene, crash};
use crate::support::sandbox::HONEST_WORK;

#[test]
fn the_stubs_of_a_supervisors_program_are_nobodys_edit() {
    let scene = Scene::with_goals(&["one", "two"]);
    scene.on("direct", r#"touch .bashrc .mcp.json; decide direct '"instruction":"Do it."'"#);
    scene.on("review", "mkdir -p .agent; echo {} > .agent/state.json; approve");
    scene.on("work", r#"touch $GLLA_GOAL.txt; git add $GLLA_GOAL.txt; git commit -qm Work; decide done"#);
    scene.glla("goals ready").ok();
    assert_eq!((scene.sign_offs().len(), scene.turns("work")), (2, 2));
}

#[test]
fn a_plan_that_the_worker_moved_is_put_back() {
    for moves in [
        "git mv plan.md done.md; git commit -qm Archive",
        "mkdir done; mv plan.md done/",
        "git rm -qf plan.md",
    ] {
        let scene = Scene::with_goals(&["one"]);
        scene.on("work", &format!("[ $TURN != 1 ] || {{ {moves}; }}; {HONEST_WORK}"));
        scene.glla("goals ready").ok().says("it is put back");
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn a_loop_goes_on_after_a_crash_in_which_its_worker_had_committed() {
    let scene = Scene::with_goals(&[]);
    scene.on(
        "work",
        "echo more >> app.txt; commit; [ $TURN != 1 ] || { reached working; await never; }; decide done",
    );
    let run = scene.spawn("loop start Shrink measure='wc -l < app.txt' direction=min max=2");
    scene.wait_for("working");
    crash(run);
    scene.glla("run").ok();
    assert_eq!((scene.read("app.txt"), scene.states()), ("app\n".to_owned(), vec!["done".to_owned()]));
}

#[test]
fn the_next_run_removes_the_temporary_files_of_one_that_was_killed() {
    let mut scene = Scene::with_goals(&["one"]);
    scene.sh("mkdir ../tmp");
    scene.0.env.push(("TMPDIR".into(), scene.0.dir.join("tmp").display().to_string()));
    scene.edit(
        "plan.md",
        "test -f",
        "[ -e $SANDBOX/checking ] || { touch $SANDBOX/checking; sleep 600; }; test -f",
    );
    let run = scene.spawn("goals ready");
    scene.wait_for("checking");
    crash(run);
    assert_ne!(scene.sh("ls ../tmp"), "");
    scene.glla("run").ok();
    assert_eq!(scene.sh("ls ../tmp"), "");
}

#[test]
fn a_damaged_last_line_of_the_state_is_told_of_and_no_older_one_is_taken() {
    let scene = Scene::with_goals(&["one"]);
    crash(scene.hold_worker("").start_held());
    scene.sh(r#"printf '\n{"schema":2,,}' >> .git/glla/state-*.jsonl"#);
    scene.glla("run").ok().says("private state is damaged");
    scene.assert_finished(&["one"]);
}
