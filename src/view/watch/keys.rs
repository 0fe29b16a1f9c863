//! What each key does.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::cells::{FAINT, NOTABLE};
use super::dialog::{Dialog, Outcome};
use super::{Action, Order, Screen, panes};
use crate::event::Activity;
use crate::project::State;

const HELP: &str = "\
p            Pause after the running turn
r            Resume after a pause, a wait or a block; with no run, start one
g            Guide the supervisor
c            Confirm the plan, after showing what changes
d            Decide: answer a blocked goal's question

↑ ↓  k j     Select a goal
Home End     Select the first or the last goal
Enter        Show the selected goal
PgUp PgDn    Scroll the output
Esc          Follow the work and the output again

q  Ctrl-C    Leave. The run goes on; `glla stop` ends it";

impl Screen {
    pub fn press(&mut self, input: &Event) -> Option<Action> {
        let key = match input {
            Event::Key(key) if key.kind != KeyEventKind::Release => *key,
            // Pasted text is never taken for keys.
            Event::Paste(words) => return self.dialog.as_mut().map(|dialog| dialog.paste(words)).and(None),
            _ => return None,
        };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c'), true) => return self.dialog.take().is_none().then_some(Action::Leave),
            (KeyCode::Char('z'), true) => return Some(Action::Suspend),
            _ => {}
        }
        let action = match self.dialog.as_mut().map(|dialog| dialog.press(key)) {
            None => self.press_plain(key),
            Some(Outcome::Open) => None,
            Some(Outcome::Closed(order)) => {
                self.dialog = None;
                order.map(Action::Order)
            }
        };
        if matches!(action, Some(Action::Order(_))) {
            self.message = Some((FAINT, "One moment…".to_owned()));
        }
        action
    }

    /// The keys that are of use now, the last to be dropped first.
    pub(super) fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let is_paused = self.status.as_ref().is_some_and(|status| status.paused);
        let activity = self.run().map(|run| run.activity);
        let is_held = matches!(activity, Some(Activity::Waiting | Activity::Blocked));
        let has_work = self.goals().iter().any(|goal| {
            matches!(
                goal.state,
                State::Ready | State::Active | State::Auditing | State::Blocked | State::Unverified
            )
        });
        let hints = [
            (true, "q", "leave"),
            (true, "?", "help"),
            (self.asking().is_some(), "d", "decide"),
            (activity.is_some() && !is_paused, "p", "pause"),
            (is_paused || is_held, "r", "resume"),
            (activity.is_none() && !is_paused && has_work, "r", "run"),
            (true, "g", "guide"),
            (true, "c", "confirm"),
            (true, "↑↓", "select"),
            (true, "Enter", "show"),
            (true, "PgUp", "scroll"),
        ];
        hints.into_iter().filter(|hint| hint.0).map(|(_, key, action)| (key, action)).collect()
    }

    fn press_plain(&mut self, key: KeyEvent) -> Option<Action> {
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return None;
        }
        self.message = None;
        match key.code {
            KeyCode::Char('q') => return Some(Action::Leave),
            KeyCode::Char('p') => return Some(Action::Order(Order::Pause)),
            KeyCode::Char('r') => return Some(Action::Order(Order::Resume)),
            KeyCode::Char('c') => return Some(Action::Order(Order::Propose)),
            KeyCode::Char('g') => self.dialog = Some(Dialog::guidance()),
            KeyCode::Char('d') => match self.asking() {
                Some(goal) => self.dialog = Some(Dialog::question(goal)),
                None => self.message = Some((NOTABLE, "No goal is waiting for a decision.".to_owned())),
            },
            KeyCode::Char('?') => self.dialog = Some(Dialog::page("Keys", HELP.to_owned())),
            KeyCode::Enter => {
                self.dialog = self.selected().map(|goal| Dialog::page(&goal.id, panes::details(goal)))
            }
            KeyCode::Up | KeyCode::Char('k') => self.pick(self.selection().saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.pick(self.selection() + 1),
            KeyCode::Home => self.pick(0),
            KeyCode::End => self.pick(usize::MAX),
            KeyCode::PageUp => self.scrollback.page_up(),
            KeyCode::PageDown => self.scrollback.page_down(),
            KeyCode::Esc => {
                self.picked = None;
                self.scrollback.below = 0;
            }
            _ => {}
        }
        None
    }

    fn pick(&mut self, index: usize) {
        self.picked = self.goals().get(index).or(self.goals().last()).map(|goal| goal.id.clone());
    }
}
