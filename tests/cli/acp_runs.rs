//! Whole runs on the `acp` backend: the real agents on a scripted model, and agents that misbehave.

use glla::config::Preset;
use glla::event::Role;
use serde_json::{Value, json};

use crate::support::acp::{self, scripted, shell_call};
use crate::support::model::{Answer, Model};
use crate::support::pi;
use crate::support::sandbox::Sandbox;

const WORK: &str = "echo one > one.txt && git add one.txt && git commit -q -m Work";
const DONE: &str = r#"{"decision":"done"}"#;

#[test]
fn opencode_takes_a_goal_to_a_sign_off() {
    takes_a_goal_to_a_sign_off(Preset::Opencode);
}

#[test]
#[ignore = "run by tests/run --all-agents"]
fn claude_takes_a_goal_to_a_sign_off() {
    takes_a_goal_to_a_sign_off(Preset::Claude);
}

#[test]
#[ignore = "run by tests/run --all-agents"]
fn codex_takes_a_goal_to_a_sign_off() {
    takes_a_goal_to_a_sign_off(Preset::Codex);
}

#[test]
#[ignore = "run by tests/run --all-agents"]
fn gemini_takes_a_goal_to_a_sign_off() {
    takes_a_goal_to_a_sign_off(Preset::Gemini);
}

/// The worker claims too early, and does the work in the same conversation once the gate has refused that.
fn takes_a_goal_to_a_sign_off(preset: Preset) {
    let model = Model::start(move |request| match (request.role, request.tool_result()) {
        (Some(Role::Worker), None) if request.mentions("Too early.") => shell_call(preset, WORK),
        (Some(Role::Worker), None) => Answer::text(format!("Too early.\n{DONE}")),
        _ => Answer::text(DONE),
    });
    let sandbox = Sandbox::with_goals(&["one"]);
    acp::install(preset, &sandbox.home, &model);
    sandbox.settings(&format!("  worker: {{ preset: {} }}\nlimits: {{ failures: 1 }}", preset.name()));
    sandbox.glla("goals ready").ok().says("checks: refused").says("1 done");
    assert_eq!(sandbox.sign_offs(), ["one"]);
    assert_eq!(sandbox.git("log -1 --format=%s -- one.txt"), "Work");
    sandbox.assert_clean();
    let effort = &sandbox.events("ended")[0]["effort"];
    assert!(effort["rounds"] == 2 && effort["usage"]["tokens"].as_u64() > Some(0), "{effort}");
    let has_cost = matches!(preset, Preset::Claude | Preset::Opencode);
    assert_eq!(effort["usage"]["cost"].is_number(), has_cost, "{effort}");
    assert!(
        has_cost || sandbox.evidence("one").contains("Cost: not recorded"),
        "{}",
        sandbox.evidence("one")
    );
}

#[test]
fn an_acp_auditor_judges_a_pi_workers_commit_and_its_receipts_are_run_again() {
    let mut quotes = vec!["one", "made up"];
    let model = Model::start(move |request| match (request.role, request.tool_result()) {
        (Some(Role::Worker), None) => Answer::bash(WORK),
        (Some(Role::Auditor), None) => shell_call(Preset::Opencode, "pwd; cat one.txt"),
        (Some(Role::Auditor), Some(_)) => {
            let receipt = json!({"item": 1, "command": "cat one.txt", "quote": quotes.pop()});
            Answer::json(json!({"decision": "approve", "evidence": [receipt]}))
        }
        _ => Answer::text(DONE),
    });
    let sandbox = Sandbox::with_goals(&["one"]);
    pi::install(&sandbox.home, &model);
    acp::install(Preset::Opencode, &sandbox.home, &model);
    sandbox.settings(
        "  worker: { backend: pi }\n  auditor: { preset: opencode, model: mock/m2 }\n  examiner: none\nlimits: { failures: 1 }",
    );
    sandbox.glla("goals ready").ok();
    assert_eq!(sandbox.sign_offs(), ["one"]);
    assert_eq!(verdicts(&sandbox, Role::Auditor), ["none", "approved"]);
    assert_eq!(sandbox.events("ended")[0]["effort"]["rounds"], 1);
    let audit = model.requests_of(Role::Auditor).pop().unwrap();
    assert!(audit.model == "m2" && audit.tool_result().unwrap().contains("glla/checkouts/"), "{audit:?}");
    assert!(sandbox.evidence("one").contains("mock/m2"));
}

