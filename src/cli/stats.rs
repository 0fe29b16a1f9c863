//! `glla stats`.

use super::{Context, output};
use crate::error::Result;
use crate::store::journal;
use crate::view::stats::Stats;

pub fn run(context: &Context) -> Result<()> {
    let records = context.records(&context.overview()?)?;
    let stats = Stats::new(&records, journal::read(&context.project()?.state_dir));
    if context.json {
        output::json(&stats);
    } else {
        output::result(&stats.text());
    }
    Ok(())
}
