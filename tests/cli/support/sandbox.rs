//! A scratch repository, a home of its own, and `command` agents that each test scripts.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const GLLA: &str = env!("CARGO_BIN_EXE_glla");

/// Writes `<goal id>.txt`, which is what `goal` verifies.
pub const HONEST_WORK: &str = r#"echo "$GLLA_GOAL" > "$GLLA_GOAL.txt"; commit; decide done"#;

/// Each turn is logged, its prompt is kept, and the step's script runs with `$TURN` counting that step's turns from 1.
const AGENT: &str = r#"
echo "$GLLA_STEP $GLLA_GOAL" >> "$SANDBOX/turns"
TURN=$(grep -c "^$GLLA_STEP " "$SANDBOX/turns")
PROMPT="$SANDBOX/prompts/$GLLA_STEP-$TURN"
cat > "$PROMPT"
commit() { git add -A -- . ':!plan.md' && git commit -q --allow-empty -m "${1:-Work on $GLLA_GOAL}"; }
decide() { printf '{"decision":"%s"%s}\n' "$1" "${2:+,$2}"; }
receipts() { for item in 1 2 3 4 5 6; do printf '{"item":%s,"command":"%s","quote":"%s"},' "$item" "$1" "$2"; done | sed 's/,$//'; }
approve() { decide approve "\"reason\":\"fine\",\"evidence\":[$(receipts "${1:-git cat-file -t HEAD}" "${2:-commit}")]"; }
reached() { touch "$SANDBOX/$1"; }
await() { while [ ! -e "$SANDBOX/$1" ]; do [ -d "$SANDBOX" ] || exit 1; sleep 0.02; done; }
. "$SANDBOX/steps/$GLLA_STEP.sh"
"#;

const HANG_SECONDS: u32 = 900;

pub struct Sandbox {
    _folder: TempDir,
    /// `$SANDBOX` in the agents' scripts and in checks.
    pub dir: PathBuf,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A glla in the background. It is killed if the test ends first.
pub struct Running {
    pub child: Child,
    log: PathBuf,
}

/// A goal that `HONEST_WORK` meets.
pub fn goal(id: &str) -> String {
    format!("- [ ] goal: Write {id}\n  - id: {id}\n  - verify: `test -f {id}.txt`\n")
}

/// Waits for something that another process is about to make true.
#[track_caller]
pub fn wait_until(what: &str, mut is_true: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_true() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        pause(start);
    }
}

/// Pauses grow with the wait, since a look often starts a program and so slows what is waited for.
pub fn pause(waiting_since: Instant) {
    std::thread::sleep(
        (waiting_since.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_millis(200)),
    );
}

impl Sandbox {
    /// A repository with one commit, an honest worker and reviewers that approve whatever they are shown.
    pub fn new() -> Self {
        let sandbox = Self::empty("project");
        sandbox.write("app.txt", "app\n");
        sandbox.commit("Start");
        sandbox
    }

