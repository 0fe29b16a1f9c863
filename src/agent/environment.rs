//! How any agent is launched: its program, its folder and its variables.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::invocation::Invocation;
use super::{Failure, Turn, Workspace};
use crate::process::{Child, GIT_HOOK_VARIABLES, Launch};

/// Left by an agent session that started glla. With them a child refuses to nest, or acts on that session.
const NESTING: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CODEX_SANDBOX",
    "GLLA_PI",
    "GLLA_PI_MODEL",
    "GLLA_PI_THINKING",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_THREAD_ID",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
    "OPENCODE_PID",
    "PI_CODING_AGENT",
    "PI_MODEL",
    "PI_PROVIDER",
    "PI_REASONING_LEVEL",
    "PI_SESSION_FILE",
    "PI_SESSION_ID",
];

/// Launches `command` in the worktree, as a probe does.
pub(super) fn launch(workspace: &Workspace, command: &[String]) -> Result<Launch, Failure> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Failure::cannot_start("the command is empty"))?;
    // Looked up on glla's own PATH: the checks' PATH begins in the code under review.
    let found = which::which_in(program, std::env::var_os("PATH"), &workspace.worktree).map_err(|_| {
        let exists = program.contains('/') && workspace.worktree.join(program).exists();
        let fault =
            if exists { "is not executable; run `chmod +x` on it" } else { "was not found; install it" };
        Failure::cannot_start(format!(
            "`{program}` {fault}, or choose another agent under `agents` in the settings"
        ))
    })?;
    // An interpreter exits with 1 or 2 when its script is missing, which would look like an outage.
    if let Some(script) = Invocation::of(command).missing_script(&workspace.worktree) {
        let mend = "a relative path is meant from the repository's root";
        return Err(Failure::cannot_start(format!("the script `{script}` was not found; {mend}")));
    }
    let mut launch = Launch::new(found, &workspace.worktree).args(arguments);
    launch.unset.extend(NESTING.iter().chain(GIT_HOOK_VARIABLES).map(OsString::from));
    launch.env.extend(workspace.env.iter().cloned());
    launch.env.push(("GLLA_WORKTREE".into(), workspace.worktree.clone().into()));
    Ok(launch)
}

/// Launches `command` in a turn's folder, with its variables.
pub(super) fn launch_for(
    workspace: &Workspace,
    turn: &Turn,
    command: &[String],
    model: &str,
) -> Result<Launch, Failure> {
    let mut launch = launch(workspace, command)?;
    if turn.cwd != workspace.worktree {
        launch.args = Invocation::of(command).anchored_arguments(&workspace.worktree);
        launch.cwd.clone_from(&turn.cwd);
    }
    launch.unset.extend(turn.unset.iter().cloned());
    launch.env.extend(turn.env.iter().cloned());
    launch.env.extend(
        variables(workspace, turn, model).into_iter().map(|(name, value)| (name.into(), value.into())),
    );
    Ok(launch)
}

pub(super) fn spawn(launch: &Launch) -> Result<Child, Failure> {
    Child::spawn(launch).map_err(|cause| {
        let (program, folder) = (launch.program.display(), launch.cwd.display());
        Failure::cannot_start(format!(
            "cannot start {program} in {folder}: {cause}; if it is a script, check its `#!` line"
        ))
    })
}

pub(super) fn variables(workspace: &Workspace, turn: &Turn, model: &str) -> BTreeMap<&'static str, String> {
    BTreeMap::from([
        ("GLLA_ROLE", turn.step.role().name().to_owned()),
        ("GLLA_STEP", turn.step.name().to_owned()),
        ("GLLA_GOAL", turn.goal.to_string()),
        ("GLLA_MODEL", model.to_owned()),
        ("GLLA_PLAN", workspace.plan.to_string_lossy().into_owned()),
        ("GLLA_WORKTREE", workspace.worktree.to_string_lossy().into_owned()),
    ])
}
