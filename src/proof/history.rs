//! Sign-offs as commits: writing their trailers, and proving ticks from them.

use std::collections::{BTreeMap, HashMap};

use super::Checkpoint;
use crate::error::Result;
use crate::plan::Goal;
use crate::repo::{Commit, Repo};
use crate::store::{TermFiles, evidence_path};
use crate::text;

const GOAL: &str = "Glla-Goal";
const ACCEPTED: &str = "Glla-Accepted";
const REOPENED: &str = "Glla-Reopened";
const REFUSED_REFS: &str = "refs/glla/refused/";

#[derive(Debug, Clone, PartialEq)]
pub struct SignOff {
    pub commit: Commit,
    pub goal: String,
    pub contract: String,
    pub base: String,
    pub head: String,
    pub tree: String,
}

/// What history says of a ticked goal.
#[derive(Debug, Clone, PartialEq)]
pub enum Proof {
    Signed(SignOff),
    /// The trailers are there, but no longer on top of the commit that was approved.
    Detached(SignOff),
    Accepted(Commit),
    /// It was signed off or accepted under other words.
    Reworded,
    Missing,
}

pub fn sign_off_trailers(id: &str, base: &str, checkpoint: &Checkpoint) -> Vec<String> {
    vec![
        format!("{GOAL}: {id}"),
        format!("Glla-Contract: {}", checkpoint.contract),
        format!("Glla-Base: {base}"),
        format!("Glla-Head: {}", checkpoint.head),
        format!("Glla-Tree: {}", checkpoint.tree),
        format!("Glla-Review: {}", checkpoint.review),
    ]
}

pub fn accepted_trailer(goal: &Goal) -> String {
    format!("{ACCEPTED}: {} {}", goal.id, goal.contract.hash)
}

pub fn reopened_trailer(id: &str) -> String {
    format!("{REOPENED}: {id}")
}

/// Finds the commits since `base` that carry trailers which only glla may write, and marks them as never to be trusted.
pub fn refuse_forgeries(repo: &Repo, base: &str, head: &str, persons: &[String]) -> Result<Vec<String>> {
    let mut forged = repo.commits(base, head)?;
    forged.retain(|commit| {
        !persons.contains(&commit.id)
            && [GOAL, ACCEPTED, REOPENED].iter().any(|key| !commit.trailers(key).is_empty())
    });
    for commit in &forged {
        repo.set_reference(&format!("{REFUSED_REFS}{}", commit.id), &commit.id)?;
    }
    Ok(forged.into_iter().map(|commit| commit.id).collect())
}

/// Each goal's newest proof in the history of `tip`. The walk ends once all are settled.
pub fn prove(
    repo: &Repo,
    goals: &[&Goal],
    tip: &str,
    is_plan: &dyn Fn(&str) -> bool,
) -> Result<BTreeMap<String, Proof>> {
    let mut proofs: BTreeMap<String, Proof> =
        goals.iter().map(|goal| (goal.id.clone(), Proof::Missing)).collect();
    let mut wanted: HashMap<&str, &str> =
        goals.iter().map(|goal| (goal.id.as_str(), goal.contract.hash.as_str())).collect();
    if wanted.is_empty() {
        return Ok(proofs);
    }
    let refused = repo.references(REFUSED_REFS)?;
    repo.walk_marked(None, tip, &mut |commit| {
        if refused.iter().any(|(_, id)| *id == commit.id) {
            return true;
        }
        let signed = SignOff::all_in(&commit).into_iter();
        let signed = signed.map(|found| (found.goal.clone(), found.contract.clone(), Proof::Detached(found)));
        let accepted = commit.trailers(ACCEPTED).into_iter().filter_map(|value| value.split_once(' '));
        let accepted = accepted
            .map(|(id, contract)| (id.to_owned(), contract.to_owned(), Proof::Accepted(commit.clone())));
        for (id, contract, proof) in signed.chain(accepted) {
            match wanted.get(id.as_str()) {
                Some(current) if *current == contract => {
                    wanted.remove(id.as_str());
                    proofs.insert(id, proof);
                }
                Some(_) => {
                    proofs.insert(id, Proof::Reworded);
                }
                None => {}
            }
        }
        for id in commit.trailers(REOPENED) {
            wanted.remove(id);
        }
        !wanted.is_empty()
    })?;
    for proof in proofs.values_mut() {
        if let Proof::Detached(sign_off) = proof {
            if repo.blob_id(&sign_off.commit.id, &evidence_path(&sign_off.goal))?.is_none() {
                *proof = Proof::Missing;
            } else if sign_off.is_attached(repo, is_plan)? {
                *proof = Proof::Signed(sign_off.clone());
            }
        }
    }
    Ok(proofs)
}

impl SignOff {
    /// A squash may gather several sign-offs in one message.
    pub fn all_in(commit: &Commit) -> Vec<Self> {
        let keys = [GOAL, "Glla-Contract", "Glla-Base", "Glla-Head", "Glla-Tree"];
        let [goals, contracts, bases, heads, trees] = keys.map(|key| commit.trailers(key));
        let at = |index: usize| {
            let [goal, contract, base, head, tree] = [&goals, &contracts, &bases, &heads, &trees]
                .map(|values| values.get(index).map(|value| text::squeeze(value)));
            Some(Self {
                commit: commit.clone(),
                goal: goal?,
                contract: contract?,
                base: base?,
                head: head?,
                tree: tree?,
            })
        };
        (0..goals.len()).filter_map(at).collect()
    }

    /// Whether the commit sits on the approved one, and adds only its evidence and paperwork.
    fn is_attached(&self, repo: &Repo, is_plan: &dyn Fn(&str) -> bool) -> Result<bool> {
        if self.commit.parents != [self.head.as_str()] {
            return Ok(false);
        }
        if repo.commit(&self.head)?.is_none_or(|approved| approved.tree != self.tree) {
            return Ok(false);
        }
        let evidence = evidence_path(&self.goal);
        let mut changes = repo.changes(&self.head, &self.commit.id)?;
        let has_evidence = changes.iter().any(|change| change.path == evidence);
        changes.retain(|change| change.path != evidence && !TermFiles::covers(&change.path));
        // The plan may have been renamed since, but then it is the only other file.
        let only_plan = changes.iter().all(|change| is_plan(&change.path))
            || matches!(&changes[..], [only] if only.path.ends_with(".md"));
        Ok(has_evidence && only_plan)
    }
}
