//! Showing and freeing what glla keeps.

use super::Session;
use crate::error::Result;
use crate::project::leftovers;
pub use crate::project::leftovers::{Kind, Leftover};

/// First removes what worktrees that are gone have left, which nobody can want.
pub fn list(session: &Session) -> Result<Vec<Leftover>> {
    session.refuse_agents()?;
    leftovers::sweep(&session.project.repo)?;
    leftovers::list(&session.project.repo)
}

/// Frees those of these that are still unused, and returns how many bytes they held.
pub fn free(session: &Session, shown: &[Leftover]) -> Result<u64> {
    let mut freed = 0;
    for leftover in list(session)?.iter().filter(|now| shown.iter().any(|then| then.place == now.place)) {
        leftover.free(&session.project.repo)?;
        freed += leftover.bytes;
    }
    Ok(freed)
}
