//! A worktree's events and its status as it changes, from the socket, the journal and the files.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use notify::RecommendedWatcher;

use super::files::Files;
use super::tail::Tail;
use crate::api::{Status, Survey};
use crate::cli::{Context, Global};
use crate::control::Client;
use crate::error::{Error, Result};
use crate::event::{Event, Stamped};
use crate::store::journal;

/// Changes that come within this time make one status.
const COALESCE: Duration = Duration::from_millis(40);
/// A coordinator takes its lock a moment before it listens, and may be gone a moment later.
const SECOND_LOOK: Duration = Duration::from_millis(400);
const SAFETY_POLL: Duration = Duration::from_secs(3);
/// A slow reader holds up the socket, and loses output there, instead of filling memory here.
const BACKLOG: usize = 256;

pub enum Update {
    Event(Box<Stamped>),
    Status(Box<Status>),
    /// There is no status now, as when the plan has vanished.
    Unreadable(Error),
}

/// It starts with the status. It ends with the run, unless it follows.
pub struct Feed {
    follows: bool,
    opened: Timestamp,
    context: Context,
    /// `None` when the plan has to be read again.
    survey: Option<Survey>,
    /// A digest of the last status, or of why there was none.
    said: String,
    tail: Tail,
    files: (Files, Option<RecommendedWatcher>),
    stamps: Vec<Option<SystemTime>>,
    wakes: (SyncSender<Wake>, Receiver<Wake>),
    is_attached: bool,
    status_due: Option<Instant>,
    second_look: Option<Instant>,
    /// How long the last status took to make. A huge plan is looked at less often.
    effort: Duration,
    ready: VecDeque<Update>,
    has_ended: bool,
}

enum Wake {
    Event(Box<Stamped>),
    Detached,
    FileChanged,
    Leave,
}

/// A context that sees today's branch and last confirmed plan.
fn reopened(plan: Option<PathBuf>) -> Context {
    Context::new(Global { plan, ..Global::default() })
}

impl Feed {
    pub fn open(plan: Option<PathBuf>, follows: bool) -> Result<Self> {
        let context = reopened(plan);
        let project = context.project()?;
        let (tail, files) = (Tail::new(journal::path(&project.state_dir)), Files::of(project));
        let mut feed = Self {
            follows,
            opened: Timestamp::now(),
            context,
            survey: None,
            said: String::new(),
            tail,
            files: (files, None),
            stamps: Vec::new(),
            wakes: mpsc::sync_channel(BACKLOG),
            is_attached: false,
            status_due: None,
            second_look: None,
            effort: Duration::ZERO,
            ready: VecDeque::new(),
            has_ended: false,
        };
        feed.attach();
        feed.refresh();
        feed.has_ended = !follows && !feed.is_attached;
        match feed.ready.front() {
            Some(Update::Unreadable(error)) if feed.has_ended => Err(error.clone()),
            _ => Ok(feed),
        }
    }

    /// The stored events that came before the feed's first.
    pub fn past(&self) -> Result<impl Iterator<Item = Stamped> + use<>> {
        let opened = self.opened;
        Ok(journal::read(&self.context.project()?.state_dir).filter(move |stamped| stamped.at < opened))
    }

    /// A function that ends the feed from another thread.
    pub fn ender(&self) -> impl Fn() + Send + use<> {
        let wakes = self.wakes.0.clone();
        move || wakes.send(Wake::Leave).unwrap_or_default()
    }

