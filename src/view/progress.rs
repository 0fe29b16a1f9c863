//! An event in words, for a run's progress and for `log`.

use std::time::Duration;

use super::style::{self, BAD, FAINT, GOOD, LIVE, NOTABLE, STRONG, paint};
use crate::event::{Effort, Event, Outcome, Recap, Spread, Stamped, Step, Usage, Verdict};
use crate::{gate, text, units};

const DETAIL_LINES: usize = 14;

/// Whether the line that follows this event, such as the gate's own, says the same.
pub fn is_said_next(event: &Event) -> bool {
    matches!(event, Event::Verdict { verdict, .. } if *verdict != Verdict::None)
        || matches!(event, Event::TurnEnded { step, decision, .. } if *step != Step::Work && decision == "none")
}

/// One or more styled lines, or `None` for an event that is only streamed.
pub fn describe(stamped: &Stamped) -> Option<String> {
    let goal = stamped.goal.as_deref().unwrap_or_default();
    Some(match &stamped.event {
        Event::RunStarted { pid } => paint(FAINT, format!("run started (pid {pid})")),
        Event::RunEnded { exit, message } => paint(FAINT, format!("run ended (exit {exit}): {message}")),
        Event::Confirmed { goals } => format!("confirmed {}", text::printable(&text::some_of(goals))),
        Event::GoalStarted { title, base } => {
            format!(
                "{} {}",
                paint(STRONG, format!("goal: {}", text::one_line(title, 200))),
                paint(FAINT, format!("({goal}, from {})", text::short(base)))
            )
        }
        Event::TurnStarted { role, step, model } => {
            format!("  {} {} {}", paint(LIVE, role), doing(*step), paint(FAINT, format!("({model})")))
        }
        Event::TurnEnded { role, step, decision, summary, usage, .. } => {
            // The gate's refusal, a block or an ending follows with these words.
            let is_said_next = (matches!(step, Step::Review | Step::Audit) && decision != "approve")
                || (decision == "blocked" && *step != Step::LookIn);
            let summary = if is_said_next { "" } else { summary };
            format!("  {} {}{}{}", paint(LIVE, role), decided(decision), after_colon(summary), spent(usage))
        }
        Event::TurnFailed { role, model, message, usage } => {
            format!(
                "  {}{}{}",
                paint(NOTABLE, format!("{role} ({model}) failed")),
                after_colon(message),
                spent(usage)
            )
        }
        Event::ModelSwitched { role, from, to } => {
            format!("  {}", paint(NOTABLE, format!("{role} switches model from {from} to {to}")))
        }
        Event::Waiting { reason, until } => {
            let until = until.map(|until| format!(", at {}", style::at(until))).unwrap_or_default();
            format!("  {}", paint(NOTABLE, format!("waiting for {reason}{until}")))
        }
        Event::CheckRan { command, exit, passed, at_base, seconds } => {
            let style = if *at_base {
                FAINT
            } else if *passed {
                GOOD
            } else {
                BAD
            };
            let took = match Duration::try_from_secs_f64(*seconds) {
                Ok(took) if *seconds >= 60.0 => units::span(took),
                _ => format!("{seconds:.1}s"),
            };
            let place = if *at_base { "at the base: " } else { "" };
            format!(
                "    {place}$ {} {}",
                text::one_line(command, 160),
                paint(style, format!("({exit}, {took})"))
            )
        }
        Event::Gate { step, passed, detail } => {
            let name = format!("gate {}/{} {}:", gate::number(step), gate::STEPS.len(), step.name());
            match passed {
                true => format!("  {} {} {}", paint(FAINT, name), paint(GOOD, "ok"), text::printable(detail))
                    .trim_end()
                    .to_owned(),
                false => format!(
                    "  {name} {}\n{}",
                    paint(BAD, "refused"),
                    style::indented(&abridged(detail), "      ")
                ),
            }
        }
        Event::Verdict { role, model, verdict, detail } => {
            let style = if *verdict == Verdict::Approved { GOOD } else { NOTABLE };
            // The end of the turn, or what follows, has these words.
            let detail = if *verdict == Verdict::None { detail } else { "" };
            format!(
                "  {}{}",
                paint(style, format!("{role} ({model}): {}", verdict.name())),
                after_colon(detail)
            )
        }
        Event::Reading { iteration, value, spread, kept } => {
            let value =
                value.map(|value| format!(" reads {}", Spread::beside(value, *spread))).unwrap_or_default();
            match (iteration, kept) {
                (0, _) => format!("  baseline{value}"),
                (_, true) => format!("  iteration {iteration}{value}: {}", paint(GOOD, "kept")),
                (_, false) => format!("  iteration {iteration}{value}: {}", paint(NOTABLE, "rolled back")),
            }
        }
        Event::Blocked { reason, options, recommended } => {
            let options =
                options.iter().zip(1..).map(|(option, number): (_, u32)| format!("\n    {number}) {option}"));
            let choices: String = options
                .chain(recommended.iter().map(|choice| format!("\n    recommended: {choice}")))
                .collect();
            format!(
                "{}: {}",
                paint(BAD, format!("{goal} is blocked")),
                text::printable(&format!("{reason}{choices}"))
            )
        }
        Event::Ended { title, outcome, recap, effort } => {
            let style = if *outcome == Outcome::Done { GOOD } else { NOTABLE };
            let heading = paint(style.bold(), format!("{}: {}", outcome.name(), text::one_line(title, 200)));
            format!("{heading} {}\n{}", paint(FAINT, format!("({})", took(effort))), recap_lines(recap))
        }
        Event::Paused => paint(NOTABLE, "paused"),
        Event::Resumed => paint(LIVE, format!("resumed {goal}").trim_end()),
        Event::Notice { message } => format!("  {}", paint(FAINT, message)),
        Event::Attention { message } => paint(NOTABLE, message),
        Event::Output { .. } | Event::Tool { .. } | Event::Live { .. } | Event::PlanChanged => return None,
    })
}

