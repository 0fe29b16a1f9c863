//! Failed turns: fallbacks, waits and giving up, with `command` agents.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::scene::{NOTE_NOTIFICATIONS, Scene, crash};
use crate::support::acp::scripted;
use crate::support::sandbox::{HONEST_WORK, wait_until};

const NOTE_MODEL: &str = r#"printf '%s ' "$GLLA_MODEL" >> "$SANDBOX/models""#;

#[test]
fn every_role_falls_back_past_forbidden_models_to_the_default() {
    let scene = Scene::with_goals(&["one"]);
    let agent = scene.dir.join("agent.sh");
    let chain = "{ model: first, fallbacks: [a-Preview, second] }";
    scene.only_settings(&format!(
        "agents:\n  default: {{ command: [bash, {agent:?}], model: last }}\n  worker: {chain}\n  supervisor: {chain}\n  \
         auditor: {chain}\n  reviewer: {chain}\nforbidden_models: [preview]\nretry: [1h]"
    ));
    for step in ["direct", "work", "review", "audit", "follow-up"] {
        let script = scene.noted(&format!("steps/{step}.sh"));
        scene.on(step, &format!("{NOTE_MODEL}; [ $GLLA_MODEL = last ] || exit 1\n{script}"));
    }
    scene.glla("goals ready").ok();
    // The supervisor stays on its fallback for the review.
    let chain = "first second last ";
    assert_eq!(scene.noted("models"), format!("{chain}{chain}last {chain}{chain}"));
    assert_eq!(scene.rounds(), 1);
    scene.glla("goals worker-model my-preview").exits(2).says("forbidden_models");
}

#[test]
fn the_ladder_is_climbed_and_its_last_wait_repeats_at_no_round() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("retry: [1ms, 200ms]\nlimits: { rounds: 1, stalled_rounds: 1, turns: 1 }");
    scene.on("work", &format!("[ $TURN = 5 ] || exit 1; {HONEST_WORK}"));
    scene.glla("goals ready").ok();
    let tries: Vec<Value> =
        scene.events("turn_started").into_iter().filter(|turn| turn["step"] == "work").collect();
    let waits = scene.events("waiting");
    assert_eq!((tries.len(), waits.len(), scene.rounds()), (5, 4, 1));
    for (number, wait) in waits.iter().enumerate() {
        let rung = SignedDuration::from_millis(if number == 0 { 0 } else { 200 });
        assert!(time(&tries[number + 1]["at"]) >= time(&wait["until"]));
        assert!(time(&wait["until"]).duration_since(time(&tries[number]["at"])) >= rung);
    }
}

#[test]
fn a_quota_wall_shows_as_waiting_until_its_reset_and_follows_the_wall_clock() {
    let scene = Scene::with_goals(&["one"]);
    let wall = "echo 'You have hit your usage limit. Try again in 3 hours.' >&2; exit 1";
    scene.on("work", &format!("[ $TURN != 1 ] || {{ {wall}; }}; {HONEST_WORK}"));
    let run = scene.spawn("goals ready");
    let left = time(&scene.wait_for_activity("waiting")["until"]).duration_since(Timestamp::now());
    assert!((170..=180).contains(&left.as_mins()), "{left}");
    scene.glla("status").ok().says("waiting").says("usage limit").says("(in 2h 5");
    crash(run);
    scene.edit_state(|state| state["outages"]["worker"]["until"] = hours_ago(1));
    scene.glla("run").ok();
}

#[test]
fn the_first_model_is_tried_again_after_a_while() {
    let scene = Scene::with_goals(&["one", "two", "three"]);
    scene.settings("  worker: { model: first, fallbacks: [second] }");
    let hold = "[ $TURN != 3 ] || { reached working; await never; }";
    scene.on("work", &format!("{NOTE_MODEL}; [ $TURN != 1 ] || exit 1; {hold}; {HONEST_WORK}"));
    crash(scene.start_held());
    scene.edit_state(|state| state["outages"]["worker"]["first_failed"] = hours_ago(1));
    scene.glla("run").ok();
    assert_eq!(scene.noted("models"), "first second second first first ");
    assert_eq!(scene.events("model_switched").len(), 2);
}

