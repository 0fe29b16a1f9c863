//! The change as reviewers are shown it: source first, and only the names of lock files and generated files.

use std::path::Path;

use crate::agent::Brief;
use crate::error::Result;
use crate::id::CommitId;
use crate::project::Project;
use crate::store::EVIDENCE_FOLDER;
use crate::test_results::{is_runner_settings, is_test_file};
use crate::text;

const DIFF_BYTES: usize = 120_000;
/// So that one file cannot push all later ones out.
const FILE_BYTES: usize = DIFF_BYTES / 3;
/// A change this small is shown even in a generated file, where it may be an edit by hand.
const SMALL_BYTES: usize = 2000;
const LARGEST_READ: usize = 8 << 20;

const LOCK_FILES: [&str; 9] = [
    ".lock",
    ".lockb",
    ".lockfile",
    "-lock.json",
    ".lock.json",
    "-lock.yaml",
    ".lock.hcl",
    "go.sum",
    "shrinkwrap.json",
];
const GENERATED_FILES: [&str; 6] = [".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py"];
const GENERATED_MARKS: [&str; 2] = ["@generated", "DO NOT EDIT"];
const DATA_FILES: [&str; 10] =
    [".md", ".rst", ".txt", ".json", ".jsonl", ".csv", ".tsv", ".xml", ".svg", ".snap"];

/// In the order that they are shown.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Source,
    Test,
    Data,
}

pub fn add_diff(project: &Project, brief: &mut Brief, base: &CommitId, head: &CommitId) -> Result<()> {
    let mut files = project.repo.file_changes(base, head)?;
    // The plan holds the other agents' words, which a fresh reviewer must not see. The evidence is glla's own.
    files.retain(|file| {
        !project.is_plan_or_term(&file.path) && !Path::new(&file.path).starts_with(EVIDENCE_FOLDER)
    });
    files.sort_by_cached_key(|file| kind(&file.path));
    let (mut diff, mut generated, mut unshown) = (String::new(), Vec::new(), Vec::new());
    for (place, file) in files.iter().enumerate() {
        let name = text::one_line(&file.path, 200);
        let room = DIFF_BYTES.saturating_sub(diff.len());
        if ends_with_any(&file.path, &LOCK_FILES) {
            generated.push(name);
            continue;
        } else if room < SMALL_BYTES {
            unshown.push(name);
            continue;
        }
        let text = file.diff()?;
        let room = if place + 1 == files.len() { room } else { room.min(FILE_BYTES) };
        if text.len() > SMALL_BYTES && is_generated(project, base, head, &file.path)? {
            generated.push(name);
        } else if text.len() > room {
            let start = &text[..text.floor_char_boundary(room)];
            diff += &start[..start.rfind('\n').map_or(0, |end| end + 1)];
            diff += "[The rest of this file's change is cut.]\n";
        } else {
            diff += &text;
        }
    }
    for (names, what) in
        [(unshown, "Not shown, for lack of room"), (generated, "Not shown, as lock files or generated files")]
    {
        if !names.is_empty() {
            diff.insert_str(0, &format!("[{what}: {}]\n", text::some_of(&names)));
        }
    }
    let paths = files.into_iter().map(|file| file.path);
    brief.changed_tests = paths.filter(|path| is_test_file(path) || is_runner_settings(path)).collect();
    brief.diff = diff;
    brief.base = base.to_string();
    brief.head = head.to_string();
    Ok(())
}

fn kind(path: &str) -> Kind {
    if ends_with_any(path, &DATA_FILES) && !is_runner_settings(path) {
        Kind::Data
    } else if is_test_file(path) {
        Kind::Test
    } else {
        Kind::Source
    }
}

/// A mark that the change itself puts on an old file would let a worker hide its code from the reviewers.
fn is_generated(project: &Project, base: &CommitId, head: &CommitId, path: &str) -> Result<bool> {
    let has_mark = |bytes: Vec<u8>| {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(300)]);
        GENERATED_MARKS.iter().any(|mark| start.contains(mark))
    };
    let read = |commit: &CommitId| project.repo.read_at_most(commit, path, LARGEST_READ);
    Ok(ends_with_any(path, &GENERATED_FILES)
        || (read(head)?.is_some_and(has_mark) && read(base)?.is_none_or(has_mark)))
}

fn ends_with_any(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.ends_with(ending))
}
