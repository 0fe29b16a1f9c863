//! Carrying out a person's requests.

use super::marks::open_marks;
use super::queue::FINDINGS_PER_RUN;
use super::{Action, Machine, Stay, Ticket};
use crate::coordinator::job::{Chore, Close, Done, Lane, Task};
use crate::coordinator::memory::{Attempt, Block, Counters, Memory, Phase, push_capped};
use crate::coordinator::request::{Answer, Request};
use crate::error::{Error, Result};
use crate::event::{Event, Role, Step};
use crate::plan::{Edit, Section};

const KEPT_GUIDANCE: usize = 10;

impl Machine {
    /// Carries out the first request that need not wait. True if there was one.
    pub(super) fn take_order(&mut self) -> bool {
        let is_idle = self.job.is_none() && self.look_in.is_none() && self.errand.is_none();
        let is_settling = self.job.as_ref().is_some_and(|job| matches!(job.task, Task::Settle(_)));
        let is_due = |request: &Request| match request {
            Request::Stop => true,
            _ if is_settling || self.stopping.is_some() => false,
            Request::Resume { id, .. } => {
                is_idle || !self.is_live(id) || !self.memory.blocks.contains_key(id)
            }
            _ => is_idle || self.interrupts(request).is_none(),
        };
        let Some(place) = self.orders.iter().position(|(_, request)| is_due(request)) else { return false };
        let Some((ticket, request)) = self.orders.remove(place) else { return false };
        self.obstacle = None;
        match self.carry_out(ticket, request, is_idle) {
            Ok(None) => {}
            Ok(Some(message)) => self.reply(ticket, Ok(Answer::Done(message))),
            Err(error) => self.reply(ticket, Err(error)),
        }
        true
    }

    /// Whether a request waits for the work on this goal to stop.
    pub(super) fn order_needs_quiet(&self, id: &str) -> bool {
        self.orders.iter().any(|(_, request)| self.interrupts(request) == Some(id))
    }

    pub(super) fn finish_order(&mut self, ticket: Option<Ticket>, request: Request, done: Result<Done>) {
        let answer = match (request, done) {
            (Request::Resume { id, answer }, Ok(Done::Based { base, sight })) => {
                if let Some(attempt) = &mut self.memory.attempt {
                    if attempt.is_loop && attempt.base != base {
                        (attempt.casefile.baseline, attempt.phase) = (None, Phase::Baseline);
                    }
                    (attempt.base, attempt.sight) = (base, Some(sight));
                    // A loop could never roll back again if its doubt outlived the person's word.
                    attempt.unsure &= !attempt.is_loop;
                }
                self.resume(&id, answer).map(Answer::Done)
            }
            (_, Ok(Done::Closed(answer) | Done::Reviewed { answer, .. })) => Ok(answer),
            (_, Err(error) | Ok(Done::Obstructed(error))) => Err(error),
            (_, Ok(_)) => Err(Error::refused("the command was interrupted").hint("run it again")),
        };
        self.reply(ticket, answer);
    }

    /// The live goal, if this request must stop the work on it first.
    fn interrupts(&self, request: &Request) -> Option<&str> {
        let live = self.memory.attempt.as_ref()?.id.as_str();
        let does = match request {
            Request::Cancel { ids, .. } => ids.iter().any(|id| id == live),
            Request::Verify { id } | Request::EndLoop { id, at_once: true, .. } => id == live,
            Request::EndLoop { id, .. } => id == live && !self.is_iterating(),
            Request::Clear => true,
            _ => false,
        };
        does.then_some(live)
    }

    fn is_live(&self, id: &str) -> bool {
        self.memory.attempt.as_ref().is_some_and(|attempt| attempt.id == id)
    }

    fn is_iterating(&self) -> bool {
        self.stay != Stay::Orders && self.job.is_some() && !self.memory.paused
    }

