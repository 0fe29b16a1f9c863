//! A goal's base: recording it, finding it, and keeping it when a person has worked meanwhile.

use jiff::Timestamp;

use super::{Base, Ledger, Run, Stores, WorktreeFingerprint, ticks, user_commits};
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::history::SignOff;
use crate::id::{CommitId, GoalId};
use crate::plan::{self, Edit, Globs, Goal};
use crate::repo::Snapshot;

use crate::text;

/// A goal's base, and the worktree as it now is.
#[derive(Debug, Clone, PartialEq)]
pub struct Based {
    pub base: CommitId,
    pub fingerprint: WorktreeFingerprint,
}

/// The inner error is what a person must do first.
pub type Found = Result<Result<Based, Error>>;

/// Records HEAD as the goal's base, on a clean worktree. `before_leaving` is called before a loop changes branch.
pub fn begin(stores: &Stores, goal: &Goal, before_leaving: impl FnOnce() -> Result<()>) -> Found {
    let (id, mut snapshot) = (&goal.id, stores.worktree.snapshot()?);
    if let Some(obstacle) = stores.worktree.off_branch(&snapshot)?.or(make_way(stores, id, &snapshot)?) {
        return Ok(Err(obstacle));
    }
    let files: Vec<&str> = snapshot.dirty.iter().map(|file| file.path.as_str()).collect();
    if !files.is_empty() {
        let files = text::some_of(&files);
        return Ok(Err(Error::refused(format!(
            "goal `{id}` stays queued, since the worktree is not clean: {files}"
        ))
        .hint("commit, stash or ignore them; a background run then goes on, and `glla run` starts one")));
    }
    let Some(head) = snapshot.head.clone() else {
        return Ok(Err(Error::refused("the branch has no commit").hint("run `glla goals ready`")));
    };
    ticks::take_in_pulled(stores)?;
    if goal.loop_rules.as_ref().is_some_and(|rules| rules.branch) {
        branch_off(stores, id, before_leaving)?;
        snapshot.branch = Some(stores.project.branch()?);
    }
    stores.ledger.update(|record| {
        record.closed.remove(id);
        record.live.insert(id.clone(), Base { commit: head.clone(), ..Base::default() });
    })?;
    based(stores, head, &snapshot).map(Ok)
}

/// The base of a goal that never started. Nothing is recorded of it.
pub fn find(stores: &Stores, id: &GoalId) -> Found {
    let snapshot = stores.worktree.snapshot()?;
    if let Some(obstacle) = make_way(stores, id, &snapshot)? {
        return Ok(Err(obstacle));
    }
    let head = snapshot.head.clone().unwrap_or_default();
    let known = stores.ledger.get()?.record.head.clone().unwrap_or(head.clone());
    let base = stores.project.repo.merge_base(&known, &head)?.unwrap_or(head);
    based(stores, base, &snapshot).map(Ok)
}

/// Records the commits since the worker's last turn as a person's. `last` is the worktree after that turn.
pub fn adopt(stores: &Stores, id: &GoalId, old_base: &CommitId, last: Option<&WorktreeFingerprint>) -> Found {
    let (repo, ledger, snapshot) = (&stores.project.repo, stores.ledger.get()?, stores.worktree.snapshot()?);
    let head = snapshot.head.clone().unwrap_or_default();
    if snapshot.branch != Some(stores.project.branch()?)
        && let Some(obstacle) = stores.worktree.off_branch(&snapshot)?
    {
        return Ok(Err(obstacle));
    }
    let edits = last.map(|last| last.new_edits(&snapshot)).unwrap_or_default();
    if !edits.is_empty() {
        return Ok(Err(Error::refused(format!(
            "these edits are not the worker's: {}",
            text::some_of(&edits)
        ))
        .hint("commit them, so that they are recorded as yours, or undo them")));
    }
    let mut base = repo.merge_base(old_base, &head)?.ok_or_else(|| {
        Error::refused(format!("HEAD shares no history with the base of goal `{id}`"))
            .hint(format!("bring back {old_base}, or run `glla goals clear`"))
    })?;
    let mut user_commits = ledger.user_commits(id).to_vec();
    match last {
        // Only a person's rebase moves the base. A worker's could shed a done goal, with its protections.
        Some(last) if last.head == head => base = old_base.clone(),
        // Between a loop's iterations, a person's commits are simply where it goes on from.
        Some(last)
            if ledger.goal(id)?.loop_rules.is_some()
                && last.head == *old_base
                && snapshot.dirty.is_empty() =>
        {
            base = head.clone();
            user_commits.clear();
        }
        Some(last) => {
            user_commits.extend(user_commits::since_last_turn(stores, id, old_base, &last.head, &head)?);
            if !repo.is_ancestor(&last.head, &head)? {
                base = user_commits::base_after_rewrite(repo, old_base, &last.head, &head)?.unwrap_or(base);
                let work = repo.commits(&base, &head)?;
                user_commits.retain(|id| work.iter().any(|commit| commit.id == *id));
            }
        }
        None => {}
    }
    // A loop could never roll back past a person's commits. Once they are all that is left, it goes on from them.
    if ledger.goal(id)?.loop_rules.is_some()
        && snapshot.dirty.is_empty()
        && repo.commits(&base, &head)?.iter().all(|commit| user_commits.contains(&commit.id))
    {
        base = head.clone();
        user_commits.clear();
    }
    let origin = match ledger.record.live.get(id).and_then(|live| live.origin.as_ref()) {
        Some(origin) => Some(user_commits::copy_of(repo, origin, &head)?.unwrap_or(origin.clone())),
        None => None,
    };
    stores.ledger.update(|record| {
        if let Some(live) = record.live.get_mut(id) {
            *live = Base { commit: base.clone(), user_commits, origin, needs_owner: false };
        }
    })?;
    ticks::take_in_pulled(stores)?;
    based(stores, base, &snapshot).map(Ok)
}

