//! The labels of a goal's fields.

use super::{Kind, syntax};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Id,
    FailureMode,
    Discriminator,
    DoneWhen,
    Verify,
    VerifyOnce,
    Timeout,
    Protect,
    MayChange,
    Checkout,
    Exam,
    After,
    Measure,
    /// Any other of a loop's rules.
    LoopRule,
    Tasks,
    Todo,
    Blocked,
    Evidence,
    Readings,
}

const KEYS: [(&str, Key); 33] = [
    ("id", Key::Id),
    ("subtle failure mode", Key::FailureMode),
    ("subtle failure modes", Key::FailureMode),
    ("failure mode", Key::FailureMode),
    ("failure modes", Key::FailureMode),
    ("failure mode(s)", Key::FailureMode),
    ("discriminator", Key::Discriminator),
    ("deliverable", Key::Discriminator),
    ("done when", Key::DoneWhen),
    ("verify", Key::Verify),
    ("verify once", Key::VerifyOnce),
    ("timeout", Key::Timeout),
    ("protect", Key::Protect),
    ("may change", Key::MayChange),
    ("checkout", Key::Checkout),
    ("exam", Key::Exam),
    ("after", Key::After),
    ("measure", Key::Measure),
    ("direction", Key::LoopRule),
    ("samples", Key::LoopRule),
    ("min gain", Key::LoopRule),
    ("window", Key::LoopRule),
    ("max", Key::LoopRule),
    ("time", Key::LoopRule),
    ("tokens", Key::LoopRule),
    ("cadence", Key::LoopRule),
    ("branch", Key::LoopRule),
    ("tasks", Key::Tasks),
    ("subtasks", Key::Tasks),
    ("todo", Key::Todo),
    ("blocked", Key::Blocked),
    ("evidence", Key::Evidence),
    ("readings", Key::Readings),
];

impl Key {
    pub fn of(label: &str, kind: Kind) -> Option<Self> {
        Self::all(kind).find(|(name, _)| *name == label).map(|(_, key)| key)
    }

    pub fn all(kind: Kind) -> impl Iterator<Item = (&'static str, Key)> {
        let is_loop_key = |key| matches!(key, Key::Measure | Key::LoopRule);
        KEYS.iter().copied().filter(move |(_, key)| kind == Kind::Loop || !is_loop_key(*key))
    }

    pub fn is_written_by_glla(self) -> bool {
        matches!(self, Self::Todo | Self::Blocked | Self::Evidence | Self::Readings)
    }

    pub fn is_contract(self) -> bool {
        self != Self::Tasks && !self.is_written_by_glla()
    }
}

/// The field that the text opens, and whether its value is empty.
pub fn key(text: &str, kind: Kind) -> Option<(Key, bool)> {
    let label = syntax::label(text)?;
    let key = Key::of(&label.name, kind)?;
    // A sentence that starts with `exam:` is prose, as it was when older contracts were hashed.
    if key == Key::Exam && syntax::yes_or_no(&label.value).is_none() {
        return None;
    }
    Some((key, label.value.is_empty()))
}
