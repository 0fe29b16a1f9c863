//! `glla agents`: who plays each role, and a role's transcript.

use std::fs;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{Context, output};
use crate::api;
use crate::error::{Context as _, Error, Result};
use crate::event::{Activity, Live, Role, SCHEMA};
use crate::project::{ExamStore, Ledger, Project};
use crate::run::Memory;
use crate::view::style::{self, FAINT, LIVE, NOTABLE, paint};
use crate::{agent, text};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  glla agents
  glla agents --tail worker --lines 200")]
pub struct Args {
    /// Print the end of this role's transcript
    #[arg(long, value_name = "ROLE", ignore_case = true, value_parser = role_parser())]
    tail: Option<Role>,
    /// How many lines of it
    #[arg(long, value_name = "N", default_value_t = 60, requires = "tail")]
    lines: usize,
}

#[derive(Serialize)]
struct Agent {
    role: Role,
    /// `None` for a role that is dropped.
    model: Option<String>,
    fallbacks: Vec<String>,
    activity: Activity,
    last_activity: Option<Timestamp>,
    transcript: Option<PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let project = context.project()?;
    if let Some(role) = args.tail {
        return tail(context, role, args.lines);
    }
    let live = api::presence(project).filter(|live| live.works || live.goal.is_some());
    let agents = agents(project, live.as_ref())?;
    if context.json {
        output::json(&json!({"schema": SCHEMA, "run": live, "agents": agents}));
    } else {
        output::result(&tree(live.as_ref(), &agents));
    }
    Ok(())
}

fn role_parser() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.map(Role::name)).try_map(|name| {
        Role::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(&name)).ok_or("no such role")
    })
}

fn agents(project: &Project, live: Option<&Live>) -> Result<Vec<Agent>> {
    let confirmed = Ledger::load(project)?.filter(|_| live.is_some());
    let settings =
        confirmed.map_or_else(|| project.settings(), |ledger| project.settings_under(&ledger.terms))?;
    let memory = Memory::load(project);
    let describe = |role: Role| {
        let mut chain = memory.chain(&settings, role).into_iter().map(|spec| spec.label());
        let first = chain.next();
        let state = live.and_then(|live| live.agents.iter().find(|agent| agent.role == role));
        let transcript = transcript(project, role).ok().filter(|path| path.exists());
        let written = || Timestamp::try_from(transcript.as_ref()?.metadata().ok()?.modified().ok()?).ok();
        Agent {
            role,
            model: state.map(|state| state.model.clone()).or(first),
            fallbacks: chain.collect(),
            activity: state.map(|state| state.activity).unwrap_or_default(),
            last_activity: state.and_then(|state| state.last_activity).or_else(written),
            transcript,
        }
    };
    Ok(Role::ALL.map(describe).into())
}

fn transcript(project: &Project, role: Role) -> Result<PathBuf> {
    let folder = if role == Role::Examiner { ExamStore::folder(project)? } else { project.state_dir.clone() };
    Ok(agent::transcript(&folder, role))
}

fn tree(live: Option<&Live>, agents: &[Agent]) -> String {
    let mut lines = vec![match live {
        Some(live) => {
            let until = live.until.map(|time| format!(", at {}", style::at(time))).unwrap_or_default();
            let detail = text::printable(&live.detail);
            format!("coordinator (pid {}): {}, {detail}{until}", live.pid, live.activity.name())
        }
        None => "coordinator: not running".to_owned(),
    }];
    let model = |agent: &Agent| text::one_line(agent.model.as_deref().unwrap_or("none"), 60);
    let width = agents.iter().map(|agent| model(agent).chars().count()).max().unwrap_or_default();
    for agent in agents {
        let branch = match agent.role {
            Role::Worker => "│   └── ",
            Role::Reviewer => "└── ",
            Role::Supervisor | Role::Auditor | Role::Examiner | Role::Drafter => "├── ",
        };
        let colour = match agent.activity {
            Activity::Idle => FAINT,
            Activity::Waiting => NOTABLE,
            Activity::Working
            | Activity::Busy
            | Activity::Checking
            | Activity::Auditing
            | Activity::Blocked
            | Activity::Paused => LIVE,
        };
        let name = format!("{branch}{}", agent.role);
        let mut line =
            format!("{name:14}  {:width$}  {}", model(agent), paint(colour, agent.activity.name()));
        if let Some(time) = agent.last_activity {
            line += &format!(", last active {} ago", style::between(time, Timestamp::now()));
        }
        if !agent.fallbacks.is_empty() {
            line += &paint(FAINT, format!("  (fallbacks: {})", agent.fallbacks.join(", ")));
        }
        lines.push(line);
    }
    lines.join("\n")
}

fn tail(context: &Context, role: Role, count: usize) -> Result<()> {
    if role == Role::Examiner {
        context.session()?.refuse_agents()?;
    }
    let path = transcript(context.project()?, role)?;
    if !path.exists() {
        return Err(Error::refused(format!("the {role} has no transcript here"))
            .hint("it gets one with its first turn"));
    }
    let bytes = fs::read(&path).cannot(format_args!("read {}", path.display()))?;
    let whole = String::from_utf8_lossy(&bytes);
    let mut lines: Vec<String> = whole.lines().rev().take(count).map(text::printable).collect();
    lines.reverse();
    if context.json {
        output::json(&json!({"schema": SCHEMA, "role": role, "transcript": path, "lines": lines}));
    } else {
        output::note(&paint(FAINT, format!("the end of {}", path.display())));
        output::result(&lines.join("\n"));
    }
    Ok(())
}
