//! Whether a loop keeps an iteration that has passed the gate, and how often its measure is run to tell.

use std::fmt::{self, Display};

use crate::event::Spread;
use crate::evidence::Reading;
use crate::plan::{Direction, LoopRules, MinGain};

const FEWEST_PAIRS: usize = 3;
/// By how many standard errors the gain must stand out after 3, 4 and more pairs. Each look is a chance to be wrong,
/// so the early ones ask for more than a single test would.
const BARS: [f64; 10] = [20.0, 7.5, 5.3, 4.4, 3.9, 3.5, 3.2, 3.0, 2.8, 2.5];
/// For one look, after 2, 3 and more pairs: Student's t at 95%. The last serves for any more.
const SINGLE_BARS: [f64; 9] = [6.31, 2.92, 2.35, 2.13, 2.02, 1.94, 1.89, 1.86, 1.83];
/// A first reading that is this many deviations worse than the best is no bad luck.
const CLEARLY_WORSE: f64 = 3.0;

/// An iteration, against the best before it.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub rules: &'a LoopRules,
    pub earlier: &'a [Reading],
    /// The iteration's first reading.
    pub first: f64,
}

/// The runs of the measure after an iteration's first.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Repeats {
    /// The second, which tells whether the measure has any noise.
    again: Option<f64>,
    /// Then these two in turn. The first stays empty where the best commit cannot be measured.
    best: Vec<f64>,
    candidate: Vec<f64>,
}

/// A run of the measure.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Repeat {
    Again,
    Best,
    Candidate,
}

#[derive(Debug, PartialEq)]
pub enum Loss {
    NoChange,
    NoBetter { value: f64, best: f64, direction: Direction },
    TooSmall { value: f64, best: f64 },
    WithinNoise { value: String, best: String, runs: usize },
}

impl Repeats {
    pub fn add(&mut self, repeat: Repeat, value: f64) {
        match repeat {
            Repeat::Again => self.again = Some(value),
            Repeat::Best => self.best.push(value),
            Repeat::Candidate => self.candidate.push(value),
        }
    }
}

