//! Pushing a run's branch, and opening or updating its pull request with GitHub's `gh`.

use std::io::{Seek, Write};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{GoalRecord, Session, Survey, commands, land};
use crate::error::{Context, Error, Result};
use crate::event::Outcome;
use crate::id::CommitId;
use crate::plan;
use crate::project::{Project, Run, secrets_of};
use crate::repo::Repo;
use crate::text;

/// All that is going to be sent, but for the body.
#[derive(Debug, Serialize)]
pub struct PullRequest {
    pub remote: String,
    pub branch: String,
    /// `None` is the repository's default branch.
    pub base: Option<String>,
    pub commit: CommitId,
    /// The commits that the remote lacks, newest first.
    pub commits: Vec<String>,
    pub title: String,
    /// Whether some confirmed goal is still open.
    pub is_draft: bool,
    /// The number of the open pull request that this one updates.
    pub number: Option<u64>,
    #[serde(skip)]
    url: String,
    /// The goals that it is about.
    #[serde(skip)]
    pub records: Vec<GoalRecord>,
}

#[derive(Deserialize)]
struct Listed {
    number: u64,
    #[serde(default)]
    url: String,
    /// Another person's fork may have a branch of the same name.
    #[serde(default, rename = "isCrossRepository")]
    is_from_fork: bool,
}

impl PullRequest {
    /// For the session's branch. This changes nothing.
    pub fn prepare(session: &Session, survey: &Survey) -> Result<Self> {
        session.refuse_agents()?;
        let (project, repo) = (&session.project, &session.project.repo);
        let (run, branch) = (Run::of(repo), project.branch()?);
        let origin_branch = run.as_ref().map_or(&branch, |run| &run.origin_branch);
        let remote = repo.push_remote(origin_branch)?;
        let upstream = repo.reference(&format!("refs/remotes/{remote}/{origin_branch}"))?;
        let default = repo.reference(&format!("refs/remotes/{remote}/HEAD"))?;
        if run.is_none()
            && (["main", "master"].contains(&branch.as_str()) || (upstream.is_some() && upstream == default))
        {
            return Err(Error::refused(format!(
                "a pull request needs a branch of its own, and this is {branch}"
            ))
            .hint("start the work with `--worktree`, or run `git switch -c NAME`"));
        }
        // What a live goal has committed has not passed the gate, and may even hold a secret.
        let live = survey.ledger.as_ref().and_then(|ledger| ledger.record.live.values().next());
        let commit = live.map_or_else(|| commands::head(project), |base| Ok(base.start().clone()))?;
        let mut records = Vec::new();
        for record in GoalRecord::all(project, survey)? {
            let is_older = match (&run, &record.commit) {
                (Some(run), Some(closing)) => repo.is_ancestor(closing, &run.start)?,
                _ => false,
            };
            if !is_older {
                records.push(record);
            }
        }
        let Some(first) = records.iter().find(|record| record.outcome == Some(Outcome::Done)) else {
            return Err(
                Error::refused(format!("no goal is signed off on {branch} yet")).hint("see `glla status`")
            );
        };
        if let Some(run) = &run {
            land::require_resolved(repo, run, &commit)?;
        }
        let has_prose = first.entry.as_ref().is_some_and(|entry| !entry.goal.stands_alone());
        let title = survey.plan.title.as_ref().filter(|_| has_prose).unwrap_or(&first.title);
        let title = text::one_line(&secrets_of(project).mask(&plan::visible(title)), 200);
        let open = open_for(project, &branch)?;
        Ok(Self {
            base: run.zip(upstream).map(|(run, _)| run.origin_branch),
            commits: repo.unpushed(&commit, &remote)?,
            is_draft: survey.board.open().next().is_some(),
            number: open.as_ref().map(|open| open.number),
            url: open.map(|open| open.url).unwrap_or_default(),
            remote,
            branch,
            commit,
            title,
            records,
        })
    }

    /// Returns its address. An update leaves the title alone, which a person may have changed.
    pub fn send(&self, project: &Project, body: &str) -> Result<String> {
        // A relative path to a remote is meant from the person's checkout.
        let pusher = match Run::of(&project.repo) {
            Some(run) if project.repo.is_relative_remote(&self.remote)? => Repo::discover(&run.origin)?,
            Some(_) | None => project.repo.clone(),
        };
        pusher.push(&self.remote, &self.commit, &self.branch)?;
        if let Some(number) = self.number {
            gh(project, &["pr", "edit", &number.to_string(), "--body-file", "-"], body)?;
            return Ok(self.url.clone());
        }
        let mut arguments =
            vec!["pr", "create", "--head", &self.branch, "--title", &self.title, "--body-file", "-"];
        if let Some(base) = &self.base {
            arguments.extend(["--base", base]);
        }
        if self.is_draft {
            arguments.push("--draft");
        }
        Ok(gh(project, &arguments, body)?.lines().last().unwrap_or_default().to_owned())
    }
}

fn open_for(project: &Project, branch: &str) -> Result<Option<Listed>> {
    let fields = "number,url,isCrossRepository";
    let listing = gh(project, &["pr", "list", "--head", branch, "--state", "open", "--json", fields], "")?;
    if listing.is_empty() {
        return Ok(None);
    }
    let open: Vec<Listed> = serde_json::from_str(&listing).cannot("understand `gh pr list`")?;
    // If the person's own remote is a fork, theirs is such a one.
    Ok(open.into_iter().min_by_key(|open| open.is_from_fork))
}

fn gh(project: &Project, arguments: &[&str], input: &str) -> Result<String> {
    let mut file = tempfile::tempfile().cannot("make a temporary file")?;
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).cannot("write a temporary file")?;
    let mut gh = Command::new("gh");
    // These would make it colour the JSON.
    gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
    let output =
        gh.args(arguments).current_dir(project.root()).stdin(file).output().cannot("run gh").map_err(
            |error| {
                error.hint(
                    "install the GitHub CLI, or push the branch yourself and paste `glla report --markdown`",
                )
            },
        )?;
    if !output.status.success() {
        let said = text::one_line(&String::from_utf8_lossy(&output.stderr), 600);
        return Err(Error::surroundings(format!(
            "gh {} failed ({}): {said}",
            arguments[..2].join(" "),
            output.status
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
