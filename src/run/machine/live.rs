//! What the run is doing, in words.

use jiff::Timestamp;

use super::{Machine, Stay};
use crate::event::{Activity, AgentState, GateStep, Live, Role, Step};
use crate::gate::steps::{auditor, checks, clean, sign_off, supervisor};
use crate::run::job::Task;
use crate::text;

/// Why no job is running.
#[derive(Debug, Clone, Default)]
pub struct Idle {
    pub activity: Activity,
    pub detail: String,
    pub until: Option<Timestamp>,
    /// Whether this time counts against the goal's budget.
    pub counts_as_work: bool,
}

impl Idle {
    pub fn new(activity: Activity, detail: impl Into<String>) -> Self {
        Self { activity, detail: detail.into(), ..Self::default() }
    }
}

impl Machine {
    /// The driver adds what only it knows: the process, the plan's path and the latest output.
    pub fn live(&self) -> Live {
        let attempt = self.attempt();
        let task = self.job.as_ref().map(|job| &job.task);
        let (activity, detail, gate) =
            task.map_or((self.idle.activity, self.idle.detail.clone(), None), describe);
        let turns = || [&self.job, &self.look_in].into_iter().flatten().filter_map(|job| turn_of(&job.task));
        let agents =
            [Role::Supervisor, Role::Worker, Role::Auditor, Role::Examiner].into_iter().filter_map(|role| {
                let turn = turns().find(|(step, _)| step.role() == role);
                let chain = self.chain(role);
                let outage = self.memory.outages.get(&role);
                let next = chain.get(outage.map_or(0, |outage| outage.agent)).or(chain.first())?;
                let activity = match (&turn, task) {
                    (Some(_), _) => Activity::Working,
                    (None, Some(Task::Await(_))) if role == Role::Worker => Activity::Waiting,
                    _ if outage.is_some_and(|outage| outage.until.is_some()) => Activity::Waiting,
                    _ => Activity::Idle,
                };
                Some(AgentState {
                    role,
                    model: turn.map_or_else(|| next.label(), |(_, model)| model),
                    activity,
                    last_activity: None,
                })
            });
        Live {
            activity,
            works: self.stay != Stay::Requests && self.stopping.is_none(),
            goal: attempt.map(|attempt| attempt.id.clone()),
            detail,
            role: task.and_then(turn_of).map(|(step, _)| step.role()),
            gate,
            until: if task.is_none() { self.idle.until } else { None },
            effort: attempt.map(|attempt| attempt.findings.effort).unwrap_or_default(),
            usage: self.usage,
            agents: agents.collect(),
            ..Live::default()
        }
    }
}

fn turn_of(task: &Task) -> Option<(Step, String)> {
    let Task::Turn { step, spec, .. } = task else { return None };
    Some((*step, spec.label()))
}

fn describe(task: &Task) -> (Activity, String, Option<GateStep>) {
    let (activity, detail, gate) = match task {
        Task::Await(processes) => {
            let pids: Vec<String> = processes.iter().map(|process| process.pid.to_string()).collect();
            return (
                Activity::Waiting,
                format!("the worker's job to end (pid {})", text::some_of(&pids)),
                None,
            );
        }
        Task::Turn { step: Step::Review, .. } => {
            (Activity::Auditing, "the supervisor reviews the claim", Some(supervisor::STEP.name))
        }
        Task::Turn { step: Step::Audit, .. } => {
            (Activity::Auditing, "the auditor audits the claim", Some(auditor::STEP.name))
        }
        Task::Turn { step: Step::Work, .. } => (Activity::Working, "the worker works", None),
        Task::Turn { step: Step::Exam, .. } => (Activity::Working, "the examiner writes the exam", None),
        Task::Turn { step: Step::ExamReview, .. } => {
            (Activity::Auditing, "the examiner reviews a failed exam", Some(checks::STEP.name))
        }
        Task::Turn { step: Step::Direct | Step::LookIn | Step::Draft | Step::FollowUp, .. } => {
            (Activity::Working, "the supervisor directs", None)
        }
        Task::EndLoop { auditors: Ok(_), .. } => {
            (Activity::Auditing, "auditing the loop's kept changes", Some(auditor::STEP.name))
        }
        Task::FollowUp { .. } => (Activity::Auditing, "the reviewer looks for follow-up work", None),
        Task::Begin | Task::FindBase | Task::Adopt | Task::Settle(_) => {
            (Activity::Checking, "looking at the worktree", None)
        }
        Task::Baseline => (Activity::Checking, "running the checks at the base", None),
        Task::Inspect(_) => (Activity::Checking, "inspecting the claim", Some(clean::STEP.name)),
        Task::Check => (Activity::Checking, "running the checks", Some(checks::STEP.name)),
        Task::Recheck => (Activity::Checking, "rechecking the done goals", None),
        Task::Keep => (Activity::Checking, "keeping the iteration", None),
        Task::SignOff(_) | Task::EndLoop { .. } => {
            (Activity::Checking, "signing off", Some(sign_off::STEP.name))
        }
        Task::Close(_) | Task::Discard => (Activity::Checking, "rolling back", None),
    };
    (activity, detail.to_owned(), gate)
}
