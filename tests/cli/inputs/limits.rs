//! Input past a limit is refused in words that name the limit.

use serde_json::json;

use crate::support::sandbox::{HONEST_WORK, Sandbox};

const MIB: usize = 1 << 20;

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn nested(levels: usize) -> String {
    numbered(levels, |level| format!("{}- [ ] level {level}\n", "  ".repeat(level)))
}

fn alias_bomb() -> String {
    let level = |level| format!("a{0}: &a{0} [{1}]\n", level + 1, format!("*a{level},").repeat(9));
    format!("a0: &a0 x\n{}", numbered(30, level))
}

fn deep_json() -> String {
    "[".repeat(100_000) + &"]".repeat(100_000)
}

/// With each text in the file, each command exits 2, names the limit, and confirms nothing.
fn refused(path: &str, commands: &[&str], cases: &[(String, &str)]) {
    for (text, limit) in cases {
        let sandbox = Sandbox::with_goals(&["one"]);
        sandbox.write(path, text);
        let plan = sandbox.read("plan.md");
        for command in commands {
            let ran = sandbox.glla(command).exits(2).says(limit);
            assert!(ran.stdout.len() + ran.stderr.len() < 5000, "the refusal repeats the input");
        }
        assert!(sandbox.read("plan.md") == plan && sandbox.steps().is_empty());
        assert_eq!(sandbox.git("for-each-ref refs/glla"), "");
    }
}

#[test]
fn a_plan() {
    let front_matter = |yaml: String| format!("---\n{yaml}\n---\n- [ ] goal: One\n");
    let cases = [
        ("x".repeat(16 * MIB + 1), "limit of 16 MiB"),
        (numbered(50_001, |number| format!("- [ ] goal: g{number}\n")), "limit of 50000 goals"),
        (format!("- [ ] goal: One\n{}", nested(65)), "limit of 64"),
        ("- ".repeat(100_000), "limit of 64"),
        ("*[".repeat(2_000_001), "limit of 4000000 Markdown marks"),
        (front_matter(alias_bomb()), "aliases expand past the limit"),
        (front_matter(format!("checks: {}", deep_json())), "limit of 64 levels"),
    ];
    refused("plan.md", &["goals check", "goals ready"], &cases);
}

#[test]
fn settings() {
    let cases = [
        (format!("#{}", "x".repeat(MIB)), "limit of 1 MiB"),
        (alias_bomb(), "aliases expand past the limit"),
        (format!("retry: {}", deep_json()), "limit of 64 levels"),
    ];
    refused(".glla/config.yaml", &["config", "goals ready"], &cases);
    refused("../home/.config/glla/config.yaml", &["config", "goals ready"], &cases);
}

#[test]
fn an_agent_definition() {
    let cases = [
        ("x".repeat(MIB + 1), "limit of 1 MiB"),
        (format!("---\n{}---\nWork.\n", alias_bomb()), "aliases expand past the limit"),
    ];
    refused(".glla/agents/worker.md", &["goals ready"], &cases);
}

#[test]
fn an_import() {
    let issue = json!([{"number": 7, "title": "Deep", "body": nested(65)}]);
    let cases = [
        ("x".repeat(16 * MIB + 1), "limit of 16 MiB"),
        (numbered(50_001, |number| format!("- [ ] i{number}\n")), "limit of 50000 items"),
        (json!(vec![json!({"title": "t"}); 50_001]).to_string(), "limit of 50000 items"),
        (format!(r#"[{{"title":"t","x":[{}0]}}]"#, "0,".repeat(1_000_000)), "limit of 1000000 JSON values"),
        (nested(65), "limit of 64"),
        (issue.to_string(), "limit of 64"),
        (format!(r#"{{"userStories":[{{"title":"t","notes":{}}}]}}"#, deep_json()), "limit of 128 levels"),
        (format!(r#"[{{"number":7,"title":"t","body":{}}}]"#, deep_json()), "limit of 128 levels"),
    ];
    refused("../source", &["list import ../source"], &cases);
}

#[test]
fn a_pi_glla_folder() {
    let state = format!(r#"{{"type":"state","value":{{"list":{}}}}}"#, deep_json());
    for (file, text) in
        [("active.jsonl", state), ("settings.json", deep_json()), ("goals/a.queue.json", deep_json())]
    {
        refused(
            &format!("../.pi-glla/{file}"),
            &["list import ../.pi-glla"],
            &[(text, "limit of 128 levels")],
        );
    }
}

#[test]
fn a_decision_past_a_limit_is_no_verdict() {
    let wide_json = json!(vec![0; 100_000]).to_string();
    for (evidence, limit) in [(deep_json(), "limit of 32 levels"), (wide_json, "limit of 100000 values")] {
        let sandbox = Sandbox::with_goals(&["one"]);
        sandbox.write("../reply", format!(r#"{{"decision":"approve","evidence":{evidence}}}"#));
        sandbox.on("audit", r#"cat "$SANDBOX/reply""#).glla("goals ready").exits(1).says(limit);
        assert_eq!(sandbox.states(), ["blocked"]);
    }
}

#[test]
fn a_reply_may_fill_its_limit_and_no_more() {
    let reply = |bytes: usize| format!("head -c {bytes} /dev/zero | tr '\\0' x; {HONEST_WORK}");
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.settings("limits: { failures: 1 }").on("work", &reply(32 * MIB));
    sandbox.glla("goals ready").exits(1).says("limit of 32 MiB");
    sandbox.on("work", &reply(32 * MIB - 100)).glla("goal resume").ok();
    assert_eq!(sandbox.sign_offs(), ["one"]);
}
