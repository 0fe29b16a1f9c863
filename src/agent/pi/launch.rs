//! Starts pi for a role: its version, flags, model and session.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use regex::Regex;
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::rpc::Rpc;
use super::{Pi, write_guard};
use crate::agent::backend::{Profile, START_LIMIT};
use crate::agent::sessions::{Sessions, save};
use crate::agent::{Failure, GUARD_FILES, Turn, Workspace, environment};
use crate::config::AgentSpec;
use crate::error::Context;
use crate::event::Role;
use crate::folder::make_private;
use crate::process::{self, Launch};
use crate::{text, units};

/// The first that passes on a provider's `Retry-After`.
const OLDEST: [u32; 3] = [1, 6, 1];
const UPDATE: &str = "run `npm install -g @earendil-works/pi-coding-agent`, on Node 22 or later";
const REVIEW_TOOLS: [&str; 5] = ["read", "grep", "find", "ls", "bash"];
const WRITING_TOOLS: [&str; 2] = ["edit", "write"];
const ISOLATION: [&str; 6] = [
    "--no-extensions",
    "--no-skills",
    "--no-prompt-templates",
    "--no-context-files",
    "--no-themes",
    "--no-approve",
];

/// What was learnt from earlier starts, and need not be asked again.
#[derive(Default)]
pub struct Launcher {
    /// The pi commands whose version was found good, with that version.
    versions: RefCell<HashMap<Vec<String>, String>>,
    /// What the person's own pi makes of an isolated role's settings.
    choices: RefCell<Vec<(AgentSpec, State)>>,
}

/// What a pi that came up says of itself.
#[derive(Clone)]
struct State {
    model: String,
    /// Where the model's requests go.
    address: String,
    thinking: String,
    messages: u64,
}

pub(in crate::agent) async fn probe(
    workspace: &Workspace,
    role: Role,
    spec: &AgentSpec,
    launcher: &Launcher,
) -> Result<Profile, Failure> {
    let version = launcher.check_version(workspace, spec).await?;
    let launch = environment::launch(workspace, &command(spec))?.env("GLLA_ROLE", role.name());
    let (rpc, state) = launcher.start_afresh(launch, workspace, role, spec).await?;
    rpc.close().await;
    Ok(Profile { version: Some(version), model: Some(state.model) })
}

pub(in crate::agent) async fn start(
    workspace: &Workspace,
    turn: &Turn,
    launcher: &Launcher,
) -> Result<Pi, Failure> {
    let (role, spec) = (turn.step.role(), &turn.spec);
    launcher.check_version(workspace, spec).await?;
    let guard_file = workspace.state_dir.join(format!("pi/{role}.json"));
    let model = spec.model.as_deref().unwrap_or_default();
    write_guard(&guard_file, workspace, turn, model)?;
    let launch = environment::launch_for(workspace, turn, &command(spec), model)?;
    let launch = with_role(launch, workspace, turn)?.env("GLLA_GUARD", &guard_file);
    let (mut rpc, state) = match Sessions::of(workspace, role) {
        Some(sessions) => resume(with_flags(launch, workspace, spec), role, spec, &sessions).await?,
        None => launcher.start_afresh(launch, workspace, role, spec).await?,
    };
    rpc.rest();
    Ok(Pi {
        rpc,
        workspace: workspace.clone(),
        guard_file,
        model: state.model,
        remembers: state.messages > 0,
    })
}

impl Launcher {
    /// Starts pi with no session file, and without the user's extensions if the role is isolated.
    async fn start_afresh(
        &self,
        launch: Launch,
        workspace: &Workspace,
        role: Role,
        spec: &AgentSpec,
    ) -> Result<(Rpc, State), Failure> {
        let launch = launch.arg("--no-session");
        if role.is_retained() {
            return start_checked(with_flags(launch, workspace, spec), role, spec).await;
        }
        // Without the extension that offers a model, pi takes another provider's and says nothing.
        let mut exact = spec.clone();
        let chosen = self.persons_choice(workspace, role, spec).await;
        match &chosen {
            Ok(chosen) => {
                exact.model = Some(chosen.model.clone());
                exact.thinking = Some(chosen.thinking.clone());
                if chosen.model.starts_with("llama.cpp/") {
                    exact.extensions.push("builtin:llama.cpp".to_owned());
                }
            }
            // A broken extension does not matter to a role whose settings name the provider.
            Err(_) if spec.model.as_ref().is_some_and(|model| model.contains('/')) => {}
            Err(failure) => return Err(failure.clone()),
        }
        let launch = with_flags(launch.args(ISOLATION), workspace, &exact);
        let (rpc, state) = start_checked(launch, role, &exact).await?;
        let is_moved = chosen.is_ok_and(|chosen| chosen.address != state.address);
        let wanted = exact.model.unwrap_or_default();
        if state.model == wanted && !is_moved {
            return Ok((rpc, state));
        }
        rpc.close().await;
        Err(Failure::cannot_start(format!(
            "your pi uses {wanted}, but without your extensions it would send the code to {} at another address; list \
             the extension that provides it under `agents.{role}.extensions`, or set `agents.{role}.model`",
            state.model
        )))
    }

