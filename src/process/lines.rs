//! Reads an agent's JSON lines with a bound on their length.

use std::io::{self, ErrorKind};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// Splits on the byte 0x0A only: U+2028 and its kin occur unescaped inside JSON strings.
#[derive(Debug)]
pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader: BufReader::with_capacity(64 * 1024, reader), line: Vec::new() }
    }

    /// The next line without its 0x0A, or `None` at the end. Cancelling it loses nothing.
    /// A line over 32 MiB is an `InvalidData` error, and so is every call after it.
    pub async fn next(&mut self) -> io::Result<Option<String>> {
        let room = MAX_BYTES + 1 - self.line.len();
        (&mut self.reader).take(room as u64).read_until(b'\n', &mut self.line).await?;
        if self.line.is_empty() {
            return Ok(None);
        }
        self.line.pop_if(|byte| *byte == b'\n');
        if self.line.len() > MAX_BYTES {
            return Err(io::Error::new(
                ErrorKind::InvalidData,
                "one message is larger than the limit of 32 MiB",
            ));
        }
        Ok(Some(String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned()))
    }
}

const MAX_BYTES: usize = 32 << 20;

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn only_a_line_feed_splits_and_a_cancelled_read_loses_nothing() {
        let (mut writer, reader) = tokio::io::duplex(64);
        let mut lines = Lines::new(reader);
        writer.write_all("a\u{2028}b\r".as_bytes()).await.unwrap();
        assert!(lines.next().now_or_never().is_none());
        writer.write_all(b"c\n\nlast").await.unwrap();
        drop(writer);
        for expected in [Some("a\u{2028}b\rc"), Some(""), Some("last"), None] {
            assert_eq!(lines.next().await.unwrap().as_deref(), expected);
        }
    }

    #[tokio::test]
    async fn an_endless_line_is_refused() {
        let error = Lines::new(tokio::io::repeat(b'x')).next().await.unwrap_err();
        assert!(error.to_string().contains("32 MiB"));
    }
}
