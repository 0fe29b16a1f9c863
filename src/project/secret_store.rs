//! The secrets that glla can know of in a project: the environment's, and those in ignored files at any depth.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs;
use std::rc::Rc;

use super::Project;
use crate::checks;
use crate::id::GoalId;
use crate::repo::Checkout;
use crate::secrets::{Secrets, is_secret_file};

/// Other people's files, and far too many to list at every turn.
const SKIPPED_FOLDERS: [&str; 9] =
    [".git", "node_modules", "target", ".venv", "venv", ".tox", "__pycache__", "site-packages", ".gradle"];

pub struct SecretStore {
    project: Rc<Project>,
    /// Unlike the files, it cannot change during a run.
    environment: OnceCell<Secrets>,
    goal_ids: RefCell<Vec<GoalId>>,
    /// A secret stays among these although its file is deleted, or no longer ignored.
    known: RefCell<Rc<Secrets>>,
    is_fresh: Cell<bool>,
}

impl SecretStore {
    pub(super) fn new(project: Rc<Project>) -> Self {
        Self {
            project,
            environment: OnceCell::new(),
            goal_ids: RefCell::default(),
            known: RefCell::default(),
            is_fresh: Cell::new(false),
        }
    }

    pub fn get(&self) -> Rc<Secrets> {
        if !self.is_fresh.replace(true) {
            let environment = self.environment.get_or_init(|| of_environment(&self.project)).clone();
            let secrets = environment.with_files(self.project.root(), &secret_files(&self.project));
            let secrets = secrets.with_those_of(&self.known.borrow());
            self.known.replace(Rc::new(secrets.sparing(self.goal_ids.borrow().iter().map(GoalId::as_str))));
        }
        self.known.borrow().clone()
    }

    /// Someone may have written files since they were read.
    pub fn expire(&self) {
        self.is_fresh.set(false);
    }

    /// A goal's id names files and refs, so no part of it can be masked.
    pub(super) fn spare(&self, goal_ids: Vec<GoalId>) {
        if *self.goal_ids.borrow() != goal_ids {
            self.goal_ids.replace(goal_ids);
            self.expire();
        }
    }
}

/// The secrets as they are now, for a command that needs them once.
pub fn secrets_of(project: &Project) -> Secrets {
    of_environment(project).with_files(project.root(), &secret_files(project))
}

fn of_environment(project: &Project) -> Secrets {
    let mut secrets = Secrets::of_environment(project.root());
    if let Ok(folder) = checks::checkouts_folder() {
        secrets = secrets.replacing_path(&Checkout::files_in(&project.repo, &folder), ".");
    }
    secrets
}

fn secret_files(project: &Project) -> Vec<String> {
    let (mut candidates, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        for item in fs::read_dir(project.root().join(&folder)).into_iter().flatten().flatten() {
            let (Ok(name), Ok(kind)) = (item.file_name().into_string(), item.file_type()) else { continue };
            if !kind.is_dir() && is_secret_file(&name) {
                candidates.push(format!("{folder}{name}"));
            } else if kind.is_dir() && !SKIPPED_FOLDERS.contains(&name.as_str()) {
                folders.push(format!("{folder}{name}/"));
            }
        }
    }
    if candidates.is_empty() {
        return candidates;
    }
    // Git refuses to say for a path inside a submodule. Masking too much is then the lesser harm.
    project.repo.matching_ignore_rules(&candidates).unwrap_or(candidates)
}
