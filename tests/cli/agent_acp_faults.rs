//! The `acp` backend, with a scripted agent that misbehaves.

use std::fs;
use std::time::Duration;

use glla::agent::{CONTINUE, FailureKind, REPEATING, Signal};
use glla::config::Preset;
use glla::event::{Role, Step};
use serde_json::{Value, json};

use crate::support::acp::{self, scripted};
use crate::support::bench::{Bench, assert_has, sealed};

const DONE: &str = r#"{"decision":"done"}"#;

#[test]
fn an_agent_that_cannot_start_is_named_with_the_mend() {
    sealed(async |bench| {
        let model =
            json!({"id": "m", "category": "model", "currentValue": "big", "options": [{"value": "big"}]});
        let mut unknown_model = scripted(json!({
            "session/new": [{"result": {"sessionId": "only", "configOptions": [model]}}],
            "session/set_config_option": [{"error": {"code": -32602, "message": "no such model"}}],
        }));
        unknown_model.model = Some("typo".into());
        let logged_out = json!({"session/new": [{"error": {"code": -32000, "message": "Who are you?"}}]});
        let no_agent =
            json!({"initialize": [{"print": "Usage: other"}, {"complain": "bad flag"}, {"exit": 2}]});
        for (spec, kind, message) in [
            (
                acp::spec(Preset::Codex),
                FailureKind::CannotStart,
                "npm install -g @agentclientprotocol/codex-acp",
            ),
            (scripted(logged_out), FailureKind::Login, "log in"),
            (
                scripted(json!({"initialize": [{"result": {"protocolVersion": 7}}]})),
                FailureKind::CannotStart,
                "version 7",
            ),
            (scripted(no_agent.clone()), FailureKind::CannotStart, "not JSON, on stdout: Usage: other"),
            (scripted(no_agent), FailureKind::CannotStart, "bad flag"),
            (unknown_model, FailureKind::CannotStart, "set `agents.worker.model` to one of big"),
        ] {
            assert_has(bench.pool.probe(Role::Worker, &spec).await.unwrap_err(), message);
            let failure = bench.work(&spec, "export").await.unwrap_err();
            assert_has(&failure, message);
            assert_eq!(failure.kind, kind, "{failure}");
        }
        assert!(prompts(bench).is_empty() && bench.running().is_empty());
    });
}

#[test]
fn noise_and_unknown_messages_do_not_spoil_a_reply() {
    sealed(async |bench| {
        let spec = scripted(json!({"session/prompt": [
            {"print": "Update available!"}, {"print": r#"{"level":"debug"}"#}, {"update": {"sessionUpdate": "weather"}},
            {"ask": "fs/read_text_file", "params": {"path": "/a"}}, {"say": DONE}, ended("end_turn"),
        ]}));
        let reply = bench.work(&spec, "export").await.unwrap();
        assert!(reply.text.contains("-32601") && reply.text.ends_with(DONE), "{}", reply.text);
        assert_has(bench.transcript(Role::Worker), "not JSON, on stdout: Update available!");
    });
}

#[test]
fn a_turn_that_does_not_end_well_is_no_verdict() {
    sealed(async |bench| {
        let error = json!({"error": {"code": 429, "message": "Try again in 5 minutes"}});
        for (ending, kind, message) in [
            (json!({"exit": 9}), FailureKind::Other, "ended (exit 9)"),
            (error, FailureKind::Quota, "5 minutes"),
            (ended("refusal"), FailureKind::Refused, "refusal"),
            (ended("cancelled"), FailureKind::Other, "cancelled"),
            (json!({"result": {}}), FailureKind::Other, "reason null"),
            (ended("max_tokens"), FailureKind::Other, "cut off"),
        ] {
            let spec = scripted(json!({"session/prompt": [{"say": DONE}, ending]}));
            let failure = bench.work(&spec, "export").await.unwrap_err();
            assert_has(&failure, message);
            assert_eq!(failure.kind, kind, "{failure}");
        }
        assert_eq!(prompts(bench).iter().filter(|prompt| *prompt == CONTINUE).count(), 3);
    });
}

#[test]
fn an_outage_that_is_reported_as_a_normal_end_is_a_failure() {
    sealed(async |bench| {
        let words = json!({"say": "429: rate limit; try again in 2 minutes"});
        let outage = scripted(json!({"session/prompt": [words, ended("end_turn")]}));
        let of_auditor = bench.run(bench.turn(Step::Audit, &outage, "export")).await.unwrap_err();
        let tool = json!({"update": {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "ls", "status": "completed"}});
        let after_work = scripted(json!({"session/prompt": [tool, words, ended("end_turn")]}));
        for failure in [of_auditor, bench.work(&after_work, "export").await.unwrap_err()] {
            assert_eq!((failure.kind, failure.reset), (FailureKind::Quota, Some(Duration::from_secs(120))));
        }
        for sign_of_work in [json!({"say": DONE}), json!({"say": "\nThat is what the old code said."})] {
            let spec = scripted(json!({"session/prompt": [tool, words, sign_of_work, ended("end_turn")]}));
            assert_eq!(bench.work(&spec, "export").await.unwrap().outage(Step::Work, &spec), None);
        }
        let musing = json!({"say": "The code has a rate limit, and says to retry after 86400 seconds."});
        let spec = scripted(json!({"session/prompt": [musing, ended("end_turn")]}));
        let failure = bench.work(&spec, "export").await.unwrap().outage(Step::Work, &spec).unwrap();
        assert_eq!((failure.kind, failure.reset), (FailureKind::Other, None));
    });
}

#[test]
fn a_reset_time_in_an_errors_data_is_read() {
    sealed(async |bench| {
        let data = json!({"rateLimit": {"resetsAt": jiff::Timestamp::now().as_second() + 7200}});
        let error = json!({"error": {"code": -32603, "message": "Internal error", "data": data}});
        let failure = bench.work(&scripted(json!({"session/prompt": [error]})), "export").await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Quota);
        assert!((6600..=7200).contains(&failure.reset.unwrap().as_secs()));
    });
}

