//! What the agent that a person already talks to may do: propose a goal, and claim one. It confirms nothing.

use std::fs;

use tokio_util::sync::CancellationToken;

use super::{Answer, GoalRecord, Request, Session, Survey};
use crate::draft::without_template;
use crate::error::{Context, Error, Result};
use crate::id::GoalId;
use crate::import::{self, Ids};
use crate::plan::{self, Edit, Place};
use crate::project::{check_plan, plan_file, secrets_of};
use crate::run::{PASSED_ON, PROPOSED};
use crate::store::private;

/// Adds a draft at the end of the plan. `text` is an objective, with or without `Done when:`.
pub fn propose_goal(session: &Session, text: &str) -> Result<GoalId> {
    session.refuse_agents()?;
    let (project, path) = (&session.project, session.project.plan_file());
    let mut goal = import::objective(&secrets_of(project).mask(text))?;
    goal.fields.push(("source".to_owned(), PROPOSED.to_owned()));

    let is_new = path.symlink_metadata().is_err();
    let before = if is_new { plan::BLANK.to_owned() } else { without_template(&project.read_plan()?) };
    let plan = check_plan(&before, &project.plan_path)?;
    if let Some(twin) = plan.goals.iter().find(|twin| twin.title == goal.title && !twin.mark.is_closed()) {
        return Err(Error::refused(format!("the plan already has this goal, as `{}`", twin.id)));
    }
    let goal = Ids::of(&plan).name(goal);
    let (id, edits) = (goal.id(), [Edit::Add { goal, place: Place::Last }]);
    check_plan(&plan::apply(&before, &edits), &project.plan_path)?;

    private::prepare(&project.state_dir)?;
    if is_new {
        fs::write(&path, before).cannot(format_args!("write {}", project.plan_path))?;
    }
    plan_file::edit(&path, &project.state_dir, |text| plan::apply(&without_template(text), &edits))?;
    Ok(id)
}

/// Takes HEAD through the whole gate. The error says what to mend.
pub fn claim(session: &Session, query: &str, cancel: &CancellationToken) -> Result<(String, GoalRecord)> {
    let project = &session.project;
    let id = Survey::of(project)?.board.pick(query)?.goal.id.clone();
    let message = words(session.ask_until(Request::Claim { id: id.clone() }, cancel)?)?;
    let survey = Survey::of(project)?;
    Ok((message, GoalRecord::pick(&GoalRecord::all(project, &survey)?, &survey, &id)?.clone()))
}

/// Passes words to a run's worker. They are kept in the plan, where they must not read as the person's own.
pub fn pass_on_guidance(session: &Session, text: &str) -> Result<String> {
    session.project.read_plan()?;
    words(session.ask(Request::Guide { text: format!("{PASSED_ON}{text}") })?)
}

fn words(answer: Answer) -> Result<String> {
    let Answer::Done(message) = answer else {
        return Err(Error::surroundings("the coordinator answered another request"));
    };
    Ok(message)
}
