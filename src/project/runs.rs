//! Giving a run its worktree, and taking that away again.

use std::fs;
use std::path::{Path, PathBuf};

use super::commit::{self, NewCommit};
use super::location::ledger_refs;
use super::{Ledger, Project, Record, Run, Stores, leftovers};
use crate::checks;
use crate::error::{Context, Error, Result};
use crate::id::CommitId;
use crate::plan;
use crate::repo::{self, Repo};
use crate::store::{TermFiles, plan_path};
use crate::{folder, text};

const LONGEST_NAME: usize = 60;

/// What a new run is to be called.
#[derive(Clone, Copy)]
pub enum Name<'a> {
    Given(&'a str),
    /// Made from these words, and numbered if that is taken.
    After(&'a str),
}

/// A run with a plan of its own, which reads `text` and is not confirmed yet.
pub fn start(checkout: &Project, name: Name, text: &str) -> Result<Run> {
    let name = free_name(&checkout.repo, name)?;
    // The commits of a goal that is being worked in place have not passed the gate.
    let records = checkout.record().into_iter().chain(checkout.neighbours.iter().cloned());
    let base = records.flat_map(|record| record.live.into_values()).next().map(|base| base.commit);
    let start = base.or(checkout.repo.head()?).ok_or_else(|| {
        Error::refused("a worktree starts from a commit, and there is none").hint("commit the project first")
    })?;
    let run = Run { plan: plan_path(&name), ..new(checkout, name, start)? };
    let mut files = checkout.term_files()?;
    files.0.insert(run.plan.clone(), text.into());
    create(checkout, &run, &files, None).map(|()| run)
}

/// A run that works on the confirmed plan, whose copy there is the live one from now on.
pub fn hand_over(stores: &Stores, name: Name) -> Result<Run> {
    let (checkout, ledger) = (&stores.project, stores.ledger.get()?);
    let mut live = checkout.neighbours.iter().chain([&ledger.record]).flat_map(|record| record.live.keys());
    if let Some(id) = live.next() {
        return Err(Error::refused(format!("goal `{id}` has started in this checkout"))
            .hint(format!("finish it here, or roll it back with `glla goal cancel {id}`")));
    }
    let name = free_name(&checkout.repo, name)?;
    let parent = stores.worktree.tip()?;
    let new_commit =
        NewCommit { subject: "glla: update the plan".to_owned(), parent, ..NewCommit::default() };
    let start = commit::make(stores, new_commit)?;
    let ledger = stores.ledger.get()?;
    let run = Run {
        plan: checkout.plan_path.clone(),
        confirmed_at: Some(ledger.record.confirmed_at),
        ..new(checkout, name, start)?
    };
    create(checkout, &run, &ledger.terms, Some(&ledger)).map(|()| run)
}

/// Makes what the run has confirmed and ended the checkout's own, now that `merged` holds its work.
pub fn take_back_plan(checkout: &Project, run: &Run, ledger: &Ledger, merged: &CommitId) -> Result<()> {
    let checkout = checkout.with_plan(&run.plan)?;
    if !run.holds(&checkout) {
        return Ok(());
    }
    let record = Record { head: Some(merged.clone()), live: Default::default(), ..ledger.record.clone() };
    Ledger { record, ..ledger.clone() }.save(&checkout).map(drop)
}

/// Removes the worktree, the branch and all that was kept for them. Its work must be safe elsewhere.
pub fn remove(repo: &Repo, run: &Run) -> Result<()> {
    let state_dir = run.open().map(|project| project.state_dir);
    Run { is_over: true, ..run.clone() }.save(repo)?;
    if let Ok(state_dir) = state_dir {
        repo::remove(&state_dir).cannot("remove the run's private state")?;
    }
    repo.remove_worktree(&run.path, &run.branch)?;
    // Other runs of the repository may still be in it.
    run.path.parent().map(fs::remove_dir);
    leftovers::sweep(repo)?;
    run.forget(repo)
}

/// Refuses a name that cannot be a run's, before anything is changed for it.
pub fn free_name(repo: &Repo, name: Name) -> Result<String> {
    let is_taken = |name: &str| -> Result<bool> {
        let branch = format!("refs/heads/glla/{name}");
        Ok(Run::all(repo).iter().any(|run| run.name.eq_ignore_ascii_case(name))
            || repo.reference(&branch)?.is_some()
            || !repo.references(&format!("{branch}/"))?.is_empty()
            || repo.root().join(plan_path(name)).exists()
            || folder_of_runs(repo)?.join(name).exists())
    };
    match name {
        Name::Given(name) if name.len() > LONGEST_NAME || !plan::is_id(name) => {
            Err(Error::usage(format!("`{}` cannot name a folder and a branch", text::one_line(name, 80)))
                .hint("use up to 60 letters, digits, `-` and `_`, as in `--worktree=csv-export`"))
        }
        Name::Given(name) if is_taken(name)? => {
            Err(Error::usage(format!("a run, a branch or a plan is already called `{name}`"))
                .hint(format!("choose another name; to add to a run, use `--run {name}`")))
        }
        Name::Given(name) => Ok(name.to_owned()),
        Name::After(words) => {
            let stem = plan::short_id(words);
            let (mut name, mut number) = (stem.to_string(), 1);
            while is_taken(&name)? {
                number += 1;
                name = format!("{stem}-{number}");
            }
            Ok(name)
        }
    }
}

fn new(checkout: &Project, name: String, start: CommitId) -> Result<Run> {
    let folder = folder_of_runs(&checkout.repo)?;
    let made = folder::make_private(&folder).and_then(|()| folder.canonicalize());
    Ok(Run {
        branch: format!("glla/{name}"),
        path: made.cannot(format_args!("make {}", folder.display()))?.join(&name),
        origin: checkout.root().to_owned(),
        origin_branch: checkout.branch()?,
        name,
        start,
        ..Run::default()
    })
}

/// The record comes last, so nobody finds a run that is half made.
fn create(checkout: &Project, run: &Run, files: &TermFiles, ledger: Option<&Ledger>) -> Result<()> {
    let repo = checkout.repo.add_worktree(&run.path, &run.branch, &run.start)?;
    let fill = || {
        // An earlier worktree may have had this name.
        repo.delete_references(&ledger_refs(&repo.worktree_name()))?;
        for (path, bytes) in &files.0 {
            copy(&run.origin.join(path), &run.path.join(path), bytes).cannot(format_args!("write {path}"))?;
        }
        if let Some(ledger) = ledger {
            ledger.save(&run.open()?)?;
        }
        run.save(&repo)
    };
    fill().inspect_err(|_| drop(checkout.repo.remove_worktree(&run.path, &run.branch)))
}

/// Writes `bytes`, with the mode of `original` if there is one.
fn copy(original: &Path, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    if fs::read(path).is_ok_and(|there| there == bytes) {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    crate::file::replace_unsynced(path, bytes)?;
    original.metadata().map_or(Ok(()), |original| fs::set_permissions(path, original.permissions()))
}

fn folder_of_runs(repo: &Repo) -> Result<PathBuf> {
    let project = repo.root().file_name().unwrap_or_default().to_string_lossy();
    let key = text::key(repo.common_dir().as_os_str().as_encoded_bytes());
    let name = format!("{}-{key:.6}", project.trim_start_matches('.'));
    let folder = checks::worktrees_folder()?;
    // The checkout may be the home folder itself.
    Ok(if folder.starts_with(repo.root()) { repo.root().with_file_name(name) } else { folder.join(name) })
}
