//! `goals ready`: confirming the whole plan as it stands.

use jiff::Timestamp;

use super::commit::{self, NewCommit};
use super::{Board, Closed, Ledger, Project, Proposal, Record, Stores, sign_off, ticks};
use crate::agent::Prompts;
use crate::checks;
use crate::error::{Error, Result};
use crate::event::{Event, Outcome};
use crate::evidence::{Ending, Findings};
use crate::history::trailers;
use crate::id::GoalId;
use crate::plan::{Edit, Globs, Goal, Mark};
use crate::repo::Checkout;
use crate::store::TermFiles;
use crate::text;

/// A confirmation that has been worked out and not yet stored.
struct Draft {
    proposal: Proposal,
    ledger: Ledger,
    /// The goals that were open, and that the person has marked as cancelled.
    cancelled: Vec<GoalId>,
}

/// What confirming would confirm. `distrusted` names the goals whose ticks appeared while an agent or a check ran.
pub fn propose(stores: &Stores, distrusted: &[GoalId]) -> Result<Proposal> {
    Ok(draft(stores, distrusted)?.proposal)
}

/// Confirms the plan, if it is still what the proposal with this digest showed.
pub fn confirm(stores: &Stores, digest: &str, distrusted: &[GoalId], worker_is_busy: bool) -> Result<String> {
    let Draft { proposal, ledger, cancelled } = draft(stores, distrusted)?;
    if proposal.digest != digest {
        return Err(Error::refused("the plan changed while it was being confirmed")
            .hint("run `glla goals ready` again"));
    }
    if worker_is_busy
        && let Some(old) = stores.ledger.find()
        && let Some(id) = old.record.live.keys().find(|id| !ledger.record.live.contains_key(*id))
    {
        return Err(Error::refused(format!("the worker is at work on goal `{id}`"))
            .hint(format!("end it with `glla goal cancel {id}`")));
    }
    // A filter that appeared during a goal may be its worker's.
    if ledger.record.live.is_empty() {
        Checkout::open(&stores.project.repo, &checks::checkouts_folder()?)?.trust_filters()?;
    }
    let is_closed = |goal: &&Goal| ledger.record.closed.contains_key(&goal.id);
    let blocked = ledger.plan.goals.iter().filter(is_closed).filter(|goal| goal.blocked.is_some());
    let unblocked: Vec<Edit> =
        blocked.map(|goal| Edit::Blocked { id: goal.id.clone(), reason: None }).collect();
    if !unblocked.is_empty() {
        stores.plan.edit(&unblocked)?;
    }
    let (plan, open) =
        (ledger.plan.clone(), ledger.plan.goals.iter().filter(|goal| !is_closed(goal)).count());
    store(stores, ledger, proposal.goals, "glla: confirm the plan".to_owned())?;
    for goal in cancelled.iter().filter_map(|id| plan.goal(id)) {
        let findings = Findings::default();
        let ending = Ending::new(goal, &plan.terms, Some(Outcome::Cancelled), &findings);
        sign_off::announce(
            stores,
            &sign_off::evidence(stores, &Ending { reason: Some("by a person"), ..ending }),
        );
    }
    Ok(format!("confirmed {}, with {} open", stores.project.plan_path, text::count(open, "goal")))
}

/// The terms on disk, if they and the repository allow a confirmation.
pub(super) fn confirmable_terms(project: &Project) -> Result<TermFiles> {
    project.branch()?;
    project.repo.require_identity()?;
    if project.repo.is_ignored(&project.plan_path)? {
        return Err(Error::usage(format!("{} is ignored by git", project.plan_path))
            .hint("take it out of .gitignore, since its history is the evidence"));
    }
    let terms = project.term_files()?;
    project.settings_under(&terms)?;
    Prompts::load(&Vec::from_iter(terms.0.clone()))?;
    Ok(terms)
}

/// Stores a confirmation, and commits the plan and the terms unless a goal is live.
pub(super) fn store(stores: &Stores, mut ledger: Ledger, goals: Vec<GoalId>, subject: String) -> Result<()> {
    let (now, record) = (Timestamp::now(), &mut ledger.record);
    let tip = if record.live.is_empty() { stores.worktree.tip()? } else { stores.project.repo.head()? };
    record.plan = stores.project.plan_path.clone();
    record.confirmed_at = now;
    record.head = tip.clone();
    let open = ledger.plan.goals.iter().filter(|goal| !record.closed.contains_key(&goal.id));
    record.queued =
        open.map(|goal| (goal.id.clone(), record.queued.get(&goal.id).copied().unwrap_or(now))).collect();
    stores.ledger.replace(ledger)?;
    if commit::is_allowed(stores, &[])? {
        commit::make(stores, NewCommit { subject, parent: tip, ..NewCommit::default() })?;
    }
    if !goals.is_empty() {
        (stores.emit)(None, Event::Confirmed { goals });
    }
    Ok(())
}

