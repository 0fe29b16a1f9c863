//! The files whose change may change the status, or mean that a coordinator has started.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::config;
use crate::project::{Project, Run};
use crate::store::journal;

#[derive(PartialEq)]
pub struct Files {
    paths: Vec<PathBuf>,
    /// The paths' folders that exist. A save may replace a file, so it is these that are watched.
    folders: Vec<PathBuf>,
    pub has_runs: bool,
}

impl Files {
    pub fn of(project: &Project) -> Self {
        let (root, git) = (project.root(), project.repo.git_dir());
        let runs = Run::all(&project.repo);
        let mut paths = vec![
            Run::folder(&project.repo),
            project.plan_file(),
            root.join(".glla"),
            root.join(config::PROJECT_FILE),
            git.join("HEAD"),
            // Every coordinator writes its lock, also one that carries out a single command.
            git.join("glla-coordinator"),
            journal::path(&project.state_dir),
        ];
        for run in &runs {
            paths.push(run.origin.join(&run.plan));
            paths.push(Run::folder(&project.repo).join(format!("{}.json", run.name)));
            paths.extend(run.open().map(|project| journal::path(&project.state_dir)));
        }
        let paths: Vec<PathBuf> =
            paths.into_iter().map(|path| fs::canonicalize(&path).unwrap_or(path)).collect();
        let folders = paths.iter().filter_map(|path| path.parent().filter(|folder| folder.is_dir()));
        Self { folders: folders.map(Path::to_owned).collect(), paths, has_runs: !runs.is_empty() }
    }

    /// `None` if the system has no watcher left to give. Comparing `stamps` then finds the changes.
    pub fn watch(&self, on_change: impl Fn() + Send + 'static) -> Option<RecommendedWatcher> {
        let paths = self.paths.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            let concerns_us = |changed: &PathBuf| paths.iter().any(|path| path.starts_with(changed));
            if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(concerns_us)) {
                on_change();
            }
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(handler, config).ok()?;
        for folder in &self.folders {
            watcher.watch(folder, RecursiveMode::NonRecursive).ok();
        }
        Some(watcher)
    }

    pub fn stamps(&self) -> Vec<Option<SystemTime>> {
        self.paths.iter().map(|path| path.metadata().and_then(|file| file.modified()).ok()).collect()
    }
}
