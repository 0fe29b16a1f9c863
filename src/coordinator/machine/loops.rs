//! A loop's policy: keep only gains, and end at a bound.

use std::time::Duration;

use super::Machine;
use super::live::Standing;
use super::turns::remember;
use crate::coordinator::job::{Lane, Task};
use crate::coordinator::memory::{Attempt, Phase};
use crate::coordinator::outage::after;
use crate::error::Error;
use crate::event::{Activity, Event};
use crate::plan::{Direction, Edit, LoopRules};
use crate::proof::Reading;
use crate::store::Entry;
use crate::{text, units};

const BROKEN: &str = "broken measure: ";

impl Machine {
    pub(super) fn take_first_reading(&mut self, attempt: &mut Attempt, value: Option<f64>, is_refused: bool) {
        let rules = self.loop_rules(attempt);
        if is_refused && value.is_none() && rules.is_some_and(|rules| rules.measure.is_some()) {
            // There is nothing to beat yet, so a resumed loop must measure again.
            (attempt.casefile.baseline, attempt.phase) = (None, Phase::Baseline);
            return;
        }
        self.record_reading(attempt, Reading { iteration: 0, value, kept: true, note: None });
        attempt.phase = Phase::Rest;
    }

    /// With no measure, the reading is the number of files that the iteration changed.
    pub(super) fn take_reading(&mut self, attempt: &mut Attempt, reading: Result<f64, String>) {
        let Some(rules) = self.loop_rules(attempt) else { return };
        let value = match reading {
            Ok(value) => value,
            Err(why) => return self.lose_iteration(attempt, None, format!("{BROKEN}{why}")),
        };
        let (value, best) = (rules.measure.as_ref().map(|_| value).ok_or(value), attempt.casefile.best());
        let loss = match (value, best, rules.direction) {
            (Err(0.0), ..) => Some("it changed no file".to_owned()),
            (Ok(value), Some(best), Some(Direction::Min)) if value >= best => {
                Some(format!("{value} is not below the best, {best}"))
            }
            (Ok(value), Some(best), Some(Direction::Max)) if value <= best => {
                Some(format!("{value} is not above the best, {best}"))
            }
            _ => None,
        };
        if let Some(loss) = loss {
            return self.lose_iteration(attempt, value.ok(), loss);
        }
        let iteration = next_iteration(attempt);
        attempt.feedback = Some(format!("Iteration {iteration} was kept."));
        attempt.counters.stalled = 0;
        self.record_reading(attempt, Reading { iteration, value: value.ok(), kept: true, note: None });
        attempt.phase = Phase::Keep;
    }

    pub(super) fn lose_iteration(&mut self, attempt: &mut Attempt, value: Option<f64>, why: String) {
        let iteration = next_iteration(attempt);
        attempt.feedback = Some(format!("Iteration {iteration} was rolled back: {why}"));
        attempt.counters.stalled += 1;
        let note = value.is_none().then(|| text::one_line(why.lines().next().unwrap_or_default(), 200));
        self.record_reading(attempt, Reading { iteration, value, kept: false, note });
        attempt.phase = Phase::Discard;
    }

    /// Between iterations: ends the loop, waits out its cadence, or goes on.
    pub(super) fn rest(&mut self, attempt: &mut Attempt, entry: &Entry) -> bool {
        let Some(rules) = &entry.goal.loop_rules else { return false };
        if let Some(reason) = attempt.finish.clone().or_else(|| bound(attempt, rules)) {
            let last = attempt.casefile.readings.last().and_then(|reading| reading.note.clone());
            let broken = last.filter(|note| note.starts_with(BROKEN) && attempt.finish.is_none());
            if let Some(broken) = &broken {
                self.blemish = Some(Error::refused(format!("loop `{}` ended on a {broken}", attempt.id)));
            }
            self.start(
                Lane::Main,
                Task::EndLoop { reason: broken.unwrap_or(reason), consent: false },
                attempt,
            );
            return true;
        }
        let Some(due) = attempt.next_iteration.filter(|due| self.now < *due) else {
            attempt.phase = Phase::Work;
            return true;
        };
        let standing = Standing::new(Activity::Waiting, "the loop's next iteration");
        self.standing = Standing { until: Some(due), counts_as_work: true, ..standing };
        self.wake_by(due);
        if let Some(left) = rules.time.and_then(|time| {
            Duration::try_from_secs_f64(time.as_secs_f64() - attempt.counters.effort.seconds).ok()
        }) {
            self.wake_by(after(self.now, left.max(Duration::from_millis(1))));
        }
        false
    }

    fn record_reading(&mut self, attempt: &mut Attempt, reading: Reading) {
        let Reading { iteration, value, kept, .. } = reading;
        self.emit(&attempt.id, Event::Reading { iteration, value, kept });
        attempt.casefile.readings.push(reading);
        if iteration > 0 {
            let cadence = self.loop_rules(attempt).and_then(|rules| rules.cadence);
            attempt.next_iteration = cadence.map(|cadence| after(self.now, cadence));
            remember(attempt, attempt.feedback.clone().unwrap_or_default());
        }
        self.edits.push(Edit::Readings { id: attempt.id.clone(), text: Some(attempt.casefile.progress()) });
    }

    fn loop_rules(&self, attempt: &Attempt) -> Option<LoopRules> {
        self.board()?.entry(&attempt.id)?.goal.loop_rules.clone()
    }
}

fn next_iteration(attempt: &Attempt) -> u32 {
    attempt.casefile.iterations() + 1
}

/// The bound that the loop has reached, if any.
fn bound(attempt: &Attempt, rules: &LoopRules) -> Option<String> {
    let (effort, stalled) = (&attempt.counters.effort, attempt.counters.stalled);
    if let Some(time) = rules.time.filter(|time| effort.seconds >= time.as_secs_f64()) {
        Some(format!("its time of {} is up", units::span(time)))
    } else if let Some(tokens) =
        rules.tokens.filter(|tokens| effort.usage.tokens.is_some_and(|used| used >= *tokens))
    {
        Some(format!("its {tokens} tokens are spent"))
    } else if stalled >= rules.window {
        let name = if rules.measure.is_some() { "plateau" } else { "stuck" };
        Some(format!("{name}: no gain in {}", text::count(stalled as usize, "iteration")))
    } else {
        let max = rules.max.filter(|max| attempt.casefile.iterations() >= *max)?;
        Some(format!("it reached its max of {}", text::count(max as usize, "iteration")))
    }
}
