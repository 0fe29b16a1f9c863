//! What is known of the four preset agents.

use crate::agent::Failure;
use crate::config::{AgentSpec, Preset};
use crate::event::Role;
use crate::process::Launch;

pub const PRESETS: [Preset; 4] = [Preset::Claude, Preset::Codex, Preset::Gemini, Preset::Opencode];

/// Waiting is glla's. An idle Claude must not compact, nor start a turn when a task or a timer of its own ends.
const CLAUDE_VARIABLES: [(&str, &str); 5] = [
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ("CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS", "999999999"),
    ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
    ("CLAUDE_CODE_DISABLE_CRON", "1"),
    ("CLAUDE_CODE_DISABLE_WORKFLOWS", "1"),
];

/// The command that starts it, and the npm package that has that command.
pub fn installation(preset: Preset) -> (&'static [&'static str], &'static str) {
    match preset {
        Preset::Claude => (&["claude-agent-acp"], "@agentclientprotocol/claude-agent-acp"),
        Preset::Codex => (&["codex-acp"], "@agentclientprotocol/codex-acp"),
        Preset::Gemini => (&["gemini", "--acp"], "@google/gemini-cli"),
        Preset::Opencode => (&["opencode", "acp"], "opencode-ai"),
    }
}

/// The spec's own command, else its preset's, made a launch by `prepare`.
pub(super) fn launch(
    spec: &AgentSpec,
    prepare: impl Fn(&[String]) -> Result<Launch, Failure>,
) -> Result<Launch, Failure> {
    let Some(preset) = spec.preset else { return prepare(&spec.command) };
    let (command, package) = installation(preset);
    let mut launch = if spec.command.is_empty() {
        prepare(&command.iter().map(ToString::to_string).collect::<Vec<_>>()).map_err(|_| {
            Failure::cannot_start(format!(
                "`{}` is not installed; run `npm install -g {package}`",
                command[0]
            ))
        })?
    } else {
        prepare(&spec.command)?
    };
    if preset == Preset::Claude {
        launch.env.extend(CLAUDE_VARIABLES.map(|(name, value)| (name.into(), value.into())));
    }
    Ok(launch)
}

/// The known agent that calls itself this, as in `gemini-cli`.
pub(super) fn named(name: &str) -> Option<Preset> {
    PRESETS.into_iter().find(|preset| name.to_lowercase().contains(preset.name()))
}

/// The mode in which the agent asks glla for permission, and not a model of its own.
pub(super) fn mode(spec: &AgentSpec, role: Role) -> Option<&'static str> {
    match (spec.preset?, role) {
        (Preset::Claude | Preset::Gemini, _) => Some("default"),
        (Preset::Codex, Role::Supervisor | Role::Drafter) => Some("read-only"),
        (Preset::Codex, _) => Some("workspace-write"),
        (Preset::Opencode, _) => None,
    }
}

pub(super) fn login(spec: &AgentSpec) -> &'static str {
    match spec.preset {
        Some(Preset::Claude) => "check the account, or run `claude` and use /login",
        Some(Preset::Codex) => "check the account, or run `codex login`",
        Some(Preset::Gemini) => "check the account, or run `gemini` and sign in",
        Some(Preset::Opencode) => "check the account, or run `opencode auth login`",
        None => "check the account, or log in with the agent's own program",
    }
}
