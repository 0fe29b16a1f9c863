//! The drafter as an agent of this command, with one conversation for the whole interview.

use std::rc::Rc;

use dialoguer::console::Term;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::LocalSet;
use tokio_util::sync::CancellationToken;

use crate::agent::{
    self, AgentPool, Brief, Decision, Failure, FailureKind, Guard, Prompts, Question, Reply, Signal, Turn,
    Workspace,
};
use crate::api;
use crate::cli::{Context, output};
use crate::config::{AgentSpec, Backend, Settings};
use crate::draft::{Draft, Kind, SEND_BACKS};
use crate::error::{Context as _, Error, ErrorKind, Result};
use crate::event::{Event, Role, Stamped, Step, Usage};
use crate::process::{self, Owner};
use crate::project::{Ledger, Project, StrayWrites, secrets_of};
use crate::run::{Signals, workspace};
use crate::store::journal::Journal;
use crate::store::private;
use crate::text;
use crate::view::style::{FAINT, NOTABLE, paint};

pub enum Outcome {
    Asked(Vec<Question>),
    Proposed,
    /// A survey found nothing, in these words.
    AllClear(String),
}

pub struct Drafter<'a> {
    context: &'a Context,
    settings: Settings,
    prompts: Rc<Prompts>,
    owner: Owner,
    crew: AgentPool,
    // The agent's pipes belong to these, so they last from one question to the next.
    tasks: LocalSet,
    runtime: Runtime,
}

impl<'a> Drafter<'a> {
    pub fn new(context: &'a Context) -> Result<Self> {
        let project = context.project()?;
        private::prepare(&project.state_dir)?;
        // A mark of its own, or a coordinator that starts meanwhile would end it as a stray.
        let owner = Owner::new(&format!("{}-draft-{}", project.worktree_key(), std::process::id()));
        Ok(Self {
            context,
            settings: project.settings()?,
            prompts: Rc::new(super::prompts(project)?),
            crew: AgentPool::new(Workspace { env: vec![owner.env()], ..workspace(project) }),
            owner,
            tasks: LocalSet::new(),
            runtime: Builder::new_multi_thread().worker_threads(1).enable_all().build().cannot("start")?,
        })
    }

    /// Lets the drafter work until it has questions, or a proposal that passes.
    pub fn turn(&self, draft: &mut Draft) -> Result<Outcome> {
        let (mut feedback, mut no_verdict) = (None, None);
        for _ in 0..=SEND_BACKS {
            let brief = super::brief(self.context.project()?, draft)?;
            let reply =
                self.reply(&Brief { feedback: feedback.take(), no_verdict: no_verdict.take(), ..brief })?;
            match agent::decide(Step::Draft, &reply) {
                Ok(Decision::Propose { plan }) if draft.is_all_clear(&plan) => {
                    return Ok(Outcome::AllClear(plan));
                }
                Ok(Decision::Propose { plan }) => match super::propose(self.context, draft, &plan)? {
                    Ok(()) => return Ok(Outcome::Proposed),
                    Err(faults) => feedback = Some(faults),
                },
                Ok(Decision::Ask { questions }) if draft.kind != Kind::Items => {
                    return Ok(Outcome::Asked(questions));
                }
                Ok(Decision::Blocked { reason, options, .. })
                    if options.is_empty() || draft.kind == Kind::Items =>
                {
                    return Err(Error::refused(format!("the drafter cannot go on: {reason}")));
                }
                Ok(Decision::Blocked { reason, options, recommended, .. }) => {
                    let text = format!("{reason} ({})", options.join("; "));
                    return Ok(Outcome::Asked(vec![Question {
                        text,
                        recommended: recommended.unwrap_or_default(),
                    }]));
                }
                Ok(_) => no_verdict = Some("there is no interview here, so propose the items".to_owned()),
                Err(fault) => no_verdict = Some(fault),
            }
            output::note(&paint(FAINT, "its reply cannot be used as it is"));
        }
        let last = feedback.or(no_verdict).unwrap_or_default();
        let tries = SEND_BACKS + 1;
        Err(Error::refused(format!(
            "the drafter gave nothing usable in {tries} tries. It was last told:\n{last}"
        )))
    }

