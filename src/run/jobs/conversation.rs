//! Asking an agent of any role, and reading its reply.

use super::{Context, Control};
use crate::agent::{self, Brief, Decision, Failure, Guard, Reply, Signal, Turn};
use crate::config::AgentSpec;
use crate::error::Result;
use crate::event::{Role, Step};
use crate::project::Stores;
use crate::run::job::Replied;
use crate::run::machine::Input;

pub fn new_turn(stores: &Stores, step: Step, spec: &AgentSpec, brief: Brief, guard: Guard) -> Result<Turn> {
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

pub async fn follow(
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
