//! The auditor's turn in the review checkout, and gathering the output that its receipts point at.

use super::{Context, Control, checks, conversation};
use crate::agent::{Citation, Decision, Reply, Turn};
use crate::checks::{Check, CheckRunner, Source, runs_in_worktree};
use crate::error::Result;
use crate::event::{Role, Step};
use crate::evidence::Receipt;
use crate::gate::receipts::Witness;
use crate::gate::steps::auditor::{self, Facts, Violation};
use crate::gate::{Checkpoint, Pass, Purpose};
use crate::plan::Goal;
use crate::run::job::Done;
use crate::run::memory::Attempt;

pub async fn take(
    context: &Context,
    attempt: &Attempt,
    checkpoint: &Checkpoint,
    mut turn: Turn,
    control: &Control<'_>,
) -> Result<Done> {
    let ledger = context.stores.ledger.get()?;
    let goal = ledger.goal(&attempt.id)?;
    let was_prepared = context.checkout.borrow().prepared.as_ref() == Some(&checkpoint.head);
    let runner = checks::runner(context, &checkpoint.head, Some(&attempt.id), Purpose::Claim, control.stop)?;
    if !was_prepared || !runner.checkout().exists() {
        if runs_in_worktree(goal, &ledger.plan.terms) {
            runner.check_out()?;
        } else {
            runner.prepare().await?;
        }
    }
    turn.cwd = runner.checkout().path().to_owned();
    (turn.env, turn.unset) = runner.environment();
    let result = conversation::converse(context, turn, control).await;
    context.processes.end_jobs().await;
    let reply = match result {
        Ok(reply) => reply,
        Err(failure) => return Ok(Done::Failed(failure)),
    };
    let mut replied = conversation::read(&context.stores, Step::Audit, &reply);
    let mut changed = runner.restore()?;
    let mut violation = None;
    if let Ok(Decision::Approve { evidence, .. }) = &replied.decision {
        match match_receipts(context, &runner, goal, checkpoint, evidence, &reply, &mut changed).await {
            Ok((pass, receipts)) => (replied.pass, replied.receipts) = (Some(pass), receipts),
            Err(lacking) => violation = Some(lacking),
        }
        context.processes.end_jobs().await;
    }
    let rewritten: Vec<&String> = attempt.findings.checks.iter().flat_map(|result| &result.changed).collect();
    match auditor::judge_checkout(changed, &rewritten) {
        Some(edited) => violation = Some(edited),
        None => context.checkout.borrow_mut().prepared = Some(checkpoint.head.clone()),
    }
    if let Some(violation) = violation {
        replied.pass = None;
        replied.decision = Err(violation.to_string());
    }
    Ok(if control.stop.is_cancelled() { Done::Nothing } else { Done::Replied(replied) })
}

/// Where the backend reports no tool output, cited commands are run again. What they change is added to `changed`.
async fn match_receipts(
    context: &Context,
    runner: &CheckRunner<'_>,
    goal: &Goal,
    checkpoint: &Checkpoint,
    citations: &[Citation],
    reply: &Reply,
    changed: &mut Vec<String>,
) -> Result<(Pass, Vec<Receipt>), Violation> {
    let (secrets, of_checks) = (context.stores.secrets.get(), context.checkout.borrow().witnesses.clone());
    let calls = reply.tools.iter().flatten();
    let recorded: Vec<Witness> =
        calls.map(|call| Witness::new(&call.command, &secrets.mask(&call.output))).collect();
    let timeout = goal.timeout.or(context.stores.ledger.settings().limits.tool(Role::Auditor.name()));
    let mut reruns: Vec<Witness> = Vec::new();
    loop {
        let ours = of_checks.iter().chain(&reruns).collect();
        let facts = Facts { criteria: goal.criteria.len(), citations, recorded: &recorded, ours };
        let (Some(command), None) = (auditor::command_to_run(&facts), &reply.tools) else {
            return auditor::judge(&facts, checkpoint);
        };
        let check =
            Check { command: command.to_owned(), source: Source::Receipt, in_worktree: false, timeout };
        // A command that cannot even start, as with a NUL in it, shows nothing.
        let ran = runner.run(&check).await.ok();
        reruns.push(Witness::new(&check.command, ran.as_ref().map_or("", |ran| &ran.output)));
        changed.extend(ran.into_iter().flat_map(|ran| ran.result.changed));
    }
}
