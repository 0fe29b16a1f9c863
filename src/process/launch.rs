//! What to start, where, and how its environment differs from ours.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::io::Errno;

/// What a hook or an alias that started glla would pass on. With them a child's git would act on another repository.
pub const GIT_HOOK_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_CONFIG",
    "GIT_ATTR_SOURCE",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// Nobody is there to close an editor, leave a pager or type a password. Every [`Launch`] gets these.
pub const UNATTENDED_VARIABLES: &[(&str, &str)] = &[
    // An editor that changes nothing accepts the text that it is offered.
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GH_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // An empty value also overrides `core.askPass`.
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("SUDO_ASKPASS", "/usr/bin/false"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Launch {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    /// Variables not to inherit. One that is also in `env` has that value.
    pub unset: Vec<OsString>,
}

impl Launch {
    pub fn new(program: impl AsRef<OsStr>, cwd: impl AsRef<Path>) -> Self {
        Self { program: program.as_ref().into(), cwd: cwd.as_ref().into(), ..Self::default() }
    }

    /// A command line that fails if any of its commands does, inside a pipeline too.
    pub fn shell(command: &str, cwd: &Path) -> Self {
        Self::new("bash", cwd).args(["-e", "-o", "pipefail", "-c", "--", command])
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((key.as_ref().into(), value.as_ref().into()));
        self
    }

    pub fn unset(mut self, key: impl AsRef<OsStr>) -> Self {
        self.env.retain(|(set, _)| set != key.as_ref());
        self.unset.push(key.as_ref().into());
        self
    }

    /// The value that the program would find in this variable.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        match self.env.iter().rfind(|(set, _)| set == name) {
            Some((_, value)) => Some(value.clone()),
            None if self.unset.iter().any(|unset| unset == name) => None,
            None => std::env::var_os(name),
        }
    }

    /// A bare program name is looked up on this process's `PATH`, since the child's may begin in the code under review.
    pub(super) fn command(&self) -> io::Result<Command> {
        let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        let found = which::which_in(&self.program, Some(path), &self.cwd);
        let mut command = Command::new(found.map_err(|_| Errno::NOENT)?);
        command.arg0(&self.program).args(&self.args).current_dir(&self.cwd);
        for name in &self.unset {
            command.env_remove(name);
        }
        if self.cwd.is_absolute() {
            // Some programs believe this variable over the system.
            command.env("PWD", &self.cwd);
        }
        command.envs(UNATTENDED_VARIABLES.iter().copied()).envs(self.env.iter().cloned());
        in_new_session(&mut command);
        Ok(command)
    }
}

/// Frees the program from our terminal.
#[allow(unsafe_code)]
pub fn in_new_session(command: &mut Command) {
    // SAFETY: setsid is a bare system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}