    /// `None` means that a job or a chore will answer.
    fn carry_out(
        &mut self,
        ticket: Option<Ticket>,
        request: Request,
        is_idle: bool,
    ) -> Result<Option<String>> {
        let board = self.view.board.clone();
        let distrusted = board.as_ref().map(|board| self.false_ticks(board)).unwrap_or_default();
        let chore = match request.clone() {
            Request::Propose => Chore::Propose { distrusted },
            Request::Confirm { digest } => {
                Chore::Confirm { digest, distrusted, worker_is_busy: self.memory.turn_is_open() }
            }
            Request::Amend { edits } => Chore::Amend(edits),
            Request::Reopen { id } => Chore::Reopen(id),
            Request::Fork { session } => Chore::Fork(session),
            Request::Clear => {
                self.memory = Memory::default();
                self.stop(Ok("the confirmation was cleared".to_owned()));
                Chore::Clear
            }
            Request::Cancel { ids, outcome, consent } => {
                let close = Close { ids, outcome, reason: "by a person".to_owned(), consent };
                if self.interrupts(&request).is_some() {
                    return Ok(self.start_order(Task::Close(close), ticket, request));
                }
                Chore::Close(close)
            }
            Request::Review { id } | Request::Complete { id } | Request::Verify { id } => {
                if !is_idle || self.memory.turn_is_open() {
                    return Err(Error::refused("step 1 (idle) does not hold: a run is at work here")
                        .hint("let it finish, or run `glla pause` and wait for the turn to end"));
                }
                let board = board?;
                let entry =
                    board.entry(&id).ok_or_else(|| Error::usage(format!("the plan has no goal `{id}`")))?;
                match request {
                    Request::Complete { .. } => self.begin_completion(ticket, &id)?,
                    _ => {
                        self.begin_errand(ticket, entry, matches!(request, Request::Verify { .. }));
                    }
                }
                return Ok(None);
            }
            Request::Resume { id, .. } if is_idle && self.is_live(&id) && !self.memory.turn_is_open() => {
                board?.open_entry(&id)?;
                return Ok(self.start_order(Task::Adopt, ticket, request));
            }
            Request::EndLoop { id, .. } if !self.is_live(&id) => {
                return Err(Error::refused(format!("loop `{id}` is not running"))
                    .hint(format!("to drop it, run `glla goal cancel {id}`")));
            }
            Request::EndLoop { reason, consent, .. } if is_idle => {
                return Ok(self.start_order(Task::EndLoop { reason, consent }, ticket, request));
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
                return Ok(self.start_order(task, ticket, request));
            }
            request => return self.change_state(request).map(Some),
        };
        self.actions.push(Action::Chore(ticket, chore));
        Ok(None)
    }

    fn start_order(&mut self, task: Task, ticket: Option<Ticket>, request: Request) -> Option<String> {
        let attempt = self
            .memory
            .attempt
            .clone()
            .filter(|_| !matches!(task, Task::FollowUp { .. }))
            .unwrap_or_default();
        self.start(Lane::Main, task, &attempt).order = Some((ticket, request));
        None
    }

