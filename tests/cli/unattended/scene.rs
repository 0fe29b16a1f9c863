//! A sandbox that knows its processes, and leaves none behind when a test fails.

use std::ffi::OsString;
use std::fs;
use std::ops::Deref;

use glla::process::{self, Process};
use rustix::process::Signal;
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::support::pi::{quoted, script};
use crate::support::sandbox::{GLLA, HONEST_WORK, Running, Sandbox, wait_until};

/// A setting that appends each notification to the file `notified`.
pub const NOTE_NOTIFICATIONS: &str = r#"notify: 'echo "$1" >> "$SANDBOX/notified"'"#;

pub struct Scene(pub Sandbox);

impl Scene {
    pub fn with_goals(ids: &[&str]) -> Self {
        Self(Sandbox::with_goals(ids))
    }

    /// The worker's first turn does `before`, and then honest work once the test releases `go`.
    pub fn hold_worker(&self, before: &str) -> &Self {
        let first = format!("if [ $TURN = 1 ]; then\n{before}\nreached working; await go\nfi");
        self.on("work", &format!("{first}\n{HONEST_WORK}"));
        self
    }

    /// Every call of git runs this shell text first, with git's arguments.
    pub fn before_each_git(&self, prelude: &str) {
        let git = quoted(&which::which("git").unwrap());
        script(&self.home.join("bin/git"), &format!("{prelude}\nexec {git} \"$@\""));
    }

    /// Confirms the plan and runs it, until the held worker is at work.
    #[track_caller]
    pub fn start_held(&self) -> Running {
        self.glla("goals ready --no-start").ok();
        let run = self.spawn("run");
        self.wait_for("working");
        run
    }

    /// A file of the sandbox, outside the repository.
    pub fn noted(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap_or_default()
    }

    /// The process whose id a script has noted.
    #[track_caller]
    pub fn process(&self, name: &str) -> Process {
        wait_until(name, || self.noted(name).ends_with('\n'));
        Process::find(self.noted(name).trim().parse().unwrap()).expect("it is alive")
    }

    /// Waits until the run has this activity, and returns what it says of itself.
    #[track_caller]
    pub fn wait_for_activity(&self, activity: &str) -> Value {
        let mut run = Value::Null;
        wait_until(activity, || {
            run = self.glla("agents --json").ok().json()["run"].take();
            run["activity"] == activity
        });
        run
    }

    #[track_caller]
    pub fn wait_for_events(&self, kind: &str, count: usize) {
        wait_until(kind, || self.events(kind).len() >= count);
    }

    /// Waits until a background run is gone.
    #[track_caller]
    pub fn wait_for_the_end(&self) {
        wait_until("the run ends", || {
            !self.processes().iter().any(|process| process.command.starts_with(GLLA))
        });
    }

    /// Changes the private state of a run that is not there, as the passing of hours would.
    pub fn edit_state(&self, change: impl FnOnce(&mut Value)) {
        let path = self.repo.join(self.sh("ls .git/glla/state-*.jsonl"));
        let mut state =
            serde_json::from_str(fs::read_to_string(&path).unwrap().lines().last().unwrap()).unwrap();
        change(&mut state);
        fs::write(path, state.to_string()).unwrap();
    }

    /// Saves the plan with a change, as a careful editor does.
    pub fn save(&self, change: impl FnOnce(String) -> String) {
        fs::write(self.dir.join("buffer"), change(self.read("plan.md"))).unwrap();
        fs::rename(self.dir.join("buffer"), self.repo.join("plan.md")).unwrap();
    }

    /// The rounds that the first goal to end has taken.
    #[track_caller]
    pub fn rounds(&self) -> u64 {
        self.events("ended")[0]["effort"]["rounds"].as_u64().unwrap()
    }

    /// Exactly these goals are signed off and ticked, the worktree is clean, and nothing runs.
    #[track_caller]
    pub fn assert_finished(&self, ids: &[&str]) {
        assert_eq!(self.sign_offs(), ids);
        assert_eq!(self.read("plan.md").matches("[x] goal:").count(), ids.len());
        self.assert_clean();
        self.assert_nothing_runs();
    }

    #[track_caller]
    pub fn assert_nothing_runs(&self) {
        assert_eq!(self.processes(), []);
    }

    /// Whatever stems from this sandbox, but for the housekeeping that git starts after a commit.
    pub fn processes(&self) -> Vec<Process> {
        let mark = OsString::from(format!("SANDBOX={}", self.dir.display()));
        let mut system = System::new().unwrap();
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let ours = system.processes().values().filter(|process| process.environ().contains(&mark));
        let ours = ours.filter_map(|process| Process::find(process.pid().as_u32()));
        ours.filter(|process| !process.command.contains("git maintenance")).collect()
    }
}

impl Deref for Scene {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        process::kill(&self.processes());
    }
}

/// `kill -9`.
#[track_caller]
pub fn crash(run: Running) {
    run.signal(Signal::KILL);
    run.finish().exits(-1);
}
