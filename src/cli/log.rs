//! `glla log`: the journal's events, and the endings that only history still knows.

use std::collections::HashSet;
use std::num::NonZero;

use serde_json::json;

use super::{Context, output};
use crate::api::GoalRecord;
use crate::error::Result;
use crate::event::{Event, SCHEMA, Stamped};
use crate::id::GoalId;
use crate::store::journal;
use crate::view::progress;
use crate::view::style::{self, FAINT, paint};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla log\n  glla log csv-export -n 20\n  glla log --json")]
pub struct Args {
    /// Only this goal's events: an id, a position, or a title or unique part of one
    goal: Option<String>,
    /// Only the newest events
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<NonZero<usize>>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let mut events: Vec<Stamped> = journal::read(&context.project()?.state_dir).collect();
    match context.survey() {
        Ok(survey) => {
            let all = context.records(&survey)?;
            events = with_endings(events, &all);
            if let Some(query) = &args.goal {
                let id = &GoalRecord::pick(&all, &survey, query)?.id;
                events.retain(|stamped| stamped.goal.as_ref() == Some(id));
            }
        }
        Err(error) if events.is_empty() || args.goal.is_some() => return Err(error),
        // The log matters most when something is wrong, such as the plan.
        Err(_) => {}
    }
    let events = &events[events.len().saturating_sub(args.last.map_or(usize::MAX, NonZero::get))..];
    if context.json {
        output::json(&json!({"schema": SCHEMA, "events": events}));
    } else if events.is_empty() {
        output::result("nothing has happened yet");
    } else {
        output::result(&events.iter().filter_map(lines).collect::<Vec<_>>().join("\n"));
    }
    Ok(())
}

fn with_endings(journal: Vec<Stamped>, records: &[GoalRecord]) -> Vec<Stamped> {
    let endings = journal.iter().filter(|stamped| matches!(stamped.event, Event::Ended { .. }));
    let known: HashSet<&GoalId> = endings.filter_map(|stamped| stamped.goal.as_ref()).collect();
    let forgotten =
        GoalRecord::archive(records).into_iter().rev().filter(|record| !known.contains(&record.id));
    let recalled = forgotten.filter_map(|record| {
        let recap = record.recap.clone()?;
        let event = Event::Ended {
            title: record.title.clone(),
            outcome: record.outcome?,
            recap,
            effort: record.effort?,
        };
        Some(Stamped { schema: SCHEMA, at: record.at?, goal: Some(record.id.clone()), event })
    });
    // The journal keeps its own order, even where the clock was set back.
    let mut recalled = recalled.collect::<Vec<_>>().into_iter().peekable();
    let mut events = Vec::new();
    for stamped in journal {
        events.extend(std::iter::from_fn(|| recalled.next_if(|ending| ending.at <= stamped.at)));
        events.push(stamped);
    }
    events.extend(recalled);
    events
}

fn lines(stamped: &Stamped) -> Option<String> {
    let date = style::date(stamped.at);
    let words = progress::describe(stamped)?.replace('\n', &format!("\n{}  ", " ".repeat(date.len())));
    Some(format!("{}  {words}", paint(FAINT, date)))
}
