//! The work that the state machine hands out, and what comes back.

use std::path::PathBuf;

use super::memory::Attempt;
use super::request::Answer;
use crate::agent::{Decision, Failure};
use crate::config::AgentSpec;
use crate::error::Error;
use crate::event::{GateStep, Outcome, Step};
use crate::plan::Edit;
use crate::process::Process;
use crate::proof::receipts::Receipt;
use crate::proof::{CheckResult, Checkpoint, Sight};

/// One job runs in each lane at most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Main,
    /// The supervisor's look-in, beside a worker's turn.
    LookIn,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub task: Task,
    pub attempt: Attempt,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Task {
    /// Records the goal's base, on a clean worktree.
    Begin,
    /// Finds the base of a goal that never started, and records nothing.
    FindBase,
    /// Records the commits since the worker's last turn as a person's.
    Adopt,
    Baseline,
    /// `patience` multiplies the limit on silence.
    Turn {
        step: Step,
        spec: Box<AgentSpec>,
        patience: u32,
    },
    /// Looks at what a worker's turn left behind.
    Settle(Leftovers),
    Await(Vec<Process>),
    /// Gate steps 3 and 4.
    Inspect,
    /// Gate step 5.
    Check,
    /// Gate step 8.
    SignOff,
    Close(Close),
    Measure,
    /// Makes a loop's iteration its new base.
    Keep,
    Discard,
    EndLoop {
        reason: String,
        consent: bool,
    },
    /// `room` is how many findings may still be added.
    FollowUp {
        ids: Vec<String>,
        chain: Vec<AgentSpec>,
        queue: bool,
        room: usize,
    },
}

/// What to do about processes that a worker left running.
#[derive(Debug, Clone, PartialEq)]
pub enum Leftovers {
    /// Report them, after a moment in which they may exit.
    Report,
    /// Report those that have these ids.
    Find(Vec<u32>),
    End,
}

/// Ends goals with no sign-off, rolling back the one that has work.
#[derive(Debug, Clone, PartialEq)]
pub struct Close {
    pub ids: Vec<String>,
    pub outcome: Outcome,
    pub reason: String,
    pub consent: bool,
}

/// A change to the plan or the ledger that is made at once, whatever job is running.
#[derive(Debug, Clone, PartialEq)]
pub enum Chore {
    /// `distrusted` names the goals whose ticks appeared while an agent or a check was running.
    Propose {
        distrusted: Vec<String>,
    },
    Confirm {
        digest: String,
        distrusted: Vec<String>,
        worker_is_busy: bool,
    },
    Amend(Vec<Edit>),
    /// Confirms goals that are already in the plan.
    Admit(Vec<String>),
    Reopen(String),
    Close(Close),
    Fork(PathBuf),
    Clear,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Done {
    /// The goal's base, and the worktree as it now is.
    Based {
        base: String,
        sight: Sight,
    },
    /// The goal cannot start, or go on, until a person has acted.
    Obstructed(Error),
    Baseline(Baseline),
    Replied(Replied),
    Failed(Failure),
    Settled {
        sight: Sight,
        running: Vec<Process>,
    },
    Waited,
    Inspected(Checkpoint),
    /// `sight` is set when checks in the worktree may have changed it.
    Checked {
        results: Vec<CheckResult>,
        refusal: Option<String>,
        sight: Option<Sight>,
    },
    Refused {
        step: GateStep,
        reason: String,
    },
    Measured(Result<f64, String>),
    /// Someone other than the worker changed the worktree.
    Intruded(String),
    /// The goal has ended, or has not for lack of consent.
    Closed(Answer),
    Reviewed {
        added: usize,
        answer: Answer,
    },
    /// Nothing was done: the job was interrupted, or the plan changed under it.
    Nothing,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Baseline {
    pub results: Vec<CheckResult>,
    pub changed_while_queued: Vec<String>,
    /// Why the goal must not start.
    pub refusal: Option<String>,
    pub reading: Option<f64>,
    pub sight: Option<Sight>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Replied {
    pub model: String,
    pub used_tools: bool,
    /// Or why the reply has none that counts.
    pub decision: Result<Decision, String>,
    pub receipts: Vec<Receipt>,
}
