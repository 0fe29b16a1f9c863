//! What `goal`, `list` and `loop` share: showing new goals, and adding them to the plan as confirmed.

use super::run::Start;
use super::{Context, goals, output, worktree};
use crate::api::Survey;
use crate::api::{self, Request};
use crate::draft::{is_unwritten, without_template};
use crate::error::Result;
use crate::id::GoalId;
use crate::import::Ids;
use crate::plan::{self, Edit, Goal, NewGoal, Place, Plan};
use crate::project::check_plan;
use crate::project::{State, plan_file};
use crate::store::private;
use crate::text;
use crate::view::style::{self, FAINT, NOTABLE, STRONG, paint};

/// The arguments of a verb that takes words and starts work.
#[derive(Debug, clap::Args)]
pub struct Words {
    /// In your own words
    pub text: Vec<String>,
    #[command(flatten)]
    pub start: Start,
}

/// The plan as it is. It is empty if there is none yet, or only the template.
pub fn survey(context: &Context) -> Result<Survey> {
    let project = context.project()?;
    if project.plan_file().symlink_metadata().is_err() {
        let mut blank = Survey::of_text(&project.plan_path, plan::BLANK.to_owned());
        blank.plan.terms = project.term_files()?.complete(&blank.plan.terms);
        return Ok(blank);
    }
    let survey = context.survey()?;
    if !is_unwritten(&survey.text) {
        return Ok(survey);
    }
    let mut blank = Survey::of_text(&survey.name, without_template(&survey.text));
    blank.plan.terms = survey.plan.terms;
    Ok(Survey { ledger: survey.ledger, ..blank })
}

/// Makes edits that add goals, and confirms them.
pub fn confirm(context: &Context, edits: Vec<Edit>) -> Result<()> {
    if worktree::is_wanted(context)? {
        return worktree::start_own(context, edits);
    }
    let project = context.project()?;
    if project.read_plan().is_ok_and(|text| is_unwritten(&text)) {
        private::prepare(&project.state_dir)?;
        plan_file::edit(&project.plan_file(), &project.state_dir, without_template)?;
    }
    context.ask(Request::Amend { edits }).map(drop)
}

/// The same, after the refusals that cost nothing: the caller, the plan, the settings and the agents.
pub fn prepare(context: &Context, start: Start) -> Result<Survey> {
    context.session()?.refuse_agents()?;
    let survey = survey(context)?;
    if survey.has_errors() {
        context.require_sound(&survey)?;
    }
    start.probe(context)?;
    Ok(survey)
}

/// The same for a command that adds goals. If they get a worktree, it is the plan that they will have there.
pub fn prepare_to_add(context: &Context, start: Start) -> Result<Survey> {
    if !worktree::is_wanted(context)? {
        return prepare(context, start);
    }
    context.session()?.refuse_agents()?;
    start.probe(context)?;
    api::runs::blank_plan(&context.checkout()?.project)
}

/// The same for one goal or loop, which need not go on top of a finished plan.
pub fn prepare_for_one(context: &Context, start: Start) -> Result<Survey> {
    if !worktree::is_wanted(context)? {
        goals::close::offer(context)?;
    }
    prepare_to_add(context, start)
}

/// The ids that new goals of this plan may have.
pub fn ids(context: &Context, survey: &Survey) -> Result<Ids> {
    api::plans::ids(context.project()?, &survey.plan)
}

/// Puts one goal or loop ahead of the queue and starts it, with no question.
pub fn start_one(context: &Context, survey: &Survey, goal: NewGoal, start: Start) -> Result<()> {
    let kind = goal.kind.label();
    let (id, edit) = match queued_twin(survey, &goal) {
        Some(id) => {
            output::note(&format!("{kind} `{id}` is already in the queue"));
            (id.to_owned(), Edit::Move { id: id.to_owned(), place: Place::First })
        }
        None => {
            let mut goal = ids(context, survey)?.name(goal);
            output::note(&shown(survey, std::slice::from_ref(&goal), &[]));
            if survey.plan.title.is_some() || !survey.plan.context().trim().is_empty() {
                goal.fields.push(("source".to_owned(), plan::COMMAND_LINE.to_owned()));
                if survey.board.open().next().is_none() {
                    api::plans::end_conversations(context.session()?)?;
                }
            }
            (goal.id(), Edit::Add { goal, place: Place::First })
        }
    };
    confirm(context, vec![edit])?;
    let done = match survey.board.live().filter(|live| live.goal.id != id) {
        Some(live) => {
            format!("{kind} `{id}` is confirmed, and comes after `{}`, which is live", live.goal.id)
        }
        None => format!("{kind} `{id}` is confirmed"),
    };
    start.go(context, &done)
}

