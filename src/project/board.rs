//! Each goal's state, from the plan as it is and the plan as it was confirmed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Closed, Ledger};
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::gate::steps::promise::{self, ChangedGoal};
use crate::id::{CommitId, ContractHash, GoalId};
use crate::plan::{self, Goal, Mark, Plan};
use crate::store::TermFiles;

#[derive(Debug, Clone, Default)]
pub struct Board {
    /// In the plan's order; deleted goals come last.
    pub entries: Vec<Entry>,
    /// The terms that differ from the confirmed ones.
    pub changed_terms: Vec<String>,
    /// Names the confirmed terms; `None` if nothing is confirmed.
    pub terms: Option<String>,
    /// Whether the done goals must be rechecked once no goal is open.
    pub recheck_due: bool,
    /// Whether the confirmed front matter says `checkout: worktree`.
    pub runs_in_worktree: bool,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub goal: Goal,
    pub state: State,
    pub reason: Option<String>,
    /// Whether a run may act on it: it is confirmed as it stands.
    pub confirmed: bool,
    pub deleted: bool,
    pub base: Option<CommitId>,
    pub closed: Option<Closed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Draft,
    Ready,
    Active,
    /// Only a running coordinator knows that a claim is in the gate; a board says `Active`.
    Auditing,
    Blocked,
    Changed,
    Done,
    Unverified,
    Accepted,
    Cancelled,
}

impl Board {
    /// `lapsed` names the goals whose record no longer stands.
    pub fn new(plan: &Plan, terms: &TermFiles, ledger: Option<&Ledger>, lapsed: &BTreeSet<GoalId>) -> Self {
        let Some(ledger) = ledger else {
            return Self { entries: plan.goals.iter().map(Entry::unconfirmed).collect(), ..Self::default() };
        };
        let present = plan.goals.iter().map(|goal| match ledger.plan.goal(&goal.id) {
            Some(promised) => Entry::promised(goal, promised, ledger, lapsed),
            None => Entry::unconfirmed(goal),
        });
        let deleted = ledger.plan.goals.iter().filter(|goal| plan.goal(&goal.id).is_none());
        let deleted = deleted.zip(plan.goals.len() + 1..).map(|(goal, position)| {
            let mut entry = Entry::promised(goal, goal, ledger, lapsed).changed("deleted");
            entry.deleted = true;
            entry.goal.position = position;
            entry
        });
        let mut changed_terms = terms.differences(&ledger.terms);
        if ledger.terms.complete(&plan.terms) != ledger.plan.terms {
            changed_terms.insert(0, "the plan's front matter".to_owned());
        }
        Self {
            entries: present.chain(deleted).collect(),
            changed_terms,
            terms: Some(ledger.terms_digest()),
            recheck_due: ledger.record.recheck_due,
            runs_in_worktree: ledger.plan.terms.in_worktree,
        }
    }

    pub fn entry(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.goal.id == id)
    }

    /// The goal, if it is confirmed and still to be done.
    pub fn open_entry(&self, id: &str) -> Result<&Entry> {
        let entry = self.entry(id).ok_or_else(|| Error::usage(format!("the plan has no goal `{id}`")))?;
        match (&entry.closed, entry.confirmed) {
            (None, true) => Ok(entry),
            (Some(closed), _) => {
                Err(Error::refused(format!("goal `{id}` is already {}", closed.outcome.name()))
                    .hint(format!("to do it again, run `glla goals reopen {id}`")))
            }
            (None, false) => {
                let why = entry
                    .reason
                    .as_deref()
                    .map_or("is not confirmed on this branch".to_owned(), |how| format!("was {how}"));
                Err(Error::refused(format!("goal `{id}` {why}")).hint("run `glla goals ready`"))
            }
        }
    }

    /// Refuses if any of these goals is no longer as a person was shown it.
    pub fn require_contracts(&self, shown: &[(GoalId, ContractHash)]) -> Result<()> {
        let is_as_shown = |(id, hash): &(GoalId, ContractHash)| {
            self.entry(id).is_some_and(|entry| !entry.deleted && entry.goal.contract.hash == *hash)
        };
        if shown.iter().all(is_as_shown) {
            return Ok(());
        }
        Err(Error::refused("the plan changed while it was being confirmed").hint("run the command again"))
    }

    /// The goal that a person means by an id, a position, or a title or part of one.
    pub fn pick(&self, query: &str) -> Result<&Entry> {
        let goal = plan::pick(self.entries.iter().map(|entry| &entry.goal), query)?;
        Ok(&self.entries[goal.position - 1])
    }

    /// The goal that holds the worktree.
    pub fn live(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.base.is_some())
    }

    /// The confirmed goals that are still to be done, in order.
    pub fn open(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_open())
    }

    /// What differs from the confirmed promise, seen from this goal or else from the end of the plan.
    pub fn changed_promises(&self, id: Option<&GoalId>) -> promise::Changes {
        let position = id.and_then(|id| self.entry(id)).map_or(usize::MAX, |entry| entry.goal.position);
        let changed = self.entries.iter().filter(|entry| entry.state == State::Changed);
        let goals = changed.map(|entry| ChangedGoal {
            id: entry.goal.id.clone(),
            how: entry.reason.clone().unwrap_or_else(|| "changed".to_owned()),
            is_later: !entry.deleted && entry.closed.is_none() && entry.goal.position > position,
        });
        promise::Changes { terms: self.changed_terms.clone(), goals: goals.collect() }
    }

    pub fn broken_promise(&self, id: Option<&GoalId>) -> Option<String> {
        promise::judge(&self.changed_promises(id)).map(|violation| violation.to_string())
    }
}

