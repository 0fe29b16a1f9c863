//! `glla verify`: what a clone can prove.

use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};

fn signed() -> Sandbox {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    sandbox.glla("goals ready").ok();
    sandbox
}

/// Goes on in a clone, which has neither the refs nor the private state.
pub fn cloned(mut sandbox: Sandbox, options: &str) -> Sandbox {
    sandbox.git(&format!("clone -q {options} \"file://$PWD\" ../clone"));
    sandbox.repo = sandbox.dir.join("clone");
    sandbox
}

#[track_caller]
fn proofs(sandbox: &Sandbox, flags: &str, code: i32) -> Vec<String> {
    let result = sandbox.glla(&format!("verify --json {flags}")).exits(code).json();
    assert_eq!(result["ok"], code == 0);
    result["goals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|goal| goal["proof"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_fresh_clone_passes_with_no_identity_and_no_branch() {
    let sandbox = cloned(signed(), "");
    sandbox.sh("git checkout -q --detach; rm -r ~/.gitconfig ~/.config");
    assert_eq!(proofs(&sandbox, "--strict", 0), ["signed", "signed"]);
    sandbox.glla("verify --rerun").ok().says("2 ticks: 2 signed off, 2 commands passed at HEAD");
    sandbox.assert_clean();
}

#[test]
fn a_hand_tick_or_other_words_fail_and_another_layout_does_not() {
    let sandbox = cloned(signed(), "");
    let plan = sandbox.read("plan.md");
    sandbox.plan(&plan.replace("  - ", "    * ").replace('\n', "\r\n"));
    assert_eq!(proofs(&sandbox, "", 0), ["signed", "signed"]);
    sandbox.plan(&plan.replace("Write two", "Write two well"));
    assert_eq!(proofs(&sandbox, "--rerun", 1), ["signed", "reworded"]);
    sandbox.plan(&(goal("zero").replace("[ ]", "[x]") + &plan)).write("zero.txt", "").commit("Tick");
    assert_eq!(proofs(&sandbox, "--rerun", 1), ["missing", "signed", "signed"]);
    sandbox.glla("verify").exits(1).says("1 of 3 ticks did not hold: zero");
}

#[test]
fn a_rerun_finds_a_regression_in_the_commit_and_not_in_the_worktree() {
    let sandbox = signed();
    sandbox.sh("git rm -q one.txt");
    sandbox.glla("verify --rerun").ok();
    sandbox.commit("Regress");
    sandbox.write("one.txt", "not committed");
    sandbox.glla("verify").ok();
    let result = sandbox.glla("verify --rerun --json").exits(1).says("did not hold: one").json();
    assert_eq!([&result["checks"][0]["passed"], &result["checks"][1]["passed"]], [false, true]);
    sandbox.plan(&format!("---\nretire: [one]\n---\n{}", sandbox.read("plan.md")));
    sandbox.glla("verify --rerun").ok().says("the plan retires it");
}

#[test]
fn a_rerun_sets_up_runs_the_plans_checks_and_spares_costly_commands() {
    let sandbox = Sandbox::new();
    sandbox.plan(&format!(
        "---\nsetup: cp app.txt built\nchecks: [grep app built]\n---\n{}  - verify once: `echo ran >> $SANDBOX/costly`\n",
        goal("one")
    ));
    sandbox.glla("goals ready").ok();
    sandbox.glla("verify --rerun").ok().says("is a `verify once`");
    assert_eq!(sandbox.sh("cat $SANDBOX/costly"), "ran");
    sandbox.write("app.txt", "broken").commit("Break");
    sandbox.glla("verify --rerun").exits(1).says("`grep app built` failed");
    sandbox.sh("git rm -q app.txt; git commit -qm Remove");
    sandbox.glla("verify --rerun").exits(1).says("`cp app.txt built` failed");
}

#[test]
fn a_rebase_or_a_squash_detaches_the_proof_and_a_rerun_settles_it() {
    let other = "git checkout -q -b other $(git rev-list --max-parents=0 HEAD); echo > other.txt; git add .; git commit -qm Other";
    for rewrite in ["git rebase -q other main", "git merge -q --squash main; git commit -q --no-edit"] {
        let sandbox = signed();
        sandbox.sh(&format!("{other}; {rewrite}"));
        let sandbox = cloned(sandbox, "--single-branch");
        assert_eq!(proofs(&sandbox, "", 1), ["detached", "detached"]);
        sandbox.glla("verify").exits(1).says("--rerun");
        sandbox.glla("verify --rerun --strict").ok().says("2 settled by the rerun");
        sandbox.glla("show one").ok().says("the proof is detached");
    }
    let sandbox = signed();
    sandbox.sh(&format!("{other}; git merge -q --no-edit main"));
    assert_eq!(proofs(&sandbox, "", 0), ["signed", "signed"]);
}

#[test]
fn a_rerun_cannot_settle_a_goal_that_has_no_command() {
    let sandbox = Sandbox::new();
    sandbox.plan("- [ ] goal: Prose\n").glla("goals ready").ok();
    sandbox.sh("echo more >> app.txt; git commit -qa --amend --no-edit");
    sandbox.glla("verify --rerun").exits(1).says("no command can settle it");
}

#[test]
fn a_shallow_clone_is_named() {
    let sandbox = cloned(signed(), "--depth 1");
    assert_eq!(proofs(&sandbox, "", 1), ["shallow", "shallow"]);
    sandbox.glla("verify").exits(1).says("git fetch --unshallow");
    sandbox.glla("show two").ok().says("This clone lacks those commits");
    sandbox.git("fetch -q --unshallow");
    sandbox.glla("verify").ok();
}

#[test]
fn confirming_in_a_shallow_clone_keeps_older_sign_offs_and_their_checks() {
    let sandbox = cloned(signed(), "--depth 1");
    let hand_ticked = goal("zero").replace("[ ]", "[x]");
    sandbox.plan(&(hand_ticked + &goal("three") + &sandbox.read("plan.md")));
    sandbox.on("work", &format!("if [ $TURN = 3 ]; then rm one.txt; else touch one.txt; fi; {HONEST_WORK}"));
    sandbox.glla("goals ready").ok().says("lacks their sign-offs: one");
    assert_eq!(sandbox.states(), ["accepted", "done", "done", "done"]);
    assert!(sandbox.prompt("work", 4).contains("test -f one.txt"));
    sandbox.git("fetch -q --unshallow");
    assert_eq!(proofs(&sandbox, "", 0), ["accepted", "signed", "signed", "signed"]);
}

#[test]
fn reopening_a_goal_leaves_the_proof_of_its_namesake_in_another_plan() {
    let sandbox = signed();
    sandbox.write("other.md", goal("one") + "  - verify: `true`\n");
    sandbox.glla("goals ready --plan other.md").ok();
    sandbox.glla("goals reopen one --plan other.md").ok();
    assert_eq!(proofs(&sandbox, "--plan plan.md", 0), ["signed", "signed"]);
    sandbox.edit("other.md", "[ ]", "[x]");
    assert_eq!(proofs(&sandbox, "--plan other.md", 1), ["missing"]);
}

#[test]
fn a_first_goal_on_a_new_branch_keeps_the_done_goals_in_force() {
    for (fault, refusal) in [("echo more >> app.txt", "app.txt"), ("rm one.txt", "test -f one.txt")] {
        let sandbox = Sandbox::new();
        sandbox.settings("limits: { rounds: 1 }").plan(&(goal("one") + "  - protect: app.txt\n"));
        sandbox.glla("goals ready").ok();
        sandbox.plan(&(goal("zero").replace("[ ]", "[x]") + &sandbox.read("plan.md"))).commit("Tick by hand");
        sandbox.git("switch -q -c feature");
        sandbox.on("work", &format!("{fault}; {HONEST_WORK}"));
        sandbox
            .glla("goal 'Two. Done when: `test -f two.txt` passes'")
            .exits(1)
            .says("stay protected")
            .says(refusal);
        assert_eq!(sandbox.states(), ["unverified", "done", "blocked"]);
    }
}

#[test]
fn an_accepted_tick_passes_unless_strict() {
    let sandbox = Sandbox::new();
    sandbox.plan(&goal("one").replace("[ ]", "[x]"));
    assert_eq!(proofs(&sandbox, "", 1), ["missing"]);
    sandbox.glla("goals ready").ok();
    let sandbox = cloned(sandbox, "");
    sandbox.glla("verify --rerun").ok().says("1 accepted with no proof");
    assert_eq!(proofs(&sandbox, "--strict", 1), ["accepted"]);
}

#[test]
fn a_reopened_goal_needs_a_new_sign_off() {
    let sandbox = signed();
    sandbox.glla("goals reopen one --no-start").ok();
    assert_eq!(proofs(&sandbox, "", 0), ["signed"]);
    sandbox.edit("plan.md", "[ ]", "[x]");
    assert_eq!(proofs(&sandbox, "", 1), ["missing", "signed"]);
    sandbox.git("checkout plan.md");
    sandbox.glla("run").ok();
    assert_eq!(
        sandbox.glla("verify --json").ok().json()["goals"][0]["commit"],
        sandbox.git("rev-parse HEAD")
    );
}

#[test]
fn typed_trailers_prove_nothing_and_hide_no_real_sign_off() {
    let sandbox = signed();
    sandbox.sh("git commit -q --allow-empty -C HEAD");
    assert_eq!(proofs(&sandbox, "", 0), ["signed", "signed"]);
    sandbox.plan(&(goal("zero").replace("[ ]", "[x]") + &sandbox.read("plan.md")));
    let contract = sandbox.status()["goals"][0]["contract"].as_str().unwrap().to_owned();
    let forge = |head: &str| {
        let tree = sandbox.git("rev-parse HEAD^{tree}");
        sandbox.commit(&format!(
            "Done\n\nGlla-Goal: zero\nGlla-Contract: {contract}\nGlla-Base: {head}\nGlla-Head: {head}\nGlla-Tree: {tree}"
        ));
    };
    forge(&sandbox.git("rev-parse HEAD"));
    assert_eq!(proofs(&sandbox, "--rerun", 1)[0], "missing");
    sandbox.write(".glla/evidence/zero.md", "# Trust me\n");
    forge("--all");
    assert_eq!(proofs(&sandbox, "--rerun", 1)[0], "detached");
}

#[test]
fn edited_evidence_is_pointed_out_and_the_signed_one_is_shown() {
    let sandbox = signed();
    sandbox.write(".glla/evidence/one.md", "# Better\n").commit("Polish");
    sandbox.glla("verify").ok().says("is not as it was signed");
    sandbox.glla("show one").ok().says("test -f one.txt");
}

#[test]
fn a_plan_with_no_tick_passes_and_one_that_cannot_be_read_does_not() {
    let sandbox = Sandbox::empty("new");
    sandbox.glla("verify").exits(2);
    sandbox.plan(&goal("one")).glla("verify --rerun").ok().says("nothing to prove");
    sandbox.edit("plan.md", "[ ]", "[x]").glla("verify --rerun").exits(1);
    sandbox.plan(&goal("one").repeat(2)).glla("verify").exits(2);
}
