//! `glla show`.

use std::io::{IsTerminal, Write, stdout};

use serde_json::json;

use super::{Context, output};
use crate::api::GoalRecord;
use crate::error::{Context as _, Error, Result};
use crate::event::SCHEMA;
use crate::history::Standing;
use crate::project::Project;
use crate::view::style::{self, FAINT, NOTABLE, STRONG, paint};
use crate::view::{diff, progress};
use crate::{text, view};

const DIFF_BYTES: usize = 4 << 20;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  glla show csv-export\n  glla show 2 --no-diff\n  glla show csv-export --exam | git apply"
)]
pub struct Args {
    /// An id, a position, or a title or unique part of one
    goal: String,
    /// Leave the diff out
    #[arg(long)]
    no_diff: bool,
    /// Print only the goal's exam, as a patch for `git apply`
    #[arg(long)]
    exam: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (project, survey) = (context.project()?, context.overview()?);
    let all = context.records(&survey)?;
    let mut record = GoalRecord::pick(&all, &survey, &args.goal)?.clone();
    if args.exam {
        return exam(context, &record);
    }
    let attempt = rolled_back_work(project, &record)?;
    if let Some((_, commit)) = &attempt {
        record.head = Some(commit.as_str().into());
    }
    let attempt = attempt.map(|(reference, _)| reference);
    let diff = if args.no_diff { None } else { record.diff(project, DIFF_BYTES)? };
    if context.json {
        output::json(&json!({
            "schema": SCHEMA, "id": record.id, "title": record.title, "state": record.state(),
            "proof": record.standing, "at": record.at, "commit": record.commit, "base": record.base,
            "head": record.head, "attempt": attempt, "recap": record.recap, "effort": record.effort,
            "contract": record.entry.as_ref().map(|entry| &entry.goal.contract.text),
            "evidence": record.markdown,
            "rests_on": record.evidence.as_ref().and_then(|evidence| evidence.rests_on.as_ref()),
            "diff": diff,
        }));
        return Ok(());
    }
    let mut parts = vec![heading(&record), body(&record)];
    if let Some((base, head)) = record.base.as_ref().zip(record.head.as_ref()).filter(|_| !args.no_diff) {
        let range = format!("{}..{}", text::short(base), text::short(head));
        let kept =
            attempt.map(|reference| format!(", rolled back and kept in {reference}")).unwrap_or_default();
        let shown = match diff.as_deref() {
            None => "  This clone lacks those commits: it is shallow, or history was rewritten.".to_owned(),
            Some("") => "  No file changed.".to_owned(),
            Some(diff) => diff::coloured(diff),
        };
        parts.push(format!(
            "{} {}\n{shown}",
            paint(STRONG, "Diff"),
            paint(FAINT, format!("({range}{kept})"))
        ));
    }
    parts.retain(|part| !part.is_empty());
    output::result(&parts.join("\n\n"));
    Ok(())
}

fn exam(context: &Context, record: &GoalRecord) -> Result<()> {
    let Some(exam) = record.evidence.as_ref().and_then(|evidence| evidence.exam.as_ref()) else {
        let why = if record.outcome.is_some() {
            "was closed without one"
        } else {
            "is open, and an exam stays hidden until the sign-off"
        };
        return Err(Error::refused(format!("there is no exam to show: goal `{}` {why}", record.id)));
    };
    if context.json {
        output::json(
            &json!({"schema": SCHEMA, "id": record.id, "command": exam.command, "patch": exam.patch()}),
        );
    } else if stdout().is_terminal() {
        output::result(text::printable(&exam.patch()).trim_end());
    } else {
        stdout().write_all(exam.patch().as_bytes()).cannot("print the patch")?;
    }
    Ok(())
}

/// The ref that the recap names and its commit, if this clone has it.
fn rolled_back_work(project: &Project, record: &GoalRecord) -> Result<Option<(String, String)>> {
    let (Some(recap), None) = (&record.recap, &record.head) else { return Ok(None) };
    let attempts = project.repo.references(&format!("refs/glla/attempts/{}/", record.id))?;
    Ok(attempts.into_iter().find(|(reference, _)| recap.evidence.ends_with(reference)))
}

fn heading(record: &GoalRecord) -> String {
    let commit = record.commit.as_deref().map(|commit| text::short(commit).to_owned());
    let facts: Vec<String> =
        [Some(record.id.to_string()), commit, record.at.map(style::date)].into_iter().flatten().collect();
    let mut lines = vec![format!(
        "{} {}",
        paint(STRONG, format!("{}: {}", record.state(), text::one_line(&record.title, 200))),
        paint(FAINT, format!("({})", facts.join(", ")))
    )];
    let doubt = record.standing.filter(|standing| *standing != Standing::Signed).map(Standing::meaning);
    let reason =
        record.entry.as_ref().map_or(Some("it is no longer in the plan"), |entry| entry.reason.as_deref());
    lines.extend(doubt.into_iter().chain(reason).map(|words| paint(NOTABLE, format!("  {words}"))));
    lines.extend(
        record
            .entry
            .iter()
            .flat_map(|entry| &entry.goal.todo)
            .map(|item| style::indented(&format!("todo: {item}"), "  ")),
    );
    lines.join("\n")
}

fn body(record: &GoalRecord) -> String {
    if let Some(evidence) = &record.evidence {
        return view::evidence::text(evidence);
    }
    let recap = record.recap.iter().map(|recap| ("Recap", progress::recap_lines(recap)));
    let contract =
        record.entry.iter().map(|entry| ("Contract", style::indented(&entry.goal.contract.text, "  ")));
    recap
        .chain(contract)
        .map(|(heading, lines)| format!("{}\n{lines}", paint(STRONG, heading)))
        .collect::<Vec<_>>()
        .join("\n\n")
}