    /// The same with no commit, in a folder of this name.
    pub fn empty(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let dir = folder.path().canonicalize().unwrap();
        let (home, repo) = (dir.join("home"), dir.join(name));
        for folder in [&home, &repo, &dir.join("prompts"), &dir.join("steps")] {
            fs::create_dir(folder).unwrap();
        }
        let glla = Path::new(GLLA).parent().unwrap().display();
        let path = format!("{}/bin:{glla}:{}", home.display(), std::env::var("PATH").unwrap());
        let env =
            [("PATH", path), ("HOME", home.display().to_string()), ("SANDBOX", dir.display().to_string())];
        let mut env = env.map(|(name, value)| (name.to_owned(), value)).to_vec();
        env.push(("GIT_CONFIG_NOSYSTEM".to_owned(), "1".to_owned()));
        let sandbox = Self { _folder: folder, dir, home, repo, env };
        let identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(sandbox.home.join(".gitconfig"), identity).unwrap();
        fs::write(sandbox.dir.join("agent.sh"), AGENT).unwrap();
        sandbox.on("direct", r#"decide direct '"instruction":"Do it."'"#).on("work", HONEST_WORK);
        sandbox.on("review", "approve").on("audit", "approve").on("look-in", "decide continue");
        sandbox.on("follow-up", r#"decide findings '"findings":[]'"#).settings("").git("init -q");
        sandbox
    }

    /// A sandbox whose plan has a `goal` for each id.
    pub fn with_goals(ids: &[&str]) -> Self {
        let sandbox = Self::new();
        sandbox.plan(&ids.iter().map(|id| goal(id)).collect::<String>());
        sandbox
    }

    /// Scripts a step, in bash with the functions of `AGENT`.
    pub fn on(&self, step: &str, script: &str) -> &Self {
        fs::write(self.dir.join(format!("steps/{step}.sh")), script).unwrap();
        self
    }

    /// The user's settings: the scripted agents, then this YAML. Indented lines at its start go under `agents`.
    pub fn settings(&self, yaml: &str) -> &Self {
        let agent = self.dir.join("agent.sh");
        self.only_settings(&format!("agents:\n  default: {{ command: [bash, {agent:?}] }}\n{yaml}\n"))
    }

    pub fn only_settings(&self, yaml: &str) -> &Self {
        fs::create_dir_all(self.home.join(".config/glla")).unwrap();
        fs::write(self.home.join(".config/glla/config.yaml"), yaml).unwrap();
        self
    }

    pub fn plan(&self, text: &str) -> &Self {
        self.write("plan.md", text)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    /// Replaces text in a file, which must hold it.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(from), "{path} lacks {from:?}:\n{text}");
        self.write(path, text.replacen(from, to, 1))
    }

    pub fn evidence(&self, id: &str) -> String {
        self.read(&format!(".glla/evidence/{id}.md"))
    }

    /// A program in the repository, with nothing of this machine's environment but PATH.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().envs(self.env.clone()).stdin(Stdio::null());
        // A suite started with `nohup` or a script's `&` ignores these signals, and its children would too.
        // SAFETY: `signal` may be called between fork and exec.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| {
                for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            })
        };
        command
    }

    /// Runs a script that must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.command("bash").args(["-ec", script])).ok().stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.sh(&format!("git {arguments}"))
    }

    pub fn commit(&self, message: &str) -> String {
        self.sh(&format!("git add -A; git commit -q --allow-empty -m '{message}'; git rev-parse HEAD"))
    }

    /// Runs glla; `arguments` are split as a shell would.
    pub fn glla(&self, arguments: &str) -> Ran {
        Ran::of(self.command(GLLA).args(shlex::split(arguments).unwrap()))
    }

    pub fn spawn(&self, arguments: &str) -> Running {
        let (log, path) = tempfile::NamedTempFile::new_in(&self.dir).unwrap().keep().unwrap();
        let mut command = self.command(GLLA);
        command
            .args(shlex::split(arguments).unwrap())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .process_group(0);
        Running { child: command.spawn().unwrap(), log: path }
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.glla("status --json").ok().json()
    }

    #[track_caller]
    pub fn states(&self) -> Vec<String> {
        self.status()["goals"]
            .as_array()
            .unwrap()
            .iter()
            .map(|goal| goal["state"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The goals that have a sign-off in history, oldest first.
    pub fn sign_offs(&self) -> Vec<String> {
        let ids = self.git("log --reverse --format='%(trailers:key=Glla-Goal,valueonly)'");
        ids.split_whitespace().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.git("status --porcelain"), "");
    }

    /// The step of each agent turn so far, in order.
    pub fn steps(&self) -> Vec<String> {
        let turns = fs::read_to_string(self.dir.join("turns")).unwrap_or_default();
        turns.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    }

    pub fn turns(&self, step: &str) -> usize {
        self.steps().iter().filter(|other| *other == step).count()
    }

    /// The prompt of a step's nth turn, from 1.
    #[track_caller]
    pub fn prompt(&self, step: &str, turn: usize) -> String {
        fs::read_to_string(self.dir.join(format!("prompts/{step}-{turn}"))).unwrap()
    }

    /// The journal's events of this type.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let lines = fs::File::open(self.repo.join(".git/glla/journal.jsonl"))
            .into_iter()
            .flat_map(|file| BufReader::new(file).lines());
        let events = lines.map_while(Result::ok).filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        events.filter(|event| event["type"] == kind).collect()
    }

    /// Waits until a script has called `reached NAME`.
    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        wait_until(name, || self.dir.join(name).exists());
    }

    /// Lets a script go on from `await NAME`.
    pub fn release(&self, name: &str) {
        fs::write(self.dir.join(name), "").unwrap();
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        // The alarm outlasts the exec, so a program that hangs fails its own test and the rest still run.
        // SAFETY: `alarm` may be called between fork and exec.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| {
                libc::alarm(HANG_SECONDS);
                Ok(())
            })
        };
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_ne!(output.status.signal(), Some(libc::SIGALRM), "it hung:\n{stderr}{stdout}");
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stderr, self.stdout);
        self
    }

    /// Asserts that either stream holds these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no {words:?} in:\n{}{}",
            self.stderr,
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {}", self.stdout))
    }
}

impl Running {
    /// All that it has printed, on both streams.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_for_output(&self, words: &str) {
        wait_until(words, || self.output().contains(words));
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        wait_until("glla ends", || self.child.try_wait().unwrap().is_some());
        Ran {
            code: self.child.wait().unwrap().code().unwrap_or(-1),
            stdout: String::new(),
            stderr: self.output(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
