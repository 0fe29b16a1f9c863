//! What agents decide, and what comes of it: rejections, receipts, questions, judgments and brakes.

use super::{assert_holds, confirm, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::support::table::check_rows;

const BUSY: &str = "echo $TURN > one.txt; commit";

#[test]
fn a_first_objection_goes_to_the_worker_and_a_later_one_to_the_supervisor() {
    let sandbox = planned(&goal("one"));
    sandbox.settings("limits: { rounds: 7 }").on("work", BUSY);
    sandbox.on("audit", r#"decide reject "\"objections\":[\"flaw $TURN\"]""#);
    sandbox.glla("goals ready").exits(1).says("limits.rounds");
    let plan = sandbox.read("plan.md");
    assert_holds(&plan, &["[!] goal", "todo:", "flaw 3", "flaw 7", "blocked:"]);
    assert!(!plan.contains("flaw 2"), "{plan}");
    assert_eq!(sandbox.steps()[3..9], ["audit", "work", "review", "audit", "direct", "work"]);
    assert_eq!(sandbox.prompt("work", 2).matches("flaw 1").count(), 1);
    assert_holds(&sandbox.prompt("direct", 2), &["flaw 1", "flaw 2"]);

    sandbox.on("audit", "approve").glla("goal resume").ok();
    assert!(!sandbox.read("plan.md").contains("flaw"));
    assert_holds(&sandbox.evidence("one"), &["Round 7, step 7 (auditor): flaw 7", "Rounds: 8"]);
}

#[test]
fn the_supervisors_rejection_goes_straight_to_the_worker() {
    let sandbox = planned(&goal("one"));
    sandbox.on(
        "review",
        r#"if [ $TURN = 1 ]; then decide direct '"instruction":"Add a header."'; else approve; fi"#,
    );
    sandbox.on("work", BUSY).glla("goals ready").ok();
    assert_eq!(sandbox.steps(), ["direct", "work", "review", "work", "review", "audit"]);
    assert_eq!(sandbox.prompt("work", 2).matches("Add a header.").count(), 1);
}

#[test]
fn a_supervisors_already_done_is_only_a_claim() {
    let sandbox = planned(&goal("one"));
    sandbox.on("direct", "approve").glla("goals ready").ok();
    assert_eq!(sandbox.steps(), ["direct", "work", "review", "audit"]);
    assert_holds(&sandbox.evidence("one"), &["Round 1, step 5", "Rounds: 2"]);
}

#[test]
fn the_auditor_gets_the_contract_the_context_and_the_change_but_no_conversation() {
    let context = "## Work\n\n### User-visible result\n\nA file appears.\n\n### User voice\n\n> Make it so.\n\n### Goals\n\n";
    let sandbox = planned(&format!(
        "{context}{}  - verify: `wc -l app.txt`\n  - done when: it is short\n  - discriminator: it is new\n",
        goal("one")
    ));
    sandbox.on("direct", r#"decide direct '"instruction":"supervisor-words"'"#);
    sandbox.on("work", r#"mkdir tests; echo fresh | tee one.txt > tests/a.sh; commit; decide done '"summary":"worker-words"'"#);
    sandbox.glla("goals ready").ok();
    let prompt = sandbox.prompt("audit", 1);
    assert_holds(
        &prompt,
        &[
            "A file appears.",
            "Make it so.",
            "1. it is new",
            "2. it is short",
            "+fresh",
            "1 app.txt",
            "tests/a.sh",
        ],
    );
    assert!(!prompt.contains("supervisor-words") && !prompt.contains("worker-words"));
    assert_holds(
        &sandbox.prompt("review", 1),
        &["+fresh", "1 app.txt", "worker-words", "User-visible result"],
    );
}

#[test]
fn an_approval_with_a_gap_costs_the_worker_no_round() {
    let sandbox = planned(&format!("{}  - done when:\n    - it is there\n    - it says one\n", goal("one")));
    let partial = r#"decide approve '"evidence":[{"item":1,"command":"ls","quote":"one.txt"}]'"#;
    sandbox.on(
        "audit",
        &format!("if [ $TURN = 1 ]; then {partial}; else approve 'grep -n one one.txt' 1:one; fi"),
    );
    sandbox.glla("goals ready").ok();
    assert_holds(&sandbox.prompt("audit", 2), &["criterion 2: no receipt"]);
    assert_holds(
        &sandbox.evidence("one"),
        &["Criterion 2: it says one", "$ grep -n one one.txt\n1:one", "Rounds: 1"],
    );
}

#[test]
fn three_replies_with_no_verdict_move_to_the_next_model() {
    let sandbox = planned(&goal("one"));
    sandbox.settings("  auditor: { model: vague, fallbacks: [exact] }\nreview: off");
    sandbox
        .on("audit", "if [ $GLLA_MODEL = exact ]; then approve; else echo Fine.; fi")
        .glla("goals ready")
        .ok();
    assert_eq!((sandbox.turns("audit"), sandbox.turns("work")), (4, 1));
    assert_holds(&sandbox.evidence("one"), &["exact"]);
}

#[test]
fn an_auditors_edit_is_gone_before_the_next_audit() {
    let sandbox = planned(&goal("one"));
    sandbox.on("audit", "cat one.txt >> $SANDBOX/seen; [ $TURN = 1 ] && echo edited > one.txt; approve");
    sandbox.glla("goals ready").ok();
    assert_eq!(super::noted(&sandbox, "seen"), ["one", "one"]);
}

#[test]
fn a_dropped_reviewer_is_named_in_the_evidence_and_the_checks_still_hold() {
    let sandbox = planned(&goal("one"));
    sandbox.settings("  supervisor: none\n  auditor: none\nreview: off");
    sandbox.on("work", &format!("[ $TURN = 1 ] || {{ {HONEST_WORK}; }}")).glla("goals ready").ok();
    assert_eq!(sandbox.steps(), ["work", "work"]);
    assert_holds(&sandbox.evidence("one"), &["No supervisor reviewed it", "No auditor reviewed it"]);
}

#[test]
fn a_question_costs_nothing_until_it_is_decided() {
    let sandbox = planned(&[goal("one"), goal("two")].concat());
    let asks = r#"decide blocked '"reason":"Which format?","options":["CSV","TSV"],"recommended":"CSV"'"#;
    sandbox.on("work", &format!("if [ $TURN = 1 ]; then {asks}; else {HONEST_WORK}; fi"));
    sandbox.glla("goals ready").exits(1).says("glla goal decide");
    assert_holds(&sandbox.read("plan.md"), &["[!] goal: Write one", "Which format?", "(2) TSV"]);
    sandbox.glla("goal status").ok().says("Which format?").says("TSV");
    sandbox.glla("run").exits(1);
    sandbox.glla("goal decide").exits(2).says("Which format?");
    sandbox.glla("goal decide 3").exits(2).says("1 to 2");
    assert_eq!(sandbox.steps(), ["direct", "work"]);

    sandbox.glla("goal decide 2").ok();
    assert_eq!(sandbox.steps()[..3], ["direct", "work", "work"]);
    for text in [sandbox.prompt("work", 2), sandbox.prompt("audit", 1), sandbox.evidence("one")] {
        assert_eq!(text.matches("Answer: TSV").count(), 1, "{text}");
    }
    assert_holds(&sandbox.read("plan.md"), &["Interview", "Answer: TSV"]);
    assert_eq!(sandbox.states(), ["done", "done"]);
    sandbox.glla("goal decide 1").exits(1).says("no goal is waiting");
}

#[test]
fn a_paused_goal_waits_and_a_pause_interrupts_the_worker() {
    let sandbox = planned(&[goal("one"), goal("two")].concat());
    confirm(&sandbox);
    sandbox.glla("goal pause 1").ok();
    sandbox.on(
        "work",
        &format!("[ $TURN = 1 ] && {{ touch begun.txt; reached work; await never; }}; {HONEST_WORK}"),
    );
    let run = sandbox.spawn("run");
    sandbox.wait_for("work");
    sandbox.glla("goal pause").ok().says("`two`");
    run.finish().exits(1);
    assert_eq!(sandbox.states(), ["blocked", "blocked"]);
    sandbox.glla("goal resume two").exits(1).says("`one` is blocked");
    sandbox.glla("goal resume").ok();
    assert_eq!(sandbox.sign_offs(), ["two", "one"]);
    assert_holds(&sandbox.evidence("two"), &["begun.txt"]);
}

#[test]
fn a_partly_impossible_goal_waits_for_narrower_words() {
    let sandbox = planned(&goal("one"));
    let rules = r#"decide impossible '"scope":"partial","reason":"Only on Linux."'"#;
    sandbox.on("audit", &format!("if [ $TURN = 1 ]; then {rules}; else approve; fi"));
    sandbox.glla("goals ready").exits(1).says("Only on Linux.");
    assert_eq!((sandbox.states(), sandbox.read("one.txt")), (vec!["blocked".to_owned()], "one\n".to_owned()));
    sandbox.edit("plan.md", "Write one", "Write one on Linux").glla("goals ready").ok();
    assert_eq!(sandbox.sign_offs(), ["one"]);
}

#[test]
fn the_workers_report_reaches_the_plan_and_the_evidence() {
    let sandbox = planned(&format!("{}  - tasks:\n    1. [ ] first\n    2. [ ] second\n", goal("one")));
    let report = r#""tasks_done":[2,9],"tasks_new":["third"],"learnings":["a lesson"],"papercuts":["a snag"],
        "unresolved":["a doubt"],"next":"a step","judgments":[{"choice":"inline","reason":"a typo"},
        {"choice":"deferred","reason":"too large","follow_up":"Split the parser"}]"#;
    sandbox.on("work", &format!("touch one.txt; commit; decide done '{report}'")).glla("goals ready").ok();
    let plan = sandbox.git("show HEAD:plan.md");
    assert_holds(
        &plan,
        &["[ ] first", "[x] second", "[ ] third", "a lesson", "a snag", "Future work", "Split the parser"],
    );
    let evidence =
        ["inline: a typo", "deferred: too large", "Unresolved: a doubt; Split the parser", "Next: a step"];
    assert_holds(&sandbox.evidence("one"), &evidence);
    assert_eq!(sandbox.states(), ["done"]);
}

#[test]
fn each_brake_blocks_the_goal_at_its_count() {
    let rows = [
        ("limits.rounds", "", "echo $TURN > other.txt; commit", 8),
        ("limits.stalled_rounds", "", "echo \"Attempt $TURN is quite different.\"", 3),
        ("limits.stalled_rounds", "", "echo $((TURN % 2)) > other.txt; commit", 5),
        ("limits.turns", "turns: 4", "echo $TURN > other.txt; decide continue", 4),
    ];
    check_rows(
        &rows,
        |row| row.2,
        |(brake, limit, work, turns)| {
            let sandbox = Sandbox::with_goals(&["one", "two"]);
            sandbox.settings(&format!("limits: {{ {limit} }}")).on("work", work);
            sandbox.glla("goals ready").exits(1).says(brake);
            sandbox.glla("run").exits(1);
            assert_eq!((sandbox.turns("work"), sandbox.turns("review")), (*turns, 0));
            assert_eq!(sandbox.states(), ["blocked", "ready"]);
        },
    );
}
