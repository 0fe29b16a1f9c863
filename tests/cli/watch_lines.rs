//! `watch` off a terminal: JSON for the pi extension, and progress lines.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::support::sandbox::{GLLA, HONEST_WORK, Sandbox, goal, wait_until};

struct Watcher {
    child: Child,
    lines: Receiver<Value>,
    seen: Vec<Value>,
}

impl Watcher {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let mut child = spawn(sandbox, flags);
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || {
            stdout.lines().try_for_each(|line| sender.send(serde_json::from_str(&line.unwrap()).unwrap()))
        });
        Self { child, lines, seen: Vec::new() }
    }

    #[track_caller]
    fn until(&mut self, is_it: impl Fn(&Value) -> bool) {
        loop {
            let line = self.lines.recv_timeout(Duration::from_secs(120));
            self.seen.push(line.unwrap_or_else(|cause| panic!("{cause}: {:#?}", self.seen)));
            if self.seen.last().is_some_and(&is_it) {
                return;
            }
        }
    }

    /// Every line that it printed.
    fn finish(mut self) -> Vec<Value> {
        assert!(ends_well(&mut self.child));
        self.seen.into_iter().chain(self.lines).collect()
    }
}

fn spawn(sandbox: &Sandbox, flags: &[&str]) -> Child {
    let mut command = sandbox.command(GLLA);
    command.args(["watch", "--json"]).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
    command.spawn().unwrap()
}

fn ends_well(child: &mut Child) -> bool {
    wait_until("watch ends", || child.try_wait().unwrap().is_some());
    child.wait().unwrap().success()
}

fn first_goal_is(state: &'static str) -> impl Fn(&Value) -> bool {
    move |line| line["status"]["goals"][0]["state"] == state
}

#[test]
fn with_no_run_it_prints_the_status_and_ends() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let line = sandbox.glla("watch --json").ok().json();
    assert_eq!(line, serde_json::json!({"schema": 1, "type": "status", "status": sandbox.status()}));
    sandbox.glla("watch").ok().says("Write one").says("no run");
    Sandbox::new().glla("watch --json").exits(2).says("plan.md");
}

#[test]
fn it_streams_a_run_and_ends_with_it() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.on("work", &format!("reached work; await go; echo thinking >&2; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("work");
    let (mut watcher, words) = (Watcher::start(&sandbox, &[]), sandbox.spawn("watch"));
    watcher.until(|line| line["type"] == "live");
    words.wait_for_output("Write one");
    sandbox.release("go");
    let lines = watcher.finish();
    assert!(first_goal_is("active")(&lines[0]));
    let last = lines.last().unwrap();
    assert!(first_goal_is("done")(last) && last["status"]["run"].is_null(), "{last}");
    let place = |kind: &str| lines.iter().position(|line| line["type"] == kind).unwrap();
    assert!(["output", "turn_ended", "ended", "run_ended"].map(place).is_sorted());
    words.finish().ok().says("gate 5/8 checks: ok").says("done: Write one");
    run.finish().ok();
}

#[test]
fn following_sees_saves_and_every_stored_event_of_short_runs_once() {
    let sandbox = Sandbox::new();
    let mut watcher = Watcher::start(&sandbox, &["--follow"]);
    watcher.until(|line| line["type"] == "unreadable");
    sandbox.plan(&goal("one"));
    watcher.until(first_goal_is("draft"));
    sandbox.on(
        "work",
        &format!(r#"if [ $TURN = 1 ]; then decide blocked '"reason":"Which?"'; else {HONEST_WORK}; fi"#),
    );
    sandbox.glla("goals ready").exits(1);
    watcher.until(first_goal_is("blocked"));
    sandbox.glla("goal decide this").ok();
    watcher.until(|line| first_goal_is("done")(line) && line["status"]["run"].is_null());
    sandbox.glla("pause").ok();
    watcher.until(|line| line["type"] == "paused");
    drop(watcher.child.stdin.take());
    let lines = watcher.finish();
    for kind in ["run_started", "blocked", "gate", "ended", "run_ended"] {
        let printed: Vec<Value> = lines.iter().filter(|line| line["type"] == kind).cloned().collect();
        assert!(!printed.is_empty() && printed == sandbox.events(kind), "{kind}: {printed:#?}");
    }
}

#[test]
fn following_ends_when_nobody_reads() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let mut child = spawn(&sandbox, &["--follow"]);
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(ends_well(&mut child));
}
