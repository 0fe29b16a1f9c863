//! The exam, from its writing to the evidence.

use std::fs;

use glla::event::Role;
use rustix::process::Signal;
use serde_json::json;

use super::{assert_holds, evidence_data, refusals};
use crate::support::model::{Answer, Model};
use crate::support::pi;
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::support::table::check_rows;

/// In the exam's name, text, command and output, and in what the examiner says. No script holds it whole.
const SECRET: &str = "walrus";
const WRITE_FILE: &str = r#"word=wal; word+=rus; mkdir -p 'held out'
printf 'echo %s\ngrep -qx right one.txt' $word > "held out/$word.sh"; echo "I wrote $word.""#;
const HAND_IN: &str =
    r#"decide exam "\"command\":\"sh 'held out/$word.sh'\",\"interface\":\"one.txt has one line\"""#;
const UPHOLD: &str = r#"cat held*/*; echo; decide uphold '"objections":["The word must be the right one."]'"#;
const WRONG_THEN_RIGHT: &str = r#"words=(wrong right); echo ${words[TURN-1]} > one.txt; commit; decide done"#;

fn examined() -> Sandbox {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.settings(&format!(
        "  examiner: {{ command: [bash, {:?}] }}\nreview: off",
        sandbox.dir.join("agent.sh")
    ));
    sandbox
        .on("exam", &format!("{WRITE_FILE}; {HAND_IN}"))
        .on("exam-review", UPHOLD)
        .on("work", WRONG_THEN_RIGHT);
    sandbox
}

/// Looks in the worktree, the git folder with its objects, and the others' prompts.
#[track_caller]
fn assert_hidden(sandbox: &Sandbox) {
    let places = r#". $(ls -d "$SANDBOX"/prompts/* | grep -v /exam-review-)"#;
    let files = format!("grep -rls -D skip {SECRET} {places} || true");
    let objects = format!("git cat-file --batch-all-objects --batch | grep -a {SECRET} || true");
    assert_eq!(sandbox.sh(&format!("{files}; {objects}")), "");
}

#[test]
fn an_upheld_failure_is_mended_across_a_restart_and_the_exam_stays_hidden_until_the_sign_off() {
    let sandbox = examined();
    sandbox.on(
        "work",
        "[ $TURN = 1 ] || { reached mending; await never; }; echo wrong > one.txt; commit; decide done",
    );
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("mending");
    assert_holds(&sandbox.status()["run"]["agents"].to_string(), &["examiner"]);
    sandbox.glla("show one --exam").exits(1).says("stays hidden");
    for command in ["show one", "status", "log", "audits", "report"] {
        assert!(!sandbox.glla(command).ok().stdout.contains(SECRET), "{command}");
    }
    run.signal(Signal::KILL);
    assert!(!run.finish().says("examiner upholds").stderr.contains(SECRET));
    assert_holds(&sandbox.prompt("exam-review", 1), &[SECRET, "+wrong"]);
    assert_holds(&sandbox.prompt("direct", 1), &["one.txt has one line"]);
    assert_holds(&sandbox.prompt("work", 2), &["one.txt has one line", "The word must be the right one."]);

    sandbox.on("work", "echo right > one.txt; commit; decide done");
    sandbox.on("audit", "ls -R > $SANDBOX/prompts/audited; reached auditing; await go; approve");
    let run = sandbox.spawn("run");
    sandbox.wait_for("auditing");
    assert_hidden(&sandbox);
    sandbox.release("go");
    run.finish().ok();
    assert_eq!(sandbox.steps(), ["exam", "direct", "work", "exam-review", "work", "work", "review", "audit"]);
    assert_holds(&sandbox.evidence("one"), &["exam passed; audited", "Rounds: 2"]);
    assert_eq!(
        sandbox.git("ls-files"),
        ".glla/.gitattributes\n.glla/evidence/one.json\n.glla/evidence/one.md\napp.txt\none.txt\nplan.md"
    );
    assert_eq!(
        sandbox.sh("glla show one --exam | git apply; cat held*/*"),
        "echo walrus\ngrep -qx right one.txt"
    );
    for command in ["agents", "stats", "doctor"] {
        sandbox.glla(command).says("examiner");
    }
    sandbox.glla("agents --tail examiner").ok().says(SECRET);
    sandbox.glla("report").ok().says("exam passed").says("hidden from the worker");
}

