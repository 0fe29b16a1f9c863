//! Waiting for an editor to finish with a file that it still holds open.

use std::fs::File;
use std::thread;
use std::time::{Duration, Instant};

/// A program may keep a file open for good, so the wait has an end.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn wait_for_none(file: &File) {
    let start = Instant::now();
    while has_writer(file) && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(1));
    }
}

/// The kernel refuses a read lease on a file that is open for writing.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn has_writer(file: &File) -> bool {
    use std::io;
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    let descriptor = file.as_raw_fd();
    // SAFETY: these calls take integers only, and the descriptor is open.
    unsafe {
        // A broken lease raises SIGIO, which would end us; SIGURG is ignored.
        libc::fcntl(descriptor, F_SETSIG, libc::SIGURG);
        if libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) == -1 {
            return io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN);
        }
        libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_UNLCK);
    }
    false
}

#[cfg(not(target_os = "linux"))]
fn has_writer(_: &File) -> bool {
    false
}
