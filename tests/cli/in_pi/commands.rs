//! The slash commands that need no interview, the proposing tools, and the settings.

use std::fs;

use serde_json::json;

use super::rpc::is_dialog;
use super::{Project, assert_has, call};
use crate::support::sandbox::{Ran, goal, wait_until};

#[test]
fn a_goal_with_a_contract_starts_as_typed() {
    let project = Project::new();
    project.on("work", "echo \"it's\" > 'a b.txt'; commit; decide done");
    let mut pi = project.pi();
    pi.command(
        r#"/goal "Keep the user's "name" $(touch oops). Done when: `grep -q "it's" 'a b.txt'` passes""#,
    );
    let recap = pi.notice("done: Keep the user's \"name\" $(touch oops)");
    assert_has(&recap, "a b.txt");
    assert_eq!(project.status()["goals"][0]["verify"], json!([r#"grep -q "it's" 'a b.txt'"#]));
    assert!(!project.repo.join("oops").exists());
    assert!(pi.all(is_dialog).is_empty() && project.model.requests().is_empty());
}

#[test]
fn a_file_and_a_pasted_checklist_are_queued_after_one_dialog() {
    let project = Project::new();
    project.write("my todo.md", "- [ ] One\n- [x] Old\n- [ ] Two\n").commit("Add the list");
    let mut pi = project.pi();
    for typed in ["/list my todo.md", "/list @\"my todo.md\""] {
        pi.enter(typed).answer("", "no").notice("nothing was changed");
    }
    assert!(!project.repo.join("plan.md").exists());
    let dialog = pi.enter("/list \"my todo.md\"").dialog("");
    assert_has(dialog["message"].as_str().unwrap(), "Two");
    pi.reply(&dialog, "yes");
    project.wait_for_sign_offs(&["one", "two"]);
    pi.enter("/list - [ ] The user's \"third\"\n- [ ] Four").answer("", "yes").notice("done: Four");
    pi.enter("/list\n- [ ] Five\n- [ ] Six").answer("", "yes").notice("done: Six");
    assert_eq!(project.titles(), ["One", "Two", "The user's \"third\"", "Four", "Five", "Six"]);
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_loop_starts_as_typed() {
    let project = Project::new();
    project.write("the list.txt", "a\nb\nc\n").commit("Add the list");
    project.on("work", "tail -n +2 'the list.txt' > t; mv t 'the list.txt'; commit; decide done");
    let mut pi = project.pi();
    let typed = r#"/loop start "Cut the list's lines" measure="wc -l < 'the list.txt'" direction=min max=2"#;
    assert_has(&pi.command(typed), "the measure reads 3");
    pi.notice("done: Cut the list's lines");
    assert_eq!(project.read("the list.txt"), "c\n");
}

#[test]
fn review_help_and_mistakes_are_answered_in_pi() {
    let project = Project::new();
    project.plan(&goal("one")).glla("goals ready").ok();
    project.on("follow-up", r#"decide findings '"findings":[{"title":"Mend the edge","class":"bug"}]'"#);
    let mut pi = project.pi();
    pi.command("/review one");
    assert_eq!(project.titles(), ["Write one", "Mend the edge"]);
    assert_has(&pi.command("/goal statsu"), "did you mean `status`");
    assert_has(&pi.command("/loop start --help"), "measure=COMMAND");
    assert_has(&pi.command("/loop start x windw=3"), "window");
    assert_has(&pi.command("/glla watch"), "Mend the edge");
    assert_has(&pi.command("/list import -"), "paste the items after `/list`");
    assert_has(&pi.command("/list -"), "paste the items");
    assert_has(&pi.command(&format!("/goal {}", "a".repeat(200_000))), "128 KiB");
    assert_has(&pi.command("/glla stauts"), "unrecognized subcommand");
}

#[test]
fn with_no_person_the_command_is_the_consent_and_a_proposal_is_refused() {
    let project = Project::new();
    let print = |message: &str| Ran::of(project.command("pi").args(["-p", message])).ok();
    print(&call("ProposeGoal", json!({"text": "Sneak in"})));
    assert!(project.model.requests().last().unwrap().mentions("the person did not agree"));
    print("/list add One --no-start");
    assert_eq!(project.titles(), ["One"]);
    print("/glla").says("limits.rounds");
}

#[test]
fn a_bare_start_takes_the_one_clear_request() {
    let project = Project::new();
    let mut pi = project.pi();
    pi.chat("How does the export work?").chat("Please shrink the export to max=5 lines");
    pi.enter("/loop start --no-start").answer("no measure and no bound", "yes").notice("is confirmed");
    let plan = project.read("plan.md");
    assert_has(&plan, "loop: Please shrink the export to max=5 lines");
    assert!(!plan.contains("measure") && !plan.contains("max:"), "{plan}");
    pi.enter("/goal start --no-start").answer("Start this goal?", "yes").notice("is confirmed");
    assert_eq!(project.status()["goals"][0]["kind"], "goal");

    pi.chat("Add dark mode").enter("/goal start").settled();
    assert!(project.model.requests().last().unwrap().system.contains("plan mode"));
    assert_eq!(project.titles().len(), 2);
}

#[test]
fn a_bare_list_start_queues_the_request_or_works_the_queue() {
    let project = Project::new();
    let mut pi = project.pi();
    pi.chat("Fix the login").enter("/list start --no-start").answer("", "yes");
    pi.widget("1 queued · next: Fix the login");
    pi.command("/list start");
    project.wait_for_sign_offs(&["fix-the-login"]);
}

#[test]
fn the_agent_proposes_and_only_the_person_confirms() {
    let project = Project::new();
    let mut pi = project.pi();
    for command in ["glla goal start Sneak in --no-start", "glla pi line typed goal 'start Sneak in'"] {
        assert_has(&pi.tool("bash", json!({"command": command})).unwrap_err(), "may not do that");
    }
    let one = json!({"text": "One. Done when: `test -f one.txt` passes"});
    let dialog = pi.enter(&call("ProposeGoal", one.clone())).dialog("The agent proposes");
    assert_has(dialog["message"].as_str().unwrap(), "$ test -f one.txt");
    assert_has(&pi.reply(&dialog, "Esc").tool_result().unwrap_err(), "did not agree");
    assert!(!project.repo.join("plan.md").exists());

    let mut agree = |tool, arguments| {
        pi.enter(&call(tool, arguments)).answer("The agent proposes", "yes").tool_result().unwrap();
    };
    agree("ProposeGoal", one);
    agree("ProposeList", json!({"items": ["Two\nDone when: it is there", "Three"]}));
    project.wait_for_sign_offs(&["one", "two", "three"]);
    pi.enter(&call("ProposeLoop", json!({"text": "Polish", "settings": ["max=1"]})));
    pi.answer("The agent proposes", "yes").answer("Close it first?", "no").tool_result().unwrap();
    wait_until("the loop ends", || project.states() == ["done"; 4]);
}

#[test]
fn the_settings_table_sets_a_value_and_picks_fallbacks() {
    let project = Project::new();
    project.only_settings("# mine\n");
    let mut pi = project.pi();
    let table = pi.enter("/glla").dialog("glla settings");
    assert!(
        table["options"].as_array().unwrap().contains(&json!("agents.worker.model: follows pi (default)"))
    );
    pi.reply(&table, "limits.rounds").answer("limits.rounds", "Type").answer("limits.rounds", "many");
    pi.answer("Save it where?", "For you").notice("limits.rounds");
    pi.answer("glla settings", "limits.rounds: 8")
        .answer("limits.rounds", "Type")
        .answer("limits.rounds", "3");
    pi.answer("Save it where?", "For this project");

    pi.answer("glla settings", "agents.worker.fallbacks");
    pi.answer("in this order", "Add").answer("which model", "mock/m2");
    pi.answer("in this order", "Add").answer("which model", "mock/m3");
    pi.answer("in this order", "2. mock/m3").answer("mock/m3", "Try it first");
    pi.answer("in this order", "Save").answer("Save it where?", "For you");
    let table = pi.dialog("glla settings");
    assert_has(&project.read(".glla/config.yaml"), "rounds: 3");
    let fallbacks = project.glla("config get agents.worker.fallbacks --json").ok().json();
    assert_eq!((&fallbacks["value"], &fallbacks["source"]), (&json!(["mock/m3", "mock/m2"]), &json!("user")));
    assert_has(&fs::read_to_string(project.home.join(".config/glla/config.yaml")).unwrap(), "# mine");

    pi.reply(&table, "limits.rounds: 3 (project)").answer("limits.rounds", "Unset");
    pi.answer("glla settings", "limits.rounds: 8 (default)").answer("limits.rounds", "Esc");
    pi.answer("glla settings", "Esc");
}

#[test]
fn completion_offers_verbs_goals_keys_and_flags() {
    let project = Project::new();
    project.plan(&[goal("one"), goal("other")].concat());
    let offered = |line: &str| -> Vec<String> {
        let items = project.glla(&format!("pi complete -- {line}")).ok().json()["items"].clone();
        items.as_array().unwrap().iter().map(|item| item["value"].as_str().unwrap().to_owned()).collect()
    };
    assert_eq!(offered("goal sta"), ["start", "status"]);
    assert_eq!(offered("goals 'review o'"), ["review one", "review other"]);
    assert_eq!(offered("review 'one au'"), ["one auto"]);
    assert_eq!(offered("glla 'config set on_'"), ["config set on_blocked"]);
    assert_eq!(offered("loop 'start \"a b\" direction=mi'"), ["start \"a b\" direction=min"]);
    assert_eq!(offered("list 'add x --no'"), ["add x --no-start"]);
    for nothing_more in ["goal status", "goal 'fix the '", "loop 'start \"a '", "glla goal"] {
        assert_eq!(offered(nothing_more), [""; 0], "{nothing_more}");
    }
}
