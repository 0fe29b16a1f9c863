//! Installing, and what pi says when the two halves do not fit.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{Project, assert_has};
use crate::support::pi;
use crate::support::sandbox::{GLLA, Ran, Sandbox};

fn folder(sandbox: &Sandbox) -> PathBuf {
    pi::agent_dir(&sandbox.home).join("extensions/glla")
}

fn stamp(project: &Project, version: &str, installer: &str) {
    let stamp = format!("export const VERSION = {version:?};\nexport const INSTALLER = {installer:?};\n");
    fs::write(folder(project).join("installed.ts"), stamp).unwrap();
}

fn commands(project: &Project) -> Vec<String> {
    let all = project.pi().request(json!({"type": "get_commands"}));
    let all = all["commands"].as_array().unwrap().iter();
    let ours =
        all.filter(|command| command["sourceInfo"]["path"].as_str().unwrap().contains("extensions/glla"));
    ours.map(|command| command["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn installing_adds_six_commands_and_uninstalling_removes_them() {
    let project = Project::new();
    fs::write(folder(&project).join("left-over.ts"), "").unwrap();
    project.glla("pi install").ok().says("/reload");
    assert!(!folder(&project).join("left-over.ts").exists());
    assert_eq!(commands(&project), ["goals", "goal", "list", "loop", "review", "glla"]);
    project.glla("pi uninstall").ok().says("removed");
    assert_eq!(fs::read_dir(folder(&project).parent().unwrap()).unwrap().count(), 0);
    assert!(commands(&project).is_empty());
    project.glla("pi uninstall").ok().says("not installed");
}

#[test]
fn another_extension_of_the_same_name_is_left_alone() {
    let sandbox = Sandbox::new();
    let theirs = sandbox.dir.join("agent/extensions/glla/index.ts");
    fs::create_dir_all(theirs.parent().unwrap()).unwrap();
    fs::write(&theirs, "theirs").unwrap();
    let pi = |verb| {
        Ran::of(
            sandbox.command(GLLA).args(["pi", verb]).env("PI_CODING_AGENT_DIR", sandbox.dir.join("agent")),
        )
    };
    pi("install").exits(3).says("holds another extension");
    pi("uninstall").ok();
    assert_eq!(fs::read_to_string(theirs).unwrap(), "theirs");
}

#[test]
fn another_version_says_how_to_mend_it_and_pi_goes_on() {
    let project = Project::new();
    stamp(&project, "0.0.1", GLLA);
    let mut pi = project.pi();
    assert_has(
        &pi.command("/glla status"),
        "extension is version 0.0.1. Run `glla pi install`, then /reload",
    );
    assert_eq!(pi.tool("bash", json!({"command": "echo fine"})).unwrap().trim(), "fine");
}

#[test]
fn a_missing_program_says_how_to_mend_it_and_pi_goes_on() {
    let mut project = Project::new();
    stamp(&project, env!("CARGO_PKG_VERSION"), "/nowhere/glla");
    project.plan("- [ ] goal: One\n");
    let path = &mut project.sandbox.env.iter_mut().find(|(name, _)| name == "PATH").unwrap().1;
    *path = path
        .split(':')
        .filter(|folder| !PathBuf::from(folder).join("glla").exists())
        .collect::<Vec<_>>()
        .join(":");
    let mut pi = project.pi();
    pi.notice("The glla program was not found");
    assert_has(&pi.command("/list"), "Install it again");
    pi.tool("write", json!({"path": "a.txt", "content": "a"})).unwrap();
}

#[test]
fn a_clash_is_named_and_the_command_does_not_reach_the_model() {
    let project = Project::new();
    let other = r#"export default function (pi) {
        pi.registerCommand("goals", { description: "theirs", handler: async () => {} });
        pi.registerTool({ name: "CompleteGoal", label: "", description: "", parameters: { type: "object" }, execute() {} });
    }"#;
    fs::write(folder(&project).with_file_name("pi-goals.ts"), other).unwrap();
    project.glla("pi install").ok().says("warning: pi also loads").says("pi-goals.ts");
    let mut pi = project.pi();
    assert_has(&pi.notice("glla clashes with"), "pi-goals.ts over /goals");
    assert_has(&pi.command("/goals CSV export"), "Remove the other extension");
    assert!(project.model.requests().is_empty());

    let settings =
        json!({"packages": ["npm:pi-goals-extra", {"source": "npm:pi-goal-list-loop-audit@0.35.29"}]});
    project.write(".pi/settings.json", settings.to_string());
    let warned = project.glla("pi install").ok().says("npm:pi-goal-list-loop-audit@0.35.29");
    assert!(!warned.stderr.contains("extra"));
}

#[test]
fn glla_is_not_started_in_a_folder_with_no_plan() {
    let project = Project::new();
    pi::script(&project.home.join("bin/glla"), &format!("touch \"$SANDBOX/started\"; exec '{GLLA}' \"$@\""));
    let mut pi = project.pi();
    pi.tool("bash", json!({"command": "echo a > a.txt"})).unwrap();
    pi.request(json!({"type": "compact"}));
    pi.chat("And now?");
    assert!(!project.dir.join("started").exists());
    assert_has(&pi.command("/glla version"), env!("CARGO_PKG_VERSION"));
    assert!(project.dir.join("started").exists());
}
