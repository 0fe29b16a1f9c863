//! A repository's plans beside the current one, and ending a plan that is finished.

use std::rc::Rc;

use super::{Request, Session, Survey};
use crate::agent;
use crate::error::{Error, Result};
use crate::id::GoalId;
use crate::import::Ids;
use crate::plan::{Goal, Mark, Plan};
use crate::project::{Entry, Lock, Project, Proposal, Run, State, archive};
use crate::run::{Memory, from_review};
use crate::text;

/// The project's plan, and those under `.glla/plans/`. It is left out if it does not exist and others do.
pub fn all(project: &Rc<Project>) -> Result<Vec<Rc<Project>>> {
    let mut plans: Vec<Rc<Project>> = archive::others(project)?.into_iter().map(Rc::new).collect();
    if plans.is_empty() || project.plan_file().symlink_metadata().is_ok() {
        plans.insert(0, project.clone());
    }
    Ok(plans)
}

/// Whether there is something to show although the plan does not exist.
pub fn has_others(project: &Project) -> bool {
    !Run::all(&project.repo).is_empty() || archive::others(project).is_ok_and(|others| !others.is_empty())
}

/// The ids for new goals of `plan`. Those of the checkout's other plans and of every run are taken too.
pub fn ids(project: &Project, plan: &Plan) -> Result<Ids> {
    let mut others = archive::others(project)?;
    for run in Run::all(&project.repo) {
        others.extend(run.open());
        others.extend(Project::open_at(&run.origin, None));
    }
    let mut ids = Ids::of(plan);
    for other in others.iter().chain([project]) {
        let goals = Plan::parse(&other.read_plan().unwrap_or_default()).goals;
        goals.iter().for_each(|goal| ids.reserve(&goal.id));
    }
    Ok(ids)
}

/// What confirming only these goals would confirm, and the request that does it.
pub fn propose_goals(project: &Project, survey: &Survey, queries: &[String]) -> Result<(Proposal, Request)> {
    let picked =
        queries.iter().map(|query| Ok(&survey.board.pick(query)?.goal.id)).collect::<Result<Vec<_>>>()?;
    let mut goals = Vec::new();
    for entry in survey.board.entries.iter().filter(|entry| picked.contains(&&entry.goal.id)) {
        let id = &entry.goal.id;
        if entry.deleted || entry.closed.is_some() || entry.goal.mark.is_closed() {
            return Err(Error::refused(format!("goal `{id}` is not open"))
                .hint("`glla goals ready` with no goal takes in ticks, cancellations and deletions"));
        }
        let is_known = |earlier: &&GoalId| {
            picked.contains(earlier)
                || survey.board.entry(earlier).is_some_and(|entry| entry.confirmed || entry.closed.is_some())
        };
        if let Some(earlier) = entry.goal.after.iter().find(|earlier| !is_known(earlier)) {
            return Err(Error::refused(format!(
                "goal `{id}` comes after `{earlier}`, which is not confirmed"
            ))
            .hint(format!("run `glla goals ready {earlier} {id}`")));
        }
        if !entry.confirmed {
            goals.push((id.clone(), entry.goal.contract.hash.clone()));
        }
    }
    let ids: Vec<GoalId> = goals.iter().map(|(id, _)| id.clone()).collect();
    let mut proposal = Proposal::of_goals(survey.ledger.as_ref(), &survey.text, project.term_files()?, &ids);
    proposal.goals = ids;
    Ok((proposal, Request::ConfirmGoals { goals }))
}

/// Whether the plan has goals and all have ended, and it can be closed here and now.
pub fn is_finished(project: &Project) -> bool {
    let is_free = Run::of(&project.repo).is_none() && !super::live(project).is_some_and(|live| live.works);
    is_free && Survey::of(project).is_ok_and(|survey| require_finished(project, &survey).is_ok())
}

/// Closes the session's plan, and says what became of it.
pub fn close(session: &Session) -> Result<String> {
    let project = &session.project;
    if let Some(run) = Run::of(&project.repo) {
        return Err(Error::refused(format!("this plan is that of run `{}`", run.name))
            .hint(format!("close it once its work is on your branch, as after `glla land {}`", run.name)));
    }
    let (stores, _lock) = session.exclusive()?;
    let survey = Survey::of(project)?;
    require_finished(project, &survey)?;
    let was_confirmed_here = stores.ledger.find().is_some();
    let path = archive::close(&stores)?;
    if was_confirmed_here {
        agent::end_conversations(&project.state_dir)?;
        let Memory { models, look_in_minutes, .. } = Memory::load(project);
        Memory { models, look_in_minutes, ..Memory::default() }.save(project)?;
    }
    let mut message = format!("closed {}", project.plan_path);
    if path != project.plan_path {
        message += &format!(", which is now {path}");
    }
    let findings: Vec<&GoalId> =
        survey.board.entries.iter().filter(|entry| is_finding(entry)).map(|entry| &entry.goal.id).collect();
    if !findings.is_empty() {
        message +=
            &format!("; these findings of its review stay in it as drafts: {}", text::some_of(&findings));
    }
    Ok(message)
}

/// Makes the next goal's agents start with no conversation, unless a run is at work.
pub fn end_conversations(session: &Session) -> Result<()> {
    match Lock::take(&session.project)? {
        Some(_lock) => agent::end_conversations(&session.project.state_dir),
        None => Ok(()),
    }
}

fn require_finished(project: &Project, survey: &Survey) -> Result<()> {
    let name = &survey.name;
    if archive::is_closed(name, &survey.plan) {
        return Err(Error::refused(format!("{name} is already closed")));
    }
    if survey.has_errors() || !survey.plan.goals.iter().any(|goal| goal.mark.is_closed()) {
        return Err(Error::refused(format!("{name} is not finished: no goal has ended, or it has an error"))
            .hint("see `glla status`"));
    }
    let mut open: Vec<&Entry> = survey.board.entries.iter().collect();
    open.retain(|entry| {
        let has_ended = matches!(entry.state, State::Done | State::Accepted | State::Cancelled);
        !has_ended && !is_finding(entry)
    });
    // A pull may have brought the sign-offs of goals that are still open here.
    let is_ticked = |entry: &&&Entry| entry.goal.mark == Mark::Done && entry.base.is_none() && !entry.deleted;
    let ticked: Vec<&Goal> = open.iter().filter(is_ticked).map(|entry| &entry.goal).collect();
    let proofs = project.prove(&ticked)?;
    open.retain(|entry| proofs.get(&entry.goal.id).is_none_or(|proof| proof.closes_as().is_none()));
    if open.is_empty() {
        return Ok(());
    }
    let ids: Vec<&GoalId> = open.iter().map(|entry| &entry.goal.id).collect();
    Err(Error::refused(format!("{name} is not finished: {}", text::some_of(&ids)))
        .hint("finish or cancel these goals, or take them out of the plan"))
}

/// A draft that the follow-up review has added is no promise of the person's.
fn is_finding(entry: &Entry) -> bool {
    entry.state == State::Draft && from_review(&entry.goal)
}
