//! Reading what is to be imported: a file, standard input, GLLA's folder, or GitHub's issues.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Context, Error, Result};
use crate::import::{self, Import};
use crate::pi::line as pi;
use crate::plan::MAX_GOALS;
use crate::project::plan_file;
use crate::text;

const STDIN: &str = "standard input";
const GLLA_FILES: [&str; 2] = ["active.jsonl", "settings.json"];
const GLLA_FOLDERS: [&str; 2] = ["goals", "archive"];
/// Where spec-kit, Kiro, OpenSpec, Ralph, task-master and beads keep the work in a folder.
const TASK_FILES: [&str; 4] = ["tasks.md", "prd.json", "tasks.json", "issues.jsonl"];

pub fn read(path: &Path) -> Result<Import> {
    let name = path.display().to_string();
    if name == "-" {
        return import::text(STDIN, &stdin()?);
    }
    if is_glla_folder(path) {
        return import::folder(&glla_files(path)?);
    }
    if path.is_dir() {
        let tasks = TASK_FILES.iter().map(|file| path.join(file)).find(|file| file.is_file());
        return read(&tasks.ok_or_else(|| {
            Error::usage(format!("found nothing to import in the folder {name}"))
                .hint("name a file, a `.pi-glla` folder, or a folder with a tasks.md or prd.json")
        })?);
    }
    import::check_readable(&name)?;
    let file = File::open(path).map_err(|cause| Error::usage(format!("cannot read {name}: {cause}")))?;
    import::text(&name, &plan_file::read_from(file, &name)?)
}

/// All of standard input. The terminal then takes its place, so that a person who pipes a plan in is still asked.
pub fn stdin() -> Result<String> {
    if pi::is_open() {
        return Err(Error::usage("there is no standard input inside pi").hint("name a file"));
    }
    let text = plan_file::read_from(io::stdin(), STDIN)?;
    if io::stderr().is_terminal()
        && let Ok(terminal) = File::open("/dev/tty")
    {
        rustix::stdio::dup2_stdin(terminal).ok();
    }
    Ok(text)
}

/// The open issues of the current folder's repository, in gh's order.
pub fn github(labels: &[String]) -> Result<Import> {
    let mut gh = Command::new("gh");
    // Without a limit gh lists 30. One over ours makes too many an error instead of a silent cut.
    gh.args(["issue", "list", "--json", "number,title,body,url", "--limit", &(MAX_GOALS + 1).to_string()]);
    gh.args(labels.iter().map(|label| format!("--label={label}")));
    // These would make it colour the JSON.
    gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY").stdin(Stdio::null());
    let output = gh.output().cannot("run gh").map_err(|error| {
        error.hint("install the GitHub CLI, or pipe the JSON of the issues into `glla list import -`")
    })?;
    if !output.status.success() {
        let said = text::one_line(&String::from_utf8_lossy(&output.stderr), 600);
        return Err(Error::surroundings(format!("gh issue list failed ({}): {said}", output.status)));
    }
    import::text("the open issues", &plan_file::read_from(&output.stdout[..], "gh's output")?)
}

pub fn is_glla_folder(path: &Path) -> bool {
    let is_named = path.file_name().is_some_and(|name| name.to_string_lossy().contains("pi-gl"));
    path.is_dir() && (is_named || path.join(GLLA_FILES[0]).is_file())
}

fn glla_files(folder: &Path) -> Result<Vec<(String, String)>> {
    let within = GLLA_FOLDERS.iter().flat_map(|name| {
        let entries = fs::read_dir(folder.join(name)).into_iter().flatten().flatten();
        entries.map(move |entry| format!("{name}/{}", entry.file_name().to_string_lossy()))
    });
    let names = GLLA_FILES.map(str::to_owned).into_iter().chain(within);
    let read = |name: String| {
        let path = folder.join(&name);
        // A crash may have torn a line of the ledger inside a character. That loses only the line.
        let bytes = fs::read(&path).cannot(format_args!("read {}", path.display()))?;
        Ok((name, String::from_utf8_lossy(&bytes).into_owned()))
    };
    names.filter(|name| folder.join(name).is_file()).map(read).collect()
}
