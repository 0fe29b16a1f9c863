//! A role's transcript: what it was told, said and ran, for people to read.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::event::Role;
use crate::{folder, text};

/// Past this size the file replaces its one older part and starts again.
const ROTATE_AT: u64 = 8 << 20;

pub fn transcript(state_dir: &Path, role: Role) -> PathBuf {
    state_dir.join("transcripts").join(format!("{role}.log"))
}

/// Writing is best effort: a turn that was paid for is not thrown away for want of its log. The default one
/// writes nothing.
#[derive(Default)]
pub(super) struct Transcript {
    path: PathBuf,
    file: Option<File>,
    size: u64,
    mid_line: bool,
}

impl Transcript {
    pub fn open(path: PathBuf) -> Self {
        let file = append_to(&path).ok();
        let size = fs::metadata(&path).map_or(0, |metadata| metadata.len());
        Self { path, file, size, mid_line: false }
    }

    pub fn write(&mut self, words: &str) {
        let words = text::printable(words);
        if words.is_empty() || self.file.is_none() {
            return;
        }
        if self.size >= ROTATE_AT {
            let rotated = fs::rename(&self.path, self.path.with_extension("log.1"));
            self.file = rotated.and_then(|()| append_to(&self.path)).ok();
            self.size = 0;
        }
        if let Some(file) = &mut self.file {
            let _ = file.write_all(words.as_bytes());
        }
        self.size += words.len() as u64;
        self.mid_line = !words.ends_with('\n');
    }

    /// Writes on lines of their own.
    pub fn line(&mut self, words: &str) {
        let start = if self.mid_line { "\n" } else { "" };
        self.write(&format!("{start}{}\n", words.trim_end()));
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), folder::make_private)?;
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_transcript_keeps_one_older_part() {
        let folder = tempfile::tempdir().unwrap();
        let path = transcript(folder.path(), Role::Worker);
        for word in ["first", "second"] {
            append_to(&path).unwrap().set_len(ROTATE_AT).unwrap();
            Transcript::open(path.clone()).line(&format!("\x1b[31m{word}"));
            assert_eq!(fs::read_to_string(&path).unwrap(), format!("{word}\n"));
        }
        assert!(fs::read(path.with_extension("log.1")).unwrap().starts_with(b"first\n"));
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 2);
    }
}