#[test]
fn after_a_day_of_failures_conservative_blocks_and_aggressive_waits() {
    for mode in ["conservative", "aggressive"] {
        let scene = Scene::with_goals(&["one"]);
        scene.settings(&format!("retry: [1h]\nmode: {mode}")).on("work", "exit 1");
        let run = scene.spawn("goals ready");
        scene.wait_for_activity("waiting");
        crash(run);
        scene.edit_state(|state| {
            let outage = &mut state["outages"]["worker"];
            (outage["since"], outage["until"]) = (hours_ago(25), hours_ago(1));
        });
        let run = scene.spawn("run");
        if mode == "conservative" {
            run.finish().exits(1).says("for 24 hours");
        } else {
            scene.wait_for_events("waiting", 2);
            assert_eq!(scene.states(), ["active"]);
        }
    }
}

#[test]
fn a_login_failure_is_told_once_and_failures_in_a_row_can_block() {
    let scene = Scene::with_goals(&["one", "two"]);
    scene.settings(&format!(
        "retry: [1ms]\nlimits: {{ failures: 3 }}\non_blocked: next\n{NOTE_NOTIFICATIONS}"
    ));
    scene.on("work", "echo half > half.txt; echo 'API Error: 401 unauthorized' >&2; exit 1");
    scene.glla("goals ready").exits(1).says("3 turns in a row");
    assert_eq!(scene.noted("notified").matches("login or billing").count(), 1);
    assert_eq!((scene.turns("work"), scene.read("half.txt").trim()), (3, "half"));
}

#[test]
fn a_missing_model_is_told_once() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings(&format!("retry: [1ms]\nlimits: {{ rounds: 1 }}\n{NOTE_NOTIFICATIONS}"));
    scene.on(
        "work",
        &format!("[ $TURN = 4 ] || {{ echo 'API Error: 404 model: m9'; exit 0; }}; {HONEST_WORK}"),
    );
    scene.glla("goals ready").ok();
    assert_eq!(scene.noted("notified").matches("waiting will not mend").count(), 1);
}

#[test]
fn an_outage_that_lasts_an_hour_is_told_once() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings(&format!("retry: [5h]\n{NOTE_NOTIFICATIONS}")).on("work", "exit 1");
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    crash(run);
    assert!(scene.events("attention").is_empty());
    scene.edit_state(|state| state["outages"]["worker"]["since"] = hours_ago(1));
    for _ in 0..2 {
        let run = scene.spawn("run");
        scene.wait_for_activity("waiting");
        wait_until("the notification", || scene.noted("notified").contains("failing for an hour"));
        crash(run);
    }
    assert_eq!((scene.events("attention").len(), scene.turns("work")), (1, 1));
}

#[test]
fn an_agent_that_goes_on_repeating_blocks_the_goal() {
    let scene = Scene::with_goals(&["one"]);
    let call = |id: u32| {
        json!({"update": {"sessionUpdate": "tool_call", "toolCallId": id.to_string(), "title": "ls",
            "rawInput": {}, "status": "completed"}})
    };
    let mut steps: Vec<Value> = (0..12).map(call).collect();
    steps.push(json!({"result": {"stopReason": "max_turn_requests"}}));
    let agent = json!({"backend": "acp", "command": scripted(json!({"session/prompt": steps})).command});
    scene.settings(&format!("  worker: {agent}"));
    scene.glla("goals ready").exits(1).says("the worker kept repeating itself");
    assert_eq!(scene.states(), ["blocked"]);
}

#[test]
fn a_first_choice_that_cannot_start_stops_the_run_and_such_a_fallback_is_skipped() {
    let scene = Scene::with_goals(&["one"]);
    scene.on("work", "my-agent-is-missing");
    scene.glla("goals ready").exits(3).says("my-agent-is-missing: command not found");
    assert_eq!(scene.turns("work"), 1);
    scene.settings("  worker: { fallbacks: [{ command: [not-installed] }, good] }\nretry: [1h]");
    scene.on("work", &format!("[ \"$GLLA_MODEL\" = good ] || exit 1; {HONEST_WORK}"));
    scene.glla("run").ok().says("not-installed");
    scene.assert_finished(&["one"]);
}

#[test]
fn a_good_reply_that_speaks_of_errors_is_no_outage_and_no_host_session_leaks_in() {
    let mut scene = Scene::with_goals(&["one"]);
    scene.0.env.push(("CLAUDECODE".into(), "1".into()));
    scene.settings("limits: { failures: 1 }");
    scene.on(
        "work",
        &format!("[ -z \"$CLAUDECODE\" ] || exit 1; echo 'Error: 429 rate limit'; {HONEST_WORK}"),
    );
    scene.glla("goals ready").ok();
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn hours_ago(hours: i64) -> Value {
    json!(Timestamp::now().checked_sub(SignedDuration::from_hours(hours)).unwrap())
}
