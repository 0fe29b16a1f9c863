//! `glla lsp`: from a keystroke in a long plan to the diagnostics that answer it.

use std::io::BufReader;
use std::process::Stdio;
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::measure::median;
use crate::sandbox::GLLA;
use crate::scene;

const GOALS: usize = 1_000;

pub fn in_a_long_plan() {
    let sandbox = scene::with_goals(GOALS, "");
    sandbox.glla("goals ready --no-start").ok();
    let mut server =
        sandbox.command(GLLA).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    // The milliseconds until the server's next message.
    let mut exchange = |messages: &[Message]| {
        let start = Instant::now();
        messages.iter().for_each(|message| message.write(&mut input).unwrap());
        Message::read(&mut output).unwrap().unwrap();
        start.elapsed().as_secs_f64() * 1e3
    };
    let request =
        |method: &str, params: Value| Message::from(Request::new(1.into(), method.to_owned(), params));
    let notice = |method: &str, params: Value| Message::from(Notification::new(method.to_owned(), params));

    let uri = format!("file://{}/plan.md", sandbox.repo.display());
    let opened = json!({"textDocument": {"uri": uri, "text": sandbox.read("plan.md")}});
    exchange(&[request("initialize", json!({}))]);
    exchange(&[notice("initialized", json!({})), notice("textDocument/didOpen", opened)]);
    // Each goal has three lines, so this is in the title of the one in the middle.
    let place = json!({"line": 3 * GOALS / 2, "character": 12});
    let edit = json!({"range": {"start": place, "end": place}, "text": "x"});
    let typed = json!({"textDocument": {"uri": uri}, "contentChanges": [edit]});
    let times: Vec<f64> =
        (0..101).map(|_| exchange(&[notice("textDocument/didChange", typed.clone())])).collect();
    let slowest = times.iter().copied().fold(0.0, f64::max);
    println!(
        "  {GOALS} goals, from a keystroke to its diagnostics: {:.1} ms, at most {slowest:.1} ms",
        median(times)
    );

    let label =
        json!({"textDocument": {"uri": uri}, "position": {"line": 3 * GOALS / 2 + 1, "character": 5}});
    let completions = (0..101).map(|_| exchange(&[request("textDocument/completion", label.clone())]));
    println!("  then a completion: {:.1} ms", median(completions));
    exchange(&[request("shutdown", Value::Null), notice("exit", Value::Null)]);
    assert!(server.wait().unwrap().success());
}
