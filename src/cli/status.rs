//! `glla status`.

use super::{Context, output};
use crate::error::Result;

pub fn run(context: &Context) -> Result<()> {
    let status = context.status(&context.survey_anywhere()?);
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
