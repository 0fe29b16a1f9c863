//! What a person's commands ask of the coordinator, running or not.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::event::{Outcome, Role};
use crate::id::{ContractHash, GoalId};
use crate::plan::Edit;
use crate::project::Proposal;
use crate::project::rollback::NeedsConsent;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// What `Confirm` would confirm.
    Propose,
    /// Confirms the whole plan, if it is still what the proposal with this digest showed.
    Confirm {
        digest: String,
    },
    /// Confirms only these goals, if they still have these contracts.
    ConfirmGoals {
        goals: Vec<(GoalId, ContractHash)>,
    },
    /// Edits the plan and confirms only that: the goals that the edits add, reword or remove.
    Amend {
        edits: Vec<Edit>,
    },
    Reopen {
        id: GoalId,
    },
    /// Gate steps 1 to 7, with no worker turn.
    Review {
        id: GoalId,
    },
    /// Step 8, on the checkpoint that `Review` wrote.
    Complete {
        id: GoalId,
    },
    /// The whole gate, with no worker turn.
    Verify {
        id: GoalId,
    },
    /// `Verify` for an agent that is not the run's own, within the goal's limits.
    Claim {
        id: GoalId,
    },
    /// Blocks a goal by hand.
    Hold {
        id: GoalId,
    },
    Resume {
        id: GoalId,
        answer: Option<String>,
    },
    /// With `consent`, the rollback may undo a person's work.
    Cancel {
        ids: Vec<GoalId>,
        outcome: Outcome,
        consent: bool,
    },
    /// With `at_once`, the running iteration is rolled back and not judged.
    EndLoop {
        id: GoalId,
        reason: String,
        at_once: bool,
        consent: bool,
    },
    /// With `queue`, findings are confirmed, but for the architectural ones.
    FollowUp {
        id: GoalId,
        queue: bool,
    },
    Guide {
        text: String,
    },
    LookIn {
        minutes: Option<f64>,
    },
    Model {
        role: Role,
        model: Option<String>,
    },
    /// The supervisor's next start continues a copy of this pi conversation.
    Fork {
        session: PathBuf,
    },
    Pause,
    Unpause,
    Stop,
    Clear,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// It was done; the words are for the person.
    Done(String),
    Proposal(Proposal),
    /// Nothing was done, since a rollback would undo this work of a person.
    NeedsConsent(String),
}

impl Request {
    /// The same request, once the person has agreed to have their work rolled back.
    pub fn with_consent(mut self) -> Self {
        if let Self::Cancel { consent, .. } | Self::EndLoop { consent, .. } = &mut self {
            *consent = true;
        }
        self
    }
}

impl From<Result<String, NeedsConsent>> for Answer {
    fn from(ending: Result<String, NeedsConsent>) -> Self {
        ending.map_or_else(|NeedsConsent(work)| Self::NeedsConsent(work), Self::Done)
    }
}
