//! Time and memory of other processes.

use std::process::{Command, Stdio};
use std::time::Instant;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

const MIB: f64 = (1 << 20) as f64;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The most that it, or any child that it waited for, held.
    pub peak_mib: f64,
}

/// Runs a command that must succeed.
#[expect(clippy::zombie_processes, reason = "wait4 reaps it, and tells its memory too")]
pub fn cost(command: &mut Command) -> Cost {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
    #[allow(unsafe_code)]
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Cost { seconds: start.elapsed().as_secs_f64(), peak_mib: usage.ru_maxrss as f64 * unit / MIB }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median seconds of each of two things, run in turn so that both meet the same load.
pub fn in_turn(rounds: usize, mut one: impl FnMut() -> f64, mut other: impl FnMut() -> f64) -> (f64, f64) {
    let (ones, others): (Vec<f64>, Vec<f64>) = (0..rounds).map(|_| (one(), other())).unzip();
    (median(ones), median(others))
}

/// A live process's resident MiB, and the milliseconds of CPU that it has used.
pub fn footprint(pid: u32) -> (f64, u64) {
    let (mut system, pid) = (System::new().unwrap(), Pid::from_u32(pid));
    let wanted = ProcessRefreshKind::nothing().with_memory().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    let process = system.process(pid).unwrap();
    (process.memory() as f64 / MIB, process.accumulated_cpu_time())
}
