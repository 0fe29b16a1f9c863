//! A page of text that takes the screen's place, and may ask for a yes or for words.

use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::text::Text;

use super::Order;
use super::cells::{BAD, GOOD, LIVE, NOTABLE, PLAIN, STRONG, wrap};
use super::layout::{height_of, pane, take_bottom};
use super::panes::Rows;
use crate::api::GoalStatus;
use crate::id::GoalId;
use crate::text;

/// An order travels as a program's argument, which the system keeps short.
const LONGEST_ANSWER: usize = 50_000;

pub struct Dialog {
    title: String,
    words: String,
    asks: Asks,
    typed: String,
    /// The words in rows, and the width that those are for.
    wrapped: (Rows, u16),
    top: usize,
    page: usize,
}

pub enum Outcome {
    Open,
    Closed(Option<Order>),
}

enum Asks {
    Nothing,
    Consent {
        digest: String,
    },
    Guidance,
    /// With nothing typed, the answer is the chosen option.
    Answer {
        id: GoalId,
        options: Vec<String>,
        chosen: usize,
    },
}

impl Dialog {
    pub fn page(title: &str, words: String) -> Self {
        let (typed, wrapped) = Default::default();
        Self { title: title.to_owned(), words, asks: Asks::Nothing, typed, wrapped, top: 0, page: 1 }
    }

    pub fn proposal(words: String, digest: String) -> Self {
        Self { asks: Asks::Consent { digest }, ..Self::page("Confirm this, and start?", words) }
    }

    pub fn guidance() -> Self {
        let words = "The supervisor hears this now. The plan keeps it word for word, under Interview.";
        Self { asks: Asks::Guidance, ..Self::page("Guide the supervisor", words.to_owned()) }
    }

