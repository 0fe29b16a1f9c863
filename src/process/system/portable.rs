//! Processes on any other Unix, through sysinfo.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::io::unix::AsyncFd;

use super::Row;

pub fn list() -> Vec<u32> {
    let Some(system) = read(ProcessesToUpdate::All, basics()) else { return Vec::new() };
    system.processes().keys().map(|pid| pid.as_u32()).collect()
}

#[allow(unsafe_code)]
pub fn row(pid: u32) -> Option<Row> {
    inspect(pid, basics(), |process| Row {
        pid,
        parent: process.parent().map_or(0, Pid::as_u32),
        // SAFETY: getpgid takes and returns plain numbers.
        group: unsafe { libc::getpgid(pid.cast_signed()) }.cast_unsigned(),
        session: process.session_id().map_or(0, Pid::as_u32),
        started: process.start_time(),
        alive: process.status() != ProcessStatus::Zombie,
    })
}

pub fn arguments(pid: u32) -> Vec<String> {
    let words =
        |process: &Process| process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect();
    inspect(pid, basics().with_cmd(UpdateKind::Always), words).unwrap_or_default()
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    inspect(pid, basics().with_cwd(UpdateKind::Always), |process| Some(process.cwd()?.to_owned()))?
}

/// `KEY=value` entries. Empty for a process that we may not read.
pub fn environment(pid: u32) -> Vec<OsString> {
    inspect(pid, basics().with_environ(UpdateKind::Always), |process| process.environ().to_vec())
        .unwrap_or_default()
}

/// There is none, so callers poll.
pub fn exit_notice(_pid: u32) -> Option<AsyncFd<OwnedFd>> {
    None
}

pub fn become_subreaper() -> bool {
    false
}

/// The machine has one set of ids. A container on it runs Linux, whose word differs.
pub fn pid_namespace() -> String {
    "machine".to_owned()
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn read(which: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details);
    Some(system)
}

fn inspect<T>(pid: u32, details: ProcessRefreshKind, take: impl FnOnce(&Process) -> T) -> Option<T> {
    i32::try_from(pid).ok()?;
    let pid = Pid::from_u32(pid);
    read(ProcessesToUpdate::Some(&[pid]), details)?.process(pid).map(take)
}
