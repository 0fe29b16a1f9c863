//! Step 4 of the gate: the paths that a worker may not change.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::error::Result;
use crate::plan::{Globs, Goal, Plan, Problem, Severity, Terms};
use crate::repo::Repo;
use crate::store::EVIDENCE_FOLDER;

pub struct Protection {
    /// The plan's and the goal's own globs.
    pub own: Vec<String>,
    /// The done goals' globs, which `may_change` can lift.
    pub inherited: Vec<String>,
    pub may_change: Vec<String>,
    globs: [Globs; 3],
}

/// A warning for each `protect` that matches no committed file, since a typo would protect nothing.
pub fn unmatched_globs(repo: &Repo, plan: &Plan) -> Result<Vec<Problem>> {
    let terms = plan.terms.protect.iter().map(|glob| (glob, 1, 0));
    let goals =
        plan.goals.iter().flat_map(|goal| goal.protect.iter().map(|glob| (glob, goal.line, goal.span.start)));
    let mut seen = BTreeSet::new();
    let globs: Vec<_> = terms.chain(goals).filter(|(glob, ..)| seen.insert(*glob)).collect();
    let head = repo.head()?.filter(|_| !globs.is_empty());
    let files = head.map(|head| repo.files(&head, "")).transpose()?.unwrap_or_default();
    let unmatched = globs.into_iter().filter(|(glob, ..)| {
        let matcher = Globs::new(&[glob]);
        !files.iter().any(|(path, _)| matcher.matches(path))
    });
    let warning = |(glob, line, start)| {
        Problem {
        line,
        column: 1,
        span: start..start,
        severity: Severity::Warning,
        message: format!("`protect: {glob}` matches no committed file"),
        mend: Some("globs start at the repository's root; until a file matches, this one only keeps such files from being added".to_owned()),
    }
    };
    Ok(unmatched.map(warning).collect())
}

impl Protection {
    pub fn new(goal: &Goal, terms: &Terms, done: &[&Goal]) -> Self {
        let own = [terms.protect.as_slice(), &goal.protect].concat();
        let inherited =
            Vec::from_iter(done.iter().flat_map(|done| done.protect.clone()).collect::<BTreeSet<_>>());
        let may_change = goal.may_change.clone();
        Self {
            globs: [&own, &inherited, &may_change].map(|globs| Globs::new(globs)),
            own,
            inherited,
            may_change,
        }
    }

    pub fn has_globs(&self) -> bool {
        !self.own.is_empty() || !self.inherited.is_empty()
    }

    pub fn covers(&self, path: &str) -> bool {
        let [own, inherited, may_change] = &self.globs;
        // A file or link in place of the folder would send the evidence elsewhere.
        let is_evidence = path == ".glla" || Path::new(path).starts_with(EVIDENCE_FOLDER);
        is_evidence || own.matches(path) || (inherited.matches(path) && !may_change.matches(path))
    }

    /// The protected paths that differ between `base` and `head`, unless a person's commit made them so.
    pub fn breaches(&self, repo: &Repo, base: &str, head: &str, persons: &[String]) -> Result<Vec<String>> {
        // For each path that a person changed, what their newest commit made of it.
        let mut allowed = HashMap::new();
        let commits = if persons.is_empty() { Vec::new() } else { repo.commits(base, head)? };
        for commit in commits.iter().rev().filter(|commit| persons.contains(&commit.id)) {
            if let Some(parent) = commit.parents.first() {
                allowed.extend(
                    repo.changes(parent, &commit.id)?.into_iter().map(|change| (change.path, change.blob)),
                );
            }
        }
        let mut breaches = Vec::new();
        for change in repo.changes(base, head)? {
            if allowed.remove(&change.path) != Some(change.blob) {
                breaches.push(change.path);
            }
        }
        // What is left is as at the base, so the worker undid the person's change, unless the person did.
        for (path, blob) in allowed {
            let now = repo.blob_id(head, &path)?;
            let is_as_left = match (&blob, &now) {
                (Some(theirs), Some(now)) => theirs.ends_with(now),
                (theirs, now) => theirs.is_none() && now.is_none(),
            };
            if !is_as_left {
                breaches.push(path);
            }
        }
        breaches.retain(|path| self.covers(path));
        breaches.sort();
        Ok(breaches)
    }
}
