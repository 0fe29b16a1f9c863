//! The one trait for a turn, and the choice of a backend.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use super::monitor::Monitor;
use super::{Failure, Turn};
use crate::config::{AgentSpec, Backend};
use crate::event::Usage;
use crate::process::Process;

/// How long an agent may take to come up. Its first start may install things.
pub(super) const START_LIMIT: Duration = Duration::from_secs(120);
pub(super) const REPLY_LIMIT: usize = 32 << 20;
/// How long pipes that are still open are read after an exit. A job that holds them would never close them.
pub(super) const DRAIN_TIME: Duration = Duration::from_millis(100);

/// A started agent, with one conversation.
pub(super) trait Agent {
    /// The model that it really uses, where it says so.
    fn model(&self) -> String;

    /// Whether it holds earlier turns.
    fn remembers(&self) -> bool;

    /// Whether it can take this turn, given that its settings are unchanged.
    fn suits(&self, _turn: &Turn) -> bool {
        true
    }

    /// Its own processes, if it has any between turns.
    fn process(&self) -> Option<AgentProcess>;

    /// Sends one message and follows the agent until it has answered. The future may be dropped at any point.
    fn prompt<'a>(
        &'a mut self,
        turn: &'a Turn,
        message: &'a str,
        monitor: &'a Monitor,
    ) -> LocalBoxFuture<'a, Result<Answer, Failure>>;

    /// What it has printed outside its protocol since the last call.
    fn stray_output(&self) -> String {
        String::new()
    }

    /// What it has reported to have spent while no prompt was open, since the last call.
    fn spent_at_rest(&self) -> Usage {
        Usage::default()
    }

    /// Asks it to leave a prompt that was not answered. True if it can take another.
    fn interrupt<'a>(&'a mut self, monitor: &'a Monitor) -> LocalBoxFuture<'a, bool>;

    /// Asks it to exit, then ends it.
    fn close(self: Box<Self>) -> LocalBoxFuture<'static, ()>;
}

/// What an agent says of itself as it starts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    pub version: Option<String>,
    pub model: Option<String>,
}

pub(super) struct Answer {
    pub text: String,
    /// The text ends at the model's output limit.
    pub cut_off: bool,
}

/// A running agent, and the rule that tells its helpers, such as MCP servers, from the jobs of its tools.
#[derive(Clone)]
pub(super) struct AgentProcess {
    pub agent: Process,
    pub with_helpers: fn(&Process) -> Vec<Process>,
}

/// Whether this agent says all that it spends as it goes, so that a token or cost budget can be enforced.
pub fn reports_usage(spec: &AgentSpec) -> bool {
    spec.backend == Backend::Pi
}
