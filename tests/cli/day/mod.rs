//! A working day: runs beside a person's own work, bringing them home, and plans that end.

mod land;
mod own_work;
mod plans;
mod pull_requests;
mod runs;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::sandbox::Sandbox;

const BLOCKED: &str = r#"decide blocked '"reason":"needs a person"'"#;

/// Its home has a dot folder in its path, so worktrees and checkouts are in their XDG places.
fn quiet() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.settings("review: off");
    sandbox
}

/// The arguments for a one-line goal that the honest worker meets.
fn one_liner(id: &str) -> String {
    format!("goal '{id}. Done when: `test -f {id}.txt` passes'")
}

#[track_caller]
fn run_named(sandbox: &Sandbox, name: &str) -> Value {
    let runs = sandbox.status()["runs"].as_array().unwrap().clone();
    runs.iter().find(|run| run["name"] == name).unwrap_or_else(|| panic!("no {name} in {runs:?}")).clone()
}

#[track_caller]
fn path_of(sandbox: &Sandbox, name: &str) -> PathBuf {
    run_named(sandbox, name)["path"].as_str().unwrap().into()
}

/// All of the checkout that a command could disturb.
fn checkout(sandbox: &Sandbox) -> String {
    sandbox.sh("git rev-parse HEAD; git status --porcelain; git diff; git diff --cached; git ls-files -oz | xargs -0r cat")
}

#[track_caller]
fn assert_no_run_is_left(sandbox: &Sandbox) {
    assert_eq!(
        sandbox.sh(
            "git branch --list 'glla/*'; git worktree list | tail -n +2; ls ~/.local/share/glla/worktrees"
        ),
        ""
    );
    assert_eq!(sandbox.sh("ls .git/glla-runs"), "lock");
}
