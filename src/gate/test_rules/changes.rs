//! The files of a claim that belong to its tests, and commits that mix the tests of one side with the code of the other.

use std::collections::{BTreeMap, HashSet};

use super::embedded;
use crate::error::Result;
use crate::gate::Protection;
use crate::id::CommitId;
use crate::repo::Repo;
use crate::test_results::{
    Test, is_runner_settings, is_script, is_test_file, may_name_setup, names_as_setup, with_base_test_parts,
};

const LARGEST_MIXED: usize = 4 << 20;

/// A test, its data, a runner's settings, or a file whose parts of that kind have changed.
#[derive(Debug, Clone, Default)]
pub struct TestFile {
    pub path: String,
    pub is_added: bool,
    pub is_deleted: bool,
    pub is_settings: bool,
    /// Whether `may change` names it, or a person changed it.
    pub is_allowed: bool,
    /// Whether it is a `package.json` whose only change to the tests is a script that the base lacked.
    pub only_gained_script: bool,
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
    /// Those other files, if the base had them and the rules bind them.
    code: Vec<String>,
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
        let mut changes = Self { repo, base, head, files: Vec::new(), has_code: false, code: Vec::new() };
        // The same paths in the same order, each with its old content.
        let undoings = repo.changes(head, base)?;
        let mut changed = Vec::from_iter(repo.changes(base, head)?.into_iter().zip(undoings));
        changed.retain(|(change, _)| !change.path.starts_with(".glla/"));
        let scripts = changed.iter().filter(|(change, _)| !change.added).map(|(change, _)| &change.path[..]);
        let setup_files =
            changes.setup_files(scripts.filter(|path| is_script(path) && !is_test_file(path)).collect())?;
        for (change, undoing) in changed {
            let path = change.path.clone();
            let is_allowed = protection.lifts(&path) || by_person.contains(&path);
            let is_settings = is_runner_settings(&path) || setup_files.contains(&path);
            let is_whole = is_settings || is_test_file(&path);
            changes.has_code |= !is_whole;
            if !is_whole && !is_allowed && !change.added {
                changes.code.push(path.clone());
            }
            if !is_whole && !may_be_mixed(&path) {
                continue;
            }
            let (old_text, new_text) = (changes.text(undoing.blob_id())?, changes.text(change.blob_id())?);
            let mut mixed = None;
            let mut only_gained_script = false;
            if !is_whole {
                let with_old_tests = with_base_test_parts(&path, &old_text, &new_text);
                let with_new_tests = with_base_test_parts(&path, &new_text, &old_text);

                only_gained_script =
                    with_old_tests.is_none() && with_new_tests.is_some() && path.ends_with("package.json");
                if with_old_tests.is_none() && !only_gained_script {
                    continue;
                }
                // A first test script is taken out with the rest. A further one has no bearing on the base's.
                let had_test_parts = || with_base_test_parts(&path, &old_text, "").is_some();
                mixed = Some((
                    with_old_tests.unwrap_or_else(|| {
                        if had_test_parts() { new_text.clone() } else { old_text.clone() }
                    }),
                    with_new_tests.unwrap_or(old_text.clone()),
                ));
            }
            let mut new_lines = new_text.lines();
            changes.files.push(TestFile {
                is_added: change.added,
                is_deleted: change.blob.is_none(),
                is_settings: is_settings || (!is_whole && !path.ends_with(".rs")),
                is_allowed,
                only_gained_script,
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

    /// The files that are no test files, and in which the text of one of these tests was changed.
    pub fn rewritten_in_code(&self, tests: &[&Test]) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for path in self.code.iter().filter(|path| tests.iter().any(|test| embedded::is_in(test, path))) {
            let (old, new) = (self.text_at(self.base, path)?, self.text_at(self.head, path)?);
            if tests
                .iter()
                .any(|test| embedded::is_in(test, path) && embedded::is_rewritten(test, path, &old, &new))
            {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }

    /// A file of the base as it would be without its tests. Only pytest and cargo pass over an empty one.
    pub fn without_tests(&self, path: &str) -> Result<Option<String>> {
        if is_test_file(path) {
            return Ok((path.ends_with(".py") || path.ends_with(".rs")).then(String::new));
        }
        Ok(with_base_test_parts(path, "", &self.text_at(self.base, path)?))
    }

    /// The base, with these texts in place of its own.
    pub fn base_with(&self, texts: &BTreeMap<String, String>) -> Result<CommitId> {
        let files = texts.iter().map(|(path, text)| (&path[..], Some(&text[..])));
        self.repo.overlay(self.base, self.base, &Vec::from_iter(files))
    }

    /// Those of the scripts that a runner loads before its tests at the base.
    fn setup_files(&self, scripts: Vec<&str>) -> Result<HashSet<String>> {
        let mut found = HashSet::new();
        if scripts.is_empty() {
            return Ok(found);
        }
        for (settings, blob) in self.repo.files(self.base, "")? {
            if may_name_setup(&settings) {
                let text = self.text(Some(&blob))?;
                let named = scripts.iter().filter(|path| names_as_setup(&settings, &text, path));
                found.extend(named.map(|path| (*path).to_owned()));
            }
        }
        Ok(found)
    }

    /// Empty if the file is missing, too large or not text.
    fn text(&self, blob: Option<&str>) -> Result<String> {
        let bytes = self.repo.blob_at_most(blob, LARGEST_MIXED)?;
        Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default())
    }

    fn text_at(&self, commit: &CommitId, path: &str) -> Result<String> {
        Ok(self
            .repo
            .read_at_most(commit, path, LARGEST_MIXED)?
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .unwrap_or_default())
    }
}

fn may_be_mixed(path: &str) -> bool {
    [".rs", ".toml", ".cfg", ".ini", "package.json"].iter().any(|end| path.ends_with(end))
        || path.contains("vite.config.")
}
