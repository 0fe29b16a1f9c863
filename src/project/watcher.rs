//! Noticing that the plan or the terms were saved.

use std::fs;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Project;
use crate::error::{Context, Result};

pub struct Watcher {
    _inner: RecommendedWatcher,
}

impl Watcher {
    /// Watches folders, since a save may replace the file. What it misses, a slow poll finds.
    pub fn start(project: &Project, on_change: impl Fn() + Send + 'static) -> Result<Self> {
        let plan = fs::canonicalize(project.plan_file()).unwrap_or_else(|_| project.plan_file());
        let terms = project.root().join(".glla");
        let (plan_folder, terms_folder) = (plan.parent().unwrap_or(&plan).to_owned(), terms.clone());
        let handler = move |event: notify::Result<notify::Event>| {
            let concerns_us = |path: &std::path::PathBuf| *path == plan || path.starts_with(&terms);
            if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(concerns_us)) {
                on_change();
            }
        };
        // By default, our own reading of the plan would be an event too.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut inner = RecommendedWatcher::new(handler, config).cannot("watch the plan")?;
        inner.watch(&plan_folder, RecursiveMode::NonRecursive).cannot("watch the plan")?;
        if terms_folder.is_dir() {
            inner.watch(&terms_folder, RecursiveMode::NonRecursive).cannot("watch .glla")?;
        }
        Ok(Self { _inner: inner })
    }
}
