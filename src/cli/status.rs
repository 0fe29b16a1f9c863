//! `glla status`.

use super::{Context, output};
use crate::error::Result;

pub fn run(context: &Context) -> Result<()> {
    let survey = if context.project().is_ok() { context.overview()? } else { context.survey_anywhere()? };
    let status = context.status(&survey);
    if context.json {
        output::json(&status);
    } else {
        output::result(&status.text());
    }
    if let Ok(Err(error)) = context.project().map(|project| project.settings()) {
        output::error(&error);
    }
    Ok(())
}
