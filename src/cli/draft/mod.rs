//! `glla goals draft`, and the drafted forms of `goal`, `list` and `loop`.

mod drafter;
pub mod editor;
mod interview;
mod step;

pub use step::{Step, step};

use self::drafter::{Drafter, Outcome};
use super::measure::{try_measure, try_terms};
use super::run::Start;
use super::{Context, goals, output, prompt, worktree};
use crate::agent::{Brief, Prompts};
use crate::api::{self, Answer, Request};
pub use crate::draft::Kind;
use crate::draft::{self, Draft, Kept, plan_text};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Role;
use crate::pi::line::{self as pi, Message};
use crate::plan::{Plan, body_start};
use crate::project::check_plan;
use crate::run::working_part;

use crate::project::{Ledger, Project, State, StrayWrites};

use crate::text;

pub fn run(context: &Context, kind: Kind, request: &str, research: bool, start: Start) -> Result<()> {
    context.session()?.refuse_agents()?;
    if kind != Kind::Items && !prompt::is_possible() {
        return Err(Error::usage("a draft is an interview, so it needs a terminal").hint(way_without(kind)));
    }
    let project = context.project()?;
    if kind == Kind::Plan || (kind != Kind::Items && !worktree::is_wanted(context)?) {
        goals::close::offer(context)?;
    }
    require_draftable(project)?;
    start.probe(context)?;
    if kind != Kind::Items && pi::is_open() {
        let (plan, starts) = (context.plan.as_deref(), !start.no_start);
        let place = context.place.borrow().flag();
        pi::send(&Message::Draft { kind: kind.name(), research, request, plan, starts, place });
        return Ok(());
    }
    let draft = Draft::new(kind, &masked(project, request)?, research);
    if kind == Kind::Items {
        return split(context, draft, start);
    }
    start.go(context, &interview::run(context, draft)?)
}

fn way_without(kind: Kind) -> &'static str {
    match kind {
        Kind::Plan => {
            "to go on without a draft, run `glla init`, fill in the plan, and run `glla goals ready`"
        }
        Kind::Goal => {
            "to go on without a draft, add `Done when: ...` to the text, or use `glla goal start TEXT`"
        }
        Kind::List | Kind::Items => {
            "to go on without a draft, use `glla list add ITEM...` or `glla list import FILE`"
        }
        Kind::Loop => {
            "to go on without a draft, use `glla loop start TARGET measure=COMMAND direction=min|max`"
        }
    }
}

/// Has the drafter find the items in loose prose or in the project, confirms them as one batch, and starts.
fn split(context: &Context, mut draft: Draft, start: Start) -> Result<()> {
    let outcome = Drafter::new(context)?.turn(&mut draft).map_err(|error| match error.hint {
        None if error.kind != ErrorKind::Interrupted => error.hint(way_without(Kind::Items)),
        _ => error,
    })?;
    if let Outcome::AllClear(words) = outcome {
        context.say(&format!("nothing to add; the drafter says: {}", text::one_line(&words, 600)));
        return Ok(());
    }
    let current = plan_text(context.project()?)?;
    let (before, after) = (Plan::parse(&current), Plan::parse(&draft.preview(&current)));
    let items = draft::new_goals(&current, &after);
    let checks = after.terms.checks.iter().filter(|check| !before.terms.checks.contains(check));
    let contracts = items.iter().map(|item| item.contract.text.trim_end().to_owned());
    let shown: Vec<String> = contracts.chain(checks.map(|check| format!("a new check: {check}"))).collect();
    output::note(&text::printable(&shown.join("\n")));
    if (&after.terms.setup, &after.terms.share) != (&before.terms.setup, &before.terms.share) {
        output::note(&text::printable(&format!(
            "setup: {:?}\nshare: {:?}",
            after.terms.setup, after.terms.share
        )));
    }
    context.require_consent(&format!("Add {}?", text::count(items.len(), "item")))?;
    start.go(context, &confirm(context, &draft)?)
}

/// What would stop Ready is refused before an agent is paid.
fn require_draftable(project: &Project) -> Result<()> {
    project.branch()?;
    Kept::restore_plan(project)?;
    let current = plan_text(project)?;
    // The template's placeholders are errors, but a draft replaces them.
    let end = if draft::is_unwritten(&current) { body_start(&current) } else { current.len() };
    check_plan(&current[..end], &project.plan_path)?;
    if project.repo.is_ignored(&project.plan_path)? {
        return Err(Error::usage(format!("{} is ignored by git", project.plan_path))
            .hint("take it out of .gitignore, or name another plan with `--plan PATH`"));
    }
    Ok(())
}

