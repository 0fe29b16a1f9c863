//! Whether a loop keeps an iteration that has passed the gate.

use std::fmt::{self, Display};

use crate::plan::Direction;

#[derive(Debug, PartialEq)]
pub enum Loss {
    NoChange,
    NoBetter { value: f64, best: f64, direction: Direction },
}

/// For a loop with a measure.
pub fn judge_reading(value: f64, best: Option<f64>, direction: Option<Direction>) -> Option<Loss> {
    let (best, direction) = best.zip(direction)?;
    let is_better = match direction {
        Direction::Min => value < best,
        Direction::Max => value > best,
    };
    (!is_better).then_some(Loss::NoBetter { value, best, direction })
}

/// For a loop with none.
pub fn judge_change(has_changed_a_file: bool) -> Option<Loss> {
    (!has_changed_a_file).then_some(Loss::NoChange)
}

impl Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoChange => formatter.write_str("it changed no file"),
            Self::NoBetter { value, best, direction } => {
                let side = if *direction == Direction::Min { "below" } else { "above" };
                write!(formatter, "{value} is not {side} the best, {best}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_strictly_better_reading_is_kept() {
        let is_kept = |value, direction| judge_reading(value, Some(5.0), Some(direction)).is_none();
        assert_eq!([4.0, 5.0, 6.0].map(|value| is_kept(value, Direction::Min)), [true, false, false]);
        assert_eq!([4.0, 5.0, 6.0].map(|value| is_kept(value, Direction::Max)), [false, false, true]);
    }
}
