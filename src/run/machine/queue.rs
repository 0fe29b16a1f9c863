//! Which goal is next, and what the run does when none is.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use super::live::Idle;
use super::{Action, Machine, PROPOSED, Stay};
use crate::config::{Recheck, Review};
use crate::error::{Error, Result};
use crate::event::{Activity, Event, Outcome, Role};
use crate::id::GoalId;
use crate::plan::{Kind, Mark};
use crate::project::{Board, Entry, Ledger, State, Trace};
use crate::run::from_review;
use crate::run::job::{Lane, PlanChange, Task};
use crate::run::memory::{Attempt, Phase, TurnEnd};
use crate::run::outage::after;
use crate::run::request::Request;
use crate::text;

pub const FINDINGS_PER_RUN: usize = 10;
/// A plan that differs from the confirmed one may be half saved, so a run gives it this long before it acts on that.
const SAVE_GRACE: Duration = Duration::from_secs(2);
const MISSING_GRACE: Duration = Duration::from_secs(6);
const AUTO_CONFIRM_GRACE: Duration = Duration::from_millis(300);
const OBSTACLE_RETRY: Duration = Duration::from_secs(2);

impl Machine {
    /// Makes the memory agree with the refs, which outrank it.
    pub(super) fn follow_ledger(&mut self) {
        let Some(board) = self.board() else { return };
        let live = board.live();
        let base = live.and_then(|entry| entry.base.clone());
        let is_over = |attempt: &mut Attempt| {
            !attempt.trace.turn_open && live.is_none_or(|live| live.goal.id != attempt.id)
        };
        self.memory.attempt.take_if(is_over);
        match (&mut self.memory.attempt, live.zip(base)) {
            (None, Some((entry, base))) => {
                // The private state is gone, so nobody knows who did what since the base.
                let phase = Phase::Settle(TurnEnd::Crash);
                let trace = Trace { turn_open: true, ..Trace::default() };
                self.memory.attempt = Some(Attempt { base, phase, trace, ..new_attempt(entry) });
                self.memory.ticks_before = Some(Default::default());
            }
            (Some(attempt), Some((entry, base))) if attempt.id == entry.goal.id && attempt.base != base => {
                attempt.base = base;
                attempt.trace.fingerprint = None;
            }
            _ => {}
        }
        let is_unclosed = |id: &str| board.entry(id).is_some_and(|entry| entry.closed.is_none());
        self.memory.blocks.retain(|id, _| is_unclosed(id));
        for (id, block) in &mut self.memory.blocks {
            let Some(entry) = board.entry(id).filter(|entry| entry.confirmed) else { continue };
            if block.contract.take_if(|contract| *contract != entry.goal.contract.hash).is_some() {
                self.requests.push_back((None, Request::Resume { id: id.clone(), answer: None }));
            }
        }
    }

    pub(super) fn advance_queue(&mut self) -> bool {
        if let Some(limit) = self.run_limit()
            && !self.can_go_on_for_free()
        {
            self.end_run_at(limit);
            return true;
        }
        if self.memory.paused {
            return self.stay_paused();
        }
        let board = match self.view.board.clone() {
            Ok(board) => board,
            Err(unreadable) => return self.hold(unreadable, MISSING_GRACE),
        };
        let Some(entry) = self.next_goal(&board) else { return self.without_goal(&board) };
        if let Some(broken) = board.broken_promise(Some(&entry.goal.id)) {
            return self.hold_for_promise(&board, broken);
        }
        if entry.state == State::Unverified {
            return self.begin_manual_review(None, entry, true);
        }
        if entry.base.is_some() {
            return self.with_attempt(|machine, attempt| machine.step(attempt, entry)).unwrap_or(false);
        }
        match self.obstacle.clone() {
            Some((obstacle, seen)) if self.stay == Stay::Work || self.now < after(seen, OBSTACLE_RETRY) => {
                self.wake_by(after(seen, OBSTACLE_RETRY));
                self.hold(obstacle, Duration::ZERO)
            }
            _ => {
                // Trying again is no news, so what was announced stays so.
                let announced = self.announced.take();
                self.start(Lane::Main, Task::Begin, &new_attempt(entry));
                self.announced = announced;
                false
            }
        }
    }

    /// With `auto_confirm`, new goals are confirmed once the save has settled.
    pub(super) fn confirm_drafts(&mut self, board: &Rc<Board>) -> bool {
        if !self.view.settings.auto_confirm || self.stay == Stay::Requests || self.stopping.is_some() {
            return false;
        }
        let is_new = |entry: &&Entry| {
            entry.state == State::Draft
                && entry.goal.mark == Mark::Open
                && !from_review(&entry.goal)
                && entry.goal.source.as_deref() != Some(PROPOSED)
        };
        let ids: Vec<GoalId> =
            board.entries.iter().filter(is_new).map(|entry| entry.goal.id.clone()).collect();
        // A goal that has lost its id by a rewording is not a new one.
        let is_rewording = board.entries.iter().any(|entry| entry.deleted);
        !ids.is_empty()
            && !is_rewording
            && !self.is_in_grace(AUTO_CONFIRM_GRACE)
            && self.try_once(board, Action::Change(None, PlanChange::Admit(ids)))
    }