/// The Interview gets committed, so a secret that was pasted into a reply stays out of it.
fn masked(project: &Project, words: &str) -> Result<String> {
    Ok(crate::project::secrets_of(project).mask(words))
}

fn prompts(project: &Project) -> Result<Prompts> {
    Prompts::load(&Vec::from_iter(project.term_files()?.0))
}

fn brief(project: &Project, draft: &Draft) -> Result<Brief> {
    let current = plan_text(project)?;
    let plan = (!draft::is_unwritten(&current)).then(|| working_part(&Plan::parse(&current), &current, ""));
    Ok(Brief {
        plan_path: project.plan_path.clone(),
        plan: plan.unwrap_or_default(),
        vision_assist: project.settings()?.vision_assist,
        draft: Some(draft.brief()),
        ..Brief::default()
    })
}

/// The inner error is what to send back to the drafter.
fn propose(context: &Context, draft: &mut Draft, markdown: &str) -> Result<Result<(), String>> {
    let project = context.project()?;
    draft.propose(
        &plan_text(project)?,
        &masked(project, markdown)?,
        &|command| try_measure(context, command),
        &|plan| try_terms(context, plan),
    )
}

/// The draft's own notes, and what else Ready would confirm along with it.
fn notes(context: &Context, draft: &Draft, current: &str) -> Result<Vec<String>> {
    let (project, mut notes) = (context.project()?, draft.notes(current));
    let survey = (!draft::is_unwritten(current)).then(|| context.survey()).transpose()?;
    let is_whole = draft.amendment(current).is_none();
    let others = [
        (State::Draft, "Ready also confirms these goals, which were not confirmed yet"),
        (State::Changed, "Ready also confirms the changes to these goals"),
        (State::Unverified, "Ready accepts these ticks on your word, unless history proves them"),
    ];
    for (state, what) in others.into_iter().filter(|_| is_whole) {
        let entries =
            survey.iter().flat_map(|survey| &survey.board.entries).filter(|entry| entry.state == state);
        let ids: Vec<&str> = entries.map(|entry| entry.goal.id.as_str()).collect();
        notes.extend((!ids.is_empty()).then(|| format!("{what}: {}", text::some_of(&ids))));
    }
    let confirmed = Ledger::load(project)?.map(|ledger| ledger.terms);
    let is_first = confirmed.is_none();
    let files = project.term_files()?.differences(&confirmed.unwrap_or_default());
    if !files.is_empty() && (is_whole || is_first) {
        notes.push(format!("Ready also confirms these files as they are now: {}", text::some_of(&files)));
    }
    Ok(notes)
}

/// Ready: the draft goes into the plan, and is confirmed.
fn confirm(context: &Context, draft: &Draft) -> Result<String> {
    let (session, project) = (context.session()?, context.project()?);
    session.refuse_agents()?;
    project.repo.require_identity()?;
    let current = plan_text(project)?;
    let plan = check_plan(&draft.preview(&current), &project.plan_path)?;
    let ids: Vec<&str> = draft::new_goals(&current, &plan).iter().map(|goal| goal.id.as_str()).collect();
    if draft.kind != Kind::Plan && worktree::is_wanted(context)? {
        worktree::start_own(context, draft.as_additions(&current))?;
        return Ok(format!("confirmed {} in {}", text::some_of(&ids), context.project()?.plan_path));
    }
    if let Some(edits) = draft.amendment(&current) {
        context.ask(Request::Amend { edits })?;
        return Ok(format!("confirmed {} in {}", text::some_of(&ids), project.plan_path));
    }
    Kept::rewrite(project, |now| draft.preview(now))?;
    let confirmed = session.ask(Request::Propose).and_then(|answer| match answer {
        Answer::Proposal(proposal) => context.ask(Request::Confirm { digest: proposal.digest }),
        Answer::Done(_) | Answer::NeedsConsent(_) => {
            Err(Error::surroundings("the coordinator made no proposal"))
        }
    });
    confirmed.map_err(|error| {
        // The plan holds it now, and a second Ready would add the interview again.
        if Kept::load(project).is_some_and(|kept| kept.draft == *draft) {
            Kept::forget(project).ok();
        }
        Error::new(error.kind, error.to_string())
            .hint(format!("the draft is saved in {}; confirm it with `glla goals ready`", project.plan_path))
    })
}

/// Undoes what the drafter's commands changed, unless a run has started whose worker may have done it.
fn undo(project: &Project, strays: &StrayWrites) -> Result<Option<String>> {
    if api::live(project).is_some() {
        return Ok(None);
    }
    strays.undo(project, &project.repo.snapshot()?, Role::Drafter)
}

fn cancelled(project: &Project) -> String {
    format!("the draft is cancelled, and nothing of it is in {}", project.plan_path)
}
