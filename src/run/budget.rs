//! Every limit on spending: for goals, loops and whole runs, and for every role.

use std::time::Duration;

use super::memory::Counters;
use crate::config::Limits;
use crate::event::{Effort, Usage};
use crate::plan::LoopRules;
use crate::{text, units};

/// What one goal or loop may spend. Each method gives the limit that is reached, in words.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub limits: &'a Limits,
    /// A loop's own `max`, `time` and `tokens` replace the matching limits.
    pub rules: Option<&'a LoopRules>,
}

impl Budget<'_> {
    /// Why no role may be paid any more.
    pub fn spent(&self, effort: &Effort) -> Option<String> {
        let has_used = |limit: &u64| effort.usage.tokens.is_some_and(|used| used >= *limit);
        let own_tokens = self.rules.and_then(|rules| rules.tokens);
        if let Some(tokens) = own_tokens.or(self.limits.tokens).filter(has_used) {
            return Some(match own_tokens {
                Some(_) => format!("its {tokens} tokens are spent"),
                None => format!("its budget of {tokens} tokens is spent (limits.tokens)"),
            });
        }
        if let Some(cost) = reached_cost(&effort.usage, self.limits.cost) {
            return Some(format!("its cost budget of ${cost} is spent (limits.cost)"));
        }
        let time = units::span(self.time().filter(|time| effort.seconds >= time.as_secs_f64())?);
        Some(match self.rules.and_then(|rules| rules.time) {
            Some(_) => format!("its time of {time} is up"),
            None => format!("its time budget of {time} is spent (limits.time)"),
        })
    }

    /// Why no more work may be started. A claim that was made is still judged.
    pub fn out_of_turns(&self, counters: &Counters) -> Option<String> {
        let reached = |count: u32, limit: Option<u32>| limit.is_some_and(|limit| count >= limit);
        let turns = |count: u32| text::count(count as usize, "worker turn");
        let limits = self.limits;
        if self.rules.is_some_and(|rules| rules.max_is_given) {
            let is_endless = reached(counters.iteration_turns, limits.turns);
            return is_endless
                .then(|| format!("one iteration used {} (limits.turns)", turns(counters.iteration_turns)));
        }
        if self.rules.is_none() && reached(counters.refused, limits.rounds) {
            Some(format!("{} refused (limits.rounds)", text::count(counters.refused as usize, "claim")))
        } else if self.rules.is_none() && reached(counters.stalled, limits.stalled_rounds) {
            let turns = turns(counters.stalled);
            Some(format!("stalled: {turns} in a row ended on files already seen (limits.stalled_rounds)"))
        } else if reached(counters.effort.turns, limits.turns) {
            Some(format!("{} used (limits.turns)", turns(counters.effort.turns)))
        } else {
            None
        }
    }

    /// Why a loop starts no further iteration.
    pub fn ends_loop(&self, counters: &Counters, iterations: u32) -> Option<String> {
        let rules = self.rules?;
        if let Some(spent) = self.spent(&counters.effort) {
            Some(spent)
        } else if counters.stalled >= rules.window {
            let name = if rules.measure.is_some() { "plateau" } else { "stuck" };
            Some(format!("{name}: no gain in {}", text::count(counters.stalled as usize, "iteration")))
        } else if let Some(max) = rules.max.filter(|max| iterations >= *max) {
            Some(format!("it reached its max of {}", text::count(max as usize, "iteration")))
        } else {
            self.out_of_turns(counters)
        }
    }

    /// `None` if there is no limit on time, or none is left.
    pub fn time_left(&self, effort: &Effort) -> Option<Duration> {
        let left = Duration::try_from_secs_f64(self.time()?.as_secs_f64() - effort.seconds).ok()?;
        (!left.is_zero()).then(|| left.max(Duration::from_millis(1)))
    }

    fn time(&self) -> Option<Duration> {
        self.rules.and_then(|rules| rules.time).or(self.limits.time)
    }
}

/// Why the whole run may pay for nothing more.
pub fn spent_by_run(limits: &Limits, usage: &Usage, elapsed: Duration) -> Option<String> {
    if let Some(cost) = reached_cost(usage, limits.run_cost) {
        return Some(format!("the run's budget of ${cost} is spent (limits.run_cost)"));
    }
    let time = limits.run_time.filter(|time| elapsed >= *time)?;
    Some(format!("the run's time of {} is up (limits.run_time)", units::span(time)))
}

fn reached_cost(usage: &Usage, limit: Option<f64>) -> Option<f64> {
    limit.filter(|limit| usage.cost.is_some_and(|used| used >= *limit))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Plan;

    fn rules(fields: &str) -> LoopRules {
        let fields: String =
            fields.split_whitespace().map(|field| format!("  - {}\n", field.replace('=', ": "))).collect();
        Plan::parse(&format!("- [ ] loop: a\n{fields}")).goals[0].loop_rules.clone().unwrap()
    }

    #[test]
    fn a_loops_own_bounds_replace_the_matching_limits_and_no_others() {
        let limits = Limits {
            turns: Some(10),
            tokens: Some(100),
            cost: Some(2.0),
            time: Some(Duration::from_secs(60)),
            ..Limits::default()
        };
        let effort = |turns, tokens, cost, seconds| Effort {
            turns,
            usage: Usage { tokens: Some(tokens), cached: None, cost: Some(cost) },
            seconds,
            ..Effort::default()
        };
        let rows = [
            ("", effort(9, 99, 1.9, 59.0), None),
            ("", effort(10, 0, 0.0, 0.0), Some("limits.turns")),
            ("max=20", effort(10, 0, 0.0, 0.0), None),
            ("max=20", effort(20, 0, 0.0, 0.0), Some("max of 20")),
            ("max=0", effort(5000, 0, 0.0, 0.0), None),
            ("max=0", effort(1, 100, 0.0, 0.0), Some("limits.tokens")),
            ("tokens=200", effort(1, 100, 0.0, 0.0), None),
            ("tokens=200", effort(1, 200, 0.0, 0.0), Some("its 200 tokens")),
            ("tokens=200", effort(1, 0, 0.0, 60.0), Some("limits.time")),
            ("time=2m", effort(1, 0, 0.0, 60.0), None),
            ("time=2m", effort(1, 0, 2.0, 0.0), Some("limits.cost")),
        ];
        for (fields, effort, expected) in rows {
            let (rules, counters) = (rules(fields), Counters { effort, ..Counters::default() });
            let end = Budget { limits: &limits, rules: Some(&rules) }.ends_loop(&counters, effort.turns);
            assert_eq!(end.is_some(), expected.is_some(), "{fields}: {end:?}");
            assert!(end.unwrap_or_default().contains(expected.unwrap_or_default()), "{fields}");
        }
    }

    #[test]
    fn even_an_unbounded_loop_has_no_endless_iteration() {
        let (limits, rules) = (Limits::default(), rules("max=0"));
        let budget = Budget { limits: &limits, rules: Some(&rules) };
        assert_eq!(budget.out_of_turns(&Counters { iteration_turns: 99, ..Counters::default() }), None);
        assert!(budget.out_of_turns(&Counters { iteration_turns: 100, ..Counters::default() }).is_some());
    }
}
