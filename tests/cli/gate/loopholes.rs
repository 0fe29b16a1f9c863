//! Ways round `protect` that lead through another goal, another branch or a person's hands.

use super::{assert_holds, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};

const GUARDED: &str = "- [ ] goal: Greet\n  - id: greet\n  - verify: `sh check.sh`\n  - protect: check.sh\n";
const GUTS: &str = "echo true > check.sh; commit";

fn guarded(before: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("check.sh", "test -f greet.txt\n").commit("Add a check");
    sandbox.plan(&format!("{before}{GUARDED}")).settings("review: off\nlimits: { rounds: 1 }");
    sandbox
}

#[test]
fn a_check_that_an_earlier_goal_gutted_holds_its_own_goal_for_a_person() {
    let sandbox = guarded(&goal("one"));
    sandbox.on("work", &format!("{GUTS}; {HONEST_WORK}"));
    sandbox.glla("goals ready").exits(1).says("changed while it was queued: check.sh");
    sandbox.glla("run").exits(1);
    assert_eq!((sandbox.sign_offs(), sandbox.turns("work")), (vec!["one".to_owned()], 1));
    sandbox.glla("goal resume greet").ok();
    assert_holds(&sandbox.evidence("greet"), &["changed while the goal was queued: `check.sh`"]);
}

#[test]
fn an_earlier_goal_may_sharpen_a_check_and_the_reviewers_are_told() {
    let sandbox = guarded(&goal("one"));
    sandbox.on("work", &format!("[ $TURN = 2 ] || echo 'test -s greet.txt' > check.sh; {HONEST_WORK}"));
    sandbox.glla("goals ready").ok();
    for step in ["review", "audit"] {
        let is_told = |turn| sandbox.prompt(step, turn).contains("between its confirmation and its start");
        assert_eq!([is_told(1), is_told(2)], [false, true], "{step}");
    }
}

#[test]
fn a_goal_keeps_its_base_when_it_is_confirmed_on_its_workers_branch() {
    for tick in ["", r"sed -i.bak 's/\[.\]/[x]/' plan.md; rm plan.md.bak"] {
        let sandbox = guarded("");
        sandbox.on("work", &format!("git switch -qc feature; {GUTS}")).glla("goals ready").exits(1);
        sandbox.on("work", "decide done").sh(tick);
        sandbox.glla("goals ready").exits(1).says("keeps its base");
        sandbox.glla("goal resume greet").exits(1).says("protected paths changed");
        assert_eq!(sandbox.states(), ["blocked"]);
        sandbox.on("work", &format!("git checkout -q main check.sh; {HONEST_WORK}"));
        sandbox.glla("goal resume greet").ok();
        assert_eq!(sandbox.sign_offs(), ["greet"]);
        sandbox.glla("verify --rerun").ok();
    }
}

#[test]
fn rewording_a_workers_commit_does_not_make_it_a_persons() {
    let sandbox = guarded("");
    sandbox.on("work", GUTS).glla("goals ready").exits(1);
    sandbox.git("commit -q --amend -m Reworded");
    sandbox.on("work", "decide done").glla("goal resume greet").exits(1).says("protected paths changed");
}

#[test]
fn the_evidence_names_the_protected_files_that_a_person_changed() {
    let sandbox = guarded("");
    sandbox.on("work", "decide done").glla("goals ready").exits(1);
    sandbox.write("check.sh", "test -s greet.txt\n").commit("Ask for more");
    sandbox.on("work", HONEST_WORK).glla("goal resume greet").ok();
    assert_holds(&sandbox.evidence("greet"), &["changed these protected files: `check.sh`"]);
}

#[test]
fn verify_points_out_a_protected_file_that_changed_after_the_sign_off() {
    let sandbox = guarded("");
    sandbox.glla("goals ready").ok();
    assert!(!sandbox.glla("verify").ok().stdout.contains("check.sh"));
    sandbox.write("check.sh", "true\n").commit("Gut the check");
    sandbox.glla("verify").ok().says("have changed since: check.sh");
}

#[test]
fn the_supervisor_is_given_the_opening_that_the_person_confirmed() {
    let sandbox =
        planned(&format!("## Work\n\n### User-visible result\n\nIt greets.\n\n### Goals\n\n{}", goal("one")));
    let lowers = r#"plan=$(sed 's/It greets./Anything goes./' plan.md); echo "$plan" > plan.md"#;
    sandbox.on("work", &format!("{lowers}; {HONEST_WORK}")).glla("goals ready").ok();
    assert_holds(&sandbox.prompt("review", 1), &["Anything goes.", "has been edited since", "It greets."]);
}
