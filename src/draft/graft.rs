//! Adding a proposal to the plan that exists, which keeps every byte.

use std::collections::HashSet;

use super::Kind;
use crate::plan::{self, Edit, Goal, Place, Plan, Section, Terms, syntax};
use crate::text;

/// The sections that a proposal may add to.
const PROSE: [Section; 3] = [Section::Result, Section::Voice, Section::FutureWork];

/// Whether the text holds nothing of the person's but front matter.
pub fn is_unwritten(text: &str) -> bool {
    body(text).trim().is_empty() || is_template(text)
}

/// An untouched template gives way to the first goal. Its front matter, with the checks that `init` chose, stays.
pub fn without_template(text: &str) -> String {
    if is_unwritten(text) { [&text[..plan::body_start(text)], plan::BLANK].concat() } else { text.to_owned() }
}

/// Whether the text below the front matter is still what `glla init` wrote.
pub fn is_template(text: &str) -> bool {
    body(text).split_whitespace().eq(body(&plan::template(&[], None)).split_whitespace())
}

/// The goals of `plan` that the text `before` lacks.
pub fn new_goals<'a>(before: &str, plan: &'a Plan) -> Vec<&'a Goal> {
    let before = Plan::parse(before);
    plan.goals.iter().filter(|goal| before.goal(&goal.id).is_none()).collect()
}

/// The proposal without control codes, a fence around it, or an Interview, which holds only what glla heard.
pub fn tidy(markdown: &str) -> String {
    let markdown = text::printable(markdown.trim_start_matches('\u{feff}'));
    let lines: Vec<&str> = markdown.trim().lines().collect();
    let mut markdown = match lines[..] {
        [first, ref inner @ .., last] if syntax::fence(first).is_some() && syntax::fence(last).is_some() => {
            inner.join("\n")
        }
        _ => lines.join("\n"),
    } + "\n";
    if let Some(interview) = Plan::parse(&markdown).section(Section::Interview)
        && let Some(at) = markdown.rfind(interview)
    {
        markdown.replace_range(at..at + interview.len(), "");
    }
    format!("{}\n", markdown.trim_end())
}

/// Whether the proposal's own front matter becomes the plan's.
fn takes_terms(ground: &str, kind: Kind) -> bool {
    kind == Kind::Plan && is_unwritten(ground) && plan::body_start(ground) == 0
}

