//! Commands that change one promise, and confirm only their own edit.

use std::collections::HashSet;

use super::{Desk, check_plan};
use crate::coordinator::request::Answer;
use crate::error::{Context, Error, Result};
use crate::plan::{self, Edit, Goal, Mark, Place};
use crate::proof::history;
use crate::store::Ledger;
use crate::text;

impl Desk {
    pub(super) fn amend(&self, edits: &[Edit]) -> Result<Answer> {
        let (path, name) = (self.project.plan_file(), &self.project.plan_path);
        self.confirmable_terms()?;
        let is_new = path.symlink_metadata().is_err();
        let text = if is_new { plan::BLANK.to_owned() } else { self.project.read_plan()? };
        let (before, after) = (check_plan(&text, name)?, check_plan(&plan::apply(&text, edits), name)?);
        let hash = |goal: Option<&Goal>| goal.map(|goal| goal.contract.hash.clone());
        let all = after.goals.iter().chain(before.goals.iter().filter(|goal| after.goal(&goal.id).is_none()));
        let ids: Vec<String> = all
            .map(|goal| goal.id.clone())
            .filter(|id| hash(before.goal(id)) != hash(after.goal(id)))
            .collect();
        let ledger = self.ledger().ok();
        if let Some(id) = ledger
            .iter()
            .flat_map(|ledger| ledger.record.live.keys())
            .find(|id| ids.contains(id) && after.goal(id).is_none())
        {
            return Err(Error::refused(format!("goal `{id}` has started"))
                .hint(format!("roll it back with `glla goal cancel {id}`")));
        }
        if ledger.as_ref().is_none_or(|ledger| ledger.record.live.is_empty()) {
            self.tip()?;
        }
        if is_new {
            std::fs::write(&path, &text).cannot(format_args!("write {name}"))?;
        }
        self.edit(edits)?;
        let terms: Vec<Edit> =
            edits.iter().filter(|edit| matches!(edit, Edit::Terms { .. })).cloned().collect();
        self.admit(&ids, &terms)
    }

    /// Makes the confirmed copy agree with the plan on these goals, and takes these edits of its terms.
    pub(super) fn admit(&self, ids: &[String], terms: &[Edit]) -> Result<Answer> {
        self.board()?;
        let (plan, text) = self.plan();
        let ledger = match self.ledger() {
            Ok(old) => {
                let edit = |id: &String| match (
                    plan.goal(id).and_then(|goal| text.get(goal.span.clone())),
                    old.plan.goal(id),
                ) {
                    (Some(source), Some(_)) => Edit::Replace { id: id.clone(), source: source.to_owned() },
                    (Some(source), None) => Edit::AddBlock { source: source.to_owned(), place: Place::Last },
                    (None, _) => Edit::Remove { id: id.clone() },
                };
                let edits: Vec<Edit> = ids.iter().map(edit).chain(terms.iter().cloned()).collect();
                let mut record = old.record.clone();
                record.closed.retain(|id, _| !ids.contains(id));
                Ledger::new(record, plan::apply(&old.text, &edits), old.terms.clone())
            }
            Err(_) => {
                let record = self.inherited_record(&plan, ids)?;
                let kept: HashSet<&String> = ids.iter().chain(record.closed.keys()).collect();
                let others = plan.goals.iter().filter(|goal| !kept.contains(&goal.id));
                let removals: Vec<Edit> = others.map(|goal| Edit::Remove { id: goal.id.clone() }).collect();
                Ledger::new(record, plan::apply(&text, &removals), self.confirmable_terms()?)
            }
        };
        let summary = if ids.is_empty() {
            "update the plan".to_owned()
        } else {
            format!("confirm {}", text::some_of(ids))
        };
        let present = ids.iter().filter(|id| plan.goal(id).is_some()).cloned().collect();
        self.store_confirmation(ledger, present, format!("glla: {}", text::head(&summary, 66)))?;
        Ok(Answer::Done(format!("{} is updated", self.project.plan_path)))
    }

    pub(super) fn reopen(&self, id: &str) -> Result<Answer> {
        let board = self.board()?;
        let entry = board.entry(id).filter(|entry| {
            entry.closed.is_some() || matches!(entry.goal.mark, Mark::Done | Mark::Cancelled)
        });
        let entry = entry.ok_or_else(|| {
            Error::refused(format!("goal `{id}` is already open")).hint("`glla run` works on it")
        })?;
        self.confirmable_terms()?;
        let edits = [
            Edit::Mark { id: id.to_owned(), mark: Mark::Open },
            Edit::Evidence { id: id.to_owned(), link: None },
        ];
        // In a fresh clone the goal is confirmed first, as ticked, so that one commit records the reopening.
        if self.ledger().map_or(true, |ledger| ledger.plan.goal(id).is_none()) {
            self.admit(std::slice::from_ref(&entry.goal.id), &[])?;
        }
        self.edit(&edits)?;
        let mut ledger = Ledger::clone(&*self.ledger()?);
        let contract = ledger
            .record
            .closed
            .remove(id)
            .map_or(entry.goal.contract.hash.clone(), |closed| closed.contract);
        ledger.record.uncarried.retain(|trailer| *trailer != history::accepted_trailer(&entry.goal));
        ledger.record.uncarried.push(history::reopened_trailer(id, &contract));
        self.store_confirmation(ledger, vec![id.to_owned()], format!("glla: reopen {id}"))?;
        Ok(Answer::Done(format!("goal `{id}` is open again")))
    }

    pub(super) fn clear(&self) -> Result<Answer> {
        self.ledger()?;
        self.replace_ledger(None)?;
        Ok(Answer::Done(format!("nothing is confirmed now; {} is as it was", self.project.plan_path)))
    }
}
