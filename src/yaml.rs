//! The only file that knows the YAML library, and the limits that keep it quick on any input.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt::{self, Display};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, EnumAccess, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_yaml::Deserializer;

use crate::text::one_line;

/// What is wrong with a YAML text, and where. Lines and columns count from 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// A document with every scalar as it was typed, so that `1.10` and `off` mean what their key makes of them.
#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// Reads a text, skipping a BOM. One that holds nothing but comments reads as an empty map.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let text = content(text);
    shape(text)?;
    Ok(serde_yaml::from_str(text)?)
}

/// Like [`parse`], for a reader that gives scalars their types itself. It applies `<<` merges.
pub fn tree(text: &str) -> Result<Node, Fault> {
    let text = content(text);
    Ok(Verbatim(&shape(text)?).deserialize(Deserializer::from_str(text))?)
}

/// The line and column of the key or list item at `path`, in a text that [`tree`] has read. Items count from 0.
pub fn locate(text: &str, path: &[String]) -> Option<(usize, usize)> {
    search(text, path).map(|place| (place.line(), place.column()))
}

/// The text from where [`locate`] points. A path that goes on past a scalar ends at that scalar.
pub fn source_from<'a>(text: &'a str, path: &[String]) -> Option<&'a str> {
    content(text).get(search(text, path)?.index()..)
}

/// A scalar in double quotes, which reads back as it is given.
pub fn quoted(value: &str) -> String {
    // JSON leaves these as they are, while YAML refuses them or breaks the line there.
    let escaped = |letter: char| match letter {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.to_string(),
    };
    serde_json::Value::from(value).to_string().chars().map(escaped).collect()
}

impl Fault {
    pub fn is_limit(&self) -> bool {
        self.message.contains(" the limit of ")
    }
}

impl Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.message)
    }
}

impl From<serde_yaml::Error> for Fault {
    fn from(error: serde_yaml::Error) -> Self {
        let (line, column) = error.location().map_or((1, 1), |place| (place.line(), place.column()));
        let message = error.to_string().replacen(&format!(" at line {line} column {column}"), "", 1);
        // A limit needs no path before it. The library has an alias limit too, which a small bomb reaches first.
        let limits = [
            (TOO_DEEP, TOO_DEEP),
            (TOO_MANY_ALIASES, TOO_MANY_ALIASES),
            ("repetition limit", TOO_MANY_ALIASES),
        ];
        let message =
            limits.iter().find(|(sign, _)| message.contains(sign)).map_or(&*message, |(_, limit)| limit);
        Self { line, column, message: one_line(message, 400) }
    }
}

const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
const MAX_BRACKETS: usize = 500;
/// Each value weighs one more than its text, so a text without aliases stays below this.
const MAX_WEIGHT: usize = 2 * MAX_BYTES;
const TOO_DEEP: &str = "the YAML is nested deeper than the limit of 64 levels";
const TOO_MANY_ALIASES: &str = "the YAML's aliases expand past the limit of 100 times its size, or 2 MiB";

/// The library tells positions only through errors, so the search raises one where it arrives.
fn search(text: &str, path: &[String]) -> Option<serde_yaml::Location> {
    Search(path).deserialize(Deserializer::from_str(content(text))).err()?.location()
}

fn content(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    let is_blank = |line: &str| matches!(line, "" | "---" | "...") || line.starts_with('#');
    if text.split(['\n', '\r']).map(str::trim).all(is_blank) { "{}" } else { text }
}

/// The document with empty texts for its scalars, if it is within the limits.
fn shape(text: &str) -> Result<Node, Fault> {
    if text.len() > MAX_BYTES {
        return Err(Fault {
            line: 1,
            column: 1,
            message: "the YAML is larger than the limit of 1 MiB".into(),
        });
    }
    count_brackets(text)?;
    let shape = Scale { weight: &Cell::new(0), depth: 0 }.deserialize(Deserializer::from_str(text));
    shape.map_err(|error| unseen_cause(text).unwrap_or_else(|| error.into()))
}

