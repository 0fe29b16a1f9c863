//! Sees through the escapes of Markdown, JSON, shells and URLs.
//!
//! Each program escapes other characters, and some text is escaped twice, so a value's forms cannot be listed. Instead
//! both the value and the text lose their escapes, and are then compared.

use std::borrow::Cow;
use std::ops::Range;

/// Without backslashes and the zeros of UTF-16, and with `%2F` and `\u002f` as the characters that they stand for.
pub fn undo(text: &[u8]) -> Cow<'_, [u8]> {
    if !b"\\%\0".iter().any(|byte| text.contains(byte)) {
        return Cow::Borrowed(text);
    }
    let mut plain = Vec::with_capacity(text.len());
    each_byte(text, |byte, _| plain.push(byte));
    Cow::Owned(plain)
}

/// For each byte that `undo` gives, the part of the text that it came from.
pub fn origins(text: &[u8]) -> Vec<Range<usize>> {
    let mut origins = Vec::with_capacity(text.len());
    each_byte(text, |_, origin| origins.push(origin));
    origins
}

fn each_byte(text: &[u8], mut visit: impl FnMut(u8, Range<usize>)) {
    let mut at = 0;
    while at < text.len() {
        let rest = &text[at..];
        if let Some(letter) = number_after(rest, b"\\u", 4).and_then(char::from_u32) {
            for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
                visit(byte, at..at + 6);
            }
            at += 6;
        } else if let Some(byte) = number_after(rest, b"%", 2) {
            visit(byte as u8, at..at + 3);
            at += 3;
        } else {
            if !matches!(rest[0], b'\\' | 0) {
                visit(rest[0], at..at + 1);
            }
            at += 1;
        }
    }
}

fn number_after(text: &[u8], prefix: &[u8], digits: usize) -> Option<u32> {
    let digits = text.strip_prefix(prefix)?.get(..digits)?;
    digits.iter().try_fold(0, |number, digit| Some(number * 16 + char::from(*digit).to_digit(16)?))
}
