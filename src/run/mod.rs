//! The coordinator: a state machine that decides, jobs that act, and a driver between them.

mod budget;
mod driver;
mod job;
mod jobs;
mod machine;
mod memory;
mod memory_0_1;
mod outage;
mod reporter;
mod request;
mod signals;
mod tasks;

pub use driver::{Scoped, drive};
pub use jobs::{from_review, working_part, workspace};
pub use machine::{PASSED_ON, PROPOSED, Stay};
pub use memory::Memory;
pub use reporter::Listener;
pub use request::{Answer, Request};
pub use signals::Signals;
