//! Runs the git program, sealed against hooks, prompts and whatever could make it misreport.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::patience;
use crate::file::Scratch;

use crate::error::{Context, Error, Result};
use crate::process::{self, Awaited};
use crate::text;

const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    // Newer gits also run hooks that are set in their config. These are the events that our calls raise.
    "hook.reference-transaction.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.post-checkout.enabled=false",
    "hook.pre-commit.enabled=false",
    "hook.prepare-commit-msg.enabled=false",
    "hook.commit-msg.enabled=false",
    "hook.post-commit.enabled=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

const VARIABLES: &[(&str, &str)] = &[
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_GRAFT_FILE", "/dev/null/none"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    // Some failures are told apart by their English words.
    ("LANGUAGE", "en"),
    #[cfg(test)]
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    #[cfg(test)]
    ("GIT_CONFIG_NOSYSTEM", "1"),
];

/// Another program's git, or an editor's save, is in the way for a while, and nothing announces its end.
const RETRY_FOR: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// A git folder and its files. Git is told both, so that no setting can point it elsewhere.
#[derive(Debug, Clone)]
pub struct Place {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

/// One call of the git program.
pub struct Git {
    command: Command,
    name: String,
    input: Option<Vec<u8>>,
    own_session: bool,
}

/// An index of our own, so that the user's stays as it is.
pub struct ScratchIndex<'a> {
    place: &'a Place,
    folder: Scratch,
}

impl Place {
    pub fn git(&self, arguments: &[&str]) -> Git {
        Git::new(&self.root, arguments).env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root)
    }
}

impl<'a> ScratchIndex<'a> {
    pub fn new(place: &'a Place, tree: Option<&str>) -> Result<Self> {
        let index = Self { place, folder: Scratch::new().cannot("make a temporary folder")? };
        if let Some(tree) = tree {
            index.git(&["read-tree", tree]).bytes()?;
        }
        Ok(index)
    }

    pub fn git(&self, arguments: &[&str]) -> Git {
        let plain =
            ["-c", "core.sparseCheckout=false", "-c", "index.sparse=false", "-c", "core.splitIndex=false"];
        self.place.git(&[&plain, arguments].concat()).env("GIT_INDEX_FILE", self.folder.path().join("index"))
    }
}

impl Git {
    /// Leading `-c NAME=VALUE` pairs in `arguments` are settings.
    pub fn new(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        for name in process::GIT_HOOK_VARIABLES {
            command.env_remove(name);
        }
        command.current_dir(folder).envs(VARIABLES.iter().copied());
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let name = arguments.iter().step_by(2).find(|word| **word != "-c").unwrap_or(&"");
        Self { command, name: format!("git {name}"), input: None, own_session: false }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Gives these paths as input, each ended by a NUL.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.input(paths.into_iter().flat_map(|path| [path.as_ref(), b"\0"].concat()).collect::<Vec<u8>>())
    }

    /// Git shares this file's lock, which so outlasts a glla that is killed before git ends.
    pub fn holding(mut self, lock: File) -> Self {
        self.command.stdin(lock);
        self
    }

