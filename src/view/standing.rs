//! What history says of a tick, in the words that `verify`, `show` and the report share.

use serde::Serialize;

use crate::proof::history::Proof;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Signed,
    Detached,
    Accepted,
    Reworded,
    Missing,
    /// The clone lacks the history that would tell.
    Shallow,
}

impl Standing {
    pub fn of(proof: &Proof, is_shallow: bool) -> Self {
        match proof {
            Proof::Signed(_) => Self::Signed,
            Proof::Accepted(_) => Self::Accepted,
            Proof::Reworded => Self::Reworded,
            Proof::Detached(_) | Proof::Missing if is_shallow => Self::Shallow,
            Proof::Detached(_) => Self::Detached,
            Proof::Missing => Self::Missing,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Signed => "signed",
            Self::Detached => "detached",
            Self::Accepted => "accepted",
            Self::Reworded => "reworded",
            Self::Missing => "missing",
            Self::Shallow => "shallow",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Signed => "its sign-off has this contract, and sits on the commit that was approved",
            Self::Detached => {
                "the proof is detached: its sign-off does not sit on the commit that was approved, as after a rebase or a squash"
            }
            Self::Accepted => "a person ticked it, and it never met the gate",
            Self::Reworded => "it was reworded after it was closed, so the proof is for other words",
            Self::Missing => "it is ticked, but history holds no sign-off that stands for it",
            Self::Shallow => "this clone is shallow, and lacks the history that would prove it",
        }
    }
}
