//! Output of any size as text of a bounded size.

use std::collections::VecDeque;

/// Keeps the start and the end of what it is given, in constant memory.
#[derive(Debug, Clone)]
pub struct Capped {
    start: Vec<u8>,
    end: VecDeque<u8>,
    limit: usize,
    total: u64,
}

impl Capped {
    /// `limit` is in bytes, and includes the note that stands for the middle.
    pub fn new(limit: usize) -> Self {
        Self { start: Vec::new(), end: VecDeque::new(), limit, total: 0 }
    }

    pub fn push(&mut self, chunk: impl AsRef<[u8]>) {
        let chunk = chunk.as_ref();
        self.total += chunk.len() as u64;
        // Failures are reported last, so the end gets the larger share.
        let (start_room, end_room) = (self.limit / 4, self.limit - self.limit / 4);
        let (first, rest) = chunk.split_at(chunk.len().min(start_room - self.start.len()));
        self.start.extend(first);
        let rest = &rest[rest.len().saturating_sub(end_room)..];
        self.end.drain(..(self.end.len() + rest.len()).saturating_sub(end_room));
        self.end.extend(rest);
    }

    /// Whether the middle has been left out.
    pub fn is_cut(&self) -> bool {
        self.total > self.limit as u64
    }

    pub fn text(&self) -> String {
        const NOTE_ROOM: usize = 48;
        let mut bytes = self.start.clone();
        if self.is_cut() {
            bytes.truncate(whole_length(&bytes));
            let end = self.end.iter().skip(NOTE_ROOM).skip_while(|&&byte| continues_character(byte));
            let left_out = self.total - (bytes.len() + end.clone().count()) as u64;
            bytes.extend(format!("\n[… {left_out} bytes left out …]\n").bytes());
            bytes.extend(end);
        } else {
            bytes.extend(&self.end);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The length without an unfinished character at the end.
pub(super) fn whole_length(bytes: &[u8]) -> usize {
    let last =
        (bytes.len().saturating_sub(3)..bytes.len()).rfind(|&index| !continues_character(bytes[index]));
    let unfinished =
        |&index: &usize| str::from_utf8(&bytes[index..]).is_err_and(|error| error.error_len().is_none());
    last.filter(unfinished).unwrap_or(bytes.len())
}

fn continues_character(byte: u8) -> bool {
    byte & 0b1100_0000 == 0b1000_0000
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunking_never_changes_the_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let letters = (0..random.usize(..200)).map(|_| ['a', 'é', '語', '🦀', '\n'][random.usize(..5)]);
            let whole: String = letters.collect();
            let mut capped = Capped::new(200);
            for chunk in whole.as_bytes().chunks(random.usize(1..300)) {
                capped.push(chunk);
            }
            let text = capped.text();
            if whole.len() <= 200 {
                assert_eq!(text, whole);
                continue;
            }
            let (start, rest) = text.split_once("\n[… ").unwrap();
            let (left_out, end) = rest.split_once(" bytes left out …]\n").unwrap();
            assert!(text.len() <= 200 && whole.starts_with(start) && whole.ends_with(end), "{text}");
            assert_eq!(start.len() + left_out.parse::<usize>().unwrap() + end.len(), whole.len());
        }
    }

    #[test]
    fn a_gigabyte_takes_no_more_room_than_the_limit() {
        let (mut capped, chunk) = (Capped::new(256 << 10), vec![b'x'; 64 << 10]);
        (0..16 << 10).for_each(|_| capped.push(&chunk));
        capped.push("the end");
        assert!(capped.start.capacity() + capped.end.capacity() <= 512 << 10);
        assert!(capped.text().ends_with("xthe end"));
    }
}
