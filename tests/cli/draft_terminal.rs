//! Drafting in a real terminal. The drafter is a script, or the real pi on the scripted model.

use std::fs;

use glla::event::Role;
use serde_json::{Value, json};

use crate::support::model::{Answer, Model};
use crate::support::pi;
use crate::support::sandbox::{Sandbox, goal, wait_until};
use crate::support::terminal::Terminal;

const MENU: &str = "Your choice:";

/// A goal that passes the draft's rules, and that the sandbox's worker meets.
pub fn drafted(id: &str) -> String {
    goal(id) + "  - subtle failure mode: the file is empty\n  - discriminator: the file names the goal\n"
}

fn ask() -> Value {
    json!({"decision": "ask", "questions": [{"text": "Which file?", "recommended": "one.txt"}]})
}

fn propose(plan: &str) -> Value {
    json!({"decision": "propose", "plan": plan})
}

/// The drafter gives these decisions in order, and fails when they run out.
fn script(sandbox: &Sandbox, decisions: &[Value]) {
    for (decision, turn) in decisions.iter().zip(1..) {
        fs::write(sandbox.dir.join(format!("draft-{turn}")), decision.to_string()).unwrap();
    }
    sandbox.on("draft", "cat $SANDBOX/draft-$TURN");
}

/// Waits until the nth menu is drawn, and takes the entry that is this many below the cursor.
fn choose(terminal: &Terminal, menu: usize, down: usize) {
    terminal
        .wait_for_times(MENU, menu)
        .wait_until("the menu", |screen| screen.trim_end().ends_with("  Cancel"));
    terminal.keys(&format!("{}Enter", "Down ".repeat(down)));
}

fn start(sandbox: &Sandbox, command: &str) -> Terminal {
    let terminal = Terminal::run(sandbox, command);
    terminal.wait_for("Answer 1").keys("Enter");
    terminal
}

#[test]
fn one_sentence_becomes_a_running_plan_through_the_real_pi() {
    let sandbox = Sandbox::new();
    let questions = json!([{"text": "Which file?", "recommended": "one.txt"}, {"text": "What goes in it?"}]);
    let plan = |id| format!("## A file\n\n### User voice\n\n> I want a file\n\n### Goals\n\n{}", drafted(id));
    let model = Model::answering([
        Answer::bash("echo spoilt > app.txt"),
        Answer::tool("read", json!({"path": "app.txt"})),
        Answer::json(json!({"decision": "ask", "questions": questions})),
        Answer::json(propose(&plan("one"))),
        Answer::json(propose(&plan("two"))),
    ]);
    pi::install(&sandbox.home, &model);
    sandbox.settings("  drafter: { backend: pi }");
    let terminal = start(&sandbox, "glla goals draft I want a file");
    terminal
        .wait_for("read app.txt")
        .wait_for("Recommended: one.txt")
        .wait_for("Answer 2")
        .line("- [ ] goal: 名字 `x`");
    choose(&terminal, 1, 1);
    terminal.wait_for("What should change:").line("call it two");
    terminal.wait_for("goal: Write two");
    sandbox.assert_clean();
    choose(&terminal, 2, 0);
    terminal.finish().ok().says("1 done");

    assert_eq!(sandbox.sign_offs(), ["two"]);
    assert_eq!(sandbox.read("app.txt"), "app\n");
    let plan = sandbox.read("plan.md");
    for words in
        ["> I want a file", "when asked: Which file?\n\n> one.txt", "> - [ ] goal: 名字 `x`", "> call it two"]
    {
        assert!(plan.contains(words), "{words} in {plan}");
    }
    let last = model.requests_of(Role::Drafter).pop().unwrap();
    assert!(last.body.to_string().contains("echo spoilt"), "one conversation holds the whole interview");
    assert!(!last.tools.iter().any(|tool| ["edit", "write"].contains(&tool.as_str())));
}

#[test]
fn a_draft_needs_a_terminal_for_its_answers() {
    let sandbox = Sandbox::new();
    sandbox.glla("goals draft CSV export").exits(2).says("glla init");
    Terminal::run(&sandbox, "glla goals draft CSV < /dev/null").finish().exits(2).says("needs a terminal");
    assert_eq!(sandbox.turns("draft"), 0);
}

#[test]
fn a_plan_with_an_error_is_refused_before_the_drafter_is_paid() {
    let sandbox = Sandbox::with_goals(&["same", "same"]);
    Terminal::run(&sandbox, "glla goals draft more").finish().exits(2).says("plan.md:");
    assert_eq!(sandbox.turns("draft"), 0);
}

#[test]
fn cancel_and_ctrl_c_leave_the_plan_with_the_persons_save() {
    for (keys, code) in [("Up Enter", 1), ("C-c", 130)] {
        let sandbox = Sandbox::with_goals(&["old"]);
        script(&sandbox, &[ask(), propose(&drafted("one"))]);
        let terminal = start(&sandbox, "glla goals draft more");
        terminal.wait_for("  Cancel").wait_for("goal: Write old");
        let saved = goal("old") + "\r\nmy note";
        sandbox.plan(&saved);
        terminal.keys(keys).finish().exits(code).says("the draft is cancelled");
        assert_eq!(sandbox.read("plan.md"), saved);
        assert_eq!(sandbox.states(), ["draft"]);
    }
}

