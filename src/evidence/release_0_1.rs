//! The one reader of evidence in Markdown, which is all that release 0.1 committed. Any part may be missing or odd.

use std::mem::take;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::sections::{CAVEATS, READINGS, RECAP, RECORD, REFUSED, VERDICTS};
use super::{Block, Evidence, Findings, Reading, Refusal, Ruling, Section};
use crate::event::{Effort, Recap, Usage, Verdict};
use crate::id::GoalId;
use crate::plan::Contract;
use crate::units;

pub(super) fn read(id: &GoalId, markdown: &str) -> Evidence {
    let (title, sections) = parse(markdown);
    let blocks = |heading: &str| {
        sections.iter().find(|section| section.heading == heading).map_or(&[][..], |section| &section.blocks)
    };
    let items = |heading: &str| {
        blocks(heading)
            .iter()
            .filter_map(|block| if let Block::Item(item) = block { Some(&item[..]) } else { None })
    };
    let labelled = |heading: &str, label: &str| {
        items(heading).find_map(|item| item.strip_prefix(label)?.strip_prefix(": "))
    };
    let fact = |label: &str| {
        let value = labelled(RECORD, label).filter(|value| *value != Recap::NOT_RECORDED);
        value.map(|value| value.trim_matches('`'))
    };
    let recap = Recap::from_labels(|label| labelled(RECAP, label).map(str::to_owned));
    let effort = Effort {
        rounds: fact("Rounds").and_then(|rounds| rounds.parse().ok()).unwrap_or(0),
        turns: fact("Worker turns").and_then(|turns| turns.parse().ok()).unwrap_or(0),
        usage: Usage {
            tokens: fact("Tokens").and_then(|tokens| tokens.parse().ok()),
            cached: None,
            cost: fact("Cost").and_then(|cost| cost.trim_start_matches('$').parse().ok()),
        },
        seconds: fact("Time")
            .and_then(|time| units::duration(time).ok())
            .map_or(0.0, |time| time.as_secs_f64()),
    };
    Evidence {
        goal: id.clone(),
        title,
        outcome: recap.outcome.split(':').next().and_then(named),
        recap: Some(recap),
        caveats: items(CAVEATS).map(str::to_owned).collect(),
        contract: Contract { hash: fact("Contract").unwrap_or_default().into(), text: String::new() },
        base: fact("Base").map(Into::into),
        head: fact("Head").map(Into::into),
        findings: Findings {
            rulings: items(VERDICTS).filter_map(ruling).collect(),
            refusals: items(REFUSED).filter_map(refusal).collect(),
            readings: blocks(READINGS).iter().flat_map(readings).collect(),
            effort,
            ..Findings::default()
        },
        sections_of_0_1: Some(sections.clone()),
        ..Evidence::default()
    }
}

/// Reads `Round 1, step 5 (checks): the reason`.
pub fn refusal(line: &str) -> Option<Refusal> {
    let (round, rest) = line.strip_prefix("Round ")?.split_once(", step ")?;
    let (number, rest) = rest.split_once(" (")?;
    let (step, reason) = rest.split_once("):")?;
    let reason = reason.trim_start().to_owned();
    Some(Refusal { round: round.parse().ok()?, step: named(step)?, number: number.parse().ok()?, reason })
}

/// Reads ``The auditor (`model`) approved: the reason``.
fn ruling(line: &str) -> Option<Ruling> {
    let (role, rest) = line.strip_prefix("The ")?.split_once(" (`")?;
    let (model, rest) = rest.split_once("`) ")?;
    let (verdict, detail) = rest.split_once(": ").unwrap_or((rest, ""));
    let verdict = named(verdict).unwrap_or(Verdict::None);
    Some(Ruling { role: named(role)?, model: model.to_owned(), verdict, detail: detail.to_owned() })
}

fn readings(block: &Block) -> Vec<Reading> {
    let Block::Table(rows) = block else { return Vec::new() };
    let reading = |row: &Vec<String>| {
        let [iteration, value, result, ..] = row.as_slice() else { return None };
        let value = value.parse().ok().filter(|value: &f64| value.is_finite());
        Some(Reading {
            iteration: iteration.parse().ok()?,
            value,
            kept: result != "rolled back",
            ..Reading::default()
        })
    };
    rows.iter().filter_map(reading).collect()
}

fn named<T: serde::de::DeserializeOwned>(name: &str) -> Option<T> {
    serde_json::from_value(name.into()).ok()
}

fn parse(markdown: &str) -> (String, Vec<Section>) {
    let (mut title, mut sections) = (String::new(), Vec::<Section>::new());
    let (mut words, mut rows) = (String::new(), Vec::<Vec<String>>::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        let mut block = None;
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => words.push_str(&text),
            Event::Code(code) => words.push_str(&crate::plan::code_span(&code)),
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            Event::End(TagEnd::Heading(HeadingLevel::H1)) => title = take(&mut words),
            Event::End(TagEnd::Heading(HeadingLevel::H2)) => {
                sections.push(Section { heading: take(&mut words), blocks: Vec::new() });
            }
            Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
            Event::End(TagEnd::TableCell) => {
                rows.last_mut().into_iter().for_each(|row| row.push(take(&mut words)))
            }
            Event::End(TagEnd::Table) => block = Some(Block::Table(take(&mut rows))),
            Event::End(_) if words.is_empty() => {}
            Event::End(TagEnd::Item) => block = Some(Block::Item(take(&mut words))),
            Event::End(TagEnd::CodeBlock) => {
                block = Some(Block::Code(take(&mut words).trim_end().to_owned()))
            }
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock) => {
                block = Some(Block::Paragraph(take(&mut words)));
            }
            _ => {}
        }
        if let Some(last) = sections.last_mut() {
            last.blocks.extend(block);
        }
    }
    (title, sections)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commands_output_cannot_pose_as_the_record() {
        let evidence = read(
            &"a".into(),
            "# A \\<b> title\n\n## Checks\n\n````text\n```\n## Record\n\n- Rounds: 9\n````\n\n\
             ## Refused claims\n\n- Round 1, step 5 (checks): no (really): no\n\n## Record\n\n\
             - Base: `abc`\n- Head: not recorded\n- Rounds: 2\n- Worker turns: 3\n- Time: 1m 5s\n- Cost: $0.5000\n",
        );
        assert_eq!(evidence.title, "A <b> title");
        assert_eq!((evidence.base.as_deref(), evidence.head.as_deref()), (Some("abc"), None));
        let usage = Usage { tokens: None, cached: None, cost: Some(0.5) };
        assert_eq!(evidence.findings.effort, Effort { rounds: 2, turns: 3, usage, seconds: 65.0 });
        assert_eq!(evidence.findings.refusals[0].to_string(), "Round 1, step 5 (checks): no (really): no");
    }
}
