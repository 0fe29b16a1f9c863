//! The plan on disk during a run: reading it into a board, and writing to it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

use super::ledger_store::LedgerStore;
use super::plan_guard::PlanGuard;
use super::secret_store::SecretStore;
use super::{Board, Ledger, Project, plan_file};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::id::{CommitId, GoalId};
use crate::plan::{self, Edit, Plan};
use crate::repo::How;
use crate::secrets::Secrets;
use crate::store::TermFiles;

pub struct PlanStore {
    project: Rc<Project>,
    ledger: Rc<LedgerStore>,
    secrets: Rc<SecretStore>,
    last: RefCell<Reading>,
    /// What we wrote last, which need not be kept as a version.
    written: RefCell<String>,
    guard: RefCell<Option<PlanGuard>>,
}

/// The last plan that could be read, and all that its board was made from.
#[derive(Default)]
struct Reading {
    text: Rc<str>,
    plan: Rc<Plan>,
    terms: TermFiles,
    head: Option<CommitId>,
    ledger: Option<Rc<Ledger>>,
    lapsed: BTreeSet<GoalId>,
    board: Option<Rc<Board>>,
}

/// The plan, if it has no error.
pub fn check_plan(text: &str, name: &str) -> Result<Plan> {
    let plan = Plan::parse(text);
    let refusal = plan.errors().next().map(|problem| {
        Error::usage(format!("{name}:{}:{}: {}", problem.line, problem.column, problem.message))
            .hint(problem.mend.as_deref().unwrap_or("`glla goals check` shows every problem"))
    });
    refusal.map_or(Ok(plan), Err)
}

impl PlanStore {
    pub(super) fn new(project: Rc<Project>, ledger: Rc<LedgerStore>, secrets: Rc<SecretStore>) -> Self {
        let guard = RefCell::new(PlanGuard::load(&project));
        Self { project, ledger, secrets, last: RefCell::default(), written: RefCell::default(), guard }
    }

    /// Reads the plan again. The board is the same `Rc` for as long as nothing has changed.
    pub fn board(&self) -> Result<Rc<Board>> {
        let project = &self.project;
        let on_disk = project.read_plan()?;
        let (terms, head, ledger) = (project.term_files()?, project.repo.head()?, self.ledger.find());
        let text = self.rescued(&on_disk)?.unwrap_or_else(|| Rc::from(on_disk));
        let mut plan = self.plan();
        let last = self.last.borrow();
        let is_same_ledger = last.ledger.as_ref().map(Rc::as_ptr) == ledger.as_ref().map(Rc::as_ptr);
        if last.text != text {
            if *text != *self.written.borrow() {
                plan_file::keep_version(&project.state_dir, &text)?;
            }
            plan = Rc::new(match plan.with_goal_started(&last.text, &text) {
                Some(started) => started,
                None => check_plan(&text, &project.plan_path)?,
            });
            self.secrets.spare(plan.goals.iter().map(|goal| goal.id.clone()).collect());
        } else if let Some(board) = &last.board
            && is_same_ledger
            && last.terms == terms
            && last.head == head
        {
            return Ok(board.clone());
        }
        drop(last);
        let lapsed = match &ledger {
            Some(ledger) => ledger.lapsed(&project.repo, &plan)?,
            None => BTreeSet::new(),
        };
        let board = Rc::new(Board::new(&plan, &terms, ledger.as_deref(), &lapsed));
        if let Some(guard) = &mut *self.guard.borrow_mut() {
            guard.see(&text, &board, project)?;
        }
        self.last.replace(Reading { text, plan, terms, head, ledger, lapsed, board: Some(board.clone()) });
        Ok(board)
    }

    /// As it was last read.
    pub fn plan(&self) -> Rc<Plan> {
        self.last.borrow().plan.clone()
    }

    pub fn text(&self) -> Rc<str> {
        self.last.borrow().text.clone()
    }

    /// The goals whose record history had overtaken at the last reading.
    pub fn lapsed(&self) -> BTreeSet<GoalId> {
        self.last.borrow().lapsed.clone()
    }

    pub fn edit(&self, edits: &[Edit]) -> Result<()> {
        let secrets = self.secrets.get();
        let edits: Vec<Edit> = edits.iter().map(|edit| masked(edit.clone(), &secrets)).collect();
        self.rewrite(|text| self.with_edits(text, &edits))
    }

    /// Like `edit_if_readable`, where `edited` is what the edits make of the plan as it was last read.
    pub(super) fn edit_as_known(&self, edits: &[Edit], edited: &str) -> Result<()> {
        let read = self.text();
        match self
            .rewrite(|text| if text == &*read { edited.to_owned() } else { self.with_edits(text, edits) })
        {
            Err(error) if error.kind == ErrorKind::Usage => Ok(()),
            result => result,
        }
    }

