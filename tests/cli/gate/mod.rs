//! A goal's way from the plan to its ending, through the whole binary.

mod bad_input;
mod by_hand;
mod checkout;
mod done_goals;
mod endings;
mod exam;
mod fresh_clone;
mod honest;
mod loopholes;
mod people;
mod projects;
mod promises;
mod reading;
mod real_runners;
mod secrets;
mod surroundings;
mod test_rules;
mod through_pi;
mod verdicts;

use crate::support::sandbox::{Ran, Sandbox};

/// Leaves a commit and an uncommitted file, and asks for a person.
const GIVES_UP: &str =
    r#"echo half > app.txt; commit; echo draft > draft.txt; decide blocked '"reason":"needs a person"'"#;

/// A plan of this text, worked by the sandbox's agents with no follow-up review.
fn planned(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plan(plan).settings("review: off");
    sandbox
}

fn confirm(sandbox: &Sandbox) -> Ran {
    sandbox.glla("goals ready --no-start").ok()
}

/// What checks have appended to a file of this name in `$SANDBOX`.
fn noted(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let notes = std::fs::read_to_string(sandbox.dir.join(name)).unwrap_or_default();
    notes.lines().map(str::to_owned).collect()
}

/// Why each claim was refused, in order.
fn refusals(sandbox: &Sandbox) -> Vec<String> {
    let refused = sandbox.events("gate").into_iter().filter(|event| event["passed"] == false);
    refused.map(|event| event["detail"].as_str().unwrap().to_owned()).collect()
}

fn evidence_data(sandbox: &Sandbox, id: &str) -> serde_json::Value {
    serde_json::from_str(&sandbox.read(&format!(".glla/evidence/{id}.json"))).unwrap()
}

#[track_caller]
fn assert_holds(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "no {piece:?} in:\n{text}");
    }
}
