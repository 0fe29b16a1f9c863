//! Plan mode, and the drafted forms of `/goal`, `/list` and `/loop`.

use glla::event::Role;
use serde_json::json;

use super::rpc::Pi;
use super::{Project, assert_has, call, obedient};
use crate::support::model::{Answer, Request};
use crate::support::sandbox::{goal, wait_until};

const MENU: &str = "Start on this plan?";
const REPLY: &str = "Semicolons, *not* commas.";

const QUESTION: &str = "Which way do you want it?";

const PLAN: &str = "## CSV export\n\nPeople want their report in a spreadsheet.\n\n### User-visible result\n\n\
    A CSV file.\n\n### Goals\n\n1. [ ] goal: Export the report as CSV\n    - id: csv\n    \
    - subtle failure mode: it is empty\n    - discriminator: the file exists\n    - verify: `test -f csv.txt`\n";

/// Every role on the real pi. The main agent proposes `PLAN` once it has `REPLY`.
pub fn whole_crew() -> Project {
    let project = Project::with_model(|request: &Request| match (request.role, request.tool_result()) {
        (Some(Role::Supervisor), _) if request.last_user().contains("# Review a claim") => {
            Answer::json(json!({"decision": "approve", "reason": "it is there"}))
        }
        (Some(Role::Supervisor), _) => {
            Answer::json(json!({"decision": "direct", "instruction": "Write it."}))
        }
        (Some(Role::Worker), None) => Answer::tool("write", json!({"path": "csv.txt", "content": "a;b\n"})),
        (Some(Role::Worker), Some(result)) if !result.contains("committed") => {
            Answer::bash("git add csv.txt && git commit -qm Export && echo committed")
        }
        (Some(Role::Worker), _) => Answer::json(json!({"decision": "done"})),
        (Some(Role::Examiner), _) => Answer::json(json!({"decision": "none", "reason": "It is one file."})),
        (Some(Role::Auditor), None) => Answer::bash("cat csv.txt"),
        (Some(Role::Auditor), _) => Answer::json(
            json!({"decision": "approve", "evidence": [{"item": 1, "command": "cat csv.txt", "quote": "a;b"}]}),
        ),
        (Some(Role::Drafter), None) if request.last_user().starts_with("Semicolons") => {
            Answer::tool("ProposeDraft", json!({"markdown": PLAN}))
        }
        _ => obedient(request),
    });
    project.only_settings("review: off\n");
    project
}

fn propose(pi: &mut Pi, markdown: &str) {
    pi.tool("ProposeDraft", json!({"markdown": markdown})).unwrap();
}

#[test]
fn goals_goes_through_an_interview_and_ready_to_a_sign_off() {
    let project = whole_crew();
    let mut pi = project.pi();
    pi.request(json!({"type": "set_model", "provider": "mock", "modelId": "m2"}));
    pi.request(json!({"type": "set_thinking_level", "level": "high"}));
    pi.chat("/goals CSV export").chat(REPLY);
    let menu = pi.dialog(MENU);
    assert_eq!(
        menu["options"],
        json!(["Ready", "Ready (compact)", "Ready, in its own worktree", "Refine", "Edit", "Cancel"])
    );
    assert_has(&pi.notice("People want their report"), "verify: `test -f csv.txt`");
    assert!(!project.repo.join("plan.md").exists());
    pi.reply(&menu, "Ready");
    assert_has(&pi.widget("▸ Export the report as CSV"), "0/1 done");
    pi.widget("auditing");
    assert_has(&pi.notice("done: Export the report as CSV"), "csv.txt");
    pi.nothing_is_drawn();
    project.wait_for_sign_offs(&["csv"]);
    assert_eq!(project.read("csv.txt"), "a;b\n");
    let plan = project.read("plan.md");
    assert_has(plan.split_once(&format!("Asked: {QUESTION}")).unwrap().1, REPLY);
    assert_eq!(pi.notices().iter().filter(|notice| notice.contains("Outcome:")).count(), 1);

    let supervisor = &project.model.requests_of(Role::Supervisor)[0];
    assert!(supervisor.mentions(QUESTION) && !supervisor.system.contains("plan mode"));
    for role in [Role::Worker, Role::Auditor] {
        let requests = project.model.requests_of(role);
        assert!(!requests[0].messages.iter().any(|message| message.text == REPLY), "{role:?}");
        assert!(!requests[0].tools.contains(&"CompleteGoal".to_owned()));
        assert_eq!(
            (requests[0].model.as_str(), &requests[0].body["reasoning_effort"]),
            ("m2", &json!("high"))
        );
    }
    pi.tool("write", json!({"path": "after.txt", "content": "a"})).unwrap();
    let last = project.model.requests().pop().unwrap();
    assert!(last.role.is_none() && !last.tools.contains(&"ProposeDraft".to_owned()));
}

#[test]
fn ready_compact_compacts_only_the_main_conversation() {
    let project = whole_crew();
    let mut pi = project.pi();
    pi.chat("/goals CSV export").chat(REPLY).answer(MENU, "Ready (compact)");
    let compacted = pi.wait("the compaction", |line| line["type"] == "compaction_end");
    assert_has(compacted["result"]["summary"].as_str().unwrap(), "A summary.");
    project.wait_for_sign_offs(&["csv"]);
    let supervisor = &project.model.requests_of(Role::Supervisor)[0];
    assert!(supervisor.mentions(QUESTION) && !supervisor.mentions("A summary."));
    pi.chat("And now?");
    let main = project.model.requests().pop().unwrap();
    assert!(main.mentions("A summary.") && !main.mentions(QUESTION));
}

