//! `glla bug`: a failure report to read and then attach. Nothing is sent anywhere.

use std::collections::VecDeque;
use std::{env, fs};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::version::VERSION;
use super::{Context, config, output};
use crate::config::Entry;
use crate::error::Result;
use crate::event::SCHEMA;
use crate::project::Project;
use crate::secrets::Secrets;
use crate::store::{journal, private};
use crate::text;
use crate::view::style::indented;

const EVENTS: usize = 100;
const LOG_LINES: usize = 40;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla bug the run stopped overnight")]
pub struct Args {
    /// What went wrong
    text: Vec<String>,
}

/// Whatever cannot be read is reported as such: it may be the bug.
pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (project, survey) = (context.project()?, context.survey());
    let secrets = crate::project::secrets_of(project);
    let sections = [
        ("What happened", Ok(args.text.join(" "))),
        ("System", Ok(format!("glla {VERSION} on {} {}", env::consts::OS, env::consts::ARCH))),
        ("Status", survey.map(|survey| context.status(&survey).text())),
        ("Settings that are not defaults", config::entries(context).map(|entries| settings(&entries))),
        ("Latest events", Ok(events(project, &secrets))),
        ("End of the background run's log", Ok(background_log(project))),
    ];
    let now = Timestamp::now();
    let mut report = format!("# glla failure report, {}\n", now.strftime("%Y-%m-%d %H:%M:%S UTC"));
    for (heading, body) in sections {
        let body = secrets.mask(&text::printable(&body.unwrap_or_else(|error| format!("error: {error}"))));
        let body = if body.trim().is_empty() { "none" } else { &body };
        report += &format!("\n## {heading}\n\n{}\n", indented(body, "    "));
    }
    let name = format!("bugs/{}-{}.md", now.strftime("%Y%m%d-%H%M%S"), &text::sha256(&report)[..6]);
    let path = project.state_dir.join(name);
    private::prepare(&project.state_dir)?;
    private::write(&path, report.as_bytes())?;
    if context.json {
        output::json(&json!({"schema": SCHEMA, "path": path}));
    } else {
        output::result(&path.display().to_string());
        output::note(
            "nothing was sent; secrets of the environment are masked, but read it before you share it",
        );
    }
    Ok(())
}

/// A command may hold a token or a webhook's address, which no variable gives away.
fn settings(entries: &[Entry]) -> String {
    let line = |Entry { key, value, source }: &Entry| {
        let value = config::written(value);
        let holds_command = key.ends_with(".command")
            || (key.ends_with(".fallbacks") && value.to_lowercase().contains("command"))
            || (key == "notify" && !matches!(&*value, "auto" | "off"));
        format!("{key}: {} ({source})\n", if holds_command { "[masked]" } else { &value })
    };
    entries.iter().filter(|entry| entry.source != "default").map(line).collect()
}

fn events(project: &Project, secrets: &Secrets) -> String {
    let mut latest = VecDeque::new();
    for event in journal::read(&project.state_dir) {
        if latest.len() == EVENTS {
            latest.pop_front();
        }
        latest.push_back(event);
    }
    latest.iter().map(|event| format!("{}\n", masked(json!(event), secrets))).collect()
}

/// Before it is encoded, since JSON would escape a secret's quotes and so hide it from the mask.
fn masked(value: Value, secrets: &Secrets) -> Value {
    match value {
        Value::String(words) => text::head(&secrets.mask(&words), 2000).into(),
        Value::Array(items) => items.into_iter().map(|item| masked(item, secrets)).collect(),
        Value::Object(map) => map.into_iter().map(|(key, value)| (key, masked(value, secrets))).collect(),
        plain => plain,
    }
}

fn background_log(project: &Project) -> String {
    let bytes = fs::read(super::background::log_path(project)).unwrap_or_default();
    let log = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = log.lines().collect();
    lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
}
