//! The report as Markdown, for a pull request or the summary of a CI job.

use super::{warning, without_title};
use crate::api::{GoalRecord, Survey};
use crate::event::Outcome;
use crate::history::Standing;
use crate::plan::{self, code_span, escape};
use crate::secrets::Secrets;
use crate::store::evidence_path;
use crate::text;

/// GitHub takes 65,536 characters in the body of a pull request.
const MOST_BYTES: usize = 60_000;
const WARNING_BYTES: usize = 20_000;
const CONTEXT_CHARACTERS: usize = 3000;
const LONGEST_LIST: usize = 20;
const FOOTER: &str =
    "\n`glla verify --rerun` checks these ticks in any clone, and `glla show GOAL` prints the evidence.\n";

/// Where room runs out, later goals get one line each, and then only a count.
pub fn summary(survey: &Survey, records: &[GoalRecord], secrets: &Secrets) -> String {
    let done = records.iter().filter(|record| record.outcome == Some(Outcome::Done)).count();
    let mut page = heading(survey, records, secrets);
    page += &format!("{done} of {} done.\n", text::count(records.len(), "goal"));
    let warnings: Vec<String> = records.iter().flat_map(|record| warnings(record, secrets)).collect();
    if !warnings.is_empty() {
        page += "\n## Read this first\n\n";
        let limit = page.len() + WARNING_BYTES;
        add_lines(&mut page, &warnings, limit);
    }
    page += "\n## Goals\n";
    let rows: Vec<String> = records.iter().map(|record| format!("- {}\n", title(record, secrets))).collect();
    let (mut rows_bytes, mut shown): (usize, usize) = (rows.iter().map(String::len).sum(), 0);
    for (record, row) in records.iter().zip(&rows) {
        let section = section(record, secrets);
        rows_bytes -= row.len();
        if page.len() + section.len() + rows_bytes.min(MOST_BYTES / 4) > MOST_BYTES {
            page += "\n### The other goals\n\n";
            break;
        }
        page += &section;
        shown += 1;
    }
    add_lines(&mut page, &rows[shown..], MOST_BYTES);
    page + FOOTER
}

/// The plan's title and context, if its goals are about that.
fn heading(survey: &Survey, records: &[GoalRecord], secrets: &Secrets) -> String {
    let is_of_plan = |record: &GoalRecord| {
        record.plan == survey.name && record.entry.as_ref().is_some_and(|entry| !entry.goal.stands_alone())
    };
    if !records.iter().any(is_of_plan) {
        return String::new();
    }
    let mut heading = String::new();
    if let Some(title) = &survey.plan.title {
        heading += &format!("# {}\n\n", words(&plan::visible(title), secrets));
    }
    let context = secrets.mask(without_title(survey.plan.context(), survey.plan.title.as_deref()).trim());
    // In a quote, a fence or a comment that is left open cannot swallow the rest.
    for line in text::printable(&text::head(&context, CONTEXT_CHARACTERS)).lines() {
        heading += format!("> {}", line.replace("<!--", "\\<!--")).trim_end();
        heading.push('\n');
    }
    if !context.is_empty() {
        heading.push('\n');
    }
    heading
}

fn warnings(record: &GoalRecord, secrets: &Secrets) -> Vec<String> {
    let doubt = record.standing.filter(|standing| *standing != Standing::Signed).map(warning);
    let reason = record.entry.as_ref().and_then(|entry| entry.reason.as_ref());
    let reason = reason.map(|reason| format!("Why it is {}: {reason}", record.state()));
    let caveats = record.evidence.iter().flat_map(|evidence| evidence.caveats.clone());
    let all = doubt.into_iter().chain(reason).chain(caveats);
    all.map(|warning| format!("- {}: {}\n", code_span(&record.id), words(&warning, secrets))).collect()
}

fn title(record: &GoalRecord, secrets: &Secrets) -> String {
    let state = if record.standing == Some(Standing::Detached) { "done (detached)" } else { record.state() };
    format!("{state}: {} ({})", words(&plan::visible(&record.title), secrets), code_span(&record.id))
}

fn section(record: &GoalRecord, secrets: &Secrets) -> String {
    let mut lines = Vec::new();
    if let Some(goal) = record.entry.as_ref().map(|entry| &entry.goal) {
        let criteria = goal.criteria.iter().filter(|criterion| **criterion != goal.title);
        lines.extend(criteria.take(LONGEST_LIST).map(|criterion| ("Asked", criterion.clone())));
        let commands =
            goal.verify.iter().map(|verify| code_span(&text::one_line(&secrets.mask(&verify.command), 300)));
        lines.extend(commands.take(LONGEST_LIST).map(|command| ("Checked by", command)));
    }
    if let Some(evidence) = record.evidence.as_ref().filter(|_| record.outcome.is_some()) {
        lines.extend(evidence.rests_on.clone().map(|line| ("Rests on", line)));
        lines.extend(evidence.recap.iter().map(|recap| ("Changed", recap.changed.clone())));
        lines.push(("Evidence", code_span(&evidence_path(&record.id))));
    }
    let lines: String =
        lines.iter().map(|(label, line)| format!("- **{label}:** {}\n", words(line, secrets))).collect();
    format!("\n### {}\n\n{lines}", title(record, secrets))
}

/// Masked before it is escaped, since a secret with a backslash in it would no longer be found.
fn words(line: &str, secrets: &Secrets) -> String {
    escape(&secrets.mask(line))
}

fn add_lines(page: &mut String, lines: &[String], limit: usize) {
    for (index, line) in lines.iter().enumerate() {
        if page.len() + line.len() > limit {
            *page += &format!("- and {} more\n", lines.len() - index);
            return;
        }
        *page += line;
    }
}
