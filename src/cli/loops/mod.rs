//! `glla loop`: small changes, of which only the gains are kept.

mod status;

use self::status::Progress;
use super::run::Start;
use super::{Context, adding, draft, goal, measure, output};
use crate::api::Request;
use crate::api::Survey;
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::import;
use crate::plan::{Edit, Kind, NewGoal};
use crate::project::Entry;
use crate::view::style::{NOTABLE, paint};

const FINISHED: &str = "finished by a person";
const SPECS: [&str; 2] = ["SPEC.md", "spec.md"];

const EXAMPLES: &str = "Examples:
  glla loop start \"Shrink the bundle\" measure=\"wc -c < dist/app.js\" direction=min time=2h
  glla loop make the test suite faster
  glla loop status";

const KEYS: &str = "Keys:
  measure=COMMAND    prints one number; without it, any iteration that changes files is kept
  direction=min|max  which way is better; required with a measure
  samples=N          runs of the measure for each comparison [default: as its noise needs]
  min-gain=2%        the least gain that is kept; a bare number is in the measure's unit
  window=N           iterations without a gain that end the loop [default: 5]
  max=N              the most iterations [default: 50 with a measure, else none]
  time=30m           a bound on time; a bare number is hours
  tokens=500k        a bound on tokens
  cadence=90s        the least time between iterations
  branch=1           work on a scratch branch
  protect=GLOBS      files that the worker may not change, such as the measure's

Examples:
  glla loop start \"Fewer lint warnings\" measure=./count.sh direction=min protect=count.sh
  glla loop start \"Polish the docs\" max=10 branch=1 --detach";

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// What to improve; the loop is drafted with you. With no text, an open loop goes on
    text: Vec<String>,
    #[command(flatten)]
    start: Start,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// Start a loop, with no interview
    #[command(after_help = KEYS)]
    Start(Keyed),
    /// Draft a loop, with research first
    #[command(after_help = "Examples:\n  glla loop plan cut the start-up time")]
    Plan(adding::Words),
    /// Show the iteration, the best reading, the stalls and the bounds
    #[command(after_help = "Examples:\n  glla loop status --json")]
    Status,
    /// End the loop now; the running iteration is rolled back
    #[command(alias = "cancel", after_help = "Examples:\n  glla loop stop")]
    Stop,
    /// End the loop once the running iteration is judged
    #[command(after_help = "Examples:\n  glla loop finish fast enough")]
    Finish {
        /// Why, for the recap
        why: Vec<String>,
    },
    /// Go on with a loop that is held or has ended early, with fresh counters
    #[command(after_help = "Examples:\n  glla loop resume")]
    Resume(Start),
    /// Give the loop a hint, or change its keys or its `target=`
    #[command(
        alias = "polish",
        after_help = "Examples:\n  glla loop refine look at the images\n  glla loop refine window=10 max=100"
    )]
    Refine {
        /// A hint for the worker, and any `key=value`
        #[arg(required = true, value_name = "HINT|KEY=VALUE")]
        words: Vec<String>,
    },
    /// Find and fix defects, one an iteration, until none is left
    #[command(after_help = "Examples:\n  glla loop audit error handling max=20")]
    Audit(Keyed),
    /// Bring the code in line with SPEC.md
    #[command(after_help = "Examples:\n  glla loop respec time=4h")]
    Respec(Keyed),
}

#[derive(Debug, clap::Args)]
struct Keyed {
    /// What the loop is about, and any `key=value`
    #[arg(value_name = "TEXT|KEY=VALUE")]
    words: Vec<String>,
    #[command(flatten)]
    start: Start,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let draft = |text: &[String], research, start| {
        draft::run(context, draft::Kind::Loop, &text.join(" "), research, start)
    };
    match args.verb {
        None if args.text.is_empty() && open(&adding::survey(context)?).is_ok() => {
            resume(context, args.start)
        }
        None => draft(&args.text, false, args.start),
        Some(Verb::Start(Keyed { words, start })) if words.is_empty() => draft(&words, false, start),
        Some(Verb::Start(Keyed { words, start })) => begin(context, import::loop_goal(&words)?, start),
        Some(Verb::Plan(adding::Words { text, start })) => draft(&text, true, start),
        Some(Verb::Status) => status::run(context),
        Some(Verb::Stop) => end(context, goal::cancel::LOOP_STOPPED.to_owned(), true),
        Some(Verb::Finish { why }) if why.is_empty() => end(context, FINISHED.to_owned(), false),
        Some(Verb::Finish { why }) => end(context, format!("{FINISHED}: {}", why.join(" ")), false),
        Some(Verb::Resume(start)) => resume(context, start),
        Some(Verb::Refine { words }) => refine(context, &words),
        Some(Verb::Audit(Keyed { words, start })) => begin(context, import::audit_loop(&words)?, start),
        Some(Verb::Respec(Keyed { words, start })) => {
            begin(context, import::respec_loop(spec(context)?, &words)?, start)
        }
    }
}

