//! Damaged state, left-over locks, a full disk, and output that is too much or not text.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Resource, Rlimit, Signal, setrlimit};

use super::scene::{Scene, crash};
use crate::support::sandbox::{GLLA, HONEST_WORK, Ran, goal, wait_until};

#[test]
fn torn_or_corrupt_private_files_lose_no_work() {
    let harms = [
        r#"for file in $(find . -type f); do printf '\n{"schema":1,"att' >> $file; done"#,
        r#"for file in $(find . -type f); do printf '\0\377{"schema":[[\n7\n' > $file; done"#,
        r#"for file in $(find . -type f); do : > $file; done"#,
    ];
    for harm in harms {
        let scene = Scene::with_goals(&["one"]);
        crash(scene.hold_worker("echo 1 > kept.txt; commit; echo 2 > loose.txt").start_held());
        scene.sh(&format!("cd .git/glla; {harm}"));
        for command in ["status", "agents", "bug", "run"] {
            scene.glla(command).ok();
        }
        assert!(scene.evidence("one").contains("kept.txt") && scene.evidence("one").contains("loose.txt"));
        assert!(scene.sh("grep -a ended .git/glla/journal.jsonl").contains("Write one"));
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn a_cancellation_never_commits_a_plan_that_is_being_saved() {
    let scene = Scene::with_goals(&["one"]);
    scene.glla("goals ready --no-start").ok();
    let head = scene.git("rev-parse HEAD");
    scene.plan("").glla("goal cancel one").exits(1).says("plan.md is empty");
    assert_eq!(scene.git("rev-parse HEAD"), head);
}

#[test]
fn state_that_was_set_back_stops_for_a_person_and_loses_no_work() {
    let scene = Scene::with_goals(&["one"]);
    crash(scene.hold_worker("echo 1 > kept.txt; commit").start_held());
    let lose_the_turn = r#"grep -v '"turn_open":true' $file > ~/older; mv ~/older $file"#;
    scene.sh(&format!("file=$(ls .git/glla/state-*); {lose_the_turn}"));
    scene.glla("run").exits(1).says("new commits appeared").says("glla goal resume one");
    scene.glla("resume").ok();
    assert!(scene.evidence("one").contains("kept.txt"));
    scene.assert_finished(&["one"]);
}

/// A limit on the size of files stands in for the disk: a write past it is cut short and then fails.
#[test]
fn a_disk_that_fills_at_any_point_stops_the_run_with_the_plan_whole() {
    for room in [0, 300, 700, 1200, 2000, 3000, 4500] {
        let scene = Scene::with_goals(&["one", "two"]);
        scene.save(|plan| format!("{}\n\n{plan}", "A note. ".repeat(100)));
        scene.glla("goals ready --no-start").ok();
        let agent = scene.noted("agent.sh");
        fs::write(scene.dir.join("agent.sh"), format!("ulimit -S -f unlimited\n{agent}")).unwrap();
        let mut command = scene.command(GLLA);
        // SAFETY: both are bare system calls.
        #[allow(unsafe_code)]
        unsafe {
            command.arg("run").pre_exec(move || {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                Ok(setrlimit(Resource::Fsize, Rlimit { current: Some(room), maximum: None })?)
            })
        };
        println!("room for {room} bytes");
        Ran::of(&mut command).exits(3).says("too large");
        scene.assert_nothing_runs();
        assert_eq!((scene.read("plan.md").matches("A note.").count(), scene.states().len()), (100, 2));
        scene.glla("run").ok();
        scene.assert_finished(&["one", "two"]);
    }
}

#[test]
fn a_run_that_cannot_save_after_a_turn_stops_and_keeps_the_work() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("echo half > half.txt; sleep 600 &").start_held();
    scene.sh("cd .git/glla; mv journal.jsonl ~; mkdir journal.jsonl");
    scene.release("go");
    run.finish().exits(3).says("cannot save").says("journal.jsonl");
    scene.assert_nothing_runs();
    scene.sh("cd .git/glla; rmdir journal.jsonl; mv ~/journal.jsonl .");
    scene.glla("run").ok();
    assert_eq!(scene.git("show HEAD:half.txt"), "half");
    scene.assert_finished(&["one"]);
}

#[test]
fn the_lock_and_socket_of_a_dead_run_hold_nothing_up() {
    let scene = Scene::with_goals(&["one"]);
    crash(scene.hold_worker("").start_held());
    assert!(scene.status()["run"].is_null());
    scene.write(".git/glla-coordinator", b"\xff not a pid");
    scene.glla("run").ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn a_run_whose_socket_was_swept_away_can_still_be_reached() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("").start_held();
    let key = glla::project::Project::open_at(&scene.repo, None).unwrap().worktree_key();
    fs::remove_file(format!("/tmp/glla-{}/{key}.sock", rustix::process::getuid().as_raw())).unwrap();
    scene.glla("stop").ok();
    run.finish().exits(1).says("stopped");
}

#[test]
fn a_suspended_run_hangs_no_command_and_can_be_stopped() {
    let scene = Scene::with_goals(&["one"]);
    let run = scene.hold_worker("").start_held();
    run.signal(Signal::STOP);
    let status = scene.status();
    assert_eq!(status["goals"][0]["state"], "active");
    assert_eq!((&status["run"]["pid"], &status["interrupted"]), (&run.child.id().into(), &false.into()));
    scene.glla("pause").exits(3).says("suspended");
    scene.glla("stop").ok();
    run.finish().exits(1);
    scene.glla("run").ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn a_run_ends_with_its_worktree() {
    let scene = Scene::with_goals(&["one"]);
    scene.glla("goals ready --no-start").ok();
    let run = scene.on("work", r#"decide blocked '"reason":"needs a person"'"#).spawn("run --watch");
    run.wait_for_output("needs a person");
    wait_until("the plan says so", || scene.read("plan.md").contains("blocked:"));
    std::fs::rename(&scene.repo, scene.dir.join("moved")).unwrap();
    run.finish().exits(3).says("the worktree is gone");
    assert!(!scene.repo.exists());
    std::fs::rename(scene.dir.join("moved"), &scene.repo).unwrap();
}

#[test]
fn a_worktree_that_is_moved_during_a_turn_stays_gone_and_the_run_goes_on_once_it_is_back() {
    for step in ["direct", "work", "review", "audit"] {
        let scene = Scene::with_goals(&["one"]);
        let script = scene.noted(&format!("steps/{step}.sh"));
        scene.on(step, &format!(r#"{script}; [ $TURN != 1 ] || mv "$GLLA_WORKTREE" "$SANDBOX/moved""#));
        scene.glla("goals ready").exits(3).says("the worktree is gone");
        assert!(!scene.repo.exists(), "it was made again after {step}");
        fs::rename(scene.dir.join("moved"), &scene.repo).unwrap();
        scene.glla("run").ok();
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn a_left_over_git_lock_is_named_and_costs_no_work() {
    for (lock, step) in [("index.lock", "audit"), ("refs/heads/main.lock", "audit"), ("index.lock", "work")] {
        let scene = Scene::with_goals(&["one"]);
        let script = scene.noted(&format!("steps/{step}.sh"));
        scene.on(step, &format!(r#"{script}; [ $TURN != 1 ] || touch "$GLLA_WORKTREE/.git/{lock}""#));
        scene.glla("goals ready").exits(3).says(lock);
        scene.glla("doctor").says(lock).says("if no git is running");
        fs::remove_file(scene.repo.join(".git").join(lock)).unwrap();
        scene.glla("run").ok();
        assert_eq!(scene.turns("work"), 1, "{lock} after {step}");
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn a_lock_in_the_review_checkout_is_glla_s_own_to_clear() {
    let scene = Scene::with_goals(&["one", "two"]);
    scene.on("audit", r#"touch "$(git rev-parse --git-dir)/index.lock"; approve"#);
    scene.glla("goals ready").ok();
    scene.assert_finished(&["one", "two"]);
}

#[test]
fn a_flood_of_output_is_capped_everywhere_and_its_end_is_kept() {
    let scene = Scene::with_goals(&[]);
    let flood = "head -c 20000000 /dev/zero | tr '\\0' x";
    scene.plan(&format!(
        "{}  - verify: `test -f one.txt; {flood}; echo THE-END; test -f again`\n",
        goal("one")
    ));
    scene.on("work", &format!("[ $TURN = 1 ] && {flood} >&2 || touch again; {HONEST_WORK}"));
    let ran = scene.glla("goals ready").ok();
    for kept in [scene.prompt("work", 2), scene.prompt("audit", 1), scene.evidence("one")] {
        assert!(kept.len() < 100_000 && kept.contains("xTHE-END"), "{} bytes", kept.len());
    }
    assert!(ran.stderr.len() < 100_000 && scene.read("plan.md").len() < 10_000);
    assert_eq!(scene.sh("find .git/glla -size +9000k"), "");
}

#[test]
fn a_reply_without_end_is_a_failed_turn_and_no_claim() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("limits: { failures: 1 }").on("work", &format!("{HONEST_WORK}; yes $(printf %01000d 0)"));
    scene.glla("goals ready").exits(1).says("32 MiB");
    assert_eq!(scene.turns("review"), 0);
    scene.assert_nothing_runs();
}

#[test]
fn bytes_that_are_not_utf_8_pass_through_replies_checks_files_and_messages() {
    let scene = Scene::with_goals(&[]);
    scene.plan(&format!("{}  - verify: `printf 'caf\\351\\0\\033[2J seen'; test -f again`\n", goal("one")));
    let work = r#"printf '\377\376\0' | tee data.bin; printf '\303' >&2; echo
        [ $TURN = 1 ] || touch again; touch one.txt; commit "$(printf 'caf\351')" 2>/dev/null
        decide done "$(printf '"summary":"caf\351","learnings":["caf\351 \\u001b[2J"]')""#;
    let ran = scene.on("work", work).glla("goals ready").ok();
    assert!(scene.prompt("work", 2).contains("caf\u{fffd}"));
    for text in
        [ran.stderr, scene.evidence("one"), scene.read("plan.md"), scene.glla("agents --tail worker").stdout]
    {
        assert!(!text.contains(['\0', '\u{1b}']), "{text:?}");
    }
    scene.assert_finished(&["one"]);
}

#[test]
fn a_run_whose_reader_has_gone_still_finishes() {
    let scene = Scene::with_goals(&["one"]);
    let mut command = scene.hold_worker("").command(GLLA);
    let mut run =
        command.args(["goals", "ready"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    scene.wait_for("working");
    drop((run.stdout.take(), run.stderr.take()));
    scene.release("go");
    assert!(run.wait().unwrap().success());
    scene.assert_finished(&["one"]);
}