    pub fn question(goal: &GoalStatus) -> Self {
        let question = goal.question.clone().unwrap_or_default();
        let (options, mut words) = (question.options, goal.reason.clone().unwrap_or_default());
        let by_number =
            |choice: &str| choice.parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < options.len());
        let recommended = question.recommended.as_deref();
        let chosen = recommended
            .and_then(|choice| options.iter().position(|option| option == choice).or(by_number(choice)));
        if let Some(choice) = recommended {
            words += &format!("\n\nRecommended: {}", chosen.map_or(choice, |at| &options[at]));
        }
        let asks = Asks::Answer { id: goal.id.clone(), options, chosen: chosen.unwrap_or(0) };
        Self { asks, ..Self::page(&format!("{} asks", goal.id), words) }
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        match &self.asks {
            Asks::Nothing => vec![("Esc", "back"), ("↑↓ PgUp PgDn", "scroll")],
            Asks::Consent { .. } => vec![("y", "confirm"), ("n", "back"), ("↑↓ PgUp PgDn", "scroll")],
            Asks::Answer { options, .. } if !options.is_empty() => {
                vec![
                    ("Enter", "answer"),
                    ("Esc", "back"),
                    ("↑↓", "choose, or type a number or your own words"),
                ]
            }
            Asks::Guidance | Asks::Answer { .. } => {
                vec![("Enter", "send"), ("Esc", "back"), ("Ctrl-U", "clear")]
            }
        }
    }

    pub fn paste(&mut self, words: &str) {
        self.typed += &text::printable(&words.replace("\r\n", "\n").replace('\r', "\n"));
    }

    pub fn press(&mut self, key: KeyEvent) -> Outcome {
        let is_plain = !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        match (key.code, &mut self.asks) {
            (KeyCode::Esc, _)
            | (KeyCode::Enter | KeyCode::Char('q' | '?'), Asks::Nothing)
            | (KeyCode::Char('n' | 'q'), Asks::Consent { .. }) => return Outcome::Closed(None),
            (KeyCode::Char('y'), Asks::Consent { digest }) if is_plain => {
                return Outcome::Closed(Some(Order::Confirm { digest: digest.clone() }));
            }
            (KeyCode::Enter, _) => {
                return self.order().map_or(Outcome::Open, |order| Outcome::Closed(Some(order)));
            }
            (KeyCode::Up, Asks::Answer { chosen, .. }) => *chosen = chosen.saturating_sub(1),
            (KeyCode::Down, Asks::Answer { options, chosen, .. }) => {
                *chosen = (*chosen + 1).min(options.len().saturating_sub(1));
            }
            (KeyCode::Char(letter), Asks::Guidance | Asks::Answer { .. }) if is_plain => {
                self.typed.push(letter)
            }
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), Asks::Guidance | Asks::Answer { .. }) => {
                self.typed.pop();
            }
            (KeyCode::Char('u'), _) => self.typed.clear(),
            (KeyCode::Char('w'), _) => {
                self.typed.truncate(self.typed.trim_end().rfind(' ').map_or(0, |at| at + 1))
            }
            (KeyCode::Up | KeyCode::Char('k'), _) => self.top = self.top.saturating_sub(1),
            (KeyCode::Down | KeyCode::Char('j'), _) => self.top += 1,
            (KeyCode::PageUp, _) => self.top = self.top.saturating_sub(self.page),
            (KeyCode::PageDown | KeyCode::Char(' '), _) => self.top += self.page,
            (KeyCode::Home, _) => self.top = 0,
            (KeyCode::End, _) => self.top = self.wrapped.0.len(),
            _ => {}
        }
        Outcome::Open
    }

    pub fn draw(&mut self, frame: &mut Frame, mut area: Rect) {
        if self.wrapped.1 != area.width {
            self.wrapped = (self.rows(area.width.into()), area.width);
        }
        let (mut asking, focus) = self.asking(area.width.into());
        if !asking.is_empty() {
            // What is asked follows the words, or if those are long, stays in sight below them.
            let words = height_of(&self.wrapped.0) + 2;
            let height =
                area.height.saturating_sub(words).max(height_of(&asking).min(area.height.div_ceil(2)));
            asking.drain(..focus.saturating_sub(height.into()));
            frame.render_widget(Text::from(asking), take_bottom(&mut area, height));
        }
        let count = self.wrapped.0.len();
        self.page = usize::from(area.height.saturating_sub(1)).max(1);
        self.top = self.top.min(count.saturating_sub(self.page));
        let end = count.min(self.top + self.page);
        let place = if count > self.page {
            format!(" (lines {}–{end} of {count})", self.top + 1)
        } else {
            String::new()
        };
        pane(frame, area, &format!("{}{place}", self.title), self.wrapped.0[self.top..end].to_vec());
    }

    fn order(&self) -> Option<Order> {
        let typed = Some(self.typed.trim().to_owned()).filter(|typed| !typed.is_empty());
        match &self.asks {
            _ if self.typed.len() > LONGEST_ANSWER => None,
            Asks::Guidance => typed.map(Order::Guide),
            Asks::Answer { id, options, .. } => {
                let answer = self.choice().map(|at| options[at].clone()).or(typed)?;
                Some(Order::Decide { id: id.clone(), answer })
            }
            Asks::Nothing | Asks::Consent { .. } => None,
        }
    }

    /// The option that Enter would give.
    fn choice(&self) -> Option<usize> {
        let Asks::Answer { options, chosen, .. } = &self.asks else { return None };
        let at = match self.typed.trim() {
            "" => *chosen,
            typed => typed.parse::<usize>().ok()?.checked_sub(1)?,
        };
        (at < options.len()).then_some(at)
    }

    fn rows(&self, width: usize) -> Rows {
        let style = |line: &str| match line.chars().next() {
            _ if !matches!(self.asks, Asks::Consent { .. }) => PLAIN,
            Some('@') => LIVE,
            Some('+') => GOOD,
            Some('-') => BAD,
            _ if line.starts_with("note: ") => NOTABLE,
            _ => PLAIN,
        };
        self.words.lines().flat_map(|line| wrap(line, style(line), width)).collect()
    }

    /// The options and the typed words, and how many of these rows it takes to show what Enter would send.
    fn asking(&self, width: usize) -> (Rows, usize) {
        let (mut rows, mut focus) = (Rows::new(), None);
        match &self.asks {
            Asks::Nothing | Asks::Consent { .. } => return (rows, 0),
            Asks::Guidance => {}
            Asks::Answer { options, .. } => {
                for (at, option) in options.iter().enumerate() {
                    let is_chosen = self.choice() == Some(at);
                    let (pointer, style) = if is_chosen { ('›', LIVE.bold()) } else { (' ', PLAIN) };
                    rows.extend(wrap(&format!("{pointer} {}) {option}", at + 1), style, width));
                    focus = focus.or(is_chosen.then_some(rows.len()));
                }
            }
        }
        rows.extend(wrap(&format!("> {}█", text::tail(&self.typed, 4000)), STRONG, width));
        if self.typed.len() > LONGEST_ANSWER {
            rows.extend(wrap(
                "This is over the limit of 50 kB. Put it in a file, and name that.",
                BAD,
                width,
            ));
        }
        let focus = focus.unwrap_or(rows.len());
        (rows, focus)
    }
}
