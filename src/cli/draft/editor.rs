//! The person's own editor, on the plan or on a copy of the draft.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::error::{Context, Error, Result};
use crate::project::{Project, plan_file};

pub fn edit(project: &Project, text: &str) -> Result<String> {
    let folder = tempfile::tempdir().cannot("make a folder for the draft")?;
    let path = folder.path().join("plan.md");
    fs::write(&path, text).cannot("write the draft")?;
    open(project, &path).map_err(|error| Error {
        message: format!("{}, so the draft is unchanged", error.message),
        ..error
    })?;
    plan_file::read(&path, "the edited draft")
}

pub fn open(project: &Project, path: &Path) -> Result<()> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|it| !it.trim().is_empty()));
    let editor = named.unwrap_or_else(|| "vi".to_owned());
    // Through the shell, as git does, since the variable may hold arguments.
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(path).current_dir(project.root());
    let status = command.status().cannot("start the editor")?;
    if !status.success() {
        return Err(Error::refused(format!("`{editor}` ended with {status}"))
            .hint("VISUAL or EDITOR names the editor"));
    }
    Ok(())
}
