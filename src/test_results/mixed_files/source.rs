//! The test modules of a Rust file, and the `test` object of Vite's settings.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// On an item's code with no white space: attributes that make it a test function or a test module.
static TEST_ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ (\#\[[^\]]*\])*
        ( \#\[(\w+::)?(rs)?test[\](] | \#\[cfg\((all\(([^\]()]*,)?)?test[,)][^\]]*\] (\#\[[^\]]*\])* (pub(\(\w+\))?)? mod )";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Rust,
    JavaScript,
}

pub fn restore_rust(base: &str, new: &str) -> Option<String> {
    let new_items = test_items(new);
    let base_tests: Vec<&str> = test_items(base).into_iter().map(|item| &base[item]).collect();
    if base_tests.iter().map(|item| item.trim()).eq(new_items.iter().map(|item| new[item.clone()].trim())) {
        return None;
    }
    let mut text = new.to_owned();
    for item in new_items.into_iter().rev() {
        text.replace_range(item, "");
    }
    // At the end, every macro of the file is in scope.
    for item in base_tests {
        text.push_str(&format!("\n{item}"));
    }
    Some(text + "\n")
}

pub fn restore_vite(base: &str, new: &str) -> Option<String> {
    let old = test_object(base).map_or("{}", |object| &base[object]);
    match test_object(new) {
        Some(object) if &new[object.clone()] != old => {
            Some([&new[..object.start], old, &new[object.end..]].concat())
        }
        None if old != "{}" => Some(base.to_owned()),
        Some(_) | None => None,
    }
}

/// The test modules and test functions at a file's top level, each with the comments before it.
fn test_items(text: &str) -> Vec<Range<usize>> {
    let mut items = Vec::new();
    if !text.contains("test") {
        return items;
    }
    let mut start = 0;
    let mut depth = 0_usize;
    let mut item = String::new();
    for (at, byte) in code_bytes(text, Language::Rust) {
        if item.is_empty()
            && let Some(docs) = text[start..at].rfind("//!")
        {
            // The file's own docs are no part of its first item.
            start += docs + text[start + docs..at].find('\n').unwrap_or(0);
        }
        item.push(char::from(byte));
        match byte {
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && (matches!(byte, b'}' | b';') || (byte == b']' && item.starts_with("#!"))) {
            if TEST_ITEM.is_match(&item) {
                items.push(start..at + 1);
            }
            start = at + 1;
            item.clear();
        }
    }
    items
}

/// The braces after `test:`.
fn test_object(text: &str) -> Option<Range<usize>> {
    let (places, code): (Vec<usize>, Vec<u8>) = code_bytes(text, Language::JavaScript).into_iter().unzip();
    let open = code.windows(7).position(|window| matches!(window, b"{test:{" | b",test:{"))? + 6;
    let mut depth = 0;
    for (index, byte) in code.iter().enumerate().skip(open) {
        depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
        if depth == 0 {
            return Some(places[open]..places[index] + 1);
        }
    }
    None
}

/// The ASCII bytes that are no white space and in no comment or literal, each with its place.
fn code_bytes(text: &str, language: Language) -> Vec<(usize, u8)> {
    let bytes = text.as_bytes();
    let mut code = Vec::new();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        if let Some(length) = skipped_length(&bytes[at..], language) {
            at += length;
            continue;
        }
        if byte.is_ascii_graphic() {
            code.push((at, byte));
        }
        at += 1;
    }
    code
}

/// Of the comment or literal that the text starts with.
fn skipped_length(text: &[u8], language: Language) -> Option<usize> {
    let through = |from: usize, end: &[u8]| {
        let found = text[from..].windows(end.len()).position(|window| window == end);
        found.map_or(text.len(), |at| from + at + end.len())
    };
    match (text, language) {
        ([b'/', b'/', ..], _) => Some(through(2, b"\n")),
        ([b'/', b'*', ..], Language::JavaScript) => Some(through(2, b"*/")),
        ([b'/', b'*', ..], Language::Rust) => Some(nested_comment_length(text)),
        ([b'"', ..], _) | ([b'\'' | b'`', ..], Language::JavaScript) => Some(quoted_length(text)),
        // Any other apostrophe starts a lifetime.
        ([b'\'', b'\\' | 0x80.., ..] | [b'\'', _, b'\'', ..], Language::Rust) => Some(quoted_length(text)),
        ([b'r', rest @ ..], Language::Rust) => {
            let hashes = rest.iter().take_while(|byte| **byte == b'#').count();
            (rest.get(hashes) == Some(&b'"')).then(|| through(hashes + 2, &[b"\"", &rest[..hashes]].concat()))
        }
        _ => None,
    }
}

fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn nested_comment_length(text: &[u8]) -> usize {
    let mut depth = 1;
    let mut at = 2;
    while at < text.len() && depth > 0 {
        let change = i32::from(text[at..].starts_with(b"/*")) - i32::from(text[at..].starts_with(b"*/"));
        depth += change;
        at += if change == 0 { 1 } else { 2 };
    }
    at
}