/// The edits that put these goals at the end of the queue, if the plan is sound after them.
pub fn queueing(survey: &Survey, goals: &[NewGoal], checks: &[String]) -> Result<Vec<Edit>> {
    let additions = goals.iter().map(|goal| Edit::Add { goal: goal.clone(), place: Place::Last });
    let terms = (!checks.is_empty()).then(|| Edit::Terms { checks: checks.to_vec() });
    let edits: Vec<Edit> = additions.chain(terms).collect();
    check_plan(&plan::apply(&survey.text, &edits), &survey.name)?;
    Ok(edits)
}

/// The id of a confirmed, open goal that promises the same. A command that is typed twice is done once.
pub fn queued_twin<'a>(survey: &'a Survey, goal: &NewGoal) -> Option<&'a GoalId> {
    let mut namesakes = survey.board.open().map(|entry| &entry.goal).filter(|open| open.title == goal.title);
    let promise = |goal: &Goal| {
        (goal.criteria.clone(), goal.verify.clone(), goal.protect.clone(), goal.loop_rules.clone())
    };
    let twin = namesakes.find(|open| as_read(goal).is_some_and(|new| promise(&new) == promise(open)))?;
    Some(&twin.id)
}

/// The goal as a plan would hold it.
pub fn as_read(goal: &NewGoal) -> Option<Goal> {
    Plan::parse(&plan::block(goal)).goals.pop()
}

/// New goals, with every command that confirming them lets glla run.
pub fn shown(survey: &Survey, goals: &[NewGoal], checks: &[String]) -> String {
    let mut lines: Vec<String> = goals.iter().flat_map(rows).collect();
    // The first confirmation on a branch covers the terms too.
    let terms = survey.ledger.is_none().then_some(&survey.plan.terms);
    let standing = terms.into_iter().flat_map(|terms| terms.setup.iter().chain(&terms.checks));
    lines.extend(commands("For every goal:", standing.chain(checks)));
    lines.extend(signed_elsewhere(survey));
    let unchecked = goals.iter().filter(|goal| goal.kind == plan::Kind::Goal && goal.verify.is_empty());
    let ids: Vec<GoalId> = unchecked.map(NewGoal::id).collect();
    if !ids.is_empty() {
        let note =
            format!("note: with no `verify` command, only the reviewers judge {}", text::some_of(&ids));
        lines.push(paint(NOTABLE, note));
    }
    lines.join("\n")
}

/// What becomes of the sign-offs that history holds and this branch has not confirmed.
fn signed_elsewhere(survey: &Survey) -> Option<String> {
    let entries = survey.board.entries.iter().filter(|entry| entry.state == State::Done && !entry.confirmed);
    let ids = text::some_of(&Vec::from_iter(entries.map(|entry| &entry.goal.id)));
    (!ids.is_empty()).then(|| format!("These done goals stay protected, and their checks run again: {ids}"))
}

/// A goal's title, and under it what it promises.
pub fn rows(goal: &NewGoal) -> Vec<String> {
    let tasks = (!goal.tasks.is_empty()).then(|| format!(" ({})", text::count(goal.tasks.len(), "task")));
    let title = format!(
        "+ {}: {}{}",
        goal.kind.label(),
        paint(STRONG, &goal.title),
        tasks.map(|tasks| paint(FAINT, tasks)).unwrap_or_default()
    );
    let fields = goal.fields.iter().map(|(label, value)| format!("{label}: {value}"));
    let criteria = goal.done_when.iter().map(|criterion| format!("done when: {criterion}"));
    let verify = goal.verify.iter().map(|command| format!("$ {command}"));
    let details = fields.chain(criteria).chain(verify).map(|detail| style::indented(&detail, "    "));
    [title].into_iter().chain(details).collect()
}

/// Commands under a heading, or nothing if there are none.
pub fn commands<'a>(heading: &str, commands: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut lines: Vec<String> =
        commands.into_iter().map(|command| style::indented(&format!("$ {command}"), "    ")).collect();
    if !lines.is_empty() {
        lines.insert(0, paint(STRONG, heading));
    }
    lines
}
