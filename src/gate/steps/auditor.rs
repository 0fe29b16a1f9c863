//! The auditor approves, with a receipt for every criterion, and without changing what it judges.

use std::fmt::{self, Display};

use crate::agent::Citation;
use crate::event::{self, GateStep};
use crate::evidence::Receipt;
use crate::gate::receipts::{self, Flaw, Witness};
use crate::gate::{Checkpoint, Judge, Pass, Policy, Step};
use crate::text;

pub const STEP: Step = Step {
    name: GateStep::new("auditor"),
    judge: Judge::Review(event::Step::Audit),
    policies: Policy::REVIEWED,
};

/// More tries than this for one criterion are not looked at, since each may run a command.
const CITATIONS_PER_CRITERION: usize = 5;

/// An approval, and the output that could bear it out.
pub struct Facts<'a> {
    pub criteria: usize,
    pub citations: &'a [Citation],
    /// The output of the auditor's own tool calls, where its backend reports that.
    pub recorded: &'a [Witness],
    /// The output of the checks, and of cited commands that glla ran again.
    pub ours: Vec<&'a Witness>,
}

/// Why a reply is no verdict.
#[derive(Debug, PartialEq)]
pub enum Violation {
    /// By criterion. With no flaw, no receipt was given.
    LacksReceipts(Vec<(usize, Option<Flaw>)>),
    ChangedCheckout(Vec<String>),
}

pub fn judge(facts: &Facts, checkpoint: &Checkpoint) -> Result<(Pass, Vec<Receipt>), Violation> {
    let (mut found, mut gaps) = (Vec::new(), Vec::new());
    for item in 1..=facts.criteria {
        match receipt(facts, item) {
            Ok(receipt) => found.push(receipt),
            Err(flaw) => gaps.push((item, flaw)),
        }
    }
    if gaps.is_empty() {
        Ok((Pass::new(&STEP, checkpoint), found))
    } else {
        Err(Violation::LacksReceipts(gaps))
    }
}

/// A cited command that has not run, and whose output could give a criterion the receipt that it lacks.
pub fn command_to_run<'a>(facts: &Facts<'a>) -> Option<&'a str> {
    let lacking = (1..=facts.criteria).filter(|item| receipt(facts, *item).is_err());
    let mut citations = lacking.flat_map(|item| citations(facts.citations, item));
    let is_due = |citation: &&Citation| {
        !receipts::is_empty(&citation.quote)
            && !facts.ours.iter().any(|witness| witness.ran(&citation.command))
    };
    citations.find(is_due).map(|citation| citation.command.as_str())
}

/// `changed` are the tracked files that differed after the audit. Running the checks again may rewrite what they did.
pub fn judge_checkout(changed: Vec<String>, rewritten_by_checks: &[&String]) -> Option<Violation> {
    let edited: Vec<String> =
        changed.into_iter().filter(|path| !rewritten_by_checks.contains(&path)).collect();
    (!edited.is_empty()).then_some(Violation::ChangedCheckout(edited))
}

fn citations(all: &[Citation], item: usize) -> impl Iterator<Item = &Citation> {
    all.iter().filter(move |citation| citation.item == item).take(CITATIONS_PER_CRITERION)
}

fn receipt(facts: &Facts, item: usize) -> Result<Receipt, Option<Flaw>> {
    let mut last_flaw = None;
    for Citation { command, quote, .. } in citations(facts.citations, item) {
        let cited =
            facts.recorded.iter().chain(facts.ours.iter().copied()).filter(|witness| witness.ran(command));
        match receipts::find(quote, cited.chain(facts.recorded)) {
            Ok((witness, lines)) => {
                return Ok(Receipt { item, command: witness.command.clone(), quote: lines });
            }
            Err(flaw) => last_flaw = Some(flaw),
        }
    }
    Err(last_flaw)
}

impl Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LacksReceipts(gaps) => {
                formatter.write_str("the approval lacks receipts:")?;
                gaps.iter().try_for_each(|(item, flaw)| {
                    write!(
                        formatter,
                        "\ncriterion {item}: {}",
                        flaw.map_or("no receipt was given", Flaw::explanation)
                    )
                })
            }
            Self::ChangedCheckout(paths) => {
                write!(
                    formatter,
                    "the audit changed the checkout, which it must only read: {}",
                    text::some_of(paths)
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_criterion_needs_output_of_the_command_that_it_cites() {
        let cite = |item, command: &str, quote: &str| Citation {
            item,
            command: command.into(),
            quote: quote.into(),
        };
        let citations = [cite(1, "test", "3 passed"), cite(2, "lint", "3 passed"), cite(3, "true", "")];
        let (test, lint) = (Witness::new("test", "ok: 3 passed"), Witness::new("lint", "clean"));
        let mut facts = Facts { criteria: 4, citations: &citations, recorded: &[], ours: vec![&test] };
        assert_eq!(command_to_run(&facts), Some("lint"));
        facts.ours.push(&lint);
        assert_eq!(command_to_run(&facts), None);
        let gaps = vec![(2, Some(Flaw::NotFound)), (3, Some(Flaw::Empty)), (4, None)];
        assert_eq!(judge(&facts, &Checkpoint::default()), Err(Violation::LacksReceipts(gaps)));
        facts.criteria = 1;
        assert_eq!(judge(&facts, &Checkpoint::default()).unwrap().1[0].quote, "ok: 3 passed");
    }

    #[test]
    fn an_audit_may_rewrite_only_what_the_checks_did() {
        let (lock, source) = ("Cargo.lock".to_owned(), "src/main.rs".to_owned());
        assert_eq!(judge_checkout(vec![lock.clone()], &[&lock]), None);
        assert_eq!(
            judge_checkout(vec![source.clone()], &[&lock]),
            Some(Violation::ChangedCheckout(vec![source]))
        );
    }
}
