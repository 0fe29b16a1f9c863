//! Trying a loop's measure, or a draft's `setup` and `checks`, before any agent works.

use super::{Context, output};
use crate::checks::CheckSignal;
use crate::error::Result;
use crate::plan::Plan;
use crate::{api, text};

pub fn try_measure(context: &Context, command: &str) -> Result<f64> {
    api::try_measure(context.session()?, command, &announce)
}

pub fn try_terms(context: &Context, plan: &Plan) -> Result<Vec<String>> {
    api::try_terms(context.session()?, plan, &announce)
}

fn announce(signal: CheckSignal) {
    if let CheckSignal::Started(check) = signal {
        output::note(&text::printable(&format!("trying the {}: {}", check.source.label(), check.command)));
    }
}
