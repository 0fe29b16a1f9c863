//! Opens an agent's conversation: the handshake, a new or an earlier session, its mode and its model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, AuthenticateRequest, Implementation, InitializeRequest, LoadSessionRequest,
    NewSessionRequest, ResumeSessionRequest, SessionId, SetSessionModeRequest,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::connection::Connection;
use super::preset;
use crate::agent::backend::START_LIMIT;
use crate::agent::{Failure, FailureKind, sessions};
use crate::config::{AgentSpec, Preset};
use crate::event::{Role, Usage};
use crate::process::Launch;
use crate::{text, units};

/// Gemini goes on replaying a loaded session after its response, and marks no end.
const REPLAY_PAUSE: Duration = Duration::from_millis(300);

pub(super) struct Session {
    pub model: String,
    pub version: Option<String>,
    pub remembers: bool,
    /// Which of the known agents this is, whatever command started it.
    pub known: Option<Preset>,
    record: Record,
    /// Where the record is kept, if the role is retained and the agent can open a session again.
    file: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    id: String,
    cwd: String,
    /// The session's cost when it was last given.
    cost: f64,
    /// The same for its tokens.
    #[serde(default)]
    tokens: u64,
    /// The agent's own model and thinking level, while the settings name others. A session keeps the last choice.
    displaced: BTreeMap<String, String>,
}

/// A setting of the session, and what it can be.
struct Choice {
    /// `None` for the older `session/set_model`.
    option: Option<String>,
    current: String,
    values: Vec<String>,
}

pub(super) async fn open(
    launch: &Launch,
    role: Role,
    spec: &AgentSpec,
    file: Option<PathBuf>,
) -> Result<(Connection, Session), Failure> {
    let mut connection = Connection::start(launch, spec).await?;
    let failure = match timeout(START_LIMIT, set_up(&mut connection, launch, role, spec, file)).await {
        Ok(Ok(session)) => return Ok((connection, session)),
        Ok(Err(failure)) if matches!(failure.kind, FailureKind::Other | FailureKind::Refused) => {
            Failure::cannot_start(failure.message)
        }
        Ok(Err(failure)) => failure,
        Err(_) => Failure::cannot_start(format!(
            "{} did not answer within {}; check that the command starts an ACP agent{}",
            connection.name,
            units::span(START_LIMIT),
            connection.child.diagnostics()
        )),
    };
    connection.close().await;
    Err(failure)
}

impl Session {
    pub fn id(&self) -> SessionId {
        SessionId::new(self.record.id.as_str())
    }

    pub fn can_reopen(&self) -> bool {
        self.file.is_some()
    }

    /// Records the session for the next process.
    pub fn keep(&mut self) -> crate::error::Result<()> {
        self.remembers = true;
        self.file.as_ref().map_or(Ok(()), |file| sessions::save(file, &json!(self.record).to_string()))
    }

    /// The protocol's `totalTokens` is a sum over the session, but the known agents give each turn's own.
    pub fn tokens_of_turn(&mut self, total: u64) -> u64 {
        if self.known.is_some() {
            return total;
        }
        let before = std::mem::replace(&mut self.record.tokens, total);
        let _ = self.keep();
        if total < before { total } else { total - before }
    }

    /// What was spent since the agent last gave the session's cost.
    pub fn spent(&mut self, total: Option<f64>) -> Usage {
        let Some(total) = total.filter(|total| *total > 0.0) else { return Usage::default() };
        let before = std::mem::replace(&mut self.record.cost, total);
        // If this fails, so does the next prompt's, which says so.
        let _ = self.keep();
        // A total that fell has been counted afresh.
        let cost = if total < before { total } else { total - before };
        Usage { cost: Some(cost).filter(|cost| *cost > 0.0), ..Usage::default() }
    }
}

async fn set_up(
    connection: &mut Connection,
    launch: &Launch,
    role: Role,
    spec: &AgentSpec,
    file: Option<PathBuf>,
) -> Result<Session, Failure> {
    let greeting = initialize(connection).await?;
    let capabilities = AgentCapabilities::deserialize(&greeting["agentCapabilities"]).unwrap_or_default();
    let version = greeting["agentInfo"]["version"].as_str().map(str::to_owned);
    let known = spec.preset.or_else(|| preset::named(greeting["agentInfo"]["name"].as_str()?));
    let can_reopen = capabilities.load_session || capabilities.session_capabilities.resume.is_some();
    let file = if can_reopen { file } else { None };
    let mut opened = reopen_or_begin(connection, &capabilities, &launch.cwd, file.as_deref()).await;
    // Codex uses a key in its environment only when it is told to.
    if known == Some(Preset::Codex)
        && opened.as_ref().is_err_and(|failure| failure.kind == FailureKind::Login)
        && connection.ask(AuthenticateRequest::new("api-key")).await.is_ok()
    {
        opened = reopen_or_begin(connection, &capabilities, &launch.cwd, file.as_deref()).await;
    }
    let (mut record, mut state, remembers) = opened?;
    if let Some(mode) = preset::mode(spec, role)
        && list(&state["modes"]["availableModes"]).any(|offered| offered["id"] == mode)
    {
        connection.ask(SetSessionModeRequest::new(record.id.clone(), mode)).await?;
    }
    let mut model = connection.name.clone();
    if let Some(chosen) =
        choose(connection, &mut record, &mut state, "model", spec.model.as_deref(), role).await?
    {
        model = if chosen == "default" { model } else { chosen };
    }
    choose(connection, &mut record, &mut state, "thought_level", spec.thinking.as_deref(), role).await?;
    Ok(Session { model, version, remembers, known, record, file })
}

