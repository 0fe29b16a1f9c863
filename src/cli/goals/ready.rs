//! `glla goals ready`.

use crate::api::{self, Answer, Request, Survey};
use crate::cli::run::Start;
use crate::cli::{Context, output};
use crate::draft::Kept;
use crate::error::{Error, Result};
use crate::plan::Mark;
use crate::project::Proposal;
use crate::project::Run;
use crate::project::State;
use crate::text;
use crate::view::status_text::edited_copy;
use crate::view::style::{self, BAD, GOOD, LIVE, NOTABLE, STRONG, paint};

pub fn run(context: &Context, start: Start) -> Result<()> {
    let (session, survey) = (context.session()?, sound_plan(context)?);
    let needs_agents =
        survey.plan.goals.iter().any(|goal| !matches!(goal.mark, Mark::Done | Mark::Cancelled));
    Start { no_start: start.no_start || !needs_agents, ..start }.probe(context)?;
    for entry in survey.board.entries.iter().filter(|entry| entry.state == State::Done) {
        if let Some(reason) = &entry.reason {
            output::note(&paint(NOTABLE, format!("note: goal `{}`: {reason}", entry.goal.id)));
        }
    }
    let Answer::Proposal(proposal) = session.ask(Request::Propose)? else {
        return Err(Error::surroundings("the coordinator made no proposal"));
    };
    if proposal.changes {
        output::note(&shown(&proposal));
        context.require_consent(if start.no_start { "Confirm this?" } else { "Confirm this, and start?" })?;
    }
    start.go(context, &context.ask(Request::Confirm { digest: proposal.digest })?)
}

/// Confirms these goals, and leaves the rest of the plan as it stands.
pub fn only(context: &Context, queries: &[String], start: Start) -> Result<()> {
    let survey = sound_plan(context)?;
    let (proposal, request) = api::plans::propose_goals(context.project()?, &survey, queries)?;
    start.probe(context)?;
    if proposal.goals.is_empty() {
        return start.go(context, "these goals are already confirmed");
    }
    output::note(&shown(&proposal));
    context.require_consent(if start.no_start { "Confirm this?" } else { "Confirm this, and start?" })?;
    context.ask(request)?;
    start.go(context, &format!("confirmed {} in {}", text::some_of(&proposal.goals), survey.name))
}

fn sound_plan(context: &Context) -> Result<Survey> {
    let session = context.session()?;
    session.refuse_agents()?;
    // A turn of pi's agent that was cut short may have left its draft in the file.
    Kept::restore_plan(&session.project)?;
    let survey = context.survey()?;
    context.require_sound(&survey)?;
    if let Some(copy) = Run::of(&session.project.repo).and_then(|run| run.edited_copy(&session.project.repo))
    {
        output::note(&paint(NOTABLE, format!("note: {}", edited_copy(&copy))));
    }
    Ok(survey)
}

fn shown(proposal: &Proposal) -> String {
    let diff = proposal.diff.lines().map(|line| match line.chars().next() {
        Some('@') => format!("\n{}", paint(LIVE, line)),
        Some('+') => paint(GOOD, line),
        Some('-') => paint(BAD, line),
        _ => paint(Default::default(), line),
    });
    let mut parts = vec![diff.collect::<Vec<_>>().join("\n").trim_start().to_owned()];
    if !proposal.commands.is_empty() {
        let commands: Vec<String> =
            proposal.commands.iter().map(|command| style::indented(&format!("$ {command}"), "  ")).collect();
        parts.push(format!("{}\n{}", paint(STRONG, "Commands that glla will run:"), commands.join("\n")));
    }
    parts.push(
        proposal
            .notes
            .iter()
            .map(|note| paint(NOTABLE, format!("note: {note}")))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}
