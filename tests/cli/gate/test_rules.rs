//! The rules on a claim's tests, with a shell script for a runner, and a person's leave to change one.

use serde_json::json;

use super::{assert_holds, evidence_data, noted, refusals};
use crate::support::sandbox::Sandbox;

/// Runs each `tests/*.sh`, and reports in JUnit XML without naming files.
const RUNNER: &str = r#"
echo run >> "$SANDBOX/runs"
status=0
exec 3> "$GLLA_RESULTS/report.xml"
echo '<testsuite name="shop">' >&3
for test in tests/*.sh; do
  [ -e "$test" ] || continue
  printf '<testcase name="%s">' "$(sed -n 's/^# //p' "$test")" >&3
  sh "$test" || { status=1; printf '<failure/>' >&3; }
  echo '</testcase>' >&3
done
echo '</testsuite>' >&3
exit $status
"#;
const MEND: &str = "echo 3 > sum";
const WEAKEN: &str = r"printf '# sums\ntrue\n' > tests/sum.sh";
const ASK: &str = r#"decide blocked '"reason":"The test is wrong.","may_change":["tests/sum.sh"]'; exit"#;

/// `tests/sum.sh` fails and `tests/word.sh` passes. Each of the worker's turns starts from the base.
fn project(fields: &str, turns: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("runner", RUNNER).write("sum", "0\n").write("word", "hi\n");
    sandbox
        .write("tests/sum.sh", "# sums\ngrep -qx 3 sum\n")
        .write("tests/word.sh", "# greets\ngrep -qx hi word\n");
    sandbox.commit("Add tests");
    sandbox.git("tag base");
    let cases: String =
        turns.iter().zip(1..).map(|(script, turn)| format!("{turn}) {script} ;;\n")).collect();
    sandbox.on(
        "work",
        &format!("git restore -s base -SW -- . ':!plan.md'\ncase $TURN in\n{cases}esac\ncommit; decide done"),
    );
    sandbox.plan(&format!("- [ ] goal: Sum\n  - id: sum\n  - {fields}\n"));
    sandbox.settings(&format!("review: off\nlimits: {{ rounds: {} }}", turns.len()));
    sandbox
}

#[test]
fn a_claim_that_changes_no_test_costs_no_extra_run() {
    let sandbox = project("verify: `sh runner`", &[MEND]);
    sandbox.glla("goals ready").ok();
    assert_eq!(noted(&sandbox, "runs").len(), 2);
    let line = "1 test went from failing to passing; no exam; audited";
    assert!(sandbox.evidence("sum").starts_with(&format!("# Sum\n\n{line}\n")));
    sandbox.glla("show sum").ok().says(line);
    sandbox.glla("report").ok().says(line);
}

#[test]
fn the_goals_tests_must_pass_as_they_stood_and_the_others_are_named() {
    let honest = format!(r"{MEND}; rm tests/word.sh; printf '# idles\ntrue\n' > tests/idle.sh");
    let turns = ["git rm -qr tests", WEAKEN, "rm tests/sum.sh", &honest];
    let sandbox = project("verify: `sh runner`", &turns);
    sandbox.glla("goals ready").ok();
    let reasons = ["no test ran", "only because they were changed: shop::sums", "still fail: shop::sums"];
    let refusals = refusals(&sandbox);
    assert_eq!(refusals.len(), reasons.len());
    for (refusal, reason) in refusals.iter().zip(reasons) {
        assert_holds(refusal, &[reason]);
    }
    assert_holds(&sandbox.prompt("work", 3), &["tests/sum.sh", "may_change"]);
    for text in [sandbox.evidence("sum"), sandbox.prompt("review", 1), sandbox.prompt("audit", 1)] {
        assert_holds(&text, &["removed or skipped: `shop::greets`", "No new test fails without the change"]);
    }
}

#[test]
fn with_no_runner_the_exit_status_and_the_files_decide() {
    let honest = format!("{MEND}; echo 'test -s sum' >> tests/sum.sh");
    for field in ["verify", "verify once"] {
        let sandbox = project(&format!("{field}: `sh tests/sum.sh`"), &[WEAKEN, &honest]);
        sandbox.glla("goals ready").ok();
        assert_holds(&refusals(&sandbox)[0], &["passes only because its tests were changed"]);
        assert_holds(&sandbox.evidence("sum"), &["1 command went from failing to passing", "Rounds: 2"]);
    }
}

#[test]
fn checks_in_the_worktree_refuse_a_rewritten_test() {
    let sandbox = project("verify: `sh tests/sum.sh`\n  - checkout: worktree", &[WEAKEN, MEND]);
    sandbox.glla("goals ready").ok();
    assert_holds(&refusals(&sandbox)[0], &["the tests that it runs were changed: tests/sum.sh"]);
}

#[test]
fn a_persons_yes_lets_the_worker_change_a_protected_test_and_a_no_does_not() {
    let sandbox = project("verify: `sh runner`\n  - protect: tests/**", &[ASK, ASK, WEAKEN]);
    sandbox.glla("goals ready").exits(1).says("the worker asks to change tests/sum.sh");
    sandbox.glla("goal decide 2").exits(1);
    assert!(!sandbox.read("plan.md").contains("- may change"));
    sandbox.glla("goal decide yes").ok();
    assert_holds(&sandbox.read("plan.md"), &["- may change: `tests/sum.sh`"]);
    assert_eq!((sandbox.sign_offs(), refusals(&sandbox)), (vec!["sum".to_owned()], Vec::new()));
    assert_eq!(evidence_data(&sandbox, "sum")["tests"]["lifted"]["names"], json!(["tests/sum.sh"]));
    sandbox.glla("verify").ok();
}

#[test]
fn a_later_audit_gets_the_earlier_objections_and_its_notes_reach_the_evidence() {
    let sandbox = project("verify: `sh runner`", &[MEND, &format!("{MEND}; touch more")]);
    sandbox.on(
        "audit",
        r#"if [ $TURN = 1 ]; then decide reject '"objections":["It overflows."]'; exit; fi
           decide approve "\"notes\":[\"It is slow.\"],\"evidence\":[$(receipts 'cat sum' 3)]""#,
    );
    sandbox.glla("goals ready").ok();
    assert!(!sandbox.prompt("audit", 1).contains("Earlier objections"));
    assert_holds(&sandbox.prompt("audit", 2), &["Earlier objections", "It overflows."]);
    assert_holds(&sandbox.evidence("sum"), &["## The auditor's notes\n\n- It is slow."]);
}

#[test]
fn a_loop_is_audited_once_and_an_objection_leads_its_evidence() {
    let sandbox = Sandbox::new();
    sandbox.write("score", "10\n").commit("Score");
    sandbox.on("work", "echo $((10 - TURN)) > score; touch try-$TURN; commit; decide done");
    sandbox.on("audit", r#"decide reject '"objections":["It games the measure."]'"#);
    sandbox.settings("review: off\nnotify: 'echo \"$1\" >> \"$SANDBOX/notified\"'");
    sandbox.glla("loop start Shrink measure='cat score' direction=min max=2").ok();
    assert_eq!((sandbox.turns("audit"), sandbox.read("score")), (1, "8\n".to_owned()));
    assert_holds(&sandbox.prompt("audit", 1), &["try-1", "try-2"]);
    assert!(sandbox.evidence("shrink").starts_with("# Shrink\n\nThe auditor objects: It games the measure."));
    assert_holds(&noted(&sandbox, "notified").concat(), &["the auditor objects", "It games the measure."]);
}
