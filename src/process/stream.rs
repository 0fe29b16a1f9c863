//! Reads what a child prints as text, in pieces or in lines.

use std::io::{self, ErrorKind};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::output::whole_length;

/// Bytes that are not UTF-8 are replaced. Cancelling a read loses nothing.
#[derive(Debug)]
pub struct Stream<R> {
    /// `None` once it has ended.
    pipe: Option<R>,
    unread: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Stream<R> {
    /// With no pipe, it is empty.
    pub fn new(pipe: Option<R>) -> Self {
        Self { pipe, unread: Vec::new() }
    }

    /// What has arrived, never with half a character. `None` at the end.
    pub async fn text(&mut self) -> Option<String> {
        loop {
            let whole = whole_length(&self.unread);
            if whole > 0 {
                return Some(self.take(whole));
            }
            if !self.fill().await {
                return self.rest();
            }
        }
    }

    /// The next line without its 0x0A, or `None` at the end. U+2028 and its kin, which JSON does not escape, end no line.
    /// A line over 32 MiB is an `InvalidData` error, and so is every call after it.
    pub async fn line(&mut self) -> io::Result<Option<String>> {
        let mut searched = 0;
        loop {
            let end = self.unread[searched..].iter().position(|&byte| byte == b'\n').map(|at| searched + at);
            searched = self.unread.len();
            if end.unwrap_or(searched) > LONGEST_LINE {
                return Err(io::Error::new(
                    ErrorKind::InvalidData,
                    "one message is larger than the limit of 32 MiB",
                ));
            }
            if let Some(end) = end {
                let mut line = self.take(end + 1);
                line.pop();
                return Ok(Some(line));
            }
            if !self.fill().await {
                return Ok(self.rest());
            }
        }
    }

    /// False at the end. A pipe that cannot be read has ended too.
    async fn fill(&mut self) -> bool {
        let Some(pipe) = &mut self.pipe else { return false };
        self.unread.reserve(CHUNK);
        if pipe.take(CHUNK as u64).read_buf(&mut self.unread).await.unwrap_or(0) == 0 {
            self.pipe = None;
        }
        self.pipe.is_some()
    }

    fn take(&mut self, length: usize) -> String {
        let text = String::from_utf8_lossy(self.unread.drain(..length).as_slice()).into_owned();
        // One long line must not keep its room for the rest of the run.
        self.unread.shrink_to(2 * CHUNK);
        text
    }

    fn rest(&mut self) -> Option<String> {
        (!self.unread.is_empty()).then(|| self.take(self.unread.len()))
    }
}

const CHUNK: usize = 64 << 10;
const LONGEST_LINE: usize = 32 << 20;

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_character_is_never_cut_and_other_bytes_are_replaced() {
        let pipe = (&b"a\xff\xe8"[..]).chain(&b"\xaa"[..]).chain(&b"\x9e\xe8\xaa"[..]);
        let mut stream = Stream::new(Some(pipe));
        for expected in [Some("a\u{fffd}"), Some("語"), Some("\u{fffd}"), None, None] {
            assert_eq!(stream.text().await.as_deref(), expected);
        }
    }

    #[tokio::test]
    async fn only_a_line_feed_splits_and_a_cancelled_read_loses_nothing() {
        let (mut writer, reader) = tokio::io::duplex(64);
        let mut stream = Stream::new(Some(reader));
        writer.write_all("a\u{2028}b\r".as_bytes()).await.unwrap();
        assert!(stream.line().now_or_never().is_none());
        writer.write_all(b"c\n\nlast").await.unwrap();
        drop(writer);
        for expected in [Some("a\u{2028}b\rc"), Some(""), Some("last"), None] {
            assert_eq!(stream.line().await.unwrap().as_deref(), expected);
        }
    }

    #[tokio::test]
    async fn an_endless_line_is_refused() {
        let error = Stream::new(Some(tokio::io::repeat(b'x'))).line().await.unwrap_err();
        assert!(error.to_string().contains("32 MiB"));
    }
}
