//! Lays the `agents` settings over one another, giving each role its chain of agents.

use std::collections::BTreeMap;

use super::names::AGENT_FIELDS;
use super::setting::Setting;
use super::values::{self, Read, choice, is_off, optional, text};
use super::{AgentSpec, Backend, Preset, forbids};
use crate::error::Result;
use crate::text::one_line;
use crate::yaml::Node;

/// An agent as far as the layers so far describe it.
#[derive(Debug, Clone, Default)]
pub struct Agent<'a> {
    pub spec: AgentSpec,
    /// The setting that decided each field.
    pub fields: BTreeMap<String, Setting<'a>>,
    /// The `none` that dropped the role.
    pub dropped: Option<Setting<'a>>,
}

impl<'a> Agent<'a> {
    /// This agent with the keys of one entry of `agents` laid over it.
    pub fn with(&self, layer: &Setting<'a>) -> Result<Self> {
        match (layer.node, &*layer.name()) {
            (node, "supervisor" | "auditor" | "examiner") if is_off(node) => {
                Ok(Self { dropped: Some(layer.clone()), ..self.clone() })
            }
            (node, "reviewer") if is_off(node) => {
                Err(layer.fault("it cannot be none").hint("write `review: off`"))
            }
            (node, _) if is_off(node) => {
                Err(layer.fault("only the supervisor, the auditor and the examiner can be none"))
            }
            _ => self.with_fields(layer, &layer.entries(&AGENT_FIELDS)?),
        }
    }

    /// This auditor as the examiner. A `command` was written for the steps that its author knew, so it is none.
    pub fn into_examiner(mut self) -> Self {
        if self.spec.backend == Backend::Command {
            self.dropped = self.dropped.or_else(|| self.fields.get("backend").cloned());
        }
        // The auditor's tools do not write.
        self.spec.tools = None;
        self.fields.remove("tools");
        self
    }

    /// The first choice, then each fallback. One that names another kind of agent starts from `default`.
    pub fn choices(&self, default: &Self) -> Result<Vec<Self>> {
        let mut choices = vec![self.clone()];
        let Some(list) = self.fields.get("fallbacks") else { return Ok(choices) };
        for (position, node) in values::items(list.node).iter().enumerate() {
            let item =
                if matches!(list.node, Node::List(_)) { list.inner(position, node) } else { list.clone() };
            if matches!(node, Node::Map(_)) {
                let fields = item.entries(&AGENT_FIELDS[..AGENT_FIELDS.len() - 1])?;
                let similar = self.with_fields(&item, &fields)?;
                let is_similar = same_kind(&similar.spec, &self.spec);
                choices.push(if is_similar { similar } else { default.with_fields(&item, &fields)? });
            } else {
                let models = item.read(values::words)?.into_iter().take(MAX_FALLBACKS + 1);
                choices.extend(models.map(|model| self.with_model(model)));
            }
            if choices.len() > 1 + MAX_FALLBACKS {
                return Err(list.fault(format!("there are more than the limit of {MAX_FALLBACKS}")));
            }
        }
        Ok(choices)
    }

    /// What a run tries for this role, in order.
    pub fn chain(&self, default: &Self, forbidden_models: &[String]) -> Result<Vec<AgentSpec>> {
        if self.dropped.is_some() {
            return Ok(Vec::new());
        }
        let mut choices = self.choices(default)?;
        if same_kind(&self.spec, &default.spec) {
            choices.extend(default.spec.model.clone().map(|model| self.with_model(model)));
        }
        let mut chain = Vec::new();
        for choice in choices {
            let spec = choice.finish()?;
            if !spec.model.as_ref().is_some_and(|model| forbids(forbidden_models, model))
                && !chain.contains(&spec)
            {
                chain.push(spec);
            }
        }
        match (self.fields.get("model"), &self.spec.model) {
            (Some(setting), Some(model)) if chain.is_empty() => Err(setting
                .fault(format!("`{}` matches `forbidden_models`", one_line(model, 80)))
                .hint("choose another model, or add a fallback that is allowed")),
            _ => Ok(chain),
        }
    }

    fn with_model(&self, model: String) -> Self {
        Self { spec: AgentSpec { model: Some(model), ..self.spec.clone() }, ..self.clone() }
    }

