//! `status` as data. Its JSON may gain keys and never loses one.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use super::{RunStatus, Survey, presence};
use crate::event::{Activity, Live, SCHEMA};
use crate::id::{CommitId, ContractHash, GoalId};
use crate::plan::{Kind, Problem, Task};
use crate::process::Owner;
use crate::project::{Board, Entry, Project, Run, State};
use crate::run::Memory;

#[derive(Debug, Clone, Serialize)]
pub struct Status {
    pub schema: u32,
    pub plan: String,
    pub title: Option<String>,
    pub goals: Vec<GoalStatus>,
    pub problems: Vec<Problem>,
    pub run: Option<Live>,
    /// The terms that differ from the confirmed ones, and hold the run.
    pub changed_terms: Vec<String>,
    pub paused: bool,
    /// Whether a run was killed, and none has started since.
    pub interrupted: bool,
    /// How many processes of that run are still there.
    pub leftovers: usize,
    /// What stopped the last run, if it could not go on.
    pub fault: Option<String>,
    /// The id of the goal that is next in the queue.
    pub up_next: Option<GoalId>,
    /// The command to type next.
    pub next: Option<String>,
    /// The runs that have a worktree of their own.
    pub runs: Vec<RunStatus>,
    /// The one of them that this is the status of.
    pub worktree: Option<String>,
    /// The plan's path in that worktree.
    pub live_copy: Option<PathBuf>,
    /// The person's copy, if it was edited after the plan was handed to that run.
    pub edited_copy: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize)]
pub struct GoalStatus {
    pub position: usize,
    pub id: GoalId,
    pub kind: Kind,
    pub title: String,
    pub state: State,
    pub line: usize,
    pub contract: ContractHash,
    pub verify: Vec<String>,
    pub tasks: Vec<Task>,
    pub reason: Option<String>,
    pub criteria: Vec<String>,
    pub todo: Vec<String>,
    pub readings: Option<String>,
    pub base: Option<CommitId>,
    /// The commit that holds its evidence.
    pub commit: Option<CommitId>,
    /// Its `verify` commands that passed before any work, and so prove nothing alone.
    pub already_passing: Vec<String>,
    pub question: Option<Question>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    pub recommended: Option<String>,
}

/// What only the coordinator's private state knows.
#[derive(Debug, Clone, Default)]
pub struct RunState {
    pub paused: bool,
    pub working: bool,
    pub leftovers: usize,
    pub fault: Option<String>,

    pub questions: BTreeMap<GoalId, Question>,
    /// Of the live goal.
    pub already_passing: Vec<String>,
    /// The goal whose review of HEAD has passed, and waits for `goals complete`.
    pub reviewed: Option<GoalId>,
}

impl Status {
    pub fn of(project: &Project, survey: &Survey) -> Self {
        let (mut status, all) = (Self::without_runs(project, survey), Run::all(&project.repo));
        status.runs = all.iter().map(RunStatus::of).collect();
        if let Some(run) = all.iter().find(|run| run.path == project.root()) {
            status.next = status.next_for(run);
            status.worktree = Some(run.name.clone());
            status.live_copy = Some(project.plan_file());
            status.edited_copy = run.edited_copy(&project.repo);
        } else if !project.plan_file().exists() {
            status.next = status.runs.iter().filter_map(|run| run.next.clone()).next();
            status.next.get_or_insert_with(|| "glla init".to_owned());
        }
        status
    }

    /// The next command, as it is typed in the person's checkout. This must be that run's status.
    pub(super) fn next_for(&self, run: &Run) -> Option<String> {
        let is_open = |goal: &GoalStatus| {
            !matches!(goal.state, State::Done | State::Accepted | State::Cancelled | State::Draft)
        };
        let has_done = self.goals.iter().any(|goal| goal.state == State::Done);
        if self.run.is_none() && has_done && !self.goals.iter().any(is_open) {
            return Some(format!("glla land {}", run.name));
        }
        match &self.next {
            Some(command) => Some(format!("{command} --run {}", run.name)),
            None if self.run.is_none() => Some(format!("glla drop {}", run.name)),
            None => None,
        }
    }

    pub(super) fn without_runs(project: &Project, survey: &Survey) -> Self {
        let (memory, run) = (Memory::load(project), presence(project));
        let was_killed = memory.working && run.is_none();
        let questions = memory.blocks.into_iter().map(|(id, block)| {
            (id, Question { text: block.reason, options: block.options, recommended: block.recommended })
        });
        let reviewed = memory.approved.filter(|approved| {
            let entry = survey.board.open_entry(&approved.id);
            entry.is_ok_and(|entry| entry.goal.contract.hash == approved.contract)
                && project.repo.head().is_ok_and(|head| head.as_ref() == Some(approved.claimed()))
        });
        let state = RunState {
            paused: memory.paused,
            working: memory.working,
            leftovers: if was_killed { Owner::new(&project.worktree_key()).strays().len() } else { 0 },
            fault: memory.fault,
            questions: questions.collect(),
            already_passing: memory
                .attempt
                .map(|attempt| attempt.findings.already_passing())
                .unwrap_or_default(),
            reviewed: reviewed.map(|approved| approved.id),
        };
        Self::new(survey, run, &state)
    }

