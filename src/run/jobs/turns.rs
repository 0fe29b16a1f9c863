//! One agent's turn, and what a worker's leaves behind.

use super::{Context, Control, audit, brief, exam};
use crate::agent::{self, Brief, Decision, Failure, Guard, Reply, Signal, Turn};
use crate::config::{AgentSpec, Backend};
use crate::error::Result;
use crate::event::{Role, Step};
use crate::gate::steps::supervisor;
use crate::project::{Stores, StrayWrites, user_commits};
use crate::run::job::{Done, Leftovers, Replied, Settled};
use crate::run::machine::Input;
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
    let mut turn = new(stores, step, spec, brief, guard)?;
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

pub fn new(stores: &Stores, step: Step, spec: &AgentSpec, brief: Brief, guard: Guard) -> Result<Turn> {
    let settings = stores.ledger.settings();
    Ok(Turn {
        step,
        goal: brief.id.clone(),
        cwd: stores.project.root().to_owned(),
        brief,
        prompts: stores.ledger.prompts()?,
        env: Vec::new(),
        unset: Vec::new(),
        guard,
        silence: settings.limits.silence(spec.backend),
        tool: settings.limits.tool(step.role().name()),
        forbidden_models: settings.forbidden_models.clone(),
        spec: spec.clone(),
        exam_dir: None,
        retain: settings.retain,
    })
}

pub async fn converse(context: &Context, turn: Turn, control: &Control<'_>) -> Result<Reply, Failure> {
    follow(context, turn, control, &mut |_| {}).await
}

async fn follow(
    context: &Context,
    turn: Turn,
    control: &Control<'_>,
    listener: &mut dyn FnMut(&Signal),
) -> Result<Reply, Failure> {
    let (role, reporter) = (Some(turn.step.role()), &context.reporter);
    // Whoever watches the run must not see the exam being written.
    let is_hidden = role == Some(Role::Examiner);
    let mut on_signal = |signal: Signal| {
        listener(&signal);
        match signal {
            Signal::Text(text) => reporter.output(role, if is_hidden { "" } else { &text }),
            Signal::ToolStarted(line) => {
                reporter.tool(role, if is_hidden { "a tool" } else { &line });
                (control.tell)(Input::ToolStarted);
            }
            Signal::Spent(usage) => (control.tell)(Input::Spent(control.lane, usage)),
            Signal::ToolEnded | Signal::Alive => reporter.output(role, ""),
        }
    };
    let secrets = &context.stores.secrets;
    // Read before and after, since an agent may delete a file of secrets, or write one.
    secrets.get();
    let result = context.processes.agents.turn(turn, control.stop, &mut on_signal).await;
    secrets.expire();
    result.map_err(|failure| Failure { message: secrets.get().mask(&failure.message), ..failure })
}

/// The decision is masked here, before anything cuts its words.
pub fn read(stores: &Stores, step: Step, reply: &Reply) -> Replied {
    let secrets = stores.secrets.get();
    let masked = |decision: Decision| {
        let mut masked = secrets.mask_data(&decision);
        // These commands have to be run. They are masked with the evidence.
        match (&mut masked, decision) {
            (Decision::Approve { evidence, .. }, Decision::Approve { evidence: cited, .. }) => {
                evidence.iter_mut().zip(cited).for_each(|(citation, cited)| citation.command = cited.command);
            }
            (Decision::Exam { command, .. }, Decision::Exam { command: given, .. })
            | (Decision::Amend { command, .. }, Decision::Amend { command: given, .. }) => *command = given,
            _ => {}
        }
        masked
    };
    let decision = agent::decide(step, &reply.text).map(masked).map_err(|why| secrets.mask(&why));
    Replied {
        model: reply.model.clone(),
        used_tools: reply.used_tools,
        decision,
        pass: None,
        receipts: Vec::new(),
    }
}
