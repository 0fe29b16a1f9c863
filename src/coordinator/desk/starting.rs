//! A goal's base: recording it, finding it, and keeping it when a person has worked meanwhile.

use jiff::Timestamp;

use super::Desk;
use crate::coordinator::job::Done;
use crate::coordinator::memory::{Attempt, Memory};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::plan::{self, Edit};
use crate::repo::Snapshot;
use crate::store::{Base, Ledger};
use crate::text;

impl Desk {
    pub(super) fn begin(&self, id: &str, snapshot: Snapshot) -> Result<Done> {
        let Some(goal) = self.board().ok().and_then(|board| Some(board.open_entry(id).ok()?.goal.clone()))
        else {
            return Ok(Done::Nothing);
        };
        let files: Vec<&str> = snapshot.dirty.iter().map(|file| file.path.as_str()).collect();
        let obstacle = if let Some(obstacle) = self.off_branch(&snapshot)?.or(self.free_trunk(id, &snapshot)?)
        {
            obstacle
        } else if !files.is_empty() {
            Error::refused(format!(
                "goal `{id}` stays queued, since the worktree is not clean: {}",
                text::some_of(&files)
            ))
            .hint("commit, stash or ignore them; a background run then goes on, and `glla run` starts one")
        } else if let Some(head) = snapshot.head.clone() {
            if goal.loop_rules.is_some_and(|rules| rules.branch) {
                self.branch_off(id)?;
            }
            self.update_record(|record| {
                record.closed.remove(id);
                record.live.insert(id.to_owned(), Base { commit: head.clone(), ..Base::default() });
            })?;
            return self.based(head, &snapshot_on(snapshot, self.project.branch()?));
        } else {
            Error::refused("the branch has no commit").hint("run `glla goals ready`")
        };
        Ok(Done::Obstructed(obstacle))
    }

    pub(super) fn find_base(&self, id: &str) -> Result<Done> {
        let snapshot = self.snapshot()?;
        if let Some(obstacle) = self.free_trunk(id, &snapshot)? {
            return Ok(Done::Obstructed(obstacle));
        }
        let head = snapshot.head.clone().unwrap_or_default();
        let known = self.ledger()?.record.head.clone().unwrap_or(head.clone());
        self.based(self.project.repo.merge_base(&known, &head)?.unwrap_or(head), &snapshot)
    }

    pub(super) fn adopt(&self, attempt: &Attempt) -> Result<Done> {
        let (repo, snapshot) = (&self.project.repo, self.snapshot()?);
        let head = snapshot.head.clone().unwrap_or_default();
        if snapshot.branch != Some(self.project.branch()?) {
            return Ok(self.off_branch(&snapshot)?.map_or(Done::Nothing, Done::Obstructed));
        }
        let edits = attempt.sight.as_ref().map(|sight| sight.new_edits(&snapshot)).unwrap_or_default();
        if !edits.is_empty() {
            let obstacle =
                Error::refused(format!("these edits are not the worker's: {}", text::some_of(&edits)));
            return Ok(Done::Obstructed(
                obstacle.hint("commit them, so that they are recorded as yours, or undo them"),
            ));
        }
        let mut base = repo.merge_base(&attempt.base, &head)?.ok_or_else(|| {
            Error::refused(format!("HEAD shares no history with the base of goal `{}`", attempt.id))
                .hint(format!("bring back {}, or run `glla goals clear`", attempt.base))
        })?;
        // Only a person's rebase moves the base. A worker's could shed a done goal, with its protections.
        if attempt.sight.as_ref().is_some_and(|sight| sight.head == head) {
            base.clone_from(&attempt.base);
        }
        let mut persons = super::worktree::persons(&*self.ledger()?, &attempt.id).to_vec();
        if let Some(sight) = attempt.sight.as_ref().filter(|sight| sight.head != head) {
            // A rebase gives the worker's commits new ids, but not new messages.
            let mut workers = if repo.is_ancestor(&sight.head, &head)? {
                Vec::new()
            } else {
                repo.commits(&attempt.base, &sight.head)?
            };
            workers.retain(|commit| !persons.contains(&commit.id));
            let mut new = repo.commits(&sight.head, &head)?;
            new.retain(|commit| workers.iter().all(|old| old.message != commit.message));
            if !workers.is_empty() {
                new = self.without_workers_breaches(&attempt.id, (&attempt.base, &sight.head), new)?;
            }
            persons.extend(new.into_iter().map(|commit| commit.id));
            // Between a loop's iterations, a person's commits are simply where it goes on from.
            if attempt.is_loop && sight.head == attempt.base && snapshot.dirty.is_empty() {
                (base, persons) = (head, Vec::new());
            }
        }
        self.update_record(|record| {
            if let Some(live) = record.live.get_mut(&attempt.id) {
                (live.commit, live.persons) = (base.clone(), persons);
            }
        })?;
        self.based(base, &snapshot)
    }

