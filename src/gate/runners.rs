//! How the gate gets commands run on the commits that it needs.

use crate::checks::CheckRunner;
use crate::error::Result;
use crate::id::CommitId;

/// All runners share one checkout, so each is done with before the next is prepared.
pub type Runners<'a, 'b> = &'b dyn Fn(&CommitId, Purpose) -> Result<CheckRunner<'a>>;

/// Why commands run, which decides how they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Claim,
    Base,
    BaseTestsOnNewCode,
    NewTestsOnBaseCode,
    /// Neither its command nor its output may be shown.
    Exam {
        at_base: bool,
    },
}
