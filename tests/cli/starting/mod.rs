//! Every way to start work: a goal, a list, an import, a loop, a follow-up review.

mod goal;
mod import;
mod list;
mod loops;
mod review;

use crate::support::sandbox::{Ran, Sandbox};

/// One value of each goal in the plan.
fn column(sandbox: &Sandbox, key: &str) -> Vec<String> {
    let status = sandbox.status();
    status["goals"].as_array().unwrap().iter().map(|goal| goal[key].as_str().unwrap().to_owned()).collect()
}

/// Asserts that the command is refused for this cause, that no agent had a turn, and that nothing changed.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: &str, code: i32, cause: &str) -> Ran {
    let state = || (sandbox.sh("cat plan.md 2>&1 || true; git for-each-ref"), sandbox.steps());
    let before = state();
    let ran = sandbox.glla(command).exits(code).says(cause);
    assert_eq!(state(), before, "{command}");
    ran
}