#[test]
fn geminis_full_context_and_loop_are_not_continued() {
    sealed(async |bench| {
        let greeting =
            json!([{"result": {"protocolVersion": 1, "agentInfo": {"name": "gemini-cli", "version": "1"}}}]);
        for (reason, words) in [("max_tokens", "context window is full"), ("max_turn_requests", "loop")] {
            let spec = scripted(json!({"initialize": greeting, "session/prompt": [ended(reason)]}));
            assert_has(bench.work(&spec, "export").await.unwrap_err(), words);
        }
        assert!(matches!(&prompts(bench)[..], [_, _, told] if told.ends_with(REPEATING)));
    });
}

#[test]
fn tokens_are_counted_as_the_turn_runs_and_also_when_it_fails() {
    sealed(async |bench| {
        let used = |tokens: u64| {
            let cost = json!({"amount": tokens / 100, "currency": "USD"});
            json!({"update": {"sessionUpdate": "usage_update", "used": tokens, "size": 1000, "cost": cost}})
        };
        let call =
            json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "ls", "status": "completed"});
        let failing =
            json!([used(100), {"update": call}, used(200), {"error": {"code": 500, "message": "oops"}}]);
        bench.work(&scripted(json!({"session/prompt": failing})), "export").await.unwrap_err();
        assert_eq!((bench.spent().tokens, bench.spent().cost), (Some(300), Some(2.0)));
        let signals = bench.signals.take();
        let mut so_far = signals.iter().take_while(|signal| **signal != Signal::ToolEnded);
        assert!(so_far.any(|signal| matches!(signal, Signal::Spent(usage) if usage.tokens == Some(100))));

        // By the protocol, the total is the session's.
        let usage = json!({"totalTokens": 500, "inputTokens": 400, "outputTokens": 100});
        let spec =
            scripted(json!({"session/prompt": [{"result": {"stopReason": "end_turn", "usage": usage}}]}));
        for tokens in [Some(500), None] {
            bench.work(&spec, "export").await.unwrap();
            assert_eq!(bench.spent().tokens, tokens);
        }
    });
}

#[test]
fn work_between_turns_is_cancelled() {
    sealed(async |bench| {
        let steps =
            json!([{"say": DONE}, ended("end_turn"), {"await": "rested"}, {"say": "One more thing."}]);
        bench.work(&scripted(json!({"session/prompt": steps})), "export").await.unwrap();
        assert!(received(bench, "session/cancel").is_empty());
        fs::write(bench.home.join("rested"), "").unwrap();
        let cancelled = async {
            while received(bench, "session/cancel").is_empty() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), cancelled).await.unwrap();
    });
}

