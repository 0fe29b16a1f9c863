use serde_json::json;

use super::{assert_refused, column};
use crate::support::sandbox::Sandbox;
use crate::support::terminal::Terminal;

const CHECKLIST: &str = "# Work

Some prose.

- [x] Shipped
* [ ] Star box
  - a nested bullet
  Done when: `test -f star-box.txt`
1. [ ] Numbered box
- [~] Half way

```md
- [ ] A sample
```
";

/// Puts a `gh` on the path that notes its arguments and runs this script.
fn with_gh(sandbox: &Sandbox, script: &str) {
    sandbox.sh("mkdir -p ~/bin; touch ~/bin/gh; chmod +x ~/bin/gh");
    let program = format!("#!/bin/bash\necho \"$@\" > \"$SANDBOX/gh-arguments\"\n{script}\n");
    std::fs::write(sandbox.home.join("bin/gh"), program).unwrap();
}

#[test]
fn a_checklist_gives_its_open_items_once() {
    let sandbox = Sandbox::new();
    sandbox.write("TODO.md", CHECKLIST).commit("Notes");
    let import = sandbox.glla("list import TODO.md").ok();
    import
        .says("ticked: Shipped")
        .says("skipped line 13")
        .says("warning: line 10")
        .says("$ test -f star-box.txt");
    assert_eq!(sandbox.sign_offs(), ["star-box", "numbered-box", "half-way"]);
    assert_refused(&sandbox, "list import TODO.md", 0, "nothing to add (1 ticked, 3 already in the plan)");
    assert_eq!(sandbox.read("TODO.md"), CHECKLIST);
}

#[test]
fn a_person_who_pipes_a_plan_in_is_still_asked() {
    let sandbox = Sandbox::new();
    let terminal = Terminal::run(&sandbox, "echo '- [ ] Piped' | glla list import -");
    terminal.wait_for("Add 1 item, and start?").line("n");
    terminal.finish().exits(1).says("nothing was changed");
    assert!(!sandbox.repo.join("plan.md").exists() && sandbox.steps().is_empty());
}

#[test]
fn a_dry_run_reports_and_needs_no_repository() {
    let sandbox = Sandbox::new();
    sandbox.write("TODO.md", CHECKLIST);
    assert_refused(&sandbox, "list import --dry-run TODO.md", 0, "4 items: 3 open, 1 ticked");
    let report = sandbox.sh("cd ~; glla list import - --dry-run --json < $SANDBOX/project/TODO.md");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["schema"], 1);
    assert_eq!(report["items"][0], json!({"title": "Shipped", "done": true}));
    assert_eq!(report["items"][1], json!({"title": "Star box", "done": false}));
    assert_eq!(report["skipped"], json!([{"line": 13, "why": "a box inside a code fence"}]));
}

#[test]
fn an_import_that_finds_nothing_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.md", "# Only a heading\n").write("bad.json", "[{").write("latin.md", b"- caf\xe9\n");
    for (source, cause) in [
        ("empty.md", "found nothing to import in empty.md"),
        ("-", "found nothing to import in standard input"),
        (".", "found nothing to import in the folder"),
        ("bad.json", "not valid JSON"),
        ("latin.md", "not UTF-8"),
        ("missing.md", "cannot read missing.md"),
        ("plan.docx", "cannot import plan.docx: glla does not read .docx files"),
    ] {
        assert_refused(&sandbox, &format!("list import {source}"), 2, cause);
    }
}

#[test]
fn validation_commands_are_shown_and_become_confirmed_checks() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.glla("goals ready").ok();
    let plan = "## Validation Commands\n- `test -f app.txt`\n\n### Task 1: Build\n- [ ] a step\n";
    sandbox.write("feature/tasks.md", plan).commit("Plan");
    sandbox.glla("list import feature").ok().says("$ test -f app.txt");
    let id = &sandbox.sign_offs()[1];
    assert!(sandbox.evidence(id).contains("| `test -f app.txt` |"));
    sandbox.assert_clean();
}

#[test]
fn the_plan_itself_can_be_the_source() {
    let sandbox = Sandbox::new();
    sandbox.plan("# Mine\n\n- [ ] One\n- [ ] Two\n");
    sandbox.glla("list import plan.md").ok();
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
    assert!(sandbox.read("plan.md").starts_with("# Mine\n\n- [ ] One\n- [ ] Two\n"));
    assert_refused(&sandbox, "list import plan.md", 0, "nothing to add");
}