    pub(super) fn based(&self, base: String, snapshot: &Snapshot) -> Result<Done> {
        Ok(Done::Based { sight: self.sight(snapshot, &base)?, base })
    }

    /// Why no commit can be made on this project's branch now.
    pub(super) fn off_branch(&self, snapshot: &Snapshot) -> Result<Option<Error>> {
        let branch = self.project.branch()?;
        Ok(match &snapshot.operation {
            Some(operation) => {
                Some(Error::refused(format!("{operation} is under way")).hint("finish it or abort it"))
            }
            None if snapshot.branch.as_ref() != Some(&branch) => Some(
                Error::refused(format!("the worktree has left branch {branch}"))
                    .hint(format!("run `git switch {branch}`")),
            ),
            None => None,
        })
    }

    /// Whether anything was done since a goal's base.
    pub(super) fn has_work(&self, base: &str, snapshot: &Snapshot) -> Result<bool> {
        let committed = snapshot.head.as_ref().map(|head| self.changed_paths(base, head)).transpose()?;
        Ok(!snapshot.dirty.is_empty() || committed.is_some_and(|paths| !paths.is_empty()))
    }

    /// One goal at a time: another that has started gives up its base, unless it has unsigned work.
    pub(super) fn free_trunk(&self, id: &str, snapshot: &Snapshot) -> Result<Option<Error>> {
        let ledger = self.ledger()?;
        let ours =
            ledger.record.live.iter().filter(|(other, _)| *other != id).map(|live| (&ledger.record, live));
        let neighbours = self
            .project
            .neighbours
            .iter()
            .flat_map(|record| record.live.iter().map(move |live| (record, live)));
        for (record, (other, base)) in ours.chain(neighbours) {
            if base.origin.is_some() || self.has_work(&base.commit, snapshot)? {
                let obstacle = Error::refused(format!(
                    "goal `{other}` of {} has unsigned work here, so `{id}` must wait",
                    record.plan
                ));
                return Ok(Some(
                    obstacle.hint(format!("run `glla goal resume {other}` or `glla goal cancel {other}`")),
                ));
            }
        }
        if ledger.record.live.keys().any(|other| other != id) {
            self.update_record(|record| record.live.retain(|other, _| other == id))?;
        }
        Ok(None)
    }

    /// Moves a loop to a scratch branch, which inherits the confirmation.
    fn branch_off(&self, id: &str) -> Result<()> {
        let (from, ledger) = (self.project.branch()?, Ledger::clone(&*self.ledger()?));
        if from.starts_with("glla/loop/") && from.ends_with(id) {
            return Ok(());
        }
        // On the first branch the loop goes back to a draft, or a run there would repeat it.
        let without = plan::apply(&ledger.text, &[Edit::Remove { id: id.to_owned() }]);
        let left_behind =
            (self.project.ledger_ref(), Ledger::new(ledger.record.clone(), without, ledger.terms.clone()));
        let name = format!("glla/loop/{}-{id}", Timestamp::now().strftime("%Y%m%d-%H%M%S"));
        // The run leaves this branch, so here it is neither interrupted nor a reason to doubt the tick that a merge brings.
        Memory { working: false, ticks_before: None, attempt: None, ..Memory::load(&self.project) }
            .save(&self.project)?;
        self.project.switch_to_new_branch(&name)?;
        self.replace_ledger(Some(ledger))?;
        left_behind.1.save_as(&self.project.repo, &left_behind.0)?;
        let message = format!(
            "the loop works on branch {name}; to take its work, run `git switch {from}` and `git merge {name}`"
        );
        self.reporter.emit(Some(id), Event::Notice { message });
        Ok(())
    }
}

fn snapshot_on(snapshot: Snapshot, branch: String) -> Snapshot {
    Snapshot { branch: Some(branch), ..snapshot }
}
