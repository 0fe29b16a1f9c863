//! Questions. They are asked only on a terminal.

use std::io::{self, IsTerminal};

use dialoguer::console::Term;
use dialoguer::{Confirm, Input, Select};

use crate::error::{Error, ErrorKind, Result};
use crate::text;

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn confirm(question: &str, default: bool) -> Result<bool> {
    answered(
        Confirm::new()
            .with_prompt(text::printable(question))
            .default(default)
            .wait_for_newline(true)
            .interact(),
    )
}

pub fn select(question: &str, choices: &[String], default: usize) -> Result<usize> {
    let choices = choices.iter().map(|choice| text::one_line(choice, 300));
    answered(Select::new().with_prompt(text::printable(question)).items(choices).default(default).interact())
}

pub fn line(question: &str) -> Result<String> {
    answered(Input::new().with_prompt(text::printable(question)).interact_text())
}

fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    answer.map_err(|_| {
        Term::stderr().show_cursor().ok();
        Error::new(ErrorKind::Interrupted, "the question was not answered")
    })
}
