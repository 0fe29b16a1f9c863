//! Inspecting a claim, signing off a goal or a loop, and rolling back an iteration.

use super::{Context, Control, loop_audit};
use crate::config::AgentSpec;
use crate::error::{Error, ErrorKind, Result};
use crate::gate::steps::sign_off as step;
use crate::gate::{self, Claim, Policy};
use crate::project::base::{self, Based};
use crate::project::rollback::{self, NeedsConsent, Work};
use crate::project::{Stores, saved_work, sign_off, user_commits};
use crate::repo::How;
use crate::run::job::Done;
use crate::run::memory::{Attempt, Phase};
use crate::run::request::Answer;
use crate::store::EVIDENCE_FOLDER;
use crate::text;

const NOT_YOUR_OWN: &str = "\nA person may be working here too. Leave alone any change that you did not make: do not \
    commit, undo, stash or remove it. If only such changes remain, decide `blocked` and name them.";

/// `None` if the plan has just changed under the goal, which the machine is about to see.
fn claim<'a>(stores: &'a Stores, attempt: &Attempt) -> Result<Option<Claim<'a>>> {
    let Ok(board) = stores.plan.board() else { return Ok(None) };
    if board.broken_promise(Some(&attempt.id)).is_some() || board.open_entry(&attempt.id).is_err() {
        return Ok(None);
    }
    stores.claim(&board, &attempt.id, &attempt.base, attempt.trace.turn_open).map(Some)
}

pub fn inspect(stores: &Stores, attempt: &Attempt, policy: Policy) -> Result<Done> {
    let Some(claim) = claim(stores, attempt)? else { return Ok(Done::Nothing) };
    let intrusion = attempt.trace.intrusion(claim.repo, &claim.snapshot)?;
    if let Some(seen) = intrusion.or(user_commits::awaiting_owner(stores, &attempt.id)?) {
        return Ok(Done::Intruded(seen));
    }
    let Some(mut inspected) = gate::inspect(&claim, policy)? else { return Ok(Done::Nothing) };
    // Nobody can tell a person's edits during a turn from the worker's. A loop's rollback saves them by itself.
    if let (Some((_, reason)), Policy::Goal, false) =
        (&mut inspected.refusal, policy, claim.snapshot.dirty.is_empty())
    {
        let saved = saved_work::save(stores, saved_work::SAVED, &attempt.id, &attempt.base)?.reference;
        stores.notice(Some(&attempt.id), format!("the uncommitted files are saved in {saved}"));
        reason.push_str(NOT_YOUR_OWN);
    }
    Ok(Done::Inspected(inspected))
}

pub fn work(attempt: &Attempt) -> Work<'_> {
    Work { id: &attempt.id, base: &attempt.base, trace: &attempt.trace, findings: &attempt.findings }
}

pub fn sign_off(stores: &Stores, attempt: &Attempt, policy: Policy) -> Result<Done> {
    let (Some(mut claim), Some(progress)) = (claim(stores, attempt)?, &attempt.gate) else {
        return Ok(Done::Nothing);
    };
    // The worktree was clean at the claim, and the checks and the auditor saw only the commit.
    if policy == Policy::Goal && !claim.requirements.checks().iter().any(|check| check.in_worktree) {
        let strays = claim.snapshot.dirty.extract_if(.., |file| file.how == How::Untracked);
        let strays: Vec<String> = strays.map(|file| file.path).collect();
        if !strays.is_empty() {
            let strays = text::some_of(&strays);
            stores
                .notice(Some(&attempt.id), format!("new since the claim, and no part of the work: {strays}"));
        }
    }
    if let Some(seen) = attempt.trace.intrusion(claim.repo, &claim.snapshot)? {
        return Ok(Done::Intruded(seen));
    }
    let approval = match step::approve(&claim, progress, policy)? {
        Ok(approval) => approval,
        Err(violation) => return Ok(Done::NotSigned(violation.to_string())),
    };
    if let Some(obstacle) = base::make_way(stores, &attempt.id, &claim.snapshot)? {
        return Ok(Done::Obstructed(obstacle));
    }
    match sign_off::commit(stores, approval, &claim, &attempt.base, &attempt.findings, None) {
        Ok(message) => Ok(Done::Closed(Answer::Done(message))),
        Err(error) if error.kind == ErrorKind::Refused => Ok(Done::NotSigned(error.message)),
        // The plan is being saved at this very moment.
        Err(error) if error.kind == ErrorKind::Usage => Ok(Done::Nothing),
        Err(error) => Err(error),
    }
}

pub fn discard_iteration(stores: &Stores, attempt: &Attempt, consent: bool) -> Result<Done> {
    match rollback::discard_iteration(stores, &work(attempt), consent) {
        Ok(Ok(base)) => base::based(stores, base, &stores.worktree.snapshot()?).map(Done::Based),
        Ok(Err(NeedsConsent(work))) => Ok(Done::Closed(Answer::NeedsConsent(work))),
        Err(error) if error.kind == ErrorKind::Refused => Ok(Done::Obstructed(error)),
        Err(error) => Err(error),
    }
}

/// Signs off a loop on its last kept iteration.
pub async fn end_loop(
    context: &Context,
    attempt: &Attempt,
    reason: &str,
    consent: bool,
    auditors: &Result<Vec<AgentSpec>, String>,
    control: &Control<'_>,
) -> Result<Done> {
    let stores = &context.stores;
    let (board, id) = (stores.plan.board()?, &attempt.id);
    if let Some(broken) = board.broken_promise(Some(id)) {
        return Ok(Done::Obstructed(Error::refused(broken).hint("restore it, or run `glla goals ready`")));
    }
    if board.open_entry(id)?.goal.loop_rules.is_none() {
        return Err(Error::usage(format!("`{id}` is a goal, not a loop")).hint("use `glla goal cancel`"));
    }
    let mut attempt = attempt.clone();
    if attempt.phase == Phase::Keep {
        let Based { base, fingerprint } = base::keep_iteration(stores, id, attempt.claimed())?;
        attempt.base = base;
        attempt.trace.fingerprint = Some(fingerprint);
    }
    let discarded = discard_iteration(stores, &attempt, consent)?;
    let Done::Based(Based { base, .. }) = &discarded else { return Ok(discarded) };
    let start = stores.ledger.get()?.record.live.get(id).map_or(base, |live| live.start()).clone();
    // The latest checks speak only for the files that they ran on.
    if attempt.claimed() != base || attempt.gate.is_none() {
        attempt.findings.begin_claim();
    }
    attempt.base = base.clone();
    match auditors {
        _ if stores
            .worktree
            .changed_paths(&start, base)?
            .iter()
            .all(|path| path.starts_with(EVIDENCE_FOLDER)) => {}
        Ok(auditors) => match loop_audit::audit(context, &attempt, &start, auditors, control).await? {
            Some(findings) => attempt.findings = findings,
            None => return Ok(Done::Nothing),
        },
        Err(why) => attempt.findings.unaudited = Some(why.clone()),
    }
    let claim = stores.claim(&*stores.plan.board()?, id, base, false)?;
    let approval = match step::approve_end_of_loop(&claim) {
        Ok(approval) => approval,
        Err(violation) => return Ok(Done::Obstructed(Error::refused(violation.to_string()))),
    };
    let reason = format!("{reason} ({})", attempt.findings.progress());
    let message = sign_off::commit(stores, approval, &claim, &start, &attempt.findings, Some(&reason))?;
    Ok(Done::Closed(Answer::Done(message)))
}
