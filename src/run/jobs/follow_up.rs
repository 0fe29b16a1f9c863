//! The follow-up reviewer, whose findings become goals.

use std::collections::HashSet;

use super::brief::{about, working_part};
use super::diff::add_diff;
use super::tally::Tally;
use super::{Context, Control, background, checks, conversation};
use crate::agent::{Brief, Class, Decision, Finding, Guard};
use crate::config::AgentSpec;
use crate::error::{Error, Result};
use crate::event::{Event, Role, Step};
use crate::evidence;
use crate::gate::Purpose;
use crate::history::SignOff;
use crate::id::{CommitId, GoalId};
use crate::import::Ids;
use crate::plan::{self, Edit, Goal, NewGoal, Place, Plan};
use crate::project::{Stores, amend};
use crate::run::job::Done;
use crate::text;

const SOURCE: &str = "review of";
const EVIDENCE_CHARACTERS: usize = 40_000;
/// However many goals share that room, each keeps its title and the start of its recap.
const LEAST_EVIDENCE: usize = 200;

/// Whether a goal is a reviewer's finding. Those are not reviewed, so a review never leads to another.
pub fn from_review(goal: &Goal) -> bool {
    goal.source.as_ref().is_some_and(|source| source.starts_with(SOURCE))
}

pub async fn review(
    context: &Context,
    ids: &[GoalId],
    chain: &[AgentSpec],
    queue: bool,
    room: usize,
    control: &Control<'_>,
) -> Result<Done> {
    let stores = &context.stores;
    let (brief, head) = brief(stores, ids)?;
    let runner = checks::runner(context, &head, None, Purpose::Claim, control.stop)?;
    let mut failure = "the reviewer is `none`".to_owned();
    let usage = Tally::default();
    let tell = |input| usage.tell(control, input);
    for spec in chain {
        runner.check_out()?;
        let started = Event::TurnStarted { role: Role::Reviewer, step: Step::FollowUp, model: spec.label() };
        (stores.emit)(Some(&brief.id), started);
        let mut turn = conversation::new_turn(stores, Step::FollowUp, spec, brief.clone(), Guard::default())?;
        turn.cwd = runner.checkout().path().to_owned();
        (turn.env, turn.unset) = runner.environment();
        let result = conversation::converse(context, turn, &Control { tell: &tell, ..*control }).await;
        context.processes.end_jobs().await;
        if control.stop.is_cancelled() {
            return Ok(Done::Nothing);
        }
        let result = result.map(|reply| conversation::read(stores, Step::FollowUp, &reply));
        let ended = match &result {
            Ok(replied) => replied.event(Step::FollowUp, usage.take()),
            Err(cause) => Event::TurnFailed {
                role: Role::Reviewer,
                model: spec.label(),
                message: text::one_line(&cause.message, 500),
                usage: usage.take(),
            },
        };
        (stores.emit)(Some(&brief.id), ended);
        failure = match result.map(|replied| replied.decision) {
            Ok(Ok(Decision::Findings { findings })) => {
                return add_findings(stores, &brief.id, findings, queue, room);
            }
            Ok(Ok(Decision::Blocked { reason, .. })) => format!("the reviewer needs a person: {reason}"),
            Ok(decision) => format!("the reviewer gave no findings: {}", decision.err().unwrap_or_default()),
            Err(cause) => format!("the reviewer failed: {}", text::one_line(&cause.message, 300)),
        };
    }
    Err(Error::refused(failure))
}

