//! A person's work beside a run in place, and what a rollback meets.

use super::{BLOCKED, quiet};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal, wait_until};

const AS_ANOTHER: &str = "git -c user.name=Other -c user.email=other@example.com";
const LOOP: &str = "loop start Longer 'measure=wc -l < app.txt' direction=max max=2";

fn planned(plan: &str) -> Sandbox {
    let sandbox = quiet();
    sandbox.plan(plan);
    sandbox
}

fn with_submodule(work: &str) -> Sandbox {
    let sandbox = planned(&goal("one"));
    sandbox.sh("git init -q ../lib; cd ../lib; echo v1 > f; git add f; git commit -qm v1; cd -
        git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib");
    sandbox.on("work", work).glla("goals ready");
    sandbox
}

#[test]
fn files_are_saved_before_a_worker_is_told_to_clean_up() {
    let sandbox = planned(&goal("one"));
    let first = "touch one.txt; commit; echo mine >> app.txt; echo note > notes.txt";
    sandbox.on(
        "work",
        &format!(
            "if [ $TURN = 1 ]; then {first}; else git checkout -q app.txt; rm notes.txt; fi; decide done"
        ),
    );
    sandbox.glla("goals ready").ok().says("refs/glla/saved/one/1");
    assert!(sandbox.prompt("work", 2).contains("Leave alone any change that you did not make"));
    assert_eq!(
        sandbox.git("show refs/glla/saved/one/1:app.txt refs/glla/saved/one/1:notes.txt"),
        "app\nmine\nnote"
    );
}

#[test]
fn another_authors_commit_in_a_turn_is_not_rolled_back() {
    let sandbox = quiet();
    sandbox.on(
        "work",
        "reached working; await go; git rm -q app.txt; touch app.txt; git add app.txt; git commit -qm Worse",
    );
    let run = sandbox.spawn(LOOP);
    sandbox.wait_for("working");
    sandbox.sh(&format!(
        "echo mine > essay.md; git add essay.md; {AS_ANOTHER} commit -qm Essay; touch draft.md"
    ));
    sandbox.release("go");
    run.finish().exits(1).says("a person's commits");
    assert_eq!(sandbox.sh("cat essay.md draft.md"), "mine");

    sandbox.sh("rm draft.md; git reset -q --keep HEAD~");
    sandbox.on("work", "echo more >> app.txt; commit Gain").glla("resume").ok();
    assert_eq!(sandbox.git("log -2 --format=%s HEAD~"), "Gain\nEssay");
}

#[test]
fn a_worker_gains_nothing_by_naming_another_author() {
    for (prefix, refusal) in
        [("", "protected paths changed"), ("env -u GIT_REFLOG_ACTION", "check that they are yours")]
    {
        let sandbox = planned(&(goal("one") + "  - protect: app.txt\n"));
        let work =
            format!("echo weak > app.txt; {prefix} {AS_ANOTHER} commit -qm Weak app.txt; {HONEST_WORK}");
        sandbox
            .settings("limits: { rounds: 1 }")
            .on("work", &work)
            .glla("goals ready")
            .exits(1)
            .says(refusal);
        sandbox.glla("run").exits(1);
        assert!(sandbox.sign_offs().is_empty());
    }
}

#[test]
fn a_rollback_names_every_file_and_leaves_ignored_ones_ignored() {
    let sandbox = planned(&goal("one"));
    let work = format!(
        "echo .env > .gitignore; touch file-{{1..20}}; commit; echo KEY=1 > .env; truncate -s 21M big; {BLOCKED}"
    );
    sandbox.on("work", &work).glla("goals ready").exits(1);
    let cancelled =
        sandbox.glla("goal cancel").ok().says("about to store big (22 MB)").says("info/exclude: .env");
    assert!((1..=20).all(|number| cancelled.stdout.contains(&format!("file-{number}"))), "{cancelled:?}");
    assert_eq!(
        sandbox.sh("cat .env; git status --porcelain; git ls-tree refs/glla/attempts/one/1 .env"),
        "KEY=1"
    );
}

#[test]
fn the_way_back_brings_back_work_in_a_submodule() {
    let sandbox =
        with_submodule(&format!("cd lib; echo v2 > f; git commit -qam v2; echo loose > g; {BLOCKED}"));
    let said = sandbox.glla("goal cancel").ok().stdout;
    assert_eq!(sandbox.sh("cat lib/*; git status --porcelain"), "v1");
    sandbox.sh(said.split_once("To get it back: ").unwrap().1);
    assert_eq!(sandbox.sh("cat lib/*"), "v2\nloose");
}

#[test]
fn a_removed_submodule_is_checked_out_again() {
    let sandbox = with_submodule(&format!("git rm -q lib; git commit -qm Drop; {BLOCKED}"));
    sandbox.glla("goal cancel").ok();
    assert_eq!(sandbox.sh("cat lib/f; git status --porcelain"), "v1");
}

#[test]
fn a_submodule_commit_that_no_remote_has_is_a_caveat() {
    let sandbox = with_submodule(&format!("(cd lib; echo v2 > f; git commit -qam v2); {HONEST_WORK}"));
    assert!(sandbox.evidence("one").contains("push them before anyone clones: lib"));
}

#[test]
fn a_paused_run_leaves_a_rebase_alone_and_one_resume_goes_on() {
    let sandbox = planned(&[goal("one"), goal("two")].concat());
    sandbox.sh(
        "git switch -qc upstream; touch theirs; git add theirs; git commit -qm Theirs; git switch -q main",
    );
    sandbox.on("work", &format!("[ $TURN = 2 ] && {{ reached working; await go; }}; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("working");
    sandbox.glla("pause").ok();
    sandbox.release("go");
    wait_until("the run is paused", || sandbox.status()["run"]["activity"] == "paused");
    sandbox.sh("GIT_SEQUENCE_EDITOR='sed -i 1abreak' git rebase -qi --autostash upstream");
    sandbox.glla("goals guide hurry").exits(1).says("a rebase is under way");
    sandbox.assert_clean();
    sandbox.git("rebase --continue");
    sandbox.glla("resume").ok();
    run.finish().ok();
    assert!(sandbox.evidence("two").contains("- Changed: 1 file: two.txt\n"), "{}", sandbox.evidence("two"));
    assert!(!sandbox.evidence("two").contains("A person made"));
}

#[test]
fn a_stray_file_during_the_review_costs_no_approval() {
    let sandbox = planned(&goal("one"));
    sandbox.on("audit", &format!("echo mine > {:?}/notes.txt; approve", sandbox.repo));
    sandbox.glla("goals ready").ok().says("no part of the work: notes.txt");
    assert_eq!((sandbox.turns("audit"), sandbox.git("status --porcelain")), (1, "?? notes.txt".to_owned()));
}

#[test]
fn a_loops_history_is_its_gains_unless_a_loss_was_pushed() {
    for (push, subjects) in
        [("", "Gain"), ("git push -q origin HEAD", "Loss\nglla: roll back an iteration of longer\nGain")]
    {
        let sandbox = quiet();
        sandbox.sh("git init -q --bare ../remote; git remote add origin ../remote");
        let work = format!(
            "if [ $TURN = 1 ]; then touch lost; commit Loss; {push}\nelse echo more >> app.txt; commit Gain; fi"
        );
        sandbox.on("work", &work).glla(LOOP).ok().says("Rolled back: lost");
        assert_eq!(sandbox.sh("git log --reverse --format=%s HEAD~ | tail -n +3"), subjects);
        assert!(sandbox.git("log --format=%s refs/glla/attempts/longer/1").contains("Loss"));
        sandbox.assert_clean();
    }
}

#[test]
fn what_a_removed_worktree_left_goes_by_itself_and_clean_frees_the_rest() {
    let mut sandbox = planned(&goal("one"));
    sandbox.commit("Plan");
    sandbox.git("worktree add -q ../other");
    let main = std::mem::replace(&mut sandbox.repo, sandbox.dir.join("other"));
    sandbox.glla("goals ready").ok();
    sandbox.repo = main;
    sandbox.git("worktree remove --force ../other");
    sandbox.on("work", &format!("touch half; commit; {BLOCKED}")).glla("goals ready").exits(1);
    let count = || sandbox.sh("ls ~/.cache/glla/checkouts | wc -l; git for-each-ref refs/glla | wc -l");
    assert_eq!(count(), "1\n1");
    sandbox.glla("clean --yes").ok().says("nothing to free");

    sandbox.glla("goal cancel").ok();
    sandbox
        .glla("clean")
        .ok()
        .says("refs/glla/attempts/one/")
        .says("review checkout")
        .says("nothing was freed");
    assert_eq!(count(), "1\n2");
    sandbox.glla("clean --checkouts --yes").ok();
    assert_eq!(count(), "0\n2");
    sandbox.glla("clean --yes").ok();
    assert_eq!(count(), "0\n1");
}
