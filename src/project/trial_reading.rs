//! What a measure read when it was tried. Beside the baseline's reading, it shows noise at no cost.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Project, Stores};
use crate::id::CommitId;
use crate::store::private;

#[derive(Serialize, Deserialize)]
struct Trial {
    command: String,
    commit: CommitId,
    value: f64,
}

/// Best effort: without it, noise shows at the first gain.
pub fn save(project: &Project, command: &str, value: f64) {
    if let Ok(Some(commit)) = project.repo.head()
        && private::prepare(&project.state_dir).is_ok()
    {
        private::save(&path(project), &Trial { command: command.to_owned(), commit, value }).ok();
    }
}

/// The last trial's reading, if it was of this command and of the files that `base` has.
pub fn load(stores: &Stores, command: &str, base: &CommitId) -> Option<f64> {
    let trial: Trial = private::load(&path(&stores.project))?;
    let is_same =
        trial.command == command && stores.worktree.changed_paths(&trial.commit, base).ok()?.is_empty();
    is_same.then_some(trial.value)
}

fn path(project: &Project) -> PathBuf {
    project.state_dir.join("trial-reading.json")
}
