//! A real terminal: a tmux server of its own, on a socket in the sandbox.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::sandbox::{Ran, Sandbox, pause};

const PATIENCE: Duration = Duration::from_secs(120);

/// The pane outlives its command, so that the last screen can be read.
const SETTINGS: &str = "set -g remain-on-exit on
set -g remain-on-exit-format ''
set -g status off
set -g history-limit 20000
set -s escape-time 0
";

/// One command in one pane. Dropping it hangs the command up and ends the server.
pub struct Terminal {
    /// The socket; the settings and the exit code are kept beside it.
    socket: PathBuf,
    env: Vec<(String, String)>,
}

impl Terminal {
    /// Runs a bash script in the sandbox's repository, with its environment, at 120 columns by 50 rows.
    pub fn run(sandbox: &Sandbox, script: &str) -> Self {
        Self::sized(sandbox, script, 120, 50)
    }

    pub fn sized(sandbox: &Sandbox, script: &str, columns: u16, rows: u16) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let socket = sandbox.dir.join(format!("tmux-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let mut env = sandbox.env.clone();
        env.push(("LANG".to_owned(), "C.UTF-8".to_owned()));
        let terminal = Self { socket, env };
        let [settings, program, code] = ["conf", "sh", "code"].map(|end| terminal.socket.with_extension(end));
        fs::write(&settings, SETTINGS).unwrap();
        // The traps keep the shell alive through Ctrl-C, and make it record how the script ended.
        fs::write(&program, format!("trap : INT\ntrap 'echo $? > {code:?}' EXIT\n{script}\n")).unwrap();
        let mut tmux = terminal.tmux();
        tmux.current_dir(&sandbox.repo).arg("-f").arg(settings);
        tmux.args(["new-session", "-d", "-x", &columns.to_string(), "-y", &rows.to_string(), "bash"]);
        Ran::of(tmux.arg(program)).ok();
        terminal
    }

    /// What is visible now, row by row.
    pub fn screen(&self) -> String {
        self.order(&["capture-pane", "-p"])
    }

    /// The screen and all that has scrolled off it, with wrapped lines joined.
    pub fn history(&self) -> String {
        self.order(&["capture-pane", "-p", "-J", "-S", "-"])
    }

    /// Waits until the history holds these words.
    #[track_caller]
    pub fn wait_for(&self, words: &str) -> &Self {
        self.wait_for_times(words, 1)
    }

    /// The same, for words that have been shown before.
    #[track_caller]
    pub fn wait_for_times(&self, words: &str, times: usize) -> &Self {
        self.wait(words, || self.history().matches(words).count() >= times)
    }

    /// Waits until the visible screen passes a test.
    #[track_caller]
    pub fn wait_until(&self, what: &str, is_true: impl Fn(&str) -> bool) -> &Self {
        self.wait(what, || is_true(&self.screen()))
    }

    /// Types text as it stands.
    pub fn text(&self, text: &str) -> &Self {
        // tmux takes a closing semicolon for the end of its own command.
        let text = text.strip_suffix(';').map_or(text.to_owned(), |start| format!("{start}\\;"));
        self.order(&["send-keys", "-l", "--", &text]);
        self
    }

    /// Types text, then Enter.
    pub fn line(&self, text: &str) -> &Self {
        self.text(text).keys("Enter")
    }

    /// Presses keys by tmux's names, such as `Down Down Enter`, `C-c` or `Escape`.
    pub fn keys(&self, names: &str) -> &Self {
        self.order(&["send-keys"].into_iter().chain(names.split(' ')).collect::<Vec<_>>());
        self
    }

    pub fn resize(&self, columns: u16, rows: u16) -> &Self {
        self.order(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
        self
    }

    /// Waits for the script to end. `stdout` is the history.
    #[track_caller]
    pub fn finish(&self) -> Ran {
        self.wait("the end", || self.has_ended());
        let code = fs::read_to_string(self.socket.with_extension("code")).unwrap_or_default();
        Ran { code: code.trim().parse().unwrap_or(-1), stdout: self.history(), stderr: String::new() }
    }

    #[track_caller]
    fn wait(&self, what: &str, is_true: impl Fn() -> bool) -> &Self {
        let start = Instant::now();
        loop {
            let is_hopeless = self.has_ended() || start.elapsed() > PATIENCE;
            if is_true() {
                return self;
            }
            assert!(!is_hopeless, "the terminal never showed {what:?}:\n{}", self.history().trim_end());
            pause(start);
        }
    }

    fn has_ended(&self) -> bool {
        self.order(&["display-message", "-p", "#{pane_dead}"]).trim() == "1"
    }

    fn order(&self, arguments: &[&str]) -> String {
        Ran::of(self.tmux().args(arguments)).ok().stdout
    }

    fn tmux(&self) -> Command {
        let mut command = Command::new("tmux");
        command.env_clear().envs(self.env.clone()).stdin(Stdio::null()).arg("-u").arg("-S").arg(&self.socket);
        command
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux().arg("kill-server").output().ok();
    }
}
