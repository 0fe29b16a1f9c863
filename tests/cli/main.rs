//! The one integration test binary: real programs and repositories, and a scripted model.

mod acp_runs;
mod agent_acp;
mod agent_acp_faults;
mod agent_command;
mod agent_pi;
mod agent_pi_faults;
mod completions;
mod demo;
mod doctor;
mod draft_steps;
mod draft_terminal;
mod fakes;
mod gate;
mod in_pi;
mod inputs;
mod looking_back;
mod main_job;
mod report;
mod runners;
mod starting;
mod status;
mod support;
mod unattended;
mod verify;
mod watch_lines;
mod watch_terminal;
