//! A run in a worktree of its own: what is recorded of it, and finding it again.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Project, Record};
use crate::error::{Context, Error, Result};
use crate::id::CommitId;
use crate::repo::Repo;
use crate::{file, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub name: String,
    pub branch: String,
    pub path: PathBuf,
    /// Its path in the repository.
    pub plan: String,
    /// The person's checkout, and the branch and the commit that the run started from.
    pub origin: PathBuf,
    pub origin_branch: String,
    pub start: CommitId,
    /// When the person's plan was confirmed, if the run works on that and has none of its own.
    pub confirmed_at: Option<Timestamp>,
    pub is_set_up: bool,
    /// The files that were committed with conflict markers, for its worker to resolve.
    pub conflicts: Vec<String>,
    /// Set before its worktree is removed, so that a removal which was cut short is finished.
    pub is_over: bool,
}

impl Run {
    /// Where the records are. All worktrees share it.
    pub fn folder(repo: &Repo) -> PathBuf {
        repo.common_dir().join("glla-runs")
    }

    /// Sorted by name.
    pub fn all(repo: &Repo) -> Vec<Self> {
        let files = fs::read_dir(Self::folder(repo)).into_iter().flatten().flatten().map(|file| file.path());
        let records = files.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut runs: Vec<Self> = records.filter_map(|path| crate::store::private::load(&path)).collect();
        for run in runs.iter_mut().filter(|run| !run.is_over && !run.path.exists()) {
            if let Some(path) = repo.find_worktree(&run.name, &run.branch) {
                run.path = path;
            }
        }
        // A copy of a repository has the records of the original's runs.
        runs.retain(|run| !repo.is_anothers_worktree(&run.path));
        runs.sort_by(|one, other| one.name.cmp(&other.name));
        runs
    }

    /// The run whose worktree this is.
    pub fn of(repo: &Repo) -> Option<Self> {
        Self::all(repo).into_iter().find(|run| run.path == repo.root())
    }

    /// The run of this name. With no name, the run whose worktree this is, or else the only one.
    pub fn pick(repo: &Repo, name: Option<&str>) -> Result<Self> {
        let runs = Self::all(repo);
        let found = match (name, &runs[..]) {
            (Some(name), _) => runs.iter().find(|run| run.name == name || run.branch == name),
            (None, [only]) => Some(only),
            (None, _) => runs.iter().find(|run| run.path == repo.root()),
        };
        let names: Vec<&str> = runs.iter().map(|run| run.name.as_str()).collect();
        found.cloned().ok_or_else(|| {
            let message = match name {
                Some(name) => format!("there is no run `{}`", text::one_line(name, 60)),
                None if runs.is_empty() => "no run has a worktree of its own".to_owned(),
                None => "there are several runs".to_owned(),
            };
            let hint = if runs.is_empty() {
                "`--worktree` starts one".to_owned()
            } else {
                format!("name one of {}", text::some_of(&names))
            };
            Error::usage(message).hint(hint)
        })
    }

    /// The run that this project's plan was handed to, and whose copy is so the live one.
    pub fn holding(project: &Project) -> Option<Self> {
        Self::all(&project.repo).into_iter().find(|run| run.holds(project) && run.is_on_disk())
    }

    /// Whether it works on this project's plan, as that is still confirmed there.
    pub fn holds(&self, project: &Project) -> bool {
        let is_ours =
            |record: &Record| record.plan == self.plan && Some(record.confirmed_at) == self.confirmed_at;
        self.confirmed_at.is_some()
            && self.origin == project.root()
            && self.plan == project.plan_path
            && project.record().as_ref().is_some_and(is_ours)
    }

    pub fn is_on_disk(&self) -> bool {
        !self.is_over && self.path.join(".git").exists()
    }

    pub fn open(&self) -> Result<Project> {
        if !self.is_on_disk() {
            let name = &self.name;
            return Err(Error::surroundings(format!("the worktree of run `{name}` is gone")).hint(format!(
                "its commits are on branch {}; `glla drop {name}` forgets the run",
                self.branch
            )));
        }
        Project::open_at(&self.path, Some(Path::new(&self.plan))).map_err(|error| {
            if self.origin.exists() {
                error
            } else {
                error.hint("if you have moved the repository, run `git worktree repair` in it")
            }
        })
    }

    /// The person's copy of the plan, if it has changed since it was handed to this run.
    pub fn edited_copy(&self, repo: &Repo) -> Option<PathBuf> {
        self.confirmed_at?;
        let (path, handed) =
            (self.origin.join(&self.plan), repo.read_as_file(&self.start, &self.plan).ok()??);
        let is_same = fs::read_to_string(&path).ok()?.lines().eq(String::from_utf8_lossy(&handed).lines());
        (!is_same && self.holds(&Project::open_at(&self.origin, Some(&path)).ok()?)).then_some(path)
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        let record = serde_json::to_vec(self).cannot("encode the run")?;
        let saved =
            fs::create_dir_all(Self::folder(repo)).and_then(|()| file::replace(&self.file(repo), record));
        saved.cannot(format_args!("record run `{}`", self.name))
    }

    pub(super) fn forget(&self, repo: &Repo) -> Result<()> {
        crate::repo::remove(&self.file(repo)).cannot(format_args!("forget run `{}`", self.name))
    }

    /// Runs land and are dropped one at a time. This waits for its turn.
    pub fn lock(repo: &Repo) -> Result<File> {
        let lock = fs::create_dir_all(Self::folder(repo))
            .and_then(|()| File::create(Self::folder(repo).join("lock")));
        lock.and_then(|lock| lock.lock().map(|()| lock)).cannot("lock the runs")
    }

    fn file(&self, repo: &Repo) -> PathBuf {
        Self::folder(repo).join(format!("{}.json", self.name))
    }
}
