//! The verbs of `glla list` that act on the queue. A position is a goal's place in the plan, so it stays the same
//! while a run drains the queue.

use crate::api::Request;
use crate::api::Survey;
use crate::cli::goal::{self, Which};
use crate::cli::run::Start;
use crate::cli::{Context, adding, draft};
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::id::GoalId;
use crate::plan::{Edit, Kind, Place};
use crate::project::{Entry, State};
use crate::text;

pub fn start(context: &Context, start: Start) -> Result<()> {
    let survey = adding::survey(context)?;
    match survey.board.open().count() {
        0 if listed(&survey).next().is_some() => {
            Err(Error::refused("no item is confirmed").hint("run `glla goals ready`"))
        }
        0 => draft::run(context, draft::Kind::List, "", false, start),
        open => {
            adding::prepare(context, start)?;
            start.go(context, &format!("{} in the queue", text::count(open, "item")))
        }
    }
}

pub fn next(context: &Context, position: Option<i64>, start: Start) -> Result<()> {
    let survey = adding::survey(context)?;
    let chosen = match position {
        Some(position) => Some(survey.board.open_entry(&at(&survey, position)?.goal.id)?),
        None => waiting(&survey).next(),
    };
    if chosen.is_none() && survey.board.live().is_none() {
        return Err(empty());
    }
    let live = survey.board.live().filter(|live| chosen.is_none_or(|chosen| chosen.goal.id != live.goal.id));
    if let Some(live) = live.filter(|live| live.goal.kind == Kind::Loop) {
        return Err(Error::refused(format!("loop `{}` is live", live.goal.id))
            .hint("end it with `glla loop finish` or `glla loop stop`"));
    }
    let start = Start { no_start: start.no_start || chosen.is_none(), ..start };
    adding::prepare(context, start)?;
    if let Some(live) = live {
        let title = text::one_line(&live.goal.title, 100);
        context.require_consent(&format!("Cancel \"{title}\", and roll back its work?"))?;
    }
    // First the order, or a running coordinator would start the wrong item in between.
    let head = waiting(&survey).next().map(|entry| &entry.goal.id);
    if let Some(chosen) = chosen.filter(|chosen| chosen.base.is_none() && Some(&chosen.goal.id) != head) {
        let edits = vec![Edit::Move { id: chosen.goal.id.clone(), place: Place::First }];
        context.ask(Request::Amend { edits })?;
    }
    let mut done = Vec::new();
    if let Some(live) = live {
        let ids = vec![live.goal.id.clone()];
        done.push(context.ask(Request::Cancel { ids, outcome: Outcome::Cancelled, consent: context.yes })?);
    }
    if let Some(chosen) = chosen {
        if chosen.state == State::Blocked {
            context.ask(Request::Resume { id: chosen.goal.id.clone(), answer: None })?;
        }
        done.push(format!("`{}` is next", chosen.goal.id));
    }
    start.go(context, &done.join("\n"))
}

pub fn remove(context: &Context, positions: &[i64]) -> Result<()> {
    let survey = adding::survey(context)?;
    let mut entries = positions.iter().map(|position| at(&survey, *position)).collect::<Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.goal.position);
    entries.dedup_by_key(|entry| entry.goal.position);
    if let Some(live) = entries.iter().find(|entry| entry.base.is_some()) {
        return Err(Error::refused(format!("item {} has started", live.goal.position))
            .hint("roll it back with `glla list next` or `glla goal cancel`"));
    }
    context.say(&take_out(context, &survey, &entries)?);
    Ok(())
}

pub fn clear(context: &Context) -> Result<()> {
    let survey = adding::survey(context)?;
    let entries: Vec<&Entry> = waiting(&survey).collect();
    let mut done = "no item was waiting".to_owned();
    if !entries.is_empty() {
        context.require_consent(&format!("Remove {}?", text::count(entries.len(), "waiting item")))?;
        done = take_out(context, &survey, &entries)?;
    }
    let drafts = listed(&survey).filter(|entry| !entry.confirmed).count();
    if drafts > 0 {
        done += &format!("; left in the plan: {}", text::count(drafts, "unconfirmed goal"));
    }
    context.say(&done);
    Ok(())
}

