//! Reading the journal as it grows.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use jiff::Timestamp;

use crate::event::Stamped;

pub struct Tail {
    path: PathBuf,
    /// The file that was read last, by inode, and how far.
    place: (u64, u64),
    newest: Timestamp,
    unread: VecDeque<Stamped>,
}

impl Tail {
    /// Starts at the journal's present end.
    pub fn new(path: PathBuf) -> Self {
        let newest = Timestamp::now();
        let place = path.metadata().map_or((0, 0), |file| (file.ino(), file.len()));
        Self { path, place, newest, unread: VecDeque::new() }
    }

    /// The events that have not been taken yet, up to this moment.
    pub fn take_until(&mut self, moment: Timestamp) -> Vec<Stamped> {
        self.read().ok();
        let due = self.unread.iter().take_while(|stamped| stamped.at <= moment).count();
        self.unread.drain(..due).collect()
    }

    /// Whether an event that came another way is missing here, as when the disk is full.
    pub fn lacks(&self, stamped: &Stamped) -> bool {
        stamped.at > self.newest
    }

    fn read(&mut self) -> std::io::Result<()> {
        let mut file = File::open(&self.path)?;
        let found = file.metadata()?;
        // Compaction replaces the file, so only the time tells which of its events are new.
        let is_replaced = found.ino() != self.place.0 || found.len() < self.place.1;
        if is_replaced {
            self.place = (found.ino(), 0);
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(self.place.1))?;
        file.read_to_end(&mut bytes)?;
        let seen = self.newest;
        for line in bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            self.place.1 += line.len() as u64;
            let stamped = serde_json::from_slice::<Stamped>(line).ok();
            if let Some(stamped) = stamped.filter(|stamped| !is_replaced || stamped.at > seen) {
                self.newest = stamped.at;
                self.unread.push_back(stamped);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::event::Event;
    use crate::store::journal::{self, Journal};

    #[test]
    fn each_new_event_comes_once_even_through_a_compaction() {
        let folder = tempfile::tempdir().unwrap();
        let (mut journal, path) = (Journal::new(folder.path()), journal::path(folder.path()));
        let mut append = |seconds: i64| {
            let at = Timestamp::now() + jiff::SignedDuration::from_secs(seconds);
            let stamped = Stamped { at, ..Stamped::now(None, Event::Paused) };
            journal.append(&stamped).unwrap();
            stamped
        };
        append(-1);
        let mut tail = Tail::new(path.clone());
        let (first, second) = (append(1), append(2));
        assert_eq!(tail.take_until(first.at), [first]);
        let third = append(3);
        fs::copy(&path, path.with_extension("new")).unwrap();
        fs::rename(path.with_extension("new"), &path).unwrap();
        assert_eq!(tail.take_until(Timestamp::MAX), [second, third]);
        assert_eq!(tail.take_until(Timestamp::MAX), []);
    }
}
