//! `glla goal`: the commands on one goal.

mod archive;
pub mod cancel;
mod decide;
pub mod tweak;

use super::adding::Words;
use super::run::Start;
use super::{Context, adding, draft, output};
use crate::api::Request;
use crate::api::Survey;
use crate::error::{Error, Result};
use crate::id::GoalId;
use crate::import;
use crate::plan::NewGoal;
use crate::project::{Entry, State};

const EXAMPLES: &str = "Examples:
  glla goal 'Export the report as CSV. Done when: `cargo test --test export` passes'
  glla goal make the login faster
  glla goal status";

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// The objective. With a `Done when:` clause it starts at once; otherwise it is drafted with you
    text: Vec<String>,
    #[command(flatten)]
    start: Start,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Start a goal with no interview; with no `Done when:`, its title is the criterion
    #[command(after_help = "Examples:\n  glla goal start Rename the config module --detach")]
    Start(Words),
    /// Draft a goal, with research first
    #[command(after_help = "Examples:\n  glla goal plan move the sessions to Redis")]
    Plan(Words),
    /// Start a goal that surveys the project once and fixes what it finds
    #[command(after_help = "Examples:\n  glla goal audit error handling")]
    Audit(Words),
    /// Reword a goal, with a diff to confirm
    #[command(after_help = "Examples:\n  glla goal tweak Done when: the file has a header row")]
    Tweak {
        /// A new title, a new `Done when:` clause, or both
        text: Vec<String>,
        /// The goal to reword [default: the live goal]
        #[arg(long, value_name = "GOAL")]
        goal: Option<String>,
    },
    /// Show a goal's contract and state
    #[command(after_help = "Examples:\n  glla goal status csv-export")]
    Status(Which),
    /// Block a goal by hand
    #[command(after_help = "Examples:\n  glla goal pause")]
    Pause(Which),
    /// Go on with a goal, with fresh counters and no wait
    #[command(after_help = "Examples:\n  glla goal resume csv-export --detach")]
    Resume {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        start: Start,
    },
    /// Answer a blocked goal's question, and go on
    #[command(after_help = "Examples:\n  glla goal decide 2\n  glla goal decide keep the old format")]
    Decide(decide::Args),
    /// Roll back a goal's work, and cancel it
    #[command(after_help = "Examples:\n  glla goal cancel 3")]
    Cancel(Which),
    /// Take a goal through the gate now, with no worker turn
    #[command(after_help = "Examples:\n  glla goal verify")]
    Verify(Which),
    /// List the closed goals with their recaps, newest first
    #[command(after_help = "Examples:\n  glla goal archive")]
    Archive,
}

#[derive(Debug, Default, clap::Args)]
pub struct Which {
    /// An id, a position, or a title or unique part of one [default: the live goal]
    #[arg(value_name = "GOAL")]
    goal: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let Some(verb) = args.verb else { return objective(context, &args.text, args.start) };
    match verb {
        Verb::Start(Words { text, start }) if text.is_empty() => objective(context, &text, start),
        Verb::Start(Words { text, start }) => begin(context, import::objective(&text.join(" "))?, start),
        Verb::Plan(Words { text, start }) => {
            draft::run(context, draft::Kind::Goal, &text.join(" "), true, start)
        }
        Verb::Audit(Words { text, start }) => match text.join(" ") {
            // With a contract of its own, it is an objective that begins with the word.
            text if import::has_done_when(&text) => objective(context, &[format!("audit {text}")], start),
            focus => begin(context, import::audit_goal(&focus), start),
        },
        Verb::Tweak { text, goal } => {
            let survey = context.survey()?;
            tweak::run(context, &survey, Which { goal }.entry(&survey)?, &text)
        }
        Verb::Status(which) => status(context, &which),
        Verb::Pause(which) => context.order(Request::Hold { id: which.id(context)? }),
        Verb::Resume { which, start } => resume(context, &which, start),
        Verb::Decide(args) => decide::run(context, &args),
        Verb::Cancel(which) => cancel::one(context, &which),
        Verb::Archive => archive::run(context),
        Verb::Verify(which) => context.order(Request::Verify { id: which.id(context)? }),
    }
}

impl Which {
    /// The named goal; or else the live one, the first blocked one, or the next in the queue.
    pub fn entry<'a>(&self, survey: &'a Survey) -> Result<&'a Entry> {
        let board = &survey.board;
        if let Some(query) = &self.goal {
            return board.pick(query);
        }
        let current = board
            .live()
            .or_else(|| board.open().find(|entry| entry.state == State::Blocked))
            .or_else(|| board.open().next());
        current.ok_or_else(|| {
            Error::refused("no confirmed goal is open").hint("name a goal, or see `glla status`")
        })
    }

    pub fn id(&self, context: &Context) -> Result<GoalId> {
        Ok(self.entry(&context.survey()?)?.goal.id.clone())
    }
}

pub fn resume(context: &Context, which: &Which, start: Start) -> Result<()> {
    let id = which.id(context)?;
    start.probe(context)?;
    start.go(context, &context.ask(Request::Resume { id, answer: None })?)
}

fn objective(context: &Context, words: &[String], start: Start) -> Result<()> {
    let text = words.join(" ");
    // An empty argument is an empty variable in a script, not a wish for an interview.
    if import::has_done_when(&text) || (!words.is_empty() && text.trim().is_empty()) {
        return begin(context, import::objective(&text)?, start);
    }
    draft::run(context, draft::Kind::Goal, &text, false, start)
}

fn begin(context: &Context, goal: NewGoal, start: Start) -> Result<()> {
    adding::start_one(context, &adding::prepare_for_one(context, start)?, goal, start)
}

fn status(context: &Context, which: &Which) -> Result<()> {
    let survey = context.survey()?;
    let mut status = context.status(&survey);
    let entry = match which.entry(&survey) {
        Err(_) if which.goal.is_none() => return super::status::run(context),
        entry => entry?,
    };
    if context.json {
        status.goals.retain(|goal| goal.id == entry.goal.id);
        output::json(&status);
    } else {
        output::result(&status.goal_text(entry));
    }
    Ok(())
}
