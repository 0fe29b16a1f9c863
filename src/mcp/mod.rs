//! The MCP server: the gate as tools for the agent that a person already talks to.
//!
//! Tools run one at a time on the main thread, which alone may start children. Another thread reads the client's
//! messages, so that a ping is answered and a cancellation is heard while a check runs.

mod inbox;
mod progress;
mod tools;
mod wire;

use std::path::Path;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use serde_json::json;

use self::inbox::Inbox;
use self::progress::Progress;
use crate::api::runs;
use crate::api::{self, Session};
use crate::error::{Error, Result};
use crate::run::Signals;
use crate::text;

/// Serves one client on standard input and output, until it closes them or a signal comes.
pub fn serve(plan: Option<&Path>) -> Result<()> {
    let (calls, called) = mpsc::channel();
    let inbox = Inbox::new(calls);
    let reader = inbox.clone();
    thread::spawn(move || reader.read());
    // After the first claim no signal has its default effect any more, so they are heard throughout.
    thread::spawn(move || {
        if api::block_on(async { Ok(Signals::listen()?.next().await) }).is_ok() {
            inbox.close();
        }
    });

    while let Ok(Some(call)) = called.recv() {
        if call.cancel.is_cancelled() {
            continue;
        }
        let progress = Progress::start(call.progress_token.clone());
        // The project is opened for each call, since the agent may switch branch between them.
        let outcome = runs::open(plan).and_then(|project| {
            let session = Session::new(project, Rc::new(progress.listener()));
            (call.tool.run)(&session, &call)
        });
        let remarks = progress.finish();
        let (words, is_error) = match outcome {
            Ok(words) => (words, false),
            Err(error) => (refusal(error), true),
        };
        let words = text::printable(&[vec![words], remarks].concat().join("\n\n"));
        if !call.cancel.is_cancelled() {
            wire::reply(&call.id, json!({"content": [{"type": "text", "text": words}], "isError": is_error}));
        }
        // This takes it off the inbox's list.
        call.cancel.cancel();
    }
    Ok(())
}

/// A hint that names a command is written for a person, and the agent must not take it for an order.
fn refusal(Error { message, hint, .. }: Error) -> String {
    match hint {
        Some(hint) if hint.contains("`glla ") => {
            format!("{message}\n\nNext (only the person runs `glla`): {hint}")
        }
        Some(hint) => format!("{message}\n\nNext: {hint}"),
        None => message,
    }
}
