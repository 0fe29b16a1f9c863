//! A loop's policy: keep only gains, and end at a bound.

use super::Machine;
use super::live::Idle;
use super::turns::remember;
use crate::error::Error;
use crate::event::{Activity, Event};
use crate::evidence::Reading;
use crate::gate::gain::{self, Comparison, Repeats};
use crate::plan::{Edit, LoopRules};
use crate::run::job::{Lane, Task};
use crate::run::memory::{Attempt, Phase};
use crate::run::outage::after;

use crate::text;

const BROKEN: &str = "broken measure: ";

impl Machine {
    pub(super) fn take_first_reading(
        &mut self,
        attempt: &mut Attempt,
        value: Option<f64>,
        trial: Option<f64>,
        is_refused: bool,
    ) {
        let rules = self.loop_rules(attempt);
        if is_refused && value.is_none() && rules.is_some_and(|rules| rules.measure.is_some()) {
            // There is nothing to beat yet, so a resumed loop must measure again.
            attempt.findings.baseline = None;
            attempt.phase = Phase::Baseline;
            return;
        }
        let runs: Vec<f64> = value.into_iter().flat_map(|value| trial.into_iter().chain([value])).collect();
        self.record_reading(attempt, Reading { kept: true, ..gain::reading(&runs) });
        attempt.phase = Phase::Rest;
    }

    /// The iteration has passed the gate. `reading` is `None` for a loop with no measure.
    pub(super) fn judge_iteration(
        &mut self,
        attempt: &mut Attempt,
        reading: Option<Result<f64, String>>,
        has_changed_a_file: bool,
        repeats: &Repeats,
    ) {
        let value = match reading.transpose() {
            Ok(value) => value,
            Err(why) => return self.lose_iteration(attempt, Reading::default(), format!("{BROKEN}{why}")),
        };
        let rules = self.loop_rules(attempt).unwrap_or_default();
        let (reading, loss) = match value {
            Some(first) => {
                Comparison { rules: &rules, earlier: &attempt.findings.readings, first }.judge(repeats)
            }
            None => (Reading::default(), gain::judge_change(has_changed_a_file)),
        };
        if let Some(loss) = loss {
            return self.lose_iteration(attempt, reading, loss.to_string());
        }
        let iteration = next_iteration(attempt);
        attempt.feedback = Some(format!("Iteration {iteration} was kept."));
        attempt.counters.stalled = 0;
        self.record_reading(attempt, Reading { iteration, kept: true, ..reading });
        attempt.phase = Phase::Keep;
    }

    pub(super) fn lose_iteration(&mut self, attempt: &mut Attempt, reading: Reading, why: String) {
        let iteration = next_iteration(attempt);
        attempt.feedback = Some(format!("Iteration {iteration} was rolled back: {why}"));
        attempt.counters.stalled += 1;
        let note =
            reading.value.is_none().then(|| text::one_line(why.lines().next().unwrap_or_default(), 200));
        self.record_reading(attempt, Reading { iteration, kept: false, note, ..reading });
        attempt.phase = Phase::Discard;
    }

    /// Between iterations: ends the loop, waits out its cadence, or goes on.
    pub(super) fn rest(&mut self, attempt: &mut Attempt) -> bool {
        let bound = self.budget(&attempt.id).ends_loop(&attempt.counters, attempt.findings.iterations());
        if let Some(reason) = attempt.finish.clone().or(bound) {
            self.queue_follow_up(&attempt.id);
            let last = attempt.findings.readings.last().and_then(|reading| reading.note.clone());
            let broken = last.filter(|note| note.starts_with(BROKEN) && attempt.finish.is_none());
            if let Some(broken) = &broken {
                self.late_failure =
                    Some(Error::refused(format!("loop `{}` ended on a {broken}", attempt.id)));
            }
            let auditors = self.auditors_of_loop(attempt);
            self.start(
                Lane::Main,
                Task::EndLoop { reason: broken.unwrap_or(reason), consent: false, auditors },
                attempt,
            );
            return true;
        }
        let Some(due) = attempt.next_iteration.filter(|due| self.now < *due) else {
            attempt.phase = Phase::Work;
            return true;
        };
        let idle = Idle::new(Activity::Waiting, "the loop's next iteration");
        self.idle = Idle { until: Some(due), counts_as_work: true, ..idle };
        self.wake_by(due);
        if let Some(left) = self.budget(&attempt.id).time_left(&attempt.counters.effort) {
            self.wake_by(after(self.now, left));
        }
        false
    }

    fn record_reading(&mut self, attempt: &mut Attempt, reading: Reading) {
        let Reading { iteration, value, spread, kept, .. } = reading;
        self.emit(&attempt.id, Event::Reading { iteration, value, spread, kept });
        attempt.findings.readings.push(reading);
        attempt.counters.iteration_turns = 0;
        if iteration > 0 {
            let cadence = self.loop_rules(attempt).and_then(|rules| rules.cadence);
            attempt.next_iteration = cadence.map(|cadence| after(self.now, cadence));
            remember(attempt, attempt.feedback.clone().unwrap_or_default());
        }
        self.edits.push(Edit::Readings { id: attempt.id.clone(), text: Some(attempt.findings.progress()) });
    }

    fn loop_rules(&self, attempt: &Attempt) -> Option<LoopRules> {
        self.board()?.entry(&attempt.id)?.goal.loop_rules.clone()
    }
}

fn next_iteration(attempt: &Attempt) -> u32 {
    attempt.findings.iterations() + 1
}
