//! Looking at the worktree: after a worker's turn, and at gate steps 1, 3 and 4.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::Desk;
use crate::coordinator::job::{Done, Leftovers};
use crate::coordinator::memory::Attempt;
use crate::error::Result;
use crate::event::GateStep;
use crate::process::{self, Process};
use crate::proof::{self, Checkpoint, Protection, Sight, history};
use crate::repo::{How, Snapshot};
use crate::store::{Ledger, private};
use crate::text;

/// A process that is on its way out is not a job.
const MOMENT_TO_EXIT: Duration = Duration::from_millis(700);

impl Desk {
    pub(super) async fn settle(&self, attempt: &Attempt, leftovers: Leftovers) -> Result<Done> {
        let running = match leftovers {
            Leftovers::Report => self.lasting_jobs().await,
            Leftovers::Find(pids) => {
                let ours = self.jobs().into_iter().chain(self.owner.strays());
                let mut found: Vec<Process> = ours.filter(|job| pids.contains(&job.pid)).collect();
                let agents = self.crew.processes();
                found.retain(|job| !job.is_among(&agents));
                found.sort_by_key(|job| job.pid);
                found.dedup_by_key(|job| job.pid);
                found
            }
            Leftovers::End => {
                self.end_jobs().await;
                Vec::new()
            }
        };
        self.unguard_plan(&attempt.id)?;
        let snapshot = self.snapshot()?;
        let sight = self.sight(&snapshot, &attempt.base)?;
        self.handed_on.set(Some(snapshot).filter(|_| running.is_empty()));
        Ok(Done::Settled { sight, running })
    }

    pub(super) fn inspect(&self, attempt: &Attempt, snapshot: Snapshot) -> Result<Done> {
        let (repo, ledger) = (&self.project.repo, self.ledger()?);
        if let Some(seen) = self.intrusion(attempt, &snapshot)? {
            return Ok(Done::Intruded(seen));
        }
        let (head, persons) = (snapshot.head.clone().unwrap_or_default(), persons(&ledger, &attempt.id));
        let forged = if head.is_empty() {
            Vec::new()
        } else {
            history::refuse_forgeries(repo, &attempt.base, &head, persons)?
        };
        if let Some(reason) = proof::unclean(repo, &snapshot, &self.project.branch()?, &attempt.base)? {
            return Ok(Done::Refused { step: GateStep::Clean, reason });
        }
        let protection = self.protection(&ledger, &attempt.id)?;
        let breaches = protection.breaches(repo, &attempt.base, &head, persons)?;
        let reason = if !breaches.is_empty() {
            format!(
                "protected paths changed since the base; put them back as they are in {}: {}",
                attempt.base,
                text::some_of(&breaches)
            )
        } else if !forged.is_empty() {
            format!(
                "only glla may write Glla- trailers; take them out of the messages of these commits: {}",
                text::some_of(&forged)
            )
        } else if let Some(why) = protection.stowaway(repo, &attempt.base, &head, persons, &ledger.terms)? {
            why
        } else {
            return Ok(Done::Inspected(checkpoint(&ledger, attempt, &snapshot)));
        };
        Ok(Done::Refused { step: GateStep::Protected, reason })
    }

    pub(super) fn protection(&self, ledger: &Ledger, id: &str) -> Result<Protection> {
        Ok(Protection::new(ledger.goal(id)?, &ledger.plan.terms, &self.done_goals(ledger)))
    }

    /// The worktree, without its paperwork and without what checks have left in it.
    pub(super) fn snapshot(&self) -> Result<Snapshot> {
        let mut snapshot = self.project.repo.snapshot()?;
        snapshot.dirty.retain(|file| !self.project.is_paperwork(&file.path));
        if !snapshot.dirty.is_empty() {
            let litter: BTreeSet<String> = private::load(&self.litter_file()).unwrap_or_default();
            snapshot
                .dirty
                .retain(|file| file.how != How::Untracked || !litter.contains(&Sight::fingerprint(file)));
        }
        Ok(snapshot)
    }

    /// After checks in a worktree that was clean: its untracked files are theirs, and count as nobody's edit.
    pub(super) fn excuse_litter(&self) -> Result<Snapshot> {
        let mut untracked = self.project.repo.snapshot()?.dirty;
        untracked.retain(|file| file.how == How::Untracked);
        private::save(&self.litter_file(), &untracked.iter().map(Sight::fingerprint).collect::<Vec<_>>())?;
        self.snapshot()
    }

    pub(super) fn sight(&self, snapshot: &Snapshot, base: &str) -> Result<Sight> {
        Sight::of(&self.project.repo, snapshot, base, &|path| self.project.is_paperwork(path))
    }

    /// What someone else has done to the worktree since the worker's last turn.
    pub(super) fn intrusion(&self, attempt: &Attempt, snapshot: &Snapshot) -> Result<Option<String>> {
        match attempt.sight.as_ref().filter(|_| !attempt.turn_open) {
            Some(sight) => sight.intrusion(&self.project.repo, snapshot),
            None => Ok(None),
        }
    }

    /// The paths of the work that differ between two commits.
    pub(super) fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let paths = self.project.repo.changes(from, to)?.into_iter().map(|change| change.path);
        Ok(paths.filter(|path| !self.project.is_paperwork(path)).collect())
    }

    pub(super) async fn end_jobs(&self) {
        // A job may start another while it is being ended.
        for _ in 0..3 {
            let jobs = self.jobs();
            if jobs.is_empty() {
                break;
            }
            process::end(&jobs).await;
        }
    }

    /// Each process gets its moment to exit, also one that an agent's housekeeping starts during another's.
    async fn lasting_jobs(&self) -> Vec<Process> {
        let mut jobs = self.jobs();
        for _ in 0..5 {
            if jobs.is_empty() {
                break;
            }
            tokio::time::timeout(MOMENT_TO_EXIT, process::ended(&jobs)).await.ok();
            let earlier = std::mem::replace(&mut jobs, self.jobs());
            if jobs.iter().any(|job| job.is_among(&earlier)) {
                break;
            }
        }
        jobs
    }

    fn jobs(&self) -> Vec<Process> {
        if self.owner.is_alone() { Vec::new() } else { self.owner.jobs(&self.crew.processes()) }
    }

    fn litter_file(&self) -> PathBuf {
        self.project.state_dir.join("left-by-checks.json")
    }
}

/// A new review of the worktree's HEAD.
pub fn checkpoint(ledger: &Ledger, attempt: &Attempt, snapshot: &Snapshot) -> Checkpoint {
    Checkpoint {
        review: format!("{:016x}", fastrand::u64(..)),
        contract: attempt.contract.clone(),
        terms: ledger.terms_digest(),
        head: snapshot.head.clone().unwrap_or_default(),
        tree: snapshot.tree.clone().unwrap_or_default(),
    }
}

pub fn persons<'a>(ledger: &'a Ledger, id: &str) -> &'a [String] {
    ledger.record.live.get(id).map_or(&[], |base| &base.persons)
}
