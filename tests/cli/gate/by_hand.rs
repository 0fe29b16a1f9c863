//! The gate for work that a person did: `goals review`, `goals complete`, `goal verify` and ticks by hand.

use super::{assert_holds, confirm, planned};
use crate::support::sandbox::{Sandbox, goal};
use crate::support::table::check_rows;

fn worked_by_hand() -> Sandbox {
    let sandbox = planned(&format!("{}  - protect: app.txt\n\n## Log\n\n", goal("one")));
    confirm(&sandbox);
    sandbox.write("one.txt", "one\n").commit("Write one");
    sandbox
}

#[test]
fn complete_needs_a_review_and_no_model_and_outlives_a_log_line() {
    let sandbox = worked_by_hand();
    sandbox.glla("goals complete one").exits(1).says("glla goals review one");
    sandbox.glla("goals review one").ok().says("glla goals complete one");
    assert_eq!((sandbox.steps(), sandbox.sign_offs().len()), (vec!["review".into(), "audit".into()], 0));
    assert_holds(&sandbox.prompt("audit", 1), &["+one"]);
    sandbox.sh("echo '- reviewed today' >> plan.md");
    sandbox.only_settings("agents: { default: { command: [no-such-agent] } }");
    sandbox.glla("goals complete one").ok();
    assert_eq!(sandbox.sign_offs(), ["one"]);
    assert_holds(&sandbox.git("show HEAD:plan.md"), &["[x] goal", "- reviewed today"]);
    sandbox.assert_clean();
    sandbox.glla("goals complete one").exits(1);
}

#[test]
fn complete_fails_once_anything_that_was_reviewed_has_changed() {
    const REWORD: &str = "plan=$(sed 's/Write one/Write more/' plan.md); echo \"$plan\" > plan.md";
    let confirmed = format!("{REWORD}; glla goals ready --no-start");
    let rows = [
        ("a new commit", "git commit -q --allow-empty -m More", "HEAD has moved"),
        ("an amended commit", "git commit -q --amend -m Other", "HEAD has moved"),
        ("a stray file", "touch stray.txt", "stray.txt"),
        ("a hidden edit", "git update-index --skip-worktree one.txt; echo x > one.txt", "one.txt"),
        ("a reworded goal", REWORD, "reworded"),
        ("a confirmed rewording", &confirmed, "review"),
        ("new terms", "mkdir .glla; echo 'recheck: off' > .glla/config.yaml", ".glla/config.yaml"),
        ("a new direction", "glla goals guide Think again", "no review"),
        ("another model", "glla goals model other", "no review"),
    ];
    check_rows(
        &rows,
        |row| row.0,
        |(_, change, words)| {
            let sandbox = worked_by_hand();
            sandbox.glla("goals review one").ok();
            sandbox.sh(change);
            sandbox.glla("goals complete one").exits(1).says(words);
            assert_eq!(sandbox.sign_offs().len(), 0);
        },
    );
}

#[test]
fn a_review_that_fails_takes_back_the_one_before_it() {
    let sandbox = worked_by_hand();
    sandbox.glla("goals review one").ok();
    sandbox.on("audit", r#"decide reject '"objections":["too short"]'"#);
    sandbox.glla("goals review one").exits(1).says("too short");
    sandbox.glla("goals complete one").exits(1);
}

#[test]
fn verify_takes_a_goal_through_the_gate_with_no_worker_turn() {
    let sandbox = worked_by_hand();
    sandbox.write("app.txt", "changed\n").commit("Touch what is protected");
    sandbox.glla("goal verify one").exits(1).says("step 4 (protected)").says("app.txt");
    confirm(&sandbox).says("protected files changed since the last confirmation: app.txt");
    sandbox.glla("goal verify one").ok().says("signed off");
    assert_eq!(sandbox.steps(), ["review", "audit"]);
}

#[test]
fn a_tick_by_hand_is_a_claim_for_a_run_and_a_persons_word_for_ready() {
    let sandbox = planned(&["one", "two", "three"].map(goal).concat());
    confirm(&sandbox);
    sandbox.edit("plan.md", "[ ] goal: Write three", "[x] goal: Write three");
    confirm(&sandbox).says("accepted on your word");
    sandbox.write("one.txt", "one\n").commit("Write one");
    sandbox.edit("plan.md", "[ ]", "[x]").edit("plan.md", "[ ]", "[x]");
    assert_eq!(sandbox.states(), ["unverified", "unverified", "accepted"]);
    sandbox.glla("run").says("was taken out");
    assert_eq!(sandbox.states(), ["done", "done", "accepted"]);
    assert_eq!(sandbox.steps(), ["review", "audit", "direct", "work", "review", "audit"]);
}

#[test]
fn a_reopened_goal_is_worked_and_signed_off_again() {
    let sandbox = planned(&goal("one"));
    sandbox.glla("goals ready").ok();
    sandbox.glla("goals reopen one").ok();
    assert_eq!(sandbox.states(), ["ready"]);
    sandbox.glla("run").ok();
    assert_eq!(sandbox.sign_offs(), ["one", "one"]);
    assert_holds(&sandbox.evidence("one"), &["already passed at the base"]);
    sandbox.assert_clean();
}

#[test]
fn a_blocked_goal_that_is_accepted_no_longer_says_that_it_waits() {
    let sandbox = planned(&goal("one"));
    sandbox.on("work", r#"decide blocked '"reason":"needs a person"'"#).glla("goals ready").exits(1);
    sandbox.edit("plan.md", "[!]", "[x]");
    confirm(&sandbox).says("accepted on your word");
    assert_eq!(sandbox.read("plan.md"), goal("one").replace("[ ]", "[x]"));
    sandbox.assert_clean();
}
