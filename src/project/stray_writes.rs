//! Noticing, saving and undoing what the supervisor's or the drafter's commands change in the worktree.
//!
//! A person may be editing meanwhile, so only what was written while one of the agent's tools ran is taken for its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Project;
use super::saved_work::UNDONE;
use crate::agent::Signal;
use crate::error::{Context, Result};
use crate::event::Role;
use crate::repo::{Content, How, Snapshot};
use crate::text;

/// Uncommitted files past this many bytes are not copied, and a change to one is left as it is.
const COPIED_BYTES: u64 = 16 << 20;
/// A tool has often begun by the time that its start is heard of.
const HEAD_START: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct StrayWrites {
    before: Snapshot,
    /// The files that were uncommitted then. `None` is one that was deleted.
    copies: BTreeMap<String, Option<Content>>,
    /// When tools ran. The last has no end while any is open.
    spans: Vec<(Timestamp, Timestamp)>,
    open_tools: usize,
}

impl StrayWrites {
    pub fn watch(project: &Project) -> Result<Self> {
        let (before, mut room) = (project.repo.snapshot()?, COPIED_BYTES);
        let files = before.dirty.iter().filter(|file| project.is_work(file));
        let copies = files
            .filter_map(|file| Some((file.path.clone(), copy(&project.root().join(&file.path), &mut room)?)))
            .collect();
        Ok(Self { before, copies, spans: Vec::new(), open_tools: 0 })
    }

    pub fn hear(&mut self, signal: &Signal) {
        match signal {
            Signal::ToolStarted(_) => {
                if self.open_tools == 0 {
                    self.spans.push((Timestamp::now() - HEAD_START, Timestamp::MAX));
                }
                self.open_tools += 1;
            }
            Signal::ToolEnded => {
                self.open_tools = self.open_tools.saturating_sub(1);
                if let (0, Some((_, end))) = (self.open_tools, self.spans.last_mut()) {
                    *end = Timestamp::now();
                }
            }
            Signal::Text(_) | Signal::Spent(_) | Signal::Alive => {}
        }
    }

    /// Saves the agent's changes under a ref, takes them out of the worktree, and says so. `now` is the worktree as it is.
    pub fn undo(&self, project: &Project, now: &Snapshot, role: Role) -> Result<Option<String>> {
        // A commit or a merge may well be a person's, and is no file to put back.
        if now.head != self.before.head || now.branch != self.before.branch || now.operation.is_some() {
            return Ok(None);
        }
        let (root, repo, mut room) = (project.root(), &project.repo, COPIED_BYTES);
        let was_dirty: BTreeSet<&String> = self.before.dirty.iter().map(|file| &file.path).collect();
        let clean = now.dirty.iter().filter(|file| project.is_work(file) && !was_dirty.contains(&file.path));
        let mut changed: BTreeMap<String, Option<Content>> = BTreeMap::new();
        for path in clean.map(|file| &file.path).chain(self.copies.keys()) {
            if self.is_agents(&root.join(path))
                && let Some(content) = copy(&root.join(path), &mut room)
                && self.copies.get(path) != Some(&content)
            {
                changed.insert(path.clone(), content);
            }
        }
        if changed.is_empty() {
            return Ok(None);
        }
        let message = format!("glla: what the {role} changed, and glla undid");
        let commit = repo.make_commit(now.head.as_deref(), &Vec::from_iter(changed.clone()), &message)?;
        let reference = format!("{UNDONE}{}", text::short(&commit));
        repo.set_reference(&reference, &commit)?;
        let mut committed = Vec::new();
        for path in changed.keys() {
            let is_new = now.dirty.iter().any(|file| file.path == *path && file.how == How::Untracked);
            match self.copies.get(path) {
                Some(content) => {
                    put(&root.join(path), content.as_ref()).cannot(format_args!("put {path} back"))?
                }
                None if is_new => put(&root.join(path), None).cannot(format_args!("remove {path}"))?,
                None => committed.push(path.clone()),
            }
        }
        repo.restore_files(&committed)?;
        let paths = text::some_of(&Vec::from_iter(changed.keys()));
        Ok(Some(format!(
            "{paths} changed while the {role} ran a command; that is undone, and kept in {reference}"
        )))
    }

    /// A file that is gone has left its time on the nearest folder.
    fn is_agents(&self, path: &Path) -> bool {
        let metadata = path.ancestors().find_map(|path| path.symlink_metadata().ok());
        let changed = metadata.and_then(|file| Timestamp::new(file.ctime(), file.ctime_nsec() as i32).ok());
        changed
            .is_some_and(|changed| self.spans.iter().any(|(start, end)| (*start..=*end).contains(&changed)))
    }
}

/// The outer `None` is for what cannot be copied, and the inner one for a file that is absent.
fn copy(path: &Path, room: &mut u64) -> Option<Option<Content>> {
    let Ok(metadata) = path.symlink_metadata() else { return Some(None) };
    if metadata.is_symlink() {
        return Some(Some(Content::Link(fs::read_link(path).ok()?)));
    } else if !metadata.is_file() {
        return None;
    }
    *room = room.checked_sub(metadata.len())?;
    let bytes = fs::read(path).ok()?;
    Some(Some(if metadata.mode() & 0o100 == 0 { Content::File(bytes) } else { Content::Program(bytes) }))
}

fn put(path: &Path, content: Option<&Content>) -> std::io::Result<()> {
    let is_file = path.symlink_metadata().is_ok_and(|file| file.is_file());
    let stays_a_file = is_file && matches!(content, Some(Content::File(_) | Content::Program(_)));
    if !stays_a_file && path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    let Some(content) = content else { return Ok(()) };
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let (bytes, execute) = match content {
        Content::Link(target) => return symlink(target, path),
        Content::File(bytes) => (bytes, 0),
        Content::Program(bytes) => (bytes, 0o111),
    };
    fs::write(path, bytes)?;
    fs::set_permissions(path, fs::Permissions::from_mode(path.metadata()?.mode() & 0o666 | execute))
}
