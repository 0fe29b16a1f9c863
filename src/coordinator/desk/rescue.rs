//! Keeping a person's uncommitted edits of the plan from a worker's git.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use super::Desk;
use crate::coordinator::memory::Attempt;
use crate::error::Result;
use crate::event::Event;
use crate::store::{Board, Project, private};
use crate::text;

/// Watches, during a worker's turn, for git putting an older plan in place of the person's.
pub struct Guard {
    goal: String,
    base: String,
    seen: HashSet<String>,
    /// The newest version that was not git's and kept the goal's promise.
    rescue: Rc<str>,
}

impl Guard {
    /// The guard of a turn that a crash cut short.
    pub fn load(project: &Project) -> Option<Self> {
        let (goal, base, seen, rescue): (_, _, _, String) = private::load(&Self::path(project))?;
        Some(Self { goal, base, seen, rescue: rescue.into() })
    }

    /// Takes note of a version of the plan.
    pub fn see(&mut self, text: &Rc<str>, board: &Board, project: &Project) -> Result<()> {
        let mut is_news = self.seen.insert(text::sha256(&**text));
        if board.broken_promise(&self.goal).is_none() && self.rescue != *text {
            (self.rescue, is_news) = (text.clone(), true);
        }
        if is_news { self.save(project) } else { Ok(()) }
    }

    fn save(&self, project: &Project) -> Result<()> {
        private::save(&Self::path(project), &(&self.goal, &self.base, &self.seen, &*self.rescue))
    }

    fn path(project: &Project) -> PathBuf {
        project.state_dir.join(format!("guard-{}.json", project.scope()))
    }
}

impl Desk {
    pub(super) fn guard_plan(&self, attempt: &Attempt) -> Result<()> {
        let papers = &mut *self.papers.borrow_mut();
        let seen = HashSet::from([text::sha256(&*papers.text)]);
        let guard = papers.guard.insert(Guard {
            goal: attempt.id.clone(),
            base: attempt.base.clone(),
            seen,
            rescue: papers.text.clone(),
        });
        guard.save(&self.project)
    }

    /// Puts back what a worker's `git reset` or `git stash` undid. Only now, since a stash may have been popped.
    pub(super) fn unguard_plan(&self, id: &str) -> Result<()> {
        if let Ok(text) = self.project.read_plan()
            && self.rescued(&text)?.is_some()
        {
            self.rewrite(str::to_owned)?;
            let message =
                "git had undone the plan's uncommitted edits during the worker's turn; they are put back"
                    .to_owned();
            self.reporter.emit(Some(id), Event::Notice { message });
        }
        self.papers.borrow_mut().guard = None;
        fs::remove_file(Guard::path(&self.project)).ok();
        Ok(())
    }

    /// The version that counts, if `text` is only what git has checked out over it.
    pub(super) fn rescued(&self, text: &str) -> Result<Option<Rc<str>>> {
        let papers = self.papers.borrow();
        let Some(guard) = papers.guard.as_ref().filter(|guard| *guard.rescue != *text) else {
            return Ok(None);
        };
        let repo = &self.project.repo;
        // A version that we see for the first time is a new save, even if the worker has already committed it.
        let head = repo.head()?.filter(|_| guard.seen.contains(&text::sha256(text)) && *papers.text != *text);
        for commit in head.iter().chain([&guard.base]) {
            let committed = repo.read(commit, &self.project.plan_path)?;
            if committed.is_some_and(|bytes| String::from_utf8_lossy(&bytes).lines().eq(text.lines())) {
                return Ok(Some(guard.rescue.clone()));
            }
        }
        Ok(None)
    }
}
