//! What becomes of ticks that the ledger does not know.

use super::{Base, Closed, Ledger, Record, Stores, sign_off};
use crate::error::Result;
use crate::event::Outcome;
use crate::history::{self, Standing, trailers};
use crate::id::{CommitId, GoalId};
use crate::plan::{self, Edit, Goal, Mark, Place, Plan};
use crate::store::EVIDENCE_FOLDER;
use crate::text;

/// A first record for this branch: the ticks that history vouches for, so that they stay protected and rechecked.
pub fn inherited_record(stores: &Stores, plan: &Plan, except: &[GoalId]) -> Result<Record> {
    let live = begun_elsewhere(stores, plan)?.into_iter().collect();
    let mut found = Record { live, ..Record::default() };
    let is_candidate = |goal: &&Goal| {
        goal.mark == Mark::Done && !except.contains(&goal.id) && !found.live.contains_key(&goal.id)
    };
    let ticked: Vec<&Goal> = plan.goals.iter().filter(is_candidate).collect();
    settle(stores, &ticked, &mut found)?;
    found.closed.retain(|_, closed| closed.commit.is_some());
    Ok(Record { closed: found.closed, ..Record::default() })
}

/// Takes in the done goals that a pull or a merge has added to the plan, so that they are protected and rechecked.
pub fn take_in_pulled(stores: &Stores) -> Result<()> {
    let (ledger, plan, text) = (stores.ledger.get()?, stores.plan.plan(), stores.plan.text());
    let is_new = |goal: &&Goal| goal.mark == Mark::Done && ledger.plan.goal(&goal.id).is_none();
    let mut pulled: Vec<&Goal> = plan.goals.iter().filter(is_new).collect();
    let mut found = ledger.record.clone();
    settle(stores, &pulled, &mut found)?;
    pulled.retain(|goal| found.closed.get(&goal.id).is_some_and(|closed| closed.outcome == Outcome::Done));
    if pulled.is_empty() {
        return Ok(());
    }
    let (mut record, mut additions) = (ledger.record.clone(), Vec::new());
    for goal in &pulled {
        record.closed.extend(found.closed.remove_entry(&goal.id));
        additions.push(Edit::AddBlock { source: text[goal.span.clone()].to_owned(), place: Place::Last });
    }
    stores.ledger.replace(Ledger::new(
        record,
        plan::apply(&ledger.text, &additions),
        ledger.terms.clone(),
    ))?;
    let ids = text::some_of(&Vec::from_iter(pulled.iter().map(|goal| &goal.id)));
    stores.notice(None, format!("signed off elsewhere, and now protected and rechecked here too: {ids}"));
    Ok(())
}

/// Each tick is trusted from history, sent through the gate, or accepted. Returns what the person should know of that.
pub fn settle(stores: &Stores, ticked: &[&Goal], record: &mut Record) -> Result<Vec<String>> {
    let project = &stores.project;
    let neighbours = project.neighbours.iter().flat_map(|other| other.live.values());
    let bases: Vec<Base> = record.live.values().chain(neighbours).cloned().collect();
    let mut proofs = project.prove(ticked)?;
    let (mut accepted, mut unproven, mut cut_off) = (Vec::new(), Vec::new(), Vec::new());
    for goal in ticked {
        let was = record.closed.remove(&goal.id).map(|closed| closed.outcome);
        let mut proof = proofs.remove(&goal.id);
        if record.uncarried.iter().any(|trailer| trailers::reopens(trailer, &goal.id)) {
            proof = None;
        }
        let standing = proof.as_ref().map_or(Standing::Missing, |proof| proof.standing);
        let mut closing = sign_off::closing(project, goal, Outcome::Accepted, false);
        closing.closed.log = None;
        match proof.as_ref().and_then(|proof| proof.closes_as()) {
            Some((_, commit)) if may_be_a_workers(stores, goal, &commit.id, &bases)? => {
                unproven.push(&goal.id);
                continue;
            }
            Some((outcome, commit)) => {
                closing.closed = Closed::by_history(project, goal, outcome, commit)?;
                if proof.as_ref().is_some_and(|proof| proof.closing_commit().is_none()) {
                    cut_off.push(&goal.id);
                }
            }
            None if standing == Standing::Reworded && was != Some(Outcome::Accepted) => {
                unproven.push(&goal.id);
                continue;
            }
            None => {
                accepted.push(&goal.id);
                record.uncarried.push(trailers::accepted(goal));
            }
        }
        record.close(&[closing]);
    }
    let notes = [
        (cut_off, "done by their evidence files, since this shallow clone lacks their sign-offs"),
        (accepted, "accepted on your word, with no proof, since you ticked them"),
        (unproven, "ticked with no sign-off for their present words, so they go through the gate"),
    ];
    let notes = notes.into_iter().filter(|(ids, _)| !ids.is_empty());
    Ok(notes.map(|(ids, what)| format!("{what}: {}", text::some_of(&ids))).collect())
}

/// Whether a proof came after a live goal's base, and from no person's commit.
fn may_be_a_workers(stores: &Stores, goal: &Goal, commit: &CommitId, bases: &[Base]) -> Result<bool> {
    let repo = &stores.project.repo;
    for base in bases.iter().filter(|base| !base.user_commits.contains(commit)) {
        // In a shallow clone, any commit that holds the evidence may stand in for the sign-off.
        let is_as_at_base = repo.is_shallow()
            && goal.evidence.is_some()
            && !history::has_new_evidence(repo, &goal.id, base.start(), commit)?;
        if !is_as_at_base && !repo.is_ancestor(commit, base.start())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The open goal that began on another branch, and whose unsigned work this one holds. A new base would hide it.
pub(super) fn begun_elsewhere(stores: &Stores, plan: &Plan) -> Result<Option<(GoalId, Base)>> {
    let repo = &stores.project.repo;
    let Some(head) = repo.head()? else { return Ok(None) };
    for record in stores.project.records_of_all_branches()?.into_iter().rev() {
        for (id, base) in record.live.into_iter().filter(|(id, _)| plan.goal(id).is_some()) {
            if base.origin.is_some() || !repo.is_ancestor(&base.commit, &head)? {
                continue;
            }
            let changed = stores.worktree.changed_paths(&base.commit, &head)?;
            // Evidence since then means that the goal has had an ending on the way here.
            if !changed.is_empty() && !changed.iter().any(|path| path.starts_with(EVIDENCE_FOLDER)) {
                return Ok(Some((id, base)));
            }
        }
    }
    Ok(None)
}
