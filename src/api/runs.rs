//! Runs in worktrees of their own: aiming a command at one, starting one, dropping one, and how they stand.

use std::env;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Request, Session, Status, Survey, commands};
use crate::checks::{CheckResult, CheckSignal};
use crate::error::{Context, Error, Result};
use crate::event::Activity;
use crate::plan::{self, Edit};
pub use crate::project::runs::Name;
use crate::project::saved_work::{self, DROPPED};
use crate::project::{Ledger, Project, Run, State, check_plan, runs};
use crate::repo::Repo;
use crate::run::Memory;

#[derive(Debug, Clone, Serialize)]
pub struct RunStatus {
    pub name: String,
    pub branch: String,
    pub path: PathBuf,
    pub plan: String,
    pub pid: Option<u32>,
    pub activity: Activity,
    pub done: usize,
    pub total: usize,
    /// The goal that it is at, or why it cannot be read.
    pub detail: String,
    /// The command to type next.
    pub next: Option<String>,
}

/// The path that names a run's plan to [`open`].
pub fn plan_of(name: &str, plan: Option<&Path>) -> Result<PathBuf> {
    let repo = Repo::discover(&env::current_dir().cannot("read the current folder")?)?;
    let run = Run::pick(&repo, Some(name))?;
    run.open()?;
    Ok(run.path.join(plan.unwrap_or(Path::new(&run.plan))))
}

/// Like `Project::open`, but a plan that lies in a run's worktree is opened there.
pub fn open(plan: Option<&Path>) -> Result<Project> {
    let Some(path) = plan.filter(|path| path.is_absolute()) else { return Project::open(plan) };
    let repo = Repo::discover(&env::current_dir().cannot("read the current folder")?)?;
    match Run::all(&repo).into_iter().find(|run| path.starts_with(&run.path)) {
        Some(run) => Project::open_at(&run.path, plan),
        None => Project::open(plan),
    }
}

/// The same, and a plan that was handed to a run is opened in that run.
pub fn open_live(plan: Option<&Path>) -> Result<Project> {
    let project = open(plan)?;
    Run::holding(&project).map_or(Ok(project), |run| run.open())
}

/// The plan that a run of its own starts with: the checkout's front matter, and none of its words.
pub fn blank_plan(checkout: &Project) -> Result<Survey> {
    let text = match Ledger::load(checkout)? {
        Some(ledger) => ledger.text.to_string(),
        None => checkout.read_plan().unwrap_or_default(),
    };
    let text = [&text[..plan::body_start(&text)], plan::BLANK].concat();
    check_plan(&text, &checkout.plan_path)?;
    let mut survey = Survey::of_text("the run's plan", text);
    survey.plan.terms = checkout.term_files()?.complete(&survey.plan.terms);
    Ok(survey)
}

/// Makes a run whose plan is the blank one with these edits, and confirms that. Nothing is left of a refused one.
pub fn start(checkout: &Session, name: Option<&str>, edits: Vec<Edit>) -> Result<Session> {
    checkout.refuse_agents()?;
    let blank = blank_plan(&checkout.project)?;
    let plan = check_plan(&plan::apply(&blank.text, &edits), &blank.name)?;
    let first = plan.goals.first().ok_or_else(|| Error::usage("there is no goal to start a run for"))?;
    let run = runs::start(&checkout.project, name.map_or(Name::After(&first.id), Name::Given), &blank.text)?;
    let session = checkout.beside(run.open()?);
    if let Err(error) = session.ask(Request::Amend { edits }) {
        runs::remove(&checkout.project.repo, &run)?;
        return Err(error);
    }
    carry_choices(&checkout.project, &session.project, Vec::new())?;
    Ok(session)
}

/// Makes a run that works on the confirmed plan.
pub fn hand_over(checkout: &Session, name: Option<&str>) -> Result<Session> {
    let (stores, _lock) = checkout.exclusive()?;
    let board = stores.plan.board()?;
    if let Some(broken) = board.broken_promise(None) {
        return Err(Error::refused(broken).hint("restore it, or confirm the change with `glla goals ready`"));
    }
    let Some(first) = board.open().next() else {
        return Err(Error::refused("no confirmed goal is open").hint("see `glla status`"));
    };
    let plan = stores.plan.plan();
    let words = plan.title.as_deref().unwrap_or(&first.goal.id);
    let session =
        checkout.beside(runs::hand_over(&stores, name.map_or(Name::After(words), Name::Given))?.open()?);
    carry_choices(&checkout.project, &session.project, Memory::load(&checkout.project).guidance)?;
    Ok(session)
}

/// Refuses a name that no new run can have.
pub fn check_name(checkout: &Project, name: &str) -> Result<()> {
    runs::free_name(&checkout.repo, Name::Given(name)).map(drop)
}

