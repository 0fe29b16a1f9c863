//! Puts the embedded extension where pi finds it, and tells how the one that is there stands.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use crate::error::{Context, Error, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Written by the installer, so a folder without it is someone else's.
const STAMP: &str = "installed.ts";
/// The packages that register the same commands.
const PREDECESSORS: [&str; 2] = ["pi-goal-list-loop-audit", "pi-goals"];

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("extension/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embedded![
    "binary.ts",
    "commands.ts",
    "dialogs.ts",
    "drafting.ts",
    "feed.ts",
    "guard.ts",
    "host.ts",
    "index.ts",
    "places.ts",
    "reminder.ts",
    "table.ts",
    "tools.ts",
    "widget.ts"
];

#[derive(Debug, Clone, PartialEq)]
pub struct Standing {
    /// Where the extension is, or would be.
    pub folder: PathBuf,
    pub installed: Installed,
    /// pi's sources of GLLA and pi-goals, as `pi remove` takes them, or their files.
    pub clashes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Installed {
    Absent,
    Current,
    /// Its version. That is ours if its files were changed, or came from another build.
    Other(String),
}

/// `project` is a folder whose own pi settings are looked at too.
pub fn standing(project: Option<&Path>) -> Result<Standing> {
    let agent_dir = agent_dir()?;
    let folder = agent_dir.join("extensions/glla");
    let is_there = |(name, source): (&str, String)| {
        fs::read_to_string(folder.join(name)).is_ok_and(|found| found == source)
    };
    let installed = match fs::read_to_string(folder.join(STAMP)) {
        Err(_) => Installed::Absent,
        Ok(stamp) => match stamp.split('"').nth(1).unwrap_or("unknown") {
            VERSION if files().all(is_there) => Installed::Current,
            version => Installed::Other(version.to_owned()),
        },
    };
    let homes = [agent_dir].into_iter().chain(project.map(|project| project.join(".pi")));
    Ok(Standing { folder, installed, clashes: homes.flat_map(|home| predecessors_in(&home)).collect() })
}

impl Standing {
    /// What the clash does, and how to mend it.
    pub fn clash_warning(&self) -> Option<String> {
        (!self.clashes.is_empty()).then(|| {
            format!(
                "pi also loads {}, which has commands of the same names, so they reach neither extension; \
                 remove it with `pi remove SOURCE`, or delete its file",
                self.clashes.join(" and ")
            )
        })
    }

    /// Replaces the whole folder, so that pi never loads files of two versions.
    pub fn install(&self) -> Result<()> {
        if self.installed == Installed::Absent
            && self.folder.read_dir().is_ok_and(|mut it| it.next().is_some())
        {
            return Err(Error::surroundings(format!("{} holds another extension", self.folder.display()))
                .hint("move it away, and run `glla pi install` again"));
        }
        let program = env::current_exe().cannot("find the glla program")?;
        let stamp = format!(
            "export const VERSION = {};\nexport const INSTALLER = {};\n",
            json!(VERSION),
            json!(program.to_string_lossy())
        );
        let extensions = self.folder.parent().unwrap_or(&self.folder);
        let replace = || {
            fs::create_dir_all(extensions)?;
            // pi looks only one level down, so it does not see what is in here.
            let spare = tempfile::tempdir_in(extensions)?;
            let new = spare.path().join("new");
            fs::create_dir(&new)?;
            for (name, source) in files().chain([(STAMP, stamp)]) {
                fs::write(new.join(name), source)?;
            }
            if self.folder.is_dir() {
                fs::rename(&self.folder, spare.path().join("old"))?;
            }
            fs::rename(new, &self.folder)
        };
        replace().cannot(format_args!("write {}", self.folder.display()))
    }

    /// False if there was nothing of ours to remove.
    pub fn uninstall(&self) -> Result<bool> {
        if self.installed == Installed::Absent {
            return Ok(false);
        }
        fs::remove_dir_all(&self.folder).cannot(format_args!("remove {}", self.folder.display()))?;
        Ok(true)
    }
}

/// The shell rule is shared with the agents' guard, and is installed beside the rest.
fn files() -> impl Iterator<Item = (&'static str, String)> {
    let shared = ("shell-rule.ts", include_str!("../agent/shell-rule.ts"));
    let all = FILES.iter().copied().chain([shared]);
    all.map(|(name, source)| (name, source.replace("\"../../agent/", "\"./")))
}

fn agent_dir() -> Result<PathBuf> {
    let named = env::var_os("PI_CODING_AGENT_DIR").filter(|folder| !folder.is_empty());
    let folder = PathBuf::from(named.unwrap_or_else(|| "~/.pi/agent".into()));
    let Ok(in_home) = folder.strip_prefix("~") else { return Ok(folder) };
    let home =
        env::home_dir().ok_or_else(|| Error::surroundings("cannot find your home folder").hint("set HOME"));
    Ok(home?.join(in_home))
}

fn predecessors_in(home: &Path) -> Vec<String> {
    let settings = fs::read_to_string(home.join("settings.json")).unwrap_or_default();
    let settings: Value = serde_json::from_str(settings.trim_start_matches('\u{feff}')).unwrap_or_default();
    let listed = ["packages", "extensions"].into_iter().filter_map(|key| settings[key].as_array()).flatten();
    // An empty filter, or a leading `!` or `-`, switches one off.
    let listed = listed.filter(|entry| entry["extensions"] != json!([]));
    let listed = listed.filter_map(|entry| entry.as_str().or(entry["source"].as_str()));
    let listed = listed.filter(|source| !source.starts_with(['!', '-'])).map(str::to_owned);
    let dropped_in = home.join("extensions").read_dir().into_iter().flatten().flatten();
    let names =
        |source: &str| source.split(['/', ':', '@', '.', '#']).any(|part| PREDECESSORS.contains(&part));
    let dropped_in = dropped_in.filter(|entry| names(&entry.file_name().to_string_lossy()));
    listed
        .filter(|source| names(source))
        .chain(dropped_in.map(|entry| entry.path().display().to_string()))
        .collect()
}
