//! `doctor`, and the way to another agent when pi is absent.

use std::fs;
use std::os::unix::fs::symlink;

use glla::config::Preset;
use serde_json::Value;

use crate::support::model::{Answer, Model};
use crate::support::sandbox::{GLLA, Ran, Sandbox};
use crate::support::{acp, pi};

/// Leaves on PATH only glla, these programs, and what the test puts in `~/bin`.
fn with_only(mut sandbox: Sandbox, programs: &[&str]) -> Sandbox {
    let bin = sandbox.home.join("bin");
    fs::create_dir_all(&bin).unwrap();
    symlink(GLLA, bin.join("glla")).unwrap();
    for program in programs {
        symlink(which::which(program).unwrap(), bin.join(program)).unwrap();
    }
    sandbox.env.push(("PATH".into(), bin.display().to_string()));
    sandbox
}

#[track_caller]
fn finding(ran: &Ran, subject: &str) -> Value {
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    findings.into_iter().find(|finding| finding["subject"] == subject).unwrap()
}

#[test]
fn it_names_each_agents_version_and_model_and_changes_nothing() {
    let (sandbox, model) = (Sandbox::with_goals(&["one"]), Model::answering([Answer::text("unasked")]));
    pi::install(&sandbox.home, &model);
    acp::install(Preset::Opencode, &sandbox.home, &model);
    sandbox.only_settings(
        "agents:\n  worker: { model: mock/m2 }\n  auditor: { preset: opencode }\n  supervisor: none",
    );
    let state = || sandbox.sh("git status --porcelain --ignored; git for-each-ref");
    let before = state();
    let ran = sandbox.glla("doctor --json").ok();
    assert_eq!(ran.json()["ok"], true);
    for (role, version, model) in [("worker", "1.11.0", "mock/m2"), ("auditor", "1.19.5", "mock/m1")] {
        let finding = finding(&ran, role);
        assert_eq!([&finding["level"], &finding["version"], &finding["model"]], ["ok", version, model]);
    }
    assert_eq!(finding(&ran, "identity")["message"], "Test <test@example.com>");
    assert!(finding(&ran, "supervisor")["message"].as_str().unwrap().starts_with("none"));
    assert_eq!(state(), before);
    assert!(model.requests().is_empty());
    assert_eq!(fs::read_dir(sandbox.home.join(".cache/glla")).unwrap().count(), 0);
}

#[test]
fn each_fault_comes_with_its_mend() {
    for (damage, subject, code, message, mend) in [
        ("rm -rf .git", "repository", 3, "not in a git repository", "git init"),
        ("git switch -q --detach", "repository", 3, "not on a branch", "git switch -c"),
        ("git config user.useConfigOnly true; rm ~/.gitconfig", "identity", 3, "no identity", "user.email"),
        ("printf -- '- [ ] goal: Again\\n  - id: one\\n' >> plan.md", "plan", 2, "plan.md:", "id"),
        ("echo plan.md > .git/info/exclude", "plan", 2, "ignored", ".gitignore"),
        ("echo 'recheks: all' >> ~/.config/glla/config.yaml", "settings", 2, "config.yaml:4", "recheck"),
        ("mkdir -p .glla/prompts; echo '{{ nope }}' > .glla/prompts/work.md", "settings", 2, "work.md", ""),
        ("touch ~/.cache", "review checkout", 3, "cannot write in", "XDG_CACHE_HOME"),
        (
            "printf -- '---\\nshare: [app.txt]\\n---\\n- [ ] goal: One\\n' > plan.md",
            "review checkout",
            2,
            "tracked",
            "ignores",
        ),
        ("rm ../agent.sh", "worker", 3, "agent.sh` was not found", "root"),
        (
            "echo 'agents: { auditor: { command: [nosuch] } }' > ~/.config/glla/config.yaml",
            "auditor",
            3,
            "nosuch",
            "install",
        ),
    ] {
        let sandbox = with_only(Sandbox::with_goals(&["one"]), &["git", "bash", "rm", "mkdir", "touch"]);
        sandbox.sh(damage);
        let found = finding(&sandbox.glla("doctor --json").exits(code), subject);
        let (said, advice) = (found["message"].as_str().unwrap(), found["mend"].as_str().unwrap());
        assert!(found["level"] == "fault" && said.contains(message) && advice.contains(mend), "{found}");
        sandbox.glla("doctor").exits(code).says(&format!("mend: {advice}"));
    }
    with_only(Sandbox::new(), &["bash"]).glla("doctor").exits(3).says("git is not installed");
}

#[test]
fn what_does_not_stop_a_run_is_a_warning() {
    let sandbox = Sandbox::new();
    sandbox
        .write("notes.txt", "")
        .settings("  worker: { fallbacks: [{ command: [nosuch] }] }\nlimits: { cost: 5 }");
    let ran = sandbox.glla("doctor").ok().says("not committed: notes.txt").says("there is no plan.md");
    ran.says("fallback 1: `nosuch` was not found").says("does not report all that it spends");
}

#[test]
fn it_tells_how_the_pi_extension_stands() {
    let sandbox = Sandbox::new();
    sandbox.glla("doctor").ok().says("not installed; `glla pi install`");
    sandbox.glla("pi install").ok();
    assert_eq!(finding(&sandbox.glla("doctor --json").ok(), "pi extension")["level"], "ok");
    fs::write(pi::agent_dir(&sandbox.home).join("extensions/glla/index.ts"), "").unwrap();
    sandbox.glla("doctor").ok().says("mend: run `glla pi install`");
}

#[test]
fn with_no_pi_one_command_selects_the_agent_that_is_there() {
    let sandbox = with_only(Sandbox::new(), &["git", "bash"]);
    sandbox.only_settings("");
    let ran = sandbox.glla("doctor").exits(3).says("pi is not installed");
    assert_eq!(ran.stdout.matches("npm install -g @earendil-works/pi").count(), 1, "{}", ran.stdout);

    pi::script(&sandbox.home.join("bin/codex"), "exit 1");
    let with_adapter = "`npm install -g @agentclientprotocol/codex-acp && glla config set --global agents.default.preset codex`";
    sandbox.glla("doctor").exits(3).says(with_adapter);

    let model = Model::answering([Answer::text("unasked")]);
    acp::install(Preset::Opencode, &sandbox.home, &model);
    let mend =
        finding(&sandbox.glla("doctor --json").exits(3), "worker")["mend"].as_str().unwrap().to_owned();
    sandbox.glla("init --plan first.md").ok().says(&mend);
    sandbox.sh(mend.split('`').nth(1).unwrap());
    sandbox.glla("doctor").ok().says("opencode 1.19.5, model mock/m1");
    assert_eq!(sandbox.glla("init --plan other.md").ok().stderr, "");
}
