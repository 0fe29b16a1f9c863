//! `glla draft-step`: a draft whose drafter is pi's main agent. Text comes on stdin, and each answer is one JSON line.

use std::{fs, io};

use serde_json::{Value, json};

use super::{Kind, brief, cancelled, confirm, masked, notes, prompts, propose, require_draftable, undo};
use crate::agent::{Brief, Signal};
use crate::api;
use crate::cli::measure::try_measure;
use crate::cli::{Context, output};
use crate::draft::{Cause, Draft, Kept, plan_text};
use crate::error::{Error, Result};
use crate::event::{self, Role, SCHEMA};
use crate::project::{Run, StrayWrites, plan_file};
use crate::store::private;

/// Holds the worktree as it was before the agent's command, which may be large, so it is no part of the draft.
const TRYING: &str = "draft-trying.json";
const IN_PI: &str = include_str!("../../draft/in-pi.md");

#[derive(Debug, clap::Subcommand)]
pub enum Step {
    /// Print the open draft
    Show,
    /// Open a draft for the request on stdin
    Begin {
        kind: Kind,
        #[arg(long)]
        research: bool,
        #[command(flatten)]
        input: Stdin,
    },
    /// Keep the person's reply on stdin for the Interview
    Reply {
        /// What the agent had said last
        #[arg(long, allow_hyphen_values = true)]
        asked: Option<String>,
        #[command(flatten)]
        input: Stdin,
    },
    /// The agent is about to run a command that may write
    Trying,
    /// Undo what the agent's commands have changed since then
    Tried,
    /// The agent is about to write the plan file
    Writing,
    /// The agent has written the plan file
    Written,
    /// Check the proposal on stdin, or else what the agent wrote into the plan file
    Propose(Stdin),
    /// Take the person's version of the whole plan, on stdin
    Edit,
    /// Put the draft into the plan and confirm it
    Ready {
        /// Starting is always left to the caller
        #[arg(long)]
        no_start: bool,
    },
    /// Give the draft up
    Cancel,
}

#[derive(Debug, clap::Args)]
pub struct Stdin {
    #[arg(value_name = "-", value_parser = ["-"])]
    dash: Option<String>,
}

pub fn step(context: &Context, step: Step) -> Result<()> {
    let outcome = take(context, step);
    let mut answer = outcome.clone().unwrap_or_else(|error| json!({"error": error}));
    answer["schema"] = json!(SCHEMA);
    output::json(&answer);
    outcome.map(drop)
}

fn take(context: &Context, step: Step) -> Result<Value> {
    // Even a reply or a proposal is not an agent's to send: one speaks for the person, and the other runs a measure.
    context.session()?.refuse_agents()?;
    let project = context.project()?;
    let _turn = Kept::lock(project)?;
    let mut kept = match (Kept::load(project), &step) {
        (Some(_), Step::Begin { .. }) => {
            return Err(Error::refused("a draft is open already").hint("finish or cancel it first"));
        }
        (Some(kept), _) => kept,
        (None, Step::Begin { kind, research, input }) => {
            require_draftable(project)?;
            Kept::new(Draft::new(*kind, &masked(project, &input.read()?)?, *research))
        }
        (None, Step::Show | Step::Written) => return Ok(json!({"open": false})),
        (None, _) => return Err(Error::refused("no draft is open").hint("start one with `/goals`")),
    };
    if !matches!(step, Step::Written | Step::Trying | Step::Tried) {
        kept.take_back(project)?;
    }
    match step {
        Step::Show | Step::Begin { .. } => kept.seen = plan_text(project)?,
        Step::Reply { asked, input } => {
            let cause = match asked.filter(|asked| !asked.trim().is_empty()) {
                Some(asked) => Cause::Answer(masked(project, &asked)?),
                None if kept.draft.is_proposed() => Cause::Refine,
                None => Cause::Reply,
            };
            kept.draft.hear(cause, &masked(project, &input.read()?)?);
        }
        Step::Writing => {
            // Either would take the agent's text for the person's while it stands in the file.
            if project.settings()?.auto_confirm || api::live(project).is_some_and(|live| live.works) {
                return Err(Error::refused(
                    "the plan cannot be written while a run is live or `auto_confirm` is on",
                )
                .hint("pass the draft's Markdown to ProposeDraft"));
            }
            kept.lend(project)?;
        }
        Step::Written => kept.note_write(project)?,
        Step::Trying => {
            let mut strays = StrayWrites::watch(project)?;
            strays.hear(&Signal::ToolStarted(String::new()));
            return private::save(&project.state_dir.join(TRYING), &strays).map(|()| json!({}));
        }
        Step::Tried => {
            let strays = private::load::<StrayWrites>(&project.state_dir.join(TRYING));
            fs::remove_file(project.state_dir.join(TRYING)).ok();
            return Ok(json!({"undone": strays.map(|strays| undo(project, &strays)).transpose()?}));
        }
        Step::Propose(input) => {
            let markdown =
                Some(input.read()?).filter(|text| !text.trim().is_empty()).or(kept.written.clone());
            let markdown = markdown.ok_or_else(|| {
                Error::refused("there is nothing to propose").hint("pass the draft as `markdown`")
            })?;
            let outcome = propose(context, &mut kept.draft, &markdown)?;
            kept.written = kept.written.filter(|_| outcome.is_err());
            kept.save(project)?;
            outcome.map_err(Error::refused)?;
        }
        Step::Edit => {
            require_proposal(&kept.draft)?;
            let text = plan_file::read_from(io::stdin(), "the edited draft")?;
            kept.draft.edit(&kept.seen, &text, &|command| try_measure(context, command))?;
            kept.written = None;
        }
        Step::Ready { .. } => {
            require_proposal(&kept.draft)?;
            let message = confirm(context, &kept.draft)?;
            let run = Run::of(&context.project()?.repo).map(|run| run.name);
            return Kept::forget(project).map(|()| json!({"open": false, "message": message, "run": run}));
        }
        Step::Cancel => {
            return Kept::forget(project).map(|()| json!({"open": false, "message": cancelled(project)}));
        }
    }
    kept.save(project)?;
    shown(context, &kept)
}

fn require_proposal(draft: &Draft) -> Result<()> {
    if draft.is_proposed() { Ok(()) } else { Err(Error::refused("nothing has been proposed yet")) }
}

fn shown(context: &Context, kept: &Kept) -> Result<Value> {
    let (project, draft) = (context.project()?, &kept.draft);
    let (current, prompts) = (plan_text(project)?, prompts(project)?);
    let brief = Brief { instruction: Some(IN_PI.to_owned()), ..brief(project, draft)? };
    let turn = prompts.render(event::Step::Draft, &brief, false)?;
    Ok(json!({
        "open": true,
        "kind": draft.kind,
        "request": draft.request(),
        "path": project.plan_file().to_string_lossy(),
        "instructions": format!("{}\n\n{turn}", prompts.definition(Role::Drafter).instructions.trim_end()),
        "may_propose": draft.may_propose(),
        "proposed": draft.is_proposed(),
        "edited": kept.written.is_some(),
        "plan": draft.preview(&current),
        "notes": if draft.is_proposed() { notes(context, draft, &current)? } else { Vec::new() },
    }))
}

impl Stdin {
    fn read(&self) -> Result<String> {
        self.dash.as_ref().map_or(Ok(String::new()), |_| plan_file::read_from(io::stdin(), "the text"))
    }
}
