//! `glla goals edit`.

use crate::cli::draft::editor;
use crate::cli::{Context, output};
use crate::error::Result;
use crate::pi::line as pi;
use crate::view::status_text::edited_copy;
use crate::view::style::{NOTABLE, paint};

pub fn run(context: &Context) -> Result<()> {
    let project = context.project()?;
    context.session()?.refuse_agents()?;
    project.read_plan()?;
    // pi has the terminal.
    if pi::is_open() {
        context.say(&format!("the live copy of the plan is {}", project.plan_file().display()));
        return Ok(());
    }
    editor::open(project, &project.plan_file())?;
    let survey = context.survey()?;
    context.require_sound(&survey)?;
    let status = context.status(&survey);
    if let Some(copy) = &status.edited_copy {
        output::note(&paint(NOTABLE, format!("note: {}", edited_copy(copy))));
    }
    let next = status.next.map(|command| format!("; next: {command}")).unwrap_or_default();
    context.say(&format!("{} is saved{next}", project.plan_file().display()));
    Ok(())
}