impl Entry {
    pub fn is_open(&self) -> bool {
        self.confirmed && self.closed.is_none()
    }

    fn unconfirmed(goal: &Goal) -> Self {
        let state = match goal.mark {
            Mark::Done => State::Unverified,
            Mark::Cancelled => State::Cancelled,
            Mark::Open | Mark::Active | Mark::Blocked => State::Draft,
        };
        Self {
            goal: goal.clone(),
            state,
            reason: None,
            confirmed: false,
            deleted: false,
            base: None,
            closed: None,
        }
    }

    fn promised(goal: &Goal, promised: &Goal, ledger: &Ledger, lapsed: &BTreeSet<GoalId>) -> Self {
        let closed = ledger.record.closed.get(&goal.id).filter(|_| !lapsed.contains(&goal.id)).cloned();
        let base = ledger.record.live.get(&goal.id).map(|base| base.commit.clone());
        let outcome = closed.as_ref().map(|closed| closed.outcome);
        let entry = Self { confirmed: true, base, closed, ..Self::unconfirmed(goal) };
        let state = match (outcome, goal.mark) {
            (Some(Outcome::Cancelled | Outcome::Wiped | Outcome::Impossible), Mark::Cancelled) => {
                State::Cancelled
            }
            _ if goal.contract.hash != promised.contract.hash => return entry.changed("reworded"),
            (_, Mark::Cancelled) => return entry.changed("cancelled"),
            (Some(Outcome::Done), _) => State::Done,
            (Some(Outcome::Accepted), Mark::Done) => State::Accepted,
            // A person has taken back a tick or a cancellation, which waits for `ready` like a new goal.
            (Some(_), _) => return Self::unconfirmed(goal),
            (None, Mark::Done)
                if lapsed.contains(&goal.id) && !ledger.record.closed.contains_key(&goal.id) =>
            {
                return entry.changed("signed off elsewhere");
            }
            (None, Mark::Done) => State::Unverified,
            (None, Mark::Blocked) => State::Blocked,
            (None, _) if entry.base.is_some() => State::Active,
            (None, _) => State::Ready,
        };
        let reason = match state {
            State::Blocked => Some(goal.blocked.clone().unwrap_or_else(|| "marked by hand".to_owned())),
            State::Cancelled if outcome == Some(Outcome::Impossible) => Some("ruled impossible".to_owned()),
            State::Done if goal.mark != Mark::Done => Some(format!(
                "its sign-off stands, so the tick is put back; to do it again, run `glla goals reopen {}`",
                goal.id
            )),
            State::Draft
            | State::Ready
            | State::Active
            | State::Auditing
            | State::Changed
            | State::Done
            | State::Unverified
            | State::Accepted
            | State::Cancelled => None,
        };
        Self { state, reason, ..entry }
    }

    fn changed(self, how: &str) -> Self {
        Self {
            state: State::Changed,
            reason: Some(format!("{how} since it was confirmed")),
            confirmed: false,
            ..self
        }
    }
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::Ready => "ready",
            Self::Active => "active",
            Self::Auditing => "auditing",
            Self::Blocked => "blocked",
            Self::Changed => "changed",
            Self::Done => "done",
            Self::Unverified => "unverified",
            Self::Accepted => "accepted",
            Self::Cancelled => "cancelled",
        }
    }
}