    async fn persons_choice(
        &self,
        workspace: &Workspace,
        role: Role,
        spec: &AgentSpec,
    ) -> Result<State, Failure> {
        if let Some((_, state)) = self.choices.borrow().iter().find(|(known, _)| known == spec) {
            return Ok(state.clone());
        }
        let launch = environment::launch(workspace, &command(spec))?.env("GLLA_ROLE", role.name());
        let launch = with_flags(launch.args(["--no-session", "--no-mcp"]), workspace, spec);
        let (rpc, state) = start_checked(launch, role, spec).await?;
        rpc.close().await;
        self.choices.borrow_mut().push((spec.clone(), state.clone()));
        Ok(state)
    }

    async fn check_version(&self, workspace: &Workspace, spec: &AgentSpec) -> Result<String, Failure> {
        if let Some(version) = self.versions.borrow().get(&spec.command) {
            return Ok(version.clone());
        }
        let launch =
            environment::launch(workspace, &command(spec)).map_err(|failure| match spec.command[..] {
                [] => Failure::cannot_start(format!(
                    "pi is not installed; {UPDATE}, or choose another agent (`glla doctor`)"
                )),
                _ => failure,
            })?;
        let finished =
            process::run(&launch.arg("--version"), Some(START_LIMIT), &CancellationToken::new(), &mut |_| {})
                .await?;
        let version = Regex::new(r"(?m)^v?([0-9]+)\.([0-9]+)\.([0-9]+)").expect("the pattern is valid");
        // Old versions print it on stderr.
        let (true, Some(found)) = (finished.exit.success(), version.captures(&finished.output)) else {
            let output = text::tail(finished.output.trim(), 1000);
            return Err(Failure::cannot_start(format!(
                "`pi --version` gave no version ({}); {UPDATE}\n{output}",
                finished.exit
            )));
        };
        if [1, 2, 3].map(|part| found[part].parse().unwrap_or(u32::MAX)) < OLDEST {
            let oldest = OLDEST.map(|part| part.to_string()).join(".");
            return Err(Failure::cannot_start(format!(
                "pi {} is too old: glla needs {oldest} or later; {UPDATE}",
                &found[0]
            )));
        }
        self.versions.borrow_mut().insert(spec.command.clone(), found[0].to_owned());
        Ok(found[0].to_owned())
    }
}

fn command(spec: &AgentSpec) -> Vec<String> {
    if spec.command.is_empty() { vec!["pi".to_owned()] } else { spec.command.clone() }
}

/// The flags that decide which models pi knows and which it takes.
fn with_flags(mut launch: Launch, workspace: &Workspace, spec: &AgentSpec) -> Launch {
    launch = launch.args(["--mode", "rpc"]);
    for (flag, value) in [("--model", &spec.model), ("--thinking", &spec.thinking)] {
        if let Some(value) = value {
            launch = launch.args([flag, value]);
        }
    }
    for extension in &spec.extensions {
        // What is no path in the worktree is pi's to resolve: `builtin:NAME`, `npm:NAME`, `~/FILE`.
        let path = workspace.worktree.join(extension);
        launch = launch.arg("-e").arg(if path.exists() { path } else { extension.into() });
    }
    launch
}

