//! Goals that are done stay guarded, wherever they were done and however the plan closes.

use super::{assert_holds, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal, wait_until};

#[test]
fn a_done_goal_that_a_pull_brings_is_protected_and_rechecked() {
    for (harm, refusal) in
        [("echo more >> app.txt", "protected paths changed"), ("rm two.txt", "breaks the done goal `two`")]
    {
        let sandbox = planned(&goal("one"));
        sandbox.settings("limits: { rounds: 1 }\nreview: off").glla("goals ready").ok();
        std::fs::write(sandbox.dir.join("two"), goal("two") + "  - protect: app.txt\n").unwrap();
        sandbox.sh("git clone -q . ../other; cd ../other; cat plan.md >> ../two; cp ../two plan.md; glla goals ready --yes");
        sandbox.git("pull -q ../other main");
        sandbox.on("work", &format!("{harm}; {HONEST_WORK}"));
        sandbox.glla("goal 'Tidy. Done when: `test -f tidy.txt` passes'").exits(1).says(refusal);
    }
}

#[test]
fn a_plan_that_closes_by_a_cancellation_is_rechecked_in_full() {
    let sandbox = Sandbox::with_goals(&["one", "two", "three"]);
    let work = r#"case $GLLA_GOAL in two) rm one.txt;; three) decide blocked '"reason":"No."'; exit;; esac"#;
    sandbox.settings("recheck: end\nreview: off").on("work", &format!("{work}; {HONEST_WORK}"));
    sandbox.glla("goals ready").exits(1);
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
    sandbox.glla("goal cancel --yes").says("`test -f one.txt` failed");
    sandbox.glla("run").exits(1).says("a done goal no longer holds");
}

#[test]
fn the_follow_up_review_covers_every_goal_and_outlives_a_crash() {
    let ids: Vec<String> = (1..=22).map(|number| format!("g{number}")).collect();
    let sandbox = Sandbox::with_goals(&Vec::from_iter(ids.iter().map(String::as_str)));
    sandbox.settings("  supervisor: none\n  auditor: none\n  reviewer: { command: [bash, -c, '. $SANDBOX/agent.sh'] }\nrecheck: off");
    sandbox.on("follow-up", r#"[ $TURN != 1 ] || await never; decide findings '"findings":[]'"#);
    let run = sandbox.spawn("goals ready");
    wait_until("the review starts", || sandbox.turns("follow-up") == 1);
    drop(run);
    sandbox.glla("run").ok();
    assert_holds(&sandbox.prompt("follow-up", 2), &["# Write g1\n", "# Write g22\n"]);
}

#[test]
fn what_a_later_goals_check_builds_does_not_carry_a_recheck() {
    let sandbox = planned(
        "- [ ] goal: One\n  - verify: `sh build.sh; cat out/app`\n- [ ] goal: Two\n  - verify: `sh dist.sh`\n",
    );
    sandbox.settings("limits: { rounds: 1 }\nreview: off");
    let work = "if [ $TURN = 1 ]; then echo 'mkdir -p out; touch out/app' > build.sh; else mv build.sh dist.sh; touch build.sh; fi";
    sandbox.on("work", &format!("{work}; commit; decide done"));
    sandbox.glla("goals ready").exits(1).says("breaks the done goal `one`");
}

#[test]
fn evidence_that_cannot_be_read_is_said_to_be_so() {
    for damage in ["{\"schema\":", "{}"] {
        let sandbox = planned(&goal("one"));
        sandbox.glla("goals ready").ok();
        sandbox
            .write(".glla/evidence/one.json", damage)
            .sh("git commit -qa --amend --no-edit; git clone -q . ../clone");
        for command in ["verify", "show one"] {
            assert_holds(
                &sandbox.sh(&format!("cd ../clone; glla {command} 2>&1")),
                &["one.json cannot be read"],
            );
        }
    }
}
