//! Reading the plan, and editing it without losing a save that lands meanwhile.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use similar::{MergeResolution, TextMerge};

use super::writers;
use crate::error::{Context, Error, Result};
use crate::store::private;
use crate::{plan, text};

const KEPT_VERSIONS: usize = 1000;

/// Reads a plan or an import. `name` is how messages call it.
pub fn read(path: &Path, name: &str) -> Result<String> {
    match File::open(path) {
        Ok(file) => writers::between_saves(&file, |file| {
            let size = file.metadata().map_or(0, |file| file.len() as usize);
            read_into(Vec::with_capacity(size.min(plan::MAX_BYTES) + 1), file, name)
        }),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            Err(Error::usage(format!("there is no plan at {name}"))
                .hint("run `glla init` to start one, or name yours with `--plan PATH`"))
        }
        Err(cause) => Err(Error::usage(format!("cannot read {name}: {cause}"))),
    }
}

pub fn read_from(source: impl Read, name: &str) -> Result<String> {
    read_into(Vec::new(), source, name)
}

fn read_into(mut bytes: Vec<u8>, source: impl Read, name: &str) -> Result<String> {
    let read = source.take(plan::MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::usage(format!("cannot read {name}: {cause}")))?;
    if bytes.len() > plan::MAX_BYTES {
        return Err(Error::usage(format!("{name} is over the limit of 16 MiB")).hint("split it"));
    }
    String::from_utf8(bytes).map_err(|fault| {
        let valid = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|byte| **byte == b'\n').count();
        Error::usage(format!("{name}:{line}: the file is not UTF-8")).hint("save it again as UTF-8")
    })
}

/// Replaces the plan with `change` of it, atomically, and returns what the file then holds.
///
/// The new file is exchanged with the old one. If the displaced file is not the one that was read,
/// a save landed meanwhile, and the work is done again on that save.
pub fn edit(path: &Path, state_dir: &Path, change: impl Fn(&str) -> String) -> Result<String> {
    let name = path.display().to_string();
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    rescue_spare(&path, state_dir)?;
    let first = read(&path, &name)?;
    let changed = change(&first);
    if changed == first {
        return Ok(changed);
    }
    // `change` may take longer than a script needs to save again, so its result is carried over where it can be.
    let ends = unchanged_ends(&first, &changed);
    let redo = |saved: &str| carried(&first, (&changed, ends), saved).unwrap_or_else(|| change(saved));
    write_spare(&path, &changed, true)?;
    let (mut expected, mut ours) = (first.clone(), changed.clone());
    // Writing took a while; looking again leaves only microseconds for a save to land in.
    loop {
        let saved = read(&path, &name).inspect_err(|_| drop(fs::remove_file(spare(&path))))?;
        if saved == expected {
            break;
        }
        (ours, expected) = (redo(&saved), saved);
        if ours == expected {
            fs::remove_file(spare(&path)).cannot("remove the plan's spare copy")?;
            return Ok(ours);
        }
        write_spare(&path, &ours, false)?;
    }
    let (mut displaced, mut is_first) = (exchange(&path, state_dir)?, true);
    while let Some(saved) = displaced.filter(|saved| *saved != expected) {
        keep_version(state_dir, &saved)?;
        let next = if std::mem::take(&mut is_first) { redo(&saved) } else { union(&expected, &ours, &saved) };
        write_spare(&path, &next, false)?;
        displaced = exchange(&path, state_dir)?;
        expected = std::mem::replace(&mut ours, next);
    }
    if ours != changed {
        File::open(&path).and_then(|file| file.sync_data()).ok();
    }
    Ok(ours)
}

/// Keeps a version of the plan in the private state, and says where.
pub fn keep_version(state_dir: &Path, version: &str) -> Result<PathBuf> {
    let path = state_dir.join("plans").join(format!("{}.md", text::key(version)));
    if !path.exists() {
        private::write(&path, version.as_bytes())?;
    }
    Ok(path)
}

