//! Sign-offs as commits: writing their trailers, and proving ticks from them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Checkpoint;
use crate::error::Result;
use crate::plan::{Goal, Mark, Plan};
use crate::repo::{Commit, Repo};
use crate::store::{Project, TermFiles, evidence_path};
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

/// It names the contract, since another plan may have a goal with the same id.
pub fn reopened_trailer(id: &str, contract: &str) -> String {
    format!("{REOPENED}: {id} {contract}")
}

pub fn reopens(trailer: &str, id: &str) -> bool {
    trailer.starts_with(&reopened_trailer(id, ""))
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

/// Each goal's newest proof in the history of `tip`, from one walk that ends once all are settled.
///
/// A detached sign-off settles nothing: it may only repeat the trailers of a sound one further back.
pub fn prove(
    repo: &Repo,
    goals: &[&Goal],
    tip: &str,
    is_plan: &dyn Fn(&str) -> bool,
) -> Result<BTreeMap<String, Proof>> {
    let mut search = Search {
        proofs: goals.iter().map(|goal| (goal.id.clone(), Proof::Missing)).collect(),
        wanted: goals.iter().map(|goal| (goal.id.as_str(), goal.contract.hash.as_str())).collect(),
        reopened: HashSet::new(),
    };
    if goals.is_empty() {
        return Ok(search.proofs);
    }
    let refused: HashSet<String> = repo.references(REFUSED_REFS)?.into_iter().map(|(_, id)| id).collect();
    let mut walked = Ok(());
    repo.walk_marked(None, tip, &mut |commit| {
        if !refused.contains(&commit.id) {
            walked = search.read(repo, &commit, is_plan);
        }
        walked.is_ok() && !search.wanted.is_empty()
    })?;
    walked.map(|()| search.proofs)
}

struct Search<'a> {
    proofs: BTreeMap<String, Proof>,
    /// The contract of each goal that is not settled yet.
    wanted: HashMap<&'a str, &'a str>,
    /// The ids and other contracts whose older proofs are void.
    reopened: HashSet<(String, String)>,
}

impl Search<'_> {
    fn read(&mut self, repo: &Repo, commit: &Commit, is_plan: &dyn Fn(&str) -> bool) -> Result<()> {
        for sign_off in SignOff::all_in(commit) {
            let id = sign_off.goal.clone();
            let Some(contract) = self.wanted.get(id.as_str()) else { continue };
            if self.is_void(&id, &sign_off.contract)
                || repo.blob_id(&commit.id, &evidence_path(&id))?.is_none()
            {
                continue;
            }
            let proof = if *contract != sign_off.contract {
                Proof::Reworded
            } else if sign_off.is_attached(repo, is_plan)? {
                Proof::Signed(sign_off)
            } else {
                Proof::Detached(sign_off)
            };
            self.take(&id, proof);
        }
        for (id, accepted) in commit.trailers(ACCEPTED).into_iter().filter_map(|value| value.split_once(' '))
        {
            match self.wanted.get(id) {
                Some(contract) if *contract == accepted => self.take(id, Proof::Accepted(commit.clone())),
                Some(_) if !self.is_void(id, accepted) => self.take(id, Proof::Reworded),
                _ => {}
            }
        }
        for (id, contract) in commit.trailers(REOPENED).into_iter().filter_map(|value| value.split_once(' '))
        {
            if self.wanted.get(id) == Some(&contract) {
                self.wanted.remove(id);
            } else {
                self.reopened.insert((id.to_owned(), contract.to_owned()));
            }
        }
        Ok(())
    }

    fn is_void(&self, id: &str, contract: &str) -> bool {
        self.reopened.contains(&(id.to_owned(), contract.to_owned()))
    }

    /// Takes a proof that is older than those seen so far.
    fn take(&mut self, id: &str, proof: Proof) {
        if matches!(proof, Proof::Signed(_) | Proof::Accepted(_)) {
            self.wanted.remove(id);
        }
        if matches!(proof, Proof::Signed(_)) || !matches!(self.proofs.get(id), Some(Proof::Detached(_))) {
            self.proofs.insert(id.to_owned(), proof);
        }
    }
}

/// The proof at HEAD of every goal that the plan ticks.
pub fn prove_ticks(project: &Project, plan: &Plan) -> Result<BTreeMap<String, Proof>> {
    let ticked: Vec<&Goal> = plan.goals.iter().filter(|goal| goal.mark == Mark::Done).collect();
    match project.repo.head()? {
        Some(head) => prove(&project.repo, &ticked, &head, &|path| project.is_paperwork(path)),
        None => Ok(ticked.iter().map(|goal| (goal.id.clone(), Proof::Missing)).collect()),
    }
}

impl Proof {
    pub fn sign_off(&self) -> Option<&SignOff> {
        match self {
            Self::Signed(sign_off) | Self::Detached(sign_off) => Some(sign_off),
            _ => None,
        }
    }

    pub fn commit(&self) -> Option<&Commit> {
        match self {
            Self::Accepted(commit) => Some(commit),
            _ => self.sign_off().map(|sign_off| &sign_off.commit),
        }
    }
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
