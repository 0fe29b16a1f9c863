//! The run's agents, and the jobs that they and the checks leave running.

use std::time::Duration;

use crate::agent::{AgentPool, Workspace};
use crate::process::{self, Owner, Process};
use crate::project::{Project, Run};

/// A process that is on its way out is not a job.
const MOMENT_TO_EXIT: Duration = Duration::from_millis(700);

pub struct Processes {
    pub owner: Owner,
    pub agents: AgentPool,
}

/// Where this project's agents work.
pub fn workspace(project: &Project) -> Workspace {
    let mut env = vec![Owner::new(&project.worktree_key()).env(), crate::repo::agents_mark()];
    if let Some(run) = Run::of(&project.repo) {
        env.extend(crate::checks::worktree::agents_variables(&run.path, &run.origin));
    }
    Workspace {
        worktree: project.root().to_owned(),
        plan: project.plan_file(),
        state_dir: project.state_dir.clone(),
        env,
    }
}

impl Processes {
    /// Ends what an earlier run left, but for `awaited`.
    pub async fn take_over(project: &Project, awaited: &[Process]) -> Self {
        let owner = Owner::new(&project.worktree_key());
        owner.adopt_orphans();
        let spared = process::with_descendants(awaited);
        let mut strays = owner.strays();
        strays.retain(|stray| !stray.is_among(&spared));
        process::end(&strays).await;
        Self { owner, agents: AgentPool::new(workspace(project)) }
    }

    pub async fn end_jobs(&self) {
        // A job may start another while it is being ended.
        for _ in 0..3 {
            let jobs = self.jobs();
            if jobs.is_empty() {
                break;
            }
            process::end(&jobs).await;
        }
    }

    /// Each process gets its moment to exit, also one that an agent's housekeeping starts during another's.
    pub async fn lasting_jobs(&self) -> Vec<Process> {
        process::end(&process::compiler_servers(&self.jobs())).await;
        let mut jobs = self.jobs();
        for _ in 0..5 {
            if jobs.is_empty() {
                break;
            }
            tokio::time::timeout(MOMENT_TO_EXIT, process::ended(&jobs)).await.ok();
            let earlier = std::mem::replace(&mut jobs, self.jobs());
            if jobs.iter().any(|job| job.is_among(&earlier)) {
                break;
            }
        }
        jobs
    }

    /// The jobs that have these ids, an earlier run's among them.
    pub fn find(&self, pids: &[u32]) -> Vec<Process> {
        let (ours, agents) = (self.jobs().into_iter().chain(self.owner.strays()), self.agents.processes());
        let mut found: Vec<Process> =
            ours.filter(|job| pids.contains(&job.pid) && !job.is_among(&agents)).collect();
        found.sort_by_key(|job| job.pid);
        found.dedup_by_key(|job| job.pid);
        found
    }

    /// Ends the agents, and whatever they and the checks left running, but for `awaited`.
    pub async fn shut(&self, awaited: &[Process]) {
        self.agents.close().await;
        if !self.owner.is_alone() {
            process::end(&self.owner.jobs(&process::with_descendants(awaited))).await;
        }
    }

    /// Kills every process of ours at once.
    pub fn kill_all(&self) {
        process::kill(&self.owner.jobs(&[]));
    }

    fn jobs(&self) -> Vec<Process> {
        if self.owner.is_alone() { Vec::new() } else { self.owner.jobs(&self.agents.processes()) }
    }
}
