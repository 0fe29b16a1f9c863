//! Failed turns: fallbacks, waits, and when to give up. A failure is never a round.

use std::time::Duration;

use super::gate::NO_VERDICTS_PER_MODEL;
use super::live::Idle;
use super::{Machine, Running};
use crate::agent::{Failure, FailureKind};
use crate::config::{AgentSpec, Mode};
use crate::error::Error;
use crate::event::{Activity, Event, Role, Step};
use crate::run::job::{Lane, Task};
use crate::run::memory::{Attempt, Phase, TurnEnd};
use crate::run::outage::after;
use crate::text;

const CONSERVATIVE_HORIZON: Duration = Duration::from_secs(24 * 3600);
/// A model that thinks in silence gets twice as long on each new try, this many times.
const PATIENCE_DOUBLINGS: u32 = 3;

impl Machine {
    /// The role's agents in the order that they are tried; empty for `none`.
    pub(super) fn chain(&self, role: Role) -> Vec<AgentSpec> {
        self.memory.chain(&self.view.settings, role)
    }

    pub(super) fn waits_for_agent(&mut self, role: Role) -> bool {
        let Some(outage) = self.memory.outages.get(&role) else { return false };
        let Some(until) = outage.until.filter(|until| self.now < *until) else { return false };
        let detail = format!("the {role}'s next try, after: {}", outage.cause);
        // Somebody waits for a manual review's answer, so it does not wait out an outage.
        self.fail_manual_review(
            Error::refused(format!("the {role} gave no verdict: {}", outage.cause)).hint("try again later"),
        );
        self.idle = Idle { until: Some(until), ..Idle::new(Activity::Waiting, detail) };
        self.wake_by(until);
        self.tell_of_long_outage(role);
        true
    }

    fn tell_of_long_outage(&mut self, role: Role) {
        let Some(outage) = self.memory.outages.get_mut(&role) else { return };
        let Some(due) = outage.notification_due() else { return };
        if self.now < due {
            return self.wake_by(due);
        }
        outage.notified_of_length = true;
        let message =
            format!("the {role} has been failing for an hour, and glla goes on trying: {}", outage.cause);
        self.announce(Event::Attention { message });
    }

    pub(super) fn start_turn(&mut self, lane: Lane, attempt: &Attempt, step: Step) {
        let (role, chain) = (step.role(), self.chain(step.role()));
        let outage = self.memory.outages.entry(role).or_default();
        let (before, chosen) = (outage.agent, outage.choose(self.now));
        let patience = 1 << outage.silences.min(PATIENCE_DOUBLINGS);
        let unheard = if lane == Lane::Main { attempt.no_verdicts.len() / NO_VERDICTS_PER_MODEL } else { 0 };
        let agent = chosen.max(unheard).min(chain.len().saturating_sub(1));
        let Some(spec) = chain.get(agent) else { return };
        if before != chosen
            && let Some(from) = chain.get(before)
        {
            self.emit(&attempt.id, Event::ModelSwitched { role, from: from.label(), to: spec.label() });
        }
        self.emit(&attempt.id, Event::TurnStarted { role, step, model: spec.label() });
        self.start(lane, Task::Turn { step, spec: Box::new(spec.clone()), patience }, attempt).agent = agent;
    }

    pub(super) fn take_failure(&mut self, attempt: &mut Attempt, running: &Running, failure: Failure) {
        let Task::Turn { step, spec, .. } = &running.task else { return };
        let (role, model, id) = (step.role(), spec.label(), attempt.id.clone());
        if *step == Step::Work {
            attempt.phase = Phase::Settle(TurnEnd::CutShort);
        }
        if running.interrupted || failure.kind == FailureKind::Stopped {
            return;
        }
        let cause = text::one_line(&failure.message, 500);
        self.emit(
            &id,
            Event::TurnFailed {
                role,
                model: model.clone(),
                message: cause.clone(),
                usage: running.effort.usage,
            },
        );
        if failure.kind == FailureKind::CannotStart && running.agent == 0 {
            let error =
                Error::surroundings(format!("the {role} ({model}) cannot start: {}", failure.message));
            return if self.manual_review.is_some() {
                self.fail_manual_review(error)
            } else {
                self.stop(Err(error))
            };
        }
        if failure.kind == FailureKind::Repeating {
            let reason = format!("the {role} kept repeating itself: {cause}");
            return self.block(attempt, reason, Vec::new(), None);
        }
        let (chain, settings) = (self.chain(role), self.view.settings.clone());
        let outage = self.memory.outages.entry(role).or_default();
        outage.fail(self.now, running.agent, chain.len(), &failure, &settings.retry);
        outage.silences += u32::from(failure.kind == FailureKind::Silent);
        if failure.kind == FailureKind::CannotStart {
            // A fallback that is skipped has not failed a turn, and hides no cause.
            outage.failures -= 1;
        } else {
            outage.cause = cause.clone();
        }
        let news = match lasting_fault(failure.kind) {
            Some(fault) if !outage.notified => Some(format!("the {role} ({model}) {fault}: {cause}")),
            _ => None,
        };
        outage.notified |= news.is_some();
        let outage = outage.clone();
        if let Some(message) = news {
            self.emit(&id, Event::Attention { message });
        }
        let is_too_long = outage.since.is_some_and(|since| self.now >= after(since, CONSERVATIVE_HORIZON));
        let give_up = if settings.limits.failures.is_some_and(|limit| outage.failures >= limit) {
            Some(format!("{} in a row (limits.failures)", text::count(outage.failures as usize, "turn")))
        } else {
            (settings.mode == Mode::Conservative && is_too_long)
                .then(|| "for 24 hours (mode: conservative)".to_owned())
        };
        if let Some(how) = give_up {
            self.memory.outages.remove(&role);
            // The next goal would meet the same outage, so this one's work is not rolled back.
            return self.block_for_person(attempt, format!("the {role} failed {how}: {}", outage.cause));
        }
        self.tell_of_long_outage(role);
        if outage.until.is_some() && self.manual_review.is_none() {
            self.emit(&id, Event::Waiting { reason: format!("the {role}'s next try"), until: outage.until });
        }
        if outage.agent != running.agent
            && let Some(next) = chain.get(outage.agent)
        {
            self.emit(&id, Event::ModelSwitched { role, from: model, to: next.label() });
        }
    }
}

/// Words for the failures that waiting cannot mend.
fn lasting_fault(kind: FailureKind) -> Option<&'static str> {
    match kind {
        FailureKind::Login => Some("has a login or billing failure"),
        FailureKind::Refused => Some("fails in a way that waiting will not mend"),
        FailureKind::CannotStart
        | FailureKind::Quota
        | FailureKind::Repeating
        | FailureKind::Silent
        | FailureKind::Other
        | FailureKind::Stopped => None,
    }
}
