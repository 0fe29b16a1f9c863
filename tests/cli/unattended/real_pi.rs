//! Whole runs with the real pi as the worker, against a scripted provider that goes wrong.

use glla::agent::CONTINUE;
use glla::event::Role;
use serde_json::json;

use super::scene::{NOTE_NOTIFICATIONS, Scene, crash};
use crate::support::model::{Answer, COST, Model, Request, TOKENS};
use crate::support::pi;
use crate::support::sandbox::wait_until;

const WORK: &str = r#"for id in one two; do [ -f $id.txt ] || break; done; echo > $id.txt; git add $id.txt; git commit -qm Work"#;

#[test]
fn no_failure_of_the_provider_costs_a_round() {
    let mut faults = vec![
        Answer::rate_limited(1),
        Answer::error(500, "oops"),
        Answer::error(401, "bad key"),
        Answer::Dropped(r#"{"decision":"done"}"#.into()),
        Answer::KeepAlive,
    ];
    let model =
        Model::start(move |request| if faults.is_empty() { honest(request) } else { faults.remove(0) });
    let limits = "limits: { rounds: 1, stalled_rounds: 1, turns: 1, silence: 4s }";
    let scene = scene(&["one"], &model, &format!("{limits}\nretry: [1ms]\n{NOTE_NOTIFICATIONS}"));
    scene.glla("goals ready").ok();
    let failures: Vec<_> =
        scene.events("turn_failed").into_iter().filter(|turn| turn["role"] == "worker").collect();
    let mut failures = failures.iter().map(|turn| turn["message"].as_str().unwrap());
    for words in ["429", "oops", "401", "terminated", "limits.silence"] {
        assert!(failures.any(|message| message.contains(words)), "{words}");
    }
    assert_eq!(scene.noted("notified").matches("login or billing").count(), 1);
    assert_eq!(scene.rounds(), 1);
    scene.assert_finished(&["one"]);
}

#[test]
fn a_quota_wall_moves_to_the_fallback_in_the_same_conversation_and_then_is_waited_out() {
    let model = Model::start(|request| match (&*request.model, request.tool_result()) {
        ("m1", None) => Answer::bash("echo FIRST-STEP"),
        ("m1", _) => Answer::rate_limited(7200),
        _ => Answer::rate_limited(3600),
    });
    let scene = scene(&["one"], &model, "");
    scene.settings("  worker: { backend: pi, model: mock/m1, fallbacks: [mock/m2] }");
    let run = scene.spawn("goals ready");
    scene.wait_for_activity("waiting");
    scene.glla("status").ok().says("429").says("(in 5");
    let requests = model.requests();
    assert_eq!(requests.iter().map(|request| &*request.model).collect::<Vec<_>>(), ["m1", "m1", "m2"]);
    assert!(requests[2].mentions("FIRST-STEP"));
    scene.glla("stop").ok();
    run.finish().exits(1);
    scene.assert_nothing_runs();
}

#[test]
fn a_full_context_is_compacted_and_a_cut_off_reply_is_continued_within_the_turn() {
    let mut number = 0;
    let model = Model::start(move |request| {
        number += usize::from(request.role.is_some());
        match (request.role, number) {
            (None, _) => Answer::text("THE-SUMMARY"),
            (_, 4) => Answer::context_overflow(),
            (_, 5) => Answer::CutOff("All is".into()),
            (_, 6) => Answer::text(r#" well. {"decision":"done"}"#),
            _ => honest(request),
        }
    });
    let scene = scene(&["one", "two"], &model, "limits: { rounds: 1, turns: 1, failures: 1 }");
    scene.glla("goals ready").ok();
    let requests = model.requests_of(Role::Worker);
    assert!(requests[4].mentions("THE-SUMMARY") && requests[4].mentions("Write two"));
    assert!(requests[5].mentions(CONTINUE.trim()));
    scene.assert_finished(&["one", "two"]);
}

#[test]
fn the_conversation_resumes_after_a_crash_with_its_prefix_unchanged() {
    let mut is_first = true;
    let model = Model::start(move |request| match std::mem::take(&mut is_first) {
        true => Answer::bash(r#"touch "$SANDBOX/working"; sleep 600 # BEFORE-THE-CRASH"#),
        false => honest(request),
    });
    let scene = scene(&["one", "two"], &model, "");
    crash(scene.start_held());
    if cfg!(target_os = "linux") {
        wait_until("pi and its tool end", || scene.processes().is_empty());
    }
    scene.glla("run").ok();
    let requests = model.requests();
    assert!(requests[1].body.to_string().contains("BEFORE-THE-CRASH"));
    // A provider's cache holds only while each request begins with the one before it.
    for pair in requests.windows(2) {
        assert_eq!(pair[0].system, pair[1].system);
        assert!(pair[1].messages.starts_with(&pair[0].messages));
    }
    scene.assert_finished(&["one", "two"]);
}

#[test]
fn a_budget_stops_an_endless_turn_and_the_blocked_goal_asks_the_model_nothing() {
    for (key, limit) in [("tokens", 3.0 * TOKENS as f64), ("cost", 2.9 * COST)] {
        let model = Model::start(|_| Answer::bash("sleep 0.3"));
        let scene = scene(&["one"], &model, &format!("limits: {{ {key}: {limit} }}"));
        scene.glla("goals ready --detach").ok();
        let run = scene.wait_for_activity("blocked");
        assert!(run["detail"].as_str().unwrap().contains(&format!("limits.{key}")));
        let requests = model.requests().len();
        assert!(requests >= 3);
        for command in ["goals guide hello", "pause", "stop", "run --detach", "stop"] {
            scene.glla(command).ok();
        }
        assert_eq!(model.requests().len(), requests);
        scene.wait_for_the_end();
        scene.assert_nothing_runs();
    }
}

#[test]
fn a_paused_run_or_goal_asks_the_model_nothing() {
    for (pause, activity, resume) in [("pause", "paused", "resume"), ("goal pause", "blocked", "goal resume")]
    {
        let mut number = 0;
        let model = Model::start(move |request| {
            number += 1;
            match (number, request.tool_result()) {
                (1, _) => {
                    Answer::bash(r#"cd "$SANDBOX"; touch working; until [ -e go ]; do sleep 0.05; done"#)
                }
                (2, Some(_)) => Answer::json(json!({"decision": "continue"})),
                _ => honest(request),
            }
        });
        let scene = scene(&["one"], &model, "");
        scene.glla("goals ready --detach").ok();
        scene.wait_for("working");
        scene.glla(pause).ok();
        scene.release("go");
        scene.wait_for_activity(activity);
        let (requests, turns) = (model.requests().len(), scene.steps());
        scene.save(|plan| format!("A note.\n\n{plan}"));
        for command in ["goals auto 1ms", "goals guide hello", "goals auto off", "stop", "run --detach"] {
            scene.glla(command).ok();
        }
        scene.wait_for_activity(activity);
        assert_eq!((model.requests().len(), scene.steps()), (requests, turns));
        scene.glla(resume).ok();
        scene.wait_for_the_end();
        scene.assert_finished(&["one"]);
    }
}

#[test]
fn a_result_is_judged_before_its_budget() {
    let model = Model::start(honest);
    let scene = scene(&["one"], &model, &format!("limits: {{ tokens: {} }}", TOKENS + 1));
    scene.glla("goals ready").ok();
    scene.assert_finished(&["one"]);
}

#[test]
fn a_quiet_tool_is_ended_and_a_job_of_an_earlier_tool_is_waited_for() {
    let job =
        format!(r#"(until [ -e "$SANDBOX/go" ]; do sleep 0.05; done; {WORK}) >/dev/null 2>&1 & echo $!"#);
    let mut number = 0;
    let model = Model::start(move |request| {
        number += 1;
        match (number, request.tool_result().and_then(|pid| pid.trim().parse::<u32>().ok())) {
            (1, _) => Answer::bash("sleep 600"),
            (_, Some(pid)) => Answer::json(json!({"decision": "wait", "pids": [pid]})),
            _ if request.last_user().contains("have ended") => Answer::json(json!({"decision": "done"})),
            _ => Answer::bash(&job),
        }
    });
    let scene = scene(&["one"], &model, "limits: { tool: 2s }\nretry: [1ms]");
    let run = scene.spawn("goals ready");
    run.wait_for_output("the worker's job");
    assert!(run.output().contains("limits.tool"));
    crash(run);
    let run = scene.spawn("run");
    scene.wait_for_activity("waiting");
    scene.release("go");
    run.finish().ok();
    assert_eq!(scene.rounds(), 1);
    scene.assert_finished(&["one"]);
}

fn scene(ids: &[&str], model: &Model, settings: &str) -> Scene {
    let scene = Scene::with_goals(ids);
    pi::install(&scene.home, model);
    scene.settings(&format!("  worker: {{ backend: pi }}\n{settings}"));
    scene
}

fn honest(request: &Request) -> Answer {
    match request.tool_result() {
        None => Answer::bash(WORK),
        Some(_) => Answer::json(json!({"decision": "done"})),
    }
}
