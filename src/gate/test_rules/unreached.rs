//! Finds out how the tests stood at the base that a failure kept the runner from reaching.
//!
//! cargo stops at the first program that fails or does not compile, and pytest at a file that does not load.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{Passed, run_on, with_status};
use crate::checks::{Check, CheckResult};
use crate::error::Result;
use crate::gate::{Purpose, Runners};
use crate::test_results::{Status, TestResults};

const MOST_RUNS: usize = 4;

/// The base's result, with what further runs show once the files that fail there are set aside.
pub async fn add_to(
    at_base: &CheckResult,
    runners: Runners<'_, '_>,
    passed: &Passed<'_>,
    check: &Check,
) -> Result<CheckResult> {
    let (mut all, mut last) = (at_base.clone(), at_base.clone());
    let mut set_aside = BTreeMap::new();
    for _ in 0..MOST_RUNS {
        let before = set_aside.len();
        for path in failing_files(&last) {
            set_aside.extend(passed.changes.without_tests(&path)?.map(|text| (path, text)));
        }
        if set_aside.len() == before {
            break;
        }
        let had_run = last.tests.as_deref().is_some_and(TestResults::ran);
        last = run_on(runners, passed, &passed.changes.base_with(&set_aside)?, Purpose::Base, check).await?;
        let (Some(known), Some(further)) = (&mut all.tests, &last.tests) else { break };
        // Once tests have run, what does not load misses something that was set aside.
        Arc::make_mut(known).add_unknown(further, |test| !(test.is_suite && had_run));
    }
    Ok(all)
}

fn failing_files(result: &CheckResult) -> Vec<String> {
    static RUST_PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?:^error.*\n\s*--> |panicked at )([^\s:]+\.rs):\d").expect("the pattern is valid")
    });
    let failed = || with_status(result.tests.as_deref(), Status::Failed);
    let mut files = Vec::from_iter(failed().filter_map(|test| test.file.clone()));
    // cargo names no file for what does not compile, or in a workspace.
    if failed().any(|test| test.file.is_none()) {
        files.extend(RUST_PLACE.captures_iter(&result.output).map(|place| place[1].to_owned()));
    }
    files
}
