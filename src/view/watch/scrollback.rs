//! The recent events and output, as the rows of a pane.

use std::collections::VecDeque;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::cells::{self, BAD, FAINT, GOOD, LIVE, NOTABLE, PLAIN, STRONG};
use crate::event::{Event, Outcome, Role, Stamped};
use crate::gate::{self, steps::checks};
use crate::view::progress;

const KEPT_LINES: usize = 2000;
/// Output with no line break goes on in a new line after this much.
const LONGEST_LINE: usize = 2000;
const GUTTER: &str = "    │ ";

#[derive(Default)]
pub struct Scrollback {
    lines: VecDeque<Entry>,
    /// Whose output the last line is, while it has no line break. `Some(None)` is a check.
    unfinished: Option<Option<Role>>,
    /// How many lines lie below the pane. New ones do not move a pane that was scrolled back.
    pub below: usize,
    /// How many lines the pane showed last.
    page: usize,
}

struct Entry {
    words: String,
    style: Style,
    is_output: bool,
}

impl Scrollback {
    pub fn push(&mut self, stamped: &Stamped) {
        match &stamped.event {
            Event::Output { role, text } => self.push_output(*role, text),
            Event::Tool { line, .. } => {
                self.add(Entry { words: format!("▸ {line}"), style: LIVE, is_output: true })
            }
            event if progress::is_said_next(event) => {}
            // The gate's pane has these, and the block that follows has the reason.
            Event::Gate { step, passed: true, detail }
                if gate::number(step) < gate::number(&checks::STEP.name) && detail.is_empty() => {}
            Event::TurnEnded { decision, .. } if decision == "blocked" => {}
            event => {
                for (number, line) in progress::describe(stamped).unwrap_or_default().lines().enumerate() {
                    let style = if number == 0 { style_of(event) } else { PLAIN };
                    self.add(Entry { words: line.to_owned(), style, is_output: false });
                }
            }
        }
    }

    pub fn page_up(&mut self) {
        self.below = (self.below + self.page).min(self.lines.len().saturating_sub(self.page));
    }

    pub fn page_down(&mut self) {
        self.below = self.below.saturating_sub(self.page);
    }

    /// Only the lines that show are wrapped.
    pub fn rows(&mut self, width: usize, height: usize) -> Vec<Line<'static>> {
        let (mut rows, mut shown) = (Vec::new(), 0);
        for entry in self.lines.iter().rev().skip(self.below) {
            if rows.len() >= height {
                break;
            }
            rows.extend(entry.rows(width).into_iter().rev());
            shown += usize::from(rows.len() <= height);
        }
        self.page = shown.max(1);
        rows.truncate(height);
        rows.reverse();
        rows
    }

    fn push_output(&mut self, role: Option<Role>, text: &str) {
        for piece in text.split_inclusive('\n') {
            let words = piece.trim_end_matches('\n');
            match self.lines.back_mut().filter(|last| last.words.len() < LONGEST_LINE) {
                Some(last) if self.unfinished == Some(role) => last.words.push_str(words),
                _ if words.is_empty() => {}
                _ => self.add(Entry { words: words.to_owned(), style: FAINT, is_output: true }),
            }
            self.unfinished = (!piece.ends_with('\n')).then_some(role);
        }
    }

    fn add(&mut self, entry: Entry) {
        if self.lines.len() == KEPT_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(entry);
        self.unfinished = None;
        self.below =
            (self.below + usize::from(self.below > 0)).min(self.lines.len().saturating_sub(self.page));
    }
}

impl Entry {
    fn rows(&self, width: usize) -> Vec<Line<'static>> {
        let gutter = if self.is_output { GUTTER } else { "" };
        let mut rows = cells::wrap(&self.words, self.style, width.saturating_sub(gutter.chars().count()));
        for row in &mut rows {
            row.spans.insert(0, Span::styled(gutter, FAINT.fg(ratatui::style::Color::Reset)));
        }
        rows
    }
}

fn style_of(event: &Event) -> Style {
    match event {
        Event::GoalStarted { .. } => STRONG,
        Event::Ended { outcome: Outcome::Done, .. } => GOOD.bold(),
        Event::Ended { .. } => NOTABLE.bold(),
        Event::TurnStarted { .. } | Event::Resumed => LIVE,
        Event::Gate { passed: true, .. } | Event::Reading { kept: true, .. } => GOOD,
        Event::Gate { .. }
        | Event::Blocked { .. }
        | Event::CheckRan { passed: false, at_base: false, .. } => BAD,
        Event::TurnFailed { .. }
        | Event::ModelSwitched { .. }
        | Event::Waiting { .. }
        | Event::Verdict { .. }
        | Event::Paused
        | Event::Attention { .. } => NOTABLE,
        Event::RunStarted { .. } | Event::RunEnded { .. } | Event::Notice { .. } => FAINT,
        Event::Confirmed { .. }
        | Event::TurnEnded { .. }
        | Event::CheckRan { .. }
        | Event::Reading { .. }
        | Event::Output { .. }
        | Event::Tool { .. }
        | Event::Live { .. }
        | Event::PlanChanged => PLAIN,
    }
}
