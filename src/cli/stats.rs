//! `glla stats`.

use super::{Context, dossiers, output};
use crate::error::Result;
use crate::store::journal;
use crate::view::stats::Stats;

pub fn run(context: &Context) -> Result<()> {
    let dossiers = dossiers::gather(context, &context.survey()?)?;
    let stats = Stats::new(&dossiers, journal::read(&context.project()?.state_dir));
    if context.json {
        output::json(&stats);
    } else {
        output::result(&stats.text());
    }
    Ok(())
}
