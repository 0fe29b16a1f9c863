//! Recovers a "no" from a reply that does not end as it should.
//!
//! A worker's reply with no decision counts as `done`, and a reviewer that is asked again may approve. So a `blocked`
//! or a rejection counts wherever it stands and however its JSON is broken. A "yes" is never recovered.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::object::escape_control_codes;
use super::{CLOSING, Decision, allowed, keyword, read};
use crate::event::Step;
use crate::text;

/// In bytes. A longer object is cut, and read as a broken one.
const LONGEST_OBJECT: usize = 256 << 10;
/// The keys before `decision` may hold this many braces of their own.
const EARLIER_BRACES: usize = 8;

pub(super) fn salvage(step: Step, reply: &str) -> Option<Decision> {
    // An echo of the prompt holds an example of each decision.
    let reply = &text::printable(reply.rsplit_once(CLOSING).map_or(reply, |(_, own)| own));
    let is_a_no = |name: &str| match name {
        "blocked" | "reject" | "direct" | "uphold" => allowed(step).contains(&name),
        "impossible" => step == Step::Work,
        _ => false,
    };
    let (place, name) = mentions(reply).find(|(_, name)| is_a_no(name)).or_else(|| {
        let (place, name) = mentions(reply).next()?;
        (step == Step::Work && (name == "continue" || name == "wait")).then_some((place, name))
    })?;
    let object = whole_object(reply, place, &name).or_else(|| broken_object(reply, place, &name))?;
    read(step, &object).ok()
}

/// For a reply that is a string inside JSON of an unknown shape.
pub(super) fn salvage_from_string(step: Step, reply: &str) -> Option<Decision> {
    if !reply.contains(r#"decision\""#) || mentions(reply).next().is_some() {
        return None;
    }
    let parts = reply.split(r"\\").map(|part| part.replace(r#"\""#, "\"").replace(r"\n", "\n"));
    salvage(step, &parts.collect::<Vec<_>>().join("\\"))
}

/// Each `"decision": "NAME"`, the last first, as its place and its name.
pub(super) fn mentions(reply: &str) -> impl Iterator<Item = (usize, String)> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^ecision["'”]?\s*:\s*(?:["'“]\s*([A-Za-z]+)\s*["'”]|([a-z]+)\s*[,}])"#)
            .expect("the pattern is valid")
    });
    // The key may start with a capital.
    reply.rmatch_indices("ecision").filter_map(|(place, _)| {
        let found = NAME.captures(&reply[place..])?;
        let name = match found.get(1).or(found.get(2))?.as_str().to_lowercase().as_str() {
            "block" => "blocked".to_owned(),
            "rejected" => "reject".to_owned(),
            name => name.to_owned(),
        };
        Some((place, name))
    })
}

fn whole_object(reply: &str, place: usize, name: &str) -> Option<Value> {
    reply[..place].rmatch_indices('{').take(EARLIER_BRACES).find_map(|(start, _)| {
        let json = escape_control_codes(from(reply, start));
        let mut values = serde_json::Deserializer::from_str(&json).into_iter::<Value>();
        let object = values.next()?.ok()?;
        (start + values.byte_offset() > place && keyword(&object["decision"]) == name).then_some(object)
    })
}

/// The decision's name, with the text that follows its main key as its words.
fn broken_object(reply: &str, place: usize, name: &str) -> Option<Value> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\b(reason|objections|instruction|summary)["'”]?\s*:[\s\["'“]*"#)
            .expect("the pattern is valid")
    });
    let object = from(reply, reply[..place].rfind('{')?);
    let mut decision = json!({"decision": name});
    if let Some(key) = KEY.captures(object) {
        let words = &object[key.get_match().end()..];
        let words = words.rsplit_once('}').map_or(words, |(inside, _)| inside);
        decision[&key[1]] =
            json!(words.trim_end_matches(|letter: char| letter.is_whitespace() || "\"'”],".contains(letter)));
    }
    Some(decision)
}

fn from(reply: &str, start: usize) -> &str {
    &reply[start..reply.floor_char_boundary(start + LONGEST_OBJECT)]
}