fn begin(context: &Context, goal: NewGoal, start: Start) -> Result<()> {
    let survey = adding::prepare_for_one(context, start)?;
    let rules = adding::as_read(&goal).and_then(|goal| goal.loop_rules);
    if let Some(command) = rules.as_ref().and_then(|rules| rules.measure.as_ref()) {
        output::note(&format!("the measure reads {}", measure::try_measure(context, command)?));
    } else if rules.is_some_and(|rules| !rules.max_is_given && rules.time.is_none() && rules.tokens.is_none())
    {
        let note =
            "note: with no measure, it goes on for as long as the worker changes files, up to `limits.turns`";
        output::note(&paint(NOTABLE, note));
    }
    adding::start_one(context, &survey, goal, start)
}

fn end(context: &Context, reason: String, at_once: bool) -> Result<()> {
    let survey = adding::survey(context)?;
    let entry = open(&survey)?;
    let id = entry.goal.id.clone();
    match entry.base {
        Some(_) => context.order(Request::EndLoop { id, reason, at_once, consent: context.yes }),
        None => goal::cancel::close(context, vec![id], Outcome::Cancelled),
    }
}

fn resume(context: &Context, start: Start) -> Result<()> {
    let survey = adding::prepare(context, start)?;
    let entry = latest(&survey).ok_or_else(no_loop)?;
    let id = entry.goal.id.clone();
    if entry.closed.is_some() {
        let progress = Progress::of(context.project()?, entry);
        let max = entry.goal.loop_rules.as_ref().and_then(|rules| rules.max);
        let is_spent = max.is_some_and(|max| progress.iteration >= max);
        if is_spent || progress.ending.is_some_and(|ending| ending.contains(FINISHED)) {
            let why = if is_spent { "reached its max" } else { "was finished" };
            return Err(Error::refused(format!("loop `{id}` {why}"))
                .hint(format!("to run it again from here, use `glla goals reopen {id}`")));
        }
        context.ask(Request::Reopen { id: id.clone() })?;
        context.ask(Request::Amend { edits: vec![Edit::Readings { id: id.clone(), text: None }] })?;
    }
    if context.status(&survey).paused {
        context.ask(Request::Unpause)?;
    }
    context.ask(Request::Resume { id: id.clone(), answer: None })?;
    start.go(context, &format!("loop `{id}` goes on"))
}

fn refine(context: &Context, words: &[String]) -> Result<()> {
    let (hint, change) = import::loop_change(words)?;
    let survey = adding::survey(context)?;
    let entry = open(&survey)?;
    let mut done = Vec::new();
    if !(change.title.is_empty() && change.fields.is_empty()) {
        done.push(goal::tweak::reword(context, &survey, entry, change)?);
    }
    if !hint.is_empty() {
        context.ask(Request::Guide { text: hint })?;
        done.push("the hint is kept under Interview, and goes to the worker".to_owned());
    }
    context.say(&done.join("; "));
    Ok(())
}

fn spec(context: &Context) -> Result<&'static str> {
    let repo = &context.project()?.repo;
    let head = repo.head()?.unwrap_or_default();
    let committed = SPECS.into_iter().find(|name| repo.blob_id(&head, name).is_ok_and(|blob| blob.is_some()));
    committed.ok_or_else(|| {
        Error::usage("no SPEC.md or spec.md is committed at the repository's root")
            .hint("write one, and commit it")
    })
}

/// The live loop, or else the first confirmed one that waits.
fn open(survey: &Survey) -> Result<&Entry> {
    let mut entries = survey.board.live().into_iter().chain(survey.board.open());
    entries.find(|entry| entry.goal.kind == Kind::Loop).ok_or_else(no_loop)
}

/// The open loop, or else the one that ended last.
fn latest(survey: &Survey) -> Option<&Entry> {
    let loops = survey.board.entries.iter().filter(|entry| entry.goal.kind == Kind::Loop);
    let ended = loops.filter_map(|entry| Some((entry.closed.as_ref()?.at, entry)));
    open(survey).ok().or(ended.max_by_key(|(at, _)| *at).map(|(_, entry)| entry))
}

fn no_loop() -> Error {
    Error::refused("no loop is open").hint("start one with `glla loop start TARGET key=value...`")
}