/// Clears up after a crash, and forgets the oldest versions.
pub fn tidy(path: &Path, state_dir: &Path) -> Result<()> {
    let versions = fs::read_dir(state_dir.join("plans")).into_iter().flatten().flatten();
    let mut versions: Vec<_> =
        versions.map(|file| (file.metadata().and_then(|file| file.modified()).ok(), file.path())).collect();
    versions.sort();
    for (_, version) in versions.iter().rev().skip(KEPT_VERSIONS) {
        fs::remove_file(version).cannot("remove an old version of the plan")?;
    }
    rescue_spare(&fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), state_dir)
}

/// Whether `path` is an editor's swap, lock or backup file of `plan`, or our own spare copy.
pub fn is_beside(plan: &str, path: &str) -> bool {
    let split = |path| str::rsplit_once(path, '/').unwrap_or(("", path));
    let ((plan_folder, plan), (folder, name)) = (split(plan), split(path));
    if plan_folder != folder {
        return false;
    }
    // Vim tests whether it may write a folder by making a file with this name.
    if name == "4913" || name.starts_with(".goutputstream-") {
        return true;
    }
    let Some((before, after)) = name.split_once(plan) else { return false };
    match before {
        "" => {
            [".bak", ".tmp", ".swp", ".save", ".vsctmp"].iter().any(|ending| after.starts_with(ending))
                || after.starts_with("___jb_")
                || after.ends_with('~')
        }
        "." => after.starts_with('.') || after == "~",
        "#" => after == "#",
        ".#" => after.is_empty(),
        _ => false,
    }
}

/// Whether `path` is exactly a name that Vim or Emacs rewrites for as long as `plan` is open.
pub fn is_swap_or_backup(plan: &str, path: &str) -> bool {
    let (folder, name) = plan.split_at(plan.rfind('/').map_or(0, |slash| slash + 1));
    let ends = [(".", ".swp"), (".", ".swo"), ("", "~"), ("#", "#"), (".#", "")];
    ends.iter().any(|(before, after)| path == format!("{folder}{before}{name}{after}"))
}

fn spare(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.glla", path.file_name().unwrap_or_default().to_string_lossy()))
}

/// A spare that a crash left may hold a displaced save.
fn rescue_spare(path: &Path, state_dir: &Path) -> Result<()> {
    let spare = spare(path);
    let Ok(bytes) = fs::read(&spare) else { return Ok(()) };
    keep_version(state_dir, &String::from_utf8_lossy(&bytes))?;
    fs::remove_file(&spare).cannot("remove the plan's spare copy")
}

fn write_spare(path: &Path, content: &str, is_synced: bool) -> Result<()> {
    let written = File::create(spare(path)).and_then(|mut file| {
        if let Ok(plan) = fs::metadata(path) {
            file.set_permissions(plan.permissions())?;
        }
        file.write_all(content.as_bytes())?;
        if is_synced { file.sync_data() } else { Ok(()) }
    });
    if written.is_err() {
        fs::remove_file(spare(path)).ok();
    }
    written.cannot(format_args!("write {}", path.display()))
}

/// Puts the spare in the plan's place, and returns the text that was there.
fn exchange(path: &Path, state_dir: &Path) -> Result<Option<String>> {
    let spare = spare(path);
    let swapped = || -> io::Result<Option<String>> {
        if renameat_with(CWD, &spare, CWD, path, RenameFlags::EXCHANGE).is_err() {
            // The file system cannot exchange, or an editor has moved the plan away to save it.
            let displaced = File::open(path);
            if displaced.is_err() {
                return Ok(None);
            }
            fs::rename(&spare, path)?;
            return settled_text(displaced?).map(Some);
        }
        let displaced = settled_text(File::open(&spare)?)?;
        fs::remove_file(&spare)?;
        Ok(Some(displaced))
    };
    let displaced = swapped().cannot(format_args!("replace {}", path.display()));
    rescue_spare(path, state_dir)?;
    displaced
}

