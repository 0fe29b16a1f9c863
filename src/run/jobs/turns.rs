//! One agent's turn, and what a worker's leaves behind.

use super::conversation::{follow, new_turn, read};
use super::{Context, Control, audit, brief, exam};

use crate::config::{AgentSpec, Backend};
use crate::error::Result;
use crate::event::{Role, Step};
use crate::gate::steps::supervisor;
use crate::project::{StrayWrites, user_commits};
use crate::run::job::{Done, Leftovers, Settled};

use crate::run::memory::{Attempt, Phase, TurnEnd};

pub async fn take(
    context: &Context,
    attempt: &Attempt,
    step: Step,
    spec: &AgentSpec,
    patience: u32,
    control: &Control<'_>,
) -> Result<Done> {
    let (stores, trace) = (&context.stores, &attempt.trace);
    // A goal's first direction comes right after its worktree was found clean.
    let may_be_stale = step == Step::Work || (step == Step::Direct && !attempt.history.is_empty());
    if may_be_stale
        && !trace.turn_open
        && let Some(seen) = trace.intrusion(&stores.project.repo, &stores.worktree.snapshot()?)?
    {
        return Ok(Done::Intruded(seen));
    }
    let (brief, guard) = brief::for_turn(context, attempt, step)?;
    let mut turn = new_turn(stores, step, spec, brief, guard)?;
    turn.silence = turn.silence.map(|silence| silence.saturating_mul(patience));
    if let (Step::Audit, Some(progress)) = (step, &attempt.gate) {
        return audit::take(context, attempt, progress.checkpoint(), turn, control).await;
    }
    if step.role() == Role::Examiner {
        return exam::take(context, attempt, turn, control).await;
    }
    if step == Step::Work {
        stores.plan.guard(&attempt.id, &attempt.base)?;
    }
    // Beside a working worker, or with an agent that reports no tool calls, nobody can say whose a change is.
    turn.guard.undoes_changes = step != Step::Work && !trace.turn_open && spec.backend != Backend::Command;
    let mut strays = turn.guard.undoes_changes.then(|| StrayWrites::watch(&stores.project)).transpose()?;
    let mut result = follow(context, turn, control, &mut |signal| {
        strays.iter_mut().for_each(|strays| strays.hear(signal))
    })
    .await;
    if let Some(outage) = result.as_ref().ok().and_then(|reply| reply.outage(step, spec)) {
        let files = stores.worktree.fingerprint(&stores.worktree.snapshot()?, &attempt.base)?.files;
        if trace.fingerprint.as_ref().is_none_or(|before| before.files == files) {
            result = Err(outage);
        }
    }
    // What a supervisor leaves is nobody's job to wait for, and nobody's edit.
    if step != Step::Work && !trace.turn_open {
        context.processes.end_jobs().await;
        let now = stores.worktree.excuse_litter_of_agent(&trace.fingerprint.clone().unwrap_or_default())?;
        if let Some(strays) = strays
            && let Some(news) = strays.undo(&stores.project, &now, step.role())?
        {
            stores.notice(Some(&attempt.id), news);
        }
    }
    let mut replied = match result {
        Ok(reply) => read(stores, step, &reply),
        Err(failure) => return Ok(Done::Failed(failure)),
    };
    if let (Step::Review, Ok(decision), Some(progress)) = (step, &replied.decision, &attempt.gate) {
        replied.pass = supervisor::judge(decision, progress.checkpoint());
    }
    Ok(Done::Replied(replied))
}

pub async fn settle(context: &Context, attempt: &Attempt, leftovers: &Leftovers) -> Result<Done> {
    let (stores, processes) = (&context.stores, &context.processes);
    let running = match leftovers {
        Leftovers::Report => processes.lasting_jobs().await,
        Leftovers::Find(pids) => processes.find(pids),
        Leftovers::End => {
            processes.end_jobs().await;
            Vec::new()
        }
    };
    if let Some(news) = stores.plan.end_guard()? {
        stores.notice(Some(&attempt.id), news.to_owned());
    }
    let fingerprint = stores.worktree.fingerprint(&stores.worktree.snapshot()?, &attempt.base)?;
    let head_before = attempt.trace.fingerprint.as_ref().map_or(&attempt.base, |before| &before.head);
    let has_unknown_commits = attempt.phase == Phase::Settle(TurnEnd::Crash)
        && fingerprint.head != *head_before
        && !stores.project.repo.only_agents_moved_head_since(head_before)?;
    user_commits::record_from_turn(stores, &attempt.id, head_before, &fingerprint.head)?;
    Ok(Done::Settled(Settled { fingerprint, running, has_unknown_commits }))
}
