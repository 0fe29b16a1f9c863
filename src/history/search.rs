//! Finding each ticked goal's proof, in one walk of history.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Proof, SignOff, Standing, trailers};
use crate::error::Result;
use crate::event::Outcome;
use crate::evidence::Evidence;
use crate::id::{CommitId, ContractHash, GoalId};
use crate::plan::Goal;
use crate::repo::{Commit, Repo};
use crate::store::{EVIDENCE_FOLDER, TermFiles, evidence_data_path, evidence_path};

/// Where to look.
pub struct Search<'a> {
    pub repo: &'a Repo,
    /// `None` before the first commit.
    pub tip: Option<CommitId>,
    /// Whether a sign-off may change this path beside its evidence.
    pub is_plan: &'a dyn Fn(&str) -> bool,
}

struct Walk<'a> {
    search: &'a Search<'a>,
    proofs: BTreeMap<GoalId, Proof>,
    /// The contract of each goal that is not settled yet.
    wanted: HashMap<GoalId, ContractHash>,
    /// The ids and other contracts whose older proofs are void.
    reopened: HashSet<(GoalId, ContractHash)>,
}

/// Each goal's newest proof. The walk ends once all are settled.
///
/// A detached sign-off settles nothing: it may only repeat the trailers of a sound one further back.
pub fn prove(search: &Search, goals: &[&Goal]) -> Result<BTreeMap<GoalId, Proof>> {
    let mut walk = Walk {
        search,
        proofs: goals
            .iter()
            .map(|goal| (goal.id.clone(), Proof::without_commit(Standing::Missing)))
            .collect(),
        wanted: goals.iter().map(|goal| (goal.id.clone(), goal.contract.hash.clone())).collect(),
        reopened: HashSet::new(),
    };
    let Some(tip) = &search.tip else { return Ok(walk.proofs) };
    if goals.is_empty() {
        return Ok(walk.proofs);
    }
    let forged = trailers::forgeries(search.repo)?;
    let mut walked = Ok(());
    search.repo.walk_marked(None, tip, &mut |commit| {
        if !forged.contains(&commit.id) {
            walked = walk.read(&commit);
        }
        walked.is_ok() && !walk.wanted.is_empty()
    })?;
    walked?;
    if search.repo.is_shallow() {
        for goal in goals {
            walk.allow_for_missing_history(goal, tip)?;
        }
    } else {
        walk.fall_back_on_evidence(goals, tip, &forged)?;
    }
    Ok(walk.proofs)
}

