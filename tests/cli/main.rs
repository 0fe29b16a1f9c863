//! The one integration test binary: real programs and repositories, and a scripted model.

mod agent_acp;
mod agent_acp_faults;
mod agent_command;
mod agent_pi;
mod agent_pi_faults;
mod draft_steps;
mod draft_terminal;
mod fakes;
mod gate;
mod main_job;
mod starting;
mod support;
mod unattended;
mod watch_lines;
mod watch_terminal;
