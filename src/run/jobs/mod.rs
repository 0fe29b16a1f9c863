//! Carries out the machine's jobs and changes of the plan: all the I/O that a decision leads to.

mod audit;
mod background;
mod brief;
mod checks;
mod conversation;
mod diff;
mod endings;
mod exam;
mod follow_up;
mod loop_audit;
mod processes;
mod repeats;
mod tally;
mod turns;

use std::cell::RefCell;
use std::rc::Rc;

pub use brief::working_part;
pub use follow_up::from_review;
pub use processes::workspace;
use tokio_util::sync::CancellationToken;

use self::checks::ReviewCheckout;
use self::processes::Processes;
use super::job::{Done, Job, Lane, PlanChange, Task};
use super::machine::Input;
use super::memory::{Attempt, Memory};
use super::reporter::Reporter;
use super::request::Answer;
use crate::error::Result;
use crate::event::Event;
use crate::id::GoalId;
use crate::process;
use crate::project::{Project, Stores, amend, base, confirm, rollback};

/// What jobs work with.
pub struct Context {
    pub stores: Stores,
    pub processes: Processes,
    reporter: Rc<Reporter>,
    checkout: RefCell<ReviewCheckout>,
}

/// A running job's ties to the driver.
pub struct Control<'a> {
    pub stop: &'a CancellationToken,
    pub lane: Lane,
    pub tell: &'a dyn Fn(Input),
}

impl Context {
    /// Clears up after a run that was killed: its processes but for awaited jobs, its files and its last commit.
    pub async fn open(project: Rc<Project>, reporter: Rc<Reporter>, memory: &Memory) -> Result<Self> {
        let processes = Processes::take_over(&project, &memory.awaited()).await;
        // The worker died with that run, perhaps in the middle of a commit.
        if memory.working && memory.turn_is_open() {
            for lock in project.repo.remove_abandoned_locks() {
                let message = format!("removed {}, which a git that was killed had left", lock.display());
                reporter.emit(None, Event::Notice { message });
            }
        }
        crate::file::remove_abandoned_scratch_folders();
        let events = reporter.clone();
        let emit = move |goal: Option<&GoalId>, event: Event| events.emit(goal, event);
        let stores = Stores::open(project, Box::new(emit))?;
        reporter.use_secrets(&stores.secrets);
        Ok(Self { stores, processes, reporter, checkout: RefCell::default() })
    }
}

pub async fn perform(context: &Context, job: Job, control: &Control<'_>) -> Result<Done> {
    let (Job { task, attempt }, stores) = (&job, &context.stores);
    let found = |found: base::Found| Ok(found?.map_or_else(Done::Obstructed, Done::Based));
    match task {
        Task::Begin => begin(stores, attempt),
        Task::FindBase => found(base::find(stores, &attempt.id)),
        Task::Adopt => {
            found(base::adopt(stores, &attempt.id, &attempt.base, attempt.trace.fingerprint.as_ref()))
        }
        Task::Baseline => checks::baseline(context, attempt, control.stop).await,
        Task::Turn { step, spec, patience } => {
            turns::take(context, attempt, *step, spec, *patience, control).await
        }
        Task::Settle(leftovers) => turns::settle(context, attempt, leftovers).await,
        Task::Await(processes) => {
            let ended = control.stop.run_until_cancelled(process::ended(processes)).await;
            Ok(ended.map_or(Done::Nothing, |()| Done::Waited))
        }
        Task::Inspect(policy) => endings::inspect(stores, attempt, *policy),
        Task::Check => checks::check(context, attempt, control.stop).await,
        Task::SignOff(policy) => {
            context.processes.end_jobs().await;
            endings::sign_off(stores, attempt, *policy)
        }
        Task::Close(close) => {
            Ok(Done::Closed(rollback::close(stores, close, Some(&endings::work(attempt)))?.into()))
        }
        Task::Keep => base::keep_iteration(stores, &attempt.id, attempt.claimed()).map(Done::Based),
        Task::Discard => endings::discard_iteration(stores, attempt, false),
        Task::EndLoop { reason, consent, auditors } => {
            endings::end_loop(context, attempt, reason, *consent, auditors, control).await
        }
        Task::Recheck => checks::recheck(context, control.stop).await,
        Task::FollowUp { ids, chain, queue, room } => {
            follow_up::review(context, ids, chain, *queue, *room, control).await
        }
    }
}

pub fn change_plan(context: &Context, change: PlanChange) -> Result<Answer> {
    let stores = &context.stores;
    let message = match change {
        PlanChange::Propose { distrusted } => {
            return confirm::propose(stores, &distrusted).map(Answer::Proposal);
        }
        PlanChange::Close(close) => return rollback::close(stores, &close, None).map(Answer::from),
        PlanChange::Confirm { digest, distrusted, worker_is_busy } => {
            confirm::confirm(stores, &digest, &distrusted, worker_is_busy)
        }
        PlanChange::Amend(edits) => amend::amend(stores, &edits),
        PlanChange::Admit(ids) => amend::admit(stores, &ids, &[]),
        PlanChange::Reopen(id) => amend::reopen(stores, &id),
        PlanChange::Fork(session) => {
            context.processes.agents.fork_supervisor(&session).map(|()| String::new())
        }
        PlanChange::Clear => amend::clear(stores),
    };
    message.map(Answer::Done)
}

fn begin(stores: &Stores, attempt: &Attempt) -> Result<Done> {
    let Ok(board) = stores.plan.board() else { return Ok(Done::Nothing) };
    let Ok(entry) = board.open_entry(&attempt.id) else { return Ok(Done::Nothing) };
    stores.secrets.expire();
    // On the branch that a loop leaves, the run is neither interrupted nor a reason to doubt the tick that a merge brings.
    let leave = || {
        Memory { working: false, ticks_before: None, attempt: None, ..Memory::load(&stores.project) }
            .save(&stores.project)
    };
    Ok(base::begin(stores, &entry.goal, leave)?.map_or_else(Done::Obstructed, Done::Based))
}
