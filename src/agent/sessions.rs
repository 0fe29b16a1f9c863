//! The files in which retained roles' conversations outlive a process.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Workspace;
use super::conversation::Conversation;
use crate::config::{AgentSpec, Backend};
use crate::error::{Context, Error, Result};
use crate::event::Role;
use crate::folder::make_private;

use crate::{file, text};

const HEADER_LIMIT: u64 = 64 << 10;

/// One role's files under `sessions/`.
pub(super) struct Sessions {
    stem: PathBuf,
    worktree: PathBuf,
}

impl Sessions {
    /// Only these roles have any: a drafter's conversation ends with its draft.
    pub fn of(workspace: &Workspace, role: Role) -> Option<Self> {
        let stem = workspace.state_dir.join("sessions").join(role.name());
        matches!(role, Role::Supervisor | Role::Worker)
            .then(|| Self { stem, worktree: workspace.worktree.clone() })
    }

    pub fn pi(&self) -> PathBuf {
        self.stem.with_extension("jsonl")
    }

    /// Names a session that the agent itself keeps.
    pub fn acp(&self, spec: &AgentSpec) -> PathBuf {
        self.stem.with_extension(format!("{}.json", conversation(spec)))
    }

    /// What is known of this agent's conversation. Of one that glla did not follow, such as a fork, that is its size.
    pub fn conversation(&self, spec: &AgentSpec) -> Conversation {
        let noted = fs::read(self.notes(spec)).ok().and_then(|notes| serde_json::from_slice(&notes).ok());
        noted.unwrap_or_else(|| {
            let bytes = fs::metadata(self.file(spec)).map_or(0, |file| file.len());
            Conversation { bytes, ..Conversation::default() }
        })
    }

    /// Best effort, like `note_reply`.
    pub fn note_conversation(&self, spec: &AgentSpec, conversation: &Conversation) {
        let _ = save(&self.notes(spec), &json!(conversation).to_string());
    }

    /// Makes way for a new conversation. No agent may be running on the old one.
    pub fn set_aside(&self, spec: &AgentSpec) {
        let _ = fs::rename(self.file(spec), self.file(spec).with_added_extension("old"));
        let _ = fs::remove_file(self.notes(spec));
    }

    /// Puts this agent's conversation aside until a new one has had a reply. False if it has none.
    pub fn suspend(&self, spec: &AgentSpec) -> bool {
        let _ = fs::remove_file(self.stem.with_extension("speaker"));
        fs::rename(self.file(spec), self.file(spec).with_added_extension("refused")).is_ok()
    }

    /// Undoes `suspend`. False if no conversation is suspended.
    pub fn bring_back(&self, spec: &AgentSpec) -> bool {
        fs::rename(self.file(spec).with_added_extension("refused"), self.file(spec)).is_ok()
    }

    /// Whether pi's file holds a conversation of this worktree. One that does not is set aside.
    pub fn pi_resumes(&self) -> bool {
        // pi works in the folder that the header names, which after a move or a copy is not ours.
        let header = File::open(self.pi()).ok().and_then(|file| header(&mut BufReader::new(file)));
        let folder = header.and_then(|header| fs::canonicalize(header["cwd"].as_str()?).ok());
        let resumes = folder.is_some() && folder == fs::canonicalize(&self.worktree).ok();
        if !resumes {
            self.set_aside_pi();
        }
        resumes
    }

    pub fn set_aside_pi(&self) {
        let _ = fs::rename(self.pi(), self.stem.with_extension("jsonl.old"));
    }

    /// Copies a pi session, which may be live, to become this role's conversation.
    pub fn fork(&self, source: &Path) -> Result<()> {
        let action = format!("fork the pi session {}", source.display());
        let mut entries = BufReader::new(File::open(source).cannot(&action)?);
        let mut header = header(&mut entries)
            .ok_or_else(|| Error::usage(format!("{} is not a pi session file", source.display())))?;
        header["cwd"] = json!(self.worktree.to_string_lossy());
        header["parentSession"] = json!(source.to_string_lossy());
        let mut copy = format!("{header}\n").into_bytes();
        entries.read_to_end(&mut copy).cannot(&action)?;
        replace(&self.stem.with_extension("fork"), &copy)
    }

    /// Puts a waiting fork in the place of pi's conversation. No pi may be running on that file.
    pub fn take_fork(&self, spec: &AgentSpec) {
        self.set_aside(spec);
        let _ = fs::remove_file(self.stem.with_extension("speaker"));
        let _ = fs::rename(self.stem.with_extension("fork"), self.pi());
    }

    pub fn has_fork(&self) -> bool {
        self.stem.with_extension("fork").exists()
    }

    /// Whether this agent gave the role's last reply. Any other has missed a turn.
    pub fn spoke_last(&self, spec: &AgentSpec) -> bool {
        fs::read_to_string(self.stem.with_extension("speaker"))
            .is_ok_and(|speaker| speaker == conversation(spec))
    }

    /// Best effort: without it the next prompt only recounts more than it must.
    pub fn note_reply(&self, spec: &AgentSpec) {
        let _ = save(&self.stem.with_extension("speaker"), &conversation(spec));
        let file = self.file(spec);
        let _ = fs::rename(file.with_added_extension("refused"), file.with_added_extension("old"));
    }

    fn notes(&self, spec: &AgentSpec) -> PathBuf {
        self.stem.with_extension(format!("{}.told", conversation(spec)))
    }

    fn file(&self, spec: &AgentSpec) -> PathBuf {
        match spec.backend {
            Backend::Pi => self.pi(),
            Backend::Acp | Backend::Command => self.acp(spec),
        }
    }
}

/// Makes the supervisor and the worker start afresh. No agent may be running.
pub fn end_conversations(state_dir: &Path) -> Result<()> {
    match fs::remove_dir_all(state_dir.join("sessions")) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.cannot("end the agents' conversations"),
    }
}

/// Writes a private file whole or not at all, unless it already has this content.
pub(super) fn save(path: &Path, content: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content.as_bytes()) {
        return Ok(());
    }
    replace(path, content.as_bytes())
}

/// Specs that differ only in their model share a conversation.
fn conversation(spec: &AgentSpec) -> String {
    match (spec.backend, spec.preset) {
        (Backend::Acp, Some(preset)) => preset.name().to_owned(),
        (Backend::Acp, None) => format!("acp-{:.12}", text::sha256(spec.command.join("\0"))),
        (backend, _) => backend.name().to_owned(),
    }
}

fn replace(path: &Path, content: &[u8]) -> Result<()> {
    make_private(path.parent().unwrap_or(path))
        .and_then(|()| file::replace_unsynced(path, content))
        .cannot(format!("write {}", path.display()))
}

fn header(entries: &mut impl BufRead) -> Option<Value> {
    let mut line = String::new();
    entries.take(HEADER_LIMIT).read_line(&mut line).ok()?;
    serde_json::from_str::<Value>(&line).ok().filter(|header| header["type"] == "session")
}
