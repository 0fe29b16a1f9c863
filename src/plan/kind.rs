//! What a goal's line says before its title: the mark in its box, and its kind.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Goal,
    Loop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    #[default]
    Open,
    Active,
    Blocked,
    Done,
    Cancelled,
}

impl Kind {
    /// The word before the title.
    pub fn label(self) -> &'static str {
        match self {
            Self::Goal => "goal",
            Self::Loop => "loop",
        }
    }
}

impl Mark {
    /// What stands in the box.
    pub fn symbol(self) -> char {
        match self {
            Self::Open => ' ',
            Self::Active => '/',
            Self::Blocked => '!',
            Self::Done => 'x',
            Self::Cancelled => '-',
        }
    }

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            " " | "\u{a0}" => Some(Self::Open),
            "/" => Some(Self::Active),
            "!" => Some(Self::Blocked),
            "x" | "X" => Some(Self::Done),
            "-" => Some(Self::Cancelled),
            _ => None,
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}
