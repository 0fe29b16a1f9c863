//! The machine's processes at one moment, and who descends from whom.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::programs;
use super::system::{self, Row};
use crate::text;

/// One process, told apart from any later holder of its id.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// Stands for its start time. Compare it only for equality.
    pub started: u64,
    /// One printable line.
    pub command: String,
}

impl Process {
    /// `None` unless it is alive.
    pub fn find(pid: u32) -> Option<Self> {
        system::row(pid).filter(|row| row.alive).as_ref().map(Self::from)
    }

    /// A zombie is not.
    pub fn is_alive(&self) -> bool {
        system::row(self.pid).is_some_and(|row| row.alive && row.started == self.started)
    }

    /// Leaves out the command, which a process may change.
    pub fn is_among(&self, processes: &[Self]) -> bool {
        processes.iter().any(|other| (other.pid, other.started) == (self.pid, self.started))
    }
}

/// Those of `roots` that are alive, and all their descendants.
pub fn with_descendants(roots: &[Process]) -> Vec<Process> {
    if roots.is_empty() {
        return Vec::new();
    }
    let table = Table::read();
    let same = |root: &&Process| table.get(root.pid).is_some_and(|row| row.started == root.started);
    table.processes(table.families(roots.iter().filter(same).map(|root| root.pid)))
}

/// The compiler servers among `jobs`, with their descendants. They are nobody's work, and can be ended unasked.
pub fn compiler_servers(jobs: &[Process]) -> Vec<Process> {
    let servers = jobs.iter().filter(|job| programs::is_compiler_server(&system::arguments(job.pid)));
    with_descendants(&Vec::from_iter(servers.cloned()))
}

/// Whether a program of this name is running in this folder, or below it.
pub fn is_running_in(program: &str, folder: &Path) -> bool {
    system::list().into_iter().any(|pid| {
        system::folder(pid).is_some_and(|own| own.starts_with(folder))
            && system::arguments(pid).first().is_some_and(|first| Path::new(first).ends_with(program))
    })
}

/// `None` if the process is gone. It is 0 in a container, for a session that began outside.
#[allow(unsafe_code)]
pub fn session_of(pid: u32) -> Option<u32> {
    // SAFETY: getsid takes and returns plain numbers.
    unsafe { libc::getsid(pid.cast_signed()) }.try_into().ok()
}

impl From<&Row> for Process {
    fn from(row: &Row) -> Self {
        let command = text::one_line(&system::arguments(row.pid).join(" "), 200);
        Self { pid: row.pid, started: row.started, command }
    }
}

pub(super) struct Table {
    rows: BTreeMap<u32, Row>,
}

impl Table {
    pub fn read() -> Self {
        Self::of(&system::list())
    }

    pub fn of(pids: &[u32]) -> Self {
        Self { rows: pids.iter().filter_map(|&pid| Some((pid, system::row(pid)?))).collect() }
    }

    pub fn get(&self, pid: u32) -> Option<&Row> {
        self.rows.get(&pid)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.values()
    }

    /// The roots and their descendants.
    pub fn families(&self, roots: impl IntoIterator<Item = u32>) -> BTreeSet<u32> {
        let edges: BTreeSet<(u32, u32)> = self.rows().map(|row| (row.parent, row.pid)).collect();
        let (mut found, mut next) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(pid) = next.pop() {
            if found.insert(pid) {
                next.extend(edges.range((pid, 0)..=(pid, u32::MAX)).map(|&(_, child)| child));
            }
        }
        found
    }

    pub fn group(&self, leader: u32) -> Vec<Process> {
        self.processes(self.rows().filter(|row| row.group == leader).map(|row| row.pid))
    }

    /// What stems from a session's leader and has left its group.
    pub fn outside_group(&self, leader: u32) -> Vec<Process> {
        let mut family = self.families(self.rows().filter(|row| row.session == leader).map(|row| row.pid));
        family.retain(|&pid| self.get(pid).is_some_and(|row| row.group != leader));
        self.processes(family)
    }

    /// Those that are alive.
    pub fn processes(&self, pids: impl IntoIterator<Item = u32>) -> Vec<Process> {
        pids.into_iter().filter_map(|pid| self.get(pid)).filter(|row| row.alive).map(Process::from).collect()
    }
}