    /// Notes that the follow-up reviewer is to read this goal. That is done before its sign-off, which a crash may follow.
    pub(super) fn queue_follow_up(&mut self, id: &GoalId) {
        let is_finding =
            self.board().is_some_and(|board| board.entry(id).is_some_and(|entry| from_review(&entry.goal)));
        if self.manual_review.is_none() && !is_finding && !self.memory.unreviewed.contains(id) {
            self.memory.unreviewed.push(id.clone());
        }
    }

    /// Starts the recheck of all done goals, if the plan has closed without one. True if it has.
    pub(super) fn recheck_if_due(&mut self) -> bool {
        let is_closed = |board: Rc<Board>| {
            board.recheck_due && board.open().next().is_none() && board.broken_promise(None).is_none()
        };
        let is_due = self.board().is_some_and(is_closed)
            && self.failed_recheck.is_none()
            && self.view.settings.recheck != Recheck::Off;
        if is_due {
            self.start(Lane::Main, Task::Recheck, &Attempt::default());
        }
        is_due
    }

    /// Whether the next step costs nothing: judging a claim that was made, or ending a run that has no goal left.
    fn can_go_on_for_free(&self) -> bool {
        let Some(board) = self.board() else { return false };
        if self.memory.paused || board.broken_promise(None).is_some() {
            return false;
        }
        let Some((attempt, entry)) = self.memory.attempt.as_ref().zip(board.live()) else {
            return self.stay != Stay::Watch && board.open().next().is_none();
        };
        let is_judging =
            matches!(attempt.phase, Phase::Gate | Phase::Keep | Phase::Discard | Phase::RollBack { .. });
        is_judging && !self.is_blocked(entry)
    }

    /// Starts the follow-up review of the goals that have been signed off since the last one. True if it has.
    fn follow_up_if_due(&mut self, board: &Board) -> bool {
        let review = self.view.settings.review;
        let is_wanted = review != Review::Off && self.findings_left > 0;
        self.memory
            .unreviewed
            .retain(|id| is_wanted && board.entry(id).is_some_and(|entry| entry.state == State::Done));
        if self.memory.unreviewed.is_empty() || self.run_limit().is_some() {
            return false;
        }
        let (ids, chain) = (self.memory.unreviewed.clone(), self.chain(Role::Reviewer));
        let task = Task::FollowUp { ids, chain, queue: review == Review::Auto, room: self.findings_left };
        self.start(Lane::Main, task, &Attempt::default());
        true
    }

    pub(super) fn is_blocked(&self, entry: &Entry) -> bool {
        entry.state == State::Blocked || self.memory.blocks.contains_key(&entry.goal.id)
    }

