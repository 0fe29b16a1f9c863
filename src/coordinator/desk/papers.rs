//! The plan, the terms and the ledger as the run last read them, and writing the plan.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Desk;
use super::rescue::Guard;
use crate::agent::Prompts;
use crate::config::Settings;
use crate::coordinator::machine::View;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Outcome;
use crate::plan::{self, Edit, Goal, Plan};
use crate::proof::Secrets;
use crate::store::{Board, Ledger, Project, Record, TermFiles, plan_file};

pub struct Papers {
    ledger: Option<Rc<Ledger>>,
    /// Under the confirmed terms, or with nothing confirmed, under the files as they are.
    settings: Rc<Settings>,
    prompts: Option<Rc<Prompts>>,
    /// The last plan that could be read, and what it was read together with.
    pub(super) text: Rc<str>,
    plan: Rc<Plan>,
    terms: TermFiles,
    head: Option<String>,
    lapsed: BTreeSet<String>,
    /// `None` once the ledger has changed.
    board: Option<Rc<Board>>,
    /// What we wrote last, which need not be kept as a version.
    written: String,
    /// The plan in the last commit that we made.
    pub(super) committed: Rc<str>,
    /// Whether the ledger is ahead of its ref.
    is_unsaved: bool,
    edited: Option<(Rc<str>, Vec<Edit>, String)>,
    pub(super) guard: Option<Guard>,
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

impl Papers {
    pub fn load(project: &Project) -> Result<Self> {
        let ledger = Ledger::load(project)?;
        let settings = ledger
            .as_ref()
            .map_or_else(|| project.settings(), |ledger| project.settings_under(&ledger.terms))?;
        Ok(Self {
            ledger: ledger.map(Rc::new),
            settings: Rc::new(settings),
            prompts: None,
            text: Rc::from(""),
            plan: Rc::new(Plan::parse("")),
            terms: TermFiles::default(),
            head: None,
            lapsed: BTreeSet::new(),
            board: None,
            written: String::new(),
            committed: Rc::from(""),
            is_unsaved: false,
            edited: None,
            guard: Guard::load(project),
        })
    }
}

impl Desk {
    /// Reads the plan again. The board is the same `Rc` for as long as nothing has changed.
    pub fn view(&self) -> View {
        View { board: self.board(), settings: self.settings() }
    }

    pub(super) fn board(&self) -> Result<Rc<Board>> {
        let project = &self.project;
        let on_disk = project.read_plan()?;
        let (terms, head) = (TermFiles::read(project)?, project.repo.head()?);
        let text = self.rescued(&on_disk)?.unwrap_or_else(|| Rc::from(on_disk));
        let papers = &mut *self.papers.borrow_mut();
        let is_same = papers.text == text && papers.terms == terms && papers.head == head;
        if let Some(board) = papers.board.clone().filter(|_| is_same) {
            return Ok(board);
        }
        if papers.text != text {
            if *text != papers.written {
                plan_file::keep_version(&project.state_dir, &text)?;
            }
            papers.plan = Rc::new(check_plan(&text, &project.plan_path)?);
            papers.text = text;
        }
        let ledger = papers.ledger.as_deref();
        papers.lapsed =
            ledger.map(|ledger| ledger.lapsed(&project.repo, &papers.plan)).transpose()?.unwrap_or_default();
        let board = Rc::new(Board::new(&papers.plan, &terms, ledger, &papers.lapsed));
        if let Some(guard) = &mut papers.guard {
            guard.see(&papers.text, &board, project)?;
        }
        (papers.terms, papers.head, papers.board) = (terms, head, Some(board.clone()));
        Ok(board)
    }

    /// Writes the machine's edits. A plan that is gone or unreadable is left alone; the run holds for it.
    pub fn write(&self, edits: &[Edit]) -> Result<()> {
        match self.edit(edits) {
            Err(error) if error.kind == ErrorKind::Usage => Ok(()),
            result => result,
        }
    }

    pub(super) fn edit(&self, edits: &[Edit]) -> Result<()> {
        let secrets = self.secrets();
        let edits: Vec<Edit> = edits.iter().map(|edit| masked(edit.clone(), &secrets)).collect();
        self.rewrite(|text| self.edited(text, &edits))
    }

    /// The text with these edits. A sign-off asks twice, for its commit and for the file, so the last answer is kept.
    pub(super) fn edited(&self, text: &str, edits: &[Edit]) -> String {
        let papers = &mut *self.papers.borrow_mut();
        if *papers.text != *text {
            return plan::apply(text, edits);
        }
        let kept =
            papers.edited.take().filter(|(from, made, _)| Rc::ptr_eq(from, &papers.text) && made == edits);
        kept.map(|(.., edited)| edited).unwrap_or_else(|| {
            let edited = plan::apply_to(Some(&papers.plan), text, edits);
            papers.edited = Some((papers.text.clone(), edits.to_vec(), edited.clone()));
            edited
        })
    }

