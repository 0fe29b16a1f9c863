//! The tools: each takes at most one text, calls the API, and answers in words.

use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::api::{self, Session, Status, Survey};
use crate::error::{Error, Result};
use crate::project::{State, check_plan};
use crate::text;
use crate::view::progress::recap_lines;

pub const INSTRUCTIONS: &str = include_str!("instructions.md");
const GOAL: &str = "The goal's id, position or title";
const LONGEST_CONTEXT: usize = 8000;

pub static TOOLS: [Tool; 5] = [
    Tool {
        name: "status",
        description: "List the plan's goals, each with its state.",
        argument: None,
        only_reads: true,
        run: status,
    },
    Tool {
        name: "goal",
        description: "Show what a goal promises, and the checks and protected paths that bind it. \
            With no `goal`, the next one to work on.",
        argument: Some(Argument { name: "goal", description: GOAL, is_required: false }),
        only_reads: true,
        run: goal,
    },
    Tool {
        name: "propose_goal",
        description: "Add a goal to the plan as a draft. Nothing of it runs, and it cannot be claimed, \
            until the person confirms it.",
        argument: Some(Argument {
            name: "text",
            description: "What to do, then `Done when:` and one criterion a line. \
                A command in backticks followed by `passes` becomes a check.",
            is_required: true,
        }),
        only_reads: false,
        run: propose_goal,
    },
    Tool {
        name: "claim",
        description: "Claim that the committed work meets a goal. glla runs its checks on HEAD and has it reviewed, \
            which may take minutes. It answers with the sign-off, or with what to mend. Claims are limited.",
        argument: Some(Argument { name: "goal", description: GOAL, is_required: true }),
        only_reads: false,
        run: claim,
    },
    Tool {
        name: "guide",
        description: "With no `text`, explain how to work with glla. With `text`, pass the person's guidance to the \
            worker of glla's own run; it is kept in the plan, and changes no goal.",
        argument: Some(Argument {
            name: "text",
            description: "What the person wants the worker to know",
            is_required: false,
        }),
        only_reads: false,
        run: guide,
    },
];

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    argument: Option<Argument>,
    only_reads: bool,
    pub run: fn(&Session, &Call) -> Result<String>,
}

struct Argument {
    name: &'static str,
    description: &'static str,
    is_required: bool,
}

pub struct Call {
    pub id: Value,
    pub tool: &'static Tool,
    pub arguments: Value,
    pub progress_token: Option<Value>,
    pub cancel: CancellationToken,
}

impl Tool {
    pub fn describe(&self) -> Value {
        let property = |argument: &Argument| {
            (argument.name.to_owned(), json!({"type": "string", "description": argument.description}))
        };
        let properties: Map<String, Value> = self.argument.iter().map(property).collect();
        let required =
            self.argument.iter().filter(|argument| argument.is_required).map(|argument| argument.name);
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": {"type": "object", "properties": properties, "required": required.collect::<Vec<_>>()},
            "annotations": {"readOnlyHint": self.only_reads, "destructiveHint": false},
        })
    }
}

impl Call {
    /// The tool's one argument. It is empty if it may be left out, and was.
    fn text(&self) -> Result<String> {
        let Some(Argument { name, is_required, .. }) = self.tool.argument else { return Ok(String::new()) };
        let mut given = self.arguments.as_object().into_iter().flat_map(Map::keys);
        if let Some(other) = given.find(|key| *key != name) {
            let message = format!("`{}` has no argument `{}`", self.tool.name, text::one_line(other, 40));
            return Err(Error::usage(message).hint(format!("call it with `{name}`")));
        }
        let text = match &self.arguments[name] {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(position) => position.to_string(),
            Value::Null => String::new(),
            Value::Bool(_) | Value::Array(_) | Value::Object(_) => {
                return Err(Error::usage(format!("`{name}` must be a string")));
            }
        };
        if is_required && text.is_empty() {
            return Err(Error::usage(format!("`{}` needs `{name}`", self.tool.name)));
        }
        Ok(text)
    }
}

fn status(session: &Session, _call: &Call) -> Result<String> {
    Ok(status_of(session, &Survey::of(&session.project)?).text())
}

/// The command to type next is a person's, and an agent must not be told to type it.
fn status_of(session: &Session, survey: &Survey) -> Status {
    Status { next: None, ..Status::of(&session.project, survey) }
}

fn goal(session: &Session, call: &Call) -> Result<String> {
    let survey = Survey::of(&session.project)?;
    check_plan(&survey.text, &survey.name)?;
    let (status, board) = (status_of(session, &survey), &survey.board);
    let entry = match call.text()?.as_str() {
        "" => board.live().or_else(|| board.entry(status.up_next.as_ref()?)).ok_or_else(|| {
            Error::refused("no confirmed goal can be worked")
                .hint("`status` shows which ones wait for the person")
        })?,
        query => board.pick(query)?,
    };
    let mut parts = Vec::from_iter(status.goal(&entry.goal.id).map(|goal| goal.lines().join("\n")));
    parts.push(entry.goal.contract.text.clone());
    if matches!(entry.state, State::Draft | State::Changed) {
        parts
            .push("The person has not confirmed this goal as it stands, so it cannot be claimed.".to_owned());
    }
    let tasks = entry.goal.tasks.iter().filter(|task| !task.done).map(|task| task.text.clone());
    let done = board.entries.iter().filter(|other| other.state == State::Done).map(|other| &other.goal);
    let binding = done.filter(|other| !survey.plan.terms.retires(&other.id)).flat_map(|other| &other.protect);
    let lists = [
        ("Suggested steps", tasks.collect()),
        ("Open objections", entry.goal.todo.clone()),
        ("Commands that must pass for every goal", survey.plan.terms.checks.clone()),
        ("Paths that the plan protects", survey.plan.terms.protect.iter().chain(binding).cloned().collect()),
    ];
    for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        parts.push(format!("{heading}:\n- {}", items.join("\n- ")));
    }
    if !survey.plan.context().is_empty() {
        parts.push(format!("From {}:\n{}", survey.name, text::head(survey.plan.context(), LONGEST_CONTEXT)));
    }
    Ok(parts.join("\n\n"))
}

fn propose_goal(session: &Session, call: &Call) -> Result<String> {
    let (id, plan) = (api::propose_goal(session, &call.text()?)?, &session.project.plan_path);
    Ok(format!(
        "goal `{id}` is a draft in {plan}. Ask the person to read it, and to confirm it in their own terminal with \
         `glla goals ready --no-start`. Start the work only after that."
    ))
}

fn claim(session: &Session, call: &Call) -> Result<String> {
    let (message, record) = api::claim(session, &call.text()?, &call.cancel)?;
    let mut lines = vec![message];
    lines.extend(record.recap.as_ref().map(recap_lines));
    if let Some(evidence) = record.evidence {
        lines.extend(evidence.rests_on.map(|proof| format!("Rests on: {proof}")));
        lines.extend(evidence.caveats);
    }
    Ok(lines.join("\n"))
}

fn guide(session: &Session, call: &Call) -> Result<String> {
    let text = call.text()?;
    if text.is_empty() {
        return Ok(INSTRUCTIONS.to_owned());
    }
    api::pass_on_guidance(session, &text)
}
