//! The examiner's turns: writing the exam at the base, and reviewing its failure on a claim.

use super::{Context, Control, checks, conversation};
use crate::agent::{Decision, ExamBrief, Failure, FailureKind, Turn};
use crate::error::Result;
use crate::event::Step;
use crate::evidence::Exam;
use crate::gate::{Purpose, exam};
use crate::id::CommitId;
use crate::project::{ExamStore, StoredExam};
use crate::run::job::Done;
use crate::run::memory::Attempt;
use crate::text;

const LONGEST_REASON: usize = 1000;

pub async fn take(
    context: &Context,
    attempt: &Attempt,
    mut turn: Turn,
    control: &Control<'_>,
) -> Result<Done> {
    let (stores, step, ledger) = (&context.stores, turn.step, context.stores.ledger.get()?);
    let goal = ledger.goal(&attempt.id)?;
    let store = ExamStore::of(&stores.project, goal, &attempt.base)?;
    let mut earlier = Exam::default();
    if let (Step::ExamReview, Some(StoredExam { exam: Ok(exam), result: Some(result) })) =
        (step, store.load())
    {
        turn.brief.exam = Some(ExamBrief {
            files: exam.paths(),
            command: exam.command.clone(),
            exit: result.ending(),
            output: result.output,
            may_amend: exam.amendments.len() < exam::MOST_AMENDMENTS,
        });
        earlier = exam;
    }
    let runners = |commit: &CommitId, purpose| {
        checks::runner(context, commit, Some(&attempt.id), purpose, control.stop)
    };
    let commit = if step == Step::Exam { &attempt.base } else { attempt.claimed() };
    let runner = runners(commit, Purpose::Exam { at_base: step == Step::Exam })?;
    exam::prepare(&runner, &earlier).await?;
    let before = runner.checkout().untracked_files()?;
    turn.cwd = runner.checkout().path().to_owned();
    turn.exam_dir = Some(ExamStore::folder(&stores.project)?);
    (turn.env, turn.unset) = runner.environment();
    let result = conversation::converse(context, turn, control).await;
    context.processes.end_jobs().await;
    let files = exam::collect(&runner, &before, &earlier)?;
    runner.check_out()?;
    let mut replied = match result {
        Ok(reply) => conversation::read(stores, step, &reply),
        Err(failure) => return Ok(Done::Failed(without_quotes(failure))),
    };
    let model = replied.model.clone();
    let handed_in = match &replied.decision {
        Ok(Decision::Exam { command, interface }) => {
            Some(Exam { command: command.clone(), interface: interface.clone(), model, ..earlier })
        }
        Ok(Decision::Amend { command, reason }) => {
            earlier.amendments.push(text::one_line(reason, LONGEST_REASON));
            Some(Exam { command: command.clone(), ..earlier })
        }
        Ok(Decision::NoExam { reason }) => {
            store.save(&StoredExam { exam: Err(text::one_line(reason, LONGEST_REASON)), result: None })?;
            None
        }
        Ok(_) | Err(_) => None,
    };
    if let Some(exam) = handed_in {
        let timeout = goal.timeout.or(stores.ledger.settings().limits.check);
        let admitted = match files {
            Ok(files) => exam::admit(&runners, &attempt.base, Exam { files, ..exam }, timeout).await?,
            Err(violation) => Err(violation),
        };
        context.processes.end_jobs().await;
        match admitted {
            _ if control.stop.is_cancelled() => return Ok(Done::Nothing),
            Ok(exam) => store.save(&StoredExam { exam: Ok(exam), result: None })?,
            Err(violation) => replied.decision = Err(violation.to_string()),
        }
    }
    Ok(Done::Replied(replied))
}

/// A failure goes into the journal and maybe the plan. Only a provider's own words are sure not to quote the exam.
fn without_quotes(failure: Failure) -> Failure {
    match failure.kind {
        FailureKind::CannotStart | FailureKind::Stopped => failure,
        FailureKind::Quota | FailureKind::Login | FailureKind::Refused => {
            Failure { message: failure.message.lines().next_back().unwrap_or_default().to_owned(), ..failure }
        }
        FailureKind::Repeating | FailureKind::Silent | FailureKind::Other => Failure {
            message: "`glla agents --tail examiner` shows how its turn ended".to_owned(),
            ..failure
        },
    }
}