pub fn onto(ground: &str, proposal: &str, kind: Kind) -> String {
    if !is_unwritten(ground) {
        let ground = if kind == Kind::Plan { with_opening(ground, proposal) } else { ground.to_owned() };
        return plan::apply(&ground, &additions(&ground, proposal, kind));
    }
    if takes_terms(ground, kind) {
        return proposal.to_owned();
    }
    let front = &ground[..plan::body_start(ground)];
    let (text, edits) = match kind {
        Kind::Plan => (body(proposal), new_terms(&Plan::parse(front).terms, Plan::parse(proposal).terms)),
        Kind::Goal | Kind::List | Kind::Items | Kind::Loop => (plan::BLANK, additions("", proposal, kind)),
    };
    let text = if front.ends_with("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() };
    let gap = if front.is_empty() || front.ends_with('\n') { "" } else { "\n" };
    plan::apply(&[front, gap, &text].concat(), &edits)
}

/// A plan of bare goals, as `glla list` makes one, takes the proposal's title and the prose above its goals.
fn with_opening(ground: &str, proposal: &str) -> String {
    let new = Plan::parse(proposal);
    if new.context().is_empty() || !Plan::parse(ground).context().is_empty() {
        return ground.to_owned();
    }
    let (front, rest) = ground.split_at(ground.len() - body(ground).len());
    [front, &format!("{}\n\n", new.context()).replace('\n', plan::line_ending(ground)), rest].concat()
}

/// The proposal's checks, goals and prose, as far as the plan lacks them.
pub fn additions(ground: &str, proposal: &str, kind: Kind) -> Vec<Edit> {
    let (old, new) = (Plan::parse(ground), Plan::parse(proposal));
    let mut edits = blocks(ground, proposal, &new, kind.place());
    if kind.place() == Place::First {
        // Each goes ahead of the one before it.
        edits.reverse();
    }
    for section in PROSE {
        let known: HashSet<String> = paragraphs(old.section(section)).collect();
        let added = paragraphs(new.section(section)).filter(|text| !known.contains(text));
        edits.extend(added.map(|text| match section {
            Section::Voice => Edit::Quote { section, heading: String::new(), text },
            Section::Result
            | Section::FutureWork
            | Section::Log
            | Section::Interview
            | Section::Learnings
            | Section::Papercuts => Edit::Note { section, text },
        }));
    }
    edits.extend(new_terms(&old.terms, new.terms));
    edits
}

fn new_terms(old: &Terms, new: Terms) -> Vec<Edit> {
    let lacking =
        |new: Vec<String>, old: &[String]| Vec::from_iter(new.into_iter().filter(|item| !old.contains(item)));
    let checks = lacking(new.checks, &old.checks);
    let (setup, share) = (lacking(new.setup, &old.setup), lacking(new.share, &old.share));
    let mut edits = Vec::from_iter((!checks.is_empty()).then_some(Edit::Terms { checks }));
    edits.extend((!setup.is_empty() || !share.is_empty()).then_some(Edit::Setup { setup, share }));
    edits
}

/// The proposal as the person's edit of the whole plan has left it, for the drafter to go on from.
pub fn as_edited(base: &str, edited: &str, proposal: &str) -> String {
    if is_unwritten(base) {
        return tidy(edited);
    }
    let edits = [removals("", proposal), blocks(base, edited, &Plan::parse(edited), Place::Last)].concat();
    plan::apply(proposal, &edits)
}

/// The edited plan without its new goals, and without the proposal's prose where that stands unchanged.
pub fn retract(base: &str, edited: &str, proposal: &str) -> String {
    let mut text = plan::apply(edited, &removals(base, edited));
    let (old, new) = (Plan::parse(base), Plan::parse(proposal));
    for section in PROSE {
        let Some(before) = Plan::parse(&text).section(section).map(str::to_owned) else { continue };
        let known: HashSet<String> = paragraphs(old.section(section)).collect();
        let proposed: Vec<String> =
            paragraphs(new.section(section)).filter(|text| !known.contains(text)).collect();
        let stays = |line: &&str| {
            !proposed.iter().any(|text| [text, &plan::escape(text)].contains(&&bare(line).to_owned()))
        };
        let after: String = before.split_inclusive('\n').filter(stays).collect();
        text = text.replacen(&before, after.trim_end(), 1);
    }
    text
}

/// A section's paragraphs, bullets and quotes, each as one line with no marker.
pub fn paragraphs(section: Option<&str>) -> impl Iterator<Item = String> {
    let mut found = vec![String::new()];
    for line in section.unwrap_or_default().lines() {
        if bare(line).is_empty() || syntax::list_item(line.trim()).is_some() {
            found.push(String::new());
        }
        if let Some(last) = found.last_mut() {
            syntax::join_line(last, bare(line));
        }
    }
    found
        .into_iter()
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty() && !text.starts_with("<!--"))
}

fn bare(line: &str) -> &str {
    let line = line.trim();
    syntax::list_item(line).map_or(line, |(_, text)| text).trim_start_matches(['>', ' '])
}

fn body(text: &str) -> &str {
    text[plan::body_start(text)..].trim_start_matches('\u{feff}')
}

fn blocks(before: &str, text: &str, plan: &Plan, place: Place) -> Vec<Edit> {
    let block = |goal: &Goal| Edit::AddBlock { source: text[goal.span.clone()].to_owned(), place };
    new_goals(before, plan).into_iter().map(block).collect()
}

fn removals(before: &str, text: &str) -> Vec<Edit> {
    new_goals(before, &Plan::parse(text))
        .into_iter()
        .map(|goal| Edit::Remove { id: goal.id.clone() })
        .collect()
}
