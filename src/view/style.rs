//! Colours. The output streams drop them off a terminal and under `NO_COLOR`.

use std::fmt::Display;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

use crate::event::Effort;
use crate::project::State;
use crate::{text, units};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const LIVE: Style = AnsiColor::Cyan.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// Styles text, after taking out any control codes of its own.
pub fn paint(style: Style, words: impl Display) -> String {
    format!("{style}{}{style:#}", text::printable(&words.to_string()))
}

pub fn of_state(state: State) -> Style {
    match state {
        State::Done => GOOD,
        State::Active | State::Auditing => LIVE,
        State::Blocked | State::Changed => BAD,
        State::Unverified | State::Accepted => NOTABLE,
        State::Draft | State::Cancelled => FAINT,
        State::Ready => Style::new(),
    }
}

/// The time between two moments, in either order.
pub fn between(one: Timestamp, other: Timestamp) -> String {
    units::span(one.duration_since(other).unsigned_abs())
}

/// A goal's working time.
pub fn time(effort: &Effort) -> String {
    units::span(Duration::try_from_secs_f64(effort.seconds).unwrap_or_default())
}

/// A moment that is awaited, by the person's clock. In the log it has passed.
pub fn at(time: Timestamp) -> String {
    let (clock, now) =
        (time.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M:%S").to_string(), Timestamp::now());
    if time > now { format!("{clock} (in {})", between(time, now)) } else { clock }
}

pub fn indented(words: &str, margin: &str) -> String {
    text::printable(words)
        .lines()
        .map(|line| format!("{margin}{line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// A moment in the past, by the person's clock.
pub fn date(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Rows in columns, the first row faint. The columns in `numbers` are set flush right.
pub fn table(rows: &[Vec<String>], numbers: std::ops::Range<usize>) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| text::one_line(cell, 200)).collect()).collect();
    let width =
        |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.width())).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let lines = rows.iter().enumerate().map(|(index, row)| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let gap = " ".repeat(width - cell.width());
            if numbers.contains(&column) { gap + cell } else { format!("{cell}{gap}") }
        });
        let line = cells.collect::<Vec<_>>().join("  ");
        if index == 0 { paint(FAINT, line.trim_end()) } else { line.trim_end().to_owned() }
    });
    lines.collect::<Vec<_>>().join("\n")
}
