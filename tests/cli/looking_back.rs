//! `show`, `audits`, `stats`, `log` and `goal archive`.

use serde_json::{Value, json};

use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::verify::cloned;

/// `one` is done after a failed check and a rejection, `two` is rolled back and cancelled, and `three` waits.
fn worked() -> Sandbox {
    let sandbox = Sandbox::with_goals(&["one", "two", "three"]);
    sandbox.on(
        "work",
        &format!(
            r#"if [ $GLLA_GOAL = two ]; then echo half > half.txt; commit; decide blocked '"reason":"stuck"'
               elif [ $TURN = 1 ]; then decide done; else echo $TURN > turn.txt; {HONEST_WORK}; fi"#
        ),
    );
    sandbox.on(
        "audit",
        r#"if [ $TURN = 1 ]; then decide reject '"objections":["too_short <b>"]'; else approve; fi"#,
    );
    sandbox.glla("goals ready").exits(1);
    sandbox.glla("goal cancel two").ok();
    sandbox
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn show_has_the_evidence_and_only_the_goals_own_diff() {
    let sandbox = worked();
    let shown =
        sandbox.glla("show 1").ok().says("done: Write one").says("too_short <b>").says("+++ b/one.txt");
    assert!(!shown.stdout.contains("b/plan.md") && !shown.stdout.contains("half.txt"));
    let shown = sandbox.glla("show one --json").ok().json();
    assert_eq!(shown["evidence"], sandbox.evidence("one"));
    assert_eq!([&shown["state"], &shown["proof"]], ["done", "signed"]);
    sandbox.glla("show two").ok().says("refs/glla/attempts/two/1").says("+half");
    sandbox.glla("show three").ok().says("ready: Write three").says("test -f three.txt");
    sandbox.glla("show Write").exits(2).says("fits several goals");
    assert_eq!(cloned(sandbox, "").glla("show one --json").ok().json()["diff"], shown["diff"]);
}

#[test]
fn a_live_goal_shows_what_it_has_so_far() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.settings("limits: { rounds: 1 }").on("work", "echo wrong > other.txt; commit; decide done");
    sandbox.glla("goals ready").exits(1);
    sandbox.glla("show one").ok().says("blocked: Write one").says("Round 1, step 5").says("+wrong");
    let stats = sandbox.glla("stats --json").ok().json();
    assert_eq!((&stats["goals"][0]["state"], &stats["total"]["rounds"]), (&json!("blocked"), &json!(1)));
    sandbox.glla("goal archive").ok().says("no goal is closed yet");
}

#[test]
fn history_answers_the_same_without_the_private_state() {
    let check = |sandbox: &Sandbox| {
        let archive = sandbox.glla("goal archive --json").ok().json();
        let mut outcomes = column(&archive["goals"], "outcome").as_array().unwrap().clone();
        outcomes.sort_by_key(Value::to_string);
        assert_eq!(outcomes, ["cancelled", "done"]);
        assert_eq!(archive["goals"][0]["id"], "two");
        sandbox.glla("goal archive").ok().says("Changed: rolled back 1 file: half.txt");
        let audits = sandbox.glla("audits one --json").ok().json();
        let mut by_auditor = audits["audits"].as_array().unwrap().clone();
        by_auditor.retain(|audit| audit["role"] == "auditor");
        assert_eq!(column(&by_auditor.into(), "verdict"), json!(["rejected", "approved"]));
        sandbox.glla("audits").ok().says("too_short <b>");
        let stats = sandbox.glla("stats --json").ok().json();
        assert_eq!(column(&stats["goals"], "rounds"), json!([3, 0]));
        assert_eq!((&stats["total"]["turns"], &stats["total"]["usage"]["cost"]), (&json!(4), &Value::Null));
        assert_eq!(stats["refused"], json!({"auditor": 1, "checks": 1}));
        let mut events = sandbox.glla("log --json").ok().json()["events"].as_array().unwrap().clone();
        events.retain(|event| event["type"] == "ended");
        assert_eq!(column(&events.into(), "goal"), json!(["one", "two"]));
    };
    let sandbox = worked();
    check(&sandbox);
    sandbox.sh("rm -r .git/glla");
    check(&sandbox);
    check(&cloned(sandbox, ""));
}

#[test]
fn a_goal_that_was_taken_out_of_the_plan_stays_in_the_archive() {
    let sandbox = cloned(worked(), "");
    let plan = sandbox.read("plan.md");
    sandbox.plan(&plan[plan.find("- [-]").unwrap()..]);
    sandbox.glla("goal archive").ok().says("done: Write one");
    sandbox.glla("show one").ok().says("no longer in the plan").says("+++ b/one.txt");
}

#[test]
fn the_log_has_model_switches_and_can_be_narrowed() {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    sandbox.settings("  worker: { model: first, fallbacks: [second] }");
    sandbox.on("work", &format!("[ $GLLA_MODEL = second ] || exit 1; {HONEST_WORK}"));
    sandbox.glla("goals ready").ok();
    sandbox.glla("log").ok().says("switches model from first to second");
    let events = sandbox.glla("log two -n 3 --json").ok().json();
    assert_eq!(column(&events["events"], "goal"), json!(["two", "two", "two"]));
    let agents = sandbox.glla("stats --json").ok().json()["agents"].as_array().unwrap().clone();
    let first = agents.iter().find(|agent| agent["model"] == "first").unwrap();
    assert_eq!(first["turns"], first["failures"]);
    sandbox.sh("rm plan.md");
    sandbox.glla("log").ok().says("done: Write two");
}

#[test]
fn before_any_work_each_command_says_so() {
    let sandbox = Sandbox::empty("new");
    sandbox.plan(&goal("one"));
    for command in ["log", "audits", "stats", "goal archive"] {
        sandbox.glla(command).ok().says(" yet");
        assert_eq!(sandbox.glla(&format!("{command} --json")).ok().json()["schema"], 1);
    }
    sandbox.glla("show one").ok().says("draft: Write one");
    sandbox.glla("report").ok().says("0 of 1");
}
