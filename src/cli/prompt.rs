//! Questions. They are asked only on a terminal, or as dialogs inside pi.

use std::io::{self, IsTerminal};

use dialoguer::console::Term;
use dialoguer::{Confirm, Input, Select};

use crate::error::{Error, ErrorKind, Result};
use crate::pi::line::{self as pi, Message};
use crate::text;

pub fn is_possible() -> bool {
    pi::has_person() || (io::stdin().is_terminal() && io::stderr().is_terminal())
}

pub fn confirm(question: &str, default: bool) -> Result<bool> {
    let question = &text::printable(question);
    if pi::is_open() {
        return Ok(pi::ask(&Message::Confirm { question, default }).unwrap_or(false));
    }
    answered(Confirm::new().with_prompt(question).default(default).wait_for_newline(true).interact())
}

pub fn select(question: &str, choices: &[String], default: usize) -> Result<usize> {
    let question = &text::printable(question);
    let choices: &[String] = &choices.iter().map(|choice| text::one_line(choice, 300)).collect::<Vec<_>>();
    if pi::is_open() {
        let chosen = pi::ask(&Message::Select { question, choices, default });
        return chosen.filter(|chosen| *chosen < choices.len()).ok_or_else(unanswered);
    }
    answered(Select::new().with_prompt(question).items(choices).default(default).interact())
}

pub fn line(question: &str) -> Result<String> {
    let question = &text::printable(question);
    if pi::is_open() {
        let answer = pi::ask(&Message::Input { question });
        return answer.filter(|answer: &String| !answer.trim().is_empty()).ok_or_else(unanswered);
    }
    answered(Input::new().with_prompt(question).interact_text())
}

fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    answer.map_err(|_| {
        Term::stderr().show_cursor().ok();
        unanswered()
    })
}

fn unanswered() -> Error {
    Error::new(ErrorKind::Interrupted, "the question was not answered")
}
