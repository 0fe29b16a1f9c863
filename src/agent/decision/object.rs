//! Finds the JSON object that ends a reply, past a code fence, tagged blocks and an agent program's envelope.

use serde_json::Value;

const MAX_DEPTH: usize = 32;
/// Parsed, a value takes a hundred times the room of its text.
const MAX_VALUES: usize = 100_000;
const TAGGED_BLOCKS: usize = 8;
/// An event stream ends with a few events that follow the last message.
const LAST_EVENTS: usize = 4;
/// Where the JSON output modes of Claude, Gemini, Codex and opencode put the last message.
const MESSAGES: [&str; 4] = ["/result", "/response", "/item/text", "/part/text"];

/// What the model said, when its program printed that inside JSON of its own.
pub(in crate::agent) struct Envelope {
    pub message: String,
    pub is_error: bool,
}

pub(in crate::agent) fn envelope(reply: &str) -> Option<Envelope> {
    let mut rest = reply;
    for _ in 0..LAST_EVENTS {
        let (before, event) = last_object(rest).ok()?;
        if event.get("decision").is_some() {
            return None;
        }
        let is_error = event["is_error"] == true;
        if event["structured_output"].is_object() {
            return Some(Envelope { message: event["structured_output"].to_string(), is_error });
        }
        if let Some(message) = MESSAGES.iter().find_map(|place| event.pointer(place)?.as_str()) {
            return Some(Envelope { message: message.to_owned(), is_error });
        }
        rest = before;
    }
    None
}

/// Parts a reply from the blocks such as `<citation>…</citation>` that an agent's program adds to its end.
pub(super) fn split_tagged_blocks(reply: &str) -> (&str, &str) {
    let mut body = reply;
    for _ in 0..TAGGED_BLOCKS {
        let Some(start) = last_tagged_block(body) else { break };
        body = &body[..start];
    }
    reply.split_at(body.len())
}

/// The object that only white space and a closing code fence follow, and the text before it.
///
/// It walks back once to the matching brace. Trying each opening brace in turn would take quadratic time.
pub(super) fn last_object(reply: &str) -> Result<(&str, Value), String> {
    let ending = reply.trim_end().trim_end_matches(['`', '~']).trim_end();
    if !ending.ends_with('}') {
        return Err(
            "the reply does not end with a JSON object; the decision must be the very last thing, with no \
                    text after it"
                .into(),
        );
    }
    let bytes = ending.as_bytes();
    let (mut depth, mut values, mut in_string) = (0, 0, false);
    for (index, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if !is_escaped(&bytes[..index]) => in_string = !in_string,
            b'}' | b']' if !in_string => depth += 1,
            b'{' | b'[' if !in_string => {
                depth -= 1;
                values += 1;
            }
            b',' if !in_string => values += 1,
            _ => continue,
        }
        if values > MAX_VALUES {
            return Err(format!("the decision has more than the limit of {MAX_VALUES} values"));
        }
        if depth > MAX_DEPTH {
            return Err(format!("the decision nests deeper than the limit of {MAX_DEPTH} levels"));
        }
        if depth == 0 {
            let (before, object) = ending.split_at(index);
            if is_inside_json(before) {
                break;
            }
            return match serde_json::from_str(&escape_control_codes(object)) {
                Ok(object) => Ok((before, object)),
                Err(fault) => Err(format!("the decision is not valid JSON: {fault}")),
            };
        }
    }
    Err("the decision is not valid JSON: its braces or quotes do not pair up".into())
}

/// Models write line breaks and tabs into strings as they are, which JSON forbids.
pub(super) fn escape_control_codes(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let (mut in_string, mut after_backslash) = (false, false);
    for letter in json.chars() {
        if in_string && letter < ' ' {
            escaped.push_str(&format!("\\u{:04x}", u32::from(letter)));
        } else {
            escaped.push(letter);
        }
        in_string ^= letter == '"' && !after_backslash;
        after_backslash = letter == '\\' && !after_backslash;
    }
    escaped
}

fn last_tagged_block(text: &str) -> Option<usize> {
    let (before, name) = text.trim_end().strip_suffix('>')?.rsplit_once("</")?;
    if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_:".contains(letter))
    {
        return None;
    }
    let opening = format!("<{name}");
    let mut starts = before.rmatch_indices(&opening).map(|(start, _)| start);
    starts.find(|start| before[start + opening.len()..].starts_with(['>', ' ', '\n']))
}

fn is_escaped(before: &[u8]) -> bool {
    before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

/// A reply that was cut off can end on a value inside a larger object, which is not its decision.
fn is_inside_json(before: &str) -> bool {
    let before = before.trim_end();
    let without = |separator: char| before.strip_suffix(separator).map(str::trim_end);
    let key = without(':').and_then(|rest| rest.strip_suffix('"')?.rsplit_once('"'));
    let follows_key = key.is_some_and(|(rest, _)| rest.trim_end().ends_with(['{', ',']));
    follows_key || before.ends_with('[') || without(',').is_some_and(|rest| rest.ends_with('}'))
}
