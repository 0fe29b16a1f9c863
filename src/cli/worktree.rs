//! `--worktree`, `--in-place` and `--run`: where a command's work happens.

use super::{Command, Context, Global, output};
use crate::api::{self, Session, runs};
use crate::error::{Error, Result};
use crate::plan::Edit;
use crate::project::{Project, Run};
use crate::text;
use crate::view::style::{NOTABLE, paint};

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    Here,
    /// As the `worktree` setting says.
    Usual,
    /// With its name, if one was given.
    Worktree(Option<String>),
}

impl Place {
    pub(super) fn of(global: &Global) -> Self {
        match &global.worktree {
            Some(name) => Self::Worktree(name.clone()),
            None if global.in_place => Self::Here,
            None => Self::Usual,
        }
    }

    /// The flag that asks for it.
    pub fn flag(&self) -> Option<String> {
        match self {
            Self::Here => Some("--in-place".to_owned()),
            Self::Usual => None,
            Self::Worktree(None) => Some("--worktree".to_owned()),
            Self::Worktree(Some(name)) => Some(format!("--worktree={name}")),
        }
    }

    fn name(&self) -> Option<&str> {
        match self {
            Self::Worktree(name) => name.as_deref(),
            Self::Here | Self::Usual => None,
        }
    }
}

/// Refuses flags that do not fit, and turns `--run` into the path of that run's plan.
pub(super) fn settle_flags(global: &mut Global, command: &Command) -> Result<()> {
    let may_start = matches!(
        command,
        Command::Goals(_)
            | Command::Goal(_)
            | Command::List(_)
            | Command::Loop(_)
            | Command::Review(_)
            | Command::Run(_)
            | Command::Resume(_)
            | Command::DraftStep(_)
            | Command::Pi(_)
    );
    if global.worktree.is_some() && (!may_start || global.run.is_some()) {
        return Err(Error::usage("`--worktree` is for a command that starts a new run")
            .hint("to aim a command at a run, use `--run NAME` alone"));
    }
    if let Some(name) = &global.run {
        global.plan = Some(runs::plan_of(name, global.plan.as_deref())?);
    }
    Ok(())
}

/// `--in-place` cannot be had for a plan whose live copy is a run's.
pub(super) fn check_in_place(context: &Context) -> Result<()> {
    if *context.place.borrow() == Place::Here
        && let Ok(checkout) = context.checkout()
        && let Some(run) = Run::holding(&checkout.project)
    {
        return Err(Error::refused(format!("{} is live in run `{}`", run.plan, run.name))
            .hint("land or drop that run first, or name another plan with `--plan PATH`"));
    }
    Ok(())
}

/// The commands that a hint names must be aimed at the run too.
pub(super) fn with_flag(context: &Context, error: Error) -> Error {
    let is_aimed =
        |hint: &str| ["--run", "`glla land", "`glla drop"].iter().any(|words| hint.contains(words));
    let Some(hint) = error.hint.as_ref().filter(|hint| hint.contains("`glla ") && !is_aimed(hint)) else {
        return error;
    };
    match context.project().ok().and_then(|project| Run::of(&project.repo)) {
        Some(run) => {
            let hint = format!("{hint} (with `--run {}`)", run.name);
            error.hint(hint)
        }
        None => error,
    }
}

/// Whether new work is to get a worktree. Inside a run, or aimed at one, it stays there.
pub fn is_wanted(context: &Context) -> Result<bool> {
    let place = context.place.borrow().clone();
    let is_usual =
        || context.project().is_ok_and(|project| project.settings().is_ok_and(|settings| settings.worktree));
    if place == Place::Here || (place == Place::Usual && !is_usual()) {
        return Ok(false);
    }
    match Run::of(&context.checkout()?.project.repo) {
        None => Ok(true),
        Some(_) if place == Place::Usual => Ok(false),
        Some(run) => Err(Error::usage(format!("this is already the worktree of run `{}`", run.name))
            .hint(format!("leave `--worktree` out, or go to {}", run.origin.display()))),
    }
}

/// Refuses a name that no new run can have, before anything is confirmed or paid for.
pub fn check_name(context: &Context) -> Result<()> {
    let place = context.place.borrow().clone();
    let Some(name) = place.name() else { return Ok(()) };
    let project = context.project()?;
    if Run::of(&project.repo).is_some_and(|run| run.name == name) {
        Ok(())
    } else {
        runs::check_name(project, name)
    }
}

/// Gives the goals that these edits add a run and a plan of their own, and confirms them there.
pub fn start_own(context: &Context, edits: Vec<Edit>) -> Result<()> {
    let (checkout, place) = (context.checkout()?, context.place.borrow().clone());
    enter(context, &checkout, runs::start(&checkout, place.name(), edits)?)
}

/// Gives the confirmed plan a run, if that is wanted. The setting yields to work that has started in place.
pub fn hand_over(context: &Context, no_start: bool) -> Result<()> {
    if !is_wanted(context)? {
        return Ok(());
    }
    let (session, place) = (context.session()?, context.place.borrow().clone());
    if let Some(run) = Run::of(&session.project.repo) {
        if place.name().is_some_and(|name| name != run.name) {
            return Err(Error::refused(format!("{} is already live in run `{}`", run.plan, run.name))
                .hint(format!("leave the name out, or end that run with `glla drop {}`", run.name)));
        }
        return Ok(());
    }
    if place == Place::Usual {
        let board = context.survey()?.board;
        if no_start
            || board.open().next().is_none()
            || board.live().is_some()
            || api::live(&session.project).is_some()
        {
            return Ok(());
        }
    }
    enter(context, session, runs::hand_over(session, place.name())?)
}

/// Before a run's first start. A setup that fails here is the baseline's to judge, since mending it may be the goal.
pub fn set_up(context: &Context) -> Result<()> {
    if let Some(failed) = runs::set_up(context.session()?, &output::check)? {
        let warning = format!("warning: in the run's worktree, {}\n{}", failed.failure(), failed.output);
        output::note(&paint(NOTABLE, warning.trim_end()));
    }
    Ok(())
}

fn enter(context: &Context, checkout: &Session, session: Session) -> Result<()> {
    let run = Run::pick(&session.project.repo, None)?;
    let Run { name, branch, path, .. } = &run;
    output::note(&text::printable(&format!(
        "run `{name}` has its own worktree, {}, on branch {branch}\n\
         `--run {name}` aims a command at it, `glla land {name}` merges it, and `glla pr {name}` opens a pull request",
        path.display()
    )));
    let project = &checkout.project;
    let dirty = project.repo.snapshot()?.dirty;
    let files: Vec<&str> =
        dirty.iter().filter(|file| project.is_work(file)).map(|file| file.path.as_str()).collect();
    if !files.is_empty() {
        output::note(&paint(
            NOTABLE,
            format!("note: it lacks what you have not committed: {}", text::some_of(&files)),
        ));
    }
    context.enter(session);
    Ok(())
}

/// The run that was named, by an argument or by `--run`, with a session on the checkout that it is to come home to.
pub fn pick(context: &Context, name: Option<&str>) -> Result<(Run, Session)> {
    let here = context.checkout()?;
    let run = Run::pick(&here.project.repo, name)?;
    if Run::of(&here.project.repo).is_none() {
        return Ok((run, here));
    }
    let checkout = here.beside(Project::open_at(&run.origin, None)?);
    Ok((run, checkout))
}
