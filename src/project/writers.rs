//! Waiting for an editor to finish with a file that it still holds open.

use std::fs::File;
use std::io::Seek;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// A program may keep a file open for good, so the wait has an end.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn wait_for_none(file: &File) {
    let start = Instant::now();
    while has_writer(file) && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(1));
    }
}

/// `read` of the file, done again if a save was under way. A save in place empties the file first.
pub fn between_saves<T>(mut file: &File, mut read: impl FnMut(&File) -> T) -> T {
    let version = |file: &File| file.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
    let start = Instant::now();
    loop {
        let before = version(file);
        let result = read(file);
        // A program that merely keeps the file open must not slow every reading.
        let is_recent = |saved: SystemTime| saved.elapsed().is_ok_and(|age| age < PATIENCE);
        let is_in_doubt = before.is_some_and(|(size, saved)| size == 0 || is_recent(saved));
        let is_being_saved = (is_in_doubt && has_writer(file)) || version(file) != before;
        // A pipe cannot be read again.
        if !is_being_saved || start.elapsed() >= PATIENCE || file.rewind().is_err() {
            return result;
        }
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{self, Write};

    use super::*;

    #[test]
    fn no_part_of_a_save_in_place_is_taken_for_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plan.md");
        let (mut editor, mut pieces) = (File::create(&path).ok(), vec!["two", "", "one ", ""]);
        let text = between_saves(&File::open(&path).unwrap(), |file| {
            let text = io::read_to_string(file).unwrap();
            match pieces.pop() {
                Some(piece) => editor.as_ref().unwrap().write_all(piece.as_bytes()).unwrap(),
                None => editor = None,
            }
            text
        });
        assert_eq!(text, "one two");
    }

    #[test]
    fn a_file_that_is_only_kept_open_is_read_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plan.md");
        let mut holder = File::create(&path).unwrap();
        holder.write_all(b"a plan").unwrap();
        holder.set_modified(SystemTime::now() - PATIENCE).unwrap();
        let mut readings = 0;
        between_saves(&File::open(&path).unwrap(), |_| readings += 1);
        assert_eq!(readings, 1);
    }
}