fn draft(stores: &Stores, distrusted: &[GoalId]) -> Result<Draft> {
    let board = stores.plan.board()?;
    let (old, plan) = (stores.ledger.find(), stores.plan.plan());
    let terms = confirmable_terms(&stores.project)?;
    let mut record = old.as_ref().map(|old| old.record.clone()).unwrap_or_default();
    record
        .closed
        .retain(|id, _| board.entry(id).is_some_and(|entry| !entry.deleted && entry.closed.is_some()));
    let (mut distrusted, mut notes) = (distrusted.to_vec(), Vec::new());
    if old.is_none()
        && let Some((id, base)) = ticks::begun_elsewhere(stores, &plan)?
    {
        notes.push(format!(
            "goal `{id}` began on another branch and keeps its base, so the gate judges all work since"
        ));
        distrusted.push(id.clone());
        record.live.insert(id, base);
    }
    let (ticked, others): (Vec<&Goal>, Vec<&Goal>) = plan.goals.iter().partition(|goal| {
        let is_known = record.closed.get(&goal.id).is_some_and(|closed| is_tick_of(closed, goal));
        goal.mark == Mark::Done && !is_known && !distrusted.contains(&goal.id)
    });
    let mut cancelled = Vec::new();
    for goal in others {
        let was = record.closed.get(&goal.id).map(|closed| closed.outcome);
        let stands = record.closed.get(&goal.id).is_some_and(|closed| is_tick_of(closed, goal));
        match (goal.mark, was) {
            (Mark::Cancelled, Some(Outcome::Cancelled | Outcome::Wiped)) => {}
            // Confirming is how a person agrees with the ruling.
            (Mark::Cancelled, Some(Outcome::Impossible)) => {
                record.closed.entry(goal.id.clone()).and_modify(|closed| closed.outcome = Outcome::Cancelled);
            }
            (Mark::Cancelled, _) => {
                if old.as_ref().is_some_and(|old| old.plan.goal(&goal.id).is_some()) {
                    notes.push(format!("goal `{}` is cancelled", goal.id));
                    cancelled.push(goal.id.clone());
                }
                record.close(&[sign_off::closing(&stores.project, goal, Outcome::Cancelled, false)]);
            }
            (_, Some(Outcome::Done)) | (Mark::Done, Some(Outcome::Accepted)) if stands => {}
            (_, Some(_)) => {
                notes.push(format!("goal `{}` is open again", goal.id));
                let closed = record.closed.remove(&goal.id);
                record.uncarried.extend(closed.map(|closed| trailers::reopened(&goal.id, &closed.contract)));
            }
            (_, None) => {}
        }
    }
    notes.extend(ticks::settle(stores, &ticked, &mut record)?);
    record.live.retain(|id, _| plan.goal(id).is_some());
    if let Some(old) = &old {
        refuse_to_drop_work(stores, &old.record, &record, &board)?;
        notes.extend(protected_changes(stores, old)?);
    }
    let ledger = Ledger::new(record, stores.plan.text().to_string(), terms);
    Ok(Draft { proposal: Proposal::new(old.as_deref(), &ledger, notes), ledger, cancelled })
}

fn refuse_to_drop_work(stores: &Stores, old: &Record, new: &Record, board: &Board) -> Result<()> {
    for (id, base) in old.live.iter().filter(|(id, _)| !new.live.contains_key(*id)) {
        let is_ticked = board.entry(id).is_some_and(|entry| !entry.deleted && entry.goal.mark == Mark::Done);
        if !is_ticked && stores.worktree.has_work(base.start(), &stores.worktree.snapshot()?)? {
            let mend = format!(
                "roll it back with `glla goal cancel {id}`, or if you only reworded it, add the line `- id: {id}` under it"
            );
            return Err(
                Error::refused(format!("goal `{id}` has unsigned work, and this plan drops it")).hint(mend)
            );
        }
    }
    Ok(())
}

/// Confirming moves the base of goals that have not started, so it must show what it lets pass.
fn protected_changes(stores: &Stores, old: &Ledger) -> Result<Option<String>> {
    let of_goals = old.plan.goals.iter().flat_map(|goal| &goal.protect);
    let globs: Vec<&String> = old.plan.terms.protect.iter().chain(of_goals).collect();
    let repo = &stores.project.repo;
    let (Some(since), Some(head), false) = (&old.record.head, repo.head()?, globs.is_empty()) else {
        return Ok(None);
    };
    let since = repo.merge_base(since, &head)?.unwrap_or(head.clone());
    let mut paths = stores.worktree.changed_paths(&since, &head)?;
    paths.extend(stores.worktree.snapshot()?.dirty.into_iter().map(|file| file.path));
    let globs = Globs::new(&globs);
    paths.retain(|path| globs.matches(path));
    let note = format!("protected files changed since the last confirmation: {}", text::some_of(&paths));
    Ok((!paths.is_empty()).then_some(note))
}

fn is_tick_of(closed: &Closed, goal: &Goal) -> bool {
    matches!(closed.outcome, Outcome::Done | Outcome::Accepted) && closed.contract == goal.contract.hash
}
