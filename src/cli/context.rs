//! What every command starts from: the global flags, the project, and the way to its coordinator.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::json;

use super::worktree::Place;
use super::{Global, output, prompt};

use crate::api::{self, Answer, Request, Session};
use crate::draft::Kept;
use crate::error::{Error, Result};
use crate::event::SCHEMA;
use crate::pi::line as pi;

use crate::api::GoalRecord;
use crate::api::{RunState, Status, Survey};
use crate::project::{Project, plan_file};
use crate::store::DEFAULT_PLAN;
use crate::text;
use crate::view::diagnostics;

pub struct Context {
    pub plan: Option<PathBuf>,
    pub json: bool,
    pub yes: bool,
    /// Where new work is to start.
    pub(super) place: RefCell<Place>,
    /// Whether a plan that was handed to a run means that run's copy.
    follows_plan: Cell<bool>,
    session: OnceCell<Result<Session>>,
    /// The run that this command has started or turned to, and now works in.
    entered: OnceCell<Session>,
}

impl Context {
    pub(super) fn new(global: Global) -> Self {
        Self {
            place: RefCell::new(Place::of(&global)),
            plan: global.plan,
            json: global.json,
            yes: global.yes,
            follows_plan: Cell::new(true),
            session: OnceCell::new(),
            entered: OnceCell::new(),
        }
    }

    /// To be called before the project is first opened.
    pub fn stay_in_checkout(&self) {
        self.follows_plan.set(false);
    }

    /// A session on the plan that was named, even if a run holds its live copy.
    pub fn checkout(&self) -> Result<Session> {
        Ok(Session::new(api::runs::open(self.plan.as_deref())?, Rc::new(output::progress)))
    }

    /// From here on, the command is about this session's run.
    pub fn enter(&self, session: Session) {
        self.entered.set(session).ok();
        self.place.replace(Place::Here);
    }

    pub fn session(&self) -> Result<&Session> {
        if let Some(entered) = self.entered.get() {
            return Ok(entered);
        }
        let open = if self.follows_plan.get() { api::runs::open_live } else { api::runs::open };
        let open = || Ok(Session::new(open(self.plan.as_deref())?, Rc::new(output::progress)));
        self.session.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    pub fn project(&self) -> Result<&Project> {
        Ok(&self.session()?.project)
    }

    pub fn survey(&self) -> Result<Survey> {
        let project = self.project()?;
        Kept::restore_abandoned_plan(project)?;
        Survey::of(project)
    }

    /// Like `survey`, but with no plan it is an empty one, if there are runs or closed plans to show.
    pub fn overview(&self) -> Result<Survey> {
        let project = self.project()?;
        if self.plan.is_none()
            && project.plan_file().symlink_metadata().is_err()
            && api::plans::has_others(project)
        {
            return Ok(Survey::of_text(&project.plan_path, String::new()));
        }
        self.survey()
    }

    /// The plan that was named, or else every plan of the checkout.
    pub fn plans(&self) -> Result<Vec<Rc<Project>>> {
        let project = &self.session()?.project;
        if self.plan.is_some() { Ok(vec![project.clone()]) } else { api::plans::all(project) }
    }

    /// All that is known of each goal's work: the survey's goals, then those of the other plans.
    pub fn records(&self, survey: &Survey) -> Result<Vec<GoalRecord>> {
        let mut records = GoalRecord::all(self.project()?, survey)?;
        for other in self.plans()?.iter().filter(|other| other.plan_path != survey.name) {
            records.extend(GoalRecord::all(other, &Survey::of(other)?)?);
        }
        Ok(records)
    }

    /// Like `survey`, but a plan outside any repository can be read too.
    pub fn survey_anywhere(&self) -> Result<Survey> {
        let path = self.plan.as_deref().unwrap_or(Path::new(DEFAULT_PLAN));
        match self.project() {
            Ok(_) => self.survey(),
            Err(error) if self.plan.is_none() && !path.exists() => Err(error),
            Err(_) => {
                let name = path.display().to_string();
                Ok(Survey::of_text(&name, plan_file::read(path, &name)?))
            }
        }
    }

    pub fn status(&self, survey: &Survey) -> Status {
        let mut status = match self.project() {
            Ok(project) => Status::of(project, survey),
            Err(_) => Status::new(survey, None, &RunState::default()),
        };
        if pi::is_open() && !self.json {
            status.next = status.next.as_deref().and_then(|next| next.strip_prefix("glla ")).map(pi::slashed);
        }
        status
    }

    /// Shows the plan's problems, and refuses a plan that has an error or no goal.
    pub fn require_sound(&self, survey: &Survey) -> Result<()> {
        if !survey.problems.is_empty() {
            output::note(&format!("{}\n", diagnostics::render(&survey.name, &survey.text, &survey.problems)));
        }
        soundness(survey)
    }

    /// Has the coordinator do something, and returns its words. Asks before it undoes a person's work.
    pub fn ask(&self, request: Request) -> Result<String> {
        match self.session()?.ask(request.clone())? {
            Answer::Done(message) => Ok(message),
            Answer::Proposal(proposal) => Ok(proposal.diff),
            Answer::NeedsConsent(work) => {
                let question = format!(
                    "The rollback would undo {work}. It is all kept under refs/glla/attempts/. Go on?"
                );
                if !prompt::is_possible() || !prompt::confirm(&question, false)? {
                    return Err(Error::refused(format!("the rollback would undo {work}"))
                        .hint("to allow it, run the command again with `--yes`; the work is kept under refs/glla/attempts/"));
                }
                self.ask(request.with_consent())
            }
        }
    }

    /// Has the coordinator do something, and prints its words as the result.
    pub fn order(&self, request: Request) -> Result<()> {
        self.say(&self.ask(request)?);
        Ok(())
    }

    /// Prints the result of a command that acts.
    pub fn say(&self, message: &str) {
        if self.json {
            output::json(&json!({"schema": SCHEMA, "message": message}));
        } else if pi::is_open() {
            output::result(&pi::with_slashes(&text::printable(message)));
        } else {
            output::result(&text::printable(message));
        }
    }

    /// Whether there is a person to ask.
    pub fn asks(&self) -> bool {
        !self.yes && prompt::is_possible()
    }

    /// Asks on a terminal. Anywhere else, the command itself is the consent.
    pub fn require_consent(&self, question: &str) -> Result<()> {
        if self.asks() && !prompt::confirm(question, true)? {
            return Err(Error::refused("nothing was changed"));
        }
        Ok(())
    }
}

/// An error if the plan has one, or has no goal.
pub fn soundness(survey: &Survey) -> Result<()> {
    match survey.plan.errors().count() {
        0 if survey.plan.goals.is_empty() => Err(Error::usage(format!("{} has no goal", survey.name))
            .hint("write one as `- [ ] goal: what should be true`, or bring in another tool's plan with `glla list import FILE`")),
        0 => Ok(()),
        errors => Err(Error::usage(format!("{} has {}", survey.name, text::count(errors, "error")))),
    }
}
