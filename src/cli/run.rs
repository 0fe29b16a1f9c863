//! `glla run`, and how every command that starts work starts it.

use super::context::soundness;
use super::{Context, background, output, prompt, worktree};
use crate::agent;
use crate::api::{self, Stay};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::event::{Live, Role};
use crate::project::{Ledger, State};
use crate::text;
use crate::view::style::{NOTABLE, paint};

const WORKING_ROLES: [Role; 4] = [Role::Worker, Role::Supervisor, Role::Auditor, Role::Examiner];

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  glla run
  glla run --detach
  glla run --watch")]
pub struct Args {
    /// Stay until `glla stop`, and take up goals as they are confirmed
    #[arg(long)]
    watch: bool,
    /// Run in the background; wait while a person is needed, and end when all goals are closed
    #[arg(long)]
    detach: bool,
    /// Be the background run that `--detach` starts
    #[arg(long, hide = true)]
    detached: bool,
}

/// The flags of every command that starts work.
#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct Start {
    /// Work in the background
    #[arg(long, conflicts_with = "no_start")]
    pub detach: bool,
    /// Only confirm; start nothing
    #[arg(long)]
    pub no_start: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let stay = match (args.watch, args.detach || args.detached) {
        (true, _) => Stay::Watch,
        (false, true) => Stay::Detached,
        (false, false) => Stay::Work,
    };
    let session = context.session()?;
    if !args.detached {
        session.refuse_agents()?;
        if let Some(other) = api::live(&session.project).filter(|live| live.works) {
            return Err(already_running(&other));
        }
        prepare_run(context, args.watch)?;
        worktree::hand_over(context, false)?;
        worktree::set_up(context)?;
    }
    work(context, stay, args.detach)?.map_err(|other| already_running(&other))
}

impl Start {
    /// Before anything is changed: can the agents start, if this command is going to need them?
    pub fn probe(self, context: &Context) -> Result<()> {
        let project = context.project()?;
        project.repo.require_identity()?;
        worktree::check_name(context)?;
        let settings = project.settings()?;
        if self.no_start || api::live(project).is_some() { Ok(()) } else { probe(context, &settings) }
    }

    /// Works the confirmed goals, or leaves them to the coordinator that is already running. `done` says what the command did.
    pub fn go(self, context: &Context, done: &str) -> Result<()> {
        worktree::hand_over(context, self.no_start)?;
        if self.no_start {
            context.say(done);
            return Ok(());
        }
        output::note(&text::printable(done));
        worktree::set_up(context)?;
        let stay = if self.detach { Stay::Detached } else { Stay::Work };
        if let Err(other) = work(context, stay, self.detach)? {
            context.say(&format!("the running coordinator (pid {}) takes it from here", other.pid));
        }
        Ok(())
    }
}

/// The refusals that cost nothing, before a coordinator starts.
fn prepare_run(context: &Context, watches: bool) -> Result<()> {
    let (project, survey) = (context.project()?, context.survey()?);
    if survey.has_errors() {
        context.require_sound(&survey)?;
    } else if !watches {
        soundness(&survey)?;
    }
    project.branch()?;
    project.repo.require_identity()?;
    let on_disk = project.settings()?;
    let drafts: Vec<&str> = survey
        .board
        .entries
        .iter()
        .filter(|entry| entry.state == State::Draft)
        .map(|entry| entry.goal.id.as_str())
        .collect();
    if !drafts.is_empty() && survey.ledger.is_some() && !on_disk.auto_confirm {
        output::note(&text::printable(&format!(
            "not confirmed, so skipped: {} (`glla goals ready` confirms them)",
            text::some_of(&drafts)
        )));
    }
    match &survey.ledger {
        Some(ledger) if survey.board.open().any(|entry| entry.state != State::Blocked) => {
            probe(context, &project.settings_under(&ledger.terms)?)
        }
        _ => Ok(()),
    }
}

fn probe(context: &Context, settings: &Settings) -> Result<()> {
    context.session()?.probe(settings, &WORKING_ROLES)?;
    let is_silent =
        |role: &Role| settings.chain(role.name()).first().is_some_and(|spec| !agent::reports_usage(spec));
    let silent: Vec<&str> = WORKING_ROLES.into_iter().filter(is_silent).map(Role::name).collect();
    if !silent.is_empty() && settings.limits.counts_usage() {
        let warning = format!(
            "the token and cost budgets cannot be enforced for agents that report usage late or not at all: {}; \
             `limits.time` holds for every agent",
            silent.join(", ")
        );
        output::note(&paint(NOTABLE, warning));
    }
    Ok(())
}

/// The inner error is a coordinator that is already at work.
fn work(context: &Context, stay: Stay, detach: bool) -> Result<Result<(), Live>> {
    offer_to_commit(context)?;
    // Inside pi the run must outlive pi.
    let detach = detach || crate::pi::line::is_open();
    let ending = if detach { background::start(context, stay)? } else { context.session()?.run(stay)? };
    Ok(ending.map(|message| context.say(&message)))
}

/// A goal starts only on a clean worktree, so a person at a terminal is offered the short way there.
fn offer_to_commit(context: &Context) -> Result<()> {
    let project = context.project()?;
    let is_about_to_start =
        |ledger: Ledger| ledger.record.live.is_empty() && !ledger.record.queued.is_empty();
    if !context.asks()
        || api::live(project).is_some()
        || !Ledger::load(project)?.is_some_and(is_about_to_start)
    {
        return Ok(());
    }
    let snapshot = project.repo.snapshot()?;
    let files: Vec<String> =
        snapshot.dirty.iter().filter(|file| project.is_work(file)).map(|file| file.path.clone()).collect();
    let question = format!("A goal starts only on a clean worktree. Commit {}?", text::some_of(&files));
    if !files.is_empty() && snapshot.operation.is_none() && prompt::confirm(&question, false)? {
        project.repo.commit_paths(&files, "Commit work in progress")?;
    }
    Ok(())
}

fn already_running(other: &Live) -> Error {
    Error::surroundings(format!(
        "another coordinator (pid {}) is already working on {} here",
        other.pid, other.plan
    ))
    .hint("follow it with `glla watch`, or end it with `glla stop`")
}
