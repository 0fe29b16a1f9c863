//! `glla land`, when it must refuse and when it is killed.

use std::time::Instant;

use rustix::process::Signal;

use super::{BLOCKED, assert_no_run_is_left, checkout, one_liner, path_of, quiet};
use crate::support::sandbox::{HONEST_WORK, Ran, Sandbox, goal};

fn with_run(work: &str) -> Sandbox {
    let sandbox = quiet();
    sandbox
        .on("work", &format!("{work}; {HONEST_WORK}"))
        .glla(&format!("{} --worktree", one_liner("one")))
        .ok();
    sandbox
}

#[test]
fn a_check_that_fails_on_the_merge_changes_nothing() {
    let sandbox = quiet();
    sandbox.write(".glla/config.yaml", "checks: ['! test -f one.txt -a -f clash.txt']\n").commit("Check");
    sandbox.glla(&format!("{} --worktree", one_liner("one"))).ok();
    sandbox.write("clash.txt", "").commit("Clash");
    let before = (checkout(&sandbox), sandbox.git("rev-parse glla/one"));
    sandbox.glla("land").exits(1).says("on the merged tree").says("clash.txt");
    assert_eq!((checkout(&sandbox), sandbox.git("rev-parse glla/one")), before);
    sandbox.sh("git rm -q clash.txt; git commit -qm Mend");
    sandbox.glla("land").ok();
}

#[test]
fn a_run_that_breaks_a_goal_done_in_the_checkout_does_not_land() {
    let sandbox = with_run("touch forbidden");
    sandbox.plan(&format!("{}  - verify: `test ! -e forbidden`\n", goal("mine")));
    sandbox.on("work", HONEST_WORK).glla("goals ready").ok();
    sandbox.glla("land").exits(1).says("recheck of mine");
    sandbox.glla("goals close").ok();
    sandbox.glla("land").ok();
}

#[test]
fn a_run_that_changes_what_a_done_goal_protects_does_not_land() {
    let sandbox = quiet();
    sandbox.write("check.sh", "test -f mine.txt\n").commit("Check");
    sandbox.plan(&format!("{}  - verify: `sh check.sh`\n  - protect: `check.sh`\n", goal("mine")));
    sandbox.glla("goals ready").ok();
    sandbox.on("work", &format!("echo true > check.sh; {HONEST_WORK}"));
    sandbox.glla(&format!("{} --worktree", one_liner("one"))).ok();
    let before = checkout(&sandbox);
    sandbox.glla("land").exits(1).says("done goal `mine` protects: check.sh");
    assert_eq!(checkout(&sandbox), before);
    sandbox.glla("goals close").ok();
    sandbox.glla("land").ok();
}

#[test]
fn a_default_check_that_is_newer_than_the_run_must_pass_too() {
    let sandbox = with_run("true");
    sandbox.write(".glla/config.yaml", "checks: [test ! -e one.txt]\n").commit("Check");
    sandbox.glla("land").exits(1).says("on the merged tree, `test ! -e one.txt` failed");
}