/// One review covers a whole list: the diff runs from the first goal's base to the last one's ending, which is returned.
fn brief(stores: &Stores, ids: &[GoalId]) -> Result<(Brief, CommitId)> {
    let (project, ledger) = (&stores.project, stores.ledger.get()?);
    let ending = |id: &GoalId| Some((ledger.plan.goal(id)?, ledger.record.closed.get(id)?.commit.as_ref()?));
    let ended: Vec<(&Goal, &CommitId)> = ids.iter().filter_map(ending).collect();
    let (Some(&(first, start)), Some(&(last, end))) = (ended.first(), ended.last()) else {
        return Err(Error::refused(format!("{} has no ending with evidence here", text::some_of(ids)))
            .hint("`glla goal archive` lists the closed goals"));
    };
    let sign_offs = project.repo.commit(start)?.map(|commit| SignOff::all_in(&commit)).unwrap_or_default();
    let base =
        sign_offs.iter().find(|sign_off| sign_off.goal == first.id).map_or(start, |sign_off| &sign_off.base);
    let mut brief = Brief {
        plan_path: project.plan_path.clone(),
        plan: working_part(&stores.plan.plan(), &stores.plan.text(), &last.id),
        context: ledger.plan.context_for(&last.id).to_owned(),
        background: background::of(&stores.plan.plan(), &last.id, &[]),
        vision_assist: stores.ledger.settings().vision_assist,
        ..about(last)
    };
    let share = (EVIDENCE_CHARACTERS / ended.len()).max(LEAST_EVIDENCE);
    for (goal, commit) in &ended {
        let markdown = evidence::markdown_at(&project.repo, commit, &goal.id)?.unwrap_or_default();
        brief.evidence += &format!("{}\n", text::head(&markdown, share));
    }
    add_diff(project, &mut brief, base, end)?;
    Ok((brief, end.clone()))
}

fn add_findings(
    stores: &Stores,
    reviewed: &GoalId,
    findings: Vec<Finding>,
    queue: bool,
    room: usize,
) -> Result<Done> {
    stores.plan.board()?;
    let (plan, found) = (stores.plan.plan(), findings.len());
    let inert = |words: &String| text::one_line(words, 300);
    let mut new: Vec<(GoalId, Finding)> = Vec::new();
    let mut known: HashSet<GoalId> =
        plan.goals.iter().flat_map(|goal| [goal.id.clone(), plan::slug(&goal.title)]).collect();
    let mut free_ids = Ids::of(&plan);
    for finding in findings {
        let title = inert(&finding.title);
        if known.insert(plan::slug(&title)) {
            new.push((free_ids.name(NewGoal { title, ..NewGoal::default() }).id(), finding));
        }
    }
    if new.is_empty() {
        let message = match found {
            0 => "the follow-up review found nothing; `glla goal audit` surveys the whole project",
            _ => "the follow-up review found only what the plan has already",
        };
        return Ok(Done::Reviewed { added: 0, message: message.to_owned() });
    }
    let left_out = new.split_off(room.min(new.len()));
    let additions = new.iter().map(|(id, finding)| {
        let mut goal = NewGoal {
            verify: Vec::from_iter(finding.verify.clone()),
            title: plan::escape(&inert(&finding.title)),
            id: Some(id.clone()),
            done_when: finding.done_when.iter().take(10).map(|line| plan::escape(&inert(line))).collect(),
            fields: vec![("source".to_owned(), format!("{SOURCE} {reviewed}"))],
            ..NewGoal::default()
        };
        // A command that the plan would refuse must not hold the run.
        if Plan::parse(&plan::block(&goal)).errors().next().is_some() {
            goal.verify.clear();
        }
        Edit::Add { goal, place: Place::Last }
    });
    stores.plan.edit(&Vec::from_iter(additions))?;
    let queued = new.iter().filter(|(_, finding)| queue && finding.class != Class::Architectural);
    let queued: Vec<GoalId> = queued.map(|(id, _)| id.clone()).collect();
    amend::admit(stores, &queued, &[])?;
    let fate = match queued.len() {
        0 => "as drafts, which `glla goals ready` confirms".to_owned(),
        all if all == new.len() => "queued".to_owned(),
        some => format!("{some} queued; `glla goals ready` confirms the rest"),
    };
    let ids =
        |findings: &[(GoalId, Finding)]| text::some_of(&Vec::from_iter(findings.iter().map(|(id, _)| id)));
    let mut message =
        format!("the follow-up review added {} ({fate}): {}", text::count(new.len(), "finding"), ids(&new));
    if !left_out.is_empty() {
        message += &format!("; over its limit, and not added: {}", ids(&left_out));
    }
    Ok(Done::Reviewed { added: new.len(), message })
}
