//! What the fuzzer found, each in its smallest form.

use super::*;

#[test]
fn a_check_may_hold_what_yaml_must_escape() {
    let checks = strings(["a\u{fffe}b", "a\u{ffff}b"]);
    let plan = Plan::parse(&apply(BLANK, &[Edit::Terms { checks: checks.clone() }]));
    assert_eq!((plan.terms.checks, plan.problems), (checks, vec![]));
}

#[test]
fn a_lone_cr_ends_a_line_among_other_endings_too() {
    assert_eq!(goal("Title\n\n<details>\r\r- [ ] goal: One\r").title, "One");
}

#[test]
fn html_that_would_swallow_a_new_goal_is_an_error() {
    for (html, errors) in
        [("<!s", 1), ("<pre>\n\ntext", 1), ("<?php", 1), ("<pre>\n\n</pre>", 0), ("<details>", 0)]
    {
        let plan = Plan::parse(&format!("## Goals\n\n{html}\n"));
        assert_eq!(plan.errors().filter(|error| error.line == 3).count(), errors, "{html}");
    }
}