/// The role's instructions, tools and guard.
fn with_role(mut launch: Launch, workspace: &Workspace, turn: &Turn) -> Result<Launch, Failure> {
    let role = turn.step.role();
    let definition = turn.prompts.definition(role);
    let folder = workspace.state_dir.join("pi");
    let idle = ("idle.ts", include_str!("idle.ts"));
    for (name, source) in GUARD_FILES.into_iter().chain([idle]) {
        save(&folder.join(name), source)?;
    }
    for (name, _) in [GUARD_FILES[0], idle] {
        launch = launch.arg("-e").arg(folder.join(name));
    }
    let instructions = folder.join(format!("{role}.md"));
    save(&instructions, &definition.instructions)?;
    let mut tools = turn.spec.tools.clone().or(definition.tools);
    if role.is_retained() {
        // The flag turns off pi's own search for the user's addition.
        for addition in users_addition().into_iter().chain([instructions]) {
            launch = launch.arg("--append-system-prompt").arg(addition);
        }
    } else {
        launch = launch.arg("--system-prompt").arg(instructions).args(["--append-system-prompt", ""]);
        let wanted = |name: &&str| tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool == name));
        let writing: &[&str] = if role == Role::Examiner { &WRITING_TOOLS } else { &[] };
        tools = Some(REVIEW_TOOLS.iter().chain(writing).copied().filter(wanted).map(str::to_owned).collect());
    }
    let Some(tools) = tools else { return Ok(launch) };
    // `--tools` alone would leave a role that must not write with whatever an MCP server offers.
    if role != Role::Worker && !tools.iter().any(|tool| tool.starts_with("mcp__")) {
        launch = launch.arg("--no-mcp");
    }
    Ok(if tools.is_empty() { launch.arg("--no-tools") } else { launch.args(["--tools", &tools.join(",")]) })
}

fn users_addition() -> Option<PathBuf> {
    let folder = std::env::var_os("PI_CODING_AGENT_DIR").map(PathBuf::from);
    let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".pi/agent")))?;
    Some(folder.join("APPEND_SYSTEM.md")).filter(|path| path.is_file())
}

/// Starts pi on the role's session file, or on a new one if that cannot be resumed.
async fn resume(
    launch: Launch,
    role: Role,
    spec: &AgentSpec,
    sessions: &Sessions,
) -> Result<(Rpc, State), Failure> {
    let file = sessions.pi();
    let folder = file.parent().unwrap_or(&file);
    make_private(folder).cannot(format!("create {}", folder.display()))?;
    let on_file = launch.clone().arg("--session").arg(&file);
    if sessions.pi_resumes() {
        // A session brings back its last model and thinking level, which may be a fallback's. So ask a pi with no
        // session what the settings mean. If that one comes up, a failure of the next is the file's fault.
        let (rpc, meant) = start_checked(launch.arg("--no-session"), role, spec).await?;
        rpc.close().await;
        let exact = on_file.clone().args(["--model", &meant.model, "--thinking", &meant.thinking]);
        if let Ok(resumed) = start_checked(exact, role, spec).await {
            return Ok(resumed);
        }
        sessions.set_aside_pi();
    }
    start_checked(on_file, role, spec).await
}

/// Waits until pi answers, and checks that it has a model that it can use.
async fn start_checked(launch: Launch, role: Role, spec: &AgentSpec) -> Result<(Rpc, State), Failure> {
    let mut rpc = Rpc::start(&launch)?;
    let answers =
        async { Ok::<_, Failure>((rpc.ask("get_state").await?, rpc.ask("get_available_models").await?)) };
    let mut fault = match timeout(START_LIMIT, answers).await {
        Ok(Ok((state, available))) => {
            let available: Vec<String> =
                available["models"].as_array().into_iter().flatten().map(name).collect();
            let model = name(&state["model"]);
            if available.contains(&model) {
                let thinking = state["thinkingLevel"].as_str().unwrap_or("off").to_owned();
                let address = state["model"]["baseUrl"].as_str().unwrap_or_default().to_owned();
                let messages = state["messageCount"].as_u64().unwrap_or(0);
                return Ok((rpc, State { model, address, thinking, messages }));
            }
            match &spec.model {
                Some(wanted) if !available.is_empty() => format!(
                    "pi does not know the model {wanted}, or has no login for it; set `agents.{role}.model` to one \
                     that `pi --list-models` shows: {}",
                    text::some_of(&available)
                ),
                _ => format!(
                    "pi has no model; run `pi` and use /login, or set a provider's API key{}",
                    rpc.child.diagnostics()
                ),
            }
        }
        Ok(Err(failure)) => failure.message,
        Err(_) => format!("pi did not answer within {}{}", units::span(START_LIMIT), rpc.child.diagnostics()),
    };
    rpc.close().await;
    if !role.is_retained() && fault.to_lowercase().contains("model") {
        fault += &format!(
            "\nThe {role} loads none of your pi extensions. If its model comes from one, list that under \
             `agents.{role}.extensions`."
        );
    }
    Err(Failure::cannot_start(fault))
}

fn name(model: &Value) -> String {
    ["provider", "id"].map(|key| model[key].as_str().unwrap_or_default()).join("/")
}
