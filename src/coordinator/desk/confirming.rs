//! `goals ready`: confirming the whole plan as it stands.

use jiff::Timestamp;

use super::Desk;
use super::landing::Delivery;
use super::proposal::Proposal;
use crate::agent::Prompts;
use crate::coordinator::request::Answer;
use crate::error::{Error, Result};
use crate::event::{Event, Outcome};
use crate::plan::{Edit, Globs, Goal, Mark};
use crate::proof::Casefile;
use crate::proof::evidence::Ending;
use crate::proof::history;
use crate::store::{Board, Closed, Ledger, Record, TermFiles};
use crate::text;

/// A confirmation that has been worked out and not yet stored.
pub struct Draft {
    pub proposal: Proposal,
    ledger: Ledger,
    /// The goals that were open, and that the person has marked as cancelled.
    cancelled: Vec<String>,
}

impl Desk {
    pub(super) fn confirm(
        &self,
        digest: &str,
        distrusted: &[String],
        worker_is_busy: bool,
    ) -> Result<Answer> {
        let Draft { proposal, ledger, cancelled } = self.draft(distrusted)?;
        if proposal.digest != digest {
            return Err(Error::refused("the plan changed while it was being confirmed")
                .hint("run `glla goals ready` again"));
        }
        let old = self.ledger().ok();
        if let Some(id) = old
            .iter()
            .flat_map(|old| old.record.live.keys())
            .find(|id| worker_is_busy && !ledger.record.live.contains_key(*id))
        {
            return Err(Error::refused(format!("the worker is at work on goal `{id}`"))
                .hint(format!("end it with `glla goal cancel {id}`")));
        }
        // A filter that appeared during a goal may be its worker's.
        if ledger.record.live.is_empty() {
            self.bench(&ledger)?.checkout.trust_filters(&self.project.repo)?;
        }
        let is_over = |goal: &&Goal| goal.blocked.is_some() && ledger.record.closed.contains_key(&goal.id);
        let unblocked = ledger
            .plan
            .goals
            .iter()
            .filter(is_over)
            .map(|goal| Edit::Blocked { id: goal.id.clone(), reason: None });
        let unblocked: Vec<Edit> = unblocked.collect();
        if !unblocked.is_empty() {
            self.edit(&unblocked)?;
        }
        self.store_confirmation(ledger, proposal.goals.clone(), "glla: confirm the plan".to_owned())?;
        let (ledger, casefile) = (self.ledger()?, Casefile::default());
        for goal in cancelled.iter().filter_map(|id| ledger.plan.goal(id)) {
            let ending = Ending::new(goal, &ledger.plan.terms, Outcome::Cancelled, &casefile);
            self.announce(&Ending { reason: Some("by a person"), ..ending });
        }
        let open =
            ledger.plan.goals.iter().filter(|goal| !ledger.record.closed.contains_key(&goal.id)).count();
        Ok(Answer::Done(format!(
            "confirmed {}, with {} open",
            self.project.plan_path,
            text::count(open, "goal")
        )))
    }

    pub(super) fn draft(&self, distrusted: &[String]) -> Result<Draft> {
        let board = self.board()?;
        let (old, (plan, text)) = (self.ledger().ok(), self.plan());
        let terms = self.confirmable_terms()?;
        let mut record = old.as_ref().map(|old| old.record.clone()).unwrap_or_default();
        record
            .closed
            .retain(|id, _| board.entry(id).is_some_and(|entry| !entry.deleted && entry.closed.is_some()));
        let begun = if old.is_none() { self.begun_elsewhere(&plan)? } else { None };
        let begun_id = begun.as_ref().map(|(id, _)| id.clone());
        let distrusted = [distrusted, begun_id.as_slice()].concat();
        record.live.extend(begun);
        let is_unsettled = |goal: &&Goal| {
            let closed = record.closed.get(&goal.id);
            goal.mark == Mark::Done
                && !distrusted.contains(&goal.id)
                && closed.is_none_or(|closed| !is_tick_of(closed, goal))
        };
        let ticked: Vec<&Goal> = plan.goals.iter().filter(is_unsettled).collect();
        let mut notes = Vec::from_iter(begun_id.map(|id| {
            format!(
                "goal `{id}` began on another branch and keeps its base, so the gate judges all work since"
            )
        }));
        let mut cancelled = Vec::new();
        for goal in plan.goals.iter().filter(|goal| !ticked.iter().any(|other| other.id == goal.id)) {
            let was = record.closed.get(&goal.id).map(|closed| closed.outcome);
            let stands = record.closed.get(&goal.id).is_some_and(|closed| is_tick_of(closed, goal));
            match (goal.mark, was) {
                (Mark::Cancelled, Some(Outcome::Cancelled | Outcome::Wiped)) => {}
                // Confirming is how a person agrees with the ruling.
                (Mark::Cancelled, Some(Outcome::Impossible)) => {
                    record
                        .closed
                        .entry(goal.id.clone())
                        .and_modify(|closed| closed.outcome = Outcome::Cancelled);
                }
                (Mark::Cancelled, _) => {
                    if old.as_ref().is_some_and(|old| old.plan.goal(&goal.id).is_some()) {
                        notes.push(format!("goal `{}` is cancelled", goal.id));
                        cancelled.push(goal.id.clone());
                    }
                    record.close(&[self.closing(goal, Outcome::Cancelled, false)]);
                }
                (_, Some(Outcome::Done)) | (Mark::Done, Some(Outcome::Accepted)) if stands => {}
                (_, Some(_)) => {
                    notes.push(format!("goal `{}` is open again", goal.id));
                    let closed = record.closed.remove(&goal.id);
                    record
                        .uncarried
                        .extend(closed.map(|closed| history::reopened_trailer(&goal.id, &closed.contract)));
                }
                (_, None) => {}
            }
        }
        notes.extend(self.settle_ticks(&ticked, &mut record)?);
        record.live.retain(|id, _| plan.goal(id).is_some());
        if let Some(old) = &old {
            self.refuse_to_drop_work(&old.record, &record, &board)?;
            notes.extend(self.protected_changes(old)?);
        }
        let ledger = Ledger::new(record, text.to_string(), terms);
        Ok(Draft { proposal: Proposal::new(old.as_deref(), &ledger, notes), ledger, cancelled })
    }

