//! A person who edits the plan while a run works it.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::thread;
use std::time::Duration;

use super::scene::{Scene, crash};
use crate::support::sandbox::{HONEST_WORK, goal, wait_until};

const UNREVIEWED: &str = "  supervisor: none\n  auditor: none\nreview: off";

#[test]
fn a_moved_goal_changes_the_order_and_a_new_one_waits_to_be_confirmed() {
    let scene = Scene::with_goals(&["one", "two", "three"]);
    let run = scene.hold_worker("").start_held();
    scene.save(|plan| plan.replace(&goal("two"), "") + &goal("new") + &goal("two"));
    scene.release("go");
    run.finish().ok().says("1 draft");
    scene.assert_finished(&["one", "three", "two"]);
}

#[test]
fn a_goal_confirmed_during_a_turn_joins_the_run_and_disturbs_nobody() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("echo half > half.txt").start_held();
    let head = scene.git("rev-parse HEAD");
    scene.save(|plan| goal("new") + &plan);
    scene.glla("goals ready").ok().says("takes it from here");
    assert_eq!(scene.git("rev-parse HEAD"), head);
    scene.release("go");
    run.finish().ok();
    assert_eq!(scene.turns("work"), 2);
    scene.assert_finished(&["one", "new"]);
}

#[test]
fn a_reworded_goal_is_held_and_then_worked_by_its_new_words_only() {
    let scene = Scene::with_goals(&["one"]);
    scene.hold_worker("").glla("goals ready --detach").ok();
    scene.wait_for("working");
    scene.save(|plan| plan.replace("test -f one.txt", "test -f better.txt"));
    scene.release("go");
    scene.wait_for_activity("blocked");
    assert_eq!((scene.states(), scene.turns("audit")), (vec!["changed".to_owned()], 0));
    scene.on("work", "touch better.txt; commit").glla("goals ready").ok();
    scene.wait_for_the_end();
    assert!(scene.prompt("work", 2).contains("test -f better.txt"));
    assert!(!scene.evidence("one").contains("test -f one.txt"));
    scene.assert_finished(&["one"]);
}

#[test]
fn every_style_of_save_is_noticed_and_kept() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings(&format!("{UNREVIEWED}\nauto_confirm: true"));
    let run = scene.spawn("run --watch");
    let styles = [
        ("in-place", "cat $NEW > plan.md"),
        ("rename", "cp $NEW plan.md.tmp; mv plan.md.tmp plan.md"),
        ("vim", "touch .plan.md.swp 4913; rm 4913; mv plan.md plan.md~; cp $NEW plan.md"),
        ("emacs", "ln -s me@host.1 .#plan.md; cp $NEW '#plan.md#'; cp plan.md plan.md~; cat $NEW > plan.md"),
        (
            "jetbrains",
            "cp $NEW plan.md___jb_tmp___; mv plan.md plan.md___jb_old___; mv plan.md___jb_tmp___ plan.md",
        ),
        ("delete", "rm plan.md; cp $NEW plan.md"),
        ("windows", r"{ printf '\357\273\277'; perl -pe 's/\n/\r\n/' $NEW; } > plan.md"),
    ];
    scene.wait_for_events("ended", 1);
    for (number, (id, save)) in styles.iter().enumerate() {
        fs::write(scene.dir.join("new"), goal(id) + &scene.read("plan.md")).unwrap();
        scene.sh(&format!("NEW=$SANDBOX/new; {save}"));
        scene.wait_for_events("ended", number + 2);
    }
    scene.glla("stop").ok();
    run.finish().ok();
    assert_eq!(scene.sign_offs()[1..], styles.map(|(id, _)| id));
    let plan = scene.read("plan.md");
    assert!(plan.starts_with("\u{feff}- [x]") && !plan.replace("\r\n", "").contains('\n'), "{plan:?}");
    assert_eq!(scene.git("diff HEAD"), "");
}

