//! A loop's readings as places on a chart, in percent, so that it fits any width and its text keeps its size.

use serde::Serialize;

use crate::evidence::Reading;

#[derive(Debug, Serialize)]
pub struct Chart {
    summary: String,
    points: Vec<Point>,
    /// The best reading so far, as steps: `x1`, `y1`, `x2`, `y2`.
    best: Vec<[f64; 4]>,
    /// Places and labels.
    levels: Vec<(f64, String)>,
    ticks: Vec<(f64, u32)>,
}

#[derive(Debug, Serialize)]
struct Point {
    x: f64,
    y: f64,
    /// The top and the bottom of its spread.
    spread: Option<(f64, f64)>,
    kept: bool,
    label: String,
}

impl Chart {
    /// `None` if no reading has a value.
    pub fn new(readings: &[Reading], lower_is_better: Option<bool>) -> Option<Self> {
        let ends = |reading: &Reading| {
            let (value, deviation) = (reading.value?, reading.spread.map_or(0.0, |spread| spread.deviation));
            Some([value + deviation, value - deviation])
        };
        let values = || readings.iter().filter_map(ends).flatten();
        let (low, high) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        let last = readings.iter().map(|reading| reading.iteration).max()?;
        let x = |iteration: u32| percent(f64::from(iteration) / f64::from(last.max(1)));
        // Halved, so that the span of two huge readings is still finite.
        let y = |value: f64| {
            if high > low { percent((high / 2.0 - value / 2.0) / (high / 2.0 - low / 2.0)) } else { 50.0 }
        };
        let points = readings.iter().filter_map(|reading| {
            let (value, fate) = (reading.value?, if reading.kept { "kept" } else { "rolled back" });
            let shown = reading.shown()?;
            let label = match reading.iteration {
                0 => format!("baseline: {shown}"),
                iteration => format!("iteration {iteration}: {shown}, {fate}"),
            };
            let spread = reading.spread.and(ends(reading)).map(|[top, bottom]| (y(top), y(bottom)));
            Some(Point { x: x(reading.iteration), y: y(value), spread, kept: reading.kept, label })
        });
        let points: Vec<Point> = points.collect();
        let kept: Vec<&Point> = points.iter().filter(|point| point.kept).collect();
        let steps = kept.windows(2).flat_map(|pair| {
            let (from, to) = (pair[0], pair[1]);
            [[from.x, from.y, to.x, from.y], [to.x, from.y, to.x, to.y]]
        });
        let best = steps.chain(kept.last().map(|point| [point.x, point.y, x(last), point.y])).collect();
        let kept_values = || readings.iter().filter(|reading| reading.kept).filter_map(Reading::shown);
        let range = kept_values().next().zip(kept_values().next_back());
        let mut summary = range
            .map(|(first, best)| format!("From {first} to {best}"))
            .unwrap_or_else(|| "Nothing was kept".to_owned());
        summary.push_str(
            lower_is_better
                .map_or("", |lower| if lower { "; lower is better" } else { "; higher is better" }),
        );
        let mut levels = vec![high, low];
        levels.dedup();
        Some(Self {
            summary,
            best,
            levels: levels.into_iter().map(|value| (y(value), label(value))).collect(),
            ticks: (0..=last).step_by(last.div_ceil(8).max(1) as usize).map(|tick| (x(tick), tick)).collect(),
            points,
        })
    }
}

fn percent(share: f64) -> f64 {
    (share * 10_000.0).round() / 100.0
}

/// Short enough for the margin.
fn label(value: f64) -> String {
    let whole = value.to_string();
    match value.abs() {
        _ if whole.len() <= 8 => whole,
        0.01..10_000.0 => format!("{value:.3}"),
        _ => format!("{value:.2e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(values: &[Option<f64>]) -> Option<Vec<(f64, f64)>> {
        let readings = values.iter().zip(0..).map(|(value, iteration)| Reading {
            iteration,
            value: *value,
            kept: true,
            ..Reading::default()
        });
        Some(
            Chart::new(&readings.collect::<Vec<_>>(), None)?
                .points
                .iter()
                .map(|point| (point.x, point.y))
                .collect(),
        )
    }

    #[test]
    fn a_spread_is_a_bar_that_the_chart_has_room_for() {
        let readings = [crate::gate::gain::reading(&[9.0, 10.0, 11.0])];
        let chart = Chart::new(&readings, None).unwrap();
        assert_eq!((chart.points[0].y, chart.points[0].spread), (50.0, Some((0.0, 100.0))));
        assert_eq!(chart.points[0].label, "baseline: 10 ± 1");
    }

    #[test]
    fn any_readings_fall_inside_the_chart() {
        assert_eq!(places(&[Some(10.0), None, Some(0.0)]).unwrap(), [(0.0, 0.0), (100.0, 100.0)]);
        assert_eq!(places(&[Some(3.0)]).unwrap(), [(0.0, 50.0)]);
        assert_eq!(places(&[Some(f64::MIN), Some(f64::MAX)]).unwrap(), [(0.0, 100.0), (100.0, 0.0)]);
        assert_eq!(places(&[None]), None);
    }
}