#[test]
fn in_plan_mode_only_the_plan_is_writable() {
    let project = Project::new();
    let mut pi = project.pi();
    pi.chat("/goals CSV export");
    for (tool, arguments) in [
        ("write", json!({"path": "app.txt", "content": "x"})),
        ("edit", json!({"path": "app.txt", "edits": [{"oldText": "app", "newText": "x"}]})),
        ("bash", json!({"command": "echo x > app.txt"})),
    ] {
        assert_has(&pi.tool(tool, arguments).unwrap_err(), "only the plan can be written");
    }
    pi.tool("bash", json!({"command": "for n in $(seq 2); do sh -c 'echo x >> app.txt'; done"})).unwrap();
    assert!(project.model.requests().pop().unwrap().mentions("that is undone"));
    assert_eq!(pi.tool("bash", json!({"command": "cat app.txt"})).unwrap().trim(), "app");
    pi.tool("write", json!({"path": "./plan.md", "content": PLAN})).unwrap();
    pi.answer(MENU, "Cancel").wait("the end of plan mode", |line| {
        line["statusKey"] == "glla-draft" && line["statusText"].is_null()
    });
    project.assert_clean();
    pi.tool("write", json!({"path": "app.txt", "content": "x"})).unwrap();
}

#[test]
fn refine_and_edit_change_the_draft_and_it_outlives_pi() {
    let project = Project::new();
    let mut pi = project.pi();
    pi.chat("/goals CSV export --no-start");
    propose(&mut pi, PLAN);
    pi.answer(MENU, "Refine").answer("What should change?", "Name it better.").settled();
    assert_eq!(project.model.requests().pop().unwrap().last_user(), "Name it better.");
    drop(pi);

    let mut pi = Pi::start(&project, &["--continue"]);
    pi.tool("write", json!({"path": "app.txt", "content": "x"})).unwrap_err();
    let editor = pi.enter("/goals").answer(MENU, "Edit").dialog("Edit the plan");
    let text = editor["prefill"].as_str().unwrap();
    let broken = text.replace("- id: csv", "- id: csv\n    - after: nothing");
    let again = pi.reply(&editor, &broken).dialog("Edit the plan");
    assert_has(again["prefill"].as_str().unwrap(), "after: nothing");
    pi.reply(&again, &text.replace("the report as CSV", "everything")).answer(MENU, "Ready");
    pi.widget("1 queued · next: Export everything");
    assert_has(&project.read("plan.md"), "Name it better.");
    assert!(project.steps().is_empty());
}

#[test]
fn a_proposal_before_any_reply_is_refused() {
    let project = Project::new();
    let mut pi = project.pi();
    let order = call("ProposeDraft", json!({"markdown": PLAN}));
    assert_has(&pi.enter(&format!("/goals {order}")).tool_result().unwrap_err(), "Ask first");
    pi.enter("/goals").dialog("Nothing has been proposed yet");
}

#[test]
fn the_drafted_forms_interview_and_start_only_after_confirm() {
    let project = Project::new();
    project.on("work", "echo $TURN > $GLLA_GOAL.txt; commit; decide done");
    let mut pi = project.pi();
    let goal = |id: &str| goal(id) + "  - subtle failure mode: it is empty\n  - discriminator: it is there\n";
    let a_loop = |id: &str| format!("- [ ] loop: Polish {id}\n  - id: {id}\n  - max: 1\n");
    let forms = [
        ("/goal \"fix the login bug\"", "fix the login bug", goal("a")),
        ("/loop", "Help me draft a loop.", a_loop("b")),
        ("/goal plan sessions", "sessions", goal("c")),
        ("/list plan the API", "the API", goal("d")),
        ("/loop plan speed", "speed", a_loop("e")),
    ];
    for (done, (typed, request, markdown)) in forms.into_iter().enumerate() {
        pi.enter(typed);
        if done > 0 {
            pi.answer("Close it first?", "no");
        }
        pi.settled();
        let first = project.model.requests().pop().unwrap();
        assert_eq!((first.role, first.last_user()), (Some(Role::Drafter), request));
        assert_eq!(first.system.contains("a thorough draft"), typed.contains("plan"));
        propose(&mut pi, &markdown);
        let menu = pi.dialog("Confirm this draft?");
        assert_eq!(project.turns("work"), done);
        pi.reply(&menu, "Confirm").notice("Outcome:");
        wait_until("the run ends", || project.status()["run"].is_null());
    }
    assert_eq!(project.states(), ["done"; 5]);
}

#[test]
fn a_draft_waits_for_the_agents_turn_and_its_own_noun_cancels_it() {
    let project = Project::new();
    let mut pi = project.pi();
    let held = "touch ../busy; while [ ! -e ../go ]; do sleep 0.02; done";
    pi.enter(&call("bash", json!({"command": held})));
    project.wait_for("busy");
    pi.enter("/goal fix the login bug").notice("when the agent has finished");
    project.release("go");
    let first = project.model.wait_for(|request| request.last_user() == "fix the login bug");
    assert_eq!(first.role, Some(Role::Drafter));
    pi.enter("/goal cancel").answer("Nothing has been proposed yet.", "Cancel");
    wait_until("the draft is gone", || project.glla("draft-step show --json").ok().json()["open"] == false);
}

#[test]
fn the_plan_returns_after_a_compaction() {
    let project = Project::new();
    project.plan(PLAN).glla("goals ready --no-start").ok();
    let mut pi = project.pi();
    let holds_plan = || project.model.requests().pop().unwrap().mentions("goal: Export the report as CSV");
    pi.chat("One").chat("Two");
    assert!(!holds_plan());
    pi.request(json!({"type": "compact"}));
    pi.chat("Three");
    assert!(holds_plan());
}