impl Comparison<'_> {
    /// The run that is needed next, if any is.
    pub fn next(self, repeats: &Repeats, can_measure_best: bool) -> Option<Repeat> {
        let (best, spread) = self.best()?;
        if can_measure_best && repeats.best.len() > repeats.candidate.len() {
            return Some(Repeat::Candidate);
        }
        let is_promising = self.judge_values(self.first, best).is_none();
        let is_noisy = self.earlier.iter().any(|reading| reading.spread.is_some());
        let is_hopeless = spread.is_some_and(|spread| {
            spread.runs >= FEWEST_PAIRS && self.gain(self.first, best) < -CLEARLY_WORSE * spread.deviation
        });
        let is_worth_more = is_promising || (is_noisy && !is_hopeless);
        let pairs = repeats.candidate.len();
        let goes_on = match self.rules.samples {
            _ if !is_worth_more => false,
            Some(samples) => samples > 1 && pairs < samples as usize,
            None if !is_noisy && repeats.again.is_none() => return Some(Repeat::Again),
            None if !is_noisy && repeats.again == Some(self.first) => false,
            None if pairs < FEWEST_PAIRS => true,
            None => pairs < FEWEST_PAIRS + BARS.len() - 1 && self.is_undecided(repeats),
        };
        goes_on.then_some(if can_measure_best { Repeat::Best } else { Repeat::Candidate })
    }

    /// The iteration's reading, and why it is not kept.
    pub fn judge(self, repeats: &Repeats) -> (Reading, Option<Loss>) {
        let Some((stored, stored_spread)) = self.best() else { return (reading(&[self.first]), None) };
        if repeats.candidate.is_empty() {
            return (reading(&[self.first]), self.judge_values(self.first, stored));
        }
        // The first reading was picked out for looking good, so it would flatter the mean.
        let mut ours = reading(&repeats.candidate);
        let theirs = match repeats.best[..] {
            [] => Reading { value: Some(stored), spread: stored_spread, ..Reading::default() },
            _ => reading(&repeats.best),
        };
        let is_set_by_hand = self.rules.samples.is_some() && self.rules.min_gain.is_some();
        let (value, best) = (ours.value.unwrap_or(self.first), theirs.value.unwrap_or(stored));
        let mut loss = self.judge_values(value, best);
        if loss.is_none() && !is_set_by_hand && !self.stands_out(repeats) {
            let (value, best) = (Spread::beside(value, ours.spread), Spread::beside(best, theirs.spread));
            loss = Some(Loss::WithinNoise { value, best, runs: repeats.candidate.len() });
        }
        // Even if only the first run was the odd one, later iterations must know that there is noise.
        if ours.spread.is_none() {
            ours.spread = reading(&[&[self.first], &repeats.candidate[..]].concat()).spread;
        }
        (ours, loss)
    }

    fn best(self) -> Option<(f64, Option<Spread>)> {
        let best = self.earlier.iter().rfind(|reading| reading.kept)?;
        self.rules.direction?;
        Some((best.value?, best.spread))
    }

    fn gain(self, value: f64, best: f64) -> f64 {
        if self.rules.direction == Some(Direction::Min) { best - value } else { value - best }
    }

    fn judge_values(self, value: f64, best: f64) -> Option<Loss> {
        let least = match self.rules.min_gain {
            Some(MinGain::Amount(amount)) => amount,
            Some(MinGain::Percent(percent)) => best.abs() * percent / 100.0,
            None => 0.0,
        };
        let gain = self.gain(value, best);
        if gain <= 0.0 {
            Some(Loss::NoBetter { value, best, direction: self.rules.direction? })
        } else {
            // In binary, 1.0 - 0.9 falls just short of 0.1.
            (gain < least * (1.0 - 1e-9)).then_some(Loss::TooSmall { value, best })
        }
    }

    fn stands_out(self, repeats: &Repeats) -> bool {
        let pairs = repeats.candidate.len();
        let bar = match self.rules.samples {
            Some(_) => SINGLE_BARS[pairs.saturating_sub(2).min(SINGLE_BARS.len() - 1)],
            None => BARS[pairs.saturating_sub(FEWEST_PAIRS).min(BARS.len() - 1)],
        };
        self.score(repeats) >= bar
    }

    /// The longer a gain has had to show, the more of it there must be to go on.
    fn is_undecided(self, repeats: &Repeats) -> bool {
        let floor = (repeats.candidate.len() - FEWEST_PAIRS) as f64 * 0.2;
        self.score(repeats) > floor && !self.stands_out(repeats)
    }

    /// The mean gain, in standard errors. Pairs cancel a drift that both sides meet, such as the machine's load.
    fn score(self, repeats: &Repeats) -> f64 {
        let (stored, spread) = self.best().unwrap_or_default();
        let best = repeats.best.iter().copied().chain(std::iter::repeat(stored));
        let gains: Vec<f64> =
            repeats.candidate.iter().zip(best).map(|(value, best)| self.gain(*value, best)).collect();
        let mut variance = 1.0 / gains.len() as f64;
        if repeats.best.is_empty() {
            // The stored best is itself a mean of few runs.
            variance += 1.0 / spread.map_or(1, |spread| spread.runs) as f64;
        }
        let score = mean(&gains) / (deviation(&gains) * variance.sqrt());
        if score.is_nan() { 0.0 } else { score }
    }
}

/// Runs of one commit as one reading, with no more digits than their spread leaves meaning to.
pub fn reading(runs: &[f64]) -> Reading {
    let deviation = deviation(runs);
    if runs.iter().all(|value| *value == runs[0]) || !deviation.is_normal() {
        return Reading { value: runs.first().copied(), ..Reading::default() };
    }
    let decimals = (1.0 - deviation.log10().floor()).max(0.0) as usize;
    let round = |value: f64| format!("{value:.decimals$}").parse().unwrap_or(value);
    let spread = Spread { deviation: round(deviation), runs: runs.len() };
    Reading { value: Some(round(mean(runs))), spread: Some(spread), ..Reading::default() }
}

/// For a loop with no measure.
pub fn judge_change(has_changed_a_file: bool) -> Option<Loss> {
    (!has_changed_a_file).then_some(Loss::NoChange)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().map(|value| value / values.len() as f64).sum()
}

fn deviation(values: &[f64]) -> f64 {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (squares / (values.len() as f64 - 1.0)).sqrt()
}

