//! Carrying out a person's requests.

use super::gate::does_not_hold;
use super::marks::open_marks;
use super::queue::FINDINGS_PER_RUN;
use super::{Action, Machine, Stay, Ticket};
use crate::error::{Error, Result};
use crate::event::{Event, Role, Step};
use crate::gate::steps::idle;
use crate::id::GoalId;
use crate::plan::Edit;
use crate::project::base::Based;
use crate::project::rollback::Close;
use crate::run::job::{Done, Lane, PlanChange, Task};
use crate::run::memory::{Attempt, Block, Counters, Memory, Phase};
use crate::run::request::{Answer, Request};

impl Machine {
    /// Carries out the first request that need not wait. True if there was one.
    pub(super) fn take_request(&mut self) -> bool {
        let is_idle = self.job.is_none() && self.look_in.is_none() && self.manual_review.is_none();
        let is_settling = self.job.as_ref().is_some_and(|job| matches!(job.task, Task::Settle(_)));
        let is_due = |request: &Request| {
            if *request == Request::Stop {
                true
            } else if is_settling || self.stopping.is_some() {
                false
            } else if let Request::Guide { .. } = request {
                !self.is_signing_off()
            } else if let Request::Resume { id, .. } = request {
                is_idle || !self.is_live(id) || !self.memory.blocks.contains_key(id)
            } else {
                is_idle || self.interrupts(request).is_none()
            }
        };
        let Some(place) = self.requests.iter().position(|(_, request)| is_due(request)) else { return false };
        let Some((ticket, request)) = self.requests.remove(place) else { return false };
        self.obstacle = None;
        match self.carry_out(ticket, request, is_idle) {
            Ok(None) => {}
            Ok(Some(message)) => self.reply(ticket, Ok(Answer::Done(message))),
            Err(error) => self.reply(ticket, Err(error)),
        }
        true
    }

    /// Whether a request waits for the work on this goal to stop.
    pub(super) fn request_needs_quiet(&self, id: &GoalId) -> bool {
        self.requests.iter().any(|(_, request)| self.interrupts(request) == Some(id))
    }

    pub(super) fn finish_request(&mut self, ticket: Option<Ticket>, request: Request, done: Result<Done>) {
        let answer = match (request, done) {
            (Request::Resume { id, answer }, Ok(Done::Based(Based { base, fingerprint }))) => {
                if let Some(attempt) = &mut self.memory.attempt {
                    if attempt.is_loop && attempt.base != base {
                        attempt.findings.baseline = None;
                        attempt.phase = Phase::Baseline;
                    }
                    attempt.base = base;
                    attempt.trace.fingerprint = Some(fingerprint);
                    // A loop could never roll back again if its doubt outlived the person's word.
                    attempt.trace.unsure &= !attempt.is_loop;
                }
                self.resume(&id, answer).map(Answer::Done)
            }
            (_, Ok(Done::Closed(answer))) => Ok(answer),
            (_, Ok(Done::Reviewed { message, .. })) => Ok(Answer::Done(message)),
            (_, Err(error) | Ok(Done::Obstructed(error))) => Err(error),
            (_, Ok(_)) => Err(Error::refused("the command was interrupted").hint("run it again")),
        };
        self.reply(ticket, answer);
    }

    /// The live goal, if this request must stop the work on it first.
    fn interrupts(&self, request: &Request) -> Option<&GoalId> {
        let live = &self.memory.attempt.as_ref()?.id;
        let does = match request {
            Request::Cancel { ids, .. } => ids.contains(live),
            Request::Verify { id } | Request::EndLoop { id, at_once: true, .. } => id == live,
            Request::EndLoop { id, .. } => id == live && !self.is_iterating(),
            Request::Clear => true,
            Request::Propose
            | Request::Confirm { .. }
            | Request::ConfirmGoals { .. }
            | Request::Amend { .. }
            | Request::Reopen { .. }
            | Request::Review { .. }
            | Request::Complete { .. }
            | Request::Claim { .. }
            | Request::Hold { .. }
            | Request::Resume { .. }
            | Request::FollowUp { .. }
            | Request::Guide { .. }
            | Request::LookIn { .. }
            | Request::Model { .. }
            | Request::Fork { .. }
            | Request::Pause
            | Request::Unpause
            | Request::Stop => false,
        };
        does.then_some(live)
    }

    fn is_live(&self, id: &GoalId) -> bool {
        self.memory.attempt.as_ref().is_some_and(|attempt| attempt.id == *id)
    }

    fn is_iterating(&self) -> bool {
        self.stay != Stay::Requests && self.job.is_some() && !self.memory.paused
    }

