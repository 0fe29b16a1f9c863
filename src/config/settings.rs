//! The settings as plain data, with their defaults.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AgentSpec, Backend};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub limits: Limits,
    /// The waits between tries. Never empty.
    pub retry: Vec<Duration>,
    pub mode: Mode,
    pub on_blocked: OnBlocked,
    pub recheck: Recheck,
    pub review: Review,
    /// The tokens past which a kept conversation is shortened between goals.
    pub retain: Option<u64>,
    pub notify: Notify,
    pub wedge_alert: Option<Duration>,
    pub forbidden_models: Vec<String>,
    pub vision_assist: bool,
    pub auto_confirm: bool,
    pub auto_resume: bool,
    pub state_dir: Option<PathBuf>,
    /// Whether work starts in a worktree of its own.
    pub worktree: bool,
    /// These four are the defaults of every plan's front matter.
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub share: Vec<String>,
    pub keep: Vec<String>,
    /// Each role's agents in the order they are tried. A role that is missing runs plain pi.
    pub chains: BTreeMap<String, Vec<AgentSpec>>,
}

/// `None` is no limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub rounds: Option<u32>,
    pub stalled_rounds: Option<u32>,
    pub turns: Option<u32>,
    pub failures: Option<u32>,
    pub check: Option<Duration>,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub time: Option<Duration>,
    /// For a whole run, where `cost` and `time` are for one goal.
    pub run_cost: Option<f64>,
    pub run_time: Option<Duration>,
    pub silence: Watchdog,
    pub tool: Watchdog,
}

/// A limit whose default depends on who is watched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Watchdog {
    #[default]
    Usual,
    Set(Option<Duration>),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Aggressive,
    Conservative,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnBlocked {
    #[default]
    Stop,
    Next,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recheck {
    Latest(usize),
    All,
    End,
    Off,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    #[default]
    On,
    Off,
    Auto,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notify {
    #[default]
    Desktop,
    Off,
    Command(String),
}

impl Settings {
    /// The first choice, its fallbacks, then `agents.default.model`, without forbidden models. Empty for `none`.
    pub fn chain(&self, role: &str) -> Vec<AgentSpec> {
        self.chains.get(role).cloned().unwrap_or_else(|| vec![AgentSpec::default()])
    }

    /// Whether the name contains an entry of `forbidden_models`, in any letter case.
    pub fn forbids(&self, model: &str) -> bool {
        forbids(&self.forbidden_models, model)
    }
}

/// The rule of [`Settings::forbids`], for those who hold only the list.
pub fn forbids(forbidden_models: &[String], model: &str) -> bool {
    let model = model.to_lowercase();
    forbidden_models.iter().any(|entry| model.contains(&entry.to_lowercase()))
}

impl Limits {
    /// Whether any of them depends on what agents report.
    pub fn counts_usage(&self) -> bool {
        self.tokens.is_some() || self.cost.is_some() || self.run_cost.is_some()
    }

    /// How long a turn may go with no output and no tool running.
    pub fn silence(&self, backend: Backend) -> Option<Duration> {
        self.silence.or(if backend == Backend::Command { 30 } else { 10 })
    }

    /// How long one tool call may go with no output.
    pub fn tool(&self, role: &str) -> Option<Duration> {
        self.tool.or(if role == "auditor" { 5 } else { 30 })
    }
}

impl Watchdog {
    fn or(self, usual_minutes: u64) -> Option<Duration> {
        match self {
            Self::Usual => Some(Duration::from_mins(usual_minutes)),
            Self::Set(limit) => limit,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            retry: [5, 15, 45, 180, 900, 1800, 3600, 7200, 14_400, 18_000].map(Duration::from_secs).to_vec(),
            mode: Mode::default(),
            on_blocked: OnBlocked::default(),
            recheck: Recheck::default(),
            review: Review::default(),
            retain: Some(12_000),
            notify: Notify::default(),
            wedge_alert: Some(Duration::from_mins(30)),
            forbidden_models: Vec::new(),
            vision_assist: true,
            auto_confirm: false,
            auto_resume: false,
            state_dir: None,
            worktree: false,
            setup: Vec::new(),
            checks: Vec::new(),
            share: Vec::new(),
            keep: Vec::new(),
            chains: BTreeMap::new(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            rounds: Some(8),
            stalled_rounds: Some(3),
            turns: Some(100),
            failures: None,
            check: Some(Duration::from_mins(30)),
            tokens: None,
            cost: None,
            time: None,
            run_cost: None,
            run_time: None,
            silence: Watchdog::Usual,
            tool: Watchdog::Usual,
        }
    }
}

impl Default for Recheck {
    fn default() -> Self {
        Self::Latest(25)
    }
}
