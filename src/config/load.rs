//! Lays the project's settings over the user's and the defaults, remembering which file decided each key.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Backend;
use super::agents::Agent;
use super::keys::{KEYS, PROJECT_ONLY, USER_ONLY};
use super::names::{AGENT_FIELDS, AGENTS, require_known, spelling};
use super::setting::{Setting, tree};
use super::{PROJECT_FILE, Settings, Source};
use crate::error::Result;
use crate::plan::Terms;
use crate::yaml::Node;

/// One key with the value that is in force.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub key: String,
    pub value: Value,
    /// `default`, `user` or `project`.
    pub source: String,
}

impl Settings {
    /// A fault in either file is a usage error with the file and line, even if the other file overrides that key.
    pub fn load(user: Option<&Source>, project: Option<&Source>) -> Result<Self> {
        let documents = documents(user, project)?;
        let layers = Layers::read(&documents)?;
        if let Some(setting) = &layers.misplaced {
            return Err(setting
                .fault("it can be set only in the project's file")
                .hint(format!("move it to {PROJECT_FILE}")));
        }
        layers.settings()
    }
}

/// What the project's file gives every plan whose front matter leaves the key out.
pub fn plan_defaults(project: &Source) -> Result<Terms> {
    let Settings { setup, checks, share, keep, .. } = Layers::read(&documents(None, Some(project))?)?.plain;
    Ok(Terms { setup, checks, share, keep, ..Terms::default() })
}

/// Every key. A role's are given after inheritance, and a role that is `none` has just that one entry.
pub fn entries(user: Option<&Source>, project: Option<&Source>) -> Result<Vec<Entry>> {
    let documents = documents(user, project)?;
    let layers = Layers::read(&documents)?;
    let settings = layers.settings()?;
    let mut entries = Vec::new();
    for name in AGENTS {
        let agent = layers.agent(name)?;
        if agent.dropped.is_some() {
            entries.push(entry(format!("agents.{name}"), json!("none"), agent.dropped.as_ref()));
            continue;
        }
        let spec = json!(agent.spec);
        for field in AGENT_FIELDS {
            let setting = agent.fields.get(field);
            let value = match (field, setting) {
                ("command" | "fallbacks", Some(setting)) => as_written(setting.node),
                ("fallbacks", None) => json!([]),
                _ => spec[field].clone(),
            };
            entries.push(entry(format!("agents.{name}.{field}"), value, setting));
        }
    }
    entries.extend(
        KEYS.iter().map(|key| entry(key.name.into(), (key.show)(&settings), layers.deciding.get(key.name))),
    );
    Ok(entries)
}

/// The entry of a key, those of a group, or that of the dropped role that the key is under.
pub fn select(mut entries: Vec<Entry>, key: &str) -> Result<Vec<Entry>> {
    require_known(key)?;
    let key = spelling(key) + ".";
    entries.retain(|entry| {
        let other = format!("{}.", entry.key);
        other.starts_with(&key) || key.starts_with(&other)
    });
    Ok(entries)
}

/// Finds the faults that one file has whatever the other one says.
pub(super) fn check(source: &Source) -> Result<()> {
    let documents = documents(Some(source), None)?;
    let layers = Layers::read(&documents)?;
    let default = layers.agent("default")?;
    AGENTS.iter().try_for_each(|name| layers.agent(name)?.choices(&default).map(drop))
}

struct Document<'a> {
    source: &'a Source,
    origin: &'static str,
    root: Node,
}

/// The user's first.
fn documents<'a>(user: Option<&'a Source>, project: Option<&'a Source>) -> Result<Vec<Document<'a>>> {
    let present = [("user", user), ("project", project)]
        .into_iter()
        .filter_map(|(origin, source)| Some((origin, source?)));
    present.map(|(origin, source)| Ok(Document { source, origin, root: tree(source)? })).collect()
}

#[derive(Default)]
struct Layers<'a> {
    /// All but the agents.
    plain: Settings,
    deciding: BTreeMap<&'static str, Setting<'a>>,
    agents: Vec<Setting<'a>>,
    /// A key of the user's file that only the project's may have.
    misplaced: Option<Setting<'a>>,
}

impl<'a> Layers<'a> {
    fn read(documents: &'a [Document<'a>]) -> Result<Self> {
        let names = || KEYS.iter().map(|key| key.name);
        let top = Vec::from_iter(
            ["agents", "limits"].into_iter().chain(names().filter(|name| !name.contains('.'))),
        );
        let limits = Vec::from_iter(names().filter_map(|name| name.strip_prefix("limits.")));
        let mut layers = Self::default();
        for Document { source, origin, root } in documents {
            for setting in (Setting { source, origin, path: Vec::new(), node: root }).entries(&top)? {
                match &*setting.name() {
                    "agents" => layers.agents.extend(setting.entries(&AGENTS)?),
                    "limits" => setting.entries(&limits)?.iter().try_for_each(|limit| layers.take(limit))?,
                    _ => layers.take(&setting)?,
                }
            }
        }
        Ok(layers)
    }

    fn take(&mut self, setting: &Setting<'a>) -> Result<()> {
        let Some(key) = KEYS.iter().find(|key| key.name == setting.key()) else { return Ok(()) };
        if setting.origin == "project" && USER_ONLY.contains(&key.name) {
            let hint =
                format!("remove it here, and run `glla config set --global {} true` to turn it on", key.name);
            return Err(setting.fault("it can be set only in the user's file").hint(hint));
        }
        if PROJECT_ONLY.contains(&key.name) {
            if setting.origin == "user" {
                self.misplaced = Some(setting.clone());
            }
            Terms::check_key(key.name, setting.node, &setting.source.text)
                .map_err(|(message, mend)| setting.fault(message).hint(mend))?;
        }
        setting.read(|node| (key.read)(&mut self.plain, node))?;
        self.deciding.insert(key.name, setting.clone());
        Ok(())
    }

    /// `default` from both files, then the role's own keys from both.
    fn agent(&self, name: &str) -> Result<Agent<'a>> {
        if self.follows_auditor(name) {
            return Ok(self.agent("auditor")?.into_examiner());
        }
        let base = if name == "default" { Agent::default() } else { self.agent("default")? };
        self.agents
            .iter()
            .filter(|layer| layer.name() == name)
            .try_fold(base, |agent, layer| agent.with(layer))
    }

    fn follows_auditor(&self, name: &str) -> bool {
        name == "examiner"
            && self.agents.iter().all(|layer| layer.name() != name || matches!(layer.node, Node::Null))
    }

    fn settings(&self) -> Result<Settings> {
        let (mut settings, default) = (self.plain.clone(), self.agent("default")?);
        for role in &AGENTS[1..] {
            let mut chain = self.agent(role)?.chain(&default, &settings.forbidden_models)?;
            if self.follows_auditor(role) {
                chain.retain(|spec| spec.backend != Backend::Command);
            }
            if chain != settings.chain(role) {
                settings.chains.insert((*role).into(), chain);
            }
        }
        Ok(settings)
    }
}

fn entry(key: String, value: Value, deciding: Option<&Setting>) -> Entry {
    Entry { key, value, source: deciding.map_or("default", |setting| setting.origin).into() }
}

fn as_written(node: &Node) -> Value {
    match node {
        Node::Null => Value::Null,
        Node::Text(text) => json!(text),
        Node::List(items) => items.iter().map(as_written).collect(),
        Node::Map(entries) => entries.iter().map(|(key, value)| (key.clone(), as_written(value))).collect(),
    }
}