/// Gives the session's record, the agent's response, and whether the session is an earlier one.
async fn reopen_or_begin(
    connection: &mut Connection,
    capabilities: &AgentCapabilities,
    folder: &Path,
    file: Option<&Path>,
) -> Result<(Record, Value, bool), Failure> {
    let cwd = folder.to_string_lossy().into_owned();
    let earlier = file.and_then(|file| serde_json::from_slice::<Record>(&std::fs::read(file).ok()?).ok());
    if let Some(record) = earlier.filter(|record| record.cwd == cwd) {
        match reopen(connection, capabilities, &record).await {
            Ok(state) => return Ok((record, state, true)),
            Err(failure) if matches!(failure.kind, FailureKind::Login | FailureKind::Quota) => {
                return Err(failure);
            }
            Err(failure) if failure.kind == FailureKind::Refused && failure.message.contains("model") => {
                return Err(failure);
            }
            // It is forgotten at once, in case it is what the agent died of.
            Err(_) => drop(file.map(std::fs::remove_file)),
        }
    }
    let state = connection.ask(NewSessionRequest::new(folder)).await?;
    let id = state["sessionId"].as_str().ok_or_else(|| Failure::other("the agent gave no session id"))?;
    Ok((Record { id: id.to_owned(), cwd, ..Record::default() }, state, false))
}

async fn initialize(connection: &mut Connection) -> Result<Value, Failure> {
    let client = Implementation::new("glla", env!("CARGO_PKG_VERSION"));
    let response = connection.ask(InitializeRequest::new(ProtocolVersion::V1).client_info(client)).await;
    // The protocol's crate refuses another version itself, as a bad request.
    response.map_err(|failure| {
        let Some((_, rest)) = failure.message.split_once("unsupported ACP protocol version ") else { return failure };
        Failure::cannot_start(format!(
            "{} speaks version {} of the Agent Client Protocol, and glla speaks version 1; install a release of it \
             that does too",
            connection.name,
            rest.split([';', ' ']).next().unwrap_or_default()
        ))
    })
}

async fn reopen(
    connection: &mut Connection,
    capabilities: &AgentCapabilities,
    record: &Record,
) -> Result<Value, Failure> {
    if capabilities.session_capabilities.resume.is_some() {
        return connection.ask(ResumeSessionRequest::new(record.id.clone(), &record.cwd)).await;
    }
    // Listening keeps the replay from being taken for work between turns.
    let mut replay = connection.listen();
    let state = connection.ask(LoadSessionRequest::new(record.id.clone(), &record.cwd)).await?;
    while let Ok(Some(_)) = timeout(REPLAY_PAUSE, replay.recv()).await {}
    Ok(state)
}

/// Sets the option of this category, and returns its value if that is known.
async fn choose(
    connection: &mut Connection,
    record: &mut Record,
    state: &mut Value,
    category: &str,
    wanted: Option<&str>,
    role: Role,
) -> Result<Option<String>, Failure> {
    // An agent that offers no choice still has the model in `GLLA_MODEL`.
    let Some(choice) = Choice::of(state, category) else { return Ok(wanted.map(str::to_owned)) };
    let own = record.displaced.remove(category).unwrap_or_else(|| choice.current.clone());
    let value = wanted.unwrap_or(&own).to_owned();
    if wanted.is_some() {
        record.displaced.insert(category.to_owned(), own);
    }
    if value == choice.current {
        return Ok(Some(value));
    }
    // The agent is the judge, since some take names that they do not list.
    let (method, params) = match &choice.option {
        Some(option) => {
            ("session/set_config_option", json!({"sessionId": record.id, "configId": option, "value": value}))
        }
        None => ("session/set_model", json!({"sessionId": record.id, "modelId": value})),
    };
    match connection.ask(UntypedMessage { method: method.to_owned(), params }).await {
        // Another model may have other thinking levels.
        Ok(response) if response["configOptions"].is_array() => *state = response,
        Ok(_) => {}
        Err(_) if wanted.is_none() => return Ok(Some(choice.current)),
        Err(failure) => {
            let key = if category == "model" { "model" } else { "thinking" };
            let offered = text::some_of(&choice.values);
            let message =
                format!("set `agents.{role}.{key}` to one of {offered}, in place of {value} ({failure})");
            return Err(Failure::cannot_start(message));
        }
    }
    Ok(Some(value))
}

impl Choice {
    fn of(state: &Value, category: &str) -> Option<Self> {
        let string = |value: &Value| value.as_str().map(str::to_owned);
        if let Some(option) = list(&state["configOptions"]).find(|option| option["category"] == category) {
            let entries = list(&option["options"]).flat_map(|entry| list(&entry["options"]).chain([entry]));
            let values = entries.filter_map(|entry| string(&entry["value"])).collect();
            return Some(Self {
                option: string(&option["id"]),
                current: string(&option["currentValue"])?,
                values,
            });
        }
        if category != "model" {
            return None;
        }
        let models = &state["models"];
        let values = list(&models["availableModels"]).filter_map(|model| string(&model["modelId"])).collect();
        Some(Self { option: None, current: string(&models["currentModelId"])?, values })
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
