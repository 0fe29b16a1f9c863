//! Commands that change one promise, and confirm only their own edit.

use std::collections::HashSet;
use std::fs;

use super::confirm::{self, confirmable_terms};
use super::{Ledger, Stores, check_plan, ticks};
use crate::error::{Context, Error, Result};
use crate::history::trailers;
use crate::id::GoalId;
use crate::plan::{self, Edit, Goal, Mark, Place, Plan};
use crate::text;

/// Edits the plan, and confirms the goals that the edits add, reword or remove.
pub fn amend(stores: &Stores, edits: &[Edit]) -> Result<String> {
    let project = &stores.project;
    let (path, name) = (project.plan_file(), &project.plan_path);
    confirmable_terms(project)?;
    let is_new = path.symlink_metadata().is_err();
    let text = if is_new { plan::BLANK.to_owned() } else { project.read_plan()? };
    let (before, after) = (check_plan(&text, name)?, check_plan(&plan::apply(&text, edits), name)?);
    let hash = |goal: Option<&Goal>| goal.map(|goal| goal.contract.hash.clone());
    let all = after.goals.iter().chain(before.goals.iter().filter(|goal| after.goal(&goal.id).is_none()));
    let ids: Vec<GoalId> =
        all.map(|goal| goal.id.clone()).filter(|id| hash(before.goal(id)) != hash(after.goal(id))).collect();
    let live = stores.ledger.find().map(|ledger| ledger.record.live.clone()).unwrap_or_default();
    if let Some(id) = live.keys().find(|id| ids.contains(id) && after.goal(id).is_none()) {
        return Err(Error::refused(format!("goal `{id}` has started"))
            .hint(format!("roll it back with `glla goal cancel {id}`")));
    }
    if live.is_empty() {
        stores.worktree.tip()?;
    }
    if is_new {
        fs::write(&path, &text).cannot(format_args!("write {name}"))?;
    }
    stores.plan.edit(edits)?;
    let terms: Vec<Edit> = edits
        .iter()
        .filter(|edit| matches!(edit, Edit::Terms { .. } | Edit::Setup { .. }))
        .cloned()
        .collect();
    admit(stores, &ids, &terms)
}

/// Makes the confirmed copy agree with the plan on these goals, and takes these edits of its terms.
pub fn admit(stores: &Stores, ids: &[GoalId], terms: &[Edit]) -> Result<String> {
    stores.plan.board()?;
    let (plan, text) = (stores.plan.plan(), stores.plan.text());
    let ledger = if stores.ledger.find().is_some() {
        ticks::take_in_pulled(stores)?;
        let old = stores.ledger.get()?;
        let edits = [admissions(&old.plan, &plan, &text, ids).as_slice(), terms].concat();
        let mut record = old.record.clone();
        record.closed.retain(|id, _| !ids.contains(id));
        Ledger::new(record, plan::apply(&old.text, &edits), old.terms.clone())
    } else {
        let record = ticks::inherited_record(stores, &plan, ids)?;
        let kept: HashSet<&GoalId> = ids.iter().chain(record.closed.keys()).collect();
        let others = plan.goals.iter().filter(|goal| !kept.contains(&goal.id));
        let removals: Vec<Edit> = others.map(|goal| Edit::Remove { id: goal.id.clone() }).collect();
        Ledger::new(record, plan::apply(&text, &removals), confirmable_terms(&stores.project)?)
    };
    let summary =
        if ids.is_empty() { "update the plan".to_owned() } else { format!("confirm {}", text::some_of(ids)) };
    let present = ids.iter().filter(|id| plan.goal(id).is_some()).cloned().collect();
    confirm::store(stores, ledger, present, format!("glla: {}", text::head(&summary, 66)))?;
    Ok(format!("{} is updated", stores.project.plan_path))
}

/// The edits that make the confirmed plan `old` agree on these goals with `plan`, which reads `text`.
pub(super) fn admissions(old: &Plan, plan: &Plan, text: &str, ids: &[GoalId]) -> Vec<Edit> {
    let edit = |id: &GoalId| {
        let source = plan.goal(id).map(|goal| text[goal.span.clone()].to_owned());
        match (source, old.goal(id)) {
            (Some(source), Some(_)) => Edit::Replace { id: id.clone(), source },
            (Some(source), None) => Edit::AddBlock { source, place: Place::Last },
            (None, _) => Edit::Remove { id: id.clone() },
        }
    };
    ids.iter().map(edit).collect()
}

pub fn reopen(stores: &Stores, id: &GoalId) -> Result<String> {
    let board = stores.plan.board()?;
    let entry = board.entry(id).filter(|entry| entry.closed.is_some() || entry.goal.mark.is_closed());
    let entry = entry.ok_or_else(|| {
        Error::refused(format!("goal `{id}` is already open")).hint("`glla run` works on it")
    })?;
    confirmable_terms(&stores.project)?;
    // In a fresh clone the goal is confirmed first, as ticked, so that one commit records the reopening.
    if stores.ledger.find().is_none_or(|ledger| ledger.plan.goal(id).is_none()) {
        admit(stores, std::slice::from_ref(id), &[])?;
    }
    stores.plan.edit(&[
        Edit::Mark { id: id.clone(), mark: Mark::Open },
        Edit::Evidence { id: id.clone(), link: None },
    ])?;
    let mut ledger = Ledger::clone(&*stores.ledger.get()?);
    let closed = ledger.record.closed.remove(id);
    let contract = closed.map_or(entry.goal.contract.hash.clone(), |closed| closed.contract);
    ledger.record.uncarried.retain(|trailer| *trailer != trailers::accepted(&entry.goal));
    ledger.record.uncarried.push(trailers::reopened(id, &contract));
    confirm::store(stores, ledger, vec![id.clone()], format!("glla: reopen {id}"))?;
    Ok(format!("goal `{id}` is open again"))
}

pub fn clear(stores: &Stores) -> Result<String> {
    stores.ledger.get()?;
    stores.ledger.forget()?;
    Ok(format!("nothing is confirmed now; {} is as it was", stores.project.plan_path))
}
