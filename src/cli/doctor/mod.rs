//! `glla doctor`: is all in place, and how to mend what is not. It changes nothing and asks no model.

mod agents;
mod finding;
mod project;

pub use agents::way_without_pi;
use serde_json::json;

use self::finding::{Finding, Level};
use super::{Context, output};
use crate::config::{self, Settings, Source};
use crate::error::{Error, Result};
use crate::event::SCHEMA;
use crate::text;

pub fn run(context: &Context) -> Result<()> {
    let mut findings: Vec<Finding> = Vec::new();
    // Agents take seconds to start, so each finding is shown as it is made.
    let mut report = |finding: Finding| {
        if !context.json {
            let is_repeated = findings.last().is_some_and(|last| last.mend == finding.mend);
            output::result(&finding.text(!is_repeated));
        }
        findings.push(finding);
    };
    project::tools().into_iter().for_each(&mut report);
    report(project::repository(context));
    if let Ok(found) = context.project() {
        report(Finding::of("identity", found.repo.identity(), "see `git config --list --show-origin`"));
        report(project::plan(context, found));
        report(project::checkout(context, found));
    }
    report(project::settings(context));
    if let Ok(settings) = settings(context) {
        agents::examine(context, &settings, &mut report)?;
    }
    report(agents::extension(context));

    let faults: Vec<&Finding> = findings.iter().filter(|finding| finding.level == Level::Fault).collect();
    if context.json {
        output::json(&json!({"schema": SCHEMA, "ok": faults.is_empty(), "findings": findings}));
    }
    let Some(kind) = faults.iter().filter_map(|fault| fault.kind).max_by_key(|kind| kind.exit_code()) else {
        return Ok(());
    };
    let subjects: Vec<&str> = faults.iter().map(|fault| fault.subject.as_str()).collect();
    Err(Error::new(kind, format!("{}: {}", text::count(faults.len(), "fault"), subjects.join(", "))))
}

/// Outside a repository there is only the user's file.
fn settings(context: &Context) -> Result<Settings> {
    match context.project() {
        Ok(project) => project.settings(),
        Err(_) => Settings::load(Source::read(&config::user_file()?)?.as_ref(), None),
    }
}
