//! Where events go: the journal, the terminal, watchers and notifications.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::outage::after;
use crate::config::{Notify, Settings};
use crate::control::{Notifier, Server, wanted_notification};
use crate::error::Error;
use crate::event::{Activity, Event, Live, Role, Stamped, Step};
use crate::id::GoalId;
use crate::project::{Project, SecretStore, secrets_of};
use crate::store::journal::Journal;
use crate::{text, units};

/// Watchers get at most this much output in each slice of time, however much there is.
const SLICE: Duration = Duration::from_millis(100);
const BYTES_PER_SLICE: usize = 16 << 10;
const RECENT_WORK: usize = 6000;
/// An agent with no output for this long shows as busy.
const FRESH: Duration = Duration::from_secs(60);

pub type Listener = Rc<dyn Fn(&Stamped)>;

pub struct Reporter {
    project: Rc<Project>,
    listener: Listener,
    /// Unset until the project is open for change.
    secrets: OnceCell<Rc<SecretStore>>,
    state: RefCell<State>,
}

struct State {
    server: Option<Server>,
    journal: Journal,
    notifier: Option<Notifier>,
    settings: Rc<Settings>,
    /// What the machine last said, and with it what only we know.
    said: Live,
    known: Live,
    last_activity: BTreeMap<Role, Timestamp>,
    /// When the running job last started or gave output, and whether its silence has been reported.
    quiet: (Timestamp, bool),
    recent_work: String,
    slice: (Instant, usize),
    failure: Option<Error>,
}

impl Reporter {
    pub fn new(project: Rc<Project>, server: Server, known: Live, listener: Listener) -> Self {
        let state = State {
            server: Some(server),
            journal: Journal::new(&project.state_dir),
            notifier: Some(Notifier::new(project.root())),
            settings: Rc::default(),
            said: known.clone(),
            known,
            last_activity: BTreeMap::new(),
            quiet: (Timestamp::now(), false),
            recent_work: String::new(),
            slice: (Instant::now(), 0),
            failure: None,
        };
        Self { project, listener, secrets: OnceCell::new(), state: RefCell::new(state) }
    }

    pub fn emit(&self, goal: Option<&GoalId>, event: Event) {
        let stamped = Stamped::now(goal.cloned(), event);
        (self.listener)(&stamped);
        let is_sent =
            self.state.borrow().settings.notify != Notify::Off && wanted_notification(&stamped).is_some();
        let notification = is_sent.then(|| match self.secrets.get() {
            Some(secrets) => secrets.get().mask_data(&stamped),
            None => secrets_of(&self.project).mask_data(&stamped),
        });
        let state = &mut *self.state.borrow_mut();
        if matches!(stamped.event, Event::TurnStarted { step, .. } if step != Step::LookIn) {
            state.known.last_tool = None;
        }
        if stamped.event.is_stored() {
            state.failure = state.failure.take().or(state.journal.append(&stamped).err());
        }
        if let Some((notifier, notification)) = state.notifier.as_mut().zip(notification) {
            notifier.send(&state.settings.notify, &notification);
        }
        if let Some(server) = &state.server {
            server.publish(stamped);
        }
    }

    /// Output of an agent or, with no role, of a check. An empty text only shows that it is alive.
    pub fn output(&self, role: Option<Role>, text: &str) {
        let (goal, shown) = {
            let state = &mut *self.state.borrow_mut();
            state.pulse(role);
            if state.slice.0.elapsed() >= SLICE {
                state.slice = (Instant::now(), 0);
                state.publish(false);
            }
            let shown = &text[..text.floor_char_boundary(BYTES_PER_SLICE - state.slice.1)];
            state.slice.1 += shown.len();
            state.note_work(role, shown);
            (state.said.goal.clone(), shown)
        };
        if !shown.is_empty() {
            self.emit(goal.as_ref(), Event::Output { role, text: text::printable(shown) });
        }
    }

    /// An agent's tool or, with no role, a check has started.
    pub fn tool(&self, role: Option<Role>, line: &str) {
        let line = text::one_line(line, 200);
        let goal = {
            let state = &mut *self.state.borrow_mut();
            state.pulse(role);
            state.note_work(role, &format!("\n[{line}]\n"));
            state.known.last_tool = Some(line.clone());
            state.publish(true);
            state.said.goal.clone()
        };
        if let Some(role) = role {
            self.emit(goal.as_ref(), Event::Tool { role, line });
        }
    }

    /// The end of what the worker has written and run.
    pub fn recent_work(&self) -> String {
        text::printable(&text::tail(&self.state.borrow().recent_work, RECENT_WORK))
    }

    pub fn use_settings(&self, settings: &Rc<Settings>) {
        self.state.borrow_mut().settings = settings.clone();
    }

    pub fn use_secrets(&self, secrets: &Rc<SecretStore>) {
        self.secrets.get_or_init(|| secrets.clone());
    }

    pub fn job_started(&self) {
        self.state.borrow_mut().quiet = (Timestamp::now(), false);
    }

    /// Takes the machine's word for what is happening, and raises the wedge alert. Returns when that is next due.
    pub fn update(&self, live: Live) -> Option<Timestamp> {
        let (goal, message) = {
            let state = &mut *self.state.borrow_mut();
            let is_news = Live { effort: live.effort, ..state.said.clone() } != live;
            state.said = live;
            state.publish(is_news);
            let is_at_work =
                matches!(state.said.activity, Activity::Working | Activity::Checking | Activity::Auditing);
            if !is_at_work || state.quiet.1 {
                return None;
            }
            let limit = state.settings.wedge_alert?;
            let due = after(state.quiet.0, limit);
            if Timestamp::now() < due {
                return Some(due);
            }
            state.quiet.1 = true;
            (
                state.said.goal.clone(),
                format!(
                    "the run may be wedged: no activity for {} while {}",
                    units::span(limit),
                    state.said.detail
                ),
            )
        };
        self.emit(goal.as_ref(), Event::Attention { message });
        None
    }

    /// Why the journal could not be written, once.
    pub fn take_failure(&self) -> Option<Error> {
        self.state.borrow_mut().failure.take()
    }

    pub async fn deliver_notifications(&self) {
        let notifier = self.state.borrow_mut().notifier.take();
        if let Some(mut notifier) = notifier {
            notifier.finish().await;
        }
    }

    pub async fn close_socket(&self) {
        let server = self.state.borrow_mut().server.take();
        if let Some(server) = server {
            server.close().await;
        }
    }
}

impl State {
    fn pulse(&mut self, role: Option<Role>) {
        let now = Timestamp::now();
        self.quiet = (now, false);
        self.known.last_output = Some(now);
        self.last_activity.extend(role.map(|role| (role, now)));
    }

    fn note_work(&mut self, role: Option<Role>, text: &str) {
        if role == Some(Role::Worker) {
            self.recent_work.push_str(text);
            if self.recent_work.len() > 8 * RECENT_WORK {
                self.recent_work = text::tail(&self.recent_work, RECENT_WORK);
            }
        }
    }

    fn publish(&self, announce: bool) {
        let Live { pid, plan, started, last_output, last_tool, .. } = self.known.clone();
        let mut live = Live { pid, plan, started, last_output, last_tool, ..self.said.clone() };
        if live.activity == Activity::Working && Timestamp::now() > after(self.quiet.0, FRESH) {
            live.activity = Activity::Busy;
        }
        for agent in &mut live.agents {
            agent.last_activity = self.last_activity.get(&agent.role).copied();
        }
        if let Some(server) = &self.server {
            server.set_live(live, announce);
        }
    }
}
