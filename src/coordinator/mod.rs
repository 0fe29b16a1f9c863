//! The coordinator: a state machine that decides, a desk that acts, and a driver between them.

mod desk;
mod driver;
pub mod job;
pub mod machine;
pub mod memory;
mod outage;
mod reporter;
mod request;
mod session;
mod signals;
mod tasks;

pub use desk::{Proposal, check_plan, from_review, site, working_part};
pub use machine::Stay;
pub use request::{Answer, Request};
pub use session::{Session, block_on, live, presence};
pub use signals::Signals;
