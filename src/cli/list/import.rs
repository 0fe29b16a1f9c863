//! `glla list import`, and the one question that covers a batch of items.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::source;
use crate::api::Survey;
use crate::api::{Answer, Request};
use crate::cli::run::Start;
use crate::cli::{Context, adding, draft, output, prompt};
use crate::config::{self, PROJECT_FILE, Source};
use crate::error::{Error, Result};
use crate::event::SCHEMA;
use crate::import::{Import, Skipped};
use crate::plan::{self, NewGoal, Plan};
use crate::project::State;
use crate::text;
use crate::view::style::{self, FAINT, NOTABLE, STRONG, paint};

const EXAMPLES: &str = "Examples:
  glla list import TODO.md
  glla list import specs/002-sync/tasks.md --dry-run
  glla list import docs/design.md --divide
  glla list import --github --label bug
  glla list import .pi-glla --no-start";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, a `.pi-glla` folder, a folder with a tasks.md, or `-` for standard input
    #[arg(value_name = "FILE", required_unless_present = "github", conflicts_with = "github")]
    path: Option<PathBuf>,
    /// Import the repository's open issues, with gh
    #[arg(long)]
    github: bool,
    /// Only the issues with this label; may repeat
    #[arg(long, conflicts_with = "path")]
    label: Vec<String>,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Have the drafter divide a document that has no list of work into items
    #[arg(long, conflicts_with_all = ["github", "dry_run"])]
    divide: bool,
    #[command(flatten)]
    start: Start,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let import = args.path.as_deref().map_or_else(|| source::github(&args.label), source::read)?;
    if args.divide {
        return divide(context, &import, args.start);
    }
    if !args.dry_run {
        return add(context, &import, args.start);
    }
    if context.json {
        let items = import.items.iter().map(|item| json!({"title": item.goal.title, "done": item.done}));
        let settings = import.settings.iter().map(|(key, value)| {
            (key.clone(), serde_json::from_str(value).unwrap_or_else(|_| Value::from(&value[..])))
        });
        output::json(&json!({
            "schema": SCHEMA,
            "items": items.collect::<Vec<_>>(),
            "skipped": import.skipped,
            "warnings": import.warnings,
            "checks": import.checks,
        "document": import.is_document,
            "settings": settings.collect::<Map<_, _>>(),
        }));
        return Ok(());
    }
    let open = import.new_goals(&Plan::default());
    let mut lines: Vec<String> = open.iter().flat_map(adding::rows).collect();
    lines.extend(adding::commands("For every goal:", &import.checks));
    lines.extend(remarks(&import, &import.settings));
    let (all, open) = (import.items.len(), open.len());
    lines.push(format!(
        "{}: {open} open, {} ticked; nothing was changed",
        text::count(all, "item"),
        all - open
    ));
    output::result(&lines.join("\n"));
    Ok(())
}

pub fn path(context: &Context, path: &Path, start: Start) -> Result<()> {
    add(context, &source::read(path)?, start)
}

fn add(context: &Context, import: &Import, start: Start) -> Result<()> {
    let survey = adding::prepare_to_add(context, Start { no_start: true, ..start })?;
    let goals = import.new_goals(&survey.plan);
    let question = "This has no list of work. Have the drafter divide it, instead of making it one goal?";
    if import.is_document && !goals.is_empty() && context.asks() && prompt::confirm(question, false)? {
        return divide(context, import, start);
    }
    if !goals.is_empty() {
        start.probe(context)?;
    }
    offer(context, &survey, import, &goals, start)
}

fn divide(context: &Context, import: &Import, start: Start) -> Result<()> {
    let ([document], true) = (&import.items[..], import.is_document) else {
        return Err(
            Error::usage("the source has a list of work already").hint("import it without `--divide`")
        );
    };
    let request = format!("Divide this goal into items.\n\n{}", plan::block(&document.goal));
    draft::run(context, draft::Kind::Items, &request, false, start)
}