    /// Waits for the person. Listening for signals in a turn has taken their usual effect away for good.
    pub fn resting<T>(&self, ask: impl FnOnce() -> T) -> T {
        let listener = self.runtime.spawn(async {
            if let Ok(mut terminate) = signal(SignalKind::terminate())
                && terminate.recv().await.is_some()
            {
                Term::stderr().show_cursor().ok();
                std::process::exit(ErrorKind::Interrupted.exit_code().into());
            }
        });
        let answer = ask();
        listener.abort();
        answer
    }

    /// The reply of the first model that gives one. A person is waiting, so there is no back-off.
    fn reply(&self, brief: &Brief) -> Result<String> {
        let mut error = Error::usage("the settings name no drafter").hint("set `agents.drafter`");
        for (tried, spec) in self.settings.chain(Role::Drafter.name()).into_iter().enumerate() {
            if tried > 0 {
                output::note(&paint(NOTABLE, &error.message));
            }
            output::note(&paint(FAINT, format!("the drafter ({}) is at work", spec.label())));
            let turn = self.new_turn(spec, brief)?;
            let (project, model) = (self.context.project()?, turn.spec.label());
            let mut strays = turn.guard.undoes_changes.then(|| StrayWrites::watch(project)).transpose()?;
            let mut usage = Usage::default();
            let show = &mut |signal: Signal| {
                strays.iter_mut().for_each(|strays| strays.hear(&signal));
                if let Signal::Spent(spent) = signal {
                    usage += spent;
                } else if let Signal::ToolStarted(line) = signal {
                    output::note(&paint(FAINT, format!("  {}", text::one_line(&line, 100))));
                }
            };
            let outcome = self.tasks.block_on(&self.runtime, async {
                let (mut signals, stop) = (Signals::listen()?, CancellationToken::new());
                tokio::select! {
                outcome = self.crew.turn(turn, &stop, show) => Ok(outcome),
                signal = signals.next() => Err(Error { hint: None, ..signal.error() }), }
            });
            if let Some(strays) = strays
                && let Some(news) = super::undo(project, &strays)?
            {
                output::note(&paint(NOTABLE, news));
            }
            let outcome = outcome?;
            note_turn(project, model, &outcome, usage);
            error = match outcome {
                Ok(reply) => return Ok(reply.text),
                Err(failure) if failure.kind == FailureKind::CannotStart => {
                    Error::surroundings(format!("the drafter cannot start: {failure}"))
                }
                Err(failure) => Error::surroundings(format!("the drafter failed: {failure}")),
            };
        }
        Err(error)
    }

    fn new_turn(&self, spec: AgentSpec, brief: &Brief) -> Result<Turn> {
        let (project, limits) = (self.context.project()?, &self.settings.limits);
        // Commands that nobody has confirmed are not the drafter's to run.
        let confirmed = Ledger::load(project)?.map(|ledger| ledger.plan.terms.checks.clone());
        Ok(Turn {
            step: Step::Draft,
            goal: Default::default(),
            cwd: project.root().to_owned(),
            exam_dir: None,
            brief: brief.clone(),
            prompts: self.prompts.clone(),
            env: Vec::new(),
            unset: Vec::new(),
            retain: None,
            guard: Guard {
                commands: confirmed.unwrap_or_default(),
                undoes_changes: spec.backend != Backend::Command && api::live(project).is_none(),
                ..Guard::default()
            },
            silence: limits.silence(spec.backend),
            tool: limits.tool(Role::Drafter.name()),
            forbidden_models: self.settings.forbidden_models.clone(),
            spec,
        })
    }
}

/// For `stats`. A draft is not given up for want of its record.
fn note_turn(project: &Project, model: String, outcome: &Result<Reply, Failure>, usage: Usage) {
    let role = Role::Drafter;
    let event = match outcome {
        Ok(reply) => Event::TurnEnded {
            role,
            step: Step::Draft,
            model: reply.model.clone(),
            decision: "none".to_owned(),
            summary: String::new(),
            usage,
        },
        Err(failure) => Event::TurnFailed {
            role,
            model,
            message: text::one_line(&secrets_of(project).mask(&failure.message), 500),
            usage,
        },
    };
    Journal::new(&project.state_dir).append(&Stamped::now(None, event)).ok();
}

impl Drop for Drafter<'_> {
    fn drop(&mut self) {
        self.tasks.block_on(&self.runtime, async {
            self.crew.close().await;
            process::end(&self.owner.strays()).await;
        });
    }
}
