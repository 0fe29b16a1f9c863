//! The evidence laid out for people: the same sections in its Markdown file, a terminal and the report.

use std::time::Duration;

use super::{Evidence, Findings, Receipt};
use crate::checks::{CheckResult, Source};
use crate::event::Recap;
use crate::{plan, text, units};

pub const RECAP: &str = "Recap";
pub const CAVEATS: &str = "Read this first";
pub const CONTRACT: &str = "Contract";
pub const READINGS: &str = "Readings";
pub const VERDICTS: &str = "Verdicts";
pub const REFUSED: &str = "Refused claims";
pub const RECORD: &str = "Record";

/// More passing rechecks than this share one row.
const NAMED_RECHECKS: usize = 3;
const LONGEST_LINE: usize = 2000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Section {
    pub heading: String,
    pub blocks: Vec<Block>,
}

/// Plain text, but that code spans keep their backticks.
#[derive(Debug, Clone, PartialEq)]
pub enum Block {
    Paragraph(String),
    Item(String),
    Code(String),
    /// Its first row is the header.
    Table(Vec<Vec<String>>),
}

impl Section {
    /// Without its heading.
    pub fn markdown(&self) -> String {
        let mut markdown = String::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let continues_list =
                index > 0 && matches!(self.blocks[index - 1..], [Block::Item(_), Block::Item(_), ..]);
            if !continues_list {
                markdown.push('\n');
            }
            markdown += &match block {
                Block::Paragraph(words) => escape(words),
                Block::Item(words) => format!("- {}", escape(words)),
                Block::Code(code) => plan::fenced("text", &text::printable(code)),
                Block::Table(rows) => table(rows),
            };
            markdown.push('\n');
        }
        markdown
    }
}

pub(super) fn markdown(evidence: &Evidence) -> String {
    let sections = evidence.sections();
    let opening = evidence.rests_on.iter().map(|line| format!("\n{}\n", escape(line)));
    let body = sections.iter().map(|section| format!("\n## {}\n{}", section.heading, section.markdown()));
    format!("# {}\n{}", escape(&evidence.title), opening.chain(body).collect::<String>())
}

pub(super) fn of(evidence: &Evidence) -> Vec<Section> {
    let findings = &evidence.findings;
    let recap = evidence.recap.iter().flat_map(Recap::labelled);
    let sections = [
        (RECAP, items(recap.map(|(label, value)| format!("{label}: {value}")))),
        (CAVEATS, items(&evidence.caveats)),
        (CONTRACT, vec![Block::Code(evidence.contract.text.trim_end().to_owned())]),
        ("From the person", findings.guidance.iter().cloned().map(Block::Code).collect()),
        ("Checks", checks(findings)),
        ("Tests", tests(findings)),
        ("Exam", exam(evidence)),
        (READINGS, readings(findings)),
        (VERDICTS, verdicts(evidence)),
        ("The auditor's notes", items(&findings.notes)),
        ("Receipts", receipts(evidence)),
        (REFUSED, items(&findings.refusals)),
        ("Judgments", items(&findings.judgments)),
        ("Deferred work", deferred(evidence)),
        (RECORD, record(evidence)),
    ];
    let filled = sections.into_iter().filter(|(_, blocks)| !blocks.is_empty());
    filled.map(|(heading, blocks)| Section { heading: heading.to_owned(), blocks }).collect()
}

fn escape(words: &str) -> String {
    plan::escape_outside_plan(words, LONGEST_LINE)
}

pub(super) fn code(words: &str) -> String {
    plan::code_span(&text::one_line(words, 500))
}

fn checks(findings: &Findings) -> Vec<Block> {
    let results = findings.checks.iter().filter(|result| result.source != Source::Measure);
    let is_recheck = |result: &&CheckResult| result.passed() && matches!(result.source, Source::Recheck(_));
    let rechecks = results.clone().filter(is_recheck).count();
    let are_folded = rechecks > NAMED_RECHECKS;
    let folded = are_folded.then(|| {
        [&format!("{rechecks} commands of done goals"), "recheck", "not run", "exit 0"].map(str::to_owned)
    });
    let rows = results.clone().filter(|result| !(are_folded && is_recheck(result))).map(|result| {
        let before = findings.at_base(&result.command);
        let before = before.map_or_else(|| "not run".to_owned(), |before| before.ending());
        [code(&result.command), result.source.label(), before, result.ending()]
    });
    let mut blocks = rows_under(["Command", "Kind", "At the base", "At the head"], rows.chain(folded));
    for result in results.filter(|result| !result.output.is_empty()) {
        blocks.push(Block::Paragraph(format!("Output of {}:", code(&result.command))));
        blocks.push(Block::Code(result.output.clone()));
    }
    blocks
}

fn tests(findings: &Findings) -> Vec<Block> {
    let mended = findings.tests.mended.lines("Went from failing to passing");
    items(
        mended
            .into_iter()
            .chain(findings.tests.new_failing_before.lines("New, and failing without the change")),
    )
}

