//! Ways in which a protected file can change without its goal's worker being refused for it.

use std::collections::HashSet;

use super::Desk;
use crate::error::Result;
use crate::event::Outcome;
use crate::plan::{Globs, Goal, Plan};
use crate::proof::history::SignOff;
use crate::repo::Commit;
use crate::store::{Base, EVIDENCE_FOLDER, Ledger};

impl Desk {
    /// The files that a goal protects, and that were changed or deleted while it waited behind other goals.
    pub(super) fn changed_while_queued(
        &self,
        ledger: &Ledger,
        goal: &Goal,
        base: &str,
    ) -> Result<Vec<String>> {
        let (repo, record) = (&self.project.repo, &ledger.record);
        let Some(queued) = record.queued.get(&goal.id).filter(|_| !goal.protect.is_empty()) else {
            return Ok(Vec::new());
        };
        let ahead =
            record.closed.values().filter(|closed| closed.outcome == Outcome::Done && closed.at > *queued);
        let first = ahead.min_by_key(|closed| closed.at).and_then(|closed| closed.commit.as_deref());
        let first = first.map(|commit| repo.commit(commit)).transpose()?.flatten();
        let Some(SignOff { base: since, .. }) = first.and_then(|commit| SignOff::all_in(&commit).pop())
        else {
            return Ok(Vec::new());
        };
        if !repo.is_ancestor(&since, base)? {
            return Ok(Vec::new());
        }
        let globs = Globs::new(&goal.protect);
        let changes = repo.changes(&since, base)?.into_iter().filter(|change| !change.added);
        Ok(changes.map(|change| change.path).filter(|path| globs.matches(path)).collect())
    }

    /// The open goal that began on another branch, and whose unsigned work this one holds. A new base would hide it.
    pub(super) fn begun_elsewhere(&self, plan: &Plan) -> Result<Option<(String, Base)>> {
        let repo = &self.project.repo;
        let Some(head) = repo.head()? else { return Ok(None) };
        for record in self.project.records_of_all_branches()?.into_iter().rev() {
            for (id, base) in record.live.into_iter().filter(|(id, _)| plan.goal(id).is_some()) {
                if base.origin.is_some() || !repo.is_ancestor(&base.commit, &head)? {
                    continue;
                }
                let changed = self.changed_paths(&base.commit, &head)?;
                // Evidence since then means that the goal has had an ending on the way here.
                if !changed.is_empty() && !changed.iter().any(|path| path.starts_with(EVIDENCE_FOLDER)) {
                    return Ok(Some((id, base)));
                }
            }
        }
        Ok(None)
    }

    /// Takes out the commits that repeat a protected change of the worker's, as after an amend or a squash.
    pub(super) fn without_workers_breaches(
        &self,
        id: &str,
        (base, workers_head): (&str, &str),
        commits: Vec<Commit>,
    ) -> Result<Vec<Commit>> {
        let (repo, ledger) = (&self.project.repo, self.ledger()?);
        let persons = super::worktree::persons(&ledger, id);
        let breaches = self.protection(&ledger, id)?.breaches(repo, base, workers_head, persons)?;
        if breaches.is_empty() {
            return Ok(commits);
        }
        let changes = repo.changes(base, workers_head)?.into_iter();
        let breaches: HashSet<_> = changes
            .filter(|change| breaches.contains(&change.path))
            .map(|change| (change.path, change.blob))
            .collect();
        let mut kept = Vec::new();
        for commit in commits {
            let changes =
                commit.parents.first().map(|parent| repo.changes(parent, &commit.id)).transpose()?;
            if !changes.into_iter().flatten().any(|change| breaches.contains(&(change.path, change.blob))) {
                kept.push(commit);
            }
        }
        Ok(kept)
    }
}
