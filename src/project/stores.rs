//! A project that is open for change. Whoever has one holds the lock.

use std::rc::Rc;

use super::ledger_store::LedgerStore;
use super::plan_store::PlanStore;
use super::secret_store::SecretStore;
use super::worktree::Worktree;
use super::{Board, Project, commit, plan_file};
use crate::error::Result;
use crate::event::Event;
use crate::gate::{Claim, Requirements};
use crate::id::{CommitId, GoalId};
use crate::store::private;

pub type Emit = Box<dyn Fn(Option<&GoalId>, Event)>;

pub struct Stores {
    pub project: Rc<Project>,
    pub ledger: Rc<LedgerStore>,
    pub plan: PlanStore,
    pub worktree: Worktree,
    pub secrets: Rc<SecretStore>,
    pub emit: Emit,
}

impl Stores {
    /// Finishes whatever a run that was killed left half written.
    pub fn open(project: Rc<Project>, emit: Emit) -> Result<Self> {
        private::prepare(&project.state_dir)?;
        private::remove_spares(&project.state_dir);
        plan_file::tidy(&project.plan_file(), &project.state_dir)?;
        let ledger = Rc::new(LedgerStore::load(project.clone())?);
        let secrets = Rc::new(SecretStore::new(project.clone()));
        let plan = PlanStore::new(project.clone(), ledger.clone(), secrets.clone());
        let stores = Self { worktree: Worktree::new(project.clone()), project, ledger, plan, secrets, emit };
        commit::recover(&stores)?;
        Ok(stores)
    }

    pub fn notice(&self, goal: Option<&GoalId>, message: String) {
        (self.emit)(goal, Event::Notice { message });
    }

    pub fn requirements(&self, id: &GoalId) -> Result<Requirements> {
        let (ledger, settings, lapsed) = (self.ledger.get()?, self.ledger.settings(), self.plan.lapsed());
        let is_closed = |id: &GoalId| ledger.record.closed.contains_key(id) && !lapsed.contains(id);
        Ok(Requirements {
            goal: ledger.goal(id)?.clone(),
            plan: ledger.plan.clone(),
            term_files: ledger.terms.clone(),
            terms_digest: ledger.terms_digest(),
            done: ledger.done_goals(&lapsed),
            closes_plan: ledger.plan.goals.iter().all(|goal| goal.id == *id || is_closed(&goal.id)),
            recheck: settings.recheck,
            check_limit: settings.limits.check,
        })
    }

    /// The worktree as it is now, as a claim that this goal is done.
    pub fn claim(
        &self,
        board: &Board,
        id: &GoalId,
        base: &CommitId,
        is_turn_open: bool,
    ) -> Result<Claim<'_>> {
        Ok(Claim {
            changed_promises: board.changed_promises(Some(id)),
            repo: &self.project.repo,
            requirements: self.requirements(id)?,
            branch: self.project.branch()?,
            plan_path: &self.project.plan_path,
            base: base.clone(),
            user_commits: self.ledger.get()?.user_commits(id).to_vec(),
            snapshot: self.worktree.snapshot()?,
            is_turn_open,
            secrets: self.secrets.get(),
        })
    }
}
