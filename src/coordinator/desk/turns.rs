//! One agent's turn.

use super::{Desk, Leash};
use crate::agent::{self, Brief, Failure, Guard, Reply, Signal, Turn};
use crate::config::AgentSpec;
use crate::coordinator::job::{Done, Replied};
use crate::coordinator::machine::Input;
use crate::coordinator::memory::Attempt;
use crate::error::Result;
use crate::event::Step;

impl Desk {
    pub(super) async fn turn(
        &self,
        attempt: &Attempt,
        step: Step,
        spec: AgentSpec,
        patience: u32,
        leash: &Leash<'_>,
    ) -> Result<Done> {
        // A goal's first direction comes right after its worktree was found clean.
        let may_be_stale = step == Step::Work || (step == Step::Direct && !attempt.history.is_empty());
        if may_be_stale
            && !attempt.turn_open
            && let Some(seen) = self.intrusion(attempt, &self.snapshot()?)?
        {
            return Ok(Done::Intruded(seen));
        }
        let ledger = self.ledger()?;
        let (brief, guard) = self.brief(&ledger, attempt, step)?;
        let mut turn = self.new_turn(step, spec.clone(), brief, guard)?;
        turn.silence = turn.silence.map(|silence| silence.saturating_mul(patience));
        if step == Step::Audit {
            return self.audit(&ledger, attempt, turn, leash).await;
        }
        if step == Step::Work {
            self.guard_plan(attempt)?;
        }
        let mut result = self.converse(turn, leash).await;
        if let Some(outage) = result.as_ref().ok().and_then(|reply| reply.outage(step, &spec)) {
            let files = self.sight(&self.snapshot()?, &attempt.base)?.files;
            if attempt.sight.as_ref().is_none_or(|before| before.files == files) {
                result = Err(outage);
            }
        }
        // What a supervisor leaves running is nobody's job to wait for.
        if step != Step::Work && !attempt.turn_open {
            self.end_jobs().await;
        }
        Ok(result.map_or_else(Done::Failed, |reply| Done::Replied(replied(step, &reply))))
    }

    pub(super) fn new_turn(&self, step: Step, spec: AgentSpec, brief: Brief, guard: Guard) -> Result<Turn> {
        let settings = self.settings();
        Ok(Turn {
            step,
            goal: brief.id.clone(),
            cwd: self.project.root().to_owned(),
            brief,
            prompts: self.prompts()?,
            env: Vec::new(),
            unset: Vec::new(),
            guard,
            silence: settings.limits.silence(spec.backend),
            tool: settings.limits.tool(step.role().name()),
            forbidden_models: settings.forbidden_models.clone(),
            spec,
        })
    }

    pub(super) async fn converse(&self, turn: Turn, leash: &Leash<'_>) -> Result<Reply, Failure> {
        let role = Some(turn.step.role());
        let mut on_signal = |signal| match signal {
            Signal::Text(text) => self.reporter.output(role, &text),
            Signal::ToolStarted(line) => {
                self.reporter.tool(role, &line);
                (leash.tell)(Input::ToolStarted);
            }
            Signal::Spent(usage) => (leash.tell)(Input::Spent(leash.lane, usage)),
            Signal::ToolEnded | Signal::Alive => self.reporter.output(role, ""),
        };
        self.crew.turn(turn, leash.stop, &mut on_signal).await
    }
}

pub fn replied(step: Step, reply: &Reply) -> Replied {
    let decision = agent::decide(step, &reply.text);
    Replied { model: reply.model.clone(), used_tools: reply.used_tools, decision, receipts: Vec::new() }
}
