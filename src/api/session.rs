//! A command's way to the coordinator: over the socket if one is running, and in this process if not.

use std::convert::Infallible;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{env, thread};

use tokio::sync::oneshot;
use tokio::task::LocalSet;
use tokio_util::sync::CancellationToken;

use crate::agent::AgentPool;
use crate::config::Settings;
use crate::control::{Client, IF_SUSPENDED, Incoming};
use crate::error::{Context, Error, Result};
use crate::event::{Activity, Live, Role, Stamped};
use crate::id::GoalId;
use crate::process::{self, Process};
use crate::project::{Ledger, Lock, Project, Run, Stores};
use crate::repo::Repo;
use crate::run::{self, Answer, Listener, Memory, Request, Scoped, Stay, drive};

/// A coordinator holds the lock for a moment before it listens, and while it ends its processes.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(15);
const HANDOVER_POLL: Duration = Duration::from_millis(10);

pub struct Session {
    pub project: Rc<Project>,
    listener: Listener,
}

/// What the worktree's coordinator is doing, if it has one.
pub fn live(project: &Project) -> Option<Live> {
    Client::connect(&project.worktree_key())?.live()
}

/// Like `live`, but a coordinator that listens and does not answer counts too.
pub fn presence(project: &Project) -> Option<Live> {
    let connect = || Client::connect(&project.worktree_key());
    if let Some(live) = connect().and_then(Client::live) {
        return Some(live);
    }
    let holder = Lock::holder(project);
    let detail = if connect().is_some() {
        format!("the run does not answer; {IF_SUSPENDED}")
    } else if holder.is_none() && Lock::is_held(project) {
        "a run in another container, or on another machine, holds this worktree".to_owned()
    } else {
        return None;
    };
    Some(Live {
        pid: holder.unwrap_or_default(),
        activity: Activity::Busy,
        works: true,
        detail,
        ..Live::default()
    })
}

/// The live goal, if a person has committed or rebased since its worker's last turn.
pub fn moved_goal(project: &Project) -> Result<Option<GoalId>> {
    let (Some(attempt), Some(ledger)) = (Memory::load(project).attempt, Ledger::load(project)?) else {
        return Ok(None);
    };
    let (Some(then), false) = (&attempt.trace.fingerprint, attempt.trace.turn_open) else { return Ok(None) };
    let has_moved = ledger.record.live.contains_key(&attempt.id)
        && ledger.record.pending.is_none()
        && project.repo.head()?.is_some_and(|head| head != then.head);
    Ok(has_moved.then_some(attempt.id))
}

/// Runs a future on this thread, from which every child process must be started.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    LocalSet::new().block_on(&runtime.cannot("start")?, future)
}

impl Session {
    /// `listener` hears the events of a coordinator that runs in this process.
    pub fn new(project: Project, listener: Listener) -> Self {
        Self { project: Rc::new(project), listener }
    }

    pub fn ask(&self, request: Request) -> Result<Answer> {
        self.ask_until(request, &CancellationToken::new())
    }

    /// `cancel` stops a coordinator that runs in this process, as `glla stop` would.
    pub fn ask_until(&self, request: Request, cancel: &CancellationToken) -> Result<Answer> {
        self.refuse_agents()?;
        let scoped = || Scoped { scope: self.project.scope(), request: request.clone() };
        self.with_patience(|| {
            let Some(_lock) = Lock::take(&self.project)? else {
                return Client::connect(&self.project.worktree_key())
                    .and_then(|client| client.request(&scoped()))
                    .transpose();
            };
            let (reply, mut answer) = oneshot::channel();
            let first = Some(Incoming { request: scoped(), reply });
            let ending = block_on(async {
    // The coordinator is polled first, so that it listens by the time that it is to stop.
    tokio::select! {
        biased;
        ending = drive(self.project.clone(), Stay::Requests, first, self.listener.clone()) => ending,
        never = self.stop_on(cancel) => match never {},
    }
});
            match answer.try_recv() {
                Ok(answer) => answer.map(Some),
                Err(_) => {
                    ending.and(Err(Error::refused("the command was stopped before it was carried out")))
                }
            }
        })
    }

    /// Sends a request that ends the run, and returns its words once another run could start.
    pub fn end_run(&self, request: Request) -> Result<String> {
        let running = live(&self.project).map(|live| live.pid);
        let answer = self.ask(request)?;
        // It answers a moment before it tells others that it has stopped working.
        while self.wait_for_turn()?.is_err_and(|live| Some(live.pid) == running) {
            thread::sleep(HANDOVER_POLL);
        }
        Ok(if let Answer::Done(words) = answer { words } else { String::new() })
    }