    /// The terms on disk, if they and the repository allow a confirmation.
    pub(super) fn confirmable_terms(&self) -> Result<TermFiles> {
        let project = &self.project;
        project.branch()?;
        project.repo.require_identity()?;
        if project.repo.is_ignored(&project.plan_path)? {
            return Err(Error::usage(format!("{} is ignored by git", project.plan_path))
                .hint("take it out of .gitignore, since its history is the evidence"));
        }
        let terms = TermFiles::read(project)?;
        project.settings_under(&terms)?;
        Prompts::load(&Vec::from_iter(terms.0.clone()))?;
        Ok(terms)
    }

    /// Stores a confirmation, and commits the plan and the terms unless a goal is live.
    pub(super) fn store_confirmation(
        &self,
        mut ledger: Ledger,
        goals: Vec<String>,
        subject: String,
    ) -> Result<()> {
        let (now, record) = (Timestamp::now(), &mut ledger.record);
        let tip = if record.live.is_empty() { self.tip()? } else { self.project.repo.head()? };
        (record.plan, record.confirmed_at, record.head) = (self.project.plan_path.clone(), now, tip.clone());
        let open = ledger.plan.goals.iter().filter(|goal| !record.closed.contains_key(&goal.id));
        record.queued =
            open.map(|goal| (goal.id.clone(), record.queued.get(&goal.id).copied().unwrap_or(now))).collect();
        self.replace_ledger(Some(ledger))?;
        if self.may_commit(&[])? {
            self.land(Delivery { subject, parent: tip, ..Delivery::default() })?;
        }
        if !goals.is_empty() {
            self.reporter.emit(None, Event::Confirmed { goals });
        }
        Ok(())
    }

    fn refuse_to_drop_work(&self, old: &Record, new: &Record, board: &Board) -> Result<()> {
        for (id, base) in old.live.iter().filter(|(id, _)| !new.live.contains_key(*id)) {
            let is_ticked =
                board.entry(id).is_some_and(|entry| !entry.deleted && entry.goal.mark == Mark::Done);
            if !is_ticked && self.has_work(base.start(), &self.snapshot()?)? {
                return Err(Error::refused(format!("goal `{id}` has unsigned work, and this plan drops it"))
                    .hint(format!("roll it back with `glla goal cancel {id}`, or if you only reworded it, add the line `- id: {id}` under it")));
            }
        }
        Ok(())
    }

    /// Confirming moves the base of goals that have not started, so it must show what it lets pass.
    fn protected_changes(&self, old: &Ledger) -> Result<Option<String>> {
        let globs: Vec<&String> = old
            .plan
            .terms
            .protect
            .iter()
            .chain(old.plan.goals.iter().flat_map(|goal| &goal.protect))
            .collect();
        let repo = &self.project.repo;
        let Some((since, head)) = old.record.head.as_ref().zip(repo.head()?).filter(|_| !globs.is_empty())
        else {
            return Ok(None);
        };
        let since = repo.merge_base(since, &head)?.unwrap_or(head.clone());
        let mut paths = self.changed_paths(&since, &head)?;
        paths.extend(self.snapshot()?.dirty.into_iter().map(|file| file.path));
        let globs = Globs::new(&globs);
        paths.retain(|path| globs.matches(path));
        Ok((!paths.is_empty()).then(|| {
            format!("protected files changed since the last confirmation: {}", text::some_of(&paths))
        }))
    }
}

fn is_tick_of(closed: &Closed, goal: &Goal) -> bool {
    matches!(closed.outcome, Outcome::Done | Outcome::Accepted) && closed.contract == goal.contract.hash
}
