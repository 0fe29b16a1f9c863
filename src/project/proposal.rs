//! What `goals ready` shows before it confirms.

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::{Ledger, amend};
use crate::id::GoalId;
use crate::plan::{self, Goal, Kind, Mark, Plan, Terms};
use crate::store::TermFiles;
use crate::text;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// Names exactly what is shown here.
    pub digest: String,
    /// The terms and the contracts, against the confirmed ones. Empty if they are the same.
    pub diff: String,
    /// The goals that are new or reworded.
    pub goals: Vec<GoalId>,
    /// Every command of the terms and of those goals.
    pub commands: Vec<String>,
    /// What else confirming does, or the person should know first.
    pub notes: Vec<String>,
    /// Whether confirming would change what is confirmed.
    pub changes: bool,
}

impl Proposal {
    /// What confirming only these goals of the plan would confirm. A first confirmation covers the `terms` too.
    pub fn of_goals(old: Option<&Ledger>, text: &str, terms: TermFiles, ids: &[GoalId]) -> Self {
        let (known, terms) = match old {
            Some(old) => (old.text.to_string(), old.terms.clone()),
            None => ([&text[..plan::body_start(text)], plan::BLANK].concat(), terms),
        };
        let edits = amend::admissions(&Plan::parse(&known), &Plan::parse(text), text, ids);
        let record = old.map(|old| old.record.clone()).unwrap_or_default();
        Self::new(old, &Ledger::new(record, plan::apply(&known, &edits), terms), Vec::new())
    }

    /// `notes` say what becomes of ticks and cancellations.
    pub(super) fn new(old: Option<&Ledger>, new: &Ledger, mut notes: Vec<String>) -> Self {
        let is_new = |goal: &&Goal| {
            old.and_then(|old| old.plan.goal(&goal.id))
                .is_none_or(|old| old.contract.hash != goal.contract.hash)
        };
        let goals: Vec<&Goal> = new.plan.goals.iter().filter(is_new).collect();
        let mut diff = file_diffs(old, new);
        for goal in &goals {
            let before = old.and_then(|old| old.plan.goal(&goal.id)).map_or("", |old| &old.contract.text);
            diff += &unified(&format!("goal {}", goal.id), before, &goal.contract.text);
        }
        for gone in
            old.iter().flat_map(|old| &old.plan.goals).filter(|goal| new.plan.goal(&goal.id).is_none())
        {
            diff += &unified(&format!("goal {} (deleted)", gone.id), &gone.contract.text, "");
        }
        let changes = !diff.is_empty() || !notes.is_empty();
        let digest = text::sha256(format!("{diff}\0{}\0{}", notes.join("\0"), new.terms_digest()));
        let terms = &new.plan.terms;
        let mut commands = [terms.setup.as_slice(), &terms.checks].concat();
        for goal in goals.iter().filter(|goal| goal.mark != Mark::Cancelled) {
            commands.extend(goal.verify.iter().map(|verify| verify.command.clone()));
            commands.extend(goal.loop_rules.as_ref().and_then(|rules| rules.measure.clone()));
        }
        let mut seen = std::collections::HashSet::new();
        commands.retain(|command| seen.insert(command.clone()));
        let is_unchecked = |goal: &&&Goal| {
            goal.kind == Kind::Goal && goal.verify.is_empty() && !new.record.closed.contains_key(&goal.id)
        };
        let unchecked: Vec<&str> = goals.iter().filter(is_unchecked).map(|goal| goal.id.as_str()).collect();
        if !unchecked.is_empty() {
            notes.push(format!(
                "no command checks these goals, so only the reviewers judge them: {}",
                text::some_of(&unchecked)
            ));
        }
        Self {
            digest,
            diff,
            goals: goals.iter().map(|goal| goal.id.clone()).collect(),
            commands,
            notes,
            changes,
        }
    }
}

fn file_diffs(old: Option<&Ledger>, new: &Ledger) -> String {
    let mut diff = unified(
        "front matter",
        &old.map(|old| shown(&old.plan.terms)).unwrap_or_default(),
        &shown(&new.plan.terms),
    );
    let none = Default::default();
    let before = old.map_or(&none, |old| &old.terms);
    for path in new.terms.differences(before) {
        let [before, after] =
            [before, &new.terms].map(|terms| String::from_utf8_lossy(terms.get(&path).unwrap_or_default()));
        diff += &unified(&path, &before, &after);
    }
    diff
}

fn shown(terms: &Terms) -> String {
    let lists = [
        ("checks", &terms.checks),
        ("protect", &terms.protect),
        ("setup", &terms.setup),
        ("share", &terms.share),
        ("keep", &terms.keep),
        ("retire", &terms.retire),
    ];
    let lines = lists
        .into_iter()
        .flat_map(|(key, values)| values.iter().map(move |value| format!("{key}: {value}\n")));
    lines.chain(terms.in_worktree.then(|| "checkout: worktree\n".to_owned())).collect()
}

fn unified(name: &str, before: &str, after: &str) -> String {
    let [before, after] =
        [before, after].map(|text| text.lines().map(|line| format!("{line}\n")).collect::<String>());
    let diff = TextDiff::from_lines(&before, &after);
    let changes =
        diff.grouped_ops(3).into_iter().flatten().flat_map(|op| diff.iter_changes(&op).collect::<Vec<_>>());
    let lines: String = changes.map(|change| format!("{} {}", change.tag(), change.value())).collect();
    if lines.is_empty() { lines } else { format!("@ {name}\n{lines}") }
}
