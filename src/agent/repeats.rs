//! Notices an agent that makes the same tool calls with the same results, and nothing else.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

/// What a repeat costs, by the time spent in tools since the same call last ended. A slower one is a poll, and free.
/// The model's own time does not count, since a slow model that goes in circles is not waiting for anything.
const COSTS: [(Duration, u32); 2] = [(Duration::from_secs(1), 5), (Duration::from_secs(10), 1)];
const LIMIT: u32 = 50;
/// After this many new results, an agent that was told has gone back to work.
const RECOVERED: u32 = 20;

#[derive(Default)]
pub(super) struct Repeats {
    time_in_tools: Duration,
    /// For each call and result of this turn, `time_in_tools` when it last ended.
    seen: HashMap<u64, Duration>,
    /// What each has cost since the last new one. So a cycle of several calls counts too.
    costs: HashMap<u64, u32>,
    new_results_owed: u32,
}

impl Repeats {
    /// Takes in a finished call, and says whether it has come too often. `call` holds its arguments and its result.
    pub fn is_too_often(&mut self, call: &str, took: Duration) -> bool {
        let key = fingerprint(call);
        self.time_in_tools += took;
        let Some(last) = self.seen.insert(key, self.time_in_tools) else {
            self.costs.clear();
            self.new_results_owed = self.new_results_owed.saturating_sub(1);
            return false;
        };
        let gap = self.time_in_tools - last;
        let cost = self.costs.entry(key).or_default();
        *cost += COSTS.iter().find(|(below, _)| gap < *below).map_or(0, |(_, cost)| *cost);
        let is_too_often = *cost >= LIMIT;
        if is_too_often {
            self.costs.clear();
        }
        is_too_often
    }

    /// Notes that the agent is being told. False if it was told before and has done little else since.
    pub fn warn(&mut self) -> bool {
        self.costs.clear();
        std::mem::replace(&mut self.new_results_owed, RECOVERED) == 0
    }
}

/// A test run that differs only in how long it took is the same.
fn fingerprint(call: &str) -> u64 {
    static DURATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)[0-9]+\.[0-9]+ ?(?:m?s|seconds)\b").expect("the pattern is valid")
    });
    let mut hasher = DefaultHasher::new();
    DURATION.split(call).for_each(|part| part.hash(&mut hasher));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of the first call that is one too many, of 500.
    fn stopped_at(call: impl Fn(usize) -> (String, u64)) -> Option<usize> {
        let mut repeats = Repeats::default();
        (1..=500).find(|number| {
            let (call, seconds) = call(*number);
            repeats.is_too_often(&call, Duration::from_secs(seconds))
        })
    }

    #[test]
    fn a_call_or_a_cycle_that_brings_nothing_new_is_stopped() {
        assert_eq!(stopped_at(|_| ("cat a".into(), 0)), Some(11));
        assert_eq!(stopped_at(|number| (format!("cat {}", number % 3), 0)), Some(31));
        assert_eq!(stopped_at(|number| (format!("pytest: 1 failed in 2.{number}s"), 2)), Some(51));
    }

    #[test]
    fn slow_polls_and_work_between_test_runs_are_not() {
        assert_eq!(stopped_at(|_| ("sleep 10; cat log".into(), 10)), None);
        assert_eq!(
            stopped_at(|number| if number % 2 == 0 { ("sleep 30".into(), 30) } else { ("ps".into(), 0) }),
            None
        );
        assert_eq!(stopped_at(|number| (format!("edit {}", number % 2 * number), 0)), None);
    }

    #[test]
    fn a_warning_lapses_only_after_real_work() {
        let mut repeats = Repeats::default();
        assert!(repeats.warn());
        repeats.is_too_often("one new call", Duration::ZERO);
        assert!(!repeats.warn());
        for number in 0..RECOVERED {
            repeats.is_too_often(&number.to_string(), Duration::ZERO);
        }
        assert!(repeats.warn());
    }
}
