//! Text as terminal cells: its colours, and cutting and wrapping by width.

use anstyle::Effects;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::event::Activity;
use crate::project::State;
use crate::text;
use crate::view::style;

pub const PLAIN: Style = Style::new();
pub const GOOD: Style = of(style::GOOD);
pub const BAD: Style = of(style::BAD);
pub const NOTABLE: Style = of(style::NOTABLE);
pub const LIVE: Style = of(style::LIVE);
pub const STRONG: Style = of(style::STRONG);
pub const FAINT: Style = of(style::FAINT);

pub fn of_state(state: State) -> Style {
    of(style::of_state(state))
}

/// A style of the printed output, as ratatui takes it.
const fn of(printed: anstyle::Style) -> Style {
    let mut drawn = match printed.get_fg_color() {
        Some(anstyle::Color::Ansi(colour)) => PLAIN.fg(Color::Indexed(colour as u8)),
        _ => PLAIN,
    };
    if printed.get_effects().contains(Effects::BOLD) {
        drawn = drawn.bold();
    }
    if printed.get_effects().contains(Effects::DIMMED) {
        drawn = drawn.dim();
    }
    drawn
}

pub fn of_activity(activity: Activity) -> Style {
    match activity {
        Activity::Working | Activity::Checking | Activity::Auditing => LIVE,
        Activity::Busy | Activity::Waiting | Activity::Paused => NOTABLE,
        Activity::Blocked => BAD,
        Activity::Idle => FAINT,
    }
}

/// Anyone's words on one line of at most `width` cells, with an ellipsis where more followed.
pub fn fit(words: &str, width: usize) -> String {
    let words = text::one_line(words, width.saturating_mul(4));
    if words.width() <= width {
        return words;
    }
    let start = &words[..end_within(&words, width.saturating_sub(1))];
    if width == 0 { String::new() } else { format!("{start}…") }
}

/// Anyone's words in rows of at most `width` cells. A line breaks after a space if it can, and keeps its indent.
pub fn wrap(words: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for line in text::printable(words).replace('\t', "    ").split('\n') {
        let indent = (line.len() - line.trim_start_matches(' ').len()).min(width / 2);
        let mut rest = line[indent..].trim_end();
        loop {
            let first = rest.chars().next().map_or(0, char::len_utf8);
            let mut end = end_within(rest, width - indent).max(first);
            if end < rest.len() && !rest[end..].starts_with(' ') {
                end = rest[..end].rfind(' ').filter(|space| *space > end / 2).unwrap_or(end);
            }
            rows.push(Line::styled(format!("{:indent$}{}", "", &rest[..end]), style));
            rest = rest[end..].trim_start_matches(' ');
            if rest.is_empty() {
                break;
            }
        }
    }
    rows
}

/// Keys and what they do, as many as fit.
pub fn hints(hints: &[(&'static str, &'static str)], width: usize) -> Line<'static> {
    let mut line = Line::default();
    for (key, action) in hints {
        if line.width() + key.width() + 1 + action.len() <= width {
            line.extend([Span::styled(*key, LIVE.bold()), Span::raw(format!(" {action}  "))]);
        }
    }
    line
}

/// The length in bytes of the longest start that fits, which never parts a letter from its accent.
fn end_within(words: &str, width: usize) -> usize {
    let (span, mut used) = (Span::raw(words), 0);
    let fitting = span.styled_graphemes(PLAIN).take_while(|grapheme| {
        used += grapheme.symbol.width();
        used <= width
    });
    fitting.map(|grapheme| grapheme.symbol.len()).sum()
}
