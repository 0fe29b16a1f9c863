//! The one table of when a tick is trusted. `verify`, `status`, `show`, the report and confirming all read it.

use serde::Serialize;

use super::SignOff;
use crate::event::Outcome;
use crate::repo::Commit;

/// What history holds for a ticked goal.
#[derive(Debug, Clone, PartialEq)]
pub struct Proof {
    pub standing: Standing,
    /// The commit that vouches for the tick. In a shallow clone, that may only be one that holds its evidence.
    pub commit: Option<Commit>,
    pub sign_off: Option<SignOff>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Signed,
    Detached,
    Accepted,
    Reworded,
    Missing,
    Shallow,
}

/// When `glla verify` lets a tick pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Always,
    AfterRerun,
    UnlessStrict,
    Never,
}

pub struct Trust {
    pub name: &'static str,
    pub meaning: &'static str,
    /// How the goal counts here, if a commit vouches for it. A done goal is protected and rechecked.
    pub counts_as: Option<Outcome>,
    pub holds: Holds,
    /// What to do where it does not hold. `{id}` stands for the goal.
    pub mend: &'static str,
}

impl Standing {
    pub fn trust(self) -> Trust {
        match self {
            Self::Signed => Trust {
                name: "signed",
                meaning: "its sign-off has this contract, and sits on the commit that was approved",
                counts_as: Some(Outcome::Done),
                holds: Holds::Always,
                mend: "",
            },
            Self::Detached => Trust {
                name: "detached",
                meaning: "the proof is detached: its sign-off does not sit on the commit that was approved, \
                          as after a rebase or a squash",
                counts_as: Some(Outcome::Done),
                holds: Holds::AfterRerun,
                mend: "`glla verify --rerun` can settle a detached proof",
            },
            Self::Shallow => Trust {
                name: "shallow",
                meaning: "this clone is shallow, and lacks the history that would prove it",
                counts_as: Some(Outcome::Done),
                holds: Holds::Never,
                mend: "run `git fetch --unshallow`, or in CI check out with `fetch-depth: 0`",
            },
            Self::Accepted => Trust {
                name: "accepted",
                meaning: "a person ticked it, and it never met the gate",
                counts_as: Some(Outcome::Accepted),
                holds: Holds::UnlessStrict,
                mend: "to prove it, run `glla goals reopen {id}`",
            },
            Self::Reworded => Trust {
                name: "reworded",
                meaning: "it was reworded after it was closed, so the proof is for other words",
                counts_as: None,
                holds: Holds::Never,
                mend: "restore its words, or run `glla goals ready` to take it through the gate",
            },
            Self::Missing => Trust {
                name: "missing",
                meaning: "it is ticked, but history holds no sign-off that stands for it",
                counts_as: None,
                holds: Holds::Never,
                mend: "take the tick out, or accept it on your word with `glla goals ready`",
            },
        }
    }

    pub fn name(self) -> &'static str {
        self.trust().name
    }

    pub fn meaning(self) -> &'static str {
        self.trust().meaning
    }
}

impl Proof {
    pub(super) fn without_commit(standing: Standing) -> Self {
        Self { standing, commit: None, sign_off: None }
    }

    /// How the goal counts, and by which commit.
    pub fn closes_as(&self) -> Option<(Outcome, &Commit)> {
        self.standing.trust().counts_as.zip(self.commit.as_ref())
    }

    /// The commit whose trailers name the goal.
    pub fn closing_commit(&self) -> Option<&Commit> {
        let is_stand_in = self.standing == Standing::Shallow && self.sign_off.is_none();
        if is_stand_in { None } else { self.commit.as_ref() }
    }
}
