//! Where each pane goes, for any size of terminal.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};

use super::Screen;
use super::cells::{self, FAINT, NOTABLE, PLAIN, STRONG, fit, wrap};
use super::panes::{self, Rows};

/// From this width on, the plan has a column of its own.
const WIDE: u16 = 130;
/// Below this, there is no room for the agents beside the plan.
const NARROW: u16 = 70;
const AGENT_ROWS: u16 = 5;

impl Screen {
    pub fn draw(&mut self, frame: &mut Frame, now: Timestamp) {
        let mut area = frame.area();
        let width = usize::from(area.width);
        let header = self.header(width, now);
        frame.render_widget(Text::from(header), take_top(&mut area, 2));
        let hints = self.dialog.as_ref().map_or_else(|| self.hints(), |dialog| dialog.hints());
        frame.render_widget(cells::hints(&hints, width), take_bottom(&mut area, 1));
        if let Some(dialog) = &mut self.dialog {
            return dialog.draw(frame, area);
        }
        if let Some((style, words)) = &self.message {
            let rows = wrap(words, *style, width);
            let height = height_of(&rows).min(area.height / 4).max(1);
            frame.render_widget(Text::from(rows), take_bottom(&mut area, height));
        }
        let runs = self.runs(width);
        if !runs.is_empty() {
            let height = (height_of(&runs) + 1).min(area.height / 3);
            pane(frame, take_bottom(&mut area, height), "Runs in their own worktrees", runs);
        }
        if area.width >= WIDE {
            let width = area.width / 8 * 3;
            self.draw_side(frame, take_left(&mut area, width));
            let agents = self.agents(area.width.into(), now);
            pane(frame, take_top(&mut area, AGENT_ROWS + 2), "Agents", agents);
        } else {
            let wanted = u16::try_from(self.goals().len()).unwrap_or(u16::MAX).max(AGENT_ROWS);
            let height = wanted.min(area.height / 3).saturating_add(1).max(2);
            let mut top = take_top(&mut area, height);
            let width = if top.width < NARROW || self.run().is_none() { top.width } else { top.width - 38 };
            self.draw_plan(frame, take_left(&mut top, width));
            pane(frame, top, "Agents", self.agents(top.width.into(), now));
        }
        self.draw_work(frame, area);
    }

    /// The plan, and under it the selected goal.
    fn draw_side(&mut self, frame: &mut Frame, mut area: Rect) {
        let width = usize::from(area.width);
        let goal = self.selected().map(|goal| (goal.id.clone(), wrap(&panes::details(goal), PLAIN, width)));
        let Some((id, rows)) = goal else { return self.draw_plan(frame, area) };
        let wanted = u16::try_from(self.goals().len() + 2).unwrap_or(u16::MAX).max(AGENT_ROWS + 2);
        let height = wanted.min(area.height / 5 * 3).max(2);
        self.draw_plan(frame, take_top(&mut area, height));
        pane(frame, area, &id, rows);
    }

    fn draw_plan(&mut self, frame: &mut Frame, area: Rect) {
        let (count, selection) = (self.goals().len(), self.selection());
        let height = usize::from(area.height.saturating_sub(1)).max(1);
        // A goal on either side of the selection stays in sight.
        let margin = usize::from(height > 2);
        self.top = self
            .top
            .min(selection.saturating_sub(margin))
            .max((selection + margin + 1).saturating_sub(height));
        self.top = self.top.min(count.saturating_sub(height));
        let end = count.min(self.top + height);
        let title = if count > height {
            format!("Plan, {}–{end} of {count}", self.top + 1)
        } else {
            "Plan".to_owned()
        };
        pane(frame, area, &title, self.plan(self.top..end, area.width.into()));
    }

    /// The gate, a loop's readings, what waits for a person, and the output.
    fn draw_work(&mut self, frame: &mut Frame, mut area: Rect) {
        let (width, gap) = (usize::from(area.width), u16::from(area.height > 24));
        if let Some((title, rows)) = self.attention(width) {
            let height = (height_of(&rows) + 1).min(area.height - area.height / 3).max(2);
            let place = take_bottom(&mut area, height);
            titled(frame, place, &title, NOTABLE.bold(), rows);
        }
        for (title, rows) in [("Gate", self.gate(width)), ("Loop", self.readings(width))] {
            if !rows.is_empty() && area.height > height_of(&rows) + 2 {
                pane(frame, take_top(&mut area, height_of(&rows) + 1 + gap), title, rows);
            }
        }
        let rows = self.scrollback.rows(width, area.height.saturating_sub(1).into());
        match self.scrollback.below {
            0 => pane(frame, area, "Output", rows),
            below => pane(frame, area, &format!("Output, {below} more below (PgDn)"), rows),
        }
    }
}

pub fn pane(frame: &mut Frame, area: Rect, title: &str, rows: Rows) {
    titled(frame, area, title, STRONG, rows);
}

pub fn take_bottom(area: &mut Rect, height: u16) -> Rect {
    let height = height.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

pub fn height_of(rows: &Rows) -> u16 {
    rows.len().min(10_000) as u16
}

fn titled(frame: &mut Frame, mut area: Rect, title: &str, style: Style, rows: Rows) {
    let width = usize::from(area.width);
    let title = Span::styled(format!(" {} ", fit(title, width.saturating_sub(4))), style);
    let rule = Line::from(vec![Span::styled("─", FAINT), title, Span::styled("─".repeat(width), FAINT)]);
    frame.render_widget(rule, take_top(&mut area, 1));
    frame.render_widget(Text::from(rows), area);
}

fn take_top(area: &mut Rect, height: u16) -> Rect {
    let taken = Rect { height: height.min(area.height), ..*area };
    area.y = taken.bottom();
    area.height -= taken.height;
    taken
}

/// Leaves a gap after it.
fn take_left(area: &mut Rect, width: u16) -> Rect {
    let (taken, used) = (Rect { width, ..*area }, width.saturating_add(2).min(area.width));
    area.x += used;
    area.width -= used;
    taken
}
