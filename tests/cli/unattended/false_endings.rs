//! Ways in which a loop of agents can end too early, never end, or lose what it was told.

use super::scene::Scene;
use crate::support::sandbox::{HONEST_WORK, goal};

#[test]
fn neither_exit_zero_nor_ticked_tasks_nor_a_quoted_decision_closes_a_goal() {
    for (work, is_claim) in [
        ("echo 'Which database should I use?'", true),
        (r#"decide done '"tasks_done":[1]'"#, true),
        (r#"echo 'I will say {"decision":"done"} once I am.'; decide continue"#, false),
    ] {
        let scene = Scene::with_goals(&[]);
        scene.plan(&format!("{}  - tasks:\n    - [ ] write it\n", goal("one"))).on("work", work);
        scene.glla("goals ready").exits(1);
        assert_eq!(scene.events("gate").is_empty(), !is_claim, "{work}");
        assert_eq!((scene.sign_offs().len(), scene.turns("review")), (0, 0), "{work}");
        // What the first run left behind does not make a second one pass, or pay.
        let turns = scene.steps();
        scene.glla("run").exits(1).says("blocked");
        assert_eq!(scene.steps(), turns);
    }
}

#[test]
fn sample_goals_and_other_boxes_do_not_keep_a_run_alive() {
    let scene = Scene::with_goals(&[]);
    let rest = "\n## Success criteria\n\n- [ ] a person has tried it\n\n```md\n- [ ] goal: A sample\n```\n";
    scene.plan(&(goal("one") + rest)).glla("goals ready").ok();
    assert!(scene.read("plan.md").contains(rest));
    assert_eq!(scene.turns("work"), 1);
    scene.assert_finished(&["one"]);
}

#[test]
fn commands_at_the_same_moment_all_reach_the_plan_with_or_without_a_run() {
    for is_running in [false, true] {
        let scene = Scene::with_goals(&["one"]);
        scene.hold_worker("").glla("goals ready --no-start").ok();
        let run = is_running.then(|| scene.start_held());
        let commands: Vec<_> =
            (0..6).map(|number| scene.spawn(&format!("list add --no-start 'Item {number}'"))).collect();
        for command in commands {
            command.finish().ok();
        }
        assert_eq!(scene.states()[1..], ["ready"; 6]);
        drop(run);
    }
}

#[test]
fn a_limit_raised_during_a_run_takes_effect_once_confirmed() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { turns: 1 }");
    scene.on(
        "work",
        &format!("[ $TURN != 1 ] || {{ reached working; await go; decide continue; exit; }}; {HONEST_WORK}"),
    );
    let run = scene.start_held();
    scene.glla("config set limits.turns 5").ok();
    scene.glla("goals ready").ok();
    scene.release("go");
    run.finish().ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn a_change_to_the_users_settings_reaches_a_run_at_the_next_ready() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("").start_held();
    scene.glla("config set --global agents.auditor none").ok().says("next `glla goals ready`");
    scene.glla("goals ready").ok();
    scene.release("go");
    run.finish().ok();
    assert_eq!(scene.turns("audit"), 0);
}