    /// The live goal, or else the first that can start. A blocked live goal holds back those after it.
    fn next_goal<'a>(&self, board: &'a Board) -> Option<&'a Entry> {
        let live = board.live();
        if let Some(live) = live {
            let is_skipped = self.memory.blocks.get(&live.goal.id).is_some_and(|block| block.skip);
            if is_skipped || live.state == State::Unverified || !self.is_blocked(live) {
                return Some(live);
            }
        }
        let finished = finished(board);
        let mut queue =
            board.open().take_while(|entry| live.is_none_or(|live| entry.goal.position < live.goal.position));
        queue.find(|entry| {
            (entry.state == State::Unverified || !self.is_blocked(entry))
                && entry.goal.after.iter().all(|id| finished.contains(id.as_str()))
        })
    }

    /// No goal can be worked.
    fn without_goal(&mut self, board: &Board) -> bool {
        if let Some(broken) = board.broken_promise(None) {
            return self.hold_for_promise(board, broken);
        }
        if let Some(stuck) = self.stuck(board) {
            // A block has been announced by its own event.
            if board.open().any(|entry| self.is_blocked(entry)) {
                self.announced = Some(stuck.to_string());
            }
            return self.hold(stuck, Duration::ZERO);
        }
        if self.recheck_if_due() || self.follow_up_if_due(board) {
            return false;
        }
        if self.stay == Stay::Watch {
            self.idle = Idle::new(Activity::Idle, "watching the plan for confirmed goals");
            return false;
        }
        // Goals that `auto_confirm` is about to take count as work.
        if self.wake.is_some() {
            return false;
        }
        let ending = self.ending(board);
        self.exit(ending)
    }

    /// Why open goals cannot be worked, or why there are none to work.
    fn stuck(&self, board: &Board) -> Option<Error> {
        let blocked = board.live().into_iter().chain(board.open()).find(|entry| self.is_blocked(entry));
        if let Some(entry) = blocked {
            let id = &entry.goal.id;
            let block = self.memory.blocks.get(id);
            let reason = block.map(|block| &block.reason).or(entry.reason.as_ref());
            let go_on = match block {
                Some(block) if !block.options.is_empty() => "answer with `glla goal decide`".to_owned(),
                _ => format!("go on with `glla goal resume {id}`"),
            };
            let error =
                Error::refused(format!("goal `{id}` is blocked: {}", reason.map_or("", String::as_str)));
            return Some(error.hint(format!("{go_on}, or give it up with `glla goal cancel {id}`")));
        }
        if let Some(entry) = board.open().next() {
            return Some(
                unmet_dependency(board, entry).unwrap_or_else(|| Error::refused("no goal can be worked")),
            );
        }
        let is_empty = self.stay != Stay::Watch && !board.entries.iter().any(|entry| entry.confirmed);
        (is_empty && self.wake.is_none()).then(Ledger::missing)
    }

    /// How a run ends when no goal is open.
    pub(super) fn ending(&self, board: &Board) -> Result<String> {
        let is_impossible = |entry: &&Entry| {
            entry.closed.as_ref().is_some_and(|closed| closed.outcome == Outcome::Impossible)
        };
        if let Some(entry) = board.entries.iter().find(is_impossible) {
            let id = &entry.goal.id;
            return Err(Error::refused(format!("goal `{id}` was ruled impossible")).hint(format!(
                "`glla show {id}` says why; `glla goals ready` agrees, `glla goals reopen {id}` tries again"
            )));
        }
        if let Some(failure) = self.late_failure.as_ref().or(self.failed_recheck.as_ref()) {
            return Err(failure.clone());
        }
        let tally =
            [State::Done, State::Accepted, State::Cancelled, State::Unverified, State::Draft].map(|state| {
                let count = board.entries.iter().filter(|entry| entry.state == state).count();
                (count > 0).then(|| format!("{count} {}", state.name()))
            });
        Ok(format!(
            "{}: {}",
            text::count(board.entries.len(), "goal"),
            tally.into_iter().flatten().collect::<Vec<_>>().join(", ")
        ))
    }

    fn stay_paused(&mut self) -> bool {
        // A run that was paused while it worked waits to be resumed; one that starts paused says so.
        if self.stay == Stay::Work && !self.paused_meanwhile {
            return self.exit(Err(Error::refused("the run is paused").hint("go on with `glla resume`")));
        }
        self.idle = Idle::new(Activity::Paused, "paused until `glla resume`");
        false
    }

    fn hold_for_promise(&mut self, board: &Board, broken: String) -> bool {
        let grace = if board.entries.iter().any(|entry| entry.deleted) { MISSING_GRACE } else { SAVE_GRACE };
        self.hold(
            Error::refused(broken).hint("restore it, or confirm the change with `glla goals ready`"),
            grace,
        )
    }

    /// A person is needed: a foreground run ends, and the others wait.
    fn hold(&mut self, why: Error, grace: Duration) -> bool {
        let message = why.to_string();
        if self.is_in_grace(grace) {
            self.idle = Idle {
                until: self.wake,
                ..Idle::new(Activity::Waiting, format!("the plan to be whole again: {message}"))
            };
            return false;
        }
        if self.announced.replace(message.clone()).as_ref() != Some(&message) {
            self.announce(Event::Attention { message: message.clone() });
        }
        if self.stay == Stay::Work {
            return self.exit(Err(why));
        }
        self.idle = Idle::new(Activity::Blocked, message);
        false
    }

    fn is_in_grace(&mut self, grace: Duration) -> bool {
        let end = self.view_changed.map(|changed| after(changed, grace)).filter(|end| self.now < *end);
        end.inspect(|end| self.wake_by(*end)).is_some()
    }
}

pub fn new_attempt(entry: &Entry) -> Attempt {
    let goal = &entry.goal;
    let (id, contract, todo) = (goal.id.clone(), goal.contract.hash.clone(), goal.todo.clone());
    Attempt { id, contract, todo, is_loop: goal.kind == Kind::Loop, ..Attempt::default() }
}

pub fn unmet_dependency(board: &Board, entry: &Entry) -> Option<Error> {
    let finished = finished(board);
    let unmet = entry.goal.after.iter().find(|id| !finished.contains(id.as_str()))?;
    let state = board.entry(unmet).map_or("missing", |other| other.state.name());
    Some(
        Error::refused(format!("goal `{}` comes after `{unmet}`, which is {state}", entry.goal.id))
            .hint("finish that goal, or take it out of `after` and run `glla goals ready`"),
    )
}

fn finished(board: &Board) -> HashSet<&str> {
    let finished = board.entries.iter().filter(|entry| matches!(entry.state, State::Done | State::Accepted));
    finished.map(|entry| entry.goal.id.as_str()).collect()
}
