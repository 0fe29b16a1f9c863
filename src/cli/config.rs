//! `glla config`: every setting with its value and its source, and changing one.

use std::env;
use std::path::Path;

use serde_json::{Value, json};

use super::{Context, output};
use crate::api;
use crate::config::{self, Entry, PROJECT_FILE, Settings, Source};
use crate::error::{Error, Result};
use crate::event::SCHEMA;
use crate::text;
use crate::view::style::{FAINT, NOTABLE, paint};

/// A longer value pushes only its own source to the right.
const VALUE_COLUMN: usize = 24;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  glla config
  glla config get limits.rounds
  glla config set agents.worker.model acme/m1
  glla config set --global retry '[10s, 1m]'
  glla config unset limits.rounds")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Use your own settings file, and leave out the project's
    #[arg(long, global = true)]
    global: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Print one setting's value, or a group such as `limits`
    #[command(after_help = "Examples:\n  glla config get limits.rounds\n  glla config get limits")]
    Get { key: String },
    /// Set a key; a value in brackets or quotes is read as YAML
    #[command(after_help = "Examples:
  glla config set limits.cost 20
  glla config set --global agents.auditor.preset codex")]
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Take a key out, so that the next source decides
    #[command(after_help = "Examples:\n  glla config unset limits.cost")]
    Unset { key: String },
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let in_force = || if args.global { config::entries(user()?.as_ref(), None) } else { entries(context) };
    match &args.command {
        None => list(context, &in_force()?),
        Some(Command::Get { key }) => match &config::select(in_force()?, key)?[..] {
            [entry] if context.json => {
                let Entry { key, value, source } = entry;
                output::json(&json!({"schema": SCHEMA, "key": key, "value": value, "source": source}));
            }
            [entry] => output::result(&text::printable(&written(&entry.value))),
            group => list(context, group),
        },
        Some(Command::Set { key, value }) => {
            change(context, args.global, key, |text| config::set(text, key, value))?
        }
        Some(Command::Unset { key }) => change(context, args.global, key, |text| config::unset(text, key))?,
    }
    Ok(())
}

/// The settings as the files have them. Outside a repository there is only the user's.
pub fn entries(context: &Context) -> Result<Vec<Entry>> {
    config::entries(user()?.as_ref(), project(context)?.as_ref())
}

/// A value as it is written in the file.
pub fn written(value: &Value) -> String {
    let item = |value: &Value| match value {
        Value::String(text) if text.contains([',', '[', ']', '{', '}', '#', '"', '\'', ':']) => {
            value.to_string()
        }
        _ => written(value),
    };
    match value {
        Value::Null => "none".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(item).collect::<Vec<_>>().join(", ")),
        _ => value.to_string(),
    }
}

fn list(context: &Context, entries: &[Entry]) {
    if context.json {
        output::json(&json!({"schema": SCHEMA, "settings": entries}));
        return;
    }
    let width = entries.iter().map(|entry| entry.key.len()).max().unwrap_or_default();
    for Entry { key, value, source } in entries {
        let value = text::squeeze(&text::printable(&written(value)));
        let source = paint(if source == "default" { FAINT } else { NOTABLE }, source);
        output::result(&format!("{key:width$}  {value:VALUE_COLUMN$}  {source}"));
    }
}

fn change(context: &Context, global: bool, key: &str, edit: impl Fn(&str) -> Result<String>) -> Result<()> {
    let path = if global {
        // The user's file reaches every run, wherever the agent stands.
        if env::var_os("GLLA_ROLE").is_some() {
            return Err(Error::refused("an agent or a check of a run may not change your settings")
                .hint("say in your reply what you need"));
        }
        config::user_file()?
    } else {
        let no_project = |error: Error| error.hint("to change your own settings, add `--global`");
        context.project().map_err(no_project)?.root().join(PROJECT_FILE)
    };
    context.session().map_or(Ok(()), |session| session.refuse_agents())?;
    let load = |text: &str| {
        let ours = Source { name: path.display().to_string(), text: text.to_owned() };
        if global {
            Settings::load(Some(&ours), project(context)?.as_ref())
        } else {
            Settings::load(user()?.as_ref(), Some(&ours))
        }
    };
    let changed = config::rewrite(&path, |before| {
        let after = edit(before)?;
        match load(&after) {
            // A file with two faults can only be mended one at a time.
            Err(_) if after.len() < before.len() && load(before).is_err() => Ok(after),
            loaded => loaded.map(|_| after),
        }
    })?;
    context.say(&outcome(context, global, key, &path, changed));
    Ok(())
}

fn outcome(context: &Context, global: bool, key: &str, path: &Path, changed: bool) -> String {
    let file = if global { path.display().to_string() } else { PROJECT_FILE.to_owned() };
    let mut parts = vec![if changed { format!("saved {file}") } else { format!("{file} is unchanged") }];
    match entries(context).map(|entries| config::select(entries, key).unwrap_or_default()).as_deref() {
        Ok([entry]) => parts.push(format!("{} is {} ({})", entry.key, written(&entry.value), entry.source)),
        Ok(_) => {}
        Err(error) => parts.push(format!("a fault is left: {error}")),
    }
    if changed && !global {
        parts.push("a run uses it once `glla goals ready` has confirmed it".to_owned());
    } else if changed && context.project().is_ok_and(|project| api::live(project).is_some()) {
        parts.push("the running coordinator reads it at the next `glla goals ready`".to_owned());
    }
    parts.join("; ")
}

fn user() -> Result<Option<Source>> {
    Source::read(&config::user_file()?)
}

fn project(context: &Context) -> Result<Option<Source>> {
    context.project().map_or(Ok(None), |project| Source::read(&project.root().join(PROJECT_FILE)))
}