    pub fn new(survey: &Survey, run: Option<Live>, run_state: &RunState) -> Self {
        let run = run.filter(|run| run.works || run.goal.is_some());
        let goals: Vec<GoalStatus> = survey
            .board
            .entries
            .iter()
            .map(|entry| GoalStatus::new(entry, run.as_ref(), run_state))
            .collect();
        let mut status = Self {
            schema: SCHEMA,
            plan: survey.name.clone(),
            title: survey.plan.title.clone(),
            up_next: up_next(&survey.board, &goals),
            goals,
            problems: survey.problems.clone(),
            changed_terms: survey.board.changed_terms.clone(),
            paused: run_state.paused,
            interrupted: run_state.working && run.is_none(),
            leftovers: run_state.leftovers,
            fault: if run.is_none() { run_state.fault.clone() } else { None },
            run,
            next: None,
            runs: Vec::new(),
            worktree: None,
            live_copy: None,
            edited_copy: None,
        };
        status.next = status.next_command(survey, run_state);
        status
    }

    pub fn goal(&self, id: &str) -> Option<&GoalStatus> {
        self.goals.iter().find(|goal| goal.id == id)
    }

    fn next_command(&self, survey: &Survey, run_state: &RunState) -> Option<String> {
        let first = |state| self.goals.iter().find(|goal| goal.state == state);
        let is_unconfirmed = |entry: &Entry| {
            !entry.confirmed && matches!(entry.state, State::Draft | State::Changed | State::Unverified)
        };
        let is_at_work = self.run.as_ref().is_some_and(|run| {
            !matches!(run.activity, Activity::Blocked | Activity::Paused | Activity::Idle)
        });
        let command = if survey.has_errors() || self.goals.is_empty() {
            "goals check".to_owned()
        } else if first(State::Changed).is_some() || !self.changed_terms.is_empty() {
            "goals ready".to_owned()
        } else if self.paused {
            "resume".to_owned()
        } else if is_at_work {
            "watch".to_owned()
        } else if let Some(id) = &run_state.reviewed {
            format!("goals complete {id}")
        } else if let Some(goal) = first(State::Blocked) {
            let has_options = goal.question.as_ref().is_some_and(|question| !question.options.is_empty());
            if has_options { "goal decide".to_owned() } else { format!("goal resume {}", goal.id) }
        } else if let Some(id) = cancelled_dependency(&survey.board)
            && self.up_next.is_none()
        {
            format!("goals reopen {id}")
        } else if (survey.board.open().next().is_some() || survey.board.recheck_due) && self.run.is_none() {
            "run".to_owned()
        } else if survey.board.entries.iter().any(is_unconfirmed) {
            "goals ready".to_owned()
        } else {
            first(State::Done).map(|_| "verify".to_owned())?
        };
        Some(format!("glla {command}"))
    }
}

/// The first queued goal that comes after none but finished goals and the live one.
fn up_next(board: &Board, goals: &[GoalStatus]) -> Option<GoalId> {
    let is_ahead = |entry: &&Entry| matches!(entry.state, State::Done | State::Accepted | State::Active);
    let ahead: HashSet<&GoalId> = board.entries.iter().filter(is_ahead).map(|entry| &entry.goal.id).collect();
    let mut queued = board.entries.iter().zip(goals).filter(|(_, goal)| goal.state == State::Ready);
    queued
        .find(|(entry, _)| entry.goal.after.iter().all(|id| ahead.contains(id)))
        .map(|(_, goal)| goal.id.clone())
}

/// A cancelled goal that an open one waits for, while no goal is live.
fn cancelled_dependency(board: &Board) -> Option<&GoalId> {
    let cancelled = board.entries.iter().filter(|entry| entry.state == State::Cancelled);
    let cancelled: HashSet<&GoalId> = cancelled.map(|entry| &entry.goal.id).collect();
    let mut awaited = board.open().flat_map(|entry| &entry.goal.after);
    if board.live().is_none() { awaited.find(|id| cancelled.contains(id)) } else { None }
}

impl GoalStatus {
    fn new(entry: &Entry, run: Option<&Live>, run_state: &RunState) -> Self {
        let goal = &entry.goal;
        let question = if entry.is_open() { run_state.questions.get(&goal.id).cloned() } else { None };
        let is_in_gate = run.is_some_and(|run| run.gate.is_some() && run.goal.as_ref() == Some(&goal.id));
        let state = match entry.state {
            State::Ready | State::Active | State::Blocked | State::Unverified
                if is_in_gate && entry.confirmed =>
            {
                State::Auditing
            }
            State::Ready | State::Active if question.is_some() => State::Blocked,
            state @ (State::Draft
            | State::Ready
            | State::Active
            | State::Auditing
            | State::Blocked
            | State::Changed
            | State::Done
            | State::Unverified
            | State::Accepted
            | State::Cancelled) => state,
        };
        Self {
            position: goal.position,
            id: goal.id.clone(),
            kind: goal.kind,
            title: goal.title.clone(),
            state,
            line: goal.line,
            contract: goal.contract.hash.clone(),
            verify: goal.verify.iter().map(|verify| verify.command.clone()).collect(),
            tasks: goal.tasks.clone(),
            reason: question.as_ref().map(|question| question.text.clone()).or(entry.reason.clone()),
            criteria: goal.criteria.clone(),
            todo: goal.todo.clone(),
            readings: goal.readings.clone(),
            base: entry.base.clone(),
            commit: entry.closed.as_ref().and_then(|closed| closed.commit.clone()),
            already_passing: entry.base.iter().flat_map(|_| run_state.already_passing.clone()).collect(),
            question,
        }
    }
}