/// Text copied from a page may have no-break spaces where YAML needs real ones, and the library blames another line.
fn unseen_cause(text: &str) -> Option<Fault> {
    let is_cause =
        |line: &str| line.trim_start_matches([' ', '-']).starts_with('\u{a0}') || line.contains(":\u{a0}");
    let line = 1 + text.lines().position(is_cause)?;
    Some(Fault { line, column: 1, message: "this line has a no-break space; type an ordinary one".into() })
}

/// The library scans the whole text before it checks depth, in time that grows with length times open brackets.
/// A quoted `]` can hide depth from this count, so the total is bounded too.
fn count_brackets(text: &str) -> Result<(), Fault> {
    let (mut open, mut total) = (0_usize, 0);
    for (row, line) in text.lines().enumerate() {
        for (column, letter) in line.chars().enumerate() {
            match letter {
                '[' | '{' => (open, total) = (open + 1, total + 1),
                ']' | '}' => open = open.saturating_sub(1),
                _ => continue,
            }
            let fault = |message| Err(Fault { line: row + 1, column: column + 1, message });
            if open > MAX_DEPTH {
                return fault(TOO_DEEP.into());
            }
            if total > MAX_BRACKETS {
                return fault(format!("the YAML has more than the limit of {MAX_BRACKETS} opening brackets"));
            }
        }
    }
    Ok(())
}

/// Walks a document with its aliases expanded, weighing it and noting its shape.
#[derive(Clone, Copy)]
struct Scale<'a> {
    weight: &'a Cell<usize>,
    depth: usize,
}

impl Scale<'_> {
    fn add<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.weight.set(self.weight.get() + bytes + 1);
        if self.weight.get() > MAX_WEIGHT { Err(E::custom(TOO_MANY_ALIASES)) } else { Ok(()) }
    }

    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        self.add(0)?;
        if self.depth == MAX_DEPTH {
            Err(E::custom(TOO_DEEP))
        } else {
            Ok(Self { depth: self.depth + 1, ..self })
        }
    }
}

impl<'de> DeserializeSeed<'de> for Scale<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($outcome:expr; $($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E: de::Error>(self $(, _: $kind)?) -> Result<Node, E> {
            self.add(0).map(|()| $outcome)
        })*
    };
}

impl<'de> Visitor<'de> for Scale<'_> {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value")
    }

    visit_scalars!(Node::Null; visit_unit(), visit_none());
    visit_scalars!(Node::Text(String::new()); visit_bool(bool), visit_f64(f64), visit_i64(i64), visit_u64(u64));
    visit_scalars!(Node::Text(String::new()); visit_i128(i128), visit_u128(u128));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.add(text.len()).map(|()| Node::Text(String::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let inner = self.deeper()?;
        std::iter::from_fn(|| items.next_element_seed(inner).transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let (inner, mut seen, mut map) = (self.deeper()?, HashSet::new(), Vec::new());
        let mut twice = |key: &str| (!seen.insert(key.to_owned())).then(|| format!("`{key}` is given twice"));
        while let Some(key) = entries.next_key_seed(Scalar(&mut twice))? {
            self.add(key.len())?;
            map.push((key, entries.next_value_seed(inner)?));
        }
        Ok(Node::Map(map))
    }

    /// YAML takes `!cmd` for a tag and drops it, which would silently change a command or a glob.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        let tag = tagged.variant::<String>()?.0;
        let tag = tag.trim_start_matches('!');
        Err(de::Error::custom(format!("`!{tag}` reads as a YAML tag; put the value in quotes")))
    }
}

/// Reads a scalar as it was typed. An objection to it becomes an error at its position.
struct Scalar<F>(F);

impl<'de, F: FnOnce(&str) -> Option<String>> DeserializeSeed<'de> for Scalar<F> {
    type Value = String;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<F: FnOnce(&str) -> Option<String>> Visitor<'_> for Scalar<F> {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a plain key")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        self.0(text).map_or_else(|| Ok(text.to_owned()), |objection| Err(E::custom(objection)))
    }
}

/// Reads a document whose shape is known, as the library gives a scalar's text only to one who expects a scalar.
struct Verbatim<'a>(&'a Node);

