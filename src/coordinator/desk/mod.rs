//! The desk carries out the machine's jobs and chores: all the I/O that a decision leads to.

mod amending;
mod audit;
mod briefing;
mod checking;
mod closing;
mod confirming;
mod follow_up;
mod iterating;
mod landing;
mod loopholes;
mod papers;
mod proposal;
mod rescue;
mod starting;
mod ticks;
mod turns;
mod undoing;
mod worktree;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use briefing::working_part;
pub use follow_up::from_review;
pub use papers::check_plan;
pub use proposal::Proposal;
use tokio_util::sync::CancellationToken;

use self::checking::BenchState;
use self::papers::Papers;
use super::job::{Chore, Done, Job, Task};
use super::machine::Input;
use super::reporter::Reporter;
use super::request::Answer;
use crate::agent::{AgentPool, Workspace};
use crate::error::Result;
use crate::process::{self, Owner, Process};
use crate::repo::Snapshot;
use crate::store::{Project, plan_file, private};

pub struct Desk {
    pub project: Rc<Project>,
    reporter: Rc<Reporter>,
    owner: Owner,
    crew: AgentPool,
    papers: RefCell<Papers>,
    bench: RefCell<BenchState>,
    /// The worktree as the last job left it, for a job that starts the moment that one ends.
    handed_on: Cell<Option<Snapshot>>,
}

/// A running job's ties to the driver.
pub struct Leash<'a> {
    pub stop: &'a CancellationToken,
    pub lane: super::job::Lane,
    pub tell: &'a dyn Fn(Input),
}

impl Desk {
    /// Clears up after a run that was killed: its processes but for `awaited`, and its last commit.
    pub async fn open(project: Rc<Project>, reporter: Rc<Reporter>, awaited: &[Process]) -> Result<Self> {
        private::prepare(&project.state_dir)?;
        let owner = Owner::new(&project.worktree_key());
        owner.adopt_orphans();
        let spared = process::with_descendants(awaited);
        let mut strays = owner.strays();
        strays.retain(|stray| !stray.is_among(&spared));
        process::end(&strays).await;
        plan_file::tidy(&project.plan_file(), &project.state_dir)?;
        let crew = AgentPool::new(site(&project));
        let papers = RefCell::new(Papers::load(&project)?);
        let desk = Self {
            project,
            reporter,
            owner,
            crew,
            papers,
            bench: RefCell::default(),
            handed_on: Cell::default(),
        };
        desk.recover_landing()?;
        Ok(desk)
    }

    pub async fn perform(&self, job: Job, leash: &Leash<'_>) -> Result<Done> {
        let (Job { task, attempt }, handed_on) = (job, self.handed_on.take());
        if task != Task::Begin {
            self.save_record()?;
        }
        let snapshot = || handed_on.map_or_else(|| self.snapshot(), Ok);
        match task {
            Task::Begin => self.begin(&attempt.id, snapshot()?),
            Task::FindBase => self.find_base(&attempt.id),
            Task::Adopt => self.adopt(&attempt),
            Task::Baseline => self.baseline(&attempt, leash.stop).await,
            Task::Turn { step, spec, patience } => self.turn(&attempt, step, *spec, patience, leash).await,
            Task::Settle(leftovers) => self.settle(&attempt, leftovers).await,
            Task::Await(processes) => {
                let ended = leash.stop.run_until_cancelled(process::ended(&processes)).await;
                Ok(ended.map_or(Done::Nothing, |()| Done::Waited))
            }
            Task::Inspect => self.inspect(&attempt, snapshot()?),
            Task::Check => self.check(&attempt, leash.stop).await,
            Task::SignOff => self.sign_off(&attempt).await,
            Task::Close(close) => self.close(&close, Some(&attempt)).map(Done::Closed),
            Task::Measure => self.measure(&attempt, leash.stop).await,
            Task::Keep => self.keep_iteration(&attempt),
            Task::Discard => self.discard_iteration(&attempt, false),
            Task::EndLoop { reason, consent } => self.end_loop(&attempt, &reason, consent),
            Task::FollowUp { ids, chain, queue, room } => {
                self.follow_up(&ids, chain, queue, room, leash).await
            }
        }
    }

    /// No job follows the last one at once, so the next must look at the worktree for itself.
    pub fn rest(&self) -> Result<()> {
        self.handed_on.take();
        self.save_record()
    }

    pub fn do_chore(&self, chore: Chore) -> Result<Answer> {
        self.handed_on.take();
        match chore {
            Chore::Propose { distrusted } => Ok(Answer::Proposal(self.draft(&distrusted)?.proposal)),
            Chore::Confirm { digest, distrusted, worker_is_busy } => {
                self.confirm(&digest, &distrusted, worker_is_busy)
            }
            Chore::Amend(edits) => self.amend(&edits),
            Chore::Admit(ids) => self.admit(&ids, &[]),
            Chore::Reopen(id) => self.reopen(&id),
            Chore::Close(close) => self.close(&close, None),
            Chore::Fork(session) => self.crew.fork_supervisor(&session).map(|()| Answer::Done(String::new())),
            Chore::Clear => self.clear(),
        }
    }

    /// Ends the agents, and whatever they and the checks left running, but for `awaited`.
    pub async fn shut(&self, awaited: &[Process]) {
        self.crew.close().await;
        // If it cannot be saved, the next start follows the last commit again.
        self.save_record().ok();
        if !self.owner.is_alone() {
            process::end(&self.owner.jobs(&process::with_descendants(awaited))).await;
        }
    }

    /// Kills every process of ours at once.
    pub fn kill_all(&self) {
        process::kill(&self.owner.jobs(&[]));
    }
}

/// Where this project's agents work.
pub fn site(project: &Project) -> Workspace {
    Workspace {
        worktree: project.root().to_owned(),
        plan: project.plan_file(),
        state_dir: project.state_dir.clone(),
        env: vec![Owner::new(&project.worktree_key()).env()],
    }
}
