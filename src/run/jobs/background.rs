//! What a goal needs of the rest of the plan.

use std::cmp::Reverse;

use crate::agent::Background;
use crate::error::Result;
use crate::event::Recap;
use crate::evidence::Evidence;
use crate::id::GoalId;
use crate::plan::{self, Goal, Plan, Section};
use crate::project::{Project, Stores};
use crate::store::{evidence_data_path, private};
use crate::text;

const RECAPS: usize = 5;
const NEXT_GOALS: usize = 20;

/// `guidance` has a part of its own in a prompt, so it is left out of the interview.
pub fn of(plan: &Plan, id: &GoalId, guidance: &[String]) -> Background {
    if plan.goal(id).is_some_and(Goal::stands_alone) {
        return Background::default();
    }
    let lines = |section| {
        let lines = plan.section(section).unwrap_or_default().lines();
        lines.filter(|line| !line.trim().is_empty()).map(plan::unescape).collect()
    };
    let later = plan.goals.iter().filter(|goal| goal.id != *id && !goal.mark.is_closed());
    Background {
        purpose: plan.context().to_owned(),
        interview: interview(plan.section(Section::Interview).unwrap_or_default(), guidance),
        future_work: lines(Section::FutureWork),
        learnings: lines(Section::Learnings),
        recaps: Vec::new(),
        next_goals: later
            .take(NEXT_GOALS)
            .map(|goal| format!("- {}", text::one_line(&goal.title, 200)))
            .collect(),
    }
}

/// How the latest goals ended, oldest first.
pub fn recaps(stores: &Stores) -> Result<Vec<String>> {
    let ledger = stores.ledger.get()?;
    let mut closed: Vec<_> = ledger.record.closed.iter().collect();
    closed.sort_by_key(|(_, closed)| Reverse(closed.at));
    let latest = closed.into_iter().take(RECAPS).rev().map(|(id, closed)| {
        let title = ledger.plan.goal(id).map_or(id.as_str(), |goal| goal.title.as_str());
        let ending = recap(&stores.project, id).unwrap_or_else(|| closed.outcome.name().to_owned());
        format!("- {}: {ending}", text::one_line(title, 200))
    });
    Ok(latest.collect())
}

fn recap(project: &Project, id: &GoalId) -> Option<String> {
    let recap = private::load::<Evidence>(&project.root().join(evidence_data_path(id)))?.recap?;
    let mut parts = vec![recap.outcome, format!("changed {}", text::head(&recap.changed, 200))];
    for (label, words) in [("unresolved", recap.unresolved), ("next", recap.next)] {
        if ![Recap::NONE, Recap::NOT_RECORDED].contains(&words.as_str()) {
            parts.push(format!("{label}: {}", text::head(&words, 300)));
        }
    }
    Some(parts.join("; "))
}

/// Each block quote with the lines above it, which say when and to what question it was said.
fn interview(section: &str, guidance: &[String]) -> Vec<String> {
    // The plan's copy is escaped.
    let letters = |words: &str| words.replace(|letter: char| !letter.is_alphanumeric(), "");
    let known: Vec<String> = guidance.iter().map(|words| letters(words)).collect();
    let is_quote = |line: &&str| line.starts_with('>');
    let lines: Vec<&str> = section.lines().filter(|line| !line.trim().is_empty()).collect();
    let entries = lines.chunk_by(|line, next| !is_quote(line) || is_quote(next));
    let is_known = |entry: &[&str]| {
        known.contains(&letters(&entry.iter().copied().filter(is_quote).collect::<String>()))
    };
    entries.filter(|entry| !is_known(entry)).map(|entry| entry.join("\n")).collect()
}
