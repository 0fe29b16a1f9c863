//! Making one of glla's own commits. It is recorded first, the branch moves next, and the files follow.

use std::fs;

use super::ledger::{PendingCommit, Restore};
use super::{Closing, Stores, saved_work};
use crate::error::{Context, ErrorKind, Result};
use crate::evidence::Evidence;
use crate::id::{CommitId, GoalId};
use crate::plan::Edit;
use crate::repo::Content;
use crate::store::{TermFiles, evidence_data_path, evidence_path};

const ATTRIBUTES_FILE: &str = ".glla/.gitattributes";
/// So that GitHub and GitLab fold the evidence in a diff.
const ATTRIBUTES: &str = "evidence/** linguist-generated=true gitlab-generated\n";

#[derive(Default)]
pub struct NewCommit<'a> {
    pub subject: String,
    pub body: Option<String>,
    pub trailers: Vec<String>,
    /// The commit that the branch must still be at. A restore finds its own.
    pub parent: Option<CommitId>,
    /// The goals that it ends, each with its evidence.
    pub closings: Vec<(Closing, &'a Evidence)>,
    pub restore: Option<Restore>,
    /// Of a sign-off: whether some done goal was not rechecked for it.
    pub recheck_due: Option<bool>,
}

type Files = Vec<(String, Option<Content>)>;

/// Commits the plan, the confirmed terms and the evidence. Returns the branch's new tip.
pub fn make(stores: &Stores, new: NewCommit) -> Result<CommitId> {
    let NewCommit { subject, body, mut trailers, parent, closings, restore, recheck_due } = new;
    let (project, repo, secrets) = (&stores.project, &stores.project.repo, stores.secrets.get());
    // Whoever ends a goal has just found the plan whole. Read again, it might be half saved.
    if closings.is_empty() {
        stores.plan.board()?;
    }
    let edits: Vec<Edit> = closings.iter().flat_map(|(closing, _)| closing.edits()).collect();
    let plan = stores.plan.with_edits(&stores.plan.text(), &edits);
    let mut files = project.plan_contents(&plan);
    files.extend(uncommitted_terms(stores, parent.as_ref())?);
    for (_, evidence) in &closings {
        files.extend(evidence.files()?.map(|(path, text)| (path, Some(Content::File(text.into_bytes())))));
    }
    if !closings.is_empty() && project.root().join(ATTRIBUTES_FILE).symlink_metadata().is_err() {
        files.push((ATTRIBUTES_FILE.to_owned(), Some(Content::File(ATTRIBUTES.into()))));
    }
    trailers.extend(stores.ledger.get()?.record.uncarried.clone());
    let paragraphs = [secrets.mask(&subject), secrets.mask(&body.unwrap_or_default()), trailers.join("\n")];
    let message = Vec::from_iter(paragraphs.into_iter().filter(|text| !text.is_empty())).join("\n\n");
    let is_plan = |path: &str| project.is_plan_or_term(path);
    let (commit, parent) = match &restore {
        Some(Restore { base, replaces: Some(tip), .. }) if closings.is_empty() && trailers.is_empty() => {
            (base.clone(), Some(tip.clone()))
        }
        Some(Restore { base, replaces: Some(tip), .. }) => {
            (repo.make_restore(base, base, &is_plan, &files, &message)?, Some(tip.clone()))
        }
        Some(Restore { base, replaces: None, .. }) => {
            let tip = repo.branch_tip()?;
            (repo.make_restore(base, &tip, &is_plan, &files, &message)?, Some(tip))
        }
        None => (repo.make_commit(parent.as_deref(), &files, &message)?, parent),
    };
    let records_something = !trailers.is_empty() || restore.is_some() || !closings.is_empty();
    if let Some(parent) = &parent
        && !records_something
        && repo.tree_of(parent)? == repo.tree_of(&commit)?
    {
        return Ok(parent.clone());
    }
    let mut closings: Vec<Closing> = closings.into_iter().map(|(closing, _)| closing).collect();
    let evidence = Vec::from_iter(closings.iter().map(|closing| evidence_path(&closing.id)));
    for (Closing { closed, .. }, blob) in closings.iter_mut().zip(repo.blob_ids(&commit, &evidence)?) {
        closed.commit = Some(commit.clone());
        closed.evidence = blob;
    }
    let paths = files.into_iter().map(|(path, _)| path).collect();
    let pending = PendingCommit { commit: commit.clone(), paths, closings, restore, recheck_due };
    stores.ledger.update(|record| record.pending = Some(pending.clone()))?;
    if let Err(error) = repo.advance(&project.branch()?, parent.as_deref(), &commit, &subject) {
        stores.ledger.update(|record| record.pending = None)?;
        return Err(error);
    }
    follow(stores, &pending, Some(&plan))?;
    Ok(commit)
}

