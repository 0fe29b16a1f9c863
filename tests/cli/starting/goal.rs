use serde_json::json;

use super::{assert_refused, column};
use crate::support::sandbox::{HONEST_WORK, Sandbox};

#[test]
fn an_objective_with_a_clause_starts_at_once_and_makes_the_plan() {
    let sandbox = Sandbox::new();
    sandbox.glla("goal 'Greet. Done when: `test -f greet.txt` passes'").ok().says("$ test -f greet.txt");
    assert_eq!(sandbox.sign_offs(), ["greet"]);
    assert_eq!(sandbox.status()["goals"][0]["verify"], json!(["test -f greet.txt"]));
    sandbox.assert_clean();
    sandbox.glla("goal start Greet").ok();
    assert_eq!(sandbox.sign_offs(), ["greet", "greet-2"]);
}

#[test]
fn an_untouched_template_gives_way_and_keeps_its_checks() {
    let sandbox = Sandbox::new();
    sandbox.glla("init").ok();
    sandbox.edit("plan.md", "checks: []", "checks: [test -f app.txt]");
    assert_refused(&sandbox, "loop start x measure=true direction=min", 2, "no number");
    sandbox.glla("goal start Greet").ok().says("For every goal:\n    $ test -f app.txt");
    assert_eq!(sandbox.states(), ["done"]);
    assert!(sandbox.evidence("greet").contains("test -f app.txt"));
}

#[test]
fn a_goal_goes_ahead_of_the_queue_and_confirms_only_itself() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.glla("goals ready --no-start").ok();
    sandbox.plan(&format!("{}- [ ] goal: Unconfirmed\n", sandbox.read("plan.md")));
    sandbox.glla("goal start Urgent --no-start").ok();
    sandbox.glla("goal start Urgent").ok().says("already in the queue");
    assert_eq!(sandbox.sign_offs(), ["urgent", "one"]);
    assert_eq!(sandbox.states(), ["done", "done", "draft"]);
}

