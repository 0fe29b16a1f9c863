//! The interview on a terminal: questions, the whole plan, and the menu.

use std::io;

use dialoguer::Input;

use super::drafter::{Drafter, Outcome};
use super::{cancelled, confirm, editor, masked, notes};
use crate::agent::Question;
use crate::cli::measure::try_measure;
use crate::cli::worktree::{self, Place};
use crate::cli::{Context, output, prompt};
use crate::draft::{Cause, Draft, Kept, plan_text};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Plan, Terms};
use crate::project::Run;
use crate::text;
use crate::view::style::{BAD, FAINT, NOTABLE, STRONG, paint};

const IN_WORKTREE: &str = "Ready, in its own worktree";
const MENU: [&str; 5] = ["Ready", "Refine", "Edit", IN_WORKTREE, "Cancel"];

#[derive(PartialEq)]
enum Choice {
    Ready,
    Refine,
    Cancel,
}

/// Takes the draft to its confirmation, and says what was confirmed.
pub fn run(context: &Context, wanted: Draft) -> Result<String> {
    let project = context.project()?;
    let earlier = Kept::load(project).map(|kept| kept.draft);
    let has_room = earlier.is_none();
    let resumed = earlier
        .filter(|earlier| earlier.kind == wanted.kind && ["", earlier.request()].contains(&wanted.request()));
    let is_resumed = resumed.is_some();
    let mut draft = resumed.unwrap_or(wanted);
    if is_resumed {
        output::note(&paint(
            NOTABLE,
            format!("going on with the open draft: {}", text::one_line(draft.request(), 80)),
        ));
    }
    let outcome =
        Drafter::new(context).and_then(|drafter| converse(context, &drafter, &mut draft, is_resumed));
    let error = match outcome {
        Ok(Choice::Ready) => {
            if has_room || is_resumed {
                Kept::new(draft.clone()).save(project)?;
            }
            let confirmed = confirm(context, &draft)?;
            return if has_room || is_resumed {
                Kept::forget(project).map(|()| confirmed)
            } else {
                Ok(confirmed)
            };
        }
        Ok(_) => Error::refused(cancelled(project)),
        Err(error) if error.kind == ErrorKind::Interrupted => Error::new(error.kind, cancelled(project)),
        // The person did not choose this ending, so their answers wait for another try.
        Err(error) if draft.may_propose() && (has_room || is_resumed) => {
            Kept::new(draft).save(project)?;
            return Err(Error::new(error.kind, error.to_string())
                .hint("your answers are kept; the same command goes on from them"));
        }
        Err(error) => return Err(error),
    };
    if is_resumed {
        Kept::forget(project)?;
    }
    Err(error)
}

/// Ends on Ready or Cancel.
fn converse(context: &Context, drafter: &Drafter, draft: &mut Draft, is_resumed: bool) -> Result<Choice> {
    let mut is_due = !(is_resumed && draft.is_proposed());
    loop {
        if is_due && let Outcome::Asked(questions) = drafter.turn(draft)? {
            drafter.resting(|| ask(context, draft, &questions))?;
            continue;
        }
        is_due = true;
        match menu(context, drafter, draft)? {
            Choice::Refine => {}
            choice @ (Choice::Ready | Choice::Cancel) => return Ok(choice),
        }
    }
}

/// Shows the whole batch first, since one answer may depend on a later question.
fn ask(context: &Context, draft: &mut Draft, questions: &[Question]) -> Result<()> {
    for (question, number) in questions.iter().zip(1..) {
        output::note(&format!("\n{}", paint(STRONG, format!("{number}. {}", question.text))));
        if !question.recommended.is_empty() {
            output::note(&text::printable(&format!("   Recommended: {}", question.recommended)));
        }
    }
    let has_advice = questions.iter().any(|question| !question.recommended.is_empty());
    output::note(&paint(FAINT, if has_advice { "\nEnter alone takes the recommended answer." } else { "" }));
    for (Question { text, recommended }, number) in questions.iter().zip(1..) {
        let (cause, answer) = loop {
            let read = if number == questions.len() { lines } else { line };
            match read(&format!("Answer {number}"))? {
                // An answer such as "yes, but only for CSV" speaks of the recommendation.
                typed if !typed.trim().is_empty() && !recommended.is_empty() => {
                    break (Cause::Answer(format!("{text} (Recommended: {recommended})")), typed);
                }
                typed if !typed.trim().is_empty() => break (Cause::Answer(text.clone()), typed),
                _ if !recommended.is_empty() => break (Cause::Agreement(text.clone()), recommended.clone()),
                _ => {}
            }
        };
        draft.hear(cause, &masked(context.project()?, &answer)?);
    }
    Ok(())
}