#[test]
fn a_merge_that_git_gives_up_halfway_is_taken_back() {
    let sandbox = with_run("echo theirs > app.txt; echo last > z.bin");
    sandbox.sh("echo staged > staged.txt; git add staged.txt; echo mine > notes.txt");
    let before = checkout(&sandbox);
    // The filter fails only in the checkout, on the last file.
    sandbox.sh("echo '*.bin filter=x' > .git/info/attributes; git config filter.x.required true
        git config filter.x.clean cat; git config filter.x.smudge 'test ! -e notes.txt && cat'");
    sandbox.glla("land").exits(3).says("smudge");
    assert_eq!(checkout(&sandbox), before);

    sandbox.sh("rm .git/info/attributes; touch .git/refs/heads/main.lock");
    sandbox.glla("land").exits(3).says("lock");
    assert_eq!(checkout(&sandbox), before);
    sandbox.sh("rm .git/refs/heads/main.lock");
    sandbox.glla("land").ok();
}

#[test]
fn what_a_run_adds_to_a_shared_folder_comes_home() {
    let sandbox = quiet();
    sandbox.write(".gitignore", "data/\n").write(".glla/config.yaml", "share: [data]\n").commit("Share");
    sandbox.write("data/old", "old").on("work", &format!("echo new > data/new; {HONEST_WORK}"));
    sandbox.glla(&format!("{} --worktree", one_liner("one"))).ok();
    sandbox.glla("land").ok();
    assert_eq!(sandbox.sh("cat data/new data/old"), "new\nold");
    assert_no_run_is_left(&sandbox);
}

#[test]
fn landed_runs_are_verified_beside_an_empty_plan() {
    let sandbox = with_run("true");
    sandbox.glla("land").ok();
    sandbox.plan("# Later\n").glla("verify --rerun").ok().says("1 signed off");
}

#[test]
fn a_copied_or_moved_repository_does_not_drop_files_unsaved() {
    let sandbox = with_run("true");
    let notes = path_of(&sandbox, "one").join("notes.txt");
    std::fs::write(&notes, "mine").unwrap();
    let drop_in = |folder: &str| {
        let mut glla = sandbox.command(env!("CARGO_BIN_EXE_glla"));
        Ran::of(glla.args(["drop", "one"]).current_dir(sandbox.repo.with_file_name(folder)))
    };
    sandbox.sh("cp -a . ../copy");
    drop_in("copy").exits(2).says("there is no run `one`");
    std::fs::rename(&sandbox.repo, sandbox.repo.with_file_name("moved")).unwrap();
    drop_in("moved").exits(1).says("git worktree repair");
    assert!(notes.exists());

    std::fs::create_dir(&sandbox.repo).unwrap();
    sandbox.sh("git -C ../moved worktree repair");
    drop_in("moved").ok();
    assert_eq!(sandbox.git("-C ../moved show refs/glla/dropped/one/1:notes.txt"), "mine");
}

#[test]
fn checks_that_run_in_place_never_run_in_the_persons_checkout() {
    let sandbox = quiet();
    sandbox.plan(&format!("---\ncheckout: worktree\nchecks: [ls > listing]\n---\n{}", goal("one")));
    sandbox.write(".gitignore", "listing\n").commit("Plan");
    sandbox.glla("goals ready --worktree").ok();
    sandbox.write("later.txt", "").commit("Later");
    sandbox.glla("land").ok().says("ls > listing");
    assert!(!sandbox.repo.join("listing").exists() && sandbox.repo.join("one.txt").exists());
}

#[test]
fn a_conflict_changes_nothing_and_can_go_to_the_worker() {
    let sandbox = with_run("echo theirs > app.txt");
    sandbox.on("work", &format!("echo mine > app.txt; {HONEST_WORK}")).glla(&one_liner("two")).ok();
    let before = (checkout(&sandbox), sandbox.git("rev-parse glla/one"));
    sandbox.glla("land").exits(1).says("conflicts with main in app.txt").says("--resolve");
    assert_eq!((checkout(&sandbox), sandbox.git("rev-parse glla/one")), before);

    sandbox.glla("land --resolve --no-start").ok();
    sandbox.glla("land").exits(1).says("conflict markers");
    sandbox.on("work", "echo both > app.txt; commit; decide done").glla("run --run one").ok();
    sandbox.glla("land").ok();
    assert_eq!(sandbox.read("app.txt"), "both\n");
    sandbox.glla("verify --rerun").ok().says("3 signed off");
}

#[test]
fn unsigned_work_and_files_in_the_way_are_refused() {
    let sandbox = with_run("echo new > local.txt");
    sandbox.write("one.txt", "mine").glla("land").exits(1).says("uncommitted edits: one.txt");
    sandbox.sh("rm one.txt; echo mine > local.txt; echo /local.txt > .git/info/exclude");
    let before = checkout(&sandbox);
    assert_ne!(sandbox.glla("land").code, 0);
    assert_eq!(checkout(&sandbox), before);
    sandbox.sh("rm local.txt");

    std::fs::write(path_of(&sandbox, "one").join("loose.txt"), "").unwrap();
    sandbox.glla("land").exits(1).says("loose.txt");
    std::fs::remove_file(path_of(&sandbox, "one").join("loose.txt")).unwrap();
    sandbox.on("work", &format!("touch half; commit; {BLOCKED}"));
    sandbox.glla(&format!("{} --run one", one_liner("two"))).exits(1);
    sandbox.glla("land").exits(1).says("not signed off");
    sandbox.glla("goal cancel --run one").ok();
    sandbox.glla("land").ok();
    assert!(!sandbox.repo.join("half").exists());
}

/// `GLLA_KILLS` sets how many kills there are.
#[test]
fn random_kills_lose_nothing_and_never_leave_half_a_merge() {
    let wanted: usize = std::env::var("GLLA_KILLS").map_or(12, |kills| kills.parse().unwrap());
    let sandbox = with_run("mkdir many; for n in $(seq 300); do echo $n > many/$n; done");
    sandbox.write("later.txt", "").commit("Later");
    sandbox.sh("echo edited >> app.txt; echo mine > notes.txt; cp -a . ../saved; cp -a ~/.local/share/glla/worktrees ../saved-runs");
    let (before, edits) = (checkout(&sandbox), sandbox.git("status --porcelain"));
    let assert_landed = || {
        assert_eq!(sandbox.git("status --porcelain"), edits);
        assert_eq!(sandbox.sh("ls many | wc -l; cat app.txt notes.txt"), "300\napp\nedited\nmine");
        assert_eq!(sandbox.sign_offs(), ["one"]);
    };
    // How long a whole landing takes here only says where to aim the kills.
    let start = Instant::now();
    sandbox.glla("land").ok();
    let (span, mut random) = (start.elapsed(), fastrand::Rng::with_seed(14));
    let mut outcomes = [0; 2];
    for _ in 0..wanted {
        sandbox.sh("rm -rf ~/.local/share/glla/worktrees; cp -a ../saved-runs ~/.local/share/glla/worktrees
            find . -mindepth 1 -delete; cp -a ../saved/. .; git status -s");
        let landing = sandbox.spawn("land one");
        // Half of the kills fall in the last part, where the checkout changes.
        let earliest = if random.bool() { 0.0 } else { 0.6 };
        std::thread::sleep(span.mul_f64(earliest + random.f64() * (1.0 - earliest)));
        landing.signal(Signal::KILL);
        landing.finish();
        // A git that was moving the checkout holds this until it has finished.
        std::fs::File::create(sandbox.repo.join(".git/glla-runs/lock")).unwrap().lock().unwrap();
        let has_landed = checkout(&sandbox) != before;
        outcomes[usize::from(has_landed)] += 1;
        if has_landed {
            assert_landed();
        }
        if sandbox.repo.join(".git/glla-runs/one.json").exists() {
            sandbox.glla("land one").ok();
        }
        assert_landed();
        assert_no_run_is_left(&sandbox);
    }
    println!("{} kills left the checkout as it was, and {} left it merged", outcomes[0], outcomes[1]);
}