    fn with_fields(&self, layer: &Setting<'a>, fields: &[Setting<'a>]) -> Result<Self> {
        let mut named = AgentSpec::default();
        fields.iter().try_for_each(|field| field.read(|node| read_field(&mut named, &field.name(), node)))?;
        let field = |name: &str| fields.iter().find(|field| field.name() == name);
        let is_open =
            self.spec.backend == Backend::Acp && self.spec.preset.is_none() && self.spec.command.is_empty();
        let backend = match (field("backend"), named.preset, &named.command[..]) {
            (Some(_), ..) => named.backend,
            (_, Some(_), _) => Backend::Acp,
            (_, _, [_, ..]) if !is_open => Backend::Command,
            _ => self.spec.backend,
        };
        named.backend = backend;

        // A model, a command or a fallback that was meant for one kind of agent means nothing to another.
        let names_agent = named.preset.is_some() || !named.command.is_empty();
        let inherits =
            backend == self.spec.backend && (is_open || !names_agent || same_kind(&named, &self.spec));
        let mut agent = if inherits { Self { dropped: None, ..self.clone() } } else { Self::default() };
        agent.spec.backend = backend;
        if names_agent || !inherits {
            agent.fields.insert("backend".into(), layer.clone());
        }
        for field in fields {
            field.read(|node| read_field(&mut agent.spec, &field.name(), node))?;
            agent.fields.insert(field.name(), field.clone());
        }
        match field("preset") {
            Some(preset) if backend != Backend::Acp => Err(preset.fault("a preset needs `backend: acp`")),
            _ => Ok(agent),
        }
    }

    /// Checks what only the finished agent shows, and puts its command in the form that its backend runs.
    fn finish(self) -> Result<AgentSpec> {
        let Self { mut spec, fields, .. } = self;
        let refuse =
            |name: &str, fault: &str| fields.get(name).map_or(Ok(()), |field| Err(field.fault(fault)));
        let has_program = spec.preset.is_some() || !spec.command.is_empty();
        match spec.backend {
            Backend::Acp if !has_program => refuse("backend", "acp needs a `preset` or a `command`")?,
            Backend::Command if !has_program => refuse("backend", "this backend needs a `command`")?,
            Backend::Pi => {}
            Backend::Acp | Backend::Command => {
                if spec.tools.is_some() {
                    refuse("tools", "only pi takes `tools`")?;
                }
                if !spec.extensions.is_empty() {
                    refuse("extensions", "only pi takes `extensions`")?;
                }
            }
        }
        if spec.backend == Backend::Pi {
            // pi would take a misspelt level for `off`.
            let levels =
                ["off", "minimal", "low", "medium", "high", "xhigh", "max"].map(|level| (level, level));
            let level = fields.get("thinking").map(|field| field.read(|node| choice(node, &levels)));
            spec.thinking = level.transpose()?.map(String::from);
            if let Some(Node::Text(line)) = fields.get("command").map(|field| field.node) {
                spec.command =
                    ["sh", "-c", &format!("{} \"$@\"", line.trim()), "sh"].map(String::from).into();
            }
        }
        Ok(spec)
    }
}

const MAX_FALLBACKS: usize = 10;

/// Whether a model's name means the same to both.
fn same_kind(one: &AgentSpec, other: &AgentSpec) -> bool {
    let by_command = one.backend == Backend::Acp && one.preset.is_none();
    (one.backend, one.preset) == (other.backend, other.preset)
        && (!by_command || one.command == other.command)
}

fn read_field(spec: &mut AgentSpec, name: &str, node: &Node) -> Read<()> {
    let backends = [Backend::Pi, Backend::Acp, Backend::Command].map(|backend| (backend.name(), backend));
    let presets = [Preset::Claude, Preset::Codex, Preset::Gemini, Preset::Opencode]
        .map(|preset| (preset.name(), preset));
    match name {
        "model" => spec.model = optional(node, text)?.map(String::from),
        "thinking" => spec.thinking = Some(text(node)?.to_lowercase()),
        "backend" => spec.backend = choice(node, &backends)?,
        "preset" => spec.preset = Some(choice(node, &presets)?),
        "command" => spec.command = command(node)?,
        "tools" => spec.tools = Some(values::words(node)?),
        "extensions" => spec.extensions = values::texts(node)?,
        _ => {}
    }
    Ok(())
}

fn command(node: &Node) -> Read<Vec<String>> {
    let Node::List(words) = node else {
        return Ok(vec!["sh".into(), "-c".into(), values::shell_line(node)?.into()]);
    };
    text(words.first().unwrap_or(&Node::Null))?;
    let word = |node: &Node| match node {
        Node::Text(word) => Ok(word.clone()),
        Node::Null | Node::List(_) | Node::Map(_) => {
            Err("put quotes around an argument that is `~` or `null`, or holds `: ` or brackets".to_owned())
        }
    };
    words.iter().map(word).collect()
}
