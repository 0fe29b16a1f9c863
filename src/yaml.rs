//! The only file that knows the YAML library, and the limits that keep it quick on any input.

use std::cell::Cell;
use std::fmt::{self, Display};

use serde::de::{self, DeserializeOwned, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde_yaml::Deserializer;

/// What is wrong with a YAML text, and where. Lines and columns count from 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// Reads a text, skipping a BOM. One that holds nothing but comments reads as an empty map.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    Ok(serde_yaml::from_str(within_limits(text)?)?)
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
        // The library has an alias limit of its own, which a small bomb reaches before ours.
        let message = if message.contains("repetition limit") { TOO_MANY_ALIASES.into() } else { message };
        Self { line, column, message: crate::text::one_line(&message, 400) }
    }
}

const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
const MAX_BRACKETS: usize = 2000;
/// Each value weighs one more than its text, so a text without aliases stays below this.
const MAX_WEIGHT: usize = 2 * MAX_BYTES;
const TOO_DEEP: &str = "the YAML is nested deeper than the limit of 64 levels";
const TOO_MANY_ALIASES: &str = "the YAML's aliases expand past the limit of 100 uses a value or 2 MiB in all";

fn within_limits(text: &str) -> Result<&str, Fault> {
    let text = text.trim_start_matches('\u{feff}');
    if text.len() > MAX_BYTES {
        return Err(Fault {
            line: 1,
            column: 1,
            message: "the YAML is larger than the limit of 1 MiB".into(),
        });
    }
    if text.lines().map(str::trim).all(|line| matches!(line, "" | "---" | "...") || line.starts_with('#')) {
        return Ok("{}");
    }
    count_brackets(text)?;
    Scale { weight: &Cell::new(0), depth: 0 }.deserialize(Deserializer::from_str(text))?;
    Ok(text)
}

/// The library scans the whole text before it checks depth, in time that grows with length times open brackets.
/// A quoted `]` can hide depth from this count, so the total is bounded too.
fn count_brackets(text: &str) -> Result<(), Fault> {
    let (mut open, mut total) = (0_usize, 0);
    for (row, line) in
        text.lines().enumerate().filter(|(_, line)| !line.starts_with('#') || line.contains('\r'))
    {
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

/// Walks a document with its aliases expanded, building nothing.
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
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! weigh_scalars {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> {
            self.add(0)
        })*
    };
}

impl<'de> Visitor<'de> for Scale<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value")
    }

    weigh_scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    weigh_scalars!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inner = self.deeper()?;
        while items.next_element_seed(inner)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let inner = self.deeper()?;
        while entries.next_entry_seed(inner, inner)?.is_some() {}
        Ok(())
    }

    /// YAML takes `!cmd` for a tag and drops it, which would silently change a command or a glob.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        let (tag, _) = tagged.variant::<String>()?;
        Err(de::Error::custom(format!(
            "`!{}` reads as a YAML tag; put the value in quotes",
            tag.trim_start_matches('!')
        )))
    }
}
