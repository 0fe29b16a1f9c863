//! `glla goal decide`.

use crate::api::Question;
use crate::api::Request;
use crate::cli::run::Start;
use crate::cli::{Context, prompt};
use crate::error::{Error, Result};
use crate::project::State;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An option's number, or an answer in your own words
    #[arg(value_name = "N|TEXT")]
    answer: Vec<String>,
    /// The goal that asks, if several are blocked
    #[arg(long, value_name = "GOAL")]
    goal: Option<String>,
    #[command(flatten)]
    start: Start,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let survey = context.survey()?;
    let named = args.goal.as_ref().map(|query| survey.board.pick(query)).transpose()?;
    let status = context.status(&survey);
    let blocked = status
        .goals
        .iter()
        .filter(|goal| goal.state == State::Blocked && named.is_none_or(|entry| entry.goal.id == goal.id));
    let goal = blocked
        .min_by_key(|goal| goal.base.is_none())
        .ok_or_else(|| Error::refused("no goal is waiting for a decision"))?;
    let question = goal
        .question
        .clone()
        .unwrap_or_else(|| Question { text: goal.reason.clone().unwrap_or_default(), ..Question::default() });
    let answer = match args.answer.join(" ").trim() {
        "" if prompt::is_possible() => choose(&question)?,
        "" => {
            let asked = anstream::adapter::strip_str(&goal.lines().join("\n")).to_string();
            return Err(Error::usage(format!("no answer was given to:\n{asked}"))
                .hint("run `glla goal decide N`, or `glla goal decide \"your words\"`"));
        }
        words => match words.parse::<usize>() {
            Ok(number) if !question.options.is_empty() => {
                question.options.get(number.wrapping_sub(1)).cloned().ok_or_else(|| {
                    Error::usage(format!("there is no option {number}"))
                        .hint(format!("choose from 1 to {}", question.options.len()))
                })?
            }
            _ => words.to_owned(),
        },
    };
    args.start.probe(context)?;
    args.start.go(context, &context.ask(Request::Resume { id: goal.id.clone(), answer: Some(answer) })?)
}

fn choose(question: &Question) -> Result<String> {
    if question.options.is_empty() {
        return prompt::line(&question.text);
    }
    let recommended = question.recommended.as_deref().unwrap_or_default();
    let by_words = question.options.iter().position(|option| option == recommended);
    let default =
        by_words.or(recommended.parse::<usize>().ok().and_then(|number| number.checked_sub(1))).unwrap_or(0);
    let choices = [question.options.as_slice(), &["Something else".to_owned()]].concat();
    let chosen = prompt::select(&question.text, &choices, default.min(question.options.len()))?;
    question.options.get(chosen).cloned().map_or_else(|| prompt::line("Your answer"), Ok)
}
