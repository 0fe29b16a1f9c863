//! `glla goals close`.

use crate::api::plans;
use crate::cli::{Context, output, prompt};
use crate::error::Result;
use crate::text;

/// Closes the plan, and with it the finished plans that landed runs have brought.
pub fn run(context: &Context) -> Result<()> {
    let session = context.session()?;
    let mut closed = Vec::new();
    for project in context.plans()? {
        if project.plan_path == session.project.plan_path || plans::is_finished(&project) {
            closed.push(plans::close(&session.beside(project.with_plan(&project.plan_path)?))?);
        }
    }
    context.say(&if closed.is_empty() {
        "no finished plan is left to close".to_owned()
    } else {
        closed.join("\n")
    });
    Ok(())
}

/// Before new work on top of a finished plan. Closing ends protections, so it is never done unasked.
pub fn offer(context: &Context) -> Result<()> {
    let session = context.session()?;
    session.refuse_agents()?;
    if !plans::is_finished(&session.project) {
        return Ok(());
    }
    let name = &session.project.plan_path;
    let question = format!("{name} is finished. Close it first? That ends its protections and rechecks.");
    if !context.asks() {
        output::note(&text::printable(&format!("note: {name} is finished; `glla goals close` would end it")));
    } else if prompt::confirm(&question, true)? {
        output::note(&text::printable(&plans::close(session)?));
    }
    Ok(())
}
