//! What the commands that look back start from.

use super::Context;
use crate::coordinator::memory::Memory;
use crate::error::Result;
use crate::view::{Dossier, Survey};

pub fn gather(context: &Context, survey: &Survey) -> Result<Vec<Dossier>> {
    let project = context.project()?;
    let attempt = Memory::load(project).attempt;
    let attempt =
        attempt.filter(|attempt| survey.board.live().is_some_and(|live| live.goal.id == attempt.id));
    Dossier::all(project, survey, attempt.as_ref().map(|attempt| &attempt.casefile))
}

/// The goal that a person means. One that is no longer in the plan answers to its id.
pub fn pick<'a>(survey: &Survey, dossiers: &'a [Dossier], query: &str) -> Result<&'a Dossier> {
    match dossiers.iter().find(|dossier| dossier.id == query) {
        Some(dossier) => Ok(dossier),
        None => Ok(&dossiers[survey.board.pick(query)?.goal.position - 1]),
    }
}