impl Walk<'_> {
    fn read(&mut self, commit: &Commit) -> Result<()> {
        for sign_off in SignOff::all_in(commit) {
            let id = sign_off.goal.clone();
            let Some(contract) = self.wanted.get(&id) else { continue };
            let has_evidence = self.search.repo.blob_id(&commit.id, &evidence_path(&id))?.is_some();
            if self.is_void(&id, &sign_off.contract) || !has_evidence {
                continue;
            }
            if *contract != sign_off.contract {
                self.take(&id, Proof::without_commit(Standing::Reworded));
                continue;
            }
            let standing =
                if self.is_attached(&sign_off, commit)? { Standing::Signed } else { Standing::Detached };
            self.take(&id, Proof { standing, commit: Some(commit.clone()), sign_off: Some(sign_off) });
        }
        for (id, accepted) in trailers::accepted_in(commit) {
            if self.wanted.get(&id) == Some(&accepted) {
                self.take(
                    &id,
                    Proof { standing: Standing::Accepted, commit: Some(commit.clone()), sign_off: None },
                );
            } else if self.wanted.contains_key(&id) && !self.is_void(&id, &accepted) {
                self.take(&id, Proof::without_commit(Standing::Reworded));
            }
        }
        for (id, contract) in trailers::reopened_in(commit) {
            if self.wanted.get(&id) == Some(&contract) {
                self.wanted.remove(&id);
            } else {
                self.reopened.insert((id, contract));
            }
        }
        Ok(())
    }

    fn is_void(&self, id: &GoalId, contract: &ContractHash) -> bool {
        self.reopened.contains(&(id.clone(), contract.clone()))
    }

    /// Takes a proof that is older than those seen so far.
    fn take(&mut self, id: &GoalId, proof: Proof) {
        if matches!(proof.standing, Standing::Signed | Standing::Accepted) {
            self.wanted.remove(id);
        }
        let has_detached = self.proofs.get(id).is_some_and(|known| known.standing == Standing::Detached);
        if proof.standing == Standing::Signed || !has_detached {
            self.proofs.insert(id.clone(), proof);
        }
    }

    /// Whether the commit sits on the approved one, and adds only its evidence, the plan and the terms.
    fn is_attached(&self, sign_off: &SignOff, commit: &Commit) -> Result<bool> {
        let repo = self.search.repo;
        if commit.parents != [sign_off.head.clone()] {
            return Ok(false);
        }
        if repo.commit(&sign_off.head)?.is_none_or(|approved| approved.tree != sign_off.tree) {
            return Ok(false);
        }
        let evidence = [evidence_path(&sign_off.goal), evidence_data_path(&sign_off.goal)];
        let mut changes = repo.changes(&sign_off.head, &commit.id)?;
        let has_evidence = changes.iter().any(|change| change.path == evidence[0]);
        changes.retain(|change| !evidence.contains(&change.path) && !TermFiles::covers(&change.path));
        // The plan may have been renamed since, but then it is the only other file.
        let only_plan = changes.iter().all(|change| (self.search.is_plan)(&change.path))
            || matches!(&changes[..], [only] if only.path.ends_with(".md"));
        Ok(has_evidence && only_plan)
    }

    /// A squash may keep only its title. The evidence file then stands for the sign-off, until a rerun settles it.
    fn fall_back_on_evidence(
        &mut self,
        goals: &[&Goal],
        tip: &CommitId,
        forged: &HashSet<CommitId>,
    ) -> Result<()> {
        let repo = self.search.repo;
        let mut sought = HashMap::new();
        for goal in goals {
            let has_proof = self.proofs.get(&goal.id).is_some_and(|proof| proof.commit.is_some());
            // Reopening leaves the files, but takes the link out of the plan.
            if !has_proof
                && self.wanted.contains_key(&goal.id)
                && goal.evidence.is_some()
                && repo.blob_id(tip, &evidence_path(&goal.id))?.is_some()
            {
                sought.insert(evidence_path(&goal.id), *goal);
            }
        }
        if sought.is_empty() {
            return Ok(());
        }
        // A namesake in a later plan may have replaced the file, so older versions count too.
        for (commit, paths) in repo.changes_to(tip, EVIDENCE_FOLDER)? {
            for path in paths {
                let Some(goal) = sought.get(&path).copied() else { continue };
                let Some(evidence) = Evidence::at(repo, &commit, &goal.id)? else { continue };
                let is_done = evidence.outcome == Some(Outcome::Done) && !forged.contains(&commit);
                if evidence.contract.hash == goal.contract.hash {
                    sought.remove(&path);
                    if is_done {
                        let commit = repo.commit(&commit)?;
                        self.take(&goal.id, Proof { standing: Standing::Detached, commit, sign_off: None });
                    }
                } else if is_done && !self.is_void(&goal.id, &evidence.contract.hash) {
                    self.take(&goal.id, Proof::without_commit(Standing::Reworded));
                }
            }
        }
        Ok(())
    }

    /// The sign-off, or the commit that it approved, may lie beyond a shallow clone's history.
    fn allow_for_missing_history(&mut self, goal: &Goal, tip: &CommitId) -> Result<()> {
        let repo = self.search.repo;
        let Some(proof) = self.proofs.get_mut(&goal.id) else { return Ok(()) };
        // Reopening leaves the files, but takes the link out of the plan.
        if proof.standing == Standing::Missing && goal.evidence.is_some() {
            let says_done = |evidence: Evidence| {
                evidence.outcome == Some(Outcome::Done) && evidence.contract.hash == goal.contract.hash
            };
            if Evidence::at(repo, tip, &goal.id)?.is_some_and(says_done) {
                proof.commit = repo.commit(tip)?;
            }
        }
        if matches!(proof.standing, Standing::Missing | Standing::Detached) {
            proof.standing = Standing::Shallow;
        }
        Ok(())
    }
}