fn menu(context: &Context, drafter: &Drafter, draft: &mut Draft) -> Result<Choice> {
    let project = context.project()?;
    // An edit that was refused, so that the next one goes on from it.
    let mut unfinished: Option<(String, String)> = None;
    loop {
        let current = plan_text(project)?;
        let shown = draft.preview(&current);
        if unfinished.is_none() {
            output::note(&format!("\n{}\n", text::printable(&shown).trim_end()));
            for note in notes(context, draft, &current)? {
                output::note(&paint(NOTABLE, format!("note: {note}")));
            }
        }
        // An Enter that was pressed while the drafter worked must not choose Ready.
        typed_ahead();
        let mut choices = MENU.map(str::to_owned).to_vec();
        if worktree::is_wanted(context)? || Run::of(&context.checkout()?.project.repo).is_some() {
            choices.retain(|choice| choice != IN_WORKTREE);
        }
        let default = if unfinished.is_some() { 2 } else { 0 };
        match choices[drafter.resting(|| prompt::select("Your choice", &choices, default))?].as_str() {
            "Ready" | IN_WORKTREE if unfinished.take().is_some() => {
                warn("Your last edit was not taken. This is the draft without it.")
            }
            "Ready" | IN_WORKTREE if promises(&draft.preview(&plan_text(project)?)) != promises(&shown) => {
                warn("The plan has changed since it was shown.");
            }
            "Ready" | IN_WORKTREE if Plan::parse(&shown).errors().next().is_some() => {
                warn("The plan has an error. Mend it with Edit.")
            }
            "Ready" => return Ok(Choice::Ready),
            IN_WORKTREE => {
                context.place.replace(Place::Worktree(None));
                return Ok(Choice::Ready);
            }
            "Refine" => {
                let note = drafter.resting(|| lines("What should change"))?;
                if !note.trim().is_empty() {
                    draft.hear(Cause::Refine, &masked(project, &note)?);
                    return Ok(Choice::Refine);
                }
            }
            "Edit" => {
                let (base, text) = unfinished.take().unwrap_or((current, shown.clone()));
                let edited = editor::edit(project, &text);
                let taken = edited.clone().and_then(|edited| match edited == shown {
                    true => Ok(()),
                    false => draft.edit(&base, &edited, &|command| try_measure(context, command)),
                });
                if let Err(error) = taken {
                    warn(&error.to_string());
                    unfinished = edited.ok().or((text != shown).then_some(text)).map(|text| (base, text));
                }
            }
            _ => return Ok(Choice::Cancel),
        }
    }
}

/// What Ready agrees to. A live run's ticks and notes are no part of it.
fn promises(text: &str) -> (Terms, Vec<String>) {
    let plan = Plan::parse(text);
    (plan.terms, plan.goals.into_iter().map(|goal| goal.contract.hash.to_string()).collect())
}

fn line(question: &str) -> Result<String> {
    let answer = Input::new().with_prompt(question).allow_empty(true).interact_text();
    answer.map_err(|_| Error::new(ErrorKind::Interrupted, "the question was not answered"))
}

/// A line, with any others that were pasted along with it.
fn lines(question: &str) -> Result<String> {
    let (first, rest) = (line(question)?, typed_ahead());
    if rest.trim().is_empty() {
        return Ok(first);
    }
    output::note(&rest);
    Ok(format!("{first}\n{rest}"))
}

/// Takes the input that is waiting.
fn typed_ahead() -> String {
    let (mut typed, mut buffer) = (Vec::new(), [0; 4096]);
    while rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|waiting| waiting > 0)
        && let Ok(count @ 1..) = rustix::io::read(io::stdin(), &mut buffer)
    {
        typed.extend_from_slice(&buffer[..count]);
    }
    text::printable(String::from_utf8_lossy(&typed).replace("\r\n", "\n").replace('\r', "\n").trim_end())
}

fn warn(words: &str) {
    output::note(&paint(BAD, words));
}
