//! Keeping a person's uncommitted edits of the plan from a worker's git.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use super::{Board, Project};
use crate::error::Result;
use crate::id::{CommitId, GoalId};
use crate::store::private;
use crate::text;

/// Watches, during a worker's turn, for git putting an older plan in place of the person's.
pub struct PlanGuard {
    goal: GoalId,
    base: CommitId,
    seen: HashSet<String>,
    /// The newest version that was not git's and kept the goal's promise.
    kept: Rc<str>,
}

impl PlanGuard {
    pub fn start(project: &Project, goal: &GoalId, base: &CommitId, text: Rc<str>) -> Result<Self> {
        let seen = HashSet::from([text::sha256(&*text)]);
        let guard = Self { goal: goal.clone(), base: base.clone(), seen, kept: text };
        guard.save(project).map(|()| guard)
    }

    /// The guard of a turn that a crash cut short.
    pub fn load(project: &Project) -> Option<Self> {
        let (goal, base, seen, kept): (_, _, _, String) = private::load(&path(project))?;
        Some(Self { goal, base, seen, kept: kept.into() })
    }

    pub fn forget(project: &Project) {
        fs::remove_file(path(project)).ok();
    }

    pub fn base(&self) -> &CommitId {
        &self.base
    }

    pub fn persons_version(&self) -> Rc<str> {
        self.kept.clone()
    }

    /// Takes note of a version of the plan.
    pub fn see(&mut self, text: &Rc<str>, board: &Board, project: &Project) -> Result<()> {
        let mut is_news = self.seen.insert(text::sha256(&**text));
        if board.broken_promise(Some(&self.goal)).is_none() && self.kept != *text {
            self.kept = text.clone();
            is_news = true;
        }
        if is_news { self.save(project) } else { Ok(()) }
    }

    /// The version that counts, if `text` is only what git has checked out over it. `last` was read before it.
    pub fn rescued(&self, project: &Project, text: &str, last: &str) -> Result<Option<Rc<str>>> {
        if *self.kept == *text {
            return Ok(None);
        }
        let mut commits = vec![self.base.clone()];
        // A version that we see for the first time is a new save, even if the worker has already committed it.
        if self.seen.contains(&text::sha256(text)) && last != text {
            commits.extend(project.repo.head()?);
        }
        for commit in commits {
            let committed = project.repo.read(&commit, &project.plan_path)?;
            if committed.is_some_and(|bytes| String::from_utf8_lossy(&bytes).lines().eq(text.lines())) {
                return Ok(Some(self.kept.clone()));
            }
        }
        Ok(None)
    }

    fn save(&self, project: &Project) -> Result<()> {
        private::save(&path(project), &(&self.goal, &self.base, &self.seen, &*self.kept))
    }
}

fn path(project: &Project) -> PathBuf {
    project.state_dir.join(format!("guard-{}.json", project.scope()))
}
