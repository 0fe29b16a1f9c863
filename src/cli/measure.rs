//! Trying a loop's measure once, before any agent is paid.

use super::{Context, output};
use crate::checks::CheckSignal;
use crate::error::Result;
use crate::{api, text};

pub fn try_measure(context: &Context, command: &str) -> Result<f64> {
    api::try_measure(context.session()?, command, &|signal| {
        if let CheckSignal::Started(check) = signal {
            output::note(&text::printable(&format!(
                "trying the {}: {}",
                check.source.label(),
                check.command
            )));
        }
    })
}
