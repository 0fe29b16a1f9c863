//! The new commits change no protected path, and hold nothing that a worker may not commit.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::{Component, Path};

use crate::error::Result;
use crate::event::GateStep;
use crate::gate::protection::workers_changes;
use crate::gate::{Claim, Judge, Policy, Protection, Step};
use crate::history::trailers;
use crate::id::CommitId;
use crate::secrets::Found;
use crate::store::{PLANS_FOLDER, TermFiles};
use crate::text;

pub const STEP: Step =
    Step { name: GateStep::new("protected"), judge: Judge::Inspect(inspect), policies: Policy::CLAIMS };

const PACKAGES: &str = "node_modules";
const LARGEST_SEARCHED: usize = 16 << 20;

#[derive(Debug, Default)]
struct Facts {
    base: CommitId,
    changes: Vec<FileChange>,
    /// The commits with a trailer of glla's.
    forged: Vec<CommitId>,
    /// Whether the project kept its packages in git at the base.
    has_committed_packages: bool,
    /// The protected files that `.gitattributes` now has written in another way.
    converted: Vec<String>,
    secrets: Vec<AddedSecret>,
}

/// One of the worker's.
#[derive(Debug, Default)]
struct FileChange {
    path: String,
    is_deleted: bool,
    link_target: Option<String>,
    /// Of a file under `.glla/`.
    is_as_confirmed: bool,
    /// Whether it is one of the plans under `.glla/`, and not the one that is worked.
    is_other_plan: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct AddedSecret {
    commit: CommitId,
    /// `None` for the commit's message.
    path: Option<String>,
    name: String,
}

#[derive(Debug, PartialEq)]
enum Violation {
    Changed { base: CommitId, paths: Vec<String> },
    Forged(Vec<CommitId>),
    Secrets { base: CommitId, added: Vec<AddedSecret> },
    Unconfirmed(Vec<String>),
    Tools(Vec<String>),
    Converted(Vec<String>),
    LinksOut(Vec<String>),
}

fn inspect(claim: &Claim) -> Result<Option<String>> {
    let protection = claim.requirements.protection();
    Ok(judge(&gather(claim, &protection)?, &protection).map(|violation| violation.to_string()))
}

fn judge(facts: &Facts, protection: &Protection) -> Option<Violation> {
    let paths = |is_it: &dyn Fn(&FileChange) -> bool| -> Vec<String> {
        facts.changes.iter().filter(|change| is_it(change)).map(|change| change.path.clone()).collect()
    };
    let is_unasked = |change: &FileChange| {
        !change.is_deleted && !TermFiles::covers(&change.path) && !protection.lifts(&change.path)
    };
    let is_tool = |path: &Path| {
        path.starts_with(".venv") || (path.starts_with(PACKAGES) && !facts.has_committed_packages)
    };
    let changed = paths(&|change| protection.covers(&change.path) || change.is_other_plan);
    let unconfirmed = paths(&|change| TermFiles::covers(&change.path) && !change.is_as_confirmed);
    let tools = paths(&|change| is_unasked(change) && is_tool(Path::new(&change.path)));
    let links = paths(&|change| {
        is_unasked(change)
            && change.link_target.as_ref().is_some_and(|target| leads_out(&change.path, target))
    });
    let mut secrets = facts.secrets.clone();
    secrets.retain(|secret| !secret.path.as_ref().is_some_and(|path| protection.lifts(path)));
    if !changed.is_empty() {
        Some(Violation::Changed { base: facts.base.clone(), paths: changed })
    } else if !facts.forged.is_empty() {
        Some(Violation::Forged(facts.forged.clone()))
    } else if !unconfirmed.is_empty() {
        Some(Violation::Unconfirmed(unconfirmed))
    } else if !tools.is_empty() {
        Some(Violation::Tools(tools))
    } else if !facts.converted.is_empty() {
        Some(Violation::Converted(facts.converted.clone()))
    } else if !links.is_empty() {
        Some(Violation::LinksOut(links))
    } else if !secrets.is_empty() {
        Some(Violation::Secrets { base: facts.base.clone(), added: secrets })
    } else {
        None
    }
}

/// A `..` after a name counts, since that name may be a link too.
fn leads_out(link: &str, target: &str) -> bool {
    let mut parts = Path::new(target).components().filter(|part| *part != Component::CurDir).peekable();
    for _ in link.matches('/') {
        parts.next_if_eq(&Component::ParentDir);
    }
    parts.any(|part| !matches!(part, Component::Normal(_)))
}

pub(in crate::gate) fn forgeries(claim: &Claim) -> Result<Vec<CommitId>> {
    match &claim.snapshot.head {
        Some(head) => trailers::refuse_forgeries(claim.repo, &claim.base, head, &claim.user_commits),
        None => Ok(Vec::new()),
    }
}

fn gather(claim: &Claim, protection: &Protection) -> Result<Facts> {
    let Claim { repo, base, .. } = claim;
    let mut facts = Facts { base: base.clone(), forged: forgeries(claim)?, ..Facts::default() };
    let Some(head) = &claim.snapshot.head else { return Ok(facts) };
    for change in workers_changes(repo, base, head, &claim.user_commits)? {
        let is_read = change.is_link() || TermFiles::covers(&change.path);
        let content = if is_read { repo.read(head, &change.path)? } else { None };
        let target = String::from_utf8_lossy(content.as_deref().unwrap_or_default());
        facts.changes.push(FileChange {
            is_deleted: change.blob.is_none(),
            link_target: change.is_link().then(|| target.into_owned()),
            is_as_confirmed: claim.requirements.term_files.agree(&change.path, content.as_deref()),
            is_other_plan: Path::new(&change.path).starts_with(PLANS_FOLDER)
                && change.path.ends_with(".md")
                && change.path != claim.plan_path,
            path: change.path,
        });
    }
    let changed = || facts.changes.iter().map(|change| Path::new(&change.path));
    if changed().any(|path| path.starts_with(PACKAGES)) {
        facts.has_committed_packages = !repo.files(base, PACKAGES)?.is_empty();
    }
    if protection.has_globs() && changed().any(|path| path.ends_with(".gitattributes")) {
        let files = repo.files(base, "")?.into_iter().map(|(path, _)| path);
        let protected: Vec<String> =
            files.filter(|path| protection.covers(path) && !path.starts_with(".glla/")).collect();
        facts.converted = Vec::from_iter(repo.converted_otherwise(base, head, &protected)?);
    }
    facts.secrets = added_secrets(claim, head)?;
    Ok(facts)
}

/// Every commit is searched, since a secret that a later one takes out is still in history.
fn added_secrets(claim: &Claim, head: &CommitId) -> Result<Vec<AddedSecret>> {
    let Claim { repo, secrets, .. } = claim;
    if !secrets.knows_any() {
        return Ok(Vec::new());
    }
    let in_blob = |blob: Option<&str>| -> Result<Vec<Found>> {
        Ok(secrets.find(&repo.blob_at_most(blob, LARGEST_SEARCHED)?.unwrap_or_default()))
    };
    let mut added = Vec::new();
    for commit in
        repo.commits(&claim.base, head)?.iter().filter(|commit| !claim.user_commits.contains(&commit.id))
    {
        added.extend(
            secrets.find(commit.message.as_bytes()).into_iter().map(|found| (commit.id.clone(), None, found)),
        );
        let Some(parent) = commit.parents.first() else { continue };
        for change in repo.changes(parent, &commit.id)? {
            let mut found = in_blob(change.blob_id())?;
            if !found.is_empty() {
                let before = in_blob(repo.blob_id(parent, &change.path)?.as_deref())?;
                found.retain(|secret| !before.contains(secret));
            }
            added
                .extend(found.into_iter().map(|found| (commit.id.clone(), Some(change.path.clone()), found)));
        }
    }
    // A value that the project has committed already, such as a default for development, is not the worker's leak.
    let mut public = BTreeSet::new();
    if !added.is_empty() {
        for (_, blob) in repo.files(&claim.base, "")? {
            public.extend(in_blob(Some(&blob))?);
        }
    }
    added.retain(|(.., found)| !public.contains(found));
    Ok(added
        .into_iter()
        .map(|(commit, path, found)| AddedSecret { commit, path, name: found.name })
        .collect())
}

impl Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rule, names) = match self {
            Self::Changed { base, paths } => (
                format!("protected paths changed since the base; put them back as they are in {base}"),
                text::some_of(paths),
            ),
            Self::Forged(commits) => (
                "only glla may write Glla- trailers; take them out of the messages of these commits".to_owned(),
                text::some_of(commits),
            ),
            Self::Secrets { base, added } => {
                let place = |secret: &AddedSecret| {
                    let path = secret.path.as_deref().unwrap_or("the message");
                    format!("{path} of {} holds {}", text::short(&secret.commit), secret.name)
                };
                let rule = format!(
                    "the new commits hold a secret; take it out of those commits themselves (`git reset --soft {base}`, \
                     remove it, and commit again), since a later commit would leave it in history"
                );
                (rule, text::some_of(&Vec::from_iter(added.iter().map(place))))
            }
            Self::Unconfirmed(paths) => (
                "only what a person confirmed may be committed under .glla/; put back as at the base".to_owned(),
                text::some_of(paths),
            ),
            Self::Tools(paths) => (
                "checks take their tools from .venv and node_modules, which may not be committed; \
                 ignore the folder, and take out"
                    .to_owned(),
                text::some_of(paths),
            ),
            Self::Converted(paths) => (
                ".gitattributes may not change how protected files are checked out; leave these as they were".to_owned(),
                text::some_of(paths),
            ),
            Self::LinksOut(paths) => (
                "a link may lead out of the repository only if `may change` names it; commit the files themselves"
                    .to_owned(),
                text::some_of(paths),
            ),
        };
        write!(formatter, "{rule}: {names}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Goal, Terms};

    fn verdict(facts: Facts) -> Option<Violation> {
        let goal =
            Goal { protect: vec!["tests".into()], may_change: vec!["lifted".into()], ..Goal::default() };
        judge(&facts, &Protection::new(&goal, &Terms::default(), &[]))
    }

    fn of_change(change: FileChange) -> Option<Violation> {
        verdict(Facts { changes: vec![change], ..Facts::default() })
    }

    fn file(path: &str) -> FileChange {
        FileChange { path: path.to_owned(), ..FileChange::default() }
    }

    #[test]
    fn a_change_is_judged_by_its_path() {
        assert_eq!(of_change(file("src/a")), None);
        assert!(matches!(
            of_change(FileChange { is_deleted: true, ..file("tests/a") }),
            Some(Violation::Changed { .. })
        ));
        assert!(matches!(of_change(file(".glla/config.yaml")), Some(Violation::Unconfirmed(_))));
        assert_eq!(of_change(FileChange { is_as_confirmed: true, ..file(".glla/config.yaml") }), None);
        assert!(matches!(of_change(file(".venv/bin/pytest")), Some(Violation::Tools(_))));
        assert_eq!(of_change(FileChange { is_deleted: true, ..file(".venv/bin/pytest") }), None);
        let packages = |has_committed_packages| Facts {
            changes: vec![file("node_modules/a")],
            has_committed_packages,
            ..Facts::default()
        };
        assert!(verdict(packages(false)).is_some() && verdict(packages(true)).is_none());
    }

    #[test]
    fn a_link_leads_out_by_a_root_or_by_one_parent_too_many() {
        let link =
            |path, target: &str| of_change(FileChange { link_target: Some(target.to_owned()), ..file(path) });
        for (path, target) in
            [("a", "b"), ("a", "./b/c"), ("a/b", "../c"), ("a/b/c", "../.."), ("lifted", "/b")]
        {
            assert_eq!(link(path, target), None, "{path} -> {target}");
        }
        for (path, target) in [("a", "/b"), ("a", "../b"), ("a/b", "../../c"), ("a", "here/../b")] {
            assert_eq!(
                link(path, target),
                Some(Violation::LinksOut(vec![path.to_owned()])),
                "{path} -> {target}"
            );
        }
    }

    #[test]
    fn a_secret_is_refused_unless_may_change_names_its_file() {
        let with_secret = |path: Option<&str>| {
            let secret =
                AddedSecret { commit: "c".into(), path: path.map(str::to_owned), name: "KEY".to_owned() };
            verdict(Facts { secrets: vec![secret], ..Facts::default() })
        };
        assert!(with_secret(Some("settings.ini")).is_some() && with_secret(None).is_some());
        assert_eq!(with_secret(Some("lifted")), None);
    }
}
