//! `/glla`: the settings as a table. Each change is one `glla config set` or `unset`, which checks it.

use serde_json::{Value, json};

use super::execute;
use crate::cli::{Context, config, output, prompt};
use crate::config::Entry;
use crate::error::{ErrorKind, Result};
use crate::pi::line::{self, Message};
use crate::text;
use crate::view::style::{BAD, paint};

const OTHER: &str = "Type a value";
const UNSET: &str = "Unset";

/// Stays open until it is dismissed.
pub fn table(context: &Context, models: &[String]) -> Result<()> {
    let mut last = 0;
    loop {
        let entries = config::entries(context)?;
        let rows: Vec<_> = entries.iter().map(|entry| (entry.key.clone(), described(entry))).collect();
        let Some(row) = choose("glla settings", &rows, last) else { return Ok(()) };
        last = row;
        match change(context, &entries[row], models) {
            Err(error) if error.kind != ErrorKind::Interrupted => output::note(&paint(BAD, error)),
            _ => {}
        }
    }
}

fn described(entry: &Entry) -> String {
    let follows = entry.value.is_null() && matches!(field(entry), "model" | "thinking");
    let value = if follows { "follows pi".to_owned() } else { config::written(&entry.value) };
    format!("{} ({})", text::one_line(&value, 60), entry.source)
}

fn field(entry: &Entry) -> &str {
    entry.key.rsplit('.').next().unwrap_or_default()
}

fn change(context: &Context, entry: &Entry, models: &[String]) -> Result<()> {
    let key = entry.key.as_str();
    let value = if field(entry) == "fallbacks" {
        Some(json!(fallbacks(entry, models)?).to_string())
    } else {
        let offered = if field(entry) == "model" { models.to_vec() } else { usual_values(entry) };
        match pick(&format!("{key}: {}", described(entry)), &offered, &[OTHER, UNSET]).as_deref() {
            None => return Ok(()),
            Some(UNSET) => None,
            Some(OTHER) => Some(prompt::line(&format!("{key}, now {}", config::written(&entry.value)))?),
            Some(value) => Some(value.to_owned()),
        }
    };
    let is_in_project = entry.source == "project";
    let is_global = match value {
        None => !is_in_project,
        Some(_) if context.project().is_err() => true,
        Some(_) => {
            let places = ["For you, in every project".to_owned(), "For this project".to_owned()];
            prompt::select("Save it where?", &places, usize::from(is_in_project))? == 0
        }
    };
    let verb = ["config", if value.is_some() { "set" } else { "unset" }];
    let scope = is_global.then_some("--global");
    execute(&[&verb[..], scope.as_slice(), &["--", key], value.as_deref().as_slice()].concat())
}

/// Only to save typing.
fn usual_values(entry: &Entry) -> Vec<String> {
    let values = match field(entry) {
        _ if entry.value.is_boolean() => "true false",
        "thinking" => "off minimal low medium high xhigh max",
        "backend" => "pi acp command",
        "preset" => "claude codex gemini opencode",
        "mode" => "aggressive conservative",
        "on_blocked" => "stop next",
        "recheck" => "all end off",
        "review" => "on off auto",
        "notify" => "auto off",
        _ => "",
    };
    values.split_whitespace().map(str::to_owned).collect()
}

/// The models to try after the first, in order.
fn fallbacks(entry: &Entry, models: &[String]) -> Result<Vec<Value>> {
    let mut chain = match &entry.value {
        Value::Array(chain) => chain.clone(),
        only => vec![only.clone()],
    };
    loop {
        let names = chain.iter().map(|agent| text::one_line(&config::written(agent), 100));
        let rows = names.enumerate().map(|(place, name)| format!("{}. {name}", place + 1));
        let rows: Vec<String> = ["Add a model", "Save"].map(str::to_owned).into_iter().chain(rows).collect();
        match prompt::select(&format!("{}, tried in this order", entry.key), &rows, 0)? {
            0 => {
                let unused: Vec<String> =
                    models.iter().filter(|model| !chain.contains(&json!(model))).cloned().collect();
                match pick("Add which model?", &unused, &[OTHER]).as_deref() {
                    Some(OTHER) => {
                        chain.extend(prompt::line("The model, as PROVIDER/ID").ok().map(Value::from))
                    }
                    model => chain.extend(model.map(Value::from)),
                }
            }
            1 => return Ok(chain),
            row => match prompt::select(&rows[row], &["Remove".to_owned(), "Try it first".to_owned()], 0) {
                Ok(0) => drop(chain.remove(row - 2)),
                Ok(_) => chain[..=row - 2].rotate_right(1),
                Err(_) => {}
            },
        }
    }
}

fn pick(question: &str, values: &[String], actions: &[&str]) -> Option<String> {
    let labels = values.iter().map(String::as_str).chain(actions.iter().copied());
    let mut rows: Vec<_> = labels.map(|label| (text::one_line(label, 200), String::new())).collect();
    choose(question, &rows, 0).map(|row| rows.swap_remove(row).0)
}

fn choose(question: &str, rows: &[(String, String)], default: usize) -> Option<usize> {
    line::ask(&Message::Table { question, rows, default }).filter(|row| *row < rows.len())
}
