//! Which of a role's agents to try, and when, while its turns are failing.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agent::{Failure, FailureKind, LONGEST_RESET};

const BACK_TO_FIRST: Duration = Duration::from_secs(15 * 60);
/// A try that meets a quota or a lapsed login costs nothing, and either may end at any time.
const LONGEST_QUOTA_WAIT: Duration = Duration::from_secs(15 * 60);
const TELL_AFTER: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outage {
    /// The place in the chain of the agent to try next.
    pub agent: usize,
    /// No try before this.
    pub until: Option<Timestamp>,
    /// Failed turns in a row, and when the first of them ended.
    pub failures: u32,
    pub since: Option<Timestamp>,
    /// How many of them ended in silence.
    pub silences: u32,
    pub cause: String,
    /// Whether the person has been told of a failure that waiting cannot mend.
    pub notified: bool,
    /// Whether they have been told that it has lasted an hour.
    pub notified_of_length: bool,
    /// Whether one of the failures was a quota's or a login's.
    met_quota: bool,
    /// Waits taken from the ladder.
    waits: usize,
    /// When each agent's quota is known to return.
    resets: BTreeMap<usize, Timestamp>,
    first_failed: Option<Timestamp>,
}

pub fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

impl Outage {
    /// The agent for a turn that starts now. From a fallback, it goes back to the first every so often.
    pub fn choose(&mut self, now: Timestamp) -> usize {
        let is_due = self.first_failed.is_none_or(|failed| now >= after(failed, BACK_TO_FIRST));
        if self.failures == 0 && is_due && self.is_available(0, now) {
            self.agent = 0;
        }
        self.until = None;
        self.agent
    }

    /// Moves on to the next of `agents`, or waits once all have failed.
    pub fn fail(
        &mut self,
        now: Timestamp,
        agent: usize,
        agents: usize,
        failure: &Failure,
        ladder: &[Duration],
    ) {
        let mut rung = ladder.get(self.waits).or(ladder.last()).copied().unwrap_or_default();
        self.met_quota |= matches!(failure.kind, FailureKind::Quota | FailureKind::Login);
        if self.met_quota {
            rung = rung.min(LONGEST_QUOTA_WAIT);
        }
        self.failures += 1;
        self.since.get_or_insert(now);
        if agent == 0 {
            self.first_failed = Some(now);
        }
        // A provider that names a short wait again and again is not believed below the ladder.
        let floor = if self.resets.remove(&agent).is_some() { rung } else { Duration::ZERO };
        if let Some(reset) = failure.reset {
            self.resets.insert(agent, after(now, reset.min(LONGEST_RESET).max(floor)));
        }
        if let Some(next) = (agent + 1..agents).find(|next| self.is_available(*next, now)) {
            self.agent = next;
            return;
        }
        let next_try = |agent: &usize| {
            self.resets.get(agent).copied().filter(|reset| *reset >= now).unwrap_or(after(now, rung))
        };
        self.agent = (0..agents).min_by_key(next_try).unwrap_or(0);
        self.until = Some(next_try(&self.agent));
        self.waits += 1;
    }

    pub fn succeed(&mut self, agent: usize) {
        self.resets.remove(&agent);
        let (resets, first_failed) = (std::mem::take(&mut self.resets), self.first_failed);
        // While a fallback stands in, the first choice's trouble is not over, nor news.
        let notified = self.notified && agent > 0;
        *self = Self { agent: self.agent, resets, first_failed, notified, ..Self::default() };
    }

    /// When the person is to hear how long it has lasted, unless they know of it.
    pub fn notification_due(&self) -> Option<Timestamp> {
        if self.notified || self.notified_of_length {
            return None;
        }
        self.since.map(|since| after(since, TELL_AFTER))
    }

    /// Keeps the waits as long as they were when the clock is set back.
    pub fn set_back(&mut self, by: Duration) {
        let times = [&mut self.until, &mut self.since, &mut self.first_failed].into_iter().flatten();
        for time in times.chain(self.resets.values_mut()) {
            *time = time.checked_sub(by).unwrap_or(*time);
        }
    }

    fn is_available(&self, agent: usize, now: Timestamp) -> bool {
        self.resets.get(&agent).is_none_or(|reset| *reset <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LADDER: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(60)];

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn failure(reset: Option<Duration>) -> Failure {
        Failure { reset, ..Failure::new(FailureKind::Other, "") }
    }

    #[test]
    fn a_quota_with_no_reset_is_tried_every_fifteen_minutes_whatever_its_fallback_meets() {
        let ladder = [Duration::from_secs(5 * 3600)];
        let mut outage = Outage::default();
        outage.fail(at(0), 0, 2, &Failure::new(FailureKind::Quota, ""), &ladder);
        outage.fail(at(0), 1, 2, &failure(None), &ladder);
        assert_eq!((outage.agent, outage.until), (0, Some(at(900))));
        outage.succeed(0);
        outage.fail(at(1000), 0, 1, &failure(None), &ladder);
        assert_eq!(outage.until, Some(at(19_000)));
    }

    #[test]
    fn fallbacks_come_before_each_wait_and_the_last_wait_repeats() {
        let mut outage = Outage::default();
        let mut now = at(0);
        let mut tries = Vec::new();
        for _ in 0..7 {
            now = outage.until.unwrap_or(now);
            let agent = outage.choose(now);
            tries.push((now.as_second(), agent));
            outage.fail(now, agent, 2, &failure(None), &LADDER);
        }
        assert_eq!(tries, [(0, 0), (0, 1), (5, 0), (5, 1), (65, 0), (65, 1), (125, 0)]);
    }

    #[test]
    fn the_first_choice_is_tried_again_after_fifteen_minutes_or_its_reset() {
        for (reset, back) in [(None, 900), (Some(Duration::from_secs(3600)), 3600)] {
            let mut outage = Outage::default();
            outage.fail(at(0), 0, 2, &failure(reset), &LADDER);
            outage.succeed(1);
            assert_eq!(outage.choose(at(back - 1)), 1);
            assert_eq!(outage.choose(at(back)), 0);
        }
    }

    #[test]
    fn a_known_reset_is_waited_for_but_cannot_undercut_the_ladder_twice() {
        let mut outage = Outage::default();
        outage.fail(at(0), 0, 1, &failure(Some(Duration::from_secs(1))), &LADDER);
        assert_eq!(outage.until, Some(at(1)));
        outage.fail(at(1), 0, 1, &failure(Some(Duration::from_secs(1))), &LADDER);
        assert_eq!(outage.until, Some(at(61)));
        outage.fail(at(61), 0, 1, &failure(Some(Duration::from_secs(7200))), &LADDER);
        assert_eq!(outage.until, Some(at(7261)));
    }
}
