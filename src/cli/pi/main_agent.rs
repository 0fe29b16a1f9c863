//! What the extension asks on behalf of pi's main agent: may it write, what must it remember, and its proposals.

use serde_json::json;

use super::execute;
use crate::cli::run::Start;
use crate::cli::{Context, adding, output, prompt};
use crate::error::{Error, Result};
use crate::event::SCHEMA;
use crate::import;
use crate::project::Ledger;
use crate::run::working_part;
use crate::{agent, api};

const REMINDER: &str = "The conversation was shortened, so glla repeats its plan as it stood then. This is no new \
    request. glla's own agents do this work, and CheckGoalWork tells how far they are.";

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Proposed {
    Goal,
    List,
    Loop,
}

/// Whether a run is at work, and the commands that an agent may run although it must not write.
pub fn guard(context: &Context) -> Result<()> {
    // A run in a worktree of its own leaves this checkout to the main agent.
    context.stay_in_checkout();
    let project = context.project()?;
    let live = api::live(project).is_some_and(|run| run.works || run.goal.is_some());
    // Only the confirmed ones, or a drafter could run anything by writing it into the plan.
    let commands = Ledger::load(project).ok().flatten().map_or_else(Vec::new, |Ledger { plan, .. }| {
        let verify = plan.goals.iter().flat_map(|goal| &goal.verify).map(|verify| verify.command.clone());
        plan.terms.checks.iter().cloned().chain(verify).collect()
    });
    // Beside a run, nobody could say whose a change is, so none is undone.
    let plain_writes = api::live(project).is_none().then(agent::plain_writes);
    output::json(
        &json!({"schema": SCHEMA, "live": live, "commands": commands, "plain_writes": plain_writes}),
    );
    Ok(())
}

/// The plan's working part, for as long as a confirmed goal is open.
pub fn reminder(context: &Context) -> Result<()> {
    let survey = context.survey()?;
    let current = survey.board.live().or_else(|| survey.board.open().next());
    let reminder = current.map(|entry| {
        let part = working_part(&survey.plan, &survey.text, &entry.goal.id);
        format!("{REMINDER}\n\nFrom {}:\n\n{part}", survey.name)
    });
    output::json(&json!({"schema": SCHEMA, "reminder": reminder}));
    Ok(())
}

/// Shows what would be added. With nobody to answer, the answer is no.
pub fn propose(context: &Context, kind: Proposed, texts: &[String]) -> Result<()> {
    let start = Start::default();
    let survey = adding::prepare_to_add(context, start)?;
    let goals = match kind {
        Proposed::Loop => vec![import::loop_goal(texts)?],
        Proposed::Goal | Proposed::List => {
            texts.iter().map(|text| import::objective(text)).collect::<Result<_>>()?
        }
    };
    let mut ids = adding::ids(context, &survey)?;
    let goals: Vec<_> = goals.into_iter().map(|goal| ids.name(goal)).collect();
    let edits = adding::queueing(&survey, &goals, &[])?;
    output::note(&adding::shown(&survey, &goals, &[]));
    if !prompt::confirm("The agent proposes this. Confirm it, and start?", false)? {
        return Err(Error::refused("the person did not agree, so nothing was changed"));
    }
    let noun = match kind {
        Proposed::Goal => "goal",
        Proposed::Loop => "loop",
        Proposed::List => {
            adding::confirm(context, edits)?;
            return start.go(context, &format!("{} is updated", context.project()?.plan_path));
        }
    };
    execute(&[noun, "start", "--"].into_iter().chain(texts.iter().map(String::as_str)).collect::<Vec<_>>())
}