#[test]
fn what_an_acp_supervisors_command_changes_is_saved_and_undone() {
    const TRY: &str = "sh -c 'echo try >> app.txt; echo new > new.txt'; echo tried";
    let mut answers = vec![
        shell_call(Preset::Opencode, TRY),
        Answer::json(json!({"decision": "direct", "instruction": "Go on."})),
    ];
    let model = Model::start(move |request| match request.role {
        Some(Role::Supervisor) if !answers.is_empty() => answers.remove(0),
        _ => Answer::json(json!({"decision": "approve", "reason": "Fine."})),
    });
    let sandbox = Sandbox::with_goals(&["one"]);
    acp::install(Preset::Opencode, &sandbox.home, &model);
    sandbox.settings("  supervisor: { preset: opencode }\nreview: off");
    sandbox.glla("goals ready").ok().says("that is undone");
    assert_eq!(sandbox.sign_offs(), ["one"]);
    assert_eq!(sandbox.sh("cat app.txt; ls new.txt 2>/dev/null || true"), "app");
    let saved = sandbox.git("for-each-ref --format='%(refname)' refs/glla/undone");
    assert_eq!(sandbox.git(&format!("show {saved}:app.txt {saved}:new.txt")), "app\ntry\nnew");
}

#[test]
fn an_agent_that_cannot_start_is_named_before_anything_is_confirmed() {
    let logged_out =
        json!({"session/new": [{"error": {"code": -32000, "message": "Authentication required"}}]});
    let newer = json!({"initialize": [{"result": {"protocolVersion": 7}}]});
    let no_agent = json!({"initialize": [{"print": "Usage: other"}, {"exit": 2}]});
    for (agent, words) in [
        (json!({"backend": "acp", "command": ["no-such-agent"]}), "`no-such-agent` was not found"),
        (playing(logged_out), "log in with the agent's own program"),
        (playing(newer), "speaks version 7"),
        (playing(no_agent), "not JSON, on stdout: Usage: other"),
    ] {
        for role in [Role::Worker, Role::Auditor] {
            let sandbox = Sandbox::with_goals(&["one"]);
            sandbox.settings(&format!("  examiner: none\n  {role}: {agent}"));
            sandbox.glla("goals ready").exits(3).says(&format!("the {role} cannot start")).says(words);
            assert_eq!((sandbox.states(), sandbox.steps().len()), (vec!["draft".to_owned()], 0));
        }
    }
}

#[test]
fn a_turn_that_fails_is_named_and_is_no_verdict_and_no_round() {
    let receipt = json!({"item": 1, "command": "git cat-file -t HEAD", "quote": "commit"});
    let approval = json!({"decision": "approve", "evidence": [receipt]}).to_string();
    let ended = json!({"result": {"stopReason": "end_turn"}});
    for (role, decision) in [(Role::Worker, DONE), (Role::Auditor, &approval)] {
        for (steps, words) in [
            (json!([{"say": decision}, {"exit": 9}]), "ended (exit 9)"),
            (
                json!([{"print": decision}, {"print": "Segmentation fault"}, {"exit": 0}]),
                "Segmentation fault",
            ),
            (json!([{"say": "503: the model is overloaded"}, ended]), "the model is overloaded"),
            (json!([{"error": {"code": -32000, "message": "Token expired"}}]), "login or billing failure"),
        ] {
            let sandbox = Sandbox::with_goals(&["one"]);
            let agent = playing(json!({"session/prompt": steps}));
            sandbox.settings(&format!(
                "  examiner: none\n  {role}: {agent}\nretry: [10ms]\nlimits: {{ failures: 3, rounds: 1 }}"
            ));
            sandbox
                .glla("goals ready")
                .exits(1)
                .says(words)
                .says(&format!("the {role} failed 3 turns in a row"));
            assert!(sandbox.sign_offs().is_empty() && verdicts(&sandbox, Role::Auditor).is_empty());
            assert!(sandbox.events("gate").iter().all(|step| step["passed"] == true));

            // With a sound agent as the fallback, the same goal needs one round in all.
            let sandbox = Sandbox::with_goals(&["one"]);
            let mut agent = agent;
            agent["fallbacks"] = json!([{"command": ["bash", sandbox.dir.join("agent.sh")]}]);
            sandbox
                .settings(&format!("  examiner: none\n  {role}: {agent}"))
                .glla("goals ready")
                .ok()
                .says(words);
            assert_eq!(sandbox.events("ended")[0]["effort"]["rounds"], 1);
        }
    }
}

#[test]
fn noise_on_stdout_is_kept_out_of_the_reply_and_named_in_the_transcript() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let question = json!({"decision": "blocked", "reason": "Which format?"}).to_string();
    let steps = json!([{"say": question}, {"print": "Update available!"}, {"print": DONE}, {"result": {"stopReason": "end_turn"}}]);
    sandbox
        .settings(&format!("  worker: {}\nlimits: {{ cost: 5 }}", playing(json!({"session/prompt": steps}))));
    sandbox.glla("goals ready").exits(1).says("Which format?").says("budgets cannot be enforced");
    assert!(sandbox.events("gate").is_empty());
    assert!(
        sandbox.read(".git/glla/transcripts/worker.log").contains("not JSON, on stdout: Update available!")
    );
}

/// The settings of an agent that follows this script.
fn playing(script: Value) -> Value {
    json!({"backend": "acp", "command": scripted(script).command})
}

fn verdicts(sandbox: &Sandbox, role: Role) -> Vec<Value> {
    let given = sandbox.events("verdict").into_iter().filter(|event| event["role"] == role.name());
    given.map(|event| event["verdict"].clone()).collect()
}
