//! Answers an agent's requests for permission by its role. An agent need not ask, so this is no sandbox.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, SelectedPermissionOutcome, ToolKind,
};

use crate::agent::Turn;
use crate::event::Role;

pub(super) fn allows(turn: &Turn, kind: ToolKind, subject: &str) -> bool {
    match (turn.step.role(), kind) {
        (Role::Worker, _) | (_, ToolKind::Read | ToolKind::Search | ToolKind::Think | ToolKind::Fetch) => {
            true
        }
        (Role::Auditor | Role::Reviewer, ToolKind::Execute) => true,
        (_, ToolKind::Execute) => turn.guard.commands.iter().any(|command| command.trim() == subject.trim()),
        _ => false,
    }
}

/// "Always" is the last resort, since the agent may write it to the user's settings.
pub(super) fn choose(options: &[PermissionOption], allowed: bool) -> RequestPermissionOutcome {
    let kinds: &[_] = if allowed {
        &[PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways]
    } else {
        &[PermissionOptionKind::RejectOnce]
    };
    match kinds.iter().find_map(|kind| options.iter().find(|option| option.kind == *kind)) {
        Some(option) => {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
        }
        None => RequestPermissionOutcome::Cancelled,
    }
}
