//! Objectives and loop arguments.

use std::time::Duration;

use super::*;
use crate::plan::LoopRules;

#[test]
fn only_done_when_cuts_an_objective() {
    let goal = objective("Verify login flow: it must redirect").unwrap();
    assert_eq!((&goal.title[..], goal.done_when.len()), ("Verify login flow: it must redirect", 0));
    let goal = objective("\"Add email verification: send a link. Done when: it arrives, once\"").unwrap();
    assert_eq!(
        (&goal.title[..], &goal.done_when[..]),
        ("Add email verification: send a link", &["it arrives, once".into()][..])
    );
    for text in ["tell me done when ready", "parse `Done when:` clauses", "undone when: never"] {
        assert!(!has_done_when(text), "{text}");
    }
    for text in ["a; DONE WHEN : b", "a **Done when:** b", "a\nverification: b"] {
        assert_eq!(
            (has_done_when(text), objective(text).unwrap()),
            (true, objective("a done when: b").unwrap())
        );
    }
}

#[test]
fn a_criterion_that_is_a_command_becomes_verify() {
    let goal = objective(
        "Ship\nit\nDone when: all of the following\n- `a  b`\n2. `c` passes.\n- [ ] `d` exits 0\nAlso:\n- `e` prints ok\ncargo test is green\nOut of scope:\n- docs",
    )
    .unwrap();
    assert_eq!((&goal.title[..], goal.verify), ("Ship it", vec!["a  b".into(), "c".into(), "d".into()]));
    assert_eq!(goal.done_when, ["`e` prints ok", "cargo test is green"]);
    assert_eq!(goal.context, ["Out of scope:", "- docs"]);
}

#[test]
fn an_empty_objective_or_clause_is_refused() {
    for (text, cause) in [(" \n", "empty"), ("Done when: x", "empty"), ("a. Done when:", "no criterion")] {
        assert!(objective(text).unwrap_err().message.contains(cause));
    }
}

fn parsed(words: &[&str]) -> Result<Goal> {
    let goal = loop_goal(&words.iter().map(|word| word.to_string()).collect::<Vec<_>>())?;
    Ok(Plan::parse(&plan::block(&goal)).goals.remove(0))
}

fn rules(words: &[&str]) -> LoopRules {
    parsed(&[&["target"], words].concat()).unwrap().loop_rules.unwrap()
}

#[test]
fn loop_values_mean_what_they_say() {
    assert_eq!(rules(&["time=30m"]).time, Some(Duration::from_secs(1800)));
    assert_eq!(rules(&["time=1.5"]).time, Some(Duration::from_secs(5400)));
    assert_eq!(rules(&["tokens=500k"]).tokens, Some(500_000));
    assert_eq!(rules(&["measure=none"]), LoopRules::default());
    let command = "N=1 grep -c '`a  b`' *.rs";
    assert_eq!(rules(&[&format!("measure={command}"), "direction=min"]).measure.as_deref(), Some(command));
    let goal = parsed(&["max=5 is\ntoo low", "really", "protect=a/**,b"]).unwrap();
    assert_eq!((&goal.title[..], goal.protect), ("max=5 is too low really", vec!["a/**".into(), "b".into()]));
}

#[test]
fn bad_loop_arguments_are_refused() {
    for (words, cause) in [
        (&["t", "mesure=x"][..], "write `measure`"),
        (&["t", "speed=3"], "the keys are"),
        (&["t", "done=x"], "glla goal"),
        (&["t", "measure=x"], "needs a direction"),
        (&["t", "direction=min"], "needs a measure"),
        (&["t", "time=soon"], "not a duration"),
        (&["t", "max="], "no value"),
        (&["t", "max=1", "max=2"], "twice"),
        (&["max=1"], "no target"),
    ] {
        let error = parsed(words).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
