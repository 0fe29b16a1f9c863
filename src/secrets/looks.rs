//! What a value's own letters say of it.

use super::MASK;

/// Whether a machine made it up, as far as its letters tell. Words, numbered words and camel case are not random.
pub fn looks_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let is_consonant = |byte: &u8| byte.is_ascii_alphabetic() && !b"aeiouyAEIOUY".contains(byte);
    let is_odd = |at: &usize| match &bytes[*at..] {
        [b'!' | b'#' | b'$' | b'%' | b'&' | b'*' | b'+' | b'?' | b'@' | b'^', ..] => true,
        [a, b, ..] if a.is_ascii_digit() => b.is_ascii_alphabetic(),
        [a, b, ..] if b.is_ascii_digit() => a.is_ascii_alphabetic(),
        [b'a'..=b'z', b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..] => false,
        [b'a'..=b'z', b'A'..=b'Z', ..] => true,
        rest => rest.get(..4).is_some_and(|letters| letters.iter().all(is_consonant)),
    };
    bytes.len() >= 10 && (0..bytes.len()).filter(is_odd).nth(3).is_some()
}

/// Whether it only stands for a value, as `$TOKEN`, `{password}` and a mask do.
pub fn is_reference(value: &str) -> bool {
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_'));
    let opens = ["${", "$(", "{{", "#{", "%("].iter().any(|start| value.starts_with(start));
    let is_enclosed = value.starts_with(['{', '<']) && value.ends_with(['}', '>']) && !looks_random(value);
    let is_hidden = value.replace('\\', "") == MASK || value.chars().all(|letter| "\\*.…".contains(letter));
    is_variable || opens || is_enclosed || is_hidden || value == "%s"
}