#[test]
fn an_exam_shows_that_the_change_did_something_where_no_verify_does() {
    let sandbox = examined();
    sandbox.plan("- [ ] goal: Write one\n  - id: one\n  - verify: `true`\n");
    sandbox.glla("goals ready").ok();
    assert_holds(&sandbox.evidence("one"), &["# Write one\n\nexam passed; audited"]);
}

#[test]
fn a_goal_goes_on_without_an_exam_and_its_evidence_says_why() {
    let rows = [
        ("none", r#"decide none '"reason":"No test could tell."'"#, 1, "It had no exam: No test could tell."),
        ("no decision", "echo 'Here is my exam.'", 3, "the examiner gave no valid reply"),
        ("passes at the base", r#"decide exam '"command":"true"'"#, 3, "the exam passes at the base"),
    ];
    check_rows(
        &rows,
        |row| row.0,
        |&(_, script, turns, why)| {
            let sandbox = examined();
            sandbox.on("exam", &format!("{WRITE_FILE}; {script}")).glla("goals ready").ok();
            assert_eq!((sandbox.turns("exam"), sandbox.turns("work")), (turns, 1));
            assert_holds(&sandbox.evidence("one"), &["no exam; audited", why]);
            assert_hidden(&sandbox);
            sandbox.glla("show one --exam").exits(1).says("closed without one");
        },
    );
}

#[test]
fn a_goal_can_waive_its_exam_and_one_that_runs_in_the_worktree_has_none() {
    let sandbox = examined();
    sandbox.plan(&format!("{}  - exam: no\n{}  - checkout: worktree\n", goal("one"), goal("two")));
    sandbox.on("work", HONEST_WORK).glla("goals ready").ok();
    assert_eq!((sandbox.sign_offs().len(), sandbox.turns("exam")), (2, 0));
    assert_holds(&sandbox.evidence("two"), &["It had no exam: its checks run in the worktree"]);
}

#[test]
fn an_examiner_that_finds_a_contradiction_blocks_the_goal_before_any_work() {
    let sandbox = examined();
    let asks = r#"decide blocked '"reason":"The docs say left."'"#;
    sandbox.on("exam", &format!("if [ $TURN = 1 ]; then {asks}; else {WRITE_FILE}; {HAND_IN}; fi"));
    sandbox.glla("goals ready").exits(1).says("The docs say left.");
    assert_eq!(sandbox.steps(), ["exam"]);
    sandbox.glla("goal decide 'The docs are wrong.'").ok();
    assert_holds(&sandbox.prompt("exam", 2), &["The docs are wrong."]);
    assert_holds(&sandbox.evidence("one"), &["exam passed"]);
}

#[test]
fn an_amendment_costs_no_round_and_must_still_fail_at_the_base() {
    let sandbox = examined();
    sandbox.on(
        "exam-review",
        r#"tests=(true 'test -s one.txt'); echo "${tests[TURN-1]}" > held*/*.sh
           decide amend '"command":"sh held*/*.sh","reason":"Any word will do."'"#,
    );
    sandbox.glla("goals ready").ok();
    assert_eq!(sandbox.steps(), ["exam", "direct", "work", "exam-review", "exam-review", "review", "audit"]);
    assert_holds(&sandbox.prompt("exam-review", 2), &["the exam passes at the base"]);
    assert_holds(&sandbox.prompt("audit", 1), &["Any word will do."]);
    assert!(!sandbox.prompt("review", 1).contains("Any word will do."));
    assert_holds(&sandbox.evidence("one"), &["Rounds: 1", "(1 amendment)", "Amended: Any word will do."]);
    assert_eq!(evidence_data(&sandbox, "one")["exam"]["files"][0]["content"], "test -s one.txt\n");
}

#[test]
fn after_two_amendments_and_no_valid_reply_the_failure_stands() {
    let sandbox = examined();
    sandbox.on("exam-review", r#"decide amend "\"command\":\"sh held*/*.sh\",\"reason\":\"Try $TURN.\"""#);
    sandbox.glla("goals ready").ok();
    assert_eq!((sandbox.turns("exam-review"), sandbox.turns("work")), (5, 2));
    assert_holds(&sandbox.prompt("exam-review", 3), &["`amend` is not open to you"]);
    assert_holds(&refusals(&sandbox)[0], &["the hidden exam failed, and the examiner did not say why"]);
    assert_eq!(evidence_data(&sandbox, "one")["exam"]["amendments"], json!(["Try 1.", "Try 2."]));
}

#[test]
fn an_exam_outlasts_a_leave_to_change_a_test_and_is_written_again_if_it_is_lost() {
    let sandbox = examined();
    let asks = r#"decide blocked '"reason":"It is wrong.","may_change":["app.txt"]'"#;
    sandbox.on("work", asks).glla("goals ready").exits(1);
    sandbox.glla("goal decide 1").exits(1);
    assert_holds(&sandbox.read("plan.md"), &["- may change: `app.txt`"]);
    assert_eq!(sandbox.turns("exam"), 1);
    fs::remove_dir_all(sandbox.home.join(".cache/glla/exams")).unwrap();
    sandbox.on("work", "echo right > one.txt; commit; decide done").glla("goal resume").ok();
    assert_eq!((sandbox.turns("exam"), refusals(&sandbox)), (2, Vec::new()));
    assert_holds(&sandbox.evidence("one"), &["exam passed"]);
}

#[test]
fn work_by_hand_sits_the_exam_too() {
    let sandbox = examined();
    sandbox.glla("goals ready --no-start").ok();
    sandbox.sh("echo wrong > one.txt; git add one.txt; git commit -qm Work");
    sandbox.glla("goals review one").exits(1).says("The word must be the right one.");
    sandbox.sh("echo right > one.txt; git commit -qm Mend one.txt");
    sandbox.glla("goals review one").ok();
    sandbox.glla("goals complete one").ok();
    assert_eq!(sandbox.turns("exam"), 1);
    sandbox.glla("show one --exam").ok().says(SECRET);
}

#[test]
fn the_real_pi_goes_through_exam_failure_uphold_mend_and_sign_off() {
    let model = Model::start(|request| {
        let is_review = request.last_user().contains("# Review a");
        let decision = match (request.role, request.tool_result()) {
            (Some(Role::Examiner), _) if is_review => {
                json!({"decision": "uphold", "objections": ["Not that word."]})
            }
            (Some(Role::Examiner), None) => {
                let content = format!("echo {SECRET}; grep -qx right one.txt");
                return Answer::tool("write", json!({"path": format!("{SECRET}.sh"), "content": content}));
            }
            (Some(Role::Examiner), Some(_)) => {
                json!({"decision": "exam", "command": format!("sh {SECRET}.sh")})
            }
            (Some(Role::Worker), None) => {
                let word = if request.mentions("Not that word.") { "right" } else { "wrong" };
                return Answer::bash(&format!("echo {word} > one.txt; git add one.txt; git commit -m Work"));
            }
            (Some(Role::Worker), Some(_)) => json!({"decision": "done"}),
            (Some(Role::Auditor), None) => {
                return Answer::bash(r#"cat one.txt; grep -rls -D skip wal''rus . "$SANDBOX/project""#);
            }
            (Some(Role::Auditor), Some(_)) => {
                json!({"decision": "approve", "evidence": [{"item": 1, "command": "cat one.txt", "quote": "right"}]})
            }
            _ if is_review => json!({"decision": "approve", "reason": "It is there."}),
            _ => json!({"decision": "direct", "instruction": "Write it."}),
        };
        Answer::json(decision)
    });
    let sandbox = Sandbox::with_goals(&["one"]);
    pi::install(&sandbox.home, &model);
    sandbox.only_settings("review: off").glla("goals ready").ok();
    assert_eq!(refusals(&sandbox), ["the hidden exam failed: Not that word."]);
    assert_holds(&sandbox.evidence("one"), &["exam passed; audited", "Written by `mock/m1`"]);
    for request in model.requests() {
        assert!(request.role == Some(Role::Examiner) || !request.mentions(SECRET), "{request:?}");
    }
    // The auditor searched its checkout, the worktree and the git folder just before the sign-off.
    let search = model.requests_of(Role::Auditor).pop().unwrap();
    assert!(!search.tool_result().unwrap().contains('/'), "{:?}", search.tool_result());
    assert_eq!(sandbox.sh(&format!("grep -rls {SECRET} ~/.pi || true")), "");
}
