//! Finds the processes that agents and checks left running, and no others.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::system::{self, Row};
use super::table::Table;
use super::{Launch, Process, programs, reaper};
use crate::text;

/// A process is ours if it carries our mark in its environment, descends from one that does, or fell to us as an
/// orphan. One that shows no environment, as the system's own programs on macOS do, is ours if its session is.
/// Each owner's mark is a variable of its own, so the children of a nested run carry both.
#[derive(Debug, Clone)]
pub struct Owner {
    mark: String,
    has_seen_strays: Arc<AtomicBool>,
}

impl Owner {
    /// The same `key` finds the processes of an earlier run.
    pub fn new(key: &str) -> Self {
        Self { mark: format!("{MARK_PREFIX}{}", &text::sha256(key)[..24]), has_seen_strays: Arc::default() }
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
    pub fn jobs(&self, spare: &[Process]) -> Vec<Process> {
        let mut jobs = self.search();
        jobs.retain(|job| !job.is_among(spare));
        jobs
    }

    /// True only if this process has no descendant, and no earlier run was seen to have left one. It costs no search.
    pub fn is_alone(&self) -> bool {
        !self.has_seen_strays.load(Ordering::Relaxed) && reaper::has_no_descendants()
    }

    /// `jobs` with nothing spared: what a killed run left behind.
    pub fn strays(&self) -> Vec<Process> {
        let strays = self.search();
        self.has_seen_strays.fetch_or(!strays.is_empty(), Ordering::Relaxed);
        strays
    }

    fn search(&self) -> Vec<Process> {
        // A process that forks and exits during a search hides its child from it, so that search is repeated.
        let mut search = self.search_once();
        for _ in 0..3 {
            if !search.raced {
                break;
            }
            search = self.search_once();
        }
        tracing::debug!(pids = ?Vec::from_iter(search.found.iter().map(|job| job.pid)), "searched for our processes");
        search.found
    }

    fn search_once(&self) -> Search {
        let listed = system::list();
        let table = Table::of(&listed);
        let lineage = lineage();
        let pids: BTreeSet<u32> = lineage.iter().map(|row| row.pid).collect();
        let Some(this) = lineage.first() else { return Search { found: Vec::new(), raced: false } };

        let others = || table.rows().filter(|row| row.alive && !pids.contains(&row.pid));
        let mut roots: Vec<&Row> = others().filter(|row| self.owns(row, this)).collect();
        let mut sessions = self.claimed_sessions(&table);
        sessions.extend(roots.iter().map(|row| row.session));
        sessions.retain(|&session| session != 0 && lineage.iter().all(|row| row.session != session));
        roots.extend(
            others().filter(|row| sessions.contains(&row.session) && system::environment(row.pid).is_empty()),
        );
        let ours = table.families(roots.iter().map(|row| row.pid));
        let housekeeping = table.families(
            ours.iter().copied().filter(|&pid| programs::is_git_housekeeping(&system::arguments(pid))),
        );

        let raced =
            listed.iter().any(|&pid| table.get(pid).is_none_or(|row| !row.alive && row.parent == this.pid));
        Search { found: table.processes(ours.difference(&housekeeping).copied()), raced }
    }

    fn claimed_sessions(&self, table: &Table) -> BTreeSet<u32> {
        let mut claims = claims();
        // The leader was gone at the claim, so a process with its id shows that the id has been given out again.
        claims.retain(|(mark, session)| {
            *mark != self.mark
                || table.get(*session).is_none() && table.rows().any(|row| row.session == *session)
        });
        claims.iter().filter(|(mark, _)| *mark == self.mark).map(|(_, session)| *session).collect()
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
pub(super) const EXEMPTION: &str = "GLLA_NOT_A_JOB_OF";

pub(super) fn marks_of(launch: &Launch) -> Vec<String> {
    let names = launch.env.iter().filter_map(|(name, _)| name.to_str());
    names.filter(|name| name.starts_with(MARK_PREFIX)).map(str::to_owned).collect()
}

/// Notes that a child with these marks has exited and left jobs in its session, where they would not fall to us.
pub(super) fn claim_session(session: u32, marks: &[String]) {
    if !reaper::adopts() {
        claims().extend(marks.iter().map(|mark| (mark.clone(), session)));
    }
}

const MARK_PREFIX: &str = "GLLA_OWNER_";

/// Each session with the mark of its owner.
fn claims() -> MutexGuard<'static, Vec<(String, u32)>> {
    static CLAIMS: Mutex<Vec<(String, u32)>> = Mutex::new(Vec::new());
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Search {
    found: Vec<Process>,
    raced: bool,
}

/// This process, then its ancestors.
fn lineage() -> Vec<Row> {
    let parent = |row: &Row| if row.parent == row.pid { None } else { system::row(row.parent) };
    std::iter::successors(system::row(std::process::id()), parent).collect()
}
