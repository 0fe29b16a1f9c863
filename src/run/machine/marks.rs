//! Keeping the plan's marks true, whatever an agent or a stale editor buffer has made of them.

use std::rc::Rc;

use super::{Action, Machine};
use crate::event::Step;
use crate::id::GoalId;
use crate::plan::{Edit, Mark};
use crate::project::{Board, Entry, State};
use crate::run::job::Task;
use crate::run::memory::Block;
use crate::text;

impl Machine {
    /// Writes what is due. True if the plan or the ledger is about to change.
    pub(super) fn write_plan(&mut self) -> bool {
        let Some(board) = self.board() else { return false };
        if self.confirm_drafts(&board) {
            return true;
        }
        // An edit under a working worker could break its `git stash pop`.
        let task = self.job.as_ref().map(|job| &job.task);
        if matches!(task, Some(Task::Turn { step: Step::Work, .. } | Task::Settle(_))) {
            return false;
        }
        let false_ticks = self.false_ticks(&board);
        let marks: Vec<Edit> = board
            .entries
            .iter()
            .flat_map(|entry| self.true_marks(entry, false_ticks.contains(&entry.goal.id)))
            .collect();
        if !marks.is_empty() && self.try_once(&board, Action::Edit(marks)) {
            if !false_ticks.is_empty() {
                self.tell(format!("took out a tick that has no sign-off: {}", text::some_of(&false_ticks)));
            }
            return true;
        }
        let is_whole = !board.entries.iter().any(|entry| entry.deleted);
        let is_quiet = self.job.is_none() && !self.memory.turn_is_open();
        if is_whole && is_quiet && false_ticks.is_empty() {
            self.memory.ticks_before = None;
        }
        if is_whole && !self.edits.is_empty() {
            self.actions.push(Action::Edit(std::mem::take(&mut self.edits)));
            return true;
        }
        false
    }

    /// From now until all is quiet again, a new tick may be an agent's or a check's.
    pub(super) fn distrust_new_ticks(&mut self) {
        if self.memory.ticks_before.is_none() {
            let board = self.board();
            let ticked =
                board.iter().flat_map(|board| &board.entries).filter(|entry| is_unproven_tick(entry));
            self.memory.ticks_before = Some(ticked.map(|entry| entry.goal.id.clone()).collect());
        }
    }

    pub(super) fn false_ticks(&self, board: &Board) -> Vec<GoalId> {
        let Some(before) = &self.memory.ticks_before else { return Vec::new() };
        let ticked =
            board.entries.iter().filter(|entry| is_unproven_tick(entry) && !before.contains(&entry.goal.id));
        ticked.map(|entry| entry.goal.id.clone()).collect()
    }

    /// Does something that should change the board, unless it was just tried on this board in vain.
    pub(super) fn try_once(&mut self, board: &Rc<Board>, action: Action) -> bool {
        if self.tried.as_ref().is_some_and(|(on, tried)| Rc::ptr_eq(on, board) && *tried == action) {
            return false;
        }
        self.tried = Some((board.clone(), action.clone()));
        self.actions.push(action);
        true
    }

    fn true_marks(&self, entry: &Entry, is_false_tick: bool) -> Vec<Edit> {
        let (id, mark) = (&entry.goal.id, entry.goal.mark);
        let block = self.memory.blocks.get(id);
        match entry.state {
            State::Done if mark != Mark::Done => {
                entry.closed.iter().flat_map(|closed| closed.edits(id)).collect()
            }
            _ if entry.deleted => Vec::new(),
            _ if is_false_tick => open_marks(entry, block),
            State::Ready | State::Active if block.is_some() => open_marks(entry, block),
            State::Active if mark != Mark::Active => open_marks(entry, None),
            State::Ready if mark != Mark::Open => open_marks(entry, None),
            State::Draft
            | State::Ready
            | State::Active
            | State::Auditing
            | State::Blocked
            | State::Changed
            | State::Done
            | State::Unverified
            | State::Accepted
            | State::Cancelled => Vec::new(),
        }
    }
}

/// The mark and the `blocked` field of a goal that is not closed.
pub fn open_marks(entry: &Entry, block: Option<&Block>) -> Vec<Edit> {
    let mark = match (block, &entry.base) {
        (Some(_), _) => Mark::Blocked,
        (None, Some(_)) => Mark::Active,
        (None, None) => Mark::Open,
    };
    let reason = block.map(|block| {
        let options =
            block.options.iter().zip(1..).map(|(option, number): (_, u32)| format!(" ({number}) {option}"));
        let recommended = block.recommended.iter().map(|choice| format!("; recommended: {choice}"));
        [block.reason.clone()].into_iter().chain(options).chain(recommended).collect()
    });
    vec![Edit::Mark { id: entry.goal.id.clone(), mark }, Edit::Blocked { id: entry.goal.id.clone(), reason }]
}

fn is_unproven_tick(entry: &Entry) -> bool {
    entry.goal.mark == Mark::Done && entry.closed.is_none() && !entry.deleted
}