#[test]
fn ctrl_c_ends_a_drafter_at_work() {
    let sandbox = Sandbox::new();
    sandbox.on("draft", "echo $$ > $SANDBOX/pid; reached busy; await never");
    let terminal = Terminal::run(&sandbox, "glla goals draft more");
    sandbox.wait_for("busy");
    terminal.keys("C-c").finish().exits(130);
    wait_until("the drafter is gone", || {
        sandbox.sh("ps -o stat= -p $(cat $SANDBOX/pid) | grep -v Z || true").is_empty()
    });
    sandbox.assert_clean();
}

#[test]
fn a_refused_edit_is_kept_for_the_next_and_a_save_is_shown_before_ready() {
    let sandbox = Sandbox::with_goals(&["old"]);
    script(&sandbox, &[ask(), propose(&drafted("one"))]);
    let editor = r#"grep -q Mine "$2" && sed -i 's/<fill in: Mine>/Mine/' "$2" || sed -i 's/Write one/<fill in: Mine>/' "$2""#;
    pi::script(&sandbox.home.join("bin/my-editor"), editor);
    let terminal = start(&sandbox, "EDITOR=false VISUAL='my-editor --wait' glla goals draft more --no-start");
    choose(&terminal, 1, 2);
    terminal.wait_for("is not filled in");
    choose(&terminal, 2, 0);
    terminal.wait_for("goal: Mine");
    sandbox.edit("plan.md", "Write old", "Write older");
    choose(&terminal, 3, 0);
    terminal.wait_for("has changed since it was shown").wait_for("Write older");
    choose(&terminal, 4, 0);
    terminal.finish().ok();
    let titles: Vec<Value> =
        sandbox.status()["goals"].as_array().unwrap().iter().map(|goal| goal["title"].clone()).collect();
    assert_eq!(titles, ["Write older", "Mine"]);
    assert_eq!(sandbox.states(), ["ready", "ready"]);
}

#[test]
fn a_drafter_that_never_asks_is_given_up() {
    let sandbox = Sandbox::new();
    script(&sandbox, &vec![propose(&drafted("one")); 9]);
    Terminal::run(&sandbox, "glla goals draft more").finish().exits(1).says("nothing usable in 4 tries");
    assert!(sandbox.prompt("draft", 2).contains("Ask first"));
    assert_eq!(sandbox.turns("draft"), 4);
    sandbox.assert_clean();
}

#[test]
fn answers_outlive_a_drafter_that_fails() {
    let sandbox = Sandbox::new();
    sandbox.glla("init").ok();
    script(&sandbox, &[ask()]);
    start(&sandbox, "glla goals draft more").finish().exits(3).says("your answers are kept");
    script(&sandbox, &[ask(), ask(), propose(&drafted("one"))]);
    let terminal = Terminal::run(&sandbox, "glla goals draft more --no-start");
    choose(&terminal, 1, 0);
    terminal.finish().ok();
    assert!(sandbox.prompt("draft", 3).contains("one.txt"));
    assert_eq!(sandbox.states(), ["ready"]);
    assert_eq!(sandbox.glla("draft-step show").json()["open"], false);
}

#[test]
fn pasted_lines_are_one_answer_and_an_early_enter_confirms_nothing() {
    let sandbox = Sandbox::new();
    script(&sandbox, &[ask(), propose(&drafted("one"))]);
    sandbox.on("draft", "[ $TURN = 1 ] || { reached busy; await go; }; cat $SANDBOX/draft-$TURN");
    let terminal = Terminal::run(&sandbox, "glla goal fix the login bug");
    terminal.wait_for("Answer 1").text("it says:\r  no user\rat line 3\r");
    sandbox.wait_for("busy");
    terminal.line("early").wait_for("early");
    sandbox.release("go");
    choose(&terminal, 1, 4);
    terminal.finish().exits(1).says("> it says:\n>   no user\n> at line 3\n");
    sandbox.assert_clean();
}

#[test]
fn a_drafted_loop_shows_its_reading_before_ready() {
    let sandbox = Sandbox::new();
    let plan = "1. [ ] loop: Shrink\n    - measure: `wc -c < app.txt`\n    - direction: min\n";
    script(&sandbox, &[ask(), propose(plan)]);
    let terminal = start(&sandbox, "glla loop plan make it smaller --no-start");
    terminal.wait_for("reads 4 now");
    choose(&terminal, 1, 0);
    terminal.finish().ok().says("confirmed shrink");
    assert!(sandbox.prompt("draft", 1).contains("thorough"));
    assert_eq!(sandbox.status()["goals"][0]["kind"], "loop");
}

#[test]
fn loose_prose_becomes_items_with_no_terminal() {
    let sandbox = Sandbox::with_goals(&["old"]);
    script(&sandbox, &[ask(), propose("1. [ ] goal: Fix login\n2. [ ] goal: Add dark mode")]);
    sandbox.glla("list 'fix login, add dark mode' --no-start").ok().says("Add dark mode");
    assert_eq!(sandbox.states(), ["draft", "ready", "ready"]);
    assert!(sandbox.prompt("draft", 2).contains("no interview here"));
    assert!(!sandbox.read("plan.md").contains("Interview"));
}

#[test]
fn a_survey_queues_its_findings_or_says_that_it_has_none() {
    let sandbox = Sandbox::new();
    script(&sandbox, &[json!({"decision": "blocked", "reason": "all is well"}), propose(&goal("one"))]);
    sandbox.glla("list audit --no-start").exits(1).says("all is well");
    sandbox.assert_clean();
    sandbox.glla("list audit --no-start").ok();
    assert_eq!(sandbox.states(), ["ready"]);
    let prompt = sandbox.prompt("draft", 2);
    assert!(prompt.contains("surveyed") && !prompt.contains("rounds of questions"));
}
