//! `glla pr`.

use serde_json::json;

use super::{Context, output, worktree};
use crate::api::PullRequest;
use crate::error::Result;
use crate::event::SCHEMA;
use crate::project::{Run, secrets_of};
use crate::text;
use crate::view::report;
use crate::view::style::{STRONG, indented, paint};

const SHOWN_COMMITS: usize = 50;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla pr\n  glla pr csv-export --dry-run")]
pub struct Args {
    /// The run [default: the only one, or with none the current branch]
    name: Option<String>,
    /// Show what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    if args.name.is_some() || !Run::all(&context.project()?.repo).is_empty() {
        let (run, checkout) = worktree::pick(context, args.name.as_deref())?;
        context.enter(checkout.beside(run.open()?));
    }
    let (session, survey) = (context.session()?, context.survey()?);
    let request = PullRequest::prepare(session, &survey)?;
    let body = report::summary(&survey, &request.records, &secrets_of(&session.project));
    output::note(&shown(&request, &body));
    let mut url = None;
    if !args.dry_run {
        context.require_consent("Send this?")?;
        url = Some(request.send(&session.project, &body)?);
    }
    match (url, request.number) {
        (url, _) if context.json => {
            output::json(&json!({"schema": SCHEMA, "request": request, "body": body, "url": url}));
        }
        (Some(url), Some(_)) => context.say(&format!("updated {url}")),
        (Some(url), None) => context.say(&format!("opened {url}")),
        (None, _) => context.say("nothing was sent"),
    }
    Ok(())
}

fn shown(request: &PullRequest, body: &str) -> String {
    let PullRequest { remote, branch, commits, title, .. } = request;
    let base = request.base.as_deref().unwrap_or("the default branch");
    let action = match request.number {
        Some(number) => format!("Replace the body of pull request #{number}"),
        None if request.is_draft => format!("Open a draft pull request into {base}: {title}"),
        None => format!("Open a pull request into {base}: {title}"),
    };
    let push = format!("Push {branch} to {remote}, with {}", text::count(commits.len(), "new commit"));
    let commits = indented(&commits[..commits.len().min(SHOWN_COMMITS)].join("\n"), "  ");
    format!("{}\n{commits}\n\n{}\n{}\n", paint(STRONG, push), paint(STRONG, action), indented(body, "  "))
}
