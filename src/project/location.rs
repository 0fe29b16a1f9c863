//! One plan in one worktree: where its files are, and which of them are not the work.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{Record, plan_file};

use crate::config::{self, Backend, Settings, Source};
use crate::error::{Context, Error, Result};
use crate::event::Role;
use crate::history::{self, Proof, Search};
use crate::id::GoalId;
use crate::plan::Goal;
use crate::repo::{Content, Dirty, How, Repo};
use crate::store::{DEFAULT_PLAN, TermFiles, evidence_path};
use crate::text;

pub(super) const LEDGER_REFS: &str = "refs/glla/plans/";

pub struct Project {
    pub repo: Repo,
    /// The plan's path in the repository. For a link to a file inside it, the target's.
    pub plan_path: String,
    pub state_dir: PathBuf,
    /// The link by which the plan was named, if that is not `plan_path`.
    link: Option<String>,
    /// Fixed when the project is opened, so that a worker cannot leave a run by switching branch.
    branch: RefCell<Option<String>>,
    /// The records of this branch's other plans, as they were when the project was opened.
    pub neighbours: Vec<Record>,
}

impl Project {
    /// Opens the plan that was named, else the last confirmed one, else `plan.md` at the root.
    pub fn open(plan: Option<&Path>) -> Result<Self> {
        let folder = env::current_dir().cannot("read the current folder")?;
        Self::open_at(&folder, plan)
    }

    pub fn open_at(folder: &Path, plan: Option<&Path>) -> Result<Self> {
        let repo = Repo::discover(folder)?;
        let root = fs::canonicalize(repo.root()).cannot("read the repository's folder")?;
        let branch = repo.branch()?.or_else(|| repo.rebased_branch());
        let mut neighbours = Record::all(&repo, &branch_refs(&repo, branch.as_deref()))?;
        let named = match (plan, neighbours.last()) {
            (Some(path), _) => folder.join(path),
            (None, Some(record)) if root.join(&record.plan).exists() => root.join(&record.plan),
            (None, _) if root.join(DEFAULT_PLAN).exists() => root.join(DEFAULT_PLAN),
            (None, Some(record)) => root.join(&record.plan),
            (None, None) => {
                let elsewhere = Record::all(&repo, &worktree_refs(&repo))?.pop();
                let remembered = elsewhere.map(|record| root.join(record.plan));
                remembered.filter(|path| path.exists()).unwrap_or_else(|| root.join(DEFAULT_PLAN))
            }
        };
        let (plan_path, link) = locate(&root, &named)?;
        neighbours.retain(|record| record.plan != plan_path);
        let state_dir = state_dir(&repo);
        Ok(Self { repo, plan_path, state_dir, link, branch: RefCell::new(branch), neighbours })
    }

    /// Another plan of this worktree, by its path in the repository.
    pub fn with_plan(&self, plan: &str) -> Result<Self> {
        Self::open_at(self.root(), Some(Path::new(plan)))
    }

    pub fn root(&self) -> &Path {
        self.repo.root()
    }

    pub fn plan_file(&self) -> PathBuf {
        self.root().join(&self.plan_path)
    }

    pub fn read_plan(&self) -> Result<String> {
        let mend = "HEAD holds it: bring it back with `git restore`, or in a sparse checkout `git sparse-checkout add`";
        let is_committed = || self.repo.blob_id("HEAD", &self.plan_path).is_ok_and(|blob| blob.is_some());
        plan_file::read(&self.plan_file(), &self.plan_path).map_err(|error| {
            if !self.plan_file().exists() && is_committed() { error.hint(mend) } else { error }
        })
    }

    /// The branch that this project works on.
    pub fn branch(&self) -> Result<String> {
        self.branch.borrow().clone().ok_or_else(|| {
            Error::surroundings("HEAD is not on a branch")
                .hint("run `git switch -c NAME`; sign-offs are commits on a branch")
        })
    }

    pub fn switch_to_new_branch(&self, name: &str) -> Result<()> {
        self.repo.create_branch(name)?;
        self.branch.replace(Some(name.to_owned()));
        Ok(())
    }

    /// The ref that holds what was confirmed for this worktree, branch and plan.
    pub fn ledger_ref(&self) -> String {
        format!("{}{}", branch_refs(&self.repo, self.branch.borrow().as_deref()), text::key(&self.plan_path))
    }

    /// What is confirmed of this plan on this branch, without its goals.
    pub fn record(&self) -> Option<Record> {
        let records =
            Record::all(&self.repo, &branch_refs(&self.repo, self.branch.borrow().as_deref())).ok()?;
        records.into_iter().find(|record| record.plan == self.plan_path)
    }

    /// This plan's records on every branch of the worktree, the last confirmed one last.
    pub fn records_of_all_branches(&self) -> Result<Vec<Record>> {
        let mut records = Record::all(&self.repo, &worktree_refs(&self.repo))?;
        records.retain(|record| record.plan == self.plan_path);
        Ok(records)
    }

    /// Names this worktree, branch and plan in private state and in requests.
    pub fn scope(&self) -> String {
        text::key(self.ledger_ref())
    }

    /// Names this worktree on this machine.
    pub fn worktree_key(&self) -> String {
        worktree_key(&self.repo)
    }

    /// The settings as their files have them now, confirmed or not.
    pub fn settings(&self) -> Result<Settings> {
        working_settings(&self.repo)
    }

    /// The settings under these terms.
    pub fn settings_under(&self, terms: &TermFiles) -> Result<Settings> {
        let project = terms.get(config::PROJECT_FILE);
        let project = project.map(|bytes| Source::from_bytes(config::PROJECT_FILE, bytes.to_vec()));
        settings_with(project.transpose()?)
    }

