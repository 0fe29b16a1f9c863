//! The commit that ticks a goal, and what every ending has in common.

use jiff::Timestamp;

use super::commit::{self, NewCommit};
use super::{Closed, Closing, ExamStore, Project, Stores, base_tests};
use crate::checks::{Check, Source};
use crate::error::Result;
use crate::event::{Event, Outcome};
use crate::evidence::{Ending, Evidence, ExamState, Findings};
use crate::gate::steps::sign_off;
use crate::gate::{Approval, Claim};
use crate::history::SignOff;
use crate::id::CommitId;
use crate::plan::Goal;
use crate::text;

/// Ticks the goal. `start` is where all of its work began, and `reason` why a loop has ended.
pub fn commit(
    stores: &Stores,
    approval: Approval,
    claim: &Claim,
    start: &CommitId,
    findings: &Findings,
    reason: Option<&str>,
) -> Result<String> {
    let (requirements, reviewed) = (&claim.requirements, approval.checkpoint());
    let goal = &requirements.goal;
    let changed = stores.worktree.changed_paths(start, &reviewed.head)?;
    let mut lifted = Vec::new();
    if !claim.user_commits.is_empty() {
        let protection = requirements.protection();
        lifted.extend(changed.iter().filter(|path| protection.covers(path)).cloned());
    }
    let is_examined = matches!(findings.exam_state, Some(ExamState::Passed { .. }));
    let stored = if is_examined { ExamStore::of(&stores.project, goal, start)?.load() } else { None };
    let ending = Ending {
        exam: stored.and_then(|stored| stored.exam.ok()),
        reason,
        base: Some(start),
        approved: Some((&reviewed.head, &reviewed.review)),
        changed,
        user_commits: &claim.user_commits,
        lifted,
        ..Ending::new(goal, &requirements.plan.terms, Some(Outcome::Done), findings)
    };
    let mut evidence = evidence(stores, &ending);
    let unpushed = stores.project.repo.unpushed_submodules(start, &reviewed.head)?;
    if !unpushed.is_empty() {
        let caveat = format!(
            "No remote holds the new commits of these submodules, so push them before anyone clones: {}.",
            text::some_of(&unpushed)
        );
        stores.notice(Some(&goal.id), caveat.clone());
        evidence.caveats.push(caveat);
    }
    let sign_off = SignOff {
        goal: goal.id.clone(),
        contract: reviewed.contract.clone(),
        base: start.clone(),
        head: reviewed.head.clone(),
        tree: reviewed.tree.clone(),
    };
    // The plan may not have been about to close when the checks ran, so it is their results that count.
    let has_run = |check: &Check| findings.checks.iter().any(|result| result.command == check.command);
    let is_partly_rechecked = requirements.puts_off_recheck()
        || requirements
            .checks()
            .iter()
            .any(|check| matches!(check.source, Source::Recheck(_)) && !has_run(check));
    let new = NewCommit {
        subject: format!("glla: sign off {}", text::one_line(&goal.title, 100)),
        trailers: sign_off.trailers(&reviewed.review),
        parent: Some(reviewed.head.clone()),
        closings: vec![(closing(&stores.project, goal, Outcome::Done, true), &evidence)],
        recheck_due: Some(is_partly_rechecked),
        ..NewCommit::default()
    };
    let commit = commit::make(stores, new)?;
    let detail = text::short(&commit).to_owned();
    (stores.emit)(Some(&goal.id), Event::Gate { step: sign_off::STEP.name, passed: true, detail });
    announce(stores, &evidence);
    Ok(format!("goal `{}` is signed off in {}", goal.id, text::short(&commit)))
}

/// A goal's ending, as the ledger and the plan record it.
pub(super) fn closing(project: &Project, goal: &Goal, outcome: Outcome, has_evidence: bool) -> Closing {
    let at = Timestamp::now();
    let closed = Closed {
        outcome,
        contract: goal.contract.hash.clone(),
        at,
        commit: None,
        evidence: None,
        link: has_evidence.then(|| project.evidence_link(&goal.id)),
        log: Some(format!("{}: {} {}", at.strftime("%Y-%m-%d %H:%M UTC"), goal.id, outcome.name())),
    };
    Closing { id: goal.id.clone(), closed }
}

/// Fit to be committed and sent.
pub(super) fn evidence(stores: &Stores, ending: &Ending) -> Evidence {
    stores.secrets.get().mask_data(&ending.evidence())
}

/// Tells of an ending, and drops what was kept only for the goal's gate.
pub(super) fn announce(stores: &Stores, evidence: &Evidence) {
    ExamStore::forget(&stores.project, &evidence.goal);
    base_tests::forget(&stores.project, &evidence.goal);
    if let (Some(outcome), Some(recap)) = (evidence.outcome, evidence.recap.clone()) {
        let ended =
            Event::Ended { title: evidence.title.clone(), outcome, recap, effort: evidence.findings.effort };
        (stores.emit)(Some(&evidence.goal), ended);
    }
}
