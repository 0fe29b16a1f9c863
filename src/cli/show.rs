//! `glla show`.

use serde_json::json;

use super::{Context, dossiers, output};
use crate::error::Result;
use crate::event::SCHEMA;
use crate::store::Project;
use crate::text;
use crate::view::style::{self, FAINT, NOTABLE, STRONG, paint};
use crate::view::{Dossier, Standing, diff, progress};

const DIFF_BYTES: usize = 4 << 20;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla show csv-export\n  glla show 2 --no-diff")]
pub struct Args {
    /// An id, a position, or a title or unique part of one
    goal: String,
    /// Leave the diff out
    #[arg(long)]
    no_diff: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (project, survey) = (context.project()?, context.survey()?);
    let all = dossiers::gather(context, &survey)?;
    let mut dossier = dossiers::pick(&survey, &all, &args.goal)?.clone();
    let attempt = rolled_back_work(project, &dossier)?;
    if let Some((_, commit)) = &attempt {
        dossier.head = Some(commit.clone());
    }
    let attempt = attempt.map(|(reference, _)| reference);
    let diff = if args.no_diff { None } else { dossier.diff(project, DIFF_BYTES)? };
    if context.json {
        output::json(&json!({
            "schema": SCHEMA, "id": dossier.id, "title": dossier.title, "state": dossier.state(),
            "proof": dossier.standing, "at": dossier.at, "commit": dossier.commit, "base": dossier.base,
            "head": dossier.head, "attempt": attempt, "recap": dossier.recap, "effort": dossier.effort,
            "contract": dossier.entry.as_ref().map(|entry| &entry.goal.contract.text),
            "evidence": dossier.evidence.as_ref().filter(|_| dossier.recap.is_some()).map(|evidence| &evidence.source),
            "diff": diff,
        }));
        return Ok(());
    }
    let mut parts = vec![heading(&dossier), body(&dossier)];
    if let Some((base, head)) = dossier.base.as_ref().zip(dossier.head.as_ref()).filter(|_| !args.no_diff) {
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

/// The ref that the recap names and its commit, if this clone has it.
fn rolled_back_work(project: &Project, dossier: &Dossier) -> Result<Option<(String, String)>> {
    let Some(recap) = dossier.recap.as_ref().filter(|_| dossier.head.is_none()) else { return Ok(None) };
    let attempts = project.repo.references(&format!("refs/glla/attempts/{}/", dossier.id))?;
    Ok(attempts.into_iter().find(|(reference, _)| recap.evidence.ends_with(reference)))
}

fn heading(dossier: &Dossier) -> String {
    let commit = dossier.commit.as_deref().map(|commit| text::short(commit).to_owned());
    let facts: Vec<String> =
        [Some(dossier.id.clone()), commit, dossier.at.map(style::date)].into_iter().flatten().collect();
    let mut lines = vec![format!(
        "{} {}",
        paint(STRONG, format!("{}: {}", dossier.state(), text::one_line(&dossier.title, 200))),
        paint(FAINT, format!("({})", facts.join(", ")))
    )];
    let doubt = dossier.standing.filter(|standing| *standing != Standing::Signed).map(Standing::meaning);
    let reason =
        dossier.entry.as_ref().map_or(Some("it is no longer in the plan"), |entry| entry.reason.as_deref());
    lines.extend(doubt.into_iter().chain(reason).map(|words| paint(NOTABLE, format!("  {words}"))));
    lines.extend(
        dossier
            .entry
            .iter()
            .flat_map(|entry| &entry.goal.todo)
            .map(|item| style::indented(&format!("todo: {item}"), "  ")),
    );
    lines.join("\n")
}

fn body(dossier: &Dossier) -> String {
    if let Some(evidence) = &dossier.evidence {
        return evidence.text();
    }
    let recap = dossier.recap.iter().map(|recap| ("Recap", progress::recap_lines(recap)));
    let contract =
        dossier.entry.iter().map(|entry| ("Contract", style::indented(&entry.goal.contract.text, "  ")));
    recap
        .chain(contract)
        .map(|(heading, lines)| format!("{}\n{lines}", paint(STRONG, heading)))
        .collect::<Vec<_>>()
        .join("\n\n")
}