    pub fn term_files(&self) -> Result<TermFiles> {
        TermFiles::read(self.root(), &self.state_dir)
    }

    /// Whether a path is the person's to change at any time, and so no part of the work.
    pub fn is_plan_or_term(&self, path: &str) -> bool {
        TermFiles::covers(path) || self.plans().any(|plan| plan == path)
    }

    /// Whether a path is named as a swap or backup file of a plan is. Only an untracked file can be one.
    pub fn is_editors_name(&self, path: &str) -> bool {
        self.plans().any(|plan| plan_file::is_beside(plan, path))
    }

    pub fn is_work(&self, file: &Dirty) -> bool {
        let is_editors_file = match file.how {
            How::Untracked => self.is_editors_name(&file.path),
            // A worker's `git add -A` commits these, and the editor goes on writing them. What is committed is work like any other.
            How::Modified => self.plans().any(|plan| plan_file::is_swap_or_backup(plan, &file.path)),
            How::Staged | How::Hidden => false,
        };
        !is_editors_file && !self.is_plan_or_term(&file.path)
    }

    /// What history, up to HEAD, holds for each of these ticked goals.
    pub fn prove(&self, goals: &[&Goal]) -> Result<BTreeMap<GoalId, Proof>> {
        let is_plan = |path: &str| self.is_plan_or_term(path);
        history::prove(&Search { repo: &self.repo, tip: self.repo.head()?, is_plan: &is_plan }, goals)
    }

    fn plans(&self) -> impl Iterator<Item = &String> {
        let others = self.neighbours.iter().map(|record| &record.plan);
        [&self.plan_path].into_iter().chain(&self.link).chain(others)
    }

    /// What a commit holds of the plan when it reads `text`.
    pub fn plan_contents(&self, text: &str) -> Vec<(String, Option<Content>)> {
        let paths = [&self.plan_path].into_iter().chain(&self.link);
        paths.map(|path| (path.clone(), Some(self.content(path, text.as_bytes())))).collect()
    }

    /// What a commit holds of a file that reads `bytes`: a link stays a link, and a program a program.
    pub fn content(&self, path: &str, bytes: &[u8]) -> Content {
        let path = self.root().join(path);
        // The mode alone would not do: some file systems call every file executable.
        let is_program =
            bytes.starts_with(b"#!") && fs::metadata(&path).is_ok_and(|file| file.mode() & 0o100 != 0);
        match fs::read_link(&path) {
            Ok(target) => Content::Link(target),
            Err(_) if is_program => Content::Program(bytes.to_vec()),
            Err(_) => Content::File(bytes.to_vec()),
        }
    }

    /// The Markdown link from the plan to a goal's evidence.
    pub fn evidence_link(&self, id: &str) -> String {
        let path = evidence_path(id);
        format!("[{path}]({}{path})", "../".repeat(self.plan_path.matches('/').count()))
    }
}

fn worktree_key(repo: &Repo) -> String {
    text::key(repo.git_dir().as_os_str().as_encoded_bytes())
}

/// Where the ledgers of the worktree of this name are.
pub(super) fn ledger_refs(worktree: &str) -> String {
    format!("{LEDGER_REFS}{}/", text::key(worktree))
}

fn worktree_refs(repo: &Repo) -> String {
    ledger_refs(&repo.worktree_name())
}

fn branch_refs(repo: &Repo, branch: Option<&str>) -> String {
    format!("{}{}/", worktree_refs(repo), text::key(branch.unwrap_or_default()))
}

/// The plan's path in the repository, and the link that leads to it.
fn locate(root: &Path, named: &Path) -> Result<(String, Option<String>)> {
    let inside = |path: &Path| Some(path.strip_prefix(root).ok()?.to_str()?.to_owned());
    let folder = named.parent().and_then(|folder| fs::canonicalize(folder).ok());
    let path =
        folder.zip(named.file_name()).map_or_else(|| named.to_owned(), |(folder, name)| folder.join(name));
    let Some(given) = inside(&path) else {
        return Err(Error::usage(format!("the plan {} is outside the repository", named.display()))
            .hint(format!("move it into {}, since its history is the evidence", root.display())));
    };
    Ok(match fs::canonicalize(&path).ok().as_deref().and_then(inside) {
        Some(target) if target != given => (target, Some(given)),
        _ => (given, None),
    })
}

fn working_settings(repo: &Repo) -> Result<Settings> {
    settings_with(Source::read(&repo.root().join(config::PROJECT_FILE))?)
}

fn settings_with(project: Option<Source>) -> Result<Settings> {
    let mut settings = Settings::load(Source::read(&config::user_file()?)?.as_ref(), project.as_ref())?;
    // Inside pi, what the settings leave open follows the main conversation.
    let followed = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let model = followed("GLLA_PI_MODEL").filter(|model| !settings.forbids(model));
    for role in Role::ALL {
        let mut chain = settings.chain(role.name());
        for spec in chain.iter_mut().filter(|spec| spec.backend == Backend::Pi) {
            spec.model = spec.model.take().or(model.clone());
            spec.thinking = spec.thinking.take().or(followed("GLLA_PI_THINKING"));
        }
        settings.chains.insert(role.name().to_owned(), chain);
    }
    Ok(settings)
}

fn state_dir(repo: &Repo) -> PathBuf {
    // Bad settings are reported by whoever needs them; finding the state must not fail on them.
    match working_settings(repo).ok().and_then(|settings| settings.state_dir) {
        Some(folder) => repo.root().join(folder).join(worktree_key(repo)),
        None => repo.git_dir().join("glla"),
    }
}
