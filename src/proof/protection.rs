//! Step 4 of the gate: the paths that a worker may not change.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path};

use crate::error::Result;
use crate::plan::{Globs, Goal, Terms};
use crate::repo::{Change, Repo};
use crate::store::{EVIDENCE_FOLDER, TermFiles};
use crate::text;

const PACKAGES: &str = "node_modules";

pub struct Protection {
    /// The plan's and the goal's own globs.
    pub own: Vec<String>,
    /// The done goals' globs, which `may_change` can lift.
    pub inherited: Vec<String>,
    pub may_change: Vec<String>,
    globs: [Globs; 3],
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
        let paths = workers_changes(repo, base, head, persons)?.into_iter().map(|change| change.path);
        Ok(paths.filter(|path| self.covers(path)).collect())
    }

    /// Why these commits could pass their checks on something that no reviewer is shown.
    pub fn stowaway(
        &self,
        repo: &Repo,
        base: &str,
        head: &str,
        persons: &[String],
        terms: &TermFiles,
    ) -> Result<Option<String>> {
        let [.., may_change] = &self.globs;
        let (mut unconfirmed, mut tools, mut links, mut converted) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let changes = workers_changes(repo, base, head, persons)?;
        let is_packages = |path: &str| Path::new(path).starts_with(PACKAGES);
        // A project that keeps its packages in git may go on doing so.
        let is_vendored =
            changes.iter().any(|change| is_packages(&change.path)) && !repo.files(base, PACKAGES)?.is_empty();
        if self.has_globs()
            && changes.iter().any(|change| Path::new(&change.path).ends_with(".gitattributes"))
        {
            let files = repo.files(base, "")?.into_iter().map(|(path, _)| path);
            let protected: Vec<String> =
                files.filter(|path| self.covers(path) && !path.starts_with(".glla/")).collect();
            converted.extend(repo.converted_otherwise(base, head, &protected)?);
        }
        for change in changes {
            let path = &change.path;
            if TermFiles::covers(path) {
                if !terms.agree(path, repo.read(head, path)?.as_deref()) {
                    unconfirmed.push(change.path);
                }
            } else if change.blob.is_none() || may_change.matches(path) {
                continue;
            } else if Path::new(path).starts_with(".venv") || (is_packages(path) && !is_vendored) {
                tools.push(change.path);
            } else if change.is_link() && leads_out(path, &repo.read(head, path)?.unwrap_or_default()) {
                links.push(change.path);
            }
        }
        let objections = [
            (
                unconfirmed,
                "only what a person confirmed may be committed under .glla/; put back as at the base",
            ),
            (
                tools,
                "checks take their tools from .venv and node_modules, which may not be committed; ignore the folder, and take out",
            ),
            (
                converted,
                ".gitattributes may not change how protected files are checked out; leave these as they were",
            ),
            (
                links,
                "a link may lead out of the repository only if `may change` names it; commit the files themselves",
            ),
        ];
        let first = objections.into_iter().find(|(paths, _)| !paths.is_empty());
        Ok(first.map(|(paths, objection)| format!("{objection}: {}", text::some_of(&paths))))
    }
}

/// What differs between `base` and `head`, by path, but for what is as a person's commit left it.
fn workers_changes(repo: &Repo, base: &str, head: &str, persons: &[String]) -> Result<Vec<Change>> {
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

/// A `..` after a name counts, since that name may be a link too.
fn leads_out(link: &str, target: &[u8]) -> bool {
    let target = String::from_utf8_lossy(target);
    let mut parts = Path::new(&*target).components().filter(|part| *part != Component::CurDir).peekable();
    for _ in link.matches('/') {
        parts.next_if_eq(&Component::ParentDir);
    }
    parts.any(|part| !matches!(part, Component::Normal(_)))
}

#[cfg(test)]
mod tests {
    use super::leads_out;

    #[test]
    fn a_link_leads_out_by_a_root_or_by_one_parent_too_many() {
        for (link, target) in [("a", "b"), ("a", "./b/c"), ("a/b", "../c"), ("a/b/c", "../.."), ("a", ".")] {
            assert!(!leads_out(link, target.as_bytes()), "{link} -> {target}");
        }
        for (link, target) in [("a", "/b"), ("a", "../b"), ("a/b", "../../c"), ("a", "here/../b")] {
            assert!(leads_out(link, target.as_bytes()), "{link} -> {target}");
        }
    }
}
