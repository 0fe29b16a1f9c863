//! The user's settings that decide how a blob becomes a file, recorded before any worker can add to them.

use std::fs;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::repo::Repo;
use crate::repo::git::records;

const RECORD: &str = "filters.json";
const SETTINGS: &str =
    r"^(filter\..*|lfs\.storage|core\.(autocrlf|eol|symlinks|ignorecase|precomposeunicode))$";

#[derive(Debug, Serialize, Deserialize)]
pub struct Filters {
    pub settings: Vec<(String, String)>,
    /// The repository's `info/attributes`.
    pub local_attributes: Vec<u8>,
    /// The user's `core.attributesFile`.
    pub user_attributes: Vec<u8>,
}

impl Filters {
    /// The record in this folder, made now if there is none.
    pub fn recorded(repo: &Repo, folder: &Path) -> Result<Self> {
        Self::load(folder).map_or_else(|| Self::record(repo, folder), Ok)
    }

    pub fn load(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
    }

    pub fn record(repo: &Repo, folder: &Path) -> Result<Self> {
        let listing = repo.git(&["config", "-z", "--get-regexp", SETTINGS]).answer()?.unwrap_or_default();
        let settings = records(&listing).into_iter().map(|record| {
            let record = String::from_utf8_lossy(&record);
            let (name, value) = record.split_once('\n').unwrap_or((&record, "true"));
            (name.to_owned(), value.to_owned())
        });
        let filters = Self {
            settings: settings.collect(),
            local_attributes: fs::read(repo.common_dir.join("info/attributes")).unwrap_or_default(),
            user_attributes: user_attributes(repo)?.and_then(|file| fs::read(file).ok()).unwrap_or_default(),
        };
        filters.save(folder).map(|()| filters)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let save = || {
            fs::create_dir_all(folder)?;
            crate::file::replace_unsynced(&folder.join(RECORD), &serde_json::to_vec(self)?)
        };
        save().cannot("record the repository's filters")
    }
}

fn user_attributes(repo: &Repo) -> Result<Option<PathBuf>> {
    let named = repo.git(&["config", "--type=path", "core.attributesFile"]).optional_line()?;
    let usual = || {
        use etcetera::BaseStrategy;
        Some(etcetera::base_strategy::Xdg::new().ok()?.config_dir().join("git/attributes"))
    };
    Ok(named.map(|file| repo.root().join(file)).or_else(usual))
}
