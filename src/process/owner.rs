//! Finds the processes that agents and checks left running, and no others.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::system::{self, Listed, Row};
use super::table::Table;
use super::{Launch, Process, reaper};
use crate::text;

/// A process is ours if it carries our mark in its environment, descends from one that does, or fell to us as an
/// orphan. Each owner's mark is a variable of its own, so the children of a nested run carry both.
#[derive(Debug, Clone)]
pub struct Owner {
    mark: String,
    /// Processes that proved to be someone else's, which need not be read again.
    strangers: Arc<Mutex<HashSet<Listed>>>,
    has_seen_strays: Arc<AtomicBool>,
}

impl Owner {
    /// The same `key` finds the processes of an earlier run.
    pub fn new(key: &str) -> Self {
        Self {
            mark: format!("{MARK_PREFIX}{}", &text::sha256(key)[..24]),
            strangers: Arc::default(),
            has_seen_strays: Arc::default(),
        }
    }

    /// The mark, to put on every agent and check.
    pub fn env(&self) -> (OsString, OsString) {
        (self.mark.clone().into(), "1".into())
    }

    /// Where the system allows it, makes orphaned descendants this process's children, so that one that emptied its
    /// environment is still found. From then on, a child in a new session must be [`Awaited`](super::Awaited).
    pub fn adopt_orphans(&self) {
        reaper::start();
    }

    /// What is ours and alive, but for exactly `spare`, this process, its ancestors and git's housekeeping.
    /// Of other people's processes it reads only those that are new since the last call.
    pub fn jobs(&self, spare: &[Process]) -> Vec<Process> {
        let mut strangers = self.strangers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut jobs = self.search(&mut strangers);
        jobs.retain(|job| !job.is_among(spare));
        jobs
    }

    /// True only if this process has no descendant, and no earlier run was seen to have left one. It costs no search.
    pub fn is_alone(&self) -> bool {
        !self.has_seen_strays.load(Ordering::Relaxed) && reaper::has_no_descendants()
    }

    /// `jobs` with nothing spared, by reading every process: what a killed run left behind.
    pub fn strays(&self) -> Vec<Process> {
        let strays = self.search(&mut HashSet::new());
        self.has_seen_strays.fetch_or(!strays.is_empty(), Ordering::Relaxed);
        strays
    }

    fn search(&self, strangers: &mut HashSet<Listed>) -> Vec<Process> {
        // A process that forks and exits during a search hides its child from it, so that search is repeated.
        let mut search = self.search_once(strangers);
        for _ in 0..3 {
            if !search.raced {
                break;
            }
            search = self.search_once(strangers);
        }
        search.found
    }

    fn search_once(&self, strangers: &mut HashSet<Listed>) -> Search {
        let (known, fresh): (Vec<_>, Vec<_>) =
            system::list().into_iter().partition(|one| strangers.contains(one));
        let table = Table::of(fresh.iter().map(|listed| listed.pid));
        let lineage = lineage();
        let pids: BTreeSet<u32> = lineage.iter().map(|row| row.pid).collect();
        let Some(this) = lineage.first() else { return Search { found: Vec::new(), raced: false } };

        let roots = table.rows().filter(|row| row.alive && !pids.contains(&row.pid) && self.owns(row, this));
        let ours = table.families(roots.map(|row| row.pid));
        let housekeeping =
            table.families(ours.iter().copied().filter(|&pid| is_housekeeping(&system::arguments(pid))));

        // Our descendants stay under watch, and so does a young process, which may not have its environment yet.
        let descendants = table.families([this.pid]);
        let settled = system::older_than(Duration::from_secs(2));
        let is_stranger =
            |row: &Row| settled(row) && !ours.contains(&row.pid) && !descendants.contains(&row.pid);
        let new_strangers = fresh.iter().filter(|listed| table.get(listed.pid).is_some_and(is_stranger));
        *strangers = known.into_iter().chain(new_strangers.copied()).collect();

        let raced = fresh
            .iter()
            .any(|listed| table.get(listed.pid).is_none_or(|row| !row.alive && row.parent == this.pid));
        Search { found: table.processes(ours.difference(&housekeeping).copied()), raced }
    }

    fn owns(&self, row: &Row, this: &Row) -> bool {
        // Whoever started this process may have passed the mark on to it, and so to its git and to their own children.
        if row.session == this.session && std::env::var_os(&self.mark).is_some() {
            return false;
        }
        let environment = system::environment(row.pid);
        let has = |name: &str, value: &str| environment.contains(&format!("{name}={value}").into());
        if has(EXEMPTION, &this.pid.to_string()) {
            return false;
        }
        let is_child = row.parent == this.pid && row.session != this.session;
        has(&self.mark, "1") || is_child && reaper::is_adopted(row.pid)
    }
}

/// For a launch with no mark, such as the notify command: a variable that keeps its orphans from counting as jobs.
pub(super) fn exemption_for(launch: &Launch) -> Option<(&'static str, String)> {
    let marked = launch.env.iter().any(|(key, _)| key.as_encoded_bytes().starts_with(MARK_PREFIX.as_bytes()));
    (!marked).then(|| (EXEMPTION, std::process::id().to_string()))
}

const MARK_PREFIX: &str = "GLLA_OWNER_";
const EXEMPTION: &str = "GLLA_NOT_A_JOB_OF";

struct Search {
    found: Vec<Process>,
    raced: bool,
}

/// This process, then its ancestors.
fn lineage() -> Vec<Row> {
    let parent = |row: &Row| if row.parent == row.pid { None } else { system::row(row.parent) };
    std::iter::successors(system::row(std::process::id()), parent).collect()
}

/// What git starts by itself and leaves running on purpose, the signing helpers included.
fn is_housekeeping(arguments: &[String]) -> bool {
    const CHORES: [&str; 4] = ["gc", "maintenance", "fsmonitor--daemon", "credential-cache--daemon"];
    const SIGNING: [&str; 4] = ["gpg-agent", "keyboxd", "scdaemon", "dirmngr"];
    let mut words = arguments.iter().map(String::as_str);
    let program = words.next().and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or_default();
    if program != "git" {
        return SIGNING.contains(&program)
            || program.strip_prefix("git-").is_some_and(|name| CHORES.contains(&name));
    }
    while let Some(word) = words.next() {
        match word {
            "-c" | "-C" | "--git-dir" | "--work-tree" => _ = words.next(),
            _ if word.starts_with('-') => {}
            _ => return CHORES.contains(&word),
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn housekeeping_is_known_by_program_and_subcommand() {
        let check = |line: &str| is_housekeeping(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert!(check("/usr/lib/git-core/git maintenance run --auto --detach"));
        assert!(check("git -c gc.auto=1 -C repo --no-pager gc"));
        assert!(check("git-credential-cache--daemon socket"));
        assert!(check("gpg-agent --daemon"));
        assert!(!check("git -C gc commit -m gc") && !check("python gc") && !check("git") && !check(""));
    }
}
