//! The doctor's look at git, the plan, the settings and the review checkout.

use std::fs;

use super::Finding;
use crate::agent::Prompts;
use crate::api;
use crate::cli::Context;
use crate::config;
use crate::error::{Context as _, Error, Result};
use crate::project::check_plan;
use crate::project::{Project, State};
use crate::repo::{Checkout, Repo};

use crate::text;

const INSTALL: &str = "install it and put it on PATH";

pub fn tools() -> [Finding; 2] {
    let find =
        |name: &str| which::which(name).map_err(|_| Error::surroundings(format!("{name} is not installed")));
    [
        Finding::of("git", find("git").and_then(|_| Repo::git_version()), INSTALL),
        Finding::of("bash", find("bash").map(|path| path.display().to_string()), INSTALL),
    ]
}

pub fn repository(context: &Context) -> Finding {
    let look = || {
        let project = context.project()?;
        let (snapshot, root) = (project.repo.snapshot()?, project.root().display());
        if let Some(operation) = snapshot.operation {
            return Err(Error::refused(format!("{operation} is under way")).hint("finish it, or abort it"));
        }
        // A running git holds one for a moment, and during a run that is no news.
        if let Some(lock) = project.repo.locks().first().filter(|_| api::live(project).is_none()) {
            return Err(Error::surroundings(format!("git's lock {} is in the way", lock.display()))
                .hint("if no git is running, delete it; `glla run` then finishes what was cut short"));
        }
        let place = format!("{root}, on {}", project.branch()?);
        let changed = snapshot.dirty.iter().filter(|file| project.is_work(file));
        let changed: Vec<&String> = changed.map(|file| &file.path).collect();
        let is_live = context.survey().is_ok_and(|survey| survey.board.live().is_some());
        Ok(if changed.is_empty() || is_live {
            Finding::ok("repository", place)
        } else {
            let message = format!("{place}; not committed: {}", text::some_of(&changed));
            Finding::warning(
                "repository",
                message,
                "commit or ignore them; a goal starts only on a clean worktree",
            )
        })
    };
    look().unwrap_or_else(|error| Finding::fault("repository", error, "see what `git status` says"))
}

pub fn plan(context: &Context, project: &Project) -> Finding {
    let name = &project.plan_path;
    if context.plan.is_none() && project.plan_file().symlink_metadata().is_err() {
        return Finding::warning(
            "plan",
            format!("there is no {name}"),
            "run `glla init`, or `glla goals draft`",
        );
    }
    let look = || {
        let survey = context.survey()?;
        check_plan(&survey.text, name)?;
        if project.repo.is_ignored(name)? {
            return Err(Error::usage(format!("{name} is ignored by git")).hint("take it out of .gitignore"));
        }
        let goals = format!("{name}, {}", text::count(survey.plan.goals.len(), "goal"));
        let is_open = |state| matches!(state, State::Draft | State::Changed);
        let unconfirmed = survey.board.entries.iter().filter(|entry| is_open(entry.state)).count();
        let status = context.status(&survey);
        Ok(if survey.plan.goals.is_empty() {
            Finding::warning("plan", goals, "write one as `- [ ] goal: what should be true`")
        } else if !survey.problems.is_empty() {
            let message = format!("{goals}, {}", text::count(survey.problems.len(), "warning"));
            Finding::warning("plan", message, "`glla goals check` shows each, with its mend")
        } else if !status.changed_terms.is_empty() {
            let changed = text::some_of(&status.changed_terms);
            Finding::warning(
                "plan",
                format!("{goals}; changed since it was confirmed: {changed}"),
                "run `glla goals ready`",
            )
        } else if unconfirmed > 0 {
            Finding::ok("plan", format!("{goals}, {unconfirmed} for `glla goals ready` to confirm"))
        } else {
            Finding::ok("plan", goals)
        })
    };
    look().unwrap_or_else(|error| Finding::fault("plan", error, "`glla goals check` shows every problem"))
}

pub fn settings(context: &Context) -> Finding {
    let look = || {
        super::settings(context)?;
        let user = Some(config::user_file()?).filter(|file| file.exists());
        let mut files = Vec::from_iter(user.map(|file| file.display().to_string()));
        if let Ok(project) = context.project() {
            let terms = Vec::from_iter(project.term_files()?.0);
            Prompts::load(&terms)?;
            files.extend(terms.into_iter().map(|(path, _)| path));
        }
        Ok(if files.is_empty() { "no file, so the defaults".to_owned() } else { text::some_of(&files) })
    };
    Finding::of("settings", look(), "correct that line of the file, or take it out")
}

/// Tries one of its own, since a run may be using the real one.
pub fn checkout(context: &Context, project: &Project) -> Finding {
    let look = || -> Result<String> {
        let cache = crate::checks::checkouts_folder()?;
        let trial = fs::create_dir_all(&cache).and_then(|()| tempfile::tempdir_in(&cache));
        let trial = trial.cannot(format_args!("write in {}", cache.display()))?;
        let Some(head) = project.repo.head()? else {
            return Ok(format!("under {}; there is no commit to try yet", cache.display()));
        };
        let share = context.survey().map(|survey| survey.plan.terms.share).unwrap_or_default();
        Checkout::open(&project.repo, trial.path())?
            .update(&head, &share, &|_| crate::repo::Keep::Nothing)?;
        Ok(format!("HEAD checks out under {}", cache.display()))
    };
    Finding::of(
        "review checkout",
        look(),
        "make room there, or set XDG_CACHE_HOME to a folder that you can write",
    )
}
