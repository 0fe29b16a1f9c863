//! The paths that a worker may not change, and which changes are the worker's.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::error::Result;
use crate::id::CommitId;
use crate::plan::{Globs, Goal, Terms};
use crate::repo::{Change, Repo};
use crate::store::EVIDENCE_FOLDER;

pub struct Protection {
    /// The plan's and the goal's own globs.
    pub own: Vec<String>,
    /// The done goals' globs, which `may_change` can lift.
    pub inherited: Vec<String>,
    pub may_change: Vec<String>,
    own_globs: Globs,
    inherited_globs: Globs,
    lifted_globs: Globs,
}

impl Protection {
    pub fn new(goal: &Goal, terms: &Terms, done: &[Goal]) -> Self {
        let own = [terms.protect.as_slice(), &goal.protect].concat();
        let inherited: BTreeSet<String> = done.iter().flat_map(|done| done.protect.clone()).collect();
        let inherited = Vec::from_iter(inherited);
        Self {
            own_globs: Globs::new(&own),
            inherited_globs: Globs::new(&inherited),
            lifted_globs: Globs::new(&goal.may_change),
            own,
            inherited,
            may_change: goal.may_change.clone(),
        }
    }

    pub fn has_globs(&self) -> bool {
        !self.own.is_empty() || !self.inherited.is_empty()
    }

    pub fn covers(&self, path: &str) -> bool {
        // A file or link in place of the folder would send the evidence elsewhere.
        let is_evidence = path == ".glla" || Path::new(path).starts_with(EVIDENCE_FOLDER);
        // A glob in `may change` could empty the plan's own protection unnoticed, so only a file's very name lifts that.
        is_evidence
            || (self.own_globs.matches(path) && !self.names(path))
            || (self.inherited_globs.matches(path) && !self.lifts(path))
    }

    /// Whether the goal's `may change` names this path.
    pub fn lifts(&self, path: &str) -> bool {
        self.names(path) || self.lifted_globs.matches(path)
    }

    /// As a glob, a name such as `[id].test.js` does not match itself.
    fn names(&self, path: &str) -> bool {
        self.may_change.iter().any(|named| named == path)
    }

    /// The changes to protected paths between `base` and `head` that no person's commit made.
    pub fn breaches(
        &self,
        repo: &Repo,
        base: &str,
        head: &str,
        user_commits: &[CommitId],
    ) -> Result<Vec<Change>> {
        let mut changes = workers_changes(repo, base, head, user_commits)?;
        changes.retain(|change| self.covers(&change.path));
        Ok(changes)
    }
}

/// What differs between `base` and `head`, by path, but for what is as a person's commit left it.
pub(super) fn workers_changes(
    repo: &Repo,
    base: &str,
    head: &str,
    user_commits: &[CommitId],
) -> Result<Vec<Change>> {
    // For each path that a person changed, what their newest commit made of it.
    let mut allowed = HashMap::new();
    let commits = if user_commits.is_empty() { Vec::new() } else { repo.commits(base, head)? };
    for commit in commits.iter().rev().filter(|commit| user_commits.contains(&commit.id)) {
        if let Some(parent) = commit.parents.first() {
            allowed.extend(
                repo.changes(parent, &commit.id)?.into_iter().map(|change| (change.path, change.blob)),
            );
        }
    }
    let mut changes = repo.changes(base, head)?;
    changes.retain(|change| allowed.remove(&change.path).as_ref() != Some(&change.blob));
    // What is left is as at the base, so the worker undid the person's change, unless the person did.
    for (path, theirs) in allowed {
        let blob = repo.blob_id(head, &path)?;
        let is_as_left = match (&theirs, &blob) {
            (Some(theirs), Some(now)) => theirs.ends_with(now),
            (theirs, now) => theirs.is_none() && now.is_none(),
        };
        if !is_as_left {
            changes.push(Change { path, blob, added: false });
        }
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn may_change_lifts_a_done_goals_protection_by_glob_and_any_other_by_name() {
        let globs = |glob: &str| vec![glob.to_owned()];
        let goal = Goal {
            protect: globs("own"),
            may_change: vec!["own/*".into(), "own/named".into(), "old/a*".into(), "old/[b]".into()],
            ..Goal::default()
        };
        let terms = Terms { protect: globs("plan"), ..Terms::default() };
        let protection = Protection::new(&goal, &terms, &[Goal { protect: globs("old"), ..Goal::default() }]);
        for path in ["own/a", "plan/a", "old/c", ".glla", ".glla/evidence/a.json"] {
            assert!(protection.covers(path), "{path}");
        }
        for path in ["old/a", "old/[b]", "own/named", "owner", "src/plan"] {
            assert!(!protection.covers(path), "{path}");
        }
    }
}