#[test]
fn a_running_coordinator_takes_a_new_goal_after_the_live_one() {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    sandbox.on("work", &format!("reached working; await go; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("working");
    sandbox.glla("goal start Urgent").ok().says("comes after `one`").says("takes it from here");
    sandbox.release("go");
    run.finish().ok();
    assert_eq!(sandbox.sign_offs(), ["one", "urgent", "two"]);
    sandbox.assert_clean();
}

#[test]
fn flags_stand_anywhere_and_a_verb_needs_its_arguments_to_fit() {
    let sandbox = Sandbox::new();
    sandbox.glla("--json goal --no-start start One --plan todo.md").ok().json();
    sandbox.glla("goal --plan todo.md cancel the order flow. Done when: gone --no-start").ok();
    assert_eq!(column(&sandbox, "title"), ["cancel the order flow", "One"]);
    assert_eq!(sandbox.status()["plan"], "todo.md");
    assert_refused(&sandbox, "goal start Two --no-strat", 2, "--no-start");
    assert_refused(&sandbox, "goal stauts", 2, "did you mean `status`");
    assert_refused(&sandbox, "goals chekc", 2, "did you mean `check`");
    assert_refused(&sandbox, "goals check the links", 2, "needs a terminal");
    sandbox.glla("goal --help").ok().says("tweak").says("Examples:");
    sandbox.glla("loop help start").ok().says("cadence=");
}

#[test]
fn only_a_clause_cuts_an_objective() {
    let sandbox = Sandbox::new();
    sandbox.glla("goal start --no-start 'Verify login flow: it must redirect'").ok();
    sandbox
        .glla("goal --no-start 'Add email verification: send a link. Done when: cargo test is green'")
        .ok();
    let titles = ["Add email verification: send a link", "Verify login flow: it must redirect"];
    assert_eq!(column(&sandbox, "title"), titles);
    let goal = &sandbox.status()["goals"][0];
    assert_eq!((&goal["criteria"], &goal["verify"]), (&json!(["cargo test is green"]), &json!([])));
    assert_refused(&sandbox, "goal tell me done when ready", 2, "Done when:");
}

#[test]
fn an_empty_objective_is_refused() {
    let sandbox = Sandbox::new();
    for command in ["goal ''", "goal start ' '", "goal Done when: it works", "list add one ''"] {
        assert_refused(&sandbox, command, 2, "the objective is empty");
    }
    assert_refused(&sandbox, "goal Ship it. Done when:", 2, "no criterion");
}

#[test]
fn a_title_stays_one_title() {
    let sandbox = Sandbox::new();
    for title in
        ["a\n- [ ] goal: b\n## Log", "quote ` and ``` alone", "goal: inner", "<!-- open", "c\n  - id: d"]
    {
        sandbox.glla(&format!("goal start --no-start '{title}'")).ok();
        assert_eq!(column(&sandbox, "title")[0], title.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    sandbox.glla("run").ok();
    assert_eq!(sandbox.sign_offs().len(), 5);
    sandbox.glla("goals check").ok().says("5 goals, 0 warnings");
}

#[test]
fn a_tweak_changes_what_it_names_and_keeps_the_rest() {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    sandbox.glla("goals ready --no-start").ok();
    let first = |key: &str| sandbox.status()["goals"][0][key].clone();
    sandbox.glla("goal tweak Write the first").ok().says("+ ").says("Write the first");
    assert_eq!((first("id"), first("verify")), (json!("one"), json!(["test -f one.txt"])));
    sandbox.glla("goal tweak Done when: it rhymes").ok();
    assert_eq!((first("title"), first("criteria")), (json!("Write the first"), json!(["it rhymes"])));
    sandbox.glla("goal tweak Done when:").ok();
    assert_eq!((first("criteria"), first("verify")), (json!(["Write the first"]), json!([])));
    sandbox.glla("goal tweak --goal 2 Second").ok();
    assert_eq!(sandbox.states(), ["ready", "ready"]);
    assert_refused(&sandbox, "goal tweak", 2, "empty");
    sandbox.glla("run").ok();
    assert_refused(&sandbox, "goal tweak --goal one Again", 1, "already done");
}

#[test]
fn a_live_goal_is_judged_by_its_tweaked_contract() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.on("work", &format!("reached working; await go; [ $TURN = 1 ] || touch more; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("working");
    sandbox.glla("goal tweak 'Done when: `test -f more`'").ok();
    sandbox.release("go");
    run.finish().ok();
    assert_eq!(sandbox.turns("work"), 2);
    assert!(sandbox.evidence("one").contains("test -f more"));
}

#[test]
fn only_a_person_narrows_a_goal() {
    let sandbox = Sandbox::new();
    let partly = r#"decide impossible '"scope":"partial","reason":"there is no fax"'"#;
    sandbox.on("audit", &format!("if [ $TURN = 1 ]; then {partly}; else approve; fi"));
    sandbox.glla("goal Notify. Done when: mail and fax arrive").exits(1).says("there is no fax");
    sandbox.glla("run").exits(1).says("blocked");
    sandbox.glla("goal tweak Done when: mail arrives").ok();
    sandbox.glla("run").ok();
    assert_eq!(sandbox.sign_offs(), ["notify"]);
}

#[test]
fn an_audit_is_a_goal_with_its_focus() {
    let sandbox = Sandbox::new();
    sandbox.glla("goal audit error handling").ok();
    assert_eq!(column(&sandbox, "title"), ["Audit the project and fix what is found: error handling"]);
    assert!(sandbox.prompt("work", 1).contains("Survey once"));
    assert_eq!(sandbox.sign_offs().len(), 1);
}

#[test]
fn an_agent_cannot_add_or_drop_work() {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    let tries =
        "for words in 'goal start x' 'goal tweak x' 'list add x' 'list remove 2' 'list clear' 'loop start x'
        do glla $words 2>> \"$SANDBOX/said\" || true; done";
    sandbox.on("work", &format!("[ $TURN != 1 ] || {tries}; {HONEST_WORK}"));
    sandbox.glla("goals ready").ok();
    assert_eq!(sandbox.sh("grep -c 'may not do that' $SANDBOX/said"), "6");
    assert_eq!(column(&sandbox, "title"), ["Write one", "Write two"]);
}
