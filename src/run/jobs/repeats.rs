//! Running a loop's measure again, for as long as `gate::gain` needs.

use crate::checks::{Source, reading};
use crate::error::Result;
use crate::gate::gain::{Comparison, Repeat, Repeats};
use crate::gate::steps::checks::{Checked, Facts, Verdict};
use crate::gate::{Purpose, Runners};
use crate::run::memory::Attempt;

/// `is_prepared` says that the checkout still holds the claim. A run that fails makes the iteration's reading a broken one.
pub async fn take(
    runners: Runners<'_, '_>,
    facts: &Facts<'_>,
    attempt: &Attempt,
    checked: &mut Checked,
    is_prepared: bool,
) -> Result<Repeats> {
    let mut repeats = Repeats::default();
    let (Some(rules), Some(measure)) = (&facts.requirements.goal.loop_rules, facts.requirements.measure())
    else {
        return Ok(repeats);
    };
    let (Verdict::Passed(_), Some(Ok(first))) = (&checked.verdict, &checked.reading) else {
        return Ok(repeats);
    };
    let comparison = Comparison { rules, earlier: &attempt.findings.readings, first: *first };
    let at_base =
        facts.baseline.iter().find(|result| result.source == Source::Measure).map(|result| result.exit);
    while let Some(repeat) = comparison.next(&repeats, !measure.in_worktree) {
        let runner = match repeat {
            Repeat::Best => runners(&attempt.base, Purpose::Base)?,
            Repeat::Again | Repeat::Candidate => runners(&facts.checkpoint.head, Purpose::Claim)?,
        };
        let is_ready = measure.in_worktree || (repeat == Repeat::Again && is_prepared);
        let setup = if is_ready { Vec::new() } else { runner.prepare().await? };
        let read = match setup.iter().find(|result| !result.passed()) {
            Some(failed) => Err(failed.failure()),
            None => {
                let ran = runner.run(&measure).await?;
                reading::read(ran.result.exit, at_base, &ran.stdout, &ran.output)
            }
        };
        match read {
            Ok(value) => repeats.add(repeat, value),
            Err(why) => {
                checked.reading = Some(Err(why));
                break;
            }
        }
    }
    Ok(repeats)
}
