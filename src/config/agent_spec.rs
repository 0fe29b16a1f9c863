//! One way to play a role: a backend and what it needs to start.

use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentSpec {
    pub backend: Backend,
    pub model: Option<String>,
    pub thinking: Option<String>,
    /// The program and its arguments. On pi it stands in for `pi`. A command that was written as one string arrives
    /// here as `sh -c STRING`, in a form that passes further arguments on when the backend is pi.
    pub command: Vec<String>,
    pub preset: Option<Preset>,
    /// `None` leaves the role's own tools.
    pub tools: Option<Vec<String>>,
    pub extensions: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    #[default]
    Pi,
    Acp,
    Command,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl AgentSpec {
    /// What to call this agent: its model, else its preset, else its program, else `pi`.
    pub fn label(&self) -> String {
        let name = self.model.as_deref().or(self.preset.map(Preset::name)).or_else(|| self.program());
        name.unwrap_or("pi").to_owned()
    }

    /// The first word that is no shell, option or variable: `[sh, work.sh]` is `work.sh`.
    fn program(&self) -> Option<&str> {
        let words = self.command.iter().flat_map(|argument| argument.split_whitespace());
        let mut names = words
            .filter(|word| !word.starts_with('-') && !word.contains('='))
            .filter_map(|word| Path::new(word.trim_matches(['"', '\'', ';'])).file_name()?.to_str());
        let first = names.clone().next();
        names.find(|name| !["sh", "bash", "env", "exec"].contains(name)).or(first)
    }
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::Acp => "acp",
            Self::Command => "command",
        }
    }
}

impl Preset {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }
}