    /// `None` means that a job or a change will answer.
    fn carry_out(
        &mut self,
        ticket: Option<Ticket>,
        request: Request,
        is_idle: bool,
    ) -> Result<Option<String>> {
        let board = self.view.board.clone();
        let distrusted = board.as_ref().map(|board| self.false_ticks(board)).unwrap_or_default();
        let change = match request.clone() {
            Request::Propose => PlanChange::Propose { distrusted },
            Request::Confirm { digest } => {
                PlanChange::Confirm { digest, distrusted, worker_is_busy: self.memory.turn_is_open() }
            }
            Request::ConfirmGoals { goals } => {
                board?.require_contracts(&goals)?;
                PlanChange::Admit(goals.into_iter().map(|(id, _)| id).collect())
            }
            Request::Amend { edits } => PlanChange::Amend(edits),
            Request::Reopen { id } => PlanChange::Reopen(id),
            Request::Fork { session } => PlanChange::Fork(session),
            Request::Clear => {
                self.memory = Memory::default();
                self.stop(Ok("the confirmation was cleared".to_owned()));
                PlanChange::Clear
            }
            Request::Cancel { ids, outcome, consent } => {
                let close = Close { ids, outcome, reason: "by a person".to_owned(), consent };
                if self.interrupts(&request).is_some() {
                    return Ok(self.start_for_request(Task::Close(close), ticket, request));
                }
                PlanChange::Close(close)
            }
            Request::Review { id }
            | Request::Complete { id }
            | Request::Verify { id }
            | Request::Claim { id } => {
                if let Some(violation) = idle::judge(!is_idle || self.memory.turn_is_open()) {
                    return Err(Error::refused(does_not_hold(&idle::STEP.name, violation))
                        .hint("let it finish, or run `glla pause` and wait for the turn to end"));
                }
                let board = board?;
                let entry =
                    board.entry(&id).ok_or_else(|| Error::usage(format!("the plan has no goal `{id}`")))?;
                if matches!(request, Request::Complete { .. }) {
                    self.begin_completion(ticket, &id)?;
                } else if matches!(request, Request::Claim { .. }) {
                    self.begin_outside_claim(ticket, &board, &id)?;
                } else {
                    self.begin_manual_review(ticket, entry, matches!(request, Request::Verify { .. }));
                }
                return Ok(None);
            }
            Request::Resume { id, .. } if is_idle && self.is_live(&id) && !self.memory.turn_is_open() => {
                board?.open_entry(&id)?;
                return Ok(self.start_for_request(Task::Adopt, ticket, request));
            }
            Request::EndLoop { id, .. } if !self.is_live(&id) => {
                return Err(Error::refused(format!("loop `{id}` is not running"))
                    .hint(format!("to drop it, run `glla goal cancel {id}`")));
            }
            Request::EndLoop { reason, consent, .. } if is_idle => {
                let auditors = self
                    .memory
                    .attempt
                    .as_ref()
                    .map_or(Ok(Vec::new()), |attempt| self.auditors_of_loop(attempt));
                return Ok(self.start_for_request(
                    Task::EndLoop { reason, consent, auditors },
                    ticket,
                    request,
                ));
            }
            Request::FollowUp { id, queue } => {
                if !is_idle {
                    return Err(Error::refused("a run is at work here")
                        .hint("it reviews its goals when it ends; or run `glla pause` first"));
                }
                let task = Task::FollowUp {
                    ids: vec![id],
                    chain: self.chain(Role::Reviewer),
                    queue,
                    room: FINDINGS_PER_RUN,
                };
                return Ok(self.start_for_request(task, ticket, request));
            }
            Request::EndLoop { id, reason, .. } => {
                self.with_attempt(|_, attempt| attempt.finish = Some(reason));
                return Ok(Some(format!("loop `{id}` ends after this iteration")));
            }
            Request::Hold { id } => return self.hold_goal(&id).map(Some),
            Request::Resume { id, answer } => return self.resume(&id, answer).map(Some),
            Request::Guide { text } => return Ok(Some(self.guide(text))),
            Request::LookIn { minutes } => return Ok(Some(self.set_look_in(minutes))),
            Request::Model { role, model } => return self.set_model(role, model).map(Some),
            Request::Pause => return Ok(Some(self.pause())),
            Request::Unpause => return Ok(Some(self.unpause())),
            Request::Stop => return Ok(Some(self.stop_by_request())),
        };
        self.actions.push(Action::Change(ticket, change));
        Ok(None)
    }

    fn start_for_request(&mut self, task: Task, ticket: Option<Ticket>, request: Request) -> Option<String> {
        let attempt = match &self.memory.attempt {
            Some(attempt) if !matches!(task, Task::FollowUp { .. }) => attempt.clone(),
            Some(_) | None => Attempt::default(),
        };
        self.start(Lane::Main, task, &attempt).request = Some((ticket, request));
        None
    }

