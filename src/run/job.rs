//! The work that the state machine hands out, and what comes back.

use std::path::PathBuf;

use super::memory::Attempt;
use super::request::Answer;
use crate::agent::{Decision, Failure};
use crate::config::AgentSpec;
use crate::error::Error;
use crate::event::{Event, Role, Step, Usage};
use crate::evidence::{ExamState, Receipt};
use crate::gate::baseline::Baseline;
use crate::gate::gain::Repeats;
use crate::gate::steps::checks::Checked;
use crate::gate::{Inspected, Pass, Policy};
use crate::id::GoalId;
use crate::plan::Edit;
use crate::process::Process;
use crate::project::WorktreeFingerprint;
use crate::project::base::Based;
use crate::project::rollback::Close;
use crate::text;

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
    /// Empty for a task that is about no one goal.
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
    /// The gate's steps that only look at a claim.
    Inspect(Policy),
    Check,
    SignOff(Policy),
    Close(Close),
    /// Makes a loop's iteration its new base.
    Keep,
    Discard,
    /// `auditors` are tried in turn on the kept changes, or say why there are none.
    EndLoop {
        reason: String,
        consent: bool,
        auditors: Result<Vec<AgentSpec>, String>,
    },
    /// Runs every done goal's commands at HEAD.
    Recheck,
    /// `room` is how many findings may still be added.
    FollowUp {
        ids: Vec<GoalId>,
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

/// A change to the plan or the ledger that is made at once, whatever job is running.
#[derive(Debug, Clone, PartialEq)]
pub enum PlanChange {
    /// `distrusted` names the goals whose ticks appeared while an agent or a check was running.
    Propose {
        distrusted: Vec<GoalId>,
    },
    Confirm {
        digest: String,
        distrusted: Vec<GoalId>,
        worker_is_busy: bool,
    },
    Amend(Vec<Edit>),
    /// Confirms goals that are already in the plan.
    Admit(Vec<GoalId>),
    Reopen(GoalId),
    Close(Close),
    Fork(PathBuf),
    Clear,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Done {
    Based(Based),
    /// The goal cannot start, or go on, until a person has acted.
    Obstructed(Error),
    /// Here and below, a fingerprint is given if commands ran in the worktree, and may have changed it.
    Baseline {
        baseline: Baseline,
        fingerprint: Option<WorktreeFingerprint>,
        /// Of an exam that was written earlier.
        exam: Option<ExamState>,
    },
    Replied(Replied),
    Failed(Failure),
    Settled(Settled),
    Waited,
    Inspected(Inspected),
    Checked {
        checked: Box<Checked>,
        fingerprint: Option<WorktreeFingerprint>,
        has_changed_a_file: bool,
        repeats: Repeats,
        /// `None` also for an exam that has been lost, and must be written again.
        exam: Option<ExamState>,
    },
    /// Why what was reviewed is no longer what is there.
    NotSigned(String),
    /// Someone other than the worker changed the worktree.
    Intruded(String),
    /// The goal has ended, or has not for lack of consent.
    Closed(Answer),
    /// With what no longer holds, if anything.
    Rechecked(Option<Error>),
    Reviewed {
        added: usize,
        message: String,
    },
    /// Nothing was done: the job was interrupted, or the plan changed under it.
    Nothing,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Settled {
    pub fingerprint: WorktreeFingerprint,
    pub running: Vec<Process>,
    /// After a crash: whether there are new commits that the worker is not known to have made.
    pub has_unknown_commits: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Replied {
    pub model: String,
    pub used_tools: bool,
    /// Or why the reply has none that counts.
    pub decision: Result<Decision, String>,
    /// Of a review that the gate has found to hold.
    pub pass: Option<Pass>,
    pub receipts: Vec<Receipt>,
}

impl Task {
    /// The agent that it pays.
    pub fn role(&self) -> Option<Role> {
        if let Self::Turn { step, .. } = self {
            Some(step.role())
        } else if let Self::FollowUp { .. } = self {
            Some(Role::Reviewer)
        } else {
            matches!(self, Self::EndLoop { .. }).then_some(Role::Auditor)
        }
    }

    /// A review of work that is over gets a goal's budget for itself.
    pub fn has_own_budget(&self) -> bool {
        matches!(self, Self::FollowUp { .. } | Self::EndLoop { auditors: Ok(_), .. })
    }

    /// Whether an agent, or a job that the worker waits for, is using up the budget.
    pub fn spends(&self) -> bool {
        matches!(self, Self::Turn { .. } | Self::Await(_)) || self.has_own_budget()
    }
}

impl Replied {
    /// The end of its turn, as the journal keeps it. That holds nothing of an exam.
    pub fn event(&self, step: Step, usage: Usage) -> Event {
        let (decision, summary) = match &self.decision {
            Ok(Decision::Direct { instruction }) => ("direct", instruction.clone()),
            Ok(Decision::Approve { reason, .. }) => ("approve", reason.clone()),
            Ok(Decision::Reject { objections }) => ("reject", objections.join("; ")),
            Ok(Decision::Impossible { reason, .. }) => ("impossible", reason.clone()),
            Ok(Decision::Blocked { reason, .. }) => ("blocked", reason.clone()),
            Ok(Decision::Done(report)) => ("done", report.summary.clone().unwrap_or_default()),
            Ok(Decision::Continue(report)) => ("continue", report.summary.clone().unwrap_or_default()),
            Ok(Decision::Wait { .. }) => ("wait", String::new()),
            Ok(Decision::Exam { .. }) => ("exam", String::new()),
            Ok(Decision::NoExam { reason }) => ("none", reason.clone()),
            Ok(Decision::Uphold { .. }) => ("uphold", String::new()),
            Ok(Decision::Amend { .. }) => ("amend", String::new()),
            Err(_) if step == Step::Work => ("done", String::new()),
            Ok(Decision::Ask { .. } | Decision::Propose { .. } | Decision::Findings { .. }) | Err(_) => {
                ("none", String::new())
            }
        };
        let (model, summary) = (self.model.clone(), text::one_line(&summary, 300));
        Event::TurnEnded { role: step.role(), step, model, decision: decision.to_owned(), summary, usage }
    }
}
