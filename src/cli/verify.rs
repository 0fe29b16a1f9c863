//! `glla verify`: proves the plan's ticks from history alone.

use serde_json::{Value, json};

use super::{Context, output};
use crate::api::{self, Survey, TickReport, VerifyOptions};
use crate::checks::CheckResult;
use crate::error::Result;
use crate::event::SCHEMA;
use crate::history::Standing;
use crate::text;
use crate::view::style::{self, BAD, FAINT, GOOD, NOTABLE, paint};

const MARGIN: &str = "     ";

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla verify\n  glla verify --rerun --strict")]
pub struct Args {
    /// Also run the done goals' commands and the plan's checks at HEAD; this settles a detached proof
    #[arg(long)]
    rerun: bool,
    /// Fail goals that a person ticked with no proof, too
    #[arg(long)]
    strict: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let project = context.project()?;
    let mut plans = Vec::new();
    let all = context.plans()?;
    let has_several = all.len() > 1;
    for project in all {
        let survey = Survey::of_text(&project.plan_path, project.read_plan()?);
        // Where all work is done in runs, the checkout's own plan stays empty.
        if has_several && survey.plan.goals.is_empty() && !survey.has_errors() {
            continue;
        }
        context.require_sound(&survey)?;
        plans.push((project, survey.plan));
    }
    let options = VerifyOptions { rerun: args.rerun, strict: args.strict };
    let verification = api::verify(&plans, options, &output::check)?;
    let verdict = verification.verdict();
    if context.json {
        let results = verification.reruns.iter().flat_map(|rerun| &rerun.results);
        let checks: Vec<Value> =
            results.map(|(result, violation)| as_json(result, violation.is_none())).collect();
        output::json(&json!({
            "schema": SCHEMA, "plan": project.plan_path, "head": project.repo.head()?, "ok": verdict.is_ok(),
            "goals": verification.ticks, "checks": checks,
        }));
        return verdict.map(drop);
    }
    for tick in &verification.ticks {
        output::result(lines(tick).trim_end());
    }
    for (result, failure) in verification.reruns.iter().flat_map(|rerun| rerun.failures()) {
        output::result(
            format!("\n{}\n{}", paint(BAD, failure), style::indented(&result.output, MARGIN)).trim_end(),
        );
    }
    verdict.map(|summary| output::result(&summary))
}

fn as_json(result: &CheckResult, passed: bool) -> Value {
    json!({
        "command": result.command, "kind": result.source.label(), "exit": result.exit.to_string(),
        "passed": passed, "output": result.output,
    })
}

fn lines(tick: &TickReport) -> String {
    let (style, mark) = match (tick.ok, tick.proof == Standing::Signed) {
        (false, _) => (BAD, "FAIL"),
        (true, true) => (GOOD, "ok"),
        (true, false) => (NOTABLE, "ok"),
    };
    let place = tick.commit.as_ref().map(|commit| format!(", {}", text::short(commit))).unwrap_or_default();
    format!(
        "{} {} {}\n{}",
        paint(style, format!("{mark:4} {:8}", tick.proof.name())),
        text::one_line(&tick.title, 200),
        paint(FAINT, format!("({}{place})", tick.id)),
        style::indented(&tick.notes.join("\n"), MARGIN)
    )
}
