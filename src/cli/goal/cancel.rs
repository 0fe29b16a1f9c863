//! `glla goal cancel`, `glla cancel` and `glla wipe`.

use super::Which;
use crate::api::Request;
use crate::cli::{Context, prompt};
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::id::GoalId;
use crate::text;

pub const LOOP_STOPPED: &str = "stopped by a person";

pub fn one(context: &Context, which: &Which) -> Result<()> {
    let survey = context.survey()?;
    let entry = which.entry(&survey)?;
    if entry.closed.is_some() {
        survey.board.open_entry(&entry.goal.id)?;
    }
    let undoing = if entry.base.is_some() { ", and roll back its work" } else { "" };
    context.require_consent(&format!("Cancel \"{}\"{undoing}?", text::one_line(&entry.goal.title, 100)))?;
    close(context, vec![entry.goal.id.clone()], Outcome::Cancelled)
}

pub fn live(context: &Context) -> Result<()> {
    let survey = context.survey()?;
    let entry = survey.board.live().ok_or_else(|| {
        Error::refused("no goal is live").hint("to cancel a waiting one, run `glla goal cancel GOAL`")
    })?;
    if entry.goal.loop_rules.is_none() {
        return one(context, &Which::default());
    }
    context.order(Request::EndLoop {
        id: entry.goal.id.clone(),
        reason: LOOP_STOPPED.to_owned(),
        at_once: true,
        consent: context.yes,
    })
}

pub fn wipe(context: &Context) -> Result<()> {
    context.session()?.refuse_agents()?;
    let survey = context.survey()?;
    let is_promised = |id: &str| survey.ledger.as_ref().is_some_and(|ledger| ledger.plan.goal(id).is_some());
    let open =
        survey.board.entries.iter().filter(|entry| entry.closed.is_none() && is_promised(&entry.goal.id));
    let ids: Vec<GoalId> = open.map(|entry| entry.goal.id.clone()).collect();
    let question = format!(
        "Cancel {}, and roll back unsigned work? History is kept.",
        text::count(ids.len(), "open goal")
    );
    let is_agreed = context.yes || (prompt::is_possible() && prompt::confirm(&question, false)?);
    if !is_agreed {
        return Err(Error::refused("nothing was wiped").hint("off a terminal, `glla wipe` needs `--yes`"));
    }
    if ids.is_empty() {
        context.say("no goal was open");
    } else {
        close(context, ids, Outcome::Wiped)?;
    }
    if context.status(&survey).paused {
        context.ask(Request::Unpause)?;
    }
    Ok(())
}

pub fn close(context: &Context, ids: Vec<GoalId>, outcome: Outcome) -> Result<()> {
    context.order(Request::Cancel { ids, outcome, consent: context.yes })
}
