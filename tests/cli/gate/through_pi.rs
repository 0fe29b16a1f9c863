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

#[test]
fn a_conversation_past_its_size_is_shortened_between_goals_and_never_within_one() {
    let mut claims = 0;
    let model = Model::start(move |request| match (request.role, request.tool_result()) {
        (Some(Role::Worker), Some(id)) => {
            claims += 1;
            let decision = if claims == 1 { "continue" } else { "done" };
            let report =
                json!({"decision": decision, "learnings": ["Files end in .txt"], "next": "Sort them"});
            Answer::text(format!("worker-aside-{}-{claims}\n{report}", id.lines().last().unwrap()))
        }
        _ => honest(request),
    });
    let sandbox = on_pi(&[], &model);
    sandbox.only_settings("retain: 10\nreview: off\nagents: { supervisor: none, auditor: none }");
    sandbox.plan(&format!("## Work\n\nFor the shop.\n\n### Goals\n\n{}{}", goal("one"), goal("two")));
    sandbox.glla("goals ready --no-start").ok();
    sandbox.glla("goals guide Keep it plain").ok();
    sandbox.glla("run").ok();
    let requests = model.requests_of(Role::Worker);
    assert!(requests[2].mentions("worker-aside-one-1") && !requests[2].last_user().contains("For the shop."));
    assert_eq!(requests[4].messages.len(), 1);
    assert_holds(
        requests[4].last_user(),
        &["For the shop.", "Files end in .txt", "Keep it plain", "Write one: done", "Sort them"],
    );
    assert_holds(&sandbox.evidence("two"), &["| worker | 240 |", "| $0.0040 |"]);
    assert_eq!(sandbox.glla("stats --json").ok().json()["roles"]["worker"]["tokens"], 720);
}

#[test]
fn the_supervisor_may_try_the_code_and_what_it_changes_is_saved_and_undone() {
    const TRY: &str = "for n in $(seq 2); do sh -c 'echo try >> app.txt; echo try >> draft.txt; echo new > new.txt'; done; echo tried";
    let (mut calls, mut turns) = (vec![TRY, "rm app.txt"], 0);
    let model = Model::start(move |request| match (request.role, request.tool_result()) {
        (Some(Role::Worker), None) if turns == 0 => Answer::bash("echo draft > draft.txt"),
        (Some(Role::Worker), None) => Answer::bash(&format!("git add draft.txt; {WRITE}")),
        (Some(Role::Worker), Some(_)) => {
            turns += 1;
            Answer::json(json!({"decision": if turns == 1 { "continue" } else { "done" }}))
        }
        (Some(Role::Supervisor), _) if turns == 1 && !calls.is_empty() => Answer::bash(calls.remove(0)),
        _ => Answer::json(
            json!({"decision": if turns == 2 { "approve" } else { "direct" }, "instruction": "Go on."}),
        ),
    });
    let sandbox = on_pi(&["one"], &model);
    sandbox.only_settings("review: off\nagents: { auditor: none }");
    sandbox.glla("goals ready").ok().says("that is undone");
    let last = model.requests_of(Role::Supervisor).pop().unwrap();
    assert!(last.mentions("tried") && last.mentions("`rm` writes"));
    assert_eq!(sandbox.sh("cat app.txt draft.txt; ls new.txt 2>/dev/null || true"), "app\ndraft");
    let saved = sandbox.git("for-each-ref --format='%(refname)' refs/glla/undone");
    assert_eq!(sandbox.git(&format!("show {saved}:app.txt {saved}:new.txt")), "app\ntry\ntry\nnew");
}
