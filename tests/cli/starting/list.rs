use serde_json::json;

use super::{assert_refused, column};
use crate::support::sandbox::{HONEST_WORK, Sandbox};

/// A sandbox whose first item, `a`, has committed work and is blocked.
fn with_live_item() -> Sandbox {
    let sandbox = Sandbox::new();
    let stuck = r#"touch half; commit; decide blocked '"reason":"no key"'"#;
    sandbox.on("work", &format!("if [ $TURN = 1 ]; then {stuck}; else {HONEST_WORK}; fi"));
    sandbox.glla("list add a b c").exits(1).says("no key");
    sandbox
}

#[test]
fn each_item_is_audited_and_lands_before_the_next_starts() {
    let sandbox = Sandbox::new();
    sandbox
        .glla("list add 'First one' 'Second\nThird\nDone when: `test -f third.txt`'")
        .ok()
        .says("added 3 items");
    assert_eq!(sandbox.sign_offs(), ["first-one", "second", "third"]);
    assert_eq!(
        sandbox.steps(),
        [["direct", "work", "review", "audit"].repeat(3), vec!["follow-up"]].concat()
    );
    assert_eq!(sandbox.status()["goals"][2]["verify"], json!(["test -f third.txt"]));
    let depth = sandbox.glla("list depth --json").ok().json();
    assert_eq!((&depth["depth"], &depth["sample"]), (&json!(0), &json!(3)));
    assert!(depth["mean_seconds"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_list_of_300_items_drains_with_300_sign_offs() {
    let sandbox = Sandbox::new();
    let ids: Vec<String> = (1..=300).map(|number| format!("item-{number}")).collect();
    sandbox.settings("  supervisor: none\nreview: off");
    sandbox.sh("seq -f 'Item %g' 300 | glla list add --no-start");
    assert_eq!(sandbox.glla("list depth --json").ok().json()["depth"], 300);
    sandbox.glla("list start").ok().says("300 done");
    assert_eq!(sandbox.sign_offs(), ids);
    assert_eq!(sandbox.turns("audit"), 300);
    sandbox.assert_clean();
}

#[test]
fn text_with_no_verb_is_an_item_a_pasted_list_or_a_file() {
    let sandbox = Sandbox::new();
    sandbox.glla("list").ok().says("the queue is empty");
    sandbox.write("TODO.md", "- [ ] from a file\n");
    for text in
        ["clear the cache", "'- [ ] pasted\n- [x] ticked\n* [ ] too'", "TODO.md", "a, b. Done when: c"]
    {
        sandbox.glla(&format!("list --no-start {text}")).ok();
    }
    assert_eq!(column(&sandbox, "title"), ["clear the cache", "pasted", "too", "from a file", "a, b"]);
    assert_refused(&sandbox, "list clear the cache", 0, "1 already in the plan");
    assert_refused(&sandbox, "list TOOD.md", 2, "cannot read TOOD.md");
}

#[test]
fn the_drafter_finds_the_items_of_loose_prose_and_of_an_audit() {
    let sandbox = Sandbox::new();
    sandbox
        .on("draft", r#"decide propose "\"plan\":\"1. [ ] goal: First $TURN\\n2. [ ] goal: Second $TURN\"""#);
    sandbox.glla("list fix login, add dark mode").ok();
    assert!(sandbox.prompt("draft", 1).contains("fix login, add dark mode"));
    sandbox.glla("list audit error handling").ok();
    assert!(sandbox.prompt("draft", 2).contains("Survey the project for defects: error handling"));
    assert_eq!(sandbox.sign_offs(), ["first-1", "second-1", "first-2", "second-2"]);
}

#[test]
fn positions_are_the_ones_that_list_prints() {
    let sandbox = Sandbox::new();
    sandbox.glla("goal start done").ok();
    sandbox.glla("list add a b c d --no-start").ok();
    sandbox.glla("list").ok().says("3. ready      b").says("4 waiting");
    for command in ["list remove 0", "list remove 1", "list rm 3 6", "list next -1", "list tweak 9 x"] {
        assert_refused(&sandbox, command, 2, "`glla list` shows 2, 3, 4, 5");
    }
    sandbox.glla("list remove 3").ok().says("removed b");
    sandbox.glla("list tweak 3 Sea").ok();
    assert_eq!(sandbox.glla("list --json").ok().json()["items"][1]["title"], "Sea");
    sandbox.glla("list depth").ok().says("3 waiting").says("oldest: a");
    sandbox.glla("list next 4").ok();
    assert_eq!(sandbox.sign_offs(), ["done", "d", "a", "c"]);
    sandbox.assert_clean();
}

#[test]
fn next_rolls_back_the_live_item() {
    let sandbox = with_live_item();
    assert_refused(&sandbox, "list remove 1", 1, "has started");
    sandbox.glla("list next 3").ok().says("refs/glla/attempts/a/1");
    assert_eq!(sandbox.sign_offs(), ["c", "b"]);
    assert!(!sandbox.repo.join("half").exists());
    sandbox.git("cat-file -e refs/glla/attempts/a/1:half");
    sandbox.assert_clean();
}

#[test]
fn next_interrupts_a_running_worker() {
    let sandbox = Sandbox::new();
    sandbox.on(
        "work",
        &format!("[ $GLLA_GOAL != a ] || {{ touch half; reached working; await never; }}; {HONEST_WORK}"),
    );
    let run = sandbox.spawn("list add a b c");
    sandbox.wait_for("working");
    sandbox.glla("list next 3").ok();
    run.finish().ok();
    assert_eq!(sandbox.sign_offs(), ["c", "b"]);
    assert!(!sandbox.repo.join("half").exists());
}

#[test]
fn clear_keeps_the_live_item_and_cancel_does_not() {
    let sandbox = with_live_item();
    sandbox.glla("list clear").ok().says("removed b, c");
    assert_eq!(sandbox.states(), ["blocked"]);
    sandbox.glla("list add d --no-start").ok();
    sandbox.glla("list cancel").ok();
    assert_eq!(sandbox.states(), ["cancelled", "cancelled"]);
    assert!(!sandbox.repo.join("half").exists());
    sandbox.assert_clean();
    assert_refused(&sandbox, "list next", 1, "the queue is empty");
}

#[test]
fn a_paused_list_starts_nothing_until_it_is_resumed() {
    let sandbox = Sandbox::new();
    sandbox.glla("list add a b --no-start").ok();
    sandbox.glla("list pause").ok();
    sandbox.glla("run").exits(1).says("paused");
    assert!(sandbox.steps().is_empty());
    let ran = sandbox.glla("list resume").ok();
    let said = [ran.stdout, ran.stderr].concat();
    assert!(said.contains("goal `a` goes on") && !said.contains("resumed"), "{said}");
    assert_eq!(sandbox.sign_offs(), ["a", "b"]);
    let sandbox = with_live_item();
    sandbox.glla("list resume").ok();
    assert_eq!(sandbox.sign_offs(), ["a", "b", "c"]);
}

#[test]
fn an_item_that_another_needs_is_not_removed_alone() {
    let sandbox = Sandbox::new();
    sandbox.plan("- [ ] goal: a\n- [ ] goal: b\n  - after: a\n").glla("goals ready --no-start").ok();
    assert_refused(&sandbox, "list remove 1", 1, "`b` comes after `a`");
    sandbox.glla("list remove 1 2").ok();
    assert!(sandbox.states().is_empty());
}

#[test]
fn an_order_that_misses_its_form_is_not_queued_as_work() {
    let sandbox = Sandbox::new();
    sandbox.glla("list add 'Fix login' b --no-start").ok();
    for (command, code, words) in [
        ("list status", 0, "2 waiting"),
        ("list stop", 2, "not a verb of `glla list`"),
        ("loop pause", 2, "not a verb of `glla loop`"),
        ("list cancel 2", 2, "unexpected argument"),
        ("list remove 1,2", 2, "invalid value"),
        ("list remove fix-login", 2, "`glla list remove 1`"),
        ("list cancel b", 2, "`glla goal cancel 2`"),
    ] {
        assert_refused(&sandbox, command, code, words);
    }
}

#[test]
fn an_audit_that_finds_nothing_succeeds_and_one_that_cannot_look_does_not() {
    let sandbox = Sandbox::new();
    sandbox.on("draft", r#"decide propose '"plan":"No findings. I read the parser."'"#);
    sandbox.glla("list audit").ok().says("I read the parser");
    assert_eq!(sandbox.steps(), ["draft"]);
    sandbox.glla("list fix a, fix b").exits(1);
    sandbox.on("draft", r#"decide blocked '"reason":"no access"'"#);
    sandbox.glla("list audit").exits(1).says("no access");
    assert!(!sandbox.repo.join("plan.md").exists());
}
