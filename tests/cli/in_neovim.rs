//! `glla lsp`, in a real Neovim. `tests/neovim/editor.lua` has the functions that the scripts call.

use std::fs;

use serde_json::{Value, json};

use crate::support::sandbox::{Ran, Sandbox, goal};

/// What the script has shown. No file of the project, and nothing of git's, may have changed.
#[track_caller]
fn edit(sandbox: &Sandbox, script: &str) -> Value {
    let files = || sandbox.sh("find . -type f -exec cksum {} + | sort");
    let (before, path) = (files(), sandbox.dir.join("script.lua"));
    fs::write(&path, script).unwrap();
    let mut neovim = sandbox.command("nvim");
    neovim.args(["--clean", "--headless", "-n", "-c", "lua dofile(vim.env.EDITOR_LUA)"]).env("SCRIPT", path);
    neovim.env("EDITOR_LUA", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/neovim/editor.lua"));
    let shown = Ran::of(&mut neovim).ok().json();
    assert_eq!(files(), before);
    shown
}

#[test]
fn problems_show_as_they_are_typed_in_any_script_and_a_quick_fix_mends_them() {
    let sandbox = Sandbox::empty("a b 日本");
    sandbox.plan("- [ ] goal: 😀 Écrire 日本語\r\n  - protect: gone.txt\r\n").commit("Plan");
    let shown = edit(
        &sandbox,
        r#"open("plan.md") show(diagnostics(1))
        after("日本語") type_text(" 😀!\n  - verfy: `echo 😀 é`") show(diagnostics(2)[2])
        show(quick_fix()) diagnostics(1) show(vim.fn.getline(2))
        show(ask("documentSymbol")[1].name)"#,
    );
    let checked = &sandbox.glla("goals check --json").ok().json()["problems"][0];
    let message = format!("{}; {}", checked["message"].as_str().unwrap(), checked["mend"].as_str().unwrap());
    let expected = json!([
        [["- [ ] goal: 😀 Écrire 日本語", message]],
        ["- verfy: `echo 😀 é`", "`verfy` is not a field, and is read as prose; write `verify`"],
        "Write `verify:`",
        "  - verify: `echo 😀 é`",
        "[ ] 😀 Écrire 日本語 😀!",
    ]);
    assert_eq!(shown, expected);
}

#[test]
fn fields_keys_ids_and_paths_are_completed() {
    let sandbox = Sandbox::new();
    sandbox.write("tests/données/a b.txt", "");
    sandbox.plan("---\nchecks: [make]\n---\n- [ ] goal: 読む\n- [ ] goal: Two\n  - done when:\n    - it holds\n## Log\n- a\n");
    let shown = edit(
        &sandbox,
        r#"open("plan.md")
        after("[make]") type_text("\npro") show(complete("protect"))
        after("protect: ") type_text("[tests/d") show(complete("tests/données/")) after("données/") type_text("]")
        after("Two") type_text("\n  - done w") show(complete("done when"))
        after("Two") type_text("\n  - after: 😀, ") show(complete("読む"))
        after("Two") type_text("\n  - may change: tests/données/") show(complete("tests/données/a b.txt"))
        after("読む") type_text("\n  - ") show(vim.tbl_map(function(item) return item.label end, ask("completion")))
        after("it holds") type_text("\n    - ") show(ask("completion"))
        after("Log") type_text("\n- ") show(ask("completion"))"#,
    );
    let lines = [
        "protect: ",
        "protect: [tests/données/",
        "  - done when: ",
        "  - after: 😀, 読む",
        "  - may change: `tests/données/a b.txt`",
    ];
    assert_eq!(shown.as_array().unwrap()[..5], lines);
    let is_offered = |name: &str| shown[5].as_array().unwrap().contains(&json!(name));
    assert!(is_offered("verify") && !is_offered("evidence") && !is_offered("measure"), "{shown}");
    assert_eq!([&shown[6], &shown[7]], [&Value::Null; 2]);
}

#[test]
fn a_hover_explains_a_field_or_a_tick_and_a_jump_follows_after_or_the_evidence() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.glla("goals ready").ok();
    sandbox.plan(&format!("{}  - after: one\n{}", goal("two"), sandbox.read("plan.md")));
    let shown = edit(
        &sandbox,
        r#"open("plan.md")
        local function hover(text) after(text) show(ask("hover").contents.value) end
        hover("- ver") hover("Write t") hover("after: o")
        show(go_to_definition())
        after("Write one") type_text(" better") hover("Write o")
        after("evidence: [") show(go_to_definition()[1])"#,
    );
    let text = |at: usize| shown[at].as_str().unwrap();
    assert!(text(0).starts_with("**verify**\n\nA command"), "{shown}");
    assert_eq!(text(1), "draft: Write two (two)");
    assert!(text(2).starts_with("done: Write one (one)\n"), "{shown}");
    assert!(text(2).contains("Rests on: 1 command went from failing to passing"), "{shown}");
    assert_eq!(shown[3], json!(["plan.md", "- [x] goal: Write one"]));
    assert!(text(4).starts_with("changed: Write one better") && !text(4).contains("Rests on"), "{shown}");
    assert_eq!(text(5), ".glla/evidence/one.md");
}

#[test]
fn markdown_that_is_no_plan_is_left_alone_until_it_has_a_goal() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.write("README.md", "---\ntitle: App\n---\n## Goals\n- [ ] be fast\n```\n- [ ] goal: a sample\n");
    sandbox.write("specs/plan.md", "## Goals\n- [ ] a\n- [ ] b\n- [ ] Goal: c\n").write("new.md", "# New\n");
    let shown = edit(
        &sandbox,
        r#"for _, path in ipairs({ "README.md", "specs/plan.md" }) do
          open(path) after("- [ ] ") show(ask("documentSymbol")) show(ask("hover"))
        end
        open("new.md") after("New") type_text("\n- [ ] goal: a\n  - aftr: b") diagnostics(1)
        show(was_published("README.md") or was_published("specs/plan.md"))"#,
    );
    assert_eq!(shown, json!([null, null, null, null, false]));
}

#[test]
fn a_request_that_makes_no_sense_is_answered_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    let document = json!({"uri": "untitled:1", "text": "- [ ] goal: é\n"});
    let far = json!({"textDocument": document, "position": {"line": 99, "character": 99}});
    let messages = [
        json!({"id": 1, "method": "initialize", "params": {}}),
        json!({"method": "initialized"}),
        json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}),
        json!({"id": 2, "method": "textDocument/completion", "params": far}),
        json!({"id": 3, "method": "textDocument/hover", "params": 7}),
        json!({"id": 4, "method": "textDocument/rename"}),
        json!({"id": 5, "method": "shutdown"}),
        json!({"method": "exit"}),
    ];
    let framed =
        messages.map(|message| format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len()));
    fs::write(sandbox.dir.join("input"), framed.concat()).unwrap();
    let output = sandbox.sh("glla lsp < $SANDBOX/input");
    for answer in [r#""id":2,"result":null"#, r#""id":3,"result":null"#, r#""id":4,"error":{"code":-32601"#] {
        assert!(output.contains(answer), "{output}");
    }
    assert!(sandbox.sh("echo junk | glla lsp 2>&1 || true").starts_with("error: cannot"));
}
