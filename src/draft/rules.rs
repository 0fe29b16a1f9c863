//! What a proposal must be before the person sees it.

use std::sync::LazyLock;

use regex::Regex;

use super::graft::{self, new_goals, paragraphs};
use super::{Draft, Kind};
use crate::plan::{self, Goal, Mark, Plan, Problem, Section, Severity, Terms};
use crate::text;

const NUMBERS: &str = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen twenty";

#[derive(Default)]
pub struct Found {
    /// It cannot be shown like this.
    pub faults: Vec<String>,
    /// Worth one more try. After that the person judges, since these rules can be wrong about their words.
    pub doubts: Vec<String>,
}

/// `ground` is the plan that the proposal is added to.
pub fn check(draft: &Draft, ground: &str, proposal: &str) -> Found {
    let mut found = Found::default();
    let (old, new) = (Plan::parse(ground), Plan::parse(proposal));
    let whole = Plan::parse(&graft::onto(ground, proposal, draft.kind));
    let goals = new_goals(ground, &whole);

    // A goal is judged where it will stand, since `after` may name a goal of the plan.
    let is_in = |goal: &Goal, problem: &Problem| goal.span.contains(&problem.span.start);
    let in_prose = new.problems.iter().filter(|problem| !new.goals.iter().any(|goal| is_in(goal, problem)));
    found.note(in_prose, worded);
    for goal in &goals {
        let own = whole.problems.iter().filter(|problem| is_in(goal, problem));
        found.note(own, |problem| format!("goal `{}`: {}", goal.id, mendable(problem)));
        if goal.mark != Mark::Open || goal.evidence.is_some() || goal.blocked.is_some() {
            found
                .faults
                .push(format!("goal `{}` must be open: `[ ]`, with no `evidence` or `blocked`", goal.id));
        }
    }
    for goal in new
        .goals
        .iter()
        .filter(|goal| old.goal(&goal.id).is_some_and(|old| old.contract.hash != goal.contract.hash))
    {
        found.faults.push(format!(
            "the plan has a goal `{}` already, and a draft changes none; leave it out, or give the new goal another title",
            goal.id
        ));
    }
    if goals.is_empty() {
        found
            .faults
            .push("it has no new goal; write each as `1. [ ] goal: Title`, under a Goals heading".into());
    } else if draft.kind == Kind::Loop && !matches!(goals[..], [goal] if goal.kind == plan::Kind::Loop) {
        found
            .faults
            .push("the person wants one loop; write one block that starts `1. [ ] loop: Target`".into());
    }
    let others =
        |terms: &Terms| Terms { checks: Vec::new(), setup: Vec::new(), share: Vec::new(), ..terms.clone() };
    if ![Terms::default(), others(&whole.terms)].contains(&others(&new.terms)) {
        found.faults.push(
            "a draft can add only `checks`, `setup` and `share` to this plan's front matter; put `protect` on the goals, and tell the person about the rest"
                .into(),
        );
    }

    if draft.kind != Kind::Items {
        found.doubts.extend(vague(proposal, &goals));
        found.doubts.extend(misquotes(draft, &old, &new));
    }
    let wanted = draft.said.iter().rev().find_map(|words| separate_items(&words.text));
    if let Some(wanted) = wanted.filter(|wanted| draft.kind != Kind::Loop && *wanted != goals.len()) {
        let has = text::count(goals.len(), "goal");
        found
            .doubts
            .push(format!("{wanted} items with a commit each are {wanted} goals, and the draft has {has}"));
    }
    found
}

pub fn worded(problem: &Problem) -> String {
    format!("line {}: {}", problem.line, mendable(problem))
}

/// The N of "N items, one commit each".
pub fn separate_items(words: &str) -> Option<usize> {
    static EACH: LazyLock<Regex> = LazyLock::new(|| {
        let each = r"\b(?:(?:one|1|a|a single) commit (?:each|per|for each|apiece)|each (?:\w+ ){0,3}own commit|separate commits)\b";
        Regex::new(each).expect("the pattern is valid")
    });
    let words = text::squeeze(&words.to_lowercase());
    let each = EACH.find(&words)?;
    let number = |word: &str| {
        let word = word.trim_matches(['(', '"', '\'']);
        word.parse().ok().or_else(|| Some(NUMBERS.split(' ').position(|name| name == word)? + 1))
    };
    // A count has a plural soon after it, which tells it from a version, a port or a line number.
    let is_plural =
        |word: &&str| word.trim_end_matches(|letter: char| !letter.is_alphabetic()).ends_with('s');
    let counts = |part: &str| -> Vec<usize> {
        let part: Vec<&str> = part.split(' ').collect();
        let count = |(at, word): (usize, &&str)| {
            number(word).filter(|_| part[at + 1..].iter().take(3).any(is_plural))
        };
        part.iter().enumerate().filter_map(count).filter(|count| *count > 1).collect()
    };
    let (before, after) = (counts(&words[..each.start()]), counts(&words[each.end()..]));
    before.last().or(after.first()).copied()
}

impl Found {
    fn note<'a>(&mut self, problems: impl Iterator<Item = &'a Problem>, word: impl Fn(&Problem) -> String) {
        for problem in problems {
            let list = if problem.severity == Severity::Error { &mut self.faults } else { &mut self.doubts };
            list.push(word(problem));
        }
    }
}

fn mendable(problem: &Problem) -> String {
    problem.mend.iter().fold(problem.message.clone(), |message, mend| format!("{message}; {mend}"))
}

/// The goals that do not say how they could fail, or how to tell.
fn vague(proposal: &str, goals: &[&Goal]) -> Vec<String> {
    let copies = plan::copies(proposal);
    let lacking = |name: &str, labels: &[&str]| {
        let is_it =
            |(label, _): &(String, String)| labels.iter().any(|known| label.to_lowercase().contains(known));
        let without = copies
            .iter()
            .filter(|(goal, copy)| goal.kind == plan::Kind::Goal && !copy.fields.iter().any(is_it));
        let ids: Vec<&str> = without
            .map(|(goal, _)| goal.id.as_str())
            .filter(|id| goals.iter().any(|goal| goal.id == *id))
            .collect();
        (!ids.is_empty()).then(|| format!("these goals have no `{name}`: {}", text::some_of(&ids)))
    };
    [
        lacking("subtle failure mode", &["failure mode"]),
        lacking("discriminator", &["discriminator", "deliverable"]),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The auditor takes User voice for the person's own words.
fn misquotes(draft: &Draft, old: &Plan, new: &Plan) -> Vec<String> {
    let letters = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let said = draft.said.iter().map(|words| words.text.as_str()).chain(old.section(Section::Voice));
    let said: String = said.map(letters).collect();
    let is_said =
        |quote: &String| quote.replace("...", "…").split('…').all(|part| said.contains(&letters(part)));
    paragraphs(new.section(Section::Voice))
        .filter(|quote| !is_said(quote))
        .map(|quote| {
            format!("User voice has words that are not in the interview: {}", text::one_line(&quote, 200))
        })
        .collect()
}
