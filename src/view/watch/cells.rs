//! Text as terminal cells: its colours, and cutting and wrapping by width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::event::Activity;
use crate::store::State;
use crate::text;

pub const PLAIN: Style = Style::new();
pub const GOOD: Style = Style::new().green();
pub const BAD: Style = Style::new().red();
pub const NOTABLE: Style = Style::new().yellow();
pub const LIVE: Style = Style::new().cyan();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();

pub fn of_state(state: State) -> Style {
    match state {
        State::Done => GOOD,
        State::Active | State::Auditing => LIVE,
        State::Blocked | State::Changed => BAD,
        State::Unverified | State::Accepted => NOTABLE,
        State::Draft | State::Cancelled => FAINT,
        State::Ready => PLAIN,
    }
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
