//! The plan module's behaviour, through its public interface.

mod contracts;
mod diagnostics;
mod edits;
mod fuzzed;
mod properties;
mod reading;

use super::*;

const EXAMPLE: &str = "\
---
checks: [cargo test]        # must pass
protect: tests/golden/**
setup: cargo fetch
---
## CSV export

Why it is wanted.

### User-visible result

A file that opens.

### Goals

1. [ ] goal: Export the report as CSV
    - id: csv-export
    - subtle failure mode: a comma in a title splits the row
    - discriminator: a title with a comma and a quote survives a round trip
    - done when:
        - the file has a header row
    - verify: `cargo run -q -- export --csv | diff - tests/golden/report.csv`
    - tasks:
        1. [ ] write the serializer
    - evidence: (empty until sign-off)
2. [ ] goal: Document it

### Log

### Learnings
";

/// The only goal of a plan that has no error.
fn goal(text: &str) -> Goal {
    let mut plan = Plan::parse(text);
    assert_eq!(plan.errors().next(), None, "{text}");
    assert_eq!(plan.goals.len(), 1, "{text}");
    plan.goals.remove(0)
}

fn commands(goal: &Goal) -> Vec<&str> {
    goal.verify.iter().map(|verify| &verify.command[..]).collect()
}

fn hashes(text: &str) -> Vec<String> {
    Plan::parse(text).goals.into_iter().map(|goal| goal.contract.hash.to_string()).collect()
}

fn strings<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(str::to_owned).into()
}
