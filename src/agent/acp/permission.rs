//! Answers an agent's requests for permission by its role. An agent need not ask, so this is no sandbox.

use std::path::{Component, Path};

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, SelectedPermissionOutcome, ToolKind,
};

use crate::agent::Turn;
use crate::agent::plain_writes::plainly_writes;
use crate::event::Role;

pub(super) fn allows(turn: &Turn, kind: ToolKind, subject: &str) -> bool {
    match (turn.step.role(), kind) {
        (Role::Worker, _) | (_, ToolKind::Read | ToolKind::Search | ToolKind::Think | ToolKind::Fetch) => {
            true
        }
        (Role::Auditor | Role::Examiner | Role::Reviewer, ToolKind::Execute) => true,
        (Role::Examiner, ToolKind::Edit | ToolKind::Delete | ToolKind::Move) => is_inside(&turn.cwd, subject),
        (_, ToolKind::Execute) if turn.guard.undoes_changes && !plainly_writes(subject) => true,
        (_, ToolKind::Execute) => turn.guard.commands.iter().any(|command| command.trim() == subject.trim()),
        _ => false,
    }
}

fn is_inside(folder: &Path, path: &str) -> bool {
    let path = folder.join(path);
    let is_below = path.starts_with(folder) || folder.canonicalize().is_ok_and(|real| path.starts_with(real));
    is_below && !path.components().any(|part| part == Component::ParentDir)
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
