//! The one integration test binary: real programs and repositories, and a scripted model.

mod agent_command;
mod agent_pi;
mod agent_pi_faults;
mod support;
