//! The one audit of a loop: of all its kept changes, when it ends. An objection does not undo them, and leads the evidence.

use super::tally::Tally;
use super::{Context, Control, audit, brief, conversation};
use crate::agent::Decision;
use crate::config::AgentSpec;
use crate::error::Result;
use crate::event::{Event, Role, Step, Verdict};
use crate::evidence::{Findings, Ruling};
use crate::gate::{Checkpoint, Progress};
use crate::id::CommitId;
use crate::run::job::Done;
use crate::run::memory::Attempt;
use crate::text;

const TRIES_PER_MODEL: usize = 2;

/// The loop's findings with the verdict, or with why there is none. `None` if the audit was interrupted.
pub async fn audit(
    context: &Context,
    attempt: &Attempt,
    start: &CommitId,
    auditors: &[AgentSpec],
    control: &Control<'_>,
) -> Result<Option<Findings>> {
    let (stores, id, role) = (&context.stores, &attempt.id, Role::Auditor);
    let checkpoint = Checkpoint { head: attempt.base.clone(), ..Checkpoint::default() };
    let mut whole =
        Attempt { base: start.clone(), gate: Some(Progress::new(checkpoint.clone())), ..attempt.clone() };
    let usage = Tally::default();
    let tell = |input| usage.tell(control, input);
    for spec in auditors.iter().flat_map(|spec| [spec; TRIES_PER_MODEL]) {
        let (brief, guard) = brief::for_turn(context, &whole, Step::Audit)?;
        (stores.emit)(Some(id), Event::TurnStarted { role, step: Step::Audit, model: spec.label() });
        let turn = conversation::new_turn(stores, Step::Audit, spec, brief, guard)?;
        let done =
            audit::take(context, &whole, &checkpoint, turn, &Control { tell: &tell, ..*control }).await?;
        let usage = usage.take();
        whole.findings.spend(role, usage);
        if let Done::Failed(failure) = &done
            && !control.stop.is_cancelled()
        {
            let message = text::one_line(&failure.message, 500);
            whole.findings.unaudited = Some(format!("the auditor failed ({message})"));
            (stores.emit)(Some(id), Event::TurnFailed { role, model: spec.label(), message, usage });
            continue;
        }
        let Done::Replied(replied) = done else { return Ok(None) };
        (stores.emit)(Some(id), replied.event(Step::Audit, usage));
        let (verdict, detail) = match replied.decision {
            Ok(Decision::Approve { reason, notes, .. }) => {
                whole.findings.notes = notes;
                whole.findings.receipts = replied.receipts;
                (Verdict::Approved, reason)
            }
            Ok(Decision::Reject { objections }) => (Verdict::Rejected, objections.join("; ")),
            Ok(Decision::Impossible { reason, .. } | Decision::Blocked { reason, .. }) => {
                (Verdict::Rejected, reason)
            }
            decision => (Verdict::None, decision.err().unwrap_or_default()),
        };
        let (model, detail) = (replied.model, text::one_line(&detail, 1500));
        (stores.emit)(
            Some(id),
            Event::Verdict { role, model: model.clone(), verdict, detail: detail.clone() },
        );
        if verdict == Verdict::None {
            whole.findings.unaudited = Some("the auditor gave no valid verdict".to_owned());
            whole.no_verdicts.push(detail);
            continue;
        }
        if verdict == Verdict::Rejected {
            let message = format!("the auditor objects to the changes that loop `{id}` kept: {detail}");
            (stores.emit)(Some(id), Event::Attention { message });
        }
        whole.findings.unaudited = None;
        whole.findings.rulings.push(Ruling { role, model, verdict, detail });
        break;
    }
    Ok(Some(whole.findings))
}
