//! `glla audits`: the reviewers' verdicts, from the journal or else from the evidence.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{Context, output};
use crate::api::GoalRecord;
use crate::error::Result;
use crate::event::{Event, Role, SCHEMA, Stamped, Verdict};
use crate::evidence::Refusal;
use crate::id::GoalId;
use crate::store::journal;
use crate::text;
use crate::view::style::{self, FAINT, GOOD, NOTABLE, paint};

const VERDICTS: [Verdict; 4] = [Verdict::Approved, Verdict::Rejected, Verdict::Impossible, Verdict::None];

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla audits\n  glla audits csv-export --json")]
pub struct Args {
    /// Only this goal's: an id, a position, or a title or unique part of one
    goal: Option<String>,
}

#[derive(Serialize)]
struct Audit {
    at: Option<Timestamp>,
    goal: GoalId,
    role: Role,
    model: Option<String>,
    verdict: Verdict,
    detail: String,
    /// `journal` or `evidence`.
    source: &'static str,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let survey = context.survey()?;
    let all = context.records(&survey)?;
    let mut audits: Vec<Audit> =
        journal::read(&context.project()?.state_dir).filter_map(from_journal).collect();
    let known: HashSet<GoalId> = audits.iter().map(|audit| audit.goal.clone()).collect();
    audits.extend(all.iter().filter(|record| !known.contains(&record.id)).flat_map(from_evidence));
    audits.sort_by_key(|audit| audit.at.unwrap_or(Timestamp::MAX));
    if let Some(query) = &args.goal {
        let id = &GoalRecord::pick(&all, &survey, query)?.id;
        audits.retain(|audit| audit.goal == *id);
    }
    if context.json {
        output::json(&json!({"schema": SCHEMA, "audits": audits}));
    } else if audits.is_empty() {
        output::result("no reviewer has given a verdict yet");
    } else {
        audits.iter().for_each(|audit| output::result(&audit.lines()));
        output::result(&format!("\n{}", tally(&audits)));
    }
    Ok(())
}

fn from_journal(stamped: Stamped) -> Option<Audit> {
    let Event::Verdict { role, model, verdict, detail } = stamped.event else { return None };
    Some(Audit {
        at: Some(stamped.at),
        goal: stamped.goal?,
        role,
        model: Some(model),
        verdict,
        detail,
        source: "journal",
    })
}

/// The evidence has the verdicts on the last claim, and a line for each earlier rejection.
fn from_evidence(record: &GoalRecord) -> Vec<Audit> {
    let Some(evidence) = &record.evidence else { return Vec::new() };
    let role = |name: &str| Role::ALL.into_iter().find(|role| role.name() == name);
    let audit = |role, model: Option<&str>, verdict, detail: &str| Audit {
        at: record.at,
        goal: record.id.clone(),
        role,
        model: model.map(str::to_owned),
        verdict,
        detail: detail.to_owned(),
        source: "evidence",
    };
    let findings = &evidence.findings;
    let rejection = |refusal: &Refusal| {
        Some(audit(role(&refusal.step.name())?, None, Verdict::Rejected, &refusal.reason))
    };
    let mut audits: Vec<Audit> = findings.refusals.iter().filter_map(rejection).collect();
    let last = findings
        .rulings
        .iter()
        .map(|ruling| audit(ruling.role, Some(&ruling.model), ruling.verdict, &ruling.detail));
    let last: Vec<Audit> = last.collect();
    // A rejection of the last claim stands in both lists.
    if last.iter().any(|audit| audit.verdict == Verdict::Rejected) {
        audits.pop();
    }
    audits.extend(last);
    audits
}

impl Audit {
    fn lines(&self) -> String {
        let style = if self.verdict == Verdict::Approved { GOOD } else { NOTABLE };
        let model = self.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
        let heading = format!(
            "{}  {}  {}",
            paint(FAINT, format!("{:19}", self.at.map(style::date).unwrap_or_default())),
            paint(style, format!("{:10}", self.verdict.name())),
            text::one_line(&format!("{}: {}{model}", self.goal, self.role), 300),
        );
        format!("{heading}\n{}", style::indented(&self.detail, "    ")).trim_end().to_owned()
    }
}

fn tally(audits: &[Audit]) -> String {
    let counts = VERDICTS.into_iter().filter_map(|verdict| {
        let count = audits.iter().filter(|audit| audit.verdict == verdict).count();
        (count > 0).then(|| {
            format!("{count} {}", if verdict == Verdict::None { "with no verdict" } else { verdict.name() })
        })
    });
    format!("{}: {}", text::count(audits.len(), "review"), counts.collect::<Vec<_>>().join(", "))
}
