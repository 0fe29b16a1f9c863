//! From a plan to sign-offs, with scripted `command` agents.

use crate::support::sandbox::{HONEST_WORK, Sandbox};

#[test]
fn a_plan_ends_with_a_sign_off_for_each_goal() {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    sandbox.glla("goals ready").ok().says("$ test -f one.txt").says("gate 5/8 checks: ok").says("2 done");
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
    assert_eq!(sandbox.states(), ["done", "done"]);
    assert_eq!(sandbox.steps()[..4], ["direct", "work", "review", "audit"]);
    assert_eq!(
        sandbox.git("show --format= --name-only"),
        ".glla/evidence/two.json\n.glla/evidence/two.md\nplan.md"
    );
    let trailer = |key: &str| sandbox.git(&format!("log -1 --format='%(trailers:key={key},valueonly)'"));
    assert_eq!(trailer("Glla-Head"), sandbox.git("rev-parse HEAD~"));
    assert_eq!(trailer("Glla-Tree"), sandbox.git("rev-parse HEAD~^{tree}"));
    assert_eq!(trailer("Glla-Base"), sandbox.git("rev-parse HEAD~2"));
    assert_eq!(trailer("Glla-Contract"), sandbox.status()["goals"][1]["contract"]);
    assert!(sandbox.evidence("two").contains("| `test -f two.txt` | verify | exit 1 | exit 0 |"));
    sandbox.assert_clean();
    let turns = sandbox.steps().len();
    sandbox.glla("run").ok();
    assert_eq!(sandbox.steps().len(), turns);
}

#[test]
fn a_failed_check_reaches_the_worker_and_costs_no_reviewer_turn() {
    let sandbox = Sandbox::new();
    sandbox.plan("- [ ] goal: One\n  - verify: `cat one.txt`\n");
    sandbox.on("work", &format!("[ $TURN = 1 ] || {{ {HONEST_WORK}; }}"));
    sandbox.glla("goals ready").ok();
    assert_eq!(sandbox.steps()[..5], ["direct", "work", "work", "review", "audit"]);
    assert!(sandbox.prompt("work", 2).contains("one.txt: No such file"));
}