/// Finishes the commit that a crash cut short.
pub fn recover(stores: &Stores) -> Result<()> {
    let Some(ledger) = stores.ledger.find() else { return Ok(()) };
    let Some(mut pending) = ledger.record.pending.clone() else { return Ok(()) };
    let (project, repo) = (&stores.project, &stores.project.repo);
    tracing::info!(commit = %pending.commit, "the last run ended in the middle of a commit");
    // The dead run's `git update-ref` may still be on its way, so going forward is the one safe answer.
    if let Some(commit) = repo.commit(&pending.commit)?
        && ledger.record.landed(project)?.is_none()
        && let Err(error) = repo.advance(
            &project.branch()?,
            pending.replaces().or(commit.parents.first()).map(CommitId::as_str),
            &commit.id,
            &commit.subject,
        )
        && error.kind != ErrorKind::Refused
    {
        return Err(error);
    }
    if ledger.record.landed(project)?.is_none() {
        return stores.ledger.update(|record| record.pending = None);
    }
    if repo.head()?.as_ref() != Some(&pending.commit) {
        // A person has gone on from there, so the worktree is theirs.
        pending.restore = None;
    } else if let Some(restore) = &pending.restore {
        saved_work::save(stores, saved_work::ATTEMPTS, &restore.goal, &restore.base)?;
    }
    follow(stores, &pending, None)
}

/// Whether glla may commit now. While a goal is live, its sign-off carries the files.
pub fn is_allowed(stores: &Stores, closing: &[GoalId]) -> Result<bool> {
    let is_live_elsewhere = stores.project.neighbours.iter().any(|record| !record.live.is_empty());
    Ok(!is_live_elsewhere && stores.ledger.get()?.record.live.keys().all(|id| closing.contains(id)))
}

/// Brings the files, the index and the ledger in line with a commit on the branch. Doing it twice is harmless.
/// `plan` is the plan that it holds, if that was made from the one last read.
fn follow(stores: &Stores, pending: &PendingCommit, plan: Option<&str>) -> Result<()> {
    let (project, repo) = (&stores.project, &stores.project.repo);
    if let Some(Restore { base, attempt, replaces, .. }) = &pending.restore {
        let undone = replaces.clone().or(first_parent(stores, &pending.commit)?).unwrap_or_default();
        let is_untracked = |path: &str| matches!(repo.blob_id(&undone, path), Ok(None));
        // The evidence is written below. Had git written it first, with other line ends, it would look modified.
        let keep = |path: &str| {
            project.is_plan_or_term(path)
                || pending.paths.iter().any(|own| own == path)
                || (project.is_editors_name(path) && is_untracked(path))
        };
        repo.restore_worktree(base, attempt, &keep)?;
    }
    let ids = pending.closings.iter().map(|closing| &closing.id);
    let mut names = Vec::from_iter(ids.flat_map(|id| [evidence_path(id), evidence_data_path(id)]));
    names.extend(pending.paths.iter().filter(|path| *path == ATTRIBUTES_FILE).cloned());
    for (name, blob) in names.iter().zip(repo.blob_ids(&pending.commit, &names)?) {
        let Some(blob) = blob else { continue };
        let (bytes, path) = (repo.blob_as_file(name, &blob)?, project.root().join(name));
        let written =
            fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, bytes));
        written.cannot(format_args!("write {name}"))?;
    }
    let edits: Vec<Edit> = pending.closings.iter().flat_map(Closing::edits).collect();
    match plan {
        _ if edits.is_empty() => {}
        Some(plan) => stores.plan.edit_as_known(&edits, plan)?,
        None => stores.plan.edit_if_readable(&edits)?,
    }
    repo.sync_index(&pending.paths)?;
    stores.ledger.update(|record| record.absorb(pending))
}

fn first_parent(stores: &Stores, commit: &CommitId) -> Result<Option<CommitId>> {
    Ok(stores.project.repo.commit(commit)?.and_then(|commit| commit.parents.into_iter().next()))
}

/// The confirmed terms where the parent differs from them. Ignored files stay out of history.
fn uncommitted_terms(stores: &Stores, parent: Option<&CommitId>) -> Result<Files> {
    let (project, repo, ledger) = (&stores.project, &stores.project.repo, stores.ledger.get()?);
    let mut committed = match parent {
        Some(parent) => repo.files(parent, ".glla")?,
        None => Vec::new(),
    };
    committed.retain(|(path, _)| TermFiles::covers(path));
    let mut files = Files::new();
    for (path, bytes) in &ledger.terms.0 {
        let is_due = match committed.iter().find(|(tracked, _)| tracked == path) {
            Some((_, blob)) => *blob != repo.hash(bytes)?,
            None => !repo.is_ignored(path)?,
        };
        if is_due {
            files.push((path.clone(), Some(project.content(path, bytes))));
        }
    }
    let is_removed = |path: &String| {
        ledger.terms.get(path).is_none() && project.root().join(path).symlink_metadata().is_err()
    };
    files.extend(committed.into_iter().map(|(path, _)| path).filter(is_removed).map(|path| (path, None)));
    Ok(files)
}