impl Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoChange => formatter.write_str("it changed no file"),
            Self::NoBetter { value, best, direction } => {
                let side = if *direction == Direction::Min { "below" } else { "above" };
                write!(formatter, "{value} is not {side} the best, {best}")
            }
            Self::TooSmall { value, best } => {
                write!(formatter, "{value} beats the best, {best}, by less than `min-gain`")
            }
            Self::WithinNoise { value, best, runs } => {
                write!(formatter, "over {runs} runs, {value} does not stand out from the best, {best}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::plan::Plan;

    fn rules(fields: &str) -> LoopRules {
        let fields: String =
            fields.split(' ').map(|field| format!("  - {}\n", field.replace('=', ": "))).collect();
        let plan = Plan::parse(&format!("- [ ] loop: a\n  - measure: `m`\n{fields}"));
        assert_eq!(plan.problems, []);
        plan.goals[0].loop_rules.clone().unwrap()
    }

    /// Whether a change from `best` to `candidate` is kept, and the runs that it took after its first.
    fn compare(
        rules: &LoopRules,
        baseline_runs: usize,
        [best, candidate]: [f64; 2],
        mut measure: impl FnMut(f64) -> f64,
    ) -> (bool, usize) {
        let baseline: Vec<f64> = (0..baseline_runs).map(|_| measure(best)).collect();
        let earlier = [Reading { kept: true, ..reading(&baseline) }];
        let comparison = Comparison { rules, earlier: &earlier, first: measure(candidate) };
        let (mut repeats, mut runs) = (Repeats::default(), 0);
        while let Some(repeat) = comparison.next(&repeats, true) {
            repeats.add(repeat, measure(if repeat == Repeat::Best { best } else { candidate }));
            runs += 1;
        }
        (comparison.judge(&repeats).1.is_none(), runs)
    }

    /// Normal, with a deviation of 5% of the value.
    fn noisy(value: f64, rng: &mut Rng) -> f64 {
        value * (1.0 + 0.05 * ((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0))
    }

    #[test]
    fn through_noise_few_empty_changes_are_kept_and_most_gains() {
        const CHANGES: usize = 4000;
        let mut rng = Rng::with_seed(1);
        // One run of the baseline is the worst case: nothing says yet that there is noise.
        for baseline_runs in [1, 2, 8] {
            let mut share_kept = |candidate| {
                let rules = rules("direction=min");
                let outcomes: Vec<_> = (0..CHANGES)
                    .map(|_| {
                        compare(&rules, baseline_runs, [100.0, candidate], |value| noisy(value, &mut rng))
                    })
                    .collect();
                let kept = outcomes.iter().filter(|(is_kept, _)| *is_kept).count() as f64 / CHANGES as f64;
                let runs = outcomes.iter().map(|(_, runs)| runs).sum::<usize>() as f64 / CHANGES as f64;
                println!(
                    "baseline of {baseline_runs}, 100 to {candidate}: {kept:.3} kept, {runs:.1} more runs"
                );
                kept
            };
            assert!(share_kept(100.0) <= 0.05);
            assert!(share_kept(90.0) >= 0.9);
        }
    }

    #[test]
    fn a_steady_measure_costs_one_more_run_for_a_gain_and_none_for_a_loss() {
        let outcomes =
            |fields| [4.0, 5.0, 6.0].map(|value| compare(&rules(fields), 2, [5.0, value], |value| value));
        assert_eq!(outcomes("direction=min"), [(true, 1), (false, 0), (false, 0)]);
        assert_eq!(outcomes("direction=max"), [(false, 0), (false, 0), (true, 1)]);
    }

    #[test]
    fn samples_and_min_gain_set_the_rule_by_hand() {
        let outcome = |fields, candidate| compare(&rules(fields), 1, [1.0, candidate], |value| value);
        assert_eq!(outcome("direction=min samples=1", 0.99), (true, 0));
        assert_eq!(outcome("direction=min samples=4", 0.99), (true, 8));
        assert_eq!(outcome("direction=min min-gain=2%", 0.99), (false, 0));
        assert_eq!(outcome("direction=min min-gain=0.1", 0.9), (true, 1));
    }

    #[test]
    fn a_drift_that_both_sides_meet_is_no_gain_and_hides_none() {
        for (candidate, is_kept) in [(100.0, false), (90.0, true)] {
            let (mut rng, mut runs) = (Rng::with_seed(2), 0);
            let measure = |value: f64| {
                runs += 1;
                value - 20.0 * f64::from(runs / 2) + rng.f64()
            };
            assert_eq!(compare(&rules("direction=min"), 2, [100.0, candidate], measure).0, is_kept);
        }
    }

    #[test]
    fn a_reading_has_the_digits_that_its_spread_allows() {
        assert_eq!(reading(&[10.123, 10.456, 10.789]).shown().unwrap(), "10.46 ± 0.33");
        assert_eq!(reading(&[0.1; 3]).shown().unwrap(), "0.1");
        assert_eq!(reading(&[f64::MAX, f64::MIN]).spread, None);
        assert_eq!(reading(&[]), Reading::default());
    }
}
