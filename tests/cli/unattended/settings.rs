//! `glla config`.

use std::fs;

use serde_json::json;

use super::scene::Scene;
use crate::support::sandbox::{GLLA, HONEST_WORK, Ran, Sandbox};

#[test]
fn every_setting_shows_its_value_and_source() {
    let sandbox = Sandbox::new();
    sandbox.settings("limits: { rounds: 5, turns: 7 }").write(".glla/config.yaml", "limits: { rounds: 2 }");
    let all = sandbox.glla("config --json").ok().json();
    for (key, value, source) in
        [("limits.rounds", 2, "project"), ("limits.turns", 7, "user"), ("recheck", 25, "default")]
    {
        let entry = json!({"key": key, "value": value, "source": source});
        assert!(all["settings"].as_array().unwrap().contains(&entry), "{entry} in {all}");
    }
    assert_eq!(sandbox.glla("config get Limits.Rounds").ok().stdout, "2\n");
    assert_eq!(sandbox.glla("config get limits.rounds --global").ok().stdout, "5\n");
    assert_eq!(sandbox.glla("config get limits.turns --json").ok().json()["source"], "user");
    assert_eq!(sandbox.glla("config get limits").ok().stdout.lines().count(), 12);
    sandbox.glla("config").ok().says("[5s, 15s, 45s, 3m");
    sandbox.glla("config get round").exits(2).says("unknown key");
}

#[test]
fn a_change_is_checked_against_both_files_before_it_is_saved() {
    let sandbox = Sandbox::new();
    sandbox.settings("forbidden_models: [preview]");
    sandbox.glla("config set limits.rounds -1").exits(2).says("limits.rounds");
    sandbox.glla("config set limits.round 3").exits(2).says("did you mean `limits.rounds`");
    sandbox.glla("config set auto_confirm true").exits(2).says("--global");
    sandbox.glla("config set agents.worker.model acme/preview").exits(2).says("forbidden_models");
    assert!(!sandbox.repo.join(".glla").exists());
    sandbox.write(".glla/config.yaml", "# ours\nmode: conservative\n");
    sandbox.glla("config set limits.rounds 3").ok().says("is 3 (project)").says("glla goals ready");
    sandbox.glla("config set --global limits.rounds 4").ok().says("is 3 (project)");
    sandbox.glla("config unset limits.rounds").ok().says("is 4 (user)");
    assert_eq!(sandbox.read(".glla/config.yaml"), "# ours\nmode: conservative\n");
}

#[test]
fn a_broken_file_can_be_mended_key_by_key() {
    let sandbox = Sandbox::new();
    sandbox.write(".glla/config.yaml", "colour: red\nmode: wild\n");
    sandbox.glla("config").exits(2).says("config.yaml:1");
    sandbox.glla("config unset colour").ok().says("a fault is left");
    sandbox.glla("config set mode conservative").ok();
    sandbox.glla("config").ok();
}

#[test]
fn the_users_file_stays_a_link_and_needs_no_repository() {
    let sandbox = Sandbox::new();
    sandbox.sh("cd ~; mv .config/glla/config.yaml dotfile; chmod 640 dotfile; ln -s ~/dotfile .config/glla/config.yaml");
    let outside =
        |line: &str| Ran::of(sandbox.command(GLLA).current_dir(&sandbox.home).args(line.split(' ')));
    outside("config set review off").exits(3).says("--global");
    outside("config set --global review off").ok();
    assert_eq!(outside("config get review").ok().stdout, "off\n");
    assert!(fs::read_to_string(sandbox.home.join("dotfile")).unwrap().contains("review"));
    sandbox.sh("ls -l ~/dotfile | grep ^-rw-r-----");
}

#[test]
fn changes_at_the_same_moment_are_all_kept() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("for key in rounds turns failures tokens cost; do glla config set limits.$key 42 & done; wait");
    assert_eq!(sandbox.read(".glla/config.yaml").matches("42").count(), 5);
}

#[test]
fn an_agent_may_read_the_settings_but_not_write_them() {
    let scene = Scene::with_goals(&["one"]);
    let tries = r#"
        { glla config get limits.rounds; glla config set limits.rounds 99; echo $?
          (cd /; glla config set --global auto_confirm true); echo $?; } > "$SANDBOX/tries""#;
    scene.on("work", &format!("{tries}\n{HONEST_WORK}"));
    scene.glla("goals ready").ok();
    assert_eq!(scene.noted("tries"), "8\n1\n1\n");
    scene.assert_finished(&["one"]);
}
