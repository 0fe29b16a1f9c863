//! `glla goals check`.

use serde_json::json;

use crate::cli::context::soundness;
use crate::cli::{Context, output};
use crate::error::Result;
use crate::event::SCHEMA;
use crate::text;
use crate::view::diagnostics;

pub fn run(context: &Context) -> Result<()> {
    let survey = context.survey_anywhere()?;
    let goals = survey.plan.goals.len();
    if context.json {
        output::json(
            &json!({"schema": SCHEMA, "plan": survey.name, "goals": goals, "problems": survey.problems}),
        );
    } else if !survey.problems.is_empty() {
        output::result(&format!("{}\n", diagnostics::render(&survey.name, &survey.text, &survey.problems)));
    }
    soundness(&survey)?;
    if let Ok(project) = context.project() {
        project.settings()?;
    }
    if !context.json {
        context.say(&format!(
            "{}: {}, {}",
            survey.name,
            text::count(goals, "goal"),
            text::count(survey.problems.len(), "warning")
        ));
    }
    Ok(())
}
