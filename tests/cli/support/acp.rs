//! The pinned ACP agents, set up to talk to the scripted model, and a scripted agent for what they never do.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use glla::config::{AgentSpec, Backend, Preset};
use serde_json::{Value, json};

use super::bench::write;
use super::model::{Answer, Model};
use super::pi::{installed, node, quoted, script};

pub fn spec(preset: Preset) -> AgentSpec {
    AgentSpec { backend: Backend::Acp, preset: Some(preset), ..AgentSpec::default() }
}

/// Gives `home` this agent, logged in to `model`, and returns the folder to put on PATH.
pub fn install(preset: Preset, home: &Path, model: &Model) -> PathBuf {
    let url = model.url();
    let on_node = |file| format!("{} {}", quoted(&node()), quoted(&installed("acp-more", file)));
    let (name, variables, program) = match preset {
        Preset::Opencode => {
            let priced =
                json!({"cost": {"input": 10, "output": 50}, "limit": {"context": 200_000, "output": 8000}});
            let provider = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"},
                "models": {"m1": priced, "m2": priced},
            });
            let settings = json!({
                "model": "mock/m1", "enabled_providers": ["mock"], "provider": {"mock": provider},
                "permission": {"edit": "ask", "bash": "ask"},
            });
            write(home.join(".config/opencode/opencode.json"), &settings.to_string());
            let off = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
            let variables = off.map(|feature| format!("OPENCODE_DISABLE_{feature}=1")).join(" ");
            let system = if OS == "macos" { "darwin" } else { OS };
            let processor = if ARCH == "aarch64" { "arm64" } else { "x64" };
            let program = installed("acp", &format!("opencode-{system}-{processor}/bin/opencode"));
            ("opencode", variables, quoted(&program))
        }
        Preset::Claude => (
            "claude-agent-acp",
            format!(
                "ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"
            ),
            on_node(".bin/claude-agent-acp"),
        ),
        Preset::Codex => {
            let settings = format!(
                "model = 'm1'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n\
                 analytics.enabled = false\nfeatures.plugins = false\n\
                 [model_providers.mock]\nname = 'mock'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n\
                 env_key = 'MOCK_KEY'\nrequest_max_retries = 0\nstream_max_retries = 0\n"
            );
            write(home.join(".codex/config.toml"), &settings);
            ("codex-acp", "MOCK_KEY=dummy".to_owned(), on_node(".bin/codex-acp"))
        }
        Preset::Gemini => {
            let settings = json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": false},
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                "model": {"name": "gemini-2.5-pro"},
            });
            write(home.join(".gemini/settings.json"), &settings.to_string());
            ("gemini", format!("GEMINI_API_KEY=dummy GOOGLE_GEMINI_BASE_URL={url}"), on_node(".bin/gemini"))
        }
    };
    // Whatever else an agent wants from the network goes to the scripted server too, which refuses it.
    let proxy = format!("HTTP_PROXY={url} HTTPS_PROXY={url} NO_PROXY=127.0.0.1");
    script(&home.join("bin").join(name), &format!("{proxy} {variables} exec {program} \"$@\""));
    home.join("bin")
}

/// A call of this agent's shell tool.
pub fn shell_call(preset: Preset, command: &str) -> Answer {
    match preset {
        Preset::Opencode => Answer::tool("bash", json!({"command": command, "description": "Run it"})),
        Preset::Claude => Answer::tool("Bash", json!({"command": command})),
        Preset::Gemini => Answer::tool("run_shell_command", json!({"command": command})),
        // Its sandbox keeps `.git` read-only, so a model asks to leave it.
        Preset::Codex => Answer::tool(
            "exec_command",
            json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "To commit"}),
        ),
    }
}

/// `tests/acp/scripted.mjs`, which says what a script holds. It logs what it is sent to `home/received.jsonl`.
pub fn scripted(script: Value) -> AgentSpec {
    let agent = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/acp/scripted.mjs");
    let command = vec![node().display().to_string(), agent.display().to_string(), script.to_string()];
    AgentSpec { backend: Backend::Acp, command, ..AgentSpec::default() }
}