pub fn recap_lines(recap: &Recap) -> String {
    recap
        .labelled()
        .map(|(label, value)| format!("  {} {}", paint(FAINT, format!("{label}:")), text::printable(value)))
        .join("\n")
}

pub fn took(effort: &Effort) -> String {
    format!("{}, {}, {}", text::count(effort.rounds as usize, "round"), style::time(effort), effort.usage)
}

fn doing(step: Step) -> &'static str {
    match step {
        Step::Direct => "is directing",
        Step::Work => "is working",
        Step::Review => "is reviewing",
        Step::Audit => "is auditing",
        Step::LookIn => "is looking in",
        Step::Draft => "is drafting",
        Step::FollowUp => "is looking for follow-up work",
        Step::Exam => "is writing the exam",
        Step::ExamReview => "is reviewing the failed exam",
    }
}

/// A worker's `done` is only a claim, and must not read like a result.
fn decided(decision: &str) -> String {
    let words = match decision {
        "done" => "claims it is done",
        "continue" => "goes on",
        "wait" => "waits for its jobs",
        "direct" => "directs",
        "approve" => "approves",
        "reject" => "rejects",
        "impossible" => "rules it impossible",
        "blocked" => "needs a person",
        "exam" => "has written the exam",
        "uphold" => "upholds the failure",
        "amend" => "amends the exam",
        "none" => "ended its turn",
        other => return text::one_line(other, 40),
    };
    words.to_owned()
}

fn after_colon(words: &str) -> String {
    if words.is_empty() { String::new() } else { format!(": {}", text::one_line(words, 300)) }
}

fn spent(usage: &Usage) -> String {
    if *usage == Usage::default() { String::new() } else { paint(FAINT, format!(" ({usage})")) }
}

/// The first line, which says what failed, and the end of the output.
fn abridged(detail: &str) -> String {
    let lines: Vec<&str> = detail.lines().collect();
    match lines.split_first() {
        Some((first, rest)) if rest.len() > DETAIL_LINES => {
            format!("{first}\n…\n{}", rest[rest.len() - DETAIL_LINES..].join("\n"))
        }
        _ => detail.to_owned(),
    }
}
