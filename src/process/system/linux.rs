//! Processes on Linux: `/proc`, process descriptors and the subreaper flag.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use rustix::process::{Pid, PidfdFlags, getpid, pidfd_open, set_child_subreaper};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::Row;

pub fn list() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn row(pid: u32) -> Option<Row> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name, field 2 in proc_pid_stat(5), may hold spaces and brackets.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let field = |number: usize| fields.get(number - 3).copied();
    let id = |number| field(number)?.parse::<u32>().ok();
    Some(Row {
        pid,
        parent: id(4)?,
        group: id(5)?,
        session: id(6)?,
        started: *BOOT | field(22)?.parse::<u64>().ok()?,
        // A process whose first thread has exited shows as a zombie while the others run.
        alive: !matches!(field(3)?, "Z" | "X") || id(20)? > 1,
    })
}

pub fn arguments(pid: u32) -> Vec<String> {
    strings(pid, "cmdline").iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// `KEY=value` entries. Empty for a process that we may not read.
pub fn environment(pid: u32) -> Vec<OsString> {
    strings(pid, "environ")
}

/// Becomes readable when the process exits.
#[allow(unsafe_code)]
pub fn exit_notice(pid: u32) -> Option<AsyncFd<OwnedFd>> {
    let descriptor = pidfd_open(Pid::from_raw(pid.try_into().ok()?)?, PidfdFlags::empty()).ok()?;
    // SAFETY: an owned descriptor stays open, and the same, for as long as it is held.
    unsafe { AsyncFd::register_with_interest(descriptor, Interest::READABLE) }.ok()
}

pub fn become_subreaper() -> bool {
    set_child_subreaper(Some(getpid())).is_ok()
}

/// Where this process's ids hold, as one word. An id that was recorded under another word names no process of ours.
pub fn pid_namespace() -> String {
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    // Every machine's first namespace has the same number.
    format!("{}/{}", boot_id(), namespace.display())
}

/// Start times count from the boot, so part of the boot's id goes above them. The sum still fits a JSON number.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    boot_id().get(..4).and_then(|digits| u64::from_str_radix(digits, 16).ok()).unwrap_or(0) << 37
});

fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

fn strings(pid: u32, file: &str) -> Vec<OsString> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    bytes
        .split(|&byte| byte == 0)
        .filter(|part| !part.is_empty())
        .map(|part| OsStr::from_bytes(part).into())
        .collect()
}
