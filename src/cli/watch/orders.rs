//! The live view's orders. Each is carried out by a glla of its own, since with no run it becomes the
//! coordinator: it then takes signals, prints progress, and ends stray processes.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use clap::Parser;
use serde::Deserialize;

use crate::api::{Answer, Request};
use crate::cli::run::Start;
use crate::cli::{Context, control, output};
use crate::error::{Context as _, Error, Result};
use crate::project::Proposal;
use crate::view::watch::Order;

const IN_THE_BACKGROUND: Start = Start { detach: true, no_start: false };

/// The last line of such a glla: a proposal, its error, or what any command says with `--json`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Reply {
    Proposal(Proposal),
    Failed(Error),
    Done { message: String },
}

#[derive(Parser)]
struct ResumeCommand {
    #[command(flatten)]
    args: control::ResumeArgs,
}

/// Waits for the reply, if there is one.
pub fn send(plan: Option<&Path>, order: &Order) -> Result<Option<Reply>> {
    let mut command = Command::new(env::current_exe().cannot("find the glla program")?);
    command.args(["watch", "--json", "--order", &serde_json::to_string(order).cannot("encode the order")?]);
    command.args(plan.iter().flat_map(|plan| [Path::new("--plan"), plan]));
    // In a group of its own, it finishes even if the view is left or its terminal closes.
    let ran = command.process_group(0).stdin(Stdio::null()).output().cannot("run glla")?;
    if !ran.status.success() {
        return Err(Error::surroundings(String::from_utf8_lossy(&ran.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&ran.stdout).lines().last().and_then(|line| serde_json::from_str(line).ok()))
}

pub fn carry_out(context: &Context, order: &str) -> Result<()> {
    let order = serde_json::from_str(order).map_err(|cause| Error::usage(format!("bad order: {cause}")))?;
    if let Err(error) = act(context, order) {
        output::json(&error);
    }
    Ok(())
}

/// All that `goals ready` would show.
pub fn shown(proposal: &Proposal) -> String {
    let commands = proposal.commands.iter().map(|command| format!("\n  $ {command}"));
    let commands =
        commands.reduce(|all, next| all + &next).map(|all| format!("Commands that glla will run:{all}"));
    let notes = proposal.notes.iter().map(|note| format!("note: {note}"));
    let parts: Vec<String> =
        [proposal.diff.trim().to_owned()].into_iter().chain(commands).chain(notes).collect();
    parts.join("\n\n").trim().to_owned()
}

fn act(context: &Context, order: Order) -> Result<()> {
    let start_after = |request| {
        IN_THE_BACKGROUND.probe(context)?;
        IN_THE_BACKGROUND.go(context, &context.ask(request)?)
    };
    match order {
        Order::Pause => control::pause(context),
        Order::Resume => control::resume(context, &ResumeCommand::parse_from(["resume", "--detach"]).args),
        Order::AutoResume => control::auto_resume(context),
        Order::Guide(text) => context.order(Request::Guide { text }),
        Order::Confirm { digest } => start_after(Request::Confirm { digest }),
        Order::Decide { id, answer } => start_after(Request::Resume { id, answer: Some(answer) }),
        Order::Propose => {
            crate::cli::context::soundness(&context.survey()?)?;
            match context.session()?.ask(Request::Propose)? {
                Answer::Proposal(proposal) if proposal.changes => drop(output::json(&proposal)),
                Answer::Done(_) | Answer::Proposal(_) | Answer::NeedsConsent(_) => {
                    context.say("nothing has changed since the plan was confirmed")
                }
            }
            Ok(())
        }
    }
}