/// Shows `goals`, which are the new ones of `import`, asks once, queues them and starts.
pub fn offer(
    context: &Context,
    survey: &Survey,
    import: &Import,
    goals: &[NewGoal],
    start: Start,
) -> Result<()> {
    let (import, settings) = with_usable_settings(context, import)?;
    let is_new = |check: &&String| !goals.is_empty() && !survey.plan.terms.checks.contains(check);
    let checks: Vec<String> = import.checks.iter().filter(is_new).cloned().collect();
    let edits = adding::queueing(survey, goals, &checks)?;
    let mut lines = remarks(&import, &settings);
    lines.extend((!goals.is_empty()).then(|| adding::shown(survey, goals, &checks)));
    if !lines.is_empty() {
        output::note(&lines.join("\n"));
    }
    let left_out = left_out(&import, goals.len());
    if goals.is_empty() && settings.is_empty() {
        let has_drafts = survey.board.entries.iter().any(|entry| entry.state == State::Draft);
        let drafts = if has_drafts { "; `glla goals ready` confirms the plan's drafts" } else { "" };
        context.say(&format!("nothing to add{left_out}{drafts}"));
        return Ok(());
    }
    let mut start = Start { no_start: start.no_start || goals.is_empty(), ..start };
    let mut batch = text::count(goals.len(), "item");
    if !settings.is_empty() {
        batch += &format!(" and {}", text::count(settings.len(), "setting"));
    }
    context.require_consent(&format!("Add {batch}{}?", if start.no_start { "" } else { ", and start" }))?;
    if !settings.is_empty() {
        config::rewrite(&context.project()?.root().join(PROJECT_FILE), |text| {
            settings.iter().try_fold(text.to_owned(), |text, (key, value)| config::set(&text, key, value))
        })?;
    }
    adding::confirm(context, edits)?;
    let mut done = format!("added {batch}{left_out}");
    if !settings.is_empty() && survey.ledger.is_some() && !confirm_settings(context, survey)? {
        start.no_start = true;
        done += "; the plan has other changes, so confirm the settings along with them: `glla goals ready`";
    }
    start.go(context, &done)
}

/// The settings that are to be written, and the import with the others among what it skips.
fn with_usable_settings(context: &Context, import: &Import) -> Result<(Import, Vec<(String, String)>)> {
    let own = Source::read(&context.project()?.root().join(PROJECT_FILE))?.unwrap_or_default().text;
    let (mut import, mut usable, mut text) = (import.clone(), Vec::new(), own.clone());
    for (key, value) in std::mem::take(&mut import.settings) {
        let outcome = match config::unset(&own, &key) {
            Ok(without) if without != own => Err(format!("{PROJECT_FILE} already sets it")),
            _ => config::set(&text, &key, &value).map_err(|error| error.message),
        };
        match outcome {
            Ok(edited) => {
                text = edited;
                usable.push((key, value));
            }
            Err(why) => import.skipped.push(Skipped { line: 0, why: format!("the setting `{key}`: {why}") }),
        }
    }
    Ok((import, usable))
}

/// Confirms the terms, if the imported settings are all that differs from what is confirmed.
fn confirm_settings(context: &Context, before: &Survey) -> Result<bool> {
    let Answer::Proposal(proposal) = context.session()?.ask(Request::Propose)? else { return Ok(false) };
    let is_all = before.board.changed_terms.is_empty()
        && before.board.entries.iter().all(|entry| entry.confirmed)
        && proposal.goals.is_empty()
        && proposal.notes.is_empty();
    if is_all {
        context.ask(Request::Confirm { digest: proposal.digest })?;
    }
    Ok(is_all)
}

/// What is not queued and why, what was taken on a guess, and the settings.
fn remarks(import: &Import, settings: &[(String, String)]) -> Vec<String> {
    let at = |Skipped { line, why }: &Skipped| {
        if *line == 0 { why.clone() } else { format!("line {line}: {why}") }
    };
    let ticked = import.items.iter().filter(|item| item.done);
    let mut lines: Vec<String> = ticked
        .map(|item| paint(FAINT, format!("ticked: {}", text::one_line(&item.goal.title, 100))))
        .collect();
    lines.extend(import.skipped.iter().map(|skipped| paint(FAINT, format!("skipped {}", at(skipped)))));
    lines.extend(import.warnings.iter().map(|warning| paint(NOTABLE, format!("warning: {}", at(warning)))));
    if import.is_document && import.items.iter().any(|item| !item.done) {
        let note = "note: the source has no list of work, so it is one goal with the document as its context; \
`--divide` has the drafter divide it";
        lines.push(paint(NOTABLE, note));
    }
    lines.extend((!settings.is_empty()).then(|| paint(STRONG, format!("Settings for {PROJECT_FILE}:"))));
    lines.extend(settings.iter().map(|(key, value)| style::indented(&format!("{key}: {value}"), "    ")));
    lines
}

fn left_out(import: &Import, added: usize) -> String {
    let ticked = import.items.iter().filter(|item| item.done).count();
    let counts = [(ticked, "ticked"), (import.items.len() - ticked - added, "already in the plan")];
    let parts: Vec<String> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).collect();
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
}