    fn wait(&mut self) {
        let now = Instant::now();
        if self.status_due.take_if(|due| *due <= now).is_some() {
            return self.look();
        }
        if self.second_look.take_if(|due| *due <= now).is_some() {
            return self.reread_soon();
        }
        let due = self.status_due.into_iter().chain(self.second_look).min();
        match self.wakes.1.recv_timeout(due.map_or(SAFETY_POLL, |due| due - now)) {
            Ok(Wake::Event(stamped)) => self.pass_on(stamped),
            Ok(Wake::Detached) => {
                self.is_attached = false;
                self.survey = None;
                // The last line is a status, even if one was read after the run ended and before its last events came.
                self.said.clear();
                self.look();
                self.has_ended = !self.follows;
            }
            Ok(Wake::FileChanged) => {
                self.reread_soon();
                self.second_look = (!self.is_attached).then(|| Instant::now() + SECOND_LOOK);
            }
            Ok(Wake::Leave) => self.has_ended = true,
            Err(_) if due.is_some() => {}
            Err(_) if self.files.0.stamps() != self.stamps => self.reread_soon(),
            // An agent turns busy, and a slow coordinator starts to listen, with no event.
            Err(_) if self.is_attached => self.refresh(),
            Err(_) => {
                self.attach();
                if self.files.0.has_runs {
                    self.refresh();
                }
            }
        }
    }

    /// Stored events are taken from the journal, which also has those that the socket missed.
    fn pass_on(&mut self, stamped: Box<Stamped>) {
        if !matches!(stamped.event, Event::Output { .. } | Event::Tool { .. }) {
            self.catch_up(stamped.at);
            self.refresh_soon();
        }
        if stamped.event == Event::PlanChanged {
            self.survey = None;
        }
        if !stamped.event.is_stored() || self.tail.lacks(&stamped) {
            self.ready.push_back(Update::Event(stamped));
        }
    }

    fn catch_up(&mut self, moment: Timestamp) {
        self.ready.extend(self.tail.take_until(moment).into_iter().map(Box::new).map(Update::Event));
    }

    fn reread_soon(&mut self) {
        self.survey = None;
        self.refresh_soon();
    }

    fn refresh_soon(&mut self) {
        self.status_due.get_or_insert(Instant::now() + COALESCE.max(2 * self.effort));
    }

    fn look(&mut self) {
        if !self.is_attached {
            self.catch_up(Timestamp::MAX);
            if self.follows {
                self.attach();
            }
        }
        self.refresh();
    }

    fn attach(&mut self) {
        let project = self.context.project().ok();
        let Some(client) = project.and_then(|project| Client::connect(&project.worktree_key())) else {
            return;
        };
        self.is_attached = true;
        let wakes = self.wakes.0.clone();
        thread::spawn(move || {
            client
                .watch()
                .map(Box::new)
                .map(Wake::Event)
                .chain([Wake::Detached])
                .try_for_each(|wake| wakes.send(wake))
                .ok()
        });
    }

    /// Passes on the status, if it is news.
    fn refresh(&mut self) {
        let started = Instant::now();
        let survey = self.survey.take().map_or_else(|| self.reread(), Ok);
        let status = survey.map(|survey| self.context.status(self.survey.insert(survey)));
        let said = crate::text::sha256(serde_json::to_vec(&status).unwrap_or_default());
        if std::mem::replace(&mut self.said, said) != self.said {
            self.ready
                .push_back(status.map_or_else(Update::Unreadable, |status| Update::Status(status.into())));
        }
        self.effort = started.elapsed().min(SAFETY_POLL);
    }

    fn reread(&mut self) -> Result<Survey> {
        let context = reopened(self.context.plan.clone());
        let project = context.project()?;
        if self.context.project()?.state_dir != project.state_dir {
            self.tail = Tail::new(journal::path(&project.state_dir));
        }
        let files = Files::of(project);
        if self.follows && (files != self.files.0 || self.files.1.is_none()) {
            let wakes = self.wakes.0.clone();
            // If the queue is full, the stamps show the change.
            self.files.1 = files.watch(move || wakes.try_send(Wake::FileChanged).unwrap_or_default());
        }
        self.stamps = files.stamps();
        self.files.0 = files;
        self.context = context;
        self.context.overview()
    }
}

impl Iterator for Feed {
    type Item = Update;

    fn next(&mut self) -> Option<Update> {
        while self.ready.is_empty() && !self.has_ended {
            self.wait();
        }
        self.ready.pop_front()
    }
}