fn settled_text(mut file: File) -> io::Result<String> {
    writers::wait_for_none(&file);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The one part of `base` that `ours` has changed, as the lengths of what comes before it and after it.
fn unchanged_ends(base: &str, ours: &str) -> (usize, usize) {
    let same = |(old, new): &(&str, &str)| old == new;
    let lines = |text| str::split_inclusive(text, '\n');
    let head = lines(base).zip(lines(ours)).take_while(same).map(|(line, _)| line.len()).sum();
    let tail = lines(&base[head..]).rev().zip(lines(&ours[head..]).rev()).take_while(same);
    (head, tail.map(|(line, _)| line.len()).sum())
}

/// `theirs` with our change, if all of it lies before all of theirs, or after. It takes no time to speak of.
fn carried(base: &str, (ours, (head, tail)): (&str, (usize, usize)), theirs: &str) -> Option<String> {
    let (start, end) = (&base[..base.len() - tail], &base[head..]);
    let after = theirs
        .strip_prefix(start)
        .filter(|_| tail > 0)
        .map(|rest| [&ours[..ours.len() - tail], rest].concat());
    after.or_else(|| theirs.strip_suffix(end).filter(|_| head > 0).map(|rest| [rest, &ours[head..]].concat()))
}

/// Both sides' changes to `base`; where they clash, both sides' lines.
fn union(base: &str, ours: &str, theirs: &str) -> String {
    let merge = TextMerge::from_lines(base, ours, theirs);
    let mut lines = Vec::new();
    for region in merge.regions() {
        let ours = region.ours_range().filter_map(|line| merge.ours_line(line));
        let theirs: Vec<&str> = region.theirs_range().filter_map(|line| merge.theirs_line(line)).collect();
        match region.resolution() {
            MergeResolution::Theirs => lines.extend(theirs),
            _ if region.is_conflict() => {
                lines.extend(ours.filter(|line| !theirs.contains(line)));
                lines.extend(theirs);
            }
            _ => lines.extend(ours),
        }
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn an_edit_keeps_mode_and_link_and_leaves_nothing_behind() {
        let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (real, link) = (folder.path().join("real.md"), folder.path().join("plan.md"));
        fs::write(&real, "one\r\n").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("real.md", &link).unwrap();
        edit(&link, state.path(), |text| text.replace("one", "two")).unwrap();
        assert_eq!(fs::read_to_string(&real).unwrap(), "two\r\n");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_save_that_lands_during_an_edit_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plan.md");
        fs::write(&path, "[ ]\n").unwrap();
        let saved = Cell::new(false);
        let tick = |text: &str| {
            if !saved.replace(true) {
                fs::write(&path, "[ ]\nnote\n").unwrap();
            }
            text.replace("[ ]", "[x]")
        };
        edit(&path, &folder.path().join("state"), tick).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "[x]\nnote\n");
    }

    #[test]
    fn two_saves_at_one_place_are_both_kept() {
        assert_eq!(union("a\n", "a\nfirst\n", "a\nsecond\n"), "a\nfirst\nsecond\n");
        assert_eq!(union("a\n", "a\nfirst\n", "a\nfirst\nsecond\n"), "a\nfirst\nsecond\n");
    }

    #[test]
    fn only_editors_files_are_beside_the_plan() {
        for name in
            [".plan.md.swp", ".plan.md.swo", "plan.md~", "#plan.md#", ".#plan.md", "4913", "plan.md.bak"]
        {
            assert!(is_beside("docs/plan.md", &format!("docs/{name}")), "{name}");
            assert!(!is_beside("docs/plan.md", name), "{name}");
        }
        for name in ["plan.md.py", "myplan.md", "plan.mdx", ".other.md.swp"] {
            assert!(!is_beside("plan.md", name), "{name}");
        }
    }
}