/// Links `share` and runs `setup`, if this is a run's worktree that has not had them. Returns a command that failed.
pub fn set_up(session: &Session, on_check: &dyn Fn(CheckSignal)) -> Result<Option<CheckResult>> {
    let project = &session.project;
    let Some(run) = Run::of(&project.repo).filter(|run| !run.is_set_up) else { return Ok(None) };
    if super::live(project).is_some_and(|live| live.works) {
        return Ok(None);
    }
    let (stores, _lock) = session.exclusive()?;
    let ledger = stores.ledger.get()?;
    if !ledger.record.live.is_empty() {
        return Ok(None);
    }
    project.repo.link_shared(&Repo::discover(&run.origin)?, &ledger.plan.terms.share)?;
    let failed = commands::set_up_worktree(project, &run.origin, &ledger.plan, on_check)?;
    stores.worktree.excuse_litter_of_checks()?;
    Run { is_set_up: failed.is_none(), ..run }.save(&project.repo)?;
    Ok(failed)
}

/// Ends a run and removes it. Returns the ref that keeps its commits and its uncommitted files, if it had a branch.
pub fn drop_run(checkout: &Session, name: &str) -> Result<Option<String>> {
    checkout.refuse_agents()?;
    let repo = &checkout.project.repo;
    let _turn = Run::lock(repo)?;
    let run = Run::pick(repo, Some(name))?;
    let (tip, prefix) =
        (repo.reference(&format!("refs/heads/{}", run.branch))?, format!("{DROPPED}{}/", run.name));
    let keep_tip = || tip.as_ref().map(|tip| repo.add_numbered_reference(&prefix, tip)).transpose();
    let project = match run.open() {
        Ok(project) => project,
        Err(error) if !run.is_over && run.path.exists() => {
            return Err(Error::refused(format!(
                "cannot save the files of run `{}`: {}",
                run.name, error.message
            ))
            .hint(format!(
                "if you have moved the repository, run `git worktree repair` in it; or else move {} away",
                run.path.display()
            )));
        }
        Err(_) => {
            let kept = keep_tip()?;
            return runs::remove(repo, &run).map(|()| kept);
        }
    };
    let session = checkout.beside(project);
    // With no coordinator, this still ends whatever a killed one left running.
    session.end_run(Request::Stop)?;
    let (stores, _lock) = session.exclusive()?;
    let dirty = stores.worktree.snapshot()?.dirty;
    if let Some(nested) = dirty.iter().find(|file| file.path.ends_with('/')) {
        return Err(Error::refused(format!(
            "{} is a repository of its own, which no ref can keep",
            nested.path
        ))
        .hint(format!("move it out of {} or remove it", run.path.display())));
    }
    // A worker that left the branch has commits in both places.
    if stores.project.repo.branch()?.as_ref() != Some(&run.branch) {
        keep_tip()?;
    }
    let saved = saved_work::save(&stores, DROPPED, &run.name, &run.start)?;
    repo.fetch_submodules(&stores.project.repo, &prefix)?;
    runs::remove(repo, &run).map(|()| Some(saved.reference))
}

/// The models and the pace that a person has set go for the new run too.
fn carry_choices(from: &Project, to: &Project, guidance: Vec<String>) -> Result<()> {
    let Memory { models, look_in_minutes, .. } = Memory::load(from);
    Memory { models, look_in_minutes, guidance, ..Memory::load(to) }.save(to)
}

impl RunStatus {
    pub(super) fn of(run: &Run) -> Self {
        let mut row = Self {
            name: run.name.clone(),
            branch: run.branch.clone(),
            path: run.path.clone(),
            plan: run.plan.clone(),
            pid: None,
            activity: Activity::Idle,
            done: 0,
            total: 0,
            detail: String::new(),
            next: None,
        };
        match run.open().and_then(|project| Ok(Status::without_runs(&project, &Survey::of(&project)?))) {
            Ok(status) => row.take(run, &status),
            Err(error) => row.detail = error.to_string(),
        }
        row
    }

    fn take(&mut self, run: &Run, status: &Status) {
        let count =
            |states: &[State]| status.goals.iter().filter(|goal| states.contains(&goal.state)).count();
        self.done = count(&[State::Done]);
        self.total = status.goals.len() - count(&[State::Cancelled, State::Draft, State::Accepted]);
        self.pid = status.run.as_ref().map(|live| live.pid);
        self.activity = match &status.run {
            Some(live) => live.activity,
            None if status.paused => Activity::Paused,
            None if count(&[State::Blocked]) > 0 => Activity::Blocked,
            None => Activity::Idle,
        };
        let current = status.goals.iter().find(|goal| goal.base.is_some()).or(status.goals.first());
        self.detail = current.map(|goal| goal.title.clone()).unwrap_or_default();
        self.next = status.next_for(run);
    }
}
