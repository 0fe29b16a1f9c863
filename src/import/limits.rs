//! Refusing a text that is too large or too deep to read.

use crate::error::{Error, Result};
use crate::plan::limits;

pub fn check_limits(name: &str, text: &str) -> Result<()> {
    limits::broken(text).map_or(Ok(()), |problem| {
        let message = format!("{name}:{}: {}", problem.line, problem.message);
        Err(Error { hint: problem.mend, ..Error::usage(message) })
    })
}