    /// For a call that may want a passphrase: a background group that reads the terminal would hang.
    pub fn without_terminal(mut self) -> Self {
        process::in_new_session(&mut self.command);
        self.own_session = true;
        self
    }

    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().to_owned())
    }

    /// The output's NUL-ended records.
    pub fn records(self) -> Result<Vec<Vec<u8>>> {
        Ok(records(&self.bytes()?))
    }

    /// For commands whose exit status 1 means "none".
    pub fn answer(mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    /// For commands whose exit status 1 comes with an answer too.
    pub fn records_even_of_no(mut self) -> Result<Vec<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0 | 1) if !output.stdout.is_empty() => Ok(records(&output.stdout)),
            _ => Err(self.failure(&output)),
        }
    }

    pub fn optional_line(self) -> Result<Option<String>> {
        Ok(self.answer()?.map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned()))
    }

    /// Hands over NUL-ended records as they come, and ends git once `visit` returns false.
    pub fn stream(mut self, visit: &mut dyn FnMut(&[u8]) -> bool) -> Result<()> {
        let mut errors = tempfile::tempfile().cannot("make a temporary file")?;
        self.command.stderr(errors.try_clone().cannot("make a temporary file")?);
        let (mut child, _awaited) = self.spawn()?;
        let mut records =
            child.stdout.take().into_iter().flat_map(|stdout| BufReader::new(stdout).split(b'\0'));
        let finished = records.all(|record| record.is_ok_and(|record| visit(&record)));
        if !finished {
            child.kill().cannot("end git")?;
        }
        let status = child.wait().cannot("wait for git")?;
        if status.success() || !finished {
            return Ok(());
        }
        let mut stderr = Vec::new();
        errors.rewind().and_then(|()| errors.read_to_end(&mut stderr)).cannot("hear git")?;
        Err(self.failure(&Output { status, stdout: Vec::new(), stderr }))
    }

    fn spawn(&mut self) -> Result<(Child, Awaited)> {
        if !self.own_session {
            self.command.process_group(0);
        }
        Awaited::spawn(&mut self.command).cannot(format_args!("start {}", self.name))
    }

    fn output(&mut self) -> Result<Output> {
        let (start, mut pause) = (process::awake_time(), Duration::from_millis(10));
        loop {
            let output = self.output_once()?;
            let is_in_the_way = met_lock(&output) || met_save(&output);
            if !is_in_the_way || process::awake_time() - start > RETRY_FOR || patience::is_cut_short(start) {
                return Ok(output);
            }
            tracing::debug!(name = self.name, "another program is in the way");
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn output_once(&mut self) -> Result<Output> {
        let (mut child, awaited) = self.spawn()?;
        if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input.clone()) {
            // If git stops reading, its exit status says why.
            thread::spawn(move || stdin.write_all(&input));
        }
        let (group, (tell, answer)) = (child.id(), mpsc::channel());
        thread::spawn(move || {
            tell.send(child.wait_with_output()).ok();
            drop(awaited);
        });
        patience::wait(&self.name, group, &answer)?.cannot("wait for git")
    }

    fn failure(&self, output: &Output) -> Error {
        let stderr = String::from_utf8_lossy(&output.stderr);
        if met_lock(output) {
            let cause = text::one_line(stderr.lines().next().unwrap_or_default(), 600);
            return Error::surroundings(format!("{} met a lock: {cause}", self.name))
                .hint("if no other git command is running, delete that lock file");
        }
        let cause = match text::one_line(&stderr, 600) {
            cause if cause.is_empty() => output.status.to_string(),
            cause => cause,
        };
        Error::surroundings(format!("{} failed: {cause}", self.name))
    }
}

pub fn records(output: &[u8]) -> Vec<Vec<u8>> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty()).map(<[u8]>::to_vec).collect()
}

/// Splits a record into `N` words, each ended by a space or a tab, and the path that follows them.
pub fn fields<const N: usize>(record: &[u8]) -> Result<([&str; N], &[u8])> {
    let mut parts = record.splitn(N + 1, |byte| matches!(byte, b' ' | b'\t'));
    let words = std::array::from_fn(|_| str::from_utf8(parts.next().unwrap_or_default()).unwrap_or_default());
    let path = parts.next().ok_or_else(|| record.escape_ascii()).cannot("understand git's output")?;
    Ok((words, path))
}

fn met_lock(output: &Output) -> bool {
    let stderr = String::from_utf8_lossy(&output.stderr);
    !output.status.success()
        && (stderr.contains(".lock': File exists") || stderr.contains("cannot lock references"))
}

/// Git maps a large file to hash it, and dies if a save in place shortens the file meanwhile.
fn met_save(output: &Output) -> bool {
    output.status.signal() == Some(libc::SIGBUS)
}