#[test]
fn an_agent_that_ignores_a_cancel_is_ended() {
    sealed(async |bench| {
        let mut turn = bench.turn(Step::Work, &scripted(json!({"session/prompt": []})), "export");
        turn.silence = Some(Duration::from_millis(200));
        assert_eq!(bench.run(turn).await.unwrap_err().kind, FailureKind::Silent);
        assert_eq!(received(bench, "session/cancel").len(), 1);
        assert_eq!(bench.running(), []);
    });
}

#[test]
fn permission_follows_the_role() {
    sealed(async |bench| {
        let options = ["allow_always", "reject_always", "reject_once", "allow_once"]
            .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
        for (step, kind, command, answer) in [
            (Step::Work, "edit", "", "allow_once"),
            (Step::Audit, "edit", "", "reject_once"),
            (Step::Audit, "execute", "make", "allow_once"),
            (Step::Exam, "execute", "make", "allow_once"),
            (Step::Exam, "edit", "tests/exam.py", "allow_once"),
            (Step::Exam, "edit", "../work tree/exam.py", "reject_once"),
            (Step::Review, "execute", "make", "reject_once"),
            (Step::Review, "execute", "make test", "allow_once"),
            (Step::Draft, "read", "", "allow_once"),
        ] {
            let call = json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "", "kind": kind, "rawInput": {"command": command}, "locations": [{"path": command}]});
            let request = json!({"toolCall": {"toolCallId": "1"}, "options": options});
            let steps = json!([{"update": call}, {"ask": "session/request_permission", "params": request}, ended("end_turn")]);
            let mut turn = bench.turn(step, &scripted(json!({"session/prompt": steps})), "export");
            turn.guard.commands.push("make test".into());
            assert_has(bench.run(turn).await.unwrap().text, answer);
        }
    });
}

#[test]
fn a_session_that_cannot_be_loaded_is_begun_again() {
    sealed(async |bench| {
        let spec = scripted(json!({
            "initialize": [{"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}}],
            "session/load": [{"error": {"code": -32002, "message": "gone"}}],
        }));
        for _ in 0..2 {
            bench.work(&spec, "export").await.unwrap();
            bench.restart().await;
        }
        assert_eq!(received(bench, "session/load").len(), 1);
        assert_has(&prompts(bench)[1], "EARLIER-ROUND");
    });
}

#[test]
fn instructions_are_sent_once_and_again_after_a_compaction() {
    sealed(async |bench| {
        let used =
            |tokens| json!({"update": {"sessionUpdate": "usage_update", "used": tokens, "size": 1000}});
        let steady = scripted(json!({}));
        let shrinking =
            scripted(json!({"session/prompt": [used(900), used(100), {"say": DONE}, ended("end_turn")]}));
        for spec in [&steady, &steady, &shrinking, &shrinking] {
            bench.work(spec, "export").await.unwrap();
        }
        let instructions = bench.turn(Step::Work, &steady, "").prompts.definition(Role::Worker).instructions;
        let sent: Vec<_> = prompts(bench).iter().map(|prompt| prompt.starts_with(&instructions)).collect();
        assert_eq!(sent, [true, false, true, true]);
        assert_has(&prompts(bench)[3], "THE-PLAN");
    });
}

#[test]
fn a_session_past_its_size_gives_way_to_a_new_one_at_the_next_goal() {
    sealed(async |bench| {
        let spec = scripted(json!({}));
        for (goal, retain) in [("one", Some(1)), ("one", Some(1)), ("two", Some(1)), ("three", Some(100_000))]
        {
            let mut turn = bench.turn(Step::Work, &spec, goal);
            turn.retain = retain;
            bench.run(turn).await.unwrap();
        }
        let opens: Vec<_> = prompts(bench).iter().map(|prompt| prompt.contains("THE-PLAN")).collect();
        assert_eq!(opens, [true, false, true, false]);
    });
}

fn ended(reason: &str) -> Value {
    json!({"result": {"stopReason": reason}})
}

fn received(bench: &Bench, method: &str) -> Vec<Value> {
    let log = fs::read_to_string(bench.home.join("received.jsonl")).unwrap();
    let messages = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.filter(|message| message["method"] == method).collect()
}

fn prompts(bench: &Bench) -> Vec<String> {
    let text = |message: &Value| message["params"]["prompt"][0]["text"].as_str().unwrap().to_owned();
    received(bench, "session/prompt").iter().map(text).collect()
}
