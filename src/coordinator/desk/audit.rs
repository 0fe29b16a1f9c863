//! Gate step 7: the auditor's turn in the review checkout, and its receipts.

use super::turns::replied;
use super::{Desk, Leash};
use crate::agent::{Citation, Decision, Reply, Turn};
use crate::coordinator::job::Done;
use crate::coordinator::memory::Attempt;
use crate::error::Result;
use crate::event::Step;
use crate::plan::Goal;
use crate::proof::receipts::{self, Flaw, Receipt, Witness};
use crate::proof::{Bench, Check, CheckSignal, Observer, Source, runs_in_worktree};
use crate::store::Ledger;
use crate::text;

/// More tries than this for one criterion are not looked at, since each may run a command.
const CITATIONS_PER_CRITERION: usize = 5;

impl Desk {
    pub(super) async fn audit(
        &self,
        ledger: &Ledger,
        attempt: &Attempt,
        mut turn: Turn,
        leash: &Leash<'_>,
    ) -> Result<Done> {
        let (goal, bench) = (ledger.goal(&attempt.id)?, self.bench(ledger)?);
        let head = attempt.checkpoint.as_ref().map_or(&attempt.base, |checkpoint| &checkpoint.head);
        let signal = |signal: CheckSignal| self.show_check(&goal.id, false, signal);
        let observer = Observer { stop: leash.stop, signal: &signal };
        if self.bench.borrow().holds.as_ref() != Some(head) || !bench.checkout.exists() {
            self.prepare(&bench, ledger, head, !runs_in_worktree(goal, &ledger.plan.terms), &observer)
                .await?;
        }
        // What the checks rewrote, such as a lock file, is not the auditor's doing.
        let rewritten = bench.checkout.tampered(head)?;
        self.bench.borrow_mut().holds = None;
        turn.cwd = bench.checkout.path().to_owned();
        (turn.env, turn.unset) = bench.environment();
        let result = self.converse(turn, leash).await;
        self.end_jobs().await;
        let reply = match result {
            Ok(reply) => reply,
            Err(failure) => return Ok(Done::Failed(failure)),
        };
        let mut replied = replied(Step::Audit, &reply);
        if let Ok(Decision::Approve { evidence, .. }) = &replied.decision {
            match self.match_receipts(&bench, goal, evidence, &reply, &observer).await? {
                Ok(receipts) => replied.receipts = receipts,
                Err(gaps) => {
                    replied.decision = Err(format!("the approval lacks receipts:\n{}", gaps.join("\n")))
                }
            }
            self.end_jobs().await;
        }
        let mut edited = bench.checkout.tampered(head)?;
        edited.retain(|path| !rewritten.contains(path));
        if edited.is_empty() {
            self.bench.borrow_mut().holds = Some(head.clone());
        } else {
            replied.decision = Err(format!(
                "the audit changed the checkout, which it must only read: {}",
                text::some_of(&edited)
            ));
        }
        Ok(if leash.stop.is_cancelled() { Done::Nothing } else { Done::Replied(replied) })
    }

    /// A receipt for every criterion, or a line for each that has none.
    async fn match_receipts(
        &self,
        bench: &Bench,
        goal: &Goal,
        citations: &[Citation],
        reply: &Reply,
        observer: &Observer<'_>,
    ) -> Result<Result<Vec<Receipt>, Vec<String>>> {
        let step_5 = self.bench.borrow().witnesses.clone();
        let calls = reply.tools.iter().flatten();
        let recorded: Vec<Witness> =
            calls.map(|call| Witness::new(&call.command, &bench.secrets.mask(&call.output))).collect();
        let mut reruns: Vec<Witness> = Vec::new();
        let (mut found, mut gaps) = (Vec::new(), Vec::new());
        for item in 1..=goal.criteria.len() {
            let mut outcome = Err(None);
            for citation in
                citations.iter().filter(|citation| citation.item == item).take(CITATIONS_PER_CRITERION)
            {
                let (command, quote) = (&citation.command, bench.secrets.mask(&citation.quote));
                let is_cited = |witness: &&Witness| witness.ran(command);
                let has_run = step_5.iter().chain(&reruns).any(|witness| witness.ran(command));
                if reply.tools.is_none() && !has_run && receipts::find(&quote, []).err() != Some(Flaw::Empty)
                {
                    let timeout = goal.timeout.or(self.settings().limits.tool("auditor"));
                    let check = Check {
                        command: command.clone(),
                        source: Source::Receipt,
                        in_worktree: false,
                        timeout,
                    };
                    // A command that cannot even start, as with a NUL in it, shows nothing.
                    reruns.extend(
                        bench.run(&check, observer).await.ok().map(|ran| Witness::new(command, &ran.output)),
                    );
                }
                let cited = step_5.iter().chain(&reruns).chain(&recorded).filter(is_cited);
                let witness = receipts::find(&quote, cited.chain(&recorded));
                outcome = witness
                    .map(|witness| Receipt { item, command: witness.command.clone(), quote })
                    .map_err(Some);
                if outcome.is_ok() {
                    break;
                }
            }
            match outcome {
                Ok(receipt) => found.push(receipt),
                Err(flaw) => gaps.push(format!(
                    "criterion {item}: {}",
                    flaw.map_or("no receipt was given", Flaw::explanation)
                )),
            }
        }
        Ok(if gaps.is_empty() { Ok(found) } else { Err(gaps) })
    }
}
