//! A git that does not answer, and locks that others hold.

use rustix::process::Signal;

use super::scene::{NOTE_NOTIFICATIONS, Scene, crash};
use crate::support::pi::script;
use crate::support::sandbox::{HONEST_WORK, wait_until};

/// The signer is asked for the sign-off, and never answers.
fn with_a_silent_signer(settings: &str) -> Scene {
    let scene = Scene::with_goals(&["one"]);
    script(&scene.home.join("bin/signer"), r#"touch "$SANDBOX/signing"; exec sleep 600"#);
    scene.settings(settings).glla("goals ready --no-start").ok();
    scene.on(
        "audit",
        r#"git config --global commit.gpgsign true; git config --global gpg.program signer; approve"#,
    );
    scene
}

#[test]
fn a_silent_signer_is_ended_by_stop_and_by_ctrl_c_and_costs_no_work() {
    for is_ctrl_c in [false, true] {
        let scene = with_a_silent_signer("review: off");
        let run = scene.spawn("run");
        scene.wait_for("signing");
        if is_ctrl_c {
            run.signal(Signal::INT);
        } else {
            scene.glla("stop").ok();
        }
        assert_ne!(run.finish().code, 0);
        scene.assert_nothing_runs();
        scene.git("config --global commit.gpgsign false");
        scene.on("audit", "approve").glla("run").ok();
        assert_eq!((scene.sign_offs().len(), scene.turns("work")), (1, 1));
    }
}

#[test]
fn a_silent_signer_is_told_of_and_then_given_up() {
    let scene =
        with_a_silent_signer(&format!("limits: {{ check: 10s }}\nwedge_alert: 3s\n{NOTE_NOTIFICATIONS}"));
    scene.glla("run").exits(3).says("was ended (limits.check)");
    assert!(scene.noted("notified").contains("a signer, a filter or a fetch may be waiting"));
    scene.assert_nothing_runs();
}

#[test]
fn a_lock_that_is_held_for_a_while_is_waited_out() {
    let mut scene = Scene::with_goals(&["one"]);
    scene.0.env.push(("GLLA_LOG".into(), "debug".into()));
    let run = scene.on("audit", r#"touch "$GLLA_WORKTREE/.git/index.lock"; approve"#).spawn("goals ready");
    run.wait_for_output("another program is in the way");
    scene.sh("rm .git/index.lock");
    run.finish().ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn the_lock_of_a_workers_git_that_was_killed_is_removed_unless_a_git_runs_here() {
    for is_git_running in [false, true] {
        let scene = Scene::with_goals(&["one"]);
        crash(scene.hold_worker("touch .git/HEAD.lock").start_held());
        scene.on("work", &format!("reached again; await go; {HONEST_WORK}"));
        let mut git = scene.command("git");
        git.args(["cat-file", "--batch"]).stdin(std::process::Stdio::piped());
        let git = is_git_running.then(|| git.spawn().unwrap());
        let run = scene.spawn("run");
        wait_until("the worker goes on", || scene.dir.join("again").exists());
        assert_eq!(scene.repo.join(".git/HEAD.lock").exists(), is_git_running);
        git.into_iter().for_each(|git| drop(git.wait_with_output()));
        scene.sh("rm -f .git/HEAD.lock");
        scene.release("go");
        run.finish().ok();
    }
}
