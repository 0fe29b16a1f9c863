//! `glla demo`: the real coordinator on a scratch project, with scripted agents.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::json;

use super::{Context, output};
use crate::error::{Context as _, Error, Result};
use crate::event::SCHEMA;
use crate::plan::Plan;
use crate::store::DEFAULT_PLAN;
use crate::text;
use crate::view::style::{self, FAINT, STRONG, paint};

const PLAN: &str = include_str!("../../templates/demo/plan.md");
const PROJECT: [(&str, &str); 5] = [
    ("shelf.sh", include_str!("../../templates/demo/shelf.sh")),
    ("books.tsv", include_str!("../../templates/demo/books.tsv")),
    ("tests/books.csv", include_str!("../../templates/demo/books.csv")),
    (".glla/config.yaml", include_str!("../../templates/demo/config.yaml")),
    (".glla/agent.sh", include_str!("../../templates/demo/agent.sh")),
];
/// Kept in the repository, so that what the person tries next does not depend on their own settings either.
const GIT_SETTINGS: [(&str, &str); 5] = [
    ("user.name", "glla demo"),
    ("user.email", "demo@localhost"),
    ("commit.gpgSign", "false"),
    ("core.autocrlf", "false"),
    ("core.hooksPath", "/dev/null"),
];

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla demo\n  glla demo ~/glla-demo")]
pub struct Args {
    /// A new or empty folder for the repository [default: a new temporary one]
    dir: Option<PathBuf>,
}

/// The scratch repository.
struct Stage {
    root: PathBuf,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let glla = env::current_exe().cannot("find the glla program")?;
    for program in ["git", "bash"] {
        which::which(program).map_err(|_| {
            Error::surroundings(format!("{program} is not installed")).hint("install it and put it on PATH")
        })?;
    }
    let stage = Stage { root: empty_folder(args.dir.as_deref())? };
    stage.build()?;
    stage.quietly(&glla, &["goals", "ready", "--no-start"])?;
    let narrate = if context.json { output::note } else { output::result };
    narrate(&opening(&stage.root));
    stage.work(&glla, narrate)?;
    let history = stage.git(&["log", "--format=%h %s"])?;
    let sign_off = stage.git(&["log", "-1", "--format=%(trailers:only)"])?;
    narrate(&closing(&history, &sign_off));
    narrate(&next_steps(&stage.root, &glla));
    if context.json {
        let commit = stage.git(&["rev-parse", "HEAD"])?;
        output::json(&json!({"schema": SCHEMA, "dir": stage.root.to_string_lossy(), "sign_off": commit}));
    }
    Ok(())
}

fn empty_folder(dir: Option<&Path>) -> Result<PathBuf> {
    let Some(dir) = dir else {
        let folder = tempfile::Builder::new().prefix("glla-demo-").tempdir();
        return folder.and_then(|folder| folder.keep().canonicalize()).cannot("make a temporary folder");
    };
    let refuse = |fault: &str| {
        Error::usage(format!("{} {fault}", dir.display()))
            .hint("name a new or empty folder, or none for a temporary one")
    };
    match fs::read_dir(dir).map(|mut entries| entries.next().is_none()) {
        Ok(false) => Err(refuse("is not empty")),
        Err(cause) if cause.kind() == ErrorKind::NotADirectory => Err(refuse("is not a folder")),
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(cause).cannot(format_args!("read {}", dir.display()))
        }
        // `new/..` is not found, yet names a full folder once `new` is made.
        Err(_)
            if dir
                .components()
                .skip_while(|part| part.as_os_str() == "..")
                .any(|part| part.as_os_str() == "..") =>
        {
            Err(refuse("does not exist, and leads through `..`"))
        }
        _ => fs::create_dir_all(dir)
            .and_then(|()| dir.canonicalize())
            .cannot(format_args!("make {}", dir.display())),
    }
}

impl Stage {
    fn build(&self) -> Result<()> {
        self.git(&["init", "-q", "--template="])?;
        self.git(&["symbolic-ref", "HEAD", "refs/heads/main"])?;
        for (name, value) in GIT_SETTINGS {
            self.git(&["config", name, value])?;
        }
        PROJECT.iter().try_for_each(|(path, content)| self.write(path, content))?;
        self.git(&["add", "-A"])?;
        self.git(&["commit", "-q", "-m", "List the books"])?;
        self.write(DEFAULT_PLAN, PLAN)
    }

    fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))
            .and_then(|()| fs::write(&path, content))
            .cannot(format_args!("write {}", path.display()))
    }

    /// Runs the plan, and passes its progress on as it comes.
    fn work(&self, glla: &Path, narrate: fn(&str)) -> Result<()> {
        let (reader, writer) = io::pipe().cannot("start the run")?;
        let errors = writer.try_clone().cannot("start the run")?;
        // Our own output drops the colours where they do not belong.
        let child =
            self.command(glla).arg("run").env("CLICOLOR_FORCE", "1").stdout(writer).stderr(errors).spawn();
        let mut child = child.cannot("start the run")?;
        BufReader::new(reader).lines().map_while(io::Result::ok).for_each(|line| narrate(&line));
        if child.wait().cannot("wait for the run")?.success() {
            return Ok(());
        }
        Err(Error::refused("the demo's run did not finish")
            .hint(format!("see `glla log` in {}", self.root.display())))
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        self.quietly(Path::new("git"), arguments)
    }

    fn quietly(&self, program: &Path, arguments: &[&str]) -> Result<String> {
        let action = format!("run `{} {}`", program.display(), arguments.join(" "));
        let ran = self.command(program).args(arguments).output().cannot(&action)?;
        if !ran.status.success() {
            return Err(String::from_utf8_lossy(&ran.stderr).trim()).cannot(action);
        }
        Ok(String::from_utf8_lossy(&ran.stdout).trim().to_owned())
    }

    /// A program that sees none of the person's git or glla settings, and keeps its caches in the repository.
    fn command(&self, program: &Path) -> Command {
        let is_setting = |name: &OsStr| {
            ["GIT_", "GLLA_", "XDG_CONFIG_", "XDG_CACHE_", "BASH_ENV"]
                .iter()
                .any(|start| name != "GIT_EXEC_PATH" && name.as_encoded_bytes().starts_with(start.as_bytes()))
        };
        let mut command = Command::new(program);
        command.env_clear().envs(env::vars_os().filter(|(name, _)| !is_setting(name)));
        command.env("HOME", self.root.join(".git/demo-home")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir(&self.root).stdin(Stdio::null());
        command
    }
}

fn opening(root: &Path) -> String {
    let goals = Plan::parse(PLAN).goals;
    let source: String = goals.iter().map(|goal| &PLAN[goal.span.clone()]).collect();
    format!(
        "glla ticks a goal only on proof. Here a worker says \"done\" four times, and is right once.\n\
         The agents are scripted, and no model is used. The checks, the gate and the commits are real.\n\n\
         {} {}\n\n{}\n\n{}\n",
        paint(STRONG, "1. The plan"),
        paint(FAINT, format!("({})", root.join(DEFAULT_PLAN).display())),
        style::indented(&source, "  "),
        paint(STRONG, "2. The run"),
    )
}

fn closing(history: &str, sign_off: &str) -> String {
    format!(
        "\n{} {}\n\n{}\n\n\
         The first claim failed the check, which glla ran itself. The second changed a protected test.\n\
         The third hard-coded the answer, and failed the exam: a test that the worker never saw.\n\
         Only the fourth was signed off, in a commit that names exactly what was approved:\n\n{}",
        paint(STRONG, "3. The proof"),
        paint(FAINT, "(git log)"),
        style::indented(history, "  "),
        style::indented(sign_off, "  "),
    )
}

fn next_steps(root: &Path, glla: &Path) -> String {
    let quoted = |path: &Path| {
        let path = path.to_string_lossy();
        text::printable(&shlex::try_quote(&path).unwrap_or_default())
    };
    // After `cargo run`, the name alone would not be found.
    let is_on_path =
        which::which("glla").is_ok_and(|found| found.canonicalize().ok() == glla.canonicalize().ok());
    let path = glla
        .parent()
        .filter(|_| !is_on_path)
        .map(|folder| format!("  export PATH={}:\"$PATH\"\n", quoted(folder)));
    let steps = [
        ("glla show csv-export", "the evidence and the diff"),
        ("glla report", "the same as a web page"),
        ("glla show 1 --exam", "the test that the worker never saw"),
        ("glla verify --rerun", "prove the tick again; reword the goal in plan.md, and it fails"),
    ];
    let steps = steps.map(|(command, what)| format!("  {command:22}{}", paint(FAINT, format!("# {what}"))));
    format!(
        "\n{}\n\n{}  cd {}\n{}\n\nIn your own repository: `glla init`, write a goal in plan.md, then `glla goals ready`.",
        paint(STRONG, "4. Try next"),
        path.unwrap_or_default(),
        quoted(root),
        steps.join("\n"),
    )
}
