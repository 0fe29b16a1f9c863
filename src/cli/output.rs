//! Results go to stdout; progress and errors go to stderr. A closed pipe is no error. Inside pi, all goes to pi.

use std::cell::RefCell;
use std::io::{self, Write};

use anstream::AutoStream;
use serde::Serialize;

use crate::checks::CheckSignal;
use crate::error::Error;
use crate::event::{Event, Stamped};
use crate::pi::line::{self as pi, Message};
use crate::text;
use crate::view::progress;
use crate::view::style::{BAD, STRONG, paint};

thread_local! {
/// The words of the progress line that was printed last, which the run's error often ends with too.
static LAST_SAID: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub fn result(text: &str) {
    if pi::is_open() {
        return pi::send(&Message::Text { text });
    }
    writeln!(anstream::stdout().lock(), "{text}").ok();
}

/// False once nobody reads any more.
pub fn json(value: &impl Serialize) -> bool {
    let line = serde_json::to_string(value).unwrap_or_default();
    if pi::is_open() {
        result(&line);
        return true;
    }
    writeln!(std::io::stdout().lock(), "{line}").is_ok()
}

pub fn note(text: &str) {
    if pi::is_open() {
        return result(text);
    }
    // Stderr has no buffer, and would get each stretch between two colours by itself.
    let mut line = AutoStream::new(Vec::new(), AutoStream::choice(&io::stderr()));
    writeln!(line, "{text}").and_then(|()| io::stderr().write_all(&line.into_inner())).ok();
}

pub fn error(error: &Error) {
    if pi::is_open() {
        return pi::send(&Message::Error { text: &pi::with_slashes(&text::printable(&error.to_string())) });
    }
    let message = match LAST_SAID.take() {
        Some(said) if said == error.to_string() => return,
        Some(said) => error.message.strip_suffix(&format!(": {said}")).unwrap_or(&error.message),
        None => &error.message,
    };
    note(&format!("{} {}", paint(BAD.bold(), "error:"), text::printable(message)));
    if let Some(hint) = &error.hint {
        note(&format!("{} {}", paint(STRONG, "hint:"), text::printable(hint)));
    }
}

/// Shows a run as it goes, without what the command's own result or the next line says again.
pub fn progress(stamped: &Stamped) {
    let is_in_result = matches!(
        stamped.event,
        Event::RunStarted { .. }
            | Event::RunEnded { .. }
            | Event::Confirmed { .. }
            | Event::Paused
            | Event::Resumed
    );
    let is_said_elsewhere = is_in_result || progress::is_said_next(&stamped.event);
    if let Some(lines) = progress::describe(stamped).filter(|_| !is_said_elsewhere) {
        note(&lines);
        LAST_SAID.set(match &stamped.event {
            Event::Blocked { reason: words, .. } | Event::Attention { message: words } => Some(words.clone()),
            _ => None,
        });
    }
}

/// The same for a command that runs outside a run.
pub fn check(signal: CheckSignal) {
    if let CheckSignal::Finished(result, took) = signal {
        progress(&Stamped::now(None, result.event(false, took)));
    }
}