impl<'de> DeserializeSeed<'de> for Verbatim<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        match self.0 {
            Node::Null => deserializer.deserialize_ignored_any(IgnoredAny).map(|_| Node::Null),
            Node::Text(_) => Scalar(|_: &str| None).deserialize(deserializer).map(Node::Text),
            Node::List(_) | Node::Map(_) => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Verbatim<'_> {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let shapes = if let Node::List(shapes) = self.0 { &shapes[..] } else { &[] };
        let read = shapes.iter().filter_map(|shape| items.next_element_seed(Verbatim(shape)).transpose());
        read.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let shapes = if let Node::Map(shapes) = self.0 { &shapes[..] } else { &[] };
        let own: HashSet<&String> = shapes.iter().map(|(key, _)| key).collect();
        let mut map = Vec::new();
        for (key, shape) in shapes {
            entries.next_key::<IgnoredAny>()?;
            match entries.next_value_seed(Verbatim(shape))? {
                Node::Map(merged) if key == "<<" => {
                    map.extend(merged.into_iter().filter(|(key, _)| !own.contains(key)))
                }
                value @ (Node::Null | Node::Text(_) | Node::List(_) | Node::Map(_)) => {
                    map.push((key.clone(), value))
                }
            }
        }
        Ok(Node::Map(map))
    }
}

/// Follows a path, and fails at its end or at a scalar on the way.
struct Search<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (step, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("here"))?;
        for _ in 0..step.parse().unwrap_or(0_usize) {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Search(rest))?;
        IgnoredAny.visit_seq(items).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (step, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("here"))?;
        let arrived = |key: &str| (rest.is_empty() && key == step).then(|| "here".to_owned());
        while let Some(key) = entries.next_key_seed(Scalar(arrived))? {
            if key == *step {
                entries.next_value_seed(Search(rest))?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_text_with_no_content_is_an_empty_map() {
        for text in ["", "\u{feff}", "# nothing\r\n\r\n", "---\n"] {
            assert_eq!(parse::<Value>(text), Ok(json!({})));
        }
    }

    #[test]
    fn a_tree_keeps_scalars_as_typed_and_merges() {
        let Ok(Node::Map(map)) = tree("a: &a {x: [1.10, 0x1F, True, ~], y: 1}\nb: {<<: *a, y: 2}") else {
            panic!()
        };
        let text = |text: &str| Node::Text(text.into());
        let list = Node::List(vec![text("1.10"), text("0x1F"), text("True"), Node::Null]);
        assert_eq!(map[1].1, Node::Map(vec![("x".into(), list), ("y".into(), text("2"))]));
    }

    #[test]
    fn keys_and_items_are_located() {
        let find = |path: &str| {
            locate(
                "\u{feff}a:\n  b:\n  - 1\n  - {c: 2}\n",
                &Vec::from_iter(path.split('.').map(String::from)),
            )
        };
        assert_eq!(
            [find("a.b"), find("a.b.0"), find("a.b.1.c"), find("a.c")],
            [Some((2, 3)), Some((3, 5)), Some((4, 6)), None]
        );
    }

    #[test]
    fn faults_name_their_cause() {
        let levels =
            (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
        for (text, line, cause) in [
            ("a: 1\nb: 2\na: 3".to_owned(), Some(3), "`a` is given twice"),
            ("a: 1\nb: !grep x".to_owned(), Some(2), "`!grep` reads as a YAML tag"),
            (format!("a0: &a0 x\n{}", levels.collect::<String>()), None, "aliases expand past the limit"),
            (
                format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(50)),
                None,
                "aliases expand past the limit",
            ),
            ("a: 1\nb:\u{a0}2\nc: 3".to_owned(), Some(2), "a no-break space"),
            ("a: &a [*a]".to_owned(), Some(1), "limit of 64 levels"),
            ("[".repeat(1_000_000), Some(1), "limit of 64 levels"),
            ("- ".repeat(1000), Some(1), "limit of 64 levels"),
            ("[']',".repeat(200_000), Some(1), "limit of 500 opening brackets"),
            ("x".repeat(MAX_BYTES + 1), Some(1), "limit of 1 MiB"),
        ] {
            let fault = parse::<Value>(&text).unwrap_err();
            assert!(
                fault.message.contains(cause) && line.is_none_or(|line| line == fault.line),
                "{cause}: {fault}"
            );
        }
    }
}
