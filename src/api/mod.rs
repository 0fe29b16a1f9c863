//! Typed calls for every front: the command line, the live view and pi.
//!
//! Nothing here prints. Only a [`Session`] changes anything, and only the calls that run a plan's commands write, to
//! their own checkout.

pub mod clean;
mod commands;
mod goal_record;
pub mod land;
mod outside_agent;
mod plan_buffer;
pub mod plans;
mod pull_request;
pub mod runs;
mod session;
mod status;
mod survey;
mod verify;

pub use commands::{try_measure, try_terms};
pub use goal_record::GoalRecord;
pub use outside_agent::{claim, pass_on_guidance, propose_goal};
pub use plan_buffer::PlanBuffer;
pub use pull_request::PullRequest;
pub use runs::RunStatus;
pub use session::{Session, block_on, live, moved_goal, presence};
pub use status::{GoalStatus, Question, RunState, Status};
pub use survey::Survey;
pub use verify::{TickReport, Verification, VerifyOptions, verify};

pub use crate::run::{Answer, Request, Stay};
