//! `glla list` and `glla list depth`.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::queue::{listed, waiting};
use crate::api::GoalStatus;
use crate::cli::{Context, adding, output};
use crate::error::Result;
use crate::event::{Event, Outcome, SCHEMA};
use crate::id::GoalId;
use crate::store::journal;
use crate::view::style;
use crate::{text, units};

/// How many of the latest done goals the mean duration covers.
const RECENT: usize = 10;

pub fn queue(context: &Context) -> Result<()> {
    let survey = adding::survey(context)?;
    let status = context.status(&survey);
    let positions: HashSet<usize> = listed(&survey).map(|entry| entry.goal.position).collect();
    let items: Vec<&GoalStatus> =
        status.goals.iter().filter(|goal| positions.contains(&goal.position)).collect();
    let live = survey.board.live().map(|entry| &entry.goal.id);
    if context.json {
        output::json(&json!({"schema": SCHEMA, "live": live, "paused": status.paused, "items": items}));
    } else if items.is_empty() {
        context.say("the queue is empty; add to it with `glla list add ITEM...`");
    } else {
        let mut lines: Vec<String> = items.iter().flat_map(|goal| goal.lines()).collect();
        let paused = if status.paused { "; paused until `glla list resume`" } else { "" };
        lines.push(format!("{} waiting{paused}", waiting(&survey).count()));
        output::result(&lines.join("\n"));
    }
    Ok(())
}

pub fn depth(context: &Context) -> Result<()> {
    let survey = adding::survey(context)?;
    let queued = |id: &GoalId| survey.ledger.as_ref()?.record.queued.get(id).copied();
    let since = waiting(&survey).filter_map(|entry| Some((&entry.goal.id, queued(&entry.goal.id)?)));
    let (depth, oldest) = (waiting(&survey).count(), since.min_by_key(|(_, since)| *since));
    let seconds = journal::read(&context.project()?.state_dir).filter_map(|stamped| match stamped.event {
        Event::Ended { outcome: Outcome::Done, effort, .. } => Some(effort.seconds),
        _ => None,
    });
    let seconds: Vec<f64> = seconds.collect();
    let recent = &seconds[seconds.len().saturating_sub(RECENT)..];
    let mean = (!recent.is_empty()).then(|| recent.iter().sum::<f64>() / recent.len() as f64);
    if context.json {
        output::json(&json!({
            "schema": SCHEMA,
            "depth": depth,
            "oldest": oldest.map(|(id, since)| json!({"id": id, "since": since})),
            "mean_seconds": mean,
            "sample": recent.len(),
        }));
        return Ok(());
    }
    let oldest =
        oldest.map(|(id, since)| format!("oldest: {id}, for {}", style::between(Timestamp::now(), since)));
    let mean = mean.and_then(|mean| Duration::try_from_secs_f64(mean).ok()).map(|mean| {
        format!(
            "mean duration: {}, over the last {}",
            units::span(mean),
            text::count(recent.len(), "done goal")
        )
    });
    let lines = [Some(format!("{depth} waiting")), oldest, mean];
    context.say(&lines.into_iter().flatten().collect::<Vec<_>>().join("\n"));
    Ok(())
}
