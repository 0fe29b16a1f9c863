//! A loop's rules: its measure and its bounds.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::problem::Fault;
use super::{commands, syntax};
use crate::text::one_line;
use crate::units;

const MOST_SAMPLES: u32 = 100;

/// The keys that a loop takes.
pub const KEYS: [&str; 11] = [
    "measure",
    "direction",
    "samples",
    "min-gain",
    "window",
    "max",
    "time",
    "tokens",
    "cadence",
    "branch",
    "protect",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoopRules {
    pub measure: Option<String>,
    pub direction: Option<Direction>,
    /// How often the measure is run for a comparison. `None` is as often as its noise calls for.
    pub samples: Option<u32>,
    pub min_gain: Option<MinGain>,
    /// Iterations without a gain that make a plateau.
    pub window: u32,
    /// With a measure it is 50 unless given. `None` where `max_is_given` is an explicit "no bound".
    pub max: Option<u32>,
    pub max_is_given: bool,
    pub time: Option<Duration>,
    pub tokens: Option<u64>,
    pub cadence: Option<Duration>,
    pub branch: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Min,
    Max,
}

/// The least gain that is kept.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MinGain {
    /// In the measure's own unit.
    Amount(f64),
    /// Of the best reading.
    Percent(f64),
}

impl Default for LoopRules {
    fn default() -> Self {
        Self {
            measure: None,
            direction: None,
            samples: None,
            min_gain: None,
            window: 5,
            max: None,
            max_is_given: false,
            time: None,
            tokens: None,
            cadence: None,
            branch: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Builder {
    rules: LoopRules,
    /// Even one that could not be read, whose own error says more.
    has_direction: bool,
}

impl Builder {
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Fault> {
        const BOUND: &str = "write a value, or `none` for no bound";
        let word = value.to_lowercase();
        let is_off = matches!(&word[..], "none" | "off" | "0");
        let not = |expected: &str| format!("{key}: `{}` is not {expected}", one_line(value, 40));
        let bad_bound = |message: String| (format!("{key}: {message}"), BOUND);
        self.has_direction |= key == "direction";
        let rules = &mut self.rules;
        rules.max_is_given |= key == "max";
        match key {
            "measure" if value.is_empty() => {
                return Err((
                    "measure: there is no command".into(),
                    "write a command that prints a number, or `none`",
                ));
            }
            "measure" => {
                rules.measure = (word != "none").then(|| value.to_owned());
                commands::check(value)?;
            }
            "direction" if word == "min" => rules.direction = Some(Direction::Min),
            "direction" if word == "max" => rules.direction = Some(Direction::Max),
            "direction" => return Err((not("a direction"), "write `min` or `max`")),
            "window" => {
                let window = count(value).filter(|window| *window > 0);
                rules.window = window.ok_or_else(|| (not("a number of iterations"), "write 1 or more"))?;
            }
            "samples" if word == "auto" => rules.samples = None,
            "samples" => {
                let samples = count(value).filter(|samples| (1..=MOST_SAMPLES).contains(samples));
                rules.samples =
                    Some(samples.ok_or_else(|| (not("a number of runs"), "write 1 to 100, or `auto`"))?);
            }
            "min gain" if !is_off => {
                let mend = "write a number in the measure's unit, or a share such as `2%`";
                rules.min_gain = Some(min_gain(value).ok_or_else(|| (not("a gain"), mend))?);
            }
            "branch" => {
                let mend = "write `1` for a scratch branch, which glla names itself";
                rules.branch = syntax::yes_or_no(value).ok_or_else(|| (not("yes or no"), mend))?;
            }
            _ if is_off => {}
            "max" => rules.max = Some(count(value).ok_or_else(|| (not("a number of iterations"), BOUND))?),
            "tokens" => rules.tokens = Some(units::quantity(value).map_err(bad_bound)?),
            "time" => rules.time = duration(value, "h").map_err(bad_bound)?,
            _ => rules.cadence = duration(value, "s").map_err(bad_bound)?,
        }
        Ok(())
    }

    /// Whether the rules agree with each other.
    pub fn check(&self) -> Result<(), Fault> {
        match (&self.rules.measure, self.rules.direction) {
            (Some(_), None) if !self.has_direction => {
                Err(("a measure needs a direction".into(), "set `direction` to `min` or `max`"))
            }
            (None, Some(_)) => {
                Err(("a direction needs a measure".into(), "set `measure`, or drop `direction`"))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> LoopRules {
        if self.rules.measure.is_some() && !self.rules.max_is_given {
            self.rules.max = Some(50);
        }
        self.rules
    }
}

fn min_gain(text: &str) -> Option<MinGain> {
    let number =
        |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    match text.strip_suffix('%') {
        Some(percent) => number(percent).map(MinGain::Percent),
        None => number(text).map(MinGain::Amount),
    }
}

fn count(text: &str) -> Option<u32> {
    units::quantity(text).ok()?.try_into().ok()
}

fn duration(text: &str, bare_unit: &str) -> Result<Option<Duration>, String> {
    let is_bare = text.parse::<f64>().is_ok_and(f64::is_finite) && !text.starts_with('-');
    let duration =
        if is_bare { units::duration(&format!("0{text}{bare_unit}")) } else { units::duration(text) }?;
    Ok(Some(duration).filter(|duration| !duration.is_zero()))
}