    /// Like `edit`, but a plan that is gone or unreadable is left alone. The run holds for it.
    pub fn edit_if_readable(&self, edits: &[Edit]) -> Result<()> {
        match self.edit(edits) {
            Err(error) if error.kind == ErrorKind::Usage => Ok(()),
            result => result,
        }
    }

    pub(super) fn with_edits(&self, text: &str, edits: &[Edit]) -> String {
        let last = self.last.borrow();
        plan::apply_to((*last.text == *text).then_some(&last.plan), text, edits)
    }

    /// Starts to watch for what a worker's git does to the plan.
    pub fn guard(&self, goal: &GoalId, base: &CommitId) -> Result<()> {
        self.guard.replace(Some(PlanGuard::start(&self.project, goal, base, self.text())?));
        Ok(())
    }

    /// Puts back what the worker undid, and says so. Only now, since a stash may have been popped.
    pub fn end_guard(&self) -> Result<Option<&'static str>> {
        let Some(kept) = self.guard.borrow().as_ref().map(PlanGuard::persons_version) else {
            return Ok(None);
        };
        let path = self.project.plan_file();
        let mut news = None;
        if path.symlink_metadata().is_err() && self.project.repo.is_on_disk() && self.was_moved(&kept)? {
            let written = fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| File::create_new(&path))
                .and_then(|mut file| file.write_all(kept.as_bytes()));
            written.cannot(format_args!("put {} back", self.project.plan_path))?;
            news = Some("the plan was moved or deleted during the worker's turn; it is put back");
        } else if let Ok(text) = self.project.read_plan()
            && self.rescued(&text)?.is_some()
        {
            self.rewrite(str::to_owned)?;
            news = Some(
                "git had undone the plan's uncommitted edits during the worker's turn; they are put back",
            );
        }
        self.guard.take();
        PlanGuard::forget(&self.project);
        Ok(news)
    }

    /// Whether a plan that is gone left through git, or lies elsewhere in the worktree. If not, a person may have taken it away.
    fn was_moved(&self, kept: &str) -> Result<bool> {
        let Project { repo, plan_path, .. } = &*self.project;
        let snapshot = repo.snapshot()?;
        let (Some(guard), Some(head)) = (&*self.guard.borrow(), &snapshot.head) else { return Ok(false) };
        let committed = repo.changes(guard.base(), head)?;
        let has_left_git = committed.iter().any(|change| change.path == *plan_path && change.blob.is_none())
            || snapshot.dirty.iter().any(|file| file.path == *plan_path && file.how == How::Staged);
        let is_the_plan = |name: &String| {
            let path = self.project.root().join(name);
            let is_same = || {
                path.file_name() == Path::new(plan_path).file_name()
                    || plan_file::read(&path, name).is_ok_and(|text| text == kept)
            };
            path.is_file() && !self.project.is_editors_name(name) && is_same()
        };
        let mut changed =
            committed.iter().map(|change| &change.path).chain(snapshot.dirty.iter().map(|file| &file.path));
        Ok(has_left_git || changed.any(is_the_plan))
    }

    fn rewrite(&self, change: impl Fn(&str) -> String) -> Result<()> {
        let written = plan_file::edit(&self.project.plan_file(), &self.project.state_dir, |text| {
            change(self.rescued(text).ok().flatten().as_deref().unwrap_or(text))
        })?;
        self.written.replace(written);
        Ok(())
    }

    fn rescued(&self, text: &str) -> Result<Option<Rc<str>>> {
        match &*self.guard.borrow() {
            Some(guard) => guard.rescued(&self.project, text, &self.text()),
            None => Ok(None),
        }
    }
}

/// The plan gets committed, so what agents and checks said goes into it without secrets.
fn masked(mut edit: Edit, secrets: &Secrets) -> Edit {
    let words: Vec<&mut String> = match &mut edit {
        Edit::Todo { items, .. } | Edit::AddTasks { tasks: items, .. } => items.iter_mut().collect(),
        Edit::Blocked { reason, .. } => reason.iter_mut().collect(),
        Edit::Note { text, .. } | Edit::Quote { text, .. } => vec![text],
        // A person's own words, and words that glla makes.
        Edit::Mark { .. }
        | Edit::Evidence { .. }
        | Edit::Readings { .. }
        | Edit::TickTasks { .. }
        | Edit::MayChange { .. }
        | Edit::Add { .. }
        | Edit::AddBlock { .. }
        | Edit::Replace { .. }
        | Edit::Reword { .. }
        | Edit::Remove { .. }
        | Edit::Move { .. }
        | Edit::Terms { .. }
        | Edit::Setup { .. } => Vec::new(),
    };
    for text in words {
        *text = secrets.mask(text);
    }
    edit
}