    fn hold_goal(&mut self, id: &GoalId) -> Result<String> {
        let board = self.view.board.clone()?;
        let entry = board.open_entry(id)?;
        if !self.is_blocked(entry) {
            self.record_block(id, Block { reason: "paused by a person".to_owned(), ..Block::default() });
            self.actions.push(Action::Edit(open_marks(entry, self.memory.blocks.get(id))));
        }
        Ok(format!("goal `{id}` is paused until `glla goal resume {id}`"))
    }

    fn set_look_in(&mut self, minutes: Option<f64>) -> String {
        self.memory.look_in_minutes = minutes;
        match minutes {
            None => "the supervisor will not look in".to_owned(),
            Some(minutes) => format!(
                "the supervisor looks in every {minutes} minute{}",
                if minutes == 1.0 { "" } else { "s" }
            ),
        }
    }

    fn pause(&mut self) -> String {
        self.memory.paused = true;
        self.paused_meanwhile = true;
        self.announce(Event::Paused);
        if self.job.is_some() { "pausing after the running turn" } else { "paused" }.to_owned()
    }

    fn unpause(&mut self) -> String {
        self.memory.paused = false;
        self.memory.outages.clear();
        self.announce(Event::Resumed);
        "resumed".to_owned()
    }

    fn stop_by_request(&mut self) -> String {
        let ending = match self.board() {
            Some(board) if board.open().next().is_none() && !board.recheck_due => self.ending(&board),
            Some(_) | None => {
                Err(Error::refused("the run was stopped").hint("the work is kept; go on with `glla run`"))
            }
        };
        self.stop(ending);
        "stopped; the work is kept".to_owned()
    }

    /// Goes on with fresh counters and no wait.
    fn resume(&mut self, id: &GoalId, answer: Option<String>) -> Result<String> {
        let board = self.view.board.clone()?;
        let entry = board.open_entry(id)?;
        self.memory.claims.remove(id);
        let block = self.memory.blocks.remove(id);
        let allowed =
            block.as_ref().zip(answer.as_ref()).filter(|(block, answer)| block.is_allowed_by(answer));
        let leave =
            allowed.map(|(block, _)| Edit::MayChange { id: id.clone(), paths: block.may_change.clone() });
        let question = block.map(|block| block.reason).or(entry.goal.blocked.clone());
        self.memory.outages.clear();
        let is_running = self.job.is_some();
        if let Some(attempt) = self.memory.attempt.as_mut().filter(|attempt| attempt.id == *id) {
            attempt.counters = Counters::default();
            attempt.next_iteration = None;
            if attempt.phase == Phase::Gate && !is_running {
                attempt.enter_gate();
            }
        }
        self.actions.push(Action::Edit(open_marks(entry, None)));
        self.emit(id, Event::Resumed);
        if let Some(answer) = answer {
            self.answer(id, &question.unwrap_or_default(), &answer);
        }
        self.actions.extend(leave.map(|edit| Action::Change(None, PlanChange::Amend(vec![edit]))));
        Ok(format!("goal `{id}` goes on"))
    }

    fn set_model(&mut self, role: Role, model: Option<String>) -> Result<String> {
        match model {
            Some(model) if self.view.settings.forbids(&model) => {
                return Err(Error::usage(format!("{model} is ruled out by `forbidden_models`")));
            }
            Some(model) => self.memory.models.insert(role, model),
            None => self.memory.models.remove(&role),
        };
        self.memory.outages.remove(&role);
        self.memory.approved = None;
        if let Some(mut attempt) = self.memory.attempt.take() {
            if attempt.phase == Phase::Gate && self.manual_review.is_none() {
                self.void(&mut attempt, Phase::Gate);
            } else if role == Role::Supervisor
                && self
                    .job
                    .as_ref()
                    .is_some_and(|job| matches!(job.task, Task::Turn { step: Step::Direct, .. }))
            {
                self.void(&mut attempt, Phase::Direct);
            }
            self.memory.attempt = Some(attempt);
        }
        Ok(format!(
            "the {role} uses {}",
            self.chain(role).first().map_or("no agent".to_owned(), |spec| spec.label())
        ))
    }

    /// Drops the checkpoint, and whatever the running job was about to say.
    pub(super) fn void(&mut self, attempt: &mut Attempt, phase: Phase) {
        attempt.gate = None;
        attempt.phase = phase;
        attempt.no_verdicts.clear();
        self.interrupt(Lane::Main);
        if let Some(job) = &mut self.job {
            job.voided = true;
        }
    }
}
