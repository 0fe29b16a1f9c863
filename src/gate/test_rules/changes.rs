//! The files of a claim that belong to its tests, and commits that mix the tests of one side with the code of the other.

use std::collections::HashSet;

use crate::error::Result;
use crate::gate::Protection;
use crate::id::CommitId;
use crate::repo::Repo;

use crate::test_results::{is_runner_settings, is_test_file, with_base_test_parts};

const LARGEST_MIXED: usize = 4 << 20;

/// A test, its data, a runner's settings, or a file whose parts of that kind have changed.
#[derive(Debug, Clone, Default)]
pub struct TestFile {
    pub path: String,
    pub is_added: bool,
    pub is_settings: bool,
    /// Whether `may change` names it, or a person changed it.
    pub is_allowed: bool,
    /// At the base. Empty if it is not text.
    pub old_text: String,
    /// Whether every line that it had is still there, in order.
    pub only_grew: bool,
    /// Of a file that also holds other things: the new one with the old tests, and the old one with the new tests.
    pub mixed: Option<(String, String)>,
}

pub struct Changes<'a> {
    repo: &'a Repo,
    base: &'a CommitId,
    head: &'a CommitId,
    pub files: Vec<TestFile>,
    /// Whether anything else has changed.
    pub has_code: bool,
}

impl<'a> Changes<'a> {
    pub fn between(
        repo: &'a Repo,
        base: &'a CommitId,
        head: &'a CommitId,
        user_commits: &[CommitId],
        protection: &Protection,
    ) -> Result<Self> {
        let mut by_person = HashSet::new();
        for commit in user_commits {
            if let Some(parent) = repo.commit(commit)?.and_then(|commit| commit.parents.into_iter().next()) {
                by_person.extend(repo.changes(&parent, commit)?.into_iter().map(|change| change.path));
            }
        }
        let text = |blob: Option<&str>| -> Result<String> {
            Ok(repo
                .blob_at_most(blob, LARGEST_MIXED)?
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .unwrap_or_default())
        };
        let mut changes = Self { repo, base, head, files: Vec::new(), has_code: false };
        // The same paths in the same order, each with its old content.
        let undoings = repo.changes(head, base)?;
        let both_ways = repo.changes(base, head)?.into_iter().zip(undoings);
        for (change, undoing) in both_ways.filter(|(change, _)| !change.path.starts_with(".glla/")) {
            let path = change.path.clone();
            let is_settings = is_runner_settings(&path);
            let is_whole = is_settings || is_test_file(&path);
            changes.has_code |= !is_whole;
            if !is_whole && !may_be_mixed(&path) {
                continue;
            }
            let (old_text, new_text) = (text(undoing.blob_id())?, text(change.blob_id())?);
            let mut mixed = None;
            if !is_whole {
                let Some(with_old_tests) = with_base_test_parts(&path, &old_text, &new_text) else {
                    continue;
                };
                mixed = Some((
                    with_old_tests,
                    with_base_test_parts(&path, &new_text, &old_text).unwrap_or(old_text.clone()),
                ));
            }
            let mut new_lines = new_text.lines();
            changes.files.push(TestFile {
                is_added: change.added,
                is_settings: is_settings || (!is_whole && !path.ends_with(".rs")),
                is_allowed: protection.lifts(&path) || by_person.contains(&path),
                only_grew: !old_text.is_empty()
                    && old_text.lines().all(|line| new_lines.any(|new| new == line)),
                path,
                old_text,
                mixed,
            });
        }
        Ok(changes)
    }

    /// The claim, with these files as they stood at the base.
    pub fn base_tests_on_new_code(&self, files: &[&TestFile]) -> Result<CommitId> {
        let files = files
            .iter()
            .map(|file| (&file.path[..], file.mixed.as_ref().map(|(old_tests, _)| &old_tests[..])));
        self.repo.overlay(self.head, self.base, &Vec::from_iter(files))
    }

    pub fn new_tests_on_base_code(&self) -> Result<CommitId> {
        // A new module is no part of the base's program, and neither are its tests.
        let files =
            self.files.iter().filter(|file| !(file.is_added && file.mixed.is_some() && !file.is_settings));
        let files =
            files.map(|file| (&file.path[..], file.mixed.as_ref().map(|(_, new_tests)| &new_tests[..])));
        self.repo.overlay(self.base, self.head, &Vec::from_iter(files))
    }
}

fn may_be_mixed(path: &str) -> bool {
    [".rs", ".toml", ".cfg", ".ini", "package.json"].iter().any(|end| path.ends_with(end))
        || path.contains("vite.config.")
}
