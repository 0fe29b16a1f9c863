//! The tests that ran at a goal's base. There may be thousands, so they are kept beside the run's memory.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use super::Project;
use crate::checks::CheckResult;
use crate::error::Result;
use crate::id::GoalId;
use crate::store::private;
use crate::test_results::TestResults;
use crate::text;

pub fn save(project: &Project, id: &GoalId, baseline: &[CheckResult]) -> Result<()> {
    let named = baseline.iter().filter_map(|result| Some((&result.command, result.tests.as_deref()?)));
    let named: BTreeMap<&String, &TestResults> = named.collect();
    forget(project, id);
    if named.is_empty() { Ok(()) } else { private::save(&file(project, id), &named) }
}

/// The baseline, with the tests of each command.
pub fn load(project: &Project, id: &GoalId, baseline: &[CheckResult]) -> Vec<CheckResult> {
    let mut named: BTreeMap<String, TestResults> = private::load(&file(project, id)).unwrap_or_default();
    let with_tests = |result: &CheckResult| CheckResult {
        tests: named.remove(&result.command).map(Arc::new),
        ..result.clone()
    };
    baseline.iter().map(with_tests).collect()
}

pub(super) fn forget(project: &Project, id: &GoalId) {
    fs::remove_file(file(project, id)).ok();
}

fn file(project: &Project, id: &GoalId) -> PathBuf {
    project.state_dir.join(format!("tests-{}.json", text::key(format!("{} {id}", project.scope()))))
}