    /// The requests that need no job.
    fn change_state(&mut self, request: Request) -> Result<String> {
        Ok(match request {
            Request::Hold { id } => {
                let board = self.view.board.clone()?;
                let entry = board.open_entry(&id)?;
                if !self.is_blocked(entry) {
                    self.record_block(
                        &id,
                        Block { reason: "paused by a person".to_owned(), ..Block::default() },
                    );
                    self.actions.push(Action::Edit(open_marks(entry, self.memory.blocks.get(&id))));
                }
                format!("goal `{id}` is paused until `glla goal resume {id}`")
            }
            Request::Resume { id, answer } => self.resume(&id, answer)?,
            Request::EndLoop { id, reason, .. } => {
                self.with_attempt(|_, attempt| attempt.finish = Some(reason));
                format!("loop `{id}` ends after this iteration")
            }
            Request::Guide { text } => {
                self.guide(text, "guidance");
                "the guidance is kept under Interview, and goes to the supervisor as soon as a goal is worked"
                    .to_owned()
            }
            Request::LookIn { minutes } => {
                self.memory.look_in_minutes = minutes;
                minutes.map_or("the supervisor will not look in".to_owned(), |minutes| {
                    format!(
                        "the supervisor looks in every {minutes} minute{}",
                        if minutes == 1.0 { "" } else { "s" }
                    )
                })
            }
            Request::Model { role, model } => self.set_model(role, model)?,
            Request::Pause => {
                (self.memory.paused, self.paused_meanwhile) = (true, true);
                self.emit("", Event::Paused);
                if self.job.is_some() { "pausing after the running turn" } else { "paused" }.to_owned()
            }
            Request::Unpause => {
                self.memory.paused = false;
                self.memory.outages.clear();
                self.emit("", Event::Resumed);
                "resumed".to_owned()
            }
            _ => {
                let finished = self
                    .board()
                    .filter(|board| board.open().next().is_none())
                    .map(|board| self.ending(&board));
                self.stop(finished.unwrap_or_else(|| {
                    Err(Error::refused("the run was stopped").hint("the work is kept; go on with `glla run`"))
                }));
                "stopped; the work is kept".to_owned()
            }
        })
    }

    /// Goes on with fresh counters and no wait.
    fn resume(&mut self, id: &str, answer: Option<String>) -> Result<String> {
        let board = self.view.board.clone()?;
        let entry = board.open_entry(id)?;
        let question = self.memory.blocks.remove(id).map(|block| block.reason).or(entry.goal.blocked.clone());
        self.memory.outages.clear();
        let is_running = self.job.is_some();
        if let Some(attempt) = self.memory.attempt.as_mut().filter(|attempt| attempt.id == id) {
            (attempt.counters, attempt.next_iteration) = (Counters::default(), None);
            if attempt.phase.is_gate() && !is_running {
                attempt.phase = Phase::Inspect;
            }
        }
        self.actions.push(Action::Edit(open_marks(entry, None)));
        self.emit(id, Event::Resumed);
        if let Some(answer) = answer {
            self.guide(
                format!("{}\nAnswer: {answer}", question.unwrap_or_default()).trim().to_owned(),
                &format!("decision on {id}"),
            );
        }
        Ok(format!("goal `{id}` goes on"))
    }

    /// A person's words are a new direction, so they void a review that is under way.
    fn guide(&mut self, text: String, label: &str) {
        let heading = format!("{}, {label}", self.now.strftime("%Y-%m-%d %H:%M UTC"));
        self.actions.push(Action::Edit(vec![Edit::Quote {
            section: Section::Interview,
            heading,
            text: text.clone(),
        }]));
        self.memory.approved = None;
        let Some(mut attempt) = self.memory.attempt.take() else {
            return push_capped(&mut self.memory.guidance, [text], KEPT_GUIDANCE);
        };
        push_capped(&mut attempt.guidance, [text], KEPT_GUIDANCE);
        let is_supervised = !self.chain(Role::Supervisor).is_empty();
        match self.job.as_ref().filter(|_| self.errand.is_none()).map(|job| job.is_workers()) {
            Some(true) if is_supervised => self.guidance_is_new = true,
            Some(true) => self.steer(&mut attempt, None),
            _ if attempt.is_loop || self.errand.is_some() => {}
            _ if attempt.phase.is_gate() || matches!(attempt.phase, Phase::Direct | Phase::Work) => {
                self.void(&mut attempt, Phase::Direct)
            }
            _ => {}
        }
        self.memory.attempt = Some(attempt);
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
            if attempt.phase.is_gate() && self.errand.is_none() {
                self.void(&mut attempt, Phase::Inspect);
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
    fn void(&mut self, attempt: &mut Attempt, phase: Phase) {
        (attempt.checkpoint, attempt.phase) = (None, phase);
        attempt.no_verdicts.clear();
        self.interrupt(Lane::Main);
        if let Some(job) = &mut self.job {
            job.voided = true;
        }
    }
}