pub fn cancel(context: &Context) -> Result<()> {
    let survey = adding::survey(context)?;
    let is_item = |entry: &&Entry| entry.base.is_none() || entry.goal.kind == Kind::Goal;
    let ids: Vec<GoalId> = survey.board.open().filter(is_item).map(|entry| entry.goal.id.clone()).collect();
    if ids.is_empty() {
        return Err(empty());
    }
    let items = text::count(ids.len(), "item");
    context.require_consent(&format!("Cancel {items}, and roll back unsigned work?"))?;
    goal::cancel::close(context, ids, Outcome::Cancelled)
}

pub fn pause(context: &Context) -> Result<()> {
    let survey = adding::survey(context)?;
    // A blocked live item holds back the others; one that has not started would only be passed over.
    match survey.board.live() {
        Some(live) => context.order(Request::Hold { id: live.goal.id.clone() }),
        None if waiting(&survey).next().is_some() => context.order(Request::Pause),
        None => Err(empty()),
    }
}

pub fn resume(context: &Context, start: Start) -> Result<()> {
    if context.status(&context.survey()?).paused {
        context.ask(Request::Unpause)?;
    }
    goal::resume(context, &Which::default(), start)
}

pub fn tweak(context: &Context, words: &[String]) -> Result<()> {
    let survey = context.survey()?;
    match words.first().and_then(|word| word.parse().ok()) {
        Some(position) => goal::tweak::run(context, &survey, at(&survey, position)?, &words[1..]),
        None => goal::tweak::run(context, &survey, Which::default().entry(&survey)?, words),
    }
}

/// What `glla list` prints: every goal that is still to be done, confirmed or not.
pub fn listed(survey: &Survey) -> impl Iterator<Item = &Entry> {
    let is_pending = |entry: &&Entry| entry.confirmed || !entry.goal.mark.is_closed();
    survey.board.entries.iter().filter(|entry| entry.closed.is_none() && !entry.deleted).filter(is_pending)
}

/// The confirmed goals that have not started.
pub fn waiting(survey: &Survey) -> impl Iterator<Item = &Entry> {
    survey.board.open().filter(|entry| entry.base.is_none())
}

fn at(survey: &Survey, position: i64) -> Result<&Entry> {
    listed(survey).find(|entry| usize::try_from(position) == Ok(entry.goal.position)).ok_or_else(|| {
        let positions: Vec<String> = listed(survey).map(|entry| entry.goal.position.to_string()).collect();
        let hint = match &positions[..] {
            [] => "the queue is empty".to_owned(),
            positions => format!("`glla list` shows {}", text::some_of(positions)),
        };
        Error::usage(format!("the queue has no item at position {position}")).hint(hint)
    })
}

fn take_out(context: &Context, survey: &Survey, entries: &[&Entry]) -> Result<String> {
    let ids: Vec<&str> = entries.iter().map(|entry| entry.goal.id.as_str()).collect();
    for goal in survey.plan.goals.iter().filter(|goal| !goal.after.is_empty() && !ids.contains(&&goal.id[..]))
    {
        if let Some(needed) = goal.after.iter().find(|id| ids.contains(&id.as_str())) {
            return Err(Error::refused(format!("`{}` comes after `{needed}`", goal.id))
                .hint("remove both, or take it out of `after` first"));
        }
    }
    let edits = ids.iter().map(|id| Edit::Remove { id: (*id).into() }).collect();
    context.ask(Request::Amend { edits })?;
    Ok(format!("removed {}", text::some_of(&ids)))
}

fn empty() -> Error {
    Error::refused("the queue is empty").hint("add to it with `glla list add ITEM...`")
}
