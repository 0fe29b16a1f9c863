//! The headings that mean something to glla.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Result,
    Voice,
    FutureWork,
    Log,
    Interview,
    Learnings,
    Papercuts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Topic {
    Goals,
    Section(Section),
    Appendix,
    Other,
}

impl Section {
    /// The heading that a new section gets.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Result => "User-visible result",
            Self::Voice => "User voice",
            Self::FutureWork => "Future work / out of scope",
            Self::Log => "Log",
            Self::Interview => "Interview",
            Self::Learnings => "Learnings",
            Self::Papercuts => "Papercuts - problems, gotchas, suggestions",
        }
    }
}

impl Topic {
    /// Goes by the whole heading, or by what precedes its punctuation.
    pub fn of(heading: &str) -> Self {
        // Emoji, numbers and emphasis may come first.
        let heading = heading.trim_start_matches(|letter: char| !letter.is_alphabetic()).to_lowercase();
        let ends_name = |&(at, letter): &(usize, char)| {
            let joins_words = "-._'’".contains(letter)
                && heading[..at].ends_with(char::is_alphanumeric)
                && heading[at + letter.len_utf8()..].starts_with(char::is_alphanumeric);
            !(letter.is_alphanumeric() || letter.is_whitespace() || joins_words)
        };
        let name = &heading[..heading.char_indices().find(ends_name).map_or(heading.len(), |(at, _)| at)];
        let words: Vec<&str> =
            name.split([' ', '\t', '\u{a0}', '-']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["goals" | "goal"] => Self::Goals,
            ["user", "visible", "result" | "results"] => Self::Section(Section::Result),
            ["user", "voice"] => Self::Section(Section::Voice),
            ["future", "work"] => Self::Section(Section::FutureWork),
            ["log"] => Self::Section(Section::Log),
            ["interview"] => Self::Section(Section::Interview),
            ["learnings"] => Self::Section(Section::Learnings),
            ["papercuts"] => Self::Section(Section::Papercuts),
            ["appendix"] => Self::Appendix,
            ["appendix", tag] if is_tag(tag) => Self::Appendix,
            _ => Self::Other,
        }
    }

    /// Whether goal lines under this heading, and under its subheadings, are not goals.
    pub fn is_shelf(self) -> bool {
        !matches!(self, Self::Goals | Self::Other | Self::Section(Section::Result | Section::Voice))
    }
}

/// `A`, `2.1` or `IV`.
fn is_tag(word: &str) -> bool {
    word.chars().count() == 1
        || word.contains(|letter: char| letter.is_ascii_digit())
        || word.chars().all(|letter| "ivx".contains(letter))
}
