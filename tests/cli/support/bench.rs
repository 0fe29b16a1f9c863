//! A pool with no coordinator, in a process that has an emptied environment and a home of its own.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;
use std::{env, fs, thread};

use glla::agent::{
    self, AgentPool, Background, Brief, Failure, Guard, Prompts, Reply, Signal, Turn, Workspace,
};
use glla::config::{AgentSpec, Backend};
use glla::event::{Role, Step, Usage};
use glla::process::{self, Owner, Process};
use tokio_util::sync::CancellationToken;

const ROOT: &str = "GLLA_TEST_BENCH";
/// Ends a test whose agent hangs.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(90));

pub struct Bench {
    pub home: PathBuf,
    /// Stands in for the review checkout.
    pub checkout: PathBuf,
    pub workspace: Workspace,
    pub pool: AgentPool,
    /// Those of the last turn.
    pub signals: RefCell<Vec<Signal>>,
    owner: Owner,
}

/// Agents inherit the environment of the pool's process, so the calling test runs again in a process of its own.
pub fn sealed(test: impl AsyncFnOnce(&mut Bench)) {
    let Some(root) = env::var_os(ROOT) else { return run_again() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let mut bench = Bench::new(Path::new(&root));
        test(&mut bench).await;
        bench.pool.close().await;
    });
}

/// A `command` agent that is this shell script.
pub fn shell(script: &str) -> AgentSpec {
    command(&["sh", "-c", script])
}

pub fn command(words: &[&str]) -> AgentSpec {
    let command = words.iter().map(ToString::to_string).collect();
    AgentSpec { backend: Backend::Command, command, ..AgentSpec::default() }
}

pub fn write(path: impl AsRef<Path>, content: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
pub fn assert_has(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

impl Bench {
    /// A turn whose prompt has the goal's id in its contract.
    pub fn turn(&self, step: Step, spec: &AgentSpec, goal: &str) -> Turn {
        let brief = Brief {
            background: Background { purpose: "THE-PLAN".into(), ..Background::default() },
            id: goal.into(),
            contract: format!("goal: {goal}"),
            history: vec!["EARLIER-ROUND".into()],
            ..Brief::default()
        };
        Turn {
            step,
            spec: spec.clone(),
            goal: goal.into(),
            cwd: if step.role().is_retained() { &self.workspace.worktree } else { &self.checkout }.clone(),
            exam_dir: None,
            brief,
            prompts: Rc::new(Prompts::load(&[]).unwrap()),
            env: Vec::new(),
            unset: Vec::new(),
            guard: Guard::default(),
            silence: PATIENCE,
            tool: PATIENCE,
            forbidden_models: Vec::new(),
            retain: None,
        }
    }

    pub async fn run(&self, turn: Turn) -> Result<Reply, Failure> {
        self.run_until(turn, |_| false).await
    }

    /// Asks the agent to stop at the first such signal.
    pub async fn run_until(&self, turn: Turn, stops: impl Fn(&Signal) -> bool) -> Result<Reply, Failure> {
        let (stop, mut signals) = (CancellationToken::new(), Vec::new());
        let mut on_signal = |signal| {
            if stops(&signal) {
                stop.cancel();
            }
            signals.push(signal);
        };
        let outcome = self.pool.turn(turn, &stop, &mut on_signal).await;
        self.signals.replace(signals);
        outcome
    }

    pub async fn work(&self, spec: &AgentSpec, goal: &str) -> Result<Reply, Failure> {
        self.run(self.turn(Step::Work, spec, goal)).await
    }

    /// As a new coordinator would find things.
    pub async fn restart(&mut self) {
        self.pool.close().await;
        self.pool = AgentPool::new(self.workspace.clone());
    }

    /// In the last turn.
    pub fn spent(&self) -> Usage {
        let mut total = Usage::default();
        for signal in self.signals.borrow().iter() {
            if let Signal::Spent(usage) = signal {
                total += *usage;
            }
        }
        total
    }

    pub fn transcript(&self, role: Role) -> String {
        fs::read_to_string(agent::transcript(&self.workspace.state_dir, role)).unwrap()
    }

    /// Every process that an agent of this bench started and that still runs.
    pub fn running(&self) -> Vec<Process> {
        self.owner.strays()
    }

    /// The process whose id an agent wrote to this file of the worktree.
    pub fn process_in(&self, file: &str) -> Option<Process> {
        let pid = fs::read_to_string(self.workspace.worktree.join(file)).unwrap();
        Process::find(pid.trim().parse().unwrap()).filter(Process::is_alive)
    }

    fn new(root: &Path) -> Self {
        let owner = Owner::new(root.to_str().unwrap());
        let worktree = root.join("work tree");
        let checkout = root.join("checkout");
        let workspace = Workspace {
            plan: worktree.join("plan.md"),
            worktree,
            state_dir: root.join("state"),
            env: vec![owner.env()],
        };
        for folder in [&workspace.worktree, &checkout] {
            assert!(Command::new("git").args(["init", "-q"]).arg(folder).status().unwrap().success());
        }
        Self {
            home: root.join("home"),
            checkout,
            pool: AgentPool::new(workspace.clone()),
            workspace,
            signals: RefCell::default(),
            owner,
        }
    }
}

fn run_again() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for name in ["home", "tmp"] {
        fs::create_dir(root.join(name)).unwrap();
    }
    let output = Command::new(env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"])
        .env_clear()
        .env(ROOT, &root)
        .env("HOME", root.join("home"))
        .env("TMPDIR", root.join("tmp"))
        .env("PATH", format!("{}/home/bin:/usr/bin:/bin", root.display()))
        // As if glla had been started by another agent, from a git hook.
        .envs([("CLAUDECODE", "1"), ("PI_SESSION_ID", "outer"), ("GIT_PREFIX", "outer/")])
        .output()
        .unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(process::end(&Owner::new(root.to_str().unwrap()).strays()));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains(" 1 passed;"), "{stdout}{stderr}");
}
