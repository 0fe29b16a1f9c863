//! `glla loop status`.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::cli::{Context, adding, output};
use crate::error::Result;
use crate::event::{Effort, Event, SCHEMA, Spread};
use crate::evidence::{Findings, Reading};
use crate::plan::{Direction, LoopRules};
use crate::project::{Entry, Project};
use crate::run::Memory;
use crate::store::journal;
use crate::view::style::{self, FAINT, paint};
use crate::{text, units};

const SHOWN_READINGS: usize = 12;

/// How far a loop has come, by the private state. Without that, the plan's `readings` line is what is left.
#[derive(Default, Serialize)]
pub struct Progress {
    /// How many iterations have been judged.
    pub iteration: u32,
    best: Option<f64>,
    /// Of the best reading.
    spread: Option<Spread>,
    stalls: u32,
    readings: Vec<Reading>,
    effort: Effort,
    next_iteration: Option<Timestamp>,
    /// The outcome in its recap, once it has ended.
    pub ending: Option<String>,
}

impl Progress {
    pub fn of(project: &Project, entry: &Entry) -> Self {
        let id = &entry.goal.id;
        if let Some(attempt) = Memory::load(project).attempt.filter(|attempt| attempt.id == *id) {
            return Self {
                stalls: attempt.counters.stalled,
                effort: attempt.counters.effort,
                next_iteration: attempt.next_iteration.filter(|due| *due > Timestamp::now()),
                ..Self::from_readings(attempt.findings.readings)
            };
        }
        let (mut readings, mut progress) = (Vec::new(), Self::default());
        let events = journal::read(&project.state_dir).filter(|stamped| stamped.goal.as_ref() == Some(id));
        for stamped in events.take_while(|_| entry.closed.is_some()) {
            match stamped.event {
                Event::Reading { iteration, value, spread, kept } => {
                    readings.retain(|earlier: &Reading| earlier.iteration < iteration);
                    readings.push(Reading { iteration, value, spread, kept, note: None });
                }
                Event::Ended { recap, effort, .. } => {
                    let readings = std::mem::take(&mut readings);
                    progress = Self { effort, ending: Some(recap.outcome), ..Self::from_readings(readings) };
                }
                _ => {}
            }
        }
        progress
    }

    fn from_readings(readings: Vec<Reading>) -> Self {
        let stalls = readings.iter().rev().take_while(|reading| !reading.kept).count() as u32;
        let findings = Findings { readings, ..Findings::default() };
        let (iteration, best) = (findings.iterations(), findings.best());
        let spread = findings.best_reading().and_then(|best| best.spread);
        Self { iteration, best, spread, stalls, readings: findings.readings, ..Self::default() }
    }

    fn facts(&self, rules: &LoopRules) -> Vec<(&'static str, Option<String>)> {
        let of = |bound: Option<String>| bound.map(|bound| format!(" of {bound}")).unwrap_or_default();
        let better = if rules.direction == Some(Direction::Min) { "lower" } else { "higher" };
        let measure = rules.measure.as_ref().map(|command| format!("{command} ({better} is better)"));
        let latest =
            self.readings[self.readings.len().saturating_sub(SHOWN_READINGS)..].iter().map(|reading| {
                let value = reading.shown().map_or("none".to_owned(), |value| value.replace(' ', ""));
                if reading.kept { value } else { format!("({value})") }
            });
        let mut latest = latest.collect::<Vec<_>>().join(" ");
        if latest.contains('(') {
            latest += "; those in brackets were rolled back";
        }
        let spent = units::span(Duration::try_from_secs_f64(self.effort.seconds).unwrap_or_default());
        let tokens = self.effort.usage.tokens.map_or("not reported".to_owned(), |tokens| tokens.to_string());
        let next = self.next_iteration.map(|due| format!("; next at {}", style::at(due))).unwrap_or_default();
        vec![
            ("Measure", measure.or(Some("none".to_owned()))),
            ("Iteration", Some(format!("{}{}", self.iteration, of(rules.max.map(|max| max.to_string()))))),
            ("Best", self.best.map(|best| Spread::beside(best, self.spread))),
            ("Readings", self.best.map(|_| latest)),
            ("Stalls", Some(format!("{} of {}", self.stalls, rules.window))),
            ("Time", Some(format!("{spent}{}", of(rules.time.map(units::span))))),
            ("Tokens", rules.tokens.map(|bound| format!("{tokens}, of {bound}"))),
            ("Cadence", Some(rules.cadence.map_or("none".to_owned(), units::span) + &next)),
            ("Ended", self.ending.clone()),
        ]
    }
}

pub fn run(context: &Context) -> Result<()> {
    let survey = adding::survey(context)?;
    let status = context.status(&survey);
    let found = super::latest(&survey)
        .and_then(|entry| Some((entry, entry.goal.loop_rules.as_ref()?, status.goal(&entry.goal.id)?)));
    let Some((entry, rules, goal)) = found else {
        if context.json {
            output::json(&json!({"schema": SCHEMA, "loop": null}));
        } else {
            context.say(&super::no_loop().to_string());
        }
        return Ok(());
    };
    let progress = Progress::of(context.project()?, entry);
    if context.json {
        let seconds = |duration: Option<Duration>| duration.map(|duration| duration.as_secs_f64());
        let mut report = json!(progress);
        let rest = json!({
            "id": goal.id, "title": goal.title, "state": goal.state, "reason": goal.reason,
            "measure": rules.measure, "direction": rules.direction, "window": rules.window, "max": rules.max,
            "time_seconds": seconds(rules.time), "tokens": rules.tokens, "cadence_seconds": seconds(rules.cadence),
            "branch": rules.branch, "samples": rules.samples, "min_gain": rules.min_gain,
        });
        for (key, value) in rest.as_object().into_iter().flatten() {
            report[key] = value.clone();
        }
        output::json(&json!({"schema": SCHEMA, "loop": report}));
        return Ok(());
    }
    let facts = progress.facts(rules).into_iter().filter_map(|(label, fact)| {
        Some(format!("{} {}", paint(FAINT, format!("{label:>10}")), text::one_line(&fact?, 600)))
    });
    output::result(
        &goal.lines().into_iter().chain([String::new()]).chain(facts).collect::<Vec<_>>().join("\n"),
    );
    Ok(())
}
