//! The plans under `.glla/plans/`, and closing a finished plan by moving it there.

use std::fs;
use std::path::Path;

use jiff::Timestamp;

use super::{Project, Run, Stores, plan_file};
use crate::error::{Context, Result};
use crate::plan::{self, Edit, Plan, Section};
use crate::repo::Content;
use crate::store::{PLANS_FOLDER, plan_path};

const CLOSED: &str = "UTC: the plan is closed";

/// Whether `goals close` was the last thing to happen to this plan.
pub fn is_closed(path: &str, plan: &Plan) -> bool {
    let last_line = plan.section(Section::Log).and_then(|log| log.trim_end().lines().next_back());
    Path::new(path).starts_with(PLANS_FOLDER) && last_line.is_some_and(|line| line.ends_with(CLOSED))
}

/// The closed plans and those that landed runs have brought, but for this project's own.
pub fn others(project: &Project) -> Result<Vec<Project>> {
    let files = fs::read_dir(project.root().join(PLANS_FOLDER)).into_iter().flatten().flatten();
    let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".md")?.to_owned()));
    let mut paths: Vec<String> =
        names.filter(|name| plan::is_id(name)).map(|name| plan_path(&name)).collect();
    paths.retain(|path| *path != project.plan_path);
    paths.sort();
    paths.iter().map(|path| project.with_plan(path)).collect()
}

/// Moves the plan, commits that, and forgets its confirmation. Returns its new path.
pub fn close(stores: &Stores) -> Result<String> {
    let (project, repo) = (&stores.project, &stores.project.repo);
    stores.plan.board()?;
    let (plan, parent) = (stores.plan.plan(), stores.worktree.tip()?);
    let path = closed_path(project, &plan);
    let moved = Project::open_at(project.root(), Some(Path::new(&path)))?;
    let linked = plan.goals.iter().filter(|goal| goal.evidence.is_some());
    let mut edits: Vec<Edit> = linked
        .map(|goal| Edit::Evidence { id: goal.id.clone(), link: Some(moved.evidence_link(&goal.id)) })
        .collect();
    let text = format!("{} {CLOSED}", Timestamp::now().strftime("%Y-%m-%d %H:%M"));
    edits.push(Edit::Note { section: Section::Log, text });

    let mut files: Vec<_> = project.plan_contents("").into_iter().map(|(path, _)| (path, None)).collect();
    files.retain(|(old, _)| *old != path);
    let old_paths: Vec<String> = files.iter().map(|(old, _)| old.clone()).collect();
    files.push((path.clone(), Some(Content::File(plan::apply(&stores.plan.text(), &edits).into_bytes()))));
    let subject = format!("glla: close {}", project.plan_path);
    let trailers = stores.ledger.find().map(|ledger| ledger.record.uncarried.join("\n")).unwrap_or_default();
    let commit = repo.make_commit(parent.as_deref(), &files, &format!("{subject}\n\n{trailers}"))?;
    repo.advance(&project.branch()?, parent.as_deref(), &commit, &subject)?;

    // The file itself moves, so a save that has just landed goes with it.
    fs::create_dir_all(project.root().join(PLANS_FOLDER))
        .and_then(|()| fs::rename(project.plan_file(), moved.plan_file()))
        .cannot(format_args!("move {} to {path}", project.plan_path))?;
    for link in old_paths.iter().map(|old| project.root().join(old)).filter(|old| old.is_symlink()) {
        fs::remove_file(link).cannot("remove the link to the plan")?;
    }
    plan_file::edit(&moved.plan_file(), &project.state_dir, |text| plan::apply(text, &edits))?;
    repo.sync_index(&Vec::from_iter(files.into_iter().map(|(path, _)| path)))?;
    if stores.ledger.find().is_some() {
        stores.ledger.forget()?;
    }
    Ok(path)
}

fn closed_path(project: &Project, plan: &Plan) -> String {
    if Path::new(&project.plan_path).starts_with(PLANS_FOLDER) {
        return project.plan_path.clone();
    }
    let first = plan.goals.first().map(|goal| goal.id.as_str());
    let stem = plan::short_id(plan.title.as_deref().or(first).unwrap_or("plan"));
    let runs = Run::all(&project.repo);
    let (mut path, mut number) = (plan_path(&stem), 1);
    while project.root().join(&path).symlink_metadata().is_ok() || runs.iter().any(|run| run.plan == path) {
        number += 1;
        path = plan_path(&format!("{stem}-{number}"));
    }
    path
}