fn exam(evidence: &Evidence) -> Vec<Block> {
    let Some(exam) = &evidence.exam else { return Vec::new() };
    let files: Vec<String> = exam.files.iter().map(|file| code(&file.path)).collect();
    let written = [
        format!(
            "Written by {}, and hidden from the worker. It failed at the base, and passes at the head.",
            code(&exam.model)
        ),
        format!("Command: {}", code(&exam.command)),
        format!(
            "Files: {}. {} prints them as a patch.",
            text::some_of(&files),
            code(&format!("glla show {} --exam", evidence.goal))
        ),
    ];
    items(written.into_iter().chain(exam.amendments.iter().map(|reason| format!("Amended: {reason}"))))
}

fn readings(findings: &Findings) -> Vec<Block> {
    let rows = findings.readings.iter().map(|reading| {
        let value = reading.shown().unwrap_or_else(|| "none".to_owned());
        let result = match (reading.iteration, reading.kept) {
            (0, _) => "baseline",
            (_, true) => "kept",
            (_, false) => "rolled back",
        };
        [reading.iteration.to_string(), value, result.to_owned(), reading.note.clone().unwrap_or_default()]
    });
    rows_under(["Iteration", "Reading", "Result", "Note"], rows)
}

fn verdicts(evidence: &Evidence) -> Vec<Block> {
    let is_said =
        |detail: &str| evidence.caveats.iter().any(|caveat| caveat.ends_with(&format!(": {detail}")));
    items(evidence.findings.rulings.iter().map(|ruling| {
        let verdict = format!("The {} ({}) {}", ruling.role, code(&ruling.model), ruling.verdict.name());
        if ruling.detail.is_empty() || is_said(&ruling.detail) {
            verdict
        } else {
            format!("{verdict}: {}", ruling.detail)
        }
    }))
}

/// Criteria that one command shows stand together, above its output.
fn receipts(evidence: &Evidence) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut rest: Vec<&Receipt> = evidence.findings.receipts.iter().collect();
    while let Some(command) = rest.first().copied().map(|receipt| &receipt.command) {
        let mut quotes: Vec<&str> = Vec::new();
        for receipt in rest.extract_if(.., |receipt| receipt.command == *command) {
            let criterion = evidence.criteria.get(receipt.item.wrapping_sub(1)).map_or("", String::as_str);
            blocks.push(Block::Paragraph(format!("Criterion {}: {criterion}", receipt.item)));
            if !quotes.contains(&receipt.quote.as_str()) {
                quotes.push(&receipt.quote);
            }
        }
        blocks.push(Block::Code(format!("$ {command}\n{}", quotes.join("\n…\n"))));
    }
    blocks
}

/// What the recap had no room for.
fn deferred(evidence: &Evidence) -> Vec<Block> {
    let in_recap = evidence.recap.as_ref().map_or("", |recap| recap.unresolved.as_str());
    items(evidence.findings.deferred.iter().filter(|work| !in_recap.contains(work.as_str())))
}

fn record(evidence: &Evidence) -> Vec<Block> {
    let effort = &evidence.findings.effort;
    let facts = [
        ("Goal", Some(code(&evidence.goal))),
        ("Contract", Some(code(&evidence.contract.hash))),
        ("Base", evidence.base.as_deref().map(code)),
        ("Head", evidence.head.as_deref().map(code)),
        ("Review", evidence.review.as_deref().map(code)),
        ("Worker", evidence.findings.worker_model.as_deref().map(code)),
        ("Rounds", Some(effort.rounds.to_string())),
        ("Worker turns", Some(effort.turns.to_string())),
        ("Time", Duration::try_from_secs_f64(effort.seconds).ok().map(units::span)),
        ("Tokens", effort.usage.tokens.map(|tokens| tokens.to_string())),
        ("Cost", effort.usage.cost.map(|cost| format!("${cost:.4}"))),
    ];
    let mut blocks = items(
        facts.map(|(label, value)| format!("{label}: {}", value.as_deref().unwrap_or(Recap::NOT_RECORDED))),
    );
    let roles = evidence.findings.usage_by_role.iter().map(|(role, usage)| {
        let [tokens, cached, cost] = usage.cells();
        [role.to_string(), tokens, cached, cost]
    });
    blocks.extend(rows_under(["Role", "Tokens", "Of those, cached", "Cost"], roles));
    blocks
}

fn items(lines: impl IntoIterator<Item: ToString>) -> Vec<Block> {
    lines.into_iter().map(|line| Block::Item(line.to_string())).collect()
}

/// A table, or nothing if there are no rows.
fn rows_under<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Vec<Block> {
    let rows: Vec<Vec<String>> = [header.map(str::to_owned)].into_iter().chain(rows).map(Vec::from).collect();
    if rows.len() == 1 { Vec::new() } else { vec![Block::Table(rows)] }
}

fn table(rows: &[Vec<String>]) -> String {
    // A bar ends the cell even inside a code span, where `escape` leaves it.
    let cell = |words: &String| escape(&words.replace('|', "\u{fffc}")).replace('\u{fffc}', "\\|");
    let line = |row: &Vec<String>| format!("| {} |", row.iter().map(cell).collect::<Vec<_>>().join(" | "));
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    if let Some(header) = rows.first() {
        lines.insert(1, format!("{}|", "|---".repeat(header.len())));
    }
    lines.join("\n")
}