#[test]
fn github_gives_more_than_thirty_issues() {
    let sandbox = Sandbox::new();
    let issues = (1..=40).map(|number| {
        let body = "Why it matters.\r\n\r\n## Acceptance criteria\r\n- [ ] `make deploy` passes\r\n";
        json!({"number": number, "title": format!("Issue {number}"), "body": body, "url": format!("https://example.com/issues/{number}")})
    });
    std::fs::write(sandbox.dir.join("issues.json"), json!(issues.collect::<Vec<_>>()).to_string()).unwrap();
    with_gh(&sandbox, "cat \"$SANDBOX/issues.json\"");
    sandbox.glla("list import --github --label bug --no-start").ok().says("added 40 items");
    let arguments = "issue list --json number,title,body,url --limit 50001 --label=bug";
    assert_eq!(sandbox.sh("cat $SANDBOX/gh-arguments"), arguments);
    let goal = &sandbox.status()["goals"][0];
    assert_eq!((&goal["criteria"], &goal["verify"]), (&json!(["`make deploy` passes"]), &json!([])));
    let plan = sandbox.read("plan.md");
    assert!(plan.contains("source: https://example.com/issues/40") && plan.contains("> Why it matters."));
    sandbox.sh("sed -i.bak 's/Issue 7/Renamed/' $SANDBOX/issues.json");
    assert_refused(&sandbox, "list import --github", 0, "40 already in the plan");
    with_gh(&sandbox, "echo 'run gh auth login' >&2; exit 4");
    assert_refused(&sandbox, "list import --github", 3, "run gh auth login");
}

#[test]
fn a_glla_folder_brings_its_work_and_its_settings() {
    for is_confirmed in [false, true] {
        let sandbox = Sandbox::new();
        let state = json!({"type": "state", "value": {
            "goal": {"id": "1", "objective": "Live", "status": "active", "verificationContract": "- it works"},
            "list": [{"id": "2", "objective": "Queued"}],
        }});
        let settings =
            json!({"auditCap": "3", "tokenLimit": 9.0, "visionAssist": "often", "autoResume": true});
        sandbox
            .write(".pi-glla/active.jsonl", format!("{state}\n"))
            .write(".pi-glla/settings.json", settings.to_string());
        sandbox.write(".glla/config.yaml", "limits:\n  tokens: 5k\n").commit("Old tool");
        if is_confirmed {
            sandbox.glla("goal start Earlier").ok();
        }
        let import = sandbox.glla("list import .pi-glla").ok().says("limits.rounds: 3");
        import
            .says("`autoResume`")
            .says("`vision_assist`")
            .says("`limits.tokens`: .glla/config.yaml already sets it");
        assert!(sandbox.sign_offs().ends_with(&["live".to_owned(), "queued".to_owned()]));
        assert!(column(&sandbox, "state").iter().all(|state| state == "done"));
        assert_eq!(sandbox.read(".glla/config.yaml"), "limits:\n  tokens: 5k\n  rounds: 3\n");
        sandbox.assert_clean();
        assert_refused(&sandbox, "list import .pi-glla", 0, "nothing to add");
    }
}

#[test]
fn imported_settings_confirm_no_draft() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.glla("goals ready --no-start").ok();
    sandbox.plan(&format!("{}- [ ] goal: Draft\n", sandbox.read("plan.md")));
    sandbox.write(".pi-glla/settings.json", r#"{"auditCap": 3}"#);
    sandbox.glla("list import .pi-glla").ok().says("glla goals ready");
    assert_eq!(sandbox.states(), ["ready", "draft"]);
}

#[test]
fn dependencies_decide_the_order_of_the_work() {
    let sandbox = Sandbox::new();
    let tasks = "tasks:\n- {id: 1, title: Roof, status: todo, depends_on: [2]}\n- {id: 2, title: Walls, status: todo}\n";
    sandbox.write("tasks.yaml", tasks).commit("Tasks");
    sandbox.glla("list import tasks.yaml").ok().says("after: walls");
    assert_eq!(sandbox.sign_offs(), ["walls", "roof"]);
}

#[test]
fn a_document_is_one_goal_unless_the_drafter_is_to_divide_it() {
    let sandbox = Sandbox::new();
    sandbox.write("design.md", "# Cache\n## Goal\nKeep readings.\n## Scope\n- `a.js`\n- `b.js`\n");
    sandbox.write("TODO.md", CHECKLIST).commit("Notes");
    assert_refused(&sandbox, "list import TODO.md --divide", 2, "has a list of work already");

    let terminal = Terminal::run(&sandbox, "glla list import design.md --no-start");
    terminal.wait_for("Have the drafter divide it").line("n");
    terminal.wait_for("Add 1 item").line("y");
    terminal.finish().ok();
    assert_eq!(column(&sandbox, "title"), ["Cache"]);
    assert!(sandbox.read("plan.md").contains("> Keep readings.") && sandbox.steps().is_empty());

    sandbox.glla("list remove 1").ok();
    let items =
        "- [ ] goal: Store\n  - verify: `test -f store`\n- [ ] goal: Load\n  - verify: `test -f load`\n";
    sandbox.on("draft", &format!("cat <<'END'\n{}\nEND", json!({"decision": "propose", "plan": items})));
    sandbox.glla("list import design.md --divide --no-start").ok();
    assert_eq!(column(&sandbox, "title"), ["Store", "Load"]);
    assert!(sandbox.prompt("draft", 1).contains("Keep readings."));
}
