//! The person's own editor, on a copy of the draft.

use std::env;
use std::fs;
use std::process::Command;

use crate::error::{Context, Error, Result};
use crate::project::{Project, plan_file};

pub fn edit(project: &Project, text: &str) -> Result<String> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|it| !it.trim().is_empty()));
    let editor = named.unwrap_or_else(|| "vi".to_owned());
    let folder = tempfile::tempdir().cannot("make a folder for the draft")?;
    let path = folder.path().join("plan.md");
    fs::write(&path, text).cannot("write the draft")?;
    // Through the shell, as git does, since the variable may hold arguments.
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(&path).current_dir(project.root());
    let status = command.status().cannot("start the editor")?;
    if !status.success() {
        return Err(Error::refused(format!("`{editor}` ended with {status}, so the draft is unchanged"))
            .hint("VISUAL or EDITOR names the editor"));
    }
    plan_file::read(&path, "the edited draft")
}