    /// Works the plan in this process. The inner error is the coordinator that already does.
    pub fn run(&self, stay: Stay) -> Result<Result<String, Live>> {
        self.refuse_agents()?;
        match self.wait_for_turn()? {
            Ok(_lock) => block_on(drive(self.project.clone(), stay, None, self.listener.clone())).map(Ok),
            Err(other) => Ok(Err(other)),
        }
    }

    /// The lock, or else the coordinator that works the plan. One that is only finishing a command is waited for.
    pub fn wait_for_turn(&self) -> Result<Result<Lock, Live>> {
        self.with_patience(|| {
            Ok(Lock::take(&self.project)?
                .map(Ok)
                .or_else(|| live(&self.project).filter(|live| live.works).map(Err)))
        })
    }

    /// Opens the project for a change that no coordinator may be at work during.
    pub(super) fn exclusive(&self) -> Result<(Stores, Lock)> {
        self.refuse_agents()?;
        let lock = self.wait_for_turn()?.map_err(|other| {
            let flag =
                Run::of(&self.project.repo).map(|run| format!(" --run {}", run.name)).unwrap_or_default();
            Error::refused(format!("a run (pid {}) is at work on {}", other.pid, other.plan))
                .hint(format!("wait for it, or end it with `glla stop{flag}`"))
        })?;
        let listener = self.listener.clone();
        let emit = move |goal: Option<&GoalId>, event| listener(&Stamped::now(goal.cloned(), event));
        Ok((Stores::open(self.project.clone(), Box::new(emit))?, lock))
    }

    /// A session on another project, whose events go to the same listener.
    pub fn beside(&self, project: Project) -> Self {
        Self::new(project, self.listener.clone())
    }

    /// Checks, at no cost, that the first choice of each role can start.
    pub fn probe(&self, settings: &Settings, roles: &[Role]) -> Result<()> {
        let memory = Memory::load(&self.project);
        let specs: Vec<_> = roles
            .iter()
            .filter_map(|role| Some((*role, memory.chain(settings, *role).into_iter().next()?)))
            .collect();
        block_on(async {
            let agents = AgentPool::new(run::workspace(&self.project));
            let results =
                futures_util::future::join_all(specs.iter().map(|(role, spec)| agents.probe(*role, spec)))
                    .await;
            agents.close().await;
            results.into_iter().try_for_each(|profile| profile.map(drop))
        })
    }

    /// An agent or a check of a run in this repository may look, but not give orders.
    pub fn refuse_agents(&self) -> Result<()> {
        // With our extension loaded, pi's main agent is no person either. pi marks only the model's shell.
        if ["GLLA_PI", "PI_SESSION_ID"].iter().all(|name| env::var_os(name).is_some()) {
            return Err(Error::refused("pi's agent may not do that from its shell")
                .hint("ask the person to type the slash command, or use a tool that proposes"));
        }
        // From a run's worktree, the person's checkout and the other runs are one `cd` or `--run` away.
        let is_here = |worktree: &Path| {
            Repo::discover(worktree).is_ok_and(|repo| repo.common_dir() == self.project.repo.common_dir())
        };
        let is_marked = env::var_os("GLLA_ROLE").is_some()
            && env::var_os("GLLA_WORKTREE").is_some_and(|path| is_here(path.as_ref()));
        // Unsetting the variables does not change whose child a process is.
        let coordinator = live(&self.project).and_then(|_| Process::find(Lock::holder(&self.project)?));
        let family = process::with_descendants(coordinator.as_slice());
        if is_marked || family.iter().any(|process| process.pid == std::process::id()) {
            return Err(Error::refused("an agent or a check of this run may not do that")
                .hint("only a person changes what is promised; say in your reply what you need"));
        }
        Ok(())
    }

    async fn stop_on(&self, cancel: &CancellationToken) -> Infallible {
        cancel.cancelled().await;
        let stop = Scoped { scope: self.project.scope(), request: Request::Stop };
        if let Some(client) = Client::connect(&self.project.worktree_key()) {
            thread::spawn(move || client.request::<Answer>(&stop));
        }
        std::future::pending().await
    }

    fn with_patience<T>(&self, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        let mut since = Instant::now();
        loop {
            let started = Instant::now();
            if let Some(result) = attempt()? {
                return Ok(result);
            }
            // Time spent waiting for an answer is not time spent locked out.
            since += started.elapsed().saturating_sub(Duration::from_secs(4));
            if since.elapsed() > HANDOVER_PATIENCE {
                return Err(match Lock::holder(&self.project) {
                    Some(pid) => {
                        Error::surroundings(format!("another coordinator (pid {pid}) holds this worktree"))
                            .hint("wait for it, or end it with `glla stop`")
                    }
                    None => Error::surroundings(
                        "another coordinator holds this worktree, from another container or machine",
                    )
                    .hint("wait for it, or run `glla stop` there"),
                });
            }
            thread::sleep(HANDOVER_POLL);
        }
    }
}