/// Makes a loop's iteration its new base.
pub fn keep_iteration(stores: &Stores, id: &GoalId, head: &CommitId) -> Result<Based> {
    stores.ledger.update(|record| record.move_base(id, head))?;
    // What a person has done since the worker's turn must still show as theirs.
    let as_kept =
        Snapshot { branch: Some(stores.project.branch()?), head: Some(head.clone()), ..Snapshot::default() };
    based(stores, head.clone(), &as_kept)
}

pub fn based(stores: &Stores, base: CommitId, snapshot: &Snapshot) -> Result<Based> {
    Ok(Based { fingerprint: stores.worktree.fingerprint(snapshot, &base)?, base })
}

/// One goal at a time: another that has started gives up its base, unless it has unsigned work.
pub fn make_way(stores: &Stores, id: &GoalId, snapshot: &Snapshot) -> Result<Option<Error>> {
    let ledger = stores.ledger.get()?;
    let ours = ledger.record.live.iter().filter(|(other, _)| *other != id).map(|live| (&ledger.record, live));
    let neighbours = stores
        .project
        .neighbours
        .iter()
        .flat_map(|record| record.live.iter().map(move |live| (record, live)));
    for (record, (other, base)) in ours.chain(neighbours) {
        if base.origin.is_some() || stores.worktree.has_work(&base.commit, snapshot)? {
            let message =
                format!("goal `{other}` of {} has unsigned work here, so `{id}` must wait", record.plan);
            let mend = format!("run `glla goal resume {other}` or `glla goal cancel {other}`");
            return Ok(Some(Error::refused(message).hint(mend)));
        }
    }
    if ledger.record.live.keys().any(|other| other != id) {
        stores.ledger.update(|record| record.live.retain(|other, _| other == id))?;
    }
    Ok(None)
}

/// The files that a goal protects, and that were changed or deleted while it waited behind other goals.
pub fn changed_while_queued(stores: &Stores, goal: &Goal, base: &CommitId) -> Result<Vec<String>> {
    let (repo, ledger) = (&stores.project.repo, stores.ledger.get()?);
    let Some(queued) = ledger.record.queued.get(&goal.id) else { return Ok(Vec::new()) };
    let ahead =
        ledger.record.closed.values().filter(|closed| closed.outcome == Outcome::Done && closed.at > *queued);
    let first = ahead.min_by_key(|closed| closed.at).and_then(|closed| closed.commit.as_ref());
    if let Some(first) = first
        && !goal.protect.is_empty()
        && let Some(sign_off) = repo.commit(first)?.and_then(|commit| SignOff::all_in(&commit).pop())
        && repo.is_ancestor(&sign_off.base, base)?
    {
        let globs = Globs::new(&goal.protect);
        let changes = repo.changes(&sign_off.base, base)?.into_iter().filter(|change| !change.added);
        return Ok(changes.map(|change| change.path).filter(|path| globs.matches(path)).collect());
    }
    Ok(Vec::new())
}

/// Moves a loop to a scratch branch, which inherits the confirmation.
fn branch_off(stores: &Stores, id: &GoalId, before_leaving: impl FnOnce() -> Result<()>) -> Result<()> {
    let (project, ledger) = (&stores.project, stores.ledger.get()?);
    let (from, first_ref) = (project.branch()?, project.ledger_ref());
    if (from.starts_with("glla/loop/") && from.ends_with(id.as_str())) || Run::of(&project.repo).is_some() {
        return Ok(());
    }
    let name = format!("glla/loop/{}-{id}", Timestamp::now().strftime("%Y%m%d-%H%M%S"));
    before_leaving()?;
    project.switch_to_new_branch(&name)?;
    stores.ledger.replace(Ledger::clone(&ledger))?;
    // On the first branch the loop goes back to a draft, or a run there would repeat it.
    let without = plan::apply(&ledger.text, &[Edit::Remove { id: id.clone() }]);
    Ledger::new(ledger.record.clone(), without, ledger.terms.clone()).save_as(&project.repo, &first_ref)?;
    let way_back = format!("run `git switch {from}` and `git merge {name}`");
    stores.notice(Some(id), format!("the loop works on branch {name}; to take its work, {way_back}"));
    Ok(())
}
