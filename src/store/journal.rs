//! The append-only journal of events, one JSON object a line.

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::private;
use crate::error::{Context, Result};
use crate::event::{Event, Stamped};

const COMPACT_AT_BYTES: u64 = 4 << 20;
const KEPT_EVENTS: usize = 2000;
const KEPT_VERDICTS: usize = 2000;

pub struct Journal {
    state_dir: PathBuf,
    compact_at: u64,
}

impl Journal {
    pub fn new(state_dir: &Path) -> Self {
        Self { state_dir: state_dir.to_owned(), compact_at: COMPACT_AT_BYTES }
    }

    pub fn append(&mut self, event: &Stamped) -> Result<()> {
        let path = path(&self.state_dir);
        let mut line = serde_json::to_vec(event).cannot("encode an event")?;
        line.push(b'\n');
        let open = |create| OpenOptions::new().read(true).append(true).create(create).open(&path);
        let file = match open(false) {
            Err(_) => private::prepare(&self.state_dir).map(|()| open(true))?,
            file => file,
        };
        let appended = file.and_then(|mut file| {
            let length = file.metadata()?.len();
            let mut last = [b'\n'];
            file.read_at(&mut last, length.saturating_sub(1))?;
            // A torn line must not take this one with it.
            if last != [b'\n'] {
                line.insert(0, b'\n');
            }
            file.write_all(&line).map(|()| length)
        });
        if appended.cannot(format_args!("save {}", path.display()))? > self.compact_at {
            self.compact()?;
        }
        Ok(())
    }

    /// Keeps the newest events, the newest verdicts and every ending.
    fn compact(&mut self) -> Result<()> {
        let is_verdict = |stamped: &Stamped| matches!(stamped.event, Event::Verdict { .. });
        let (mut events_left, mut verdicts_left) = read(&self.state_dir)
            .fold((0, 0), |(events, verdicts), stamped| {
                (events + 1, verdicts + usize::from(is_verdict(&stamped)))
            });
        let mut kept = Vec::new();
        for stamped in read(&self.state_dir) {
            if events_left <= KEPT_EVENTS
                || matches!(stamped.event, Event::Ended { .. })
                || (is_verdict(&stamped) && verdicts_left <= KEPT_VERDICTS)
            {
                serde_json::to_writer(&mut kept, &stamped).cannot("encode an event")?;
                kept.push(b'\n');
            }
            events_left -= 1;
            verdicts_left -= usize::from(is_verdict(&stamped));
        }
        self.compact_at = COMPACT_AT_BYTES.max(2 * kept.len() as u64);
        private::write(&path(&self.state_dir), &kept)
    }
}

/// The stored events, oldest first. Lines that cannot be read are passed over.
pub fn read(state_dir: &Path) -> impl Iterator<Item = Stamped> + use<> {
    let lines =
        fs::File::open(path(state_dir)).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok())
}

pub fn path(state_dir: &Path) -> PathBuf {
    state_dir.join("journal.jsonl")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Outcome;

    fn notice(message: &str) -> Stamped {
        Stamped::now(None, Event::Notice { message: message.to_owned() })
    }

    #[test]
    fn a_torn_line_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = Journal::new(folder.path());
        let (first, second) = (notice("first"), notice("second"));
        journal.append(&first).unwrap();
        OpenOptions::new().append(true).open(path(folder.path())).unwrap().write_all(b"{\"sch\xff").unwrap();
        journal.append(&second).unwrap();
        assert_eq!(read(folder.path()).collect::<Vec<_>>(), [first, second]);
    }

    #[test]
    fn compaction_keeps_endings_and_the_newest_events() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = Journal::new(folder.path());
        let (title, recap, effort) = Default::default();
        let ending = Stamped::now(None, Event::Ended { title, outcome: Outcome::Done, recap, effort });
        journal.append(&ending).unwrap();
        for number in 0..5000 {
            journal.append(&notice(&format!("{number:1000}"))).unwrap();
        }
        let events: Vec<Stamped> = read(folder.path()).collect();
        assert!(events.len() < 4000);
        assert_eq!(events[0], ending);
        assert_eq!(events.last().unwrap().event, notice(&format!("{:1000}", 4999)).event);
    }
}
