//! The ledger during a run, with the settings and prompts that it confirms.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Ledger, Project, Record};
use crate::agent::Prompts;
use crate::config::Settings;
use crate::error::Result;
use crate::id::CommitId;

pub struct LedgerStore {
    project: Rc<Project>,
    ledger: RefCell<Option<Rc<Ledger>>>,
    /// The commit that we last wrote it in. The ref itself may have been moved by others.
    saved: RefCell<Option<CommitId>>,
    /// Under the confirmed terms, or with nothing confirmed, under the files as they are.
    settings: RefCell<Rc<Settings>>,
    prompts: RefCell<Option<Rc<Prompts>>>,
}

impl LedgerStore {
    pub(super) fn load(project: Rc<Project>) -> Result<Self> {
        let ledger = Ledger::load(&project)?;
        let settings = match &ledger {
            Some(ledger) => project.settings_under(&ledger.terms)?,
            None => project.settings()?,
        };
        Ok(Self {
            project,
            ledger: RefCell::new(ledger.map(Rc::new)),
            settings: RefCell::new(Rc::new(settings)),
            prompts: RefCell::default(),
            saved: RefCell::default(),
        })
    }

    /// `None` if nothing is confirmed.
    pub fn find(&self) -> Option<Rc<Ledger>> {
        self.ledger.borrow().clone()
    }

    pub fn get(&self) -> Result<Rc<Ledger>> {
        self.find().ok_or_else(Ledger::missing)
    }

    pub fn settings(&self) -> Rc<Settings> {
        self.settings.borrow().clone()
    }

    pub fn prompts(&self) -> Result<Rc<Prompts>> {
        if let Some(prompts) = &*self.prompts.borrow() {
            return Ok(prompts.clone());
        }
        let prompts = Rc::new(Prompts::load(&Vec::from_iter(self.get()?.terms.0.clone()))?);
        self.prompts.replace(Some(prompts.clone()));
        Ok(prompts)
    }

    /// Stores a new confirmation.
    pub(super) fn replace(&self, ledger: Ledger) -> Result<()> {
        let settings = self.project.settings_under(&ledger.terms)?;
        self.saved.replace(Some(ledger.save(&self.project)?));
        self.ledger.replace(Some(Rc::new(ledger)));
        self.settings.replace(Rc::new(settings));
        self.prompts.take();
        Ok(())
    }

    pub(super) fn forget(&self) -> Result<()> {
        self.project.repo.delete_reference(&self.project.ledger_ref())?;
        self.ledger.take();
        self.saved.take();
        Ok(())
    }

    pub fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let old = self.get()?;
        let mut ledger = Ledger::clone(&old);
        change(&mut ledger.record);
        let saved = match self.saved.take() {
            Some(saved) => ledger.save_record(&self.project, &saved, &old.record)?,
            None => ledger.save(&self.project)?,
        };
        self.saved.replace(Some(saved));
        self.ledger.replace(Some(Rc::new(ledger)));
        Ok(())
    }
}
