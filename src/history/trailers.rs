//! The `Glla-` trailers: writing them, reading them, and marking those that glla did not write.

use std::collections::HashSet;

use crate::error::Result;
use crate::id::{CommitId, ContractHash, GoalId, TreeId};
use crate::plan::Goal;
use crate::repo::{Commit, Repo};
use crate::text;

const SIGN_OFF: [&str; 5] = ["Glla-Goal", "Glla-Contract", "Glla-Base", "Glla-Head", "Glla-Tree"];
const REVIEW: &str = "Glla-Review";
const ACCEPTED: &str = "Glla-Accepted";
const REOPENED: &str = "Glla-Reopened";
const REFUSED_REFS: &str = "refs/glla/refused/";

#[derive(Debug, Clone, PartialEq)]
pub struct SignOff {
    pub goal: GoalId,
    pub contract: ContractHash,
    pub base: CommitId,
    pub head: CommitId,
    pub tree: TreeId,
}

impl SignOff {
    /// A squash may gather several sign-offs in one message.
    pub fn all_in(commit: &Commit) -> Vec<Self> {
        let columns = SIGN_OFF.map(|key| commit.trailers(key));
        let at = |index: usize| {
            let [goal, contract, base, head, tree] =
                columns.each_ref().map(|values| values.get(index).map(|value| text::squeeze(value)));
            Some(Self {
                goal: goal?.into(),
                contract: contract?.into(),
                base: base?.into(),
                head: head?.into(),
                tree: tree?.into(),
            })
        };
        (0..).map_while(at).collect()
    }

    pub fn trailers(&self, review: &str) -> Vec<String> {
        let values: [&str; 5] = [&self.goal, &self.contract, &self.base, &self.head, &self.tree];
        let pairs = SIGN_OFF.into_iter().zip(values).chain([(REVIEW, review)]);
        pairs.map(|(key, value)| format!("{key}: {value}")).collect()
    }
}

pub fn accepted(goal: &Goal) -> String {
    format!("{ACCEPTED}: {} {}", goal.id, goal.contract.hash)
}

/// It names the contract, since another plan may have a goal with the same id.
pub fn reopened(id: &GoalId, contract: &ContractHash) -> String {
    format!("{REOPENED}: {id} {contract}")
}

pub fn reopens(trailer: &str, id: &GoalId) -> bool {
    trailer.starts_with(&format!("{REOPENED}: {id} "))
}

pub(super) fn accepted_in(commit: &Commit) -> impl Iterator<Item = (GoalId, ContractHash)> {
    pairs(commit, ACCEPTED)
}

pub(super) fn reopened_in(commit: &Commit) -> impl Iterator<Item = (GoalId, ContractHash)> {
    pairs(commit, REOPENED)
}

/// Whether a line of the message is a trailer of glla's, known to this release or not.
pub fn has_any(commit: &Commit) -> bool {
    let keys = commit.message.lines().filter_map(|line| Some(line.trim_start().split_once(':')?.0));
    let mut names = keys.filter_map(|key| key.split_at_checked("Glla-".len()));
    names.any(|(start, name)| {
        start.eq_ignore_ascii_case("Glla-")
            && name.chars().all(|letter| letter.is_alphanumeric() || letter == '-')
    })
}

/// Finds the commits since `base` that carry trailers which only glla may write, and marks them as never to be trusted.
pub fn refuse_forgeries(
    repo: &Repo,
    base: &CommitId,
    head: &CommitId,
    user_commits: &[CommitId],
) -> Result<Vec<CommitId>> {
    let mut forged = repo.commits(base, head)?;
    forged.retain(|commit| !user_commits.contains(&commit.id) && has_any(commit));
    for commit in &forged {
        repo.set_reference(&format!("{REFUSED_REFS}{}", commit.id), &commit.id)?;
    }
    Ok(forged.into_iter().map(|commit| commit.id).collect())
}

pub(super) fn forgeries(repo: &Repo) -> Result<HashSet<CommitId>> {
    Ok(repo.references(REFUSED_REFS)?.into_iter().map(|(_, id)| id.into()).collect())
}

fn pairs(commit: &Commit, key: &str) -> impl Iterator<Item = (GoalId, ContractHash)> {
    let pairs = commit.trailers(key).into_iter().filter_map(|value| value.split_once(' '));
    pairs.map(|(id, contract)| (id.into(), contract.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commit(message: &str) -> Commit {
        Commit { message: message.to_owned(), ..Commit::default() }
    }

    #[test]
    fn a_sign_off_is_read_back_also_from_a_squash() {
        let sign_off = |goal: &str| SignOff {
            goal: goal.into(),
            contract: "c".into(),
            base: "b".into(),
            head: "h".into(),
            tree: "t".into(),
        };
        let lines = [sign_off("one").trailers("r"), sign_off("two").trailers("r")].concat();
        let squash = commit(&format!("Squashed\n\n    {}", lines.join("\n    ")));
        assert_eq!(SignOff::all_in(&squash), [sign_off("one"), sign_off("two")]);
    }

    #[test]
    fn every_trailer_of_ours_counts_and_prose_does_not() {
        for line in ["Glla-Tree: abc", "  glla-review:x", "Glla-Anything-New: 1"] {
            assert!(has_any(&commit(&format!("Work\n\n{line}"))), "{line}");
        }
        for line in ["glla: tidy up", "glla-like tools do this: that", "See Glla-Goal: a", "gllé-x: 1"] {
            assert!(!has_any(&commit(line)), "{line}");
        }
    }
}
