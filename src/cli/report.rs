//! `glla report`.

use std::fs;
use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Context, output};
use crate::error::{Context as _, Error, Result};
use crate::event::SCHEMA;
use crate::project::{Project, secrets_of};
use crate::store::private;
use crate::text;
use crate::view::report;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  glla report\n  glla report -o ~/report.html\n  glla report | gzip > report.html.gz\n  glla report --markdown"
)]
pub struct Args {
    /// Where to write the page; - is stdout [default: stdout, or on a terminal a file in the private state]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print a summary in Markdown, which fits the body of a pull request
    #[arg(long, conflicts_with = "output")]
    markdown: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (project, survey) = (context.project()?, context.overview()?);
    if args.markdown {
        let markdown = report::summary(&survey, &context.records(&survey)?, &secrets_of(project));
        if context.json {
            output::json(&json!({"schema": SCHEMA, "markdown": markdown}));
        } else {
            output::result(markdown.trim_end());
        }
        return Ok(());
    }
    let page = report::render(project, &survey, &context.status(&survey), &context.records(&survey)?)?;
    let is_piped = !context.json && !stdout().is_terminal() && !crate::pi::line::is_open();
    let path = match &args.output {
        Some(path) if path != Path::new("-") => write(project, path, &page)?,
        None if !is_piped => {
            let path = project.state_dir.join("report.html");
            private::prepare(&project.state_dir)?;
            private::write(&path, page.as_bytes())?;
            path
        }
        _ if context.json => {
            output::json(&json!({"schema": SCHEMA, "html": page}));
            return Ok(());
        }
        _ => {
            output::result(&page);
            return Ok(());
        }
    };
    if context.json {
        output::json(&json!({"schema": SCHEMA, "path": path.to_string_lossy()}));
    } else {
        output::result(&text::printable(&format!("wrote {}", path.display())));
    }
    Ok(())
}

fn write(project: &Project, path: &Path, page: &str) -> Result<PathBuf> {
    let holds_something_else = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0)
        && path.extension().is_none_or(|ending| ending != "html" && ending != "htm")
        && !fs::read(path).is_ok_and(|old| old.starts_with(b"<!doctype html>"));
    if holds_something_else {
        return Err(Error::usage(format!("{} exists, and is not a web page", path.display()))
            .hint("name another file, such as report.html"));
    }
    fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
        .and_then(|()| fs::write(path, page))
        .cannot(format_args!("write {}", path.display()))?;
    let path = path.canonicalize().unwrap_or(path.to_owned());
    if let Some(name) = path.strip_prefix(project.root()).ok().and_then(Path::to_str)
        && !path.starts_with(project.repo.git_dir())
        && !project.repo.is_ignored(name)?
    {
        output::note(&text::printable(&format!(
            "note: a goal needs a clean worktree, so move, ignore or commit {name} before a run goes on"
        )));
    }
    Ok(path)
}
