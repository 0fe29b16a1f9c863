//! A plan as it stands in an editor, saved or not. Nothing here writes.

use std::fs;
use std::path::{Path, PathBuf};

use super::{GoalRecord, GoalStatus, RunState, Status, Survey};
use crate::error::Result;
use crate::gate::pitfalls;
use crate::import;
use crate::plan::{Plan, Problem};
use crate::project::Project;
use crate::store::evidence_path;

pub struct PlanBuffer {
    pub text: String,
    pub plan: Plan,
    /// `None` if it has never been saved.
    path: Option<PathBuf>,
}

impl PlanBuffer {
    pub fn new(path: Option<PathBuf>, text: String) -> Self {
        Self { plan: Plan::parse(&text), text, path }
    }

    /// Whether the text has goals, or the file is the one that a command would take for the plan.
    pub fn is_plan(&self) -> bool {
        let is_default = || {
            let path = self.path.as_ref()?;
            let project = Project::open_at(path.parent()?, None).ok()?;
            Some(project.plan_path == self.project()?.plan_path)
        };
        (!self.plan.goals.is_empty() && import::is_plan(&self.text)) || is_default() == Some(true)
    }

    /// What `goals check` would report once it is saved.
    pub fn problems(&self) -> Vec<Problem> {
        let pitfalls = self.project().and_then(|project| {
            let mut plan = self.plan.clone();
            plan.terms = project.term_files().unwrap_or_default().complete(&plan.terms);
            pitfalls(&project.repo, &plan).ok()
        });
        [self.plan.problems.clone(), pitfalls.unwrap_or_default()].concat()
    }

    /// A goal's state and, if it is closed, what history holds of it.
    pub fn goal(&self, id: &str) -> Result<Option<(GoalStatus, Option<GoalRecord>)>> {
        let Some(project) = self.project() else {
            let status = Status::new(&Survey::of_text("", self.text.clone()), None, &RunState::default());
            return Ok(status.goal(id).map(|goal| (goal.clone(), None)));
        };
        let survey = Survey::with_text(&project, self.text.clone())?;
        let Some(goal) = Status::of(&project, &survey).goal(id).cloned() else { return Ok(None) };
        let is_closed = self.plan.goal(id).is_some_and(|goal| goal.mark.is_closed());
        let records = if is_closed { GoalRecord::all(&project, &survey)? } else { Vec::new() };
        Ok(Some((goal, records.into_iter().find(|record| record.id == id))))
    }

    pub fn evidence_file(&self, id: &str) -> Option<PathBuf> {
        Some(self.root()?.join(evidence_path(id))).filter(|file| file.is_file())
    }

    /// What is in a folder of the repository, by paths from its root. A folder's ends with `/`.
    pub fn paths_in(&self, folder: &str) -> Vec<String> {
        if folder.starts_with('/') || folder.split('/').any(|part| part == "..") {
            return Vec::new();
        }
        let Some(root) = self.root() else { return Vec::new() };
        let path = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|name| name != ".git")?;
            Some(format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
        };
        let mut paths: Vec<String> =
            fs::read_dir(root.join(folder)).into_iter().flatten().flatten().filter_map(path).collect();
        paths.sort();
        paths
    }

    /// Opened anew each time, since the branch and what is confirmed change while an editor stays open.
    fn project(&self) -> Option<Project> {
        let path = self.path.as_ref()?;
        Project::open_at(path.parent()?, Some(path)).ok()
    }

    fn root(&self) -> Option<PathBuf> {
        let folder = || self.path.as_ref()?.parent().map(Path::to_owned);
        self.project().map(|project| project.root().to_owned()).or_else(folder)
    }
}