#[test]
fn a_stale_buffer_neither_undoes_a_sign_off_nor_repeats_its_work() {
    let scene = Scene::with_goals(&["one", "two"]);
    let buffer = scene.read("plan.md");
    scene.on("work", &format!("[ $TURN != 2 ] || {{ reached working; await go; }}; {HONEST_WORK}"));
    let run = scene.start_held();
    scene.plan(&format!("My note.\n\n{buffer}"));
    scene.release("go");
    run.finish().ok();
    assert!(
        scene.read("plan.md").starts_with("My note.") && scene.read("plan.md").contains("evidence/one.md")
    );
    scene.assert_finished(&["one", "two"]);

    // The very bytes that were confirmed, and with no run there.
    scene.plan(&buffer).glla("run").ok();
    assert_eq!((scene.turns("work"), scene.read("plan.md").matches("[x]").count()), (2, 2));
}

#[test]
fn a_plan_that_is_half_written_or_gone_holds_the_run_until_it_is_back() {
    thread::scope(|scope| {
        for harm in
            ["rm plan.md", ": > plan.md", "head -c 20 $SANDBOX/whole > plan.md", r"printf '\377' >> plan.md"]
        {
            scope.spawn(move || {
                let scene = Scene::with_goals(&["one", "two"]);
                scene.settings(UNREVIEWED).glla("goals ready --no-start").ok();
                scene.hold_worker("").glla("run --detach").ok();
                scene.wait_for("working");
                scene.sh(&format!("cp plan.md $SANDBOX/whole; {harm}"));
                let harmed = fs::read(scene.repo.join("plan.md")).ok();
                scene.release("go");
                scene.wait_for_activity("blocked");
                assert_eq!(fs::read(scene.repo.join("plan.md")).ok(), harmed, "{harm}");
                assert_eq!((scene.sign_offs().len(), scene.turns("work")), (0, 1), "{harm}");
                scene.sh("cp $SANDBOX/whole plan.md");
                scene.wait_for_the_end();
                assert_eq!(scene.turns("work"), 2, "{harm}");
                scene.assert_finished(&["one", "two"]);
            });
        }
    });
}

#[test]
fn a_sign_off_never_commits_a_plan_that_is_being_saved() {
    let scene = Scene::with_goals(&["one"]);
    // The editor empties the file just as the sign-off takes its last look at the worktree.
    let wrapper = r#"case " $* " in *" status "*)
          if grep -qs '"step":"auditor"' .git/glla/journal.jsonl && mkdir "$SANDBOX/once" 2>/dev/null; then
            cp plan.md "$SANDBOX/whole"; : > plan.md
          fi
        esac"#;
    scene.before_each_git(wrapper);
    scene.glla("goals ready");
    scene.sh("cp $SANDBOX/whole plan.md");
    scene.glla("run").ok();
    assert!(scene.git("show HEAD:plan.md").contains("[x] goal: Write one"));
    assert_eq!(scene.sign_offs(), ["one"]);
}

