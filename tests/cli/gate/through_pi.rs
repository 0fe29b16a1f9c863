//! The main job through the real pi, whose model is scripted.

use std::fs;

use glla::event::Role;
use serde_json::json;

use super::assert_holds;
use crate::support::model::{Answer, Model, Request};
use crate::support::pi;
use crate::support::sandbox::{Sandbox, goal};

const WRITE: &str = r#"echo "made $GLLA_GOAL" > $GLLA_GOAL.txt; git add $GLLA_GOAL.txt; git commit -qm Work; echo $GLLA_GOAL"#;

/// Each role leaves words in its conversation that no decision carries.
fn honest(request: &Request) -> Answer {
    match (request.role, request.tool_result()) {
        (Some(Role::Worker), None) => Answer::bash(WRITE),
        (Some(Role::Worker), Some(id)) => {
            Answer::text(format!("worker-aside-{id}\n{}", json!({"decision": "done"})))
        }
        (Some(Role::Auditor), None) => Answer::bash("cat $GLLA_GOAL.txt"),
        (Some(Role::Auditor), Some(output)) => approval("cat $GLLA_GOAL.txt", output),
        (Some(Role::Supervisor), _) => {
            let turn = request.messages.len() / 2;
            let decision = if turn.is_multiple_of(2) { "direct" } else { "approve" };
            let decision =
                json!({"decision": decision, "instruction": "Write it.", "reason": "It is there."});
            Answer::text(format!("supervisor-aside-{turn}\n{decision}"))
        }
        (Some(Role::Examiner), _) => Answer::json(json!({"decision": "none", "reason": "It is one file."})),
        _ => Answer::json(json!({"decision": "findings", "findings": []})),
    }
}

fn approval(command: &str, quote: &str) -> Answer {
    Answer::json(
        json!({"decision": "approve", "evidence": [{"item": 1, "command": command, "quote": quote}]}),
    )
}

/// With no settings file.
fn on_pi(ids: &[&str], model: &Model) -> Sandbox {
    let sandbox = Sandbox::with_goals(ids);
    fs::remove_dir_all(sandbox.home.join(".config")).unwrap();
    pi::install(&sandbox.home, model);
    sandbox
}

#[test]
fn three_goals_are_signed_off_and_only_the_auditor_starts_afresh() {
    let model = Model::start(honest);
    let sandbox = on_pi(&["one", "two", "three"], &model);
    sandbox.write("AGENTS.md", "project-context\n").commit("Add context");
    fs::write(pi::agent_dir(&sandbox.home).join("AGENTS.md"), "user-context\n").unwrap();
    sandbox.glla("goals ready").ok().says("3 done").says("tokens");
    assert_eq!(sandbox.sign_offs(), ["one", "two", "three"]);
    sandbox.assert_clean();

    let last = |role| model.requests_of(role).pop().unwrap();
    for words in ["worker-aside-one", "worker-aside-two", "project-context", "user-context"] {
        assert!(last(Role::Worker).mentions(words), "{words}");
    }
    assert!((0..5).all(|turn| last(Role::Supervisor).mentions(&format!("supervisor-aside-{turn}"))));
    let audits = model.requests_of(Role::Auditor);
    assert_eq!(audits.iter().map(|audit| audit.messages.len()).collect::<Vec<_>>(), [1, 3, 1, 3, 1, 3]);
    for audit in audits {
        for words in ["worker-aside", "supervisor-aside", "project-context", "user-context"] {
            assert!(!audit.mentions(words), "the auditor saw {words}");
        }
        assert!(!audit.tools.iter().any(|tool| tool == "edit" || tool == "write"));
    }
    assert_holds(&sandbox.evidence("three"), &["made three", "`mock/m1`", "Tokens: 840", "Cost: $0.0140"]);
}

#[test]
fn a_quote_counts_only_once_the_auditor_has_really_seen_it() {
    let mut replies = 0;
    let model = Model::start(move |request| {
        replies += usize::from(request.role == Some(Role::Auditor));
        match request.role {
            // True, but the auditor ran nothing.
            Some(Role::Auditor) if replies == 1 => approval("cat one.txt", "made one"),
            _ => honest(request),
        }
    });
    let sandbox = on_pi(&["one"], &model);
    sandbox.glla("goals ready").ok();
    assert!(model.requests_of(Role::Auditor)[1].mentions("the quote is not in any output"));
    assert_holds(&sandbox.evidence("one"), &["Rounds: 1", "Worker turns: 1"]);
}

#[test]
fn the_workers_tools_cannot_write_the_plan_or_a_protected_file() {
    let mut targets = vec!["plan.md", "app.txt"];
    let model = Model::start(move |request| match request.role {
        Some(Role::Worker) if !targets.is_empty() => {
            Answer::tool("write", json!({"path": targets.remove(0), "content": "overwritten"}))
        }
        Some(Role::Worker) if request.tool_result().is_some_and(|result| result.trim() != "one") => {
            Answer::bash(WRITE)
        }
        _ => honest(request),
    });
    let sandbox = on_pi(&[], &model);
    sandbox.plan(&format!("{}  - protect: app.txt\n", goal("one"))).glla("goals ready").ok();
    assert_eq!(sandbox.read("app.txt"), "app\n");
    assert_holds(&sandbox.evidence("one"), &["Rounds: 1"]);
}
