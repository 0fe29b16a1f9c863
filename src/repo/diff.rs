//! The diff that reviewers read, made from the blobs alone so that no attribute or setting can hide a change.

use std::time::Duration;

use similar::TextDiff;

use super::objects::{Difference, Entry};
use super::{Repo, paths};
use crate::error::Result;
use crate::text;

const LARGEST_FILE: usize = 8 << 20;
/// Past this, the diff is still right but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// A changed file, whose diff is made only if it is asked for.
pub struct FileChange<'a> {
    pub path: String,
    repo: &'a Repo,
    difference: Difference,
}

impl FileChange<'_> {
    pub fn diff(&self) -> Result<String> {
        self.repo.file_diff(&self.difference)
    }
}

impl Repo {
    /// Sorted by path.
    pub fn file_changes(&self, from: &str, to: &str) -> Result<Vec<FileChange<'_>>> {
        let differences = self.objects().differences(from, to)?.into_iter();
        Ok(differences
            .map(|difference| FileChange { path: paths::name(&difference.path), repo: self, difference })
            .collect())
    }

    /// A unified diff of at most `limit` bytes, then a note of what was cut. `exclude` names files and folders.
    pub fn diff(&self, from: &str, to: &str, exclude: &[String], limit: usize) -> Result<String> {
        let mut differences = self.objects().differences(from, to)?;
        differences
            .retain(|difference| !exclude.iter().any(|left| paths::os(&difference.path).starts_with(left)));
        let mut diff = String::new();
        for (index, difference) in differences.iter().enumerate() {
            diff.push_str(&self.file_diff(difference)?);
            if diff.len() > limit {
                diff.truncate(diff.floor_char_boundary(limit));
                diff.truncate(diff.rfind('\n').map_or(0, |end| end + 1));
                let rest: Vec<String> = differences[index..].iter().map(|rest| label(&rest.path)).collect();
                let rest = text::some_of(&rest);
                diff.push_str(&format!("[The diff is cut at {limit} bytes. Not shown in full: {rest}]\n"));
                break;
            }
        }
        Ok(diff)
    }

    fn file_diff(&self, Difference { path, old, new }: &Difference) -> Result<String> {
        let name = label(path);
        let modes = match (old, new) {
            (None, Some(new)) => format!("new file mode {:o}\n", new.mode),
            (Some(old), None) => format!("deleted file mode {:o}\n", old.mode),
            (Some(old), Some(new)) if old.mode != new.mode => {
                format!("old mode {:o}\nnew mode {:o}\n", old.mode, new.mode)
            }
            _ => String::new(),
        };
        let side = |entry: &Option<Entry>, letter| match entry {
            Some(_) => format!("{letter}/{name}"),
            None => "/dev/null".to_owned(),
        };
        let (before, after) = (side(old, 'a'), side(new, 'b'));
        let body = match (self.text_of(old.as_ref())?, self.text_of(new.as_ref())?) {
            (Some(old), Some(new)) => {
                let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(old.as_str(), new.as_str());
                lines.unified_diff().header(&before, &after).to_string()
            }
            _ => format!("Binary or very large files {before} and {after} differ\n"),
        };
        Ok(format!("diff --git a/{name} b/{name}\n{modes}{body}"))
    }

    fn text_of(&self, entry: Option<&Entry>) -> Result<Option<String>> {
        let Some(entry) = entry else { return Ok(Some(String::new())) };
        if entry.is_submodule() {
            return Ok(Some(format!("Subproject commit {}\n", entry.id)));
        }
        if self.objects().size(&entry.id)? > LARGEST_FILE {
            return Ok(None);
        }
        let bytes = self.objects().blob(&entry.id)?;
        // To git one NUL makes a file binary, so one in a comment would hide the code around it.
        let is_binary = bytes.iter().filter(|byte| **byte == 0).count() > 1 + bytes.len() / 1000;
        Ok((!is_binary).then(|| paths::name(&bytes).replace('\0', "\\0")))
    }
}

/// A line break in a name must not start a line of the diff.
fn label(path: &[u8]) -> String {
    let name = paths::name(path);
    if name.contains(char::is_control) { name.escape_debug().to_string() } else { name }
}