#[test]
fn git_that_dies_of_a_file_saved_under_it_is_asked_again_but_not_for_ever() {
    let scene = Scene::with_goals(&["one"]);
    let dies_when = |condition: &str| {
        let wrapper = format!(r#"case " $* " in *" status "*) {condition} && kill -BUS $$;; esac"#);
        scene.before_each_git(&format!("ulimit -c 0\n{wrapper}"));
    };
    dies_when("true");
    scene.glla("goals ready").exits(3).says("git status failed").says("SIGBUS");
    dies_when(r#"! rmdir "$SANDBOX/died" 2>/dev/null && mkdir "$SANDBOX/died""#);
    scene.glla("goals ready").ok();
    assert_eq!(scene.sign_offs(), ["one"]);
}

#[test]
fn a_run_can_be_stopped_and_a_paused_one_resumed_while_the_plan_is_gone() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("").start_held();
    scene.sh("mv plan.md $SANDBOX/whole");
    scene.glla("pause").ok();
    scene.glla("stop").ok();
    run.finish().exits(1);
    scene.glla("resume").exits(2).says("there is no plan");
    scene.sh("mv $SANDBOX/whole plan.md");
    scene.glla("resume").ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn edits_that_the_workers_git_undid_are_put_back() {
    for undo in ["git reset -q --hard", "git stash -q", "git checkout -q .", "git stash -q; git stash pop -q"]
    {
        let scene = Scene::with_goals(&["one"]);
        scene.settings(UNREVIEWED).on("work", &format!("reached working; await go; {undo}; {HONEST_WORK}"));
        let run = scene.start_held();
        scene.save(|plan| format!("My note.\n\n{plan}{}", goal("new")));
        wait_until("the save is seen", || !scene.sh("grep -rl 'My note' .git/glla/plans || true").is_empty());
        scene.release("go");
        run.finish().ok();
        assert!(scene.read("plan.md").starts_with("My note."), "{undo}");
        assert_eq!(scene.states(), ["done", "draft"], "{undo}");
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn edits_that_the_workers_git_undid_are_put_back_after_a_crash_too() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings(UNREVIEWED).glla("goals ready --no-start").ok();
    scene.save(|plan| format!("My note.\n\n{plan}"));
    let run = scene.hold_worker("git reset -q --hard").spawn("run");
    scene.wait_for("working");
    crash(run);
    scene.glla("run").ok();
    assert!(scene.read("plan.md").starts_with("My note."));
}

#[test]
fn a_save_every_ten_milliseconds_loses_no_save_and_no_tick() {
    for style in ["append", "in place", "rename"] {
        let ids = ["one", "two", "three", "four"];
        let scene = Scene::with_goals(&ids);
        // So long that glla's own edit takes more time than lies between two saves.
        scene.save(|plan| plan + "\n## Log\n\n## Notes\n\n" + &"- An *old* note.\n".repeat(1000));
        scene.glla("goals ready --no-start").ok();
        let mut run = scene.spawn("run");
        let (path, mut saves) = (scene.repo.join("plan.md"), 0);
        while run.child.try_wait().unwrap().is_none() {
            let line = format!("- save {saves}.\n");
            match style {
                "append" => {
                    OpenOptions::new().append(true).open(&path).unwrap().write_all(line.as_bytes()).unwrap()
                }
                "in place" => fs::write(&path, scene.read("plan.md") + &line).unwrap(),
                _ => scene.save(|plan| plan + &line),
            }
            saves += 1;
            assert!(saves < 30_000, "{style}: the saves starve the run:\n{}", run.output());
            thread::sleep(Duration::from_millis(10));
        }
        run.finish().ok();
        let plan = scene.read("plan.md");
        for save in 0..saves {
            assert_eq!(
                plan.matches(&format!("- save {save}.\n")).count(),
                1,
                "{style}: save {save} of {saves}"
            );
        }
        assert_eq!(plan.matches("[x] goal:").count(), 4, "{style}");
        for (earlier, commit) in scene.git("log --reverse --format=%H --grep Glla-Goal").lines().enumerate() {
            let committed = scene.git(&format!("show {commit}:plan.md"));
            assert_eq!(committed.matches("[x] goal:").count(), earlier + 1, "{style}");
        }
        assert_eq!((scene.sign_offs(), scene.turns("work")), (ids.map(String::from).to_vec(), 4), "{style}");
    }
}

#[test]
fn auto_confirm_takes_new_goals_and_never_a_changed_promise() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("auto_confirm: true");
    let run = scene.hold_worker("").spawn("run");
    scene.wait_for("working");
    scene.save(|plan| plan.replace("test -f one.txt", "true"));
    scene.release("go");
    run.finish().exits(1).says("glla goals ready");
    assert_eq!(scene.states(), ["changed"]);
}