    pub(super) fn rewrite(&self, change: impl Fn(&str) -> String) -> Result<()> {
        let committed = self.papers.borrow().committed.clone();
        let written =
            plan_file::edit_near(&committed, &self.project.plan_file(), &self.project.state_dir, |text| {
                change(self.rescued(text).ok().flatten().as_deref().unwrap_or(text))
            })?;
        self.papers.borrow_mut().written = written;
        Ok(())
    }

    pub(super) fn settings(&self) -> Rc<Settings> {
        self.papers.borrow().settings.clone()
    }

    pub(super) fn secrets(&self) -> Secrets {
        let plan = &self.papers.borrow().plan;
        Secrets::gather(self.project.root(), &plan.terms.share)
            .sparing(plan.goals.iter().map(|goal| &goal.id[..]))
    }

    /// The last plan that could be read, with its text.
    pub(super) fn plan(&self) -> (Rc<Plan>, Rc<str>) {
        let papers = self.papers.borrow();
        (papers.plan.clone(), papers.text.clone())
    }

    pub(super) fn ledger(&self) -> Result<Rc<Ledger>> {
        let ledger = self.papers.borrow().ledger.clone();
        ledger.ok_or_else(Ledger::missing)
    }

    pub(super) fn prompts(&self) -> Result<Rc<Prompts>> {
        let papers = &mut *self.papers.borrow_mut();
        if let Some(prompts) = &papers.prompts {
            return Ok(prompts.clone());
        }
        let terms = papers.ledger.as_ref().map_or(&papers.terms, |ledger| &ledger.terms);
        Ok(papers.prompts.insert(Rc::new(Prompts::load(&Vec::from_iter(terms.0.clone()))?)).clone())
    }

    /// Stores a new confirmation, or with `None` forgets it.
    pub(super) fn replace_ledger(&self, ledger: Option<Ledger>) -> Result<()> {
        let settings =
            ledger.as_ref().map(|ledger| self.project.settings_under(&ledger.terms)).transpose()?;
        match &ledger {
            Some(ledger) => ledger.save(&self.project)?,
            None => self.project.repo.delete_reference(&self.project.ledger_ref())?,
        }
        let papers = &mut *self.papers.borrow_mut();
        (papers.ledger, papers.prompts, papers.board, papers.is_unsaved) =
            (ledger.map(Rc::new), None, None, false);
        papers.settings = settings.map_or(papers.settings.clone(), Rc::new);
        Ok(())
    }

    pub(super) fn update_record(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut ledger = Ledger::clone(&*self.ledger()?);
        change(&mut ledger.record);
        ledger.save(&self.project)?;
        let papers = &mut *self.papers.borrow_mut();
        (papers.ledger, papers.board, papers.is_unsaved) = (Some(Rc::new(ledger)), None, false);
        Ok(())
    }

    /// For a change that the next start would make again. It is saved with the next one, or by `save_record`.
    pub(super) fn update_record_lazily(&self, change: impl FnOnce(&mut Record)) {
        let papers = &mut *self.papers.borrow_mut();
        if let Some(ledger) = &mut papers.ledger {
            change(&mut Rc::make_mut(ledger).record);
            (papers.board, papers.is_unsaved) = (None, true);
        }
    }

    pub(super) fn save_record(&self) -> Result<()> {
        if self.papers.borrow().is_unsaved { self.update_record(|_| {}) } else { Ok(()) }
    }

    /// The done goals whose checks and protections still apply, the latest first.
    pub(super) fn done_goals<'a>(&self, ledger: &'a Ledger) -> Vec<&'a Goal> {
        let lapsed = &self.papers.borrow().lapsed;
        let mut done: Vec<_> = ledger.record.closed.iter().collect();
        done.retain(|(id, closed)| {
            closed.outcome == Outcome::Done && !lapsed.contains(*id) && !ledger.plan.terms.retire.contains(id)
        });
        done.sort_by_key(|(_, closed)| std::cmp::Reverse(closed.at));
        done.into_iter().filter_map(|(id, _)| ledger.plan.goal(id)).collect()
    }

    /// Whether this goal's sign-off would leave no confirmed goal open.
    pub(super) fn is_last_open(&self, ledger: &Ledger, id: &str) -> bool {
        let lapsed = &self.papers.borrow().lapsed;
        let is_closed = |id: &String| ledger.record.closed.contains_key(id) && !lapsed.contains(id);
        ledger.plan.goals.iter().all(|goal| goal.id == id || is_closed(&goal.id))
    }
}

/// The plan gets committed, so what agents and checks said goes into it without secrets.
fn masked(edit: Edit, secrets: &Secrets) -> Edit {
    let all = |lines: Vec<String>| lines.iter().map(|line| secrets.mask(line)).collect();
    match edit {
        Edit::Todo { id, items } => Edit::Todo { id, items: all(items) },
        Edit::AddTasks { id, tasks } => Edit::AddTasks { id, tasks: all(tasks) },
        Edit::Blocked { id, reason } => {
            Edit::Blocked { id, reason: reason.map(|reason| secrets.mask(&reason)) }
        }
        Edit::Note { section, text } => Edit::Note { section, text: secrets.mask(&text) },
        Edit::Quote { section, heading, text } => Edit::Quote { section, heading, text: secrets.mask(&text) },
        other => other,
    }
}
