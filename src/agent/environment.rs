//! How any agent is launched: its program, its folder and its variables.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Failure, Site, Turn};
use crate::process::{Child, Launch};

/// Left by an agent session that started glla. With them a child refuses to nest, or acts on that session.
const NESTING: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CODEX_SANDBOX",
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

/// Left by a git hook or alias. With them an agent's git would act on another repository than its folder's.
const REPOSITORY: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// Launches `command` in the worktree, as a probe does.
pub(super) fn launch(site: &Site, command: &[String]) -> Result<Launch, Failure> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Failure::cannot_start("the command is empty"))?;
    // Looked up on glla's own PATH: the checks' PATH begins in the code under review.
    let found = which::which_in(program, std::env::var_os("PATH"), &site.worktree).map_err(|_| {
        let exists = program.contains('/') && site.worktree.join(program).exists();
        let fault =
            if exists { "is not executable; run `chmod +x` on it" } else { "was not found; install it" };
        Failure::cannot_start(format!(
            "`{program}` {fault}, or choose another agent under `agents` in the settings"
        ))
    })?;
    // An interpreter exits with 1 or 2 when its script is missing, which would look like an outage.
    if let Some(script) = script_position(command).map(|position| &command[position])
        && !site.worktree.join(script).exists()
    {
        let mend = "a relative path is meant from the repository's root";
        return Err(Failure::cannot_start(format!("the script `{script}` was not found; {mend}")));
    }
    let mut launch = Launch::new(found, &site.worktree).args(arguments);
    launch.unset.extend(NESTING.iter().chain(REPOSITORY).map(OsString::from));
    launch.env.extend(site.env.iter().cloned());
    launch.env.push(("GLLA_WORKTREE".into(), site.worktree.clone().into()));
    Ok(launch)
}

/// Launches `command` in a turn's folder, with its variables.
pub(super) fn launch_for(
    site: &Site,
    turn: &Turn,
    command: &[String],
    model: &str,
) -> Result<Launch, Failure> {
    let mut launch = launch(site, command)?;
    if turn.cwd != site.worktree {
        anchor(&mut launch, site, command);
        launch.cwd.clone_from(&turn.cwd);
    }
    launch.unset.extend(turn.unset.iter().cloned());
    launch.env.extend(turn.env.iter().cloned());
    launch
        .env
        .extend(variables(site, turn, model).into_iter().map(|(name, value)| (name.into(), value.into())));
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

pub(super) fn variables(site: &Site, turn: &Turn, model: &str) -> BTreeMap<&'static str, String> {
    BTreeMap::from([
        ("GLLA_ROLE", turn.step.role().name().to_owned()),
        ("GLLA_STEP", turn.step.name().to_owned()),
        ("GLLA_GOAL", turn.goal.clone()),
        ("GLLA_MODEL", model.to_owned()),
        ("GLLA_PLAN", site.plan.to_string_lossy().into_owned()),
        ("GLLA_WORKTREE", site.worktree.to_string_lossy().into_owned()),
    ])
}

/// The position of the script that an interpreter is given, as in `[python3, -u, audit.py]`.
fn script_position<S: AsRef<str>>(words: &[S]) -> Option<usize> {
    const INTERPRETERS: [&str; 12] =
        ["sh", "bash", "dash", "zsh", "fish", "python", "node", "ruby", "perl", "php", "lua", "Rscript"];
    let name = Path::new(words.first()?.as_ref()).file_name()?.to_str()?;
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let operand = words.iter().skip(1).position(|word| !["-u", "-x", "--"].contains(&word.as_ref()))? + 1;
    (INTERPRETERS.contains(&name) && !words[operand].as_ref().starts_with('-')).then_some(operand)
}

/// Points the paths of an agent that runs elsewhere at the worktree, where its settings mean them.
fn anchor(launch: &mut Launch, site: &Site, command: &[String]) {
    let in_worktree = |word: &str| -> Option<PathBuf> {
        Some(site.worktree.join(word)).filter(|path| Path::new(word).is_relative() && path.is_file())
    };
    // A bare word may be a subcommand that a file happens to share its name with.
    let is_path = |words: &[&str], position: usize| {
        let word = words[position];
        word.contains('/') || (position > 0 && word.contains('.')) || script_position(words) == Some(position)
    };
    let words: Vec<&str> = command.iter().map(String::as_str).collect();
    if let ["sh" | "bash", "-c", line, ..] = words[..] {
        // In a shell line only the opening words are surely the program and its script; later ones may be output.
        let opening: Vec<&str> = line.split(' ').collect();
        let start =
            opening.iter().position(|word| !(word.is_empty() || word.contains('=') || *word == "exec"));
        let (before, opening) = opening.split_at(start.unwrap_or(0));
        let plain =
            opening.iter().take_while(|word| !word.contains(['<', '>', '|', '&', ';', '\'', '"'])).count();
        let anchored = opening.iter().enumerate().map(|(position, word)| {
            let path = in_worktree(word).filter(|_| position < plain && is_path(opening, position));
            let quoted = path.and_then(|path| Some(shlex::try_quote(path.to_str()?).ok()?.into_owned()));
            quoted.unwrap_or_else(|| (*word).to_owned())
        });
        launch.args[1] =
            before.iter().map(ToString::to_string).chain(anchored).collect::<Vec<_>>().join(" ").into();
        return;
    }
    for (position, word) in words.iter().enumerate().skip(1) {
        if let Some(path) = in_worktree(word).filter(|_| is_path(&words, position)) {
            launch.args[position - 1] = path.into();
        }
    }
}
